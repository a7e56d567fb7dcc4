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
	}, s.events)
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

func (s *Server) events(ctx context.Context, in *changesInput) (*huma.StreamResponse, error) {
	stream := &changeStream{folders: scopeOf(ctx)}
	if err := stream.folders.checkWorkflow(in.Workflow); err != nil {
		return nil, err
	}
	if in.Workflow != "" {
		stream.workflow = fullPath(in.Workflow)
	}
	var err error
	if in.Run != "" {
		if stream.run, err = parseRunID(in.Run); err != nil {
			return nil, err
		}
	}
	newest := s.lastEvent()
	stream.position = newest
	if after := cmp.Or(in.LastEventID, in.After); after != "" {
		if stream.position, err = strconv.ParseUint(after, 10, 64); err != nil {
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

func (s *Server) lastEvent() (seq uint64) {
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
		events, complete := s.machine.Events(stream.position, changeBatch)
		if complete {
			stream.add(events)
		} else {
			stream.reset(s.lastEvent())
		}
		if stream.flush(w) != nil {
			return
		}
		if len(events) == changeBatch {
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

func (e *changeStream) add(events []model.Change) {
	for _, event := range events {
		e.position = event.Seq
		wire := client.Event{
			Kind: client.EventKind(event.Kind.String()), Time: event.Time.Std(), Run: idOf(event.Run), Task: event.Task, State: event.State,
		}
		if event.Kind == model.ChangeNode || event.Kind == model.ChangeLeader {
			wire.Node = event.Subject
		} else if wire.Workflow = event.Subject; !e.folders.hasWorkflow(wire.Workflow) {
			continue
		}
		if (e.workflow == "" || e.workflow == wire.Workflow) && (e.run == 0 || e.run == event.Run) {
			e.send(wire)
		}
	}
}

func (e *changeStream) reset(newest uint64) {
	e.position = newest
	e.send(client.Event{Kind: client.EventReset})
}

func (e *changeStream) send(event client.Event) {
	event.ID, e.told = strconv.FormatUint(e.position, 10), e.position
	data, _ := json.Marshal(event) // it holds only strings and a time from the log
	fmt.Fprintf(&e.out, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Kind, data)
}

// tell sends the position alone. It raises no event in the watcher, but lets one that has
// seen nothing, or whose filter passes little, resume without a gap.
func (e *changeStream) tell() {
	e.told = e.position
	fmt.Fprintf(&e.out, "id: %d\n\n", e.position)
}

func (e *changeStream) keepAlive() {
	if e.told != e.position {
		e.tell()
	}
	e.out.WriteString(": keep-alive\n\n")
}

func (e *changeStream) flush(w http.ResponseWriter) error {
	if e.out.Len() == 0 {
		return nil
	}
	_, err := e.out.WriteTo(&flushingWriter{w: w})
	return err
}
