package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"

	"github.com/reprise/reprise/internal/sleep"
)

// EventsOptions filter the event stream.
type EventsOptions struct {
	Workflow string
	Run      RunID
	// After is the ID of the last event seen. The default is to begin with the next change.
	After string
}

// Events yields changes as they happen, until ctx ends or an error is yielded. When its
// node goes away it resumes on another, with no event lost or repeated. Nodes keep the
// latest 32,768 events; a reader that falls further behind gets an [EventReset].
func (c *Client) Events(ctx context.Context, options *EventsOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		o := orDefaults(options)
		down := outage{limit: c.config.OutageWait}
		for {
			resp, err := c.sendFor(ctx, "text/event-stream", request{
				method: http.MethodGet, path: "/v1/events", stream: true,
				query: url.Values{"workflow": {o.Workflow}, "run": {string(o.Run)}, "after": {o.After}},
			})
			if err != nil {
				if down.outlast(ctx, err) {
					continue
				}
				yield(Event{}, err)
				return
			}
			down.over()
			if !readEvents(resp.stream, &o.After, yield) {
				return
			}
			sleep.AtMost(ctx, retryPause, nil)
		}
	}
}

// readEvents follows one connection, keeping position up to date, and reports whether
// more events are wanted.
func readEvents(stream io.ReadCloser, position *string, yield func(Event, error) bool) bool {
	defer stream.Close()
	lines := bufio.NewReader(stream)
	id, data := *position, []byte(nil)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return true // a message that was cut short comes again
		}
		field, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(": "))
		switch {
		case string(field) == "id":
			id = string(value)
		case string(field) == "data":
			data = value
		case len(field) == 0 && len(value) == 0:
			*position = id
			if data == nil {
				continue
			}
			var event Event
			if err := json.Unmarshal(data, &event); err != nil {
				yield(Event{}, fmt.Errorf("damaged event: %w", err))
				return false
			}
			data = nil
			if !yield(event, nil) {
				return false
			}
		}
	}
}
