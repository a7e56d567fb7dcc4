package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	keepAlive   = 3 * time.Second
	changeBatch = 512
)

type changesInput struct {
	Workflow    string `query:"workflow" doc:"Only the events of this workflow and its runs."`
	Run         string `query:"run" doc:"Only the events of this run."`
	After       string `query:"after" doc:"The id of the last event seen. The default is to begin with the next change."`
	LastEventID string `header:"Last-Event-ID" doc:"The same as after, which it overrides."`
	Stale       bool   `query:"stale"`
}

func (s *Server) addChanges() {
	add(s, operation{
		id: "watch-events", route: "GET /v1/events", role: roleViewer, produces: "text/event-stream",
		summary: "Follow changes as server-sent events",
	}, s.watchChanges)
}

// changeStream is one watcher's filter and position.
type changeStream struct {
	folders  scope
	workflow string
	run      model.RunID
	position uint64
	// told is the position that the watcher knows of.
	told uint64
	out  bytes.Buffer
}

func (s *Server) watchChanges(ctx context.Context, in *changesInput) (*huma.StreamResponse, error) {
	stream := &changeStream{folders: scopeOf(ctx)}
	if err := stream.folders.checkWorkflow(in.Workflow); err != nil {
		return nil, err
	}
	if in.Workflow != "" {
		stream.workflow = fullPath(in.Workflow)
	}
	var err error
	if in.Run != "" {
		stream.run, err = parseRunID(in.Run)
		if err != nil {
			return nil, err
		}
	}
	newest := s.lastChange()
	stream.position = newest
	if after := cmp.Or(in.LastEventID, in.After); after != "" {
		stream.position, err = strconv.ParseUint(after, 10, 64)
		if err != nil {
			return nil, refuse(http.StatusUnprocessableEntity, "%.40q is not the id of an event", after)
		}
	}
	stream.out.WriteString("retry: 500\n\n")
	if stream.position > newest && !in.Stale {
		stream.reset(newest) // the id is from another cluster, or from before a restore
	} else {
		stream.tell()
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		s.follow(r.Context(), w, stream, in.Stale)
	}}, nil
}

func (s *Server) lastChange() (seq uint64) {
	s.machine.Read(func(v fsm.View) { seq = v.LastEvent() })
	return seq
}

func (s *Server) follow(ctx context.Context, w http.ResponseWriter, stream *changeStream, stale bool) {
	ctx, cancel := s.untilClose(ctx)
	defer cancel()
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for wasReady := true; ctx.Err() == nil; {
		changed := s.machine.Changed()
		changes, complete := s.machine.Events(stream.position, changeBatch)
		if complete {
			stream.add(changes)
		} else {
			stream.reset(s.lastChange())
		}
		if stream.flush(w) != nil {
			return
		}
		if len(changes) == changeBatch {
			changed = alreadyClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-ticker.C:
			// A node that is cut off would show a quiet cluster for ever. Ending the stream
			// sends the watcher to another.
			ready := stale || s.cluster.Ready() == nil
			if !ready && !wasReady {
				return
			}
			wasReady = ready
			stream.keepAlive()
		}
	}
}

var alreadyClosed = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (c *changeStream) add(changes []model.Change) {
	for _, change := range changes {
		c.position = change.Seq
		wire := client.Event{
			Kind: client.EventKind(change.Kind.String()), Time: change.Time.Std(), Run: idOf(change.Run), Task: change.Task, State: change.State,
		}
		switch {
		case change.Kind == model.ChangeNode || change.Kind == model.ChangeLeader:
			wire.Node = change.Subject
		case c.folders.hasWorkflow(change.Subject):
			wire.Workflow = change.Subject
		default:
			continue
		}
		if (c.workflow == "" || c.workflow == wire.Workflow) && (c.run == 0 || c.run == change.Run) {
			c.send(wire)
		}
	}
}

func (c *changeStream) reset(newest uint64) {
	c.position = newest
	c.send(client.Event{Kind: client.EventReset})
}

func (c *changeStream) send(event client.Event) {
	event.ID, c.told = strconv.FormatUint(c.position, 10), c.position
	data, _ := json.Marshal(event) // it holds only strings and a time from the log
	fmt.Fprintf(&c.out, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Kind, data)
}

// tell sends the position alone. It raises no event in the watcher, but lets one that has
// seen nothing, or whose filter passes little, resume without a gap.
func (c *changeStream) tell() {
	c.told = c.position
	fmt.Fprintf(&c.out, "id: %d\n\n", c.position)
}

func (c *changeStream) keepAlive() {
	if c.told != c.position {
		c.tell()
	}
	c.out.WriteString(": keep-alive\n\n")
}

func (c *changeStream) flush(w http.ResponseWriter) error {
	if c.out.Len() == 0 {
		return nil
	}
	_, err := c.out.WriteTo(&flushingWriter{w: w})
	return err
}
