package fsm

import (
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// eventRing holds the newest events. It is not part of a snapshot; only the numbering
// is, which is what lets a watcher resume on another node.
type eventRing struct {
	events []model.Event
	// base is the number of the last event before the ring began.
	base uint64
}

func (s *state) emit(event model.Event) {
	s.LastEvent++
	event.Seq, event.Time = s.LastEvent, s.Now
	if len(s.recent.events) < limits.RecentEvents {
		s.recent.events = append(s.recent.events, event)
	} else {
		*s.recent.at(event.Seq) = event
	}
}

func (ring *eventRing) at(seq uint64) *model.Event {
	return &ring.events[(seq-ring.base-1)%limits.RecentEvents]
}

func (s *state) emitRun(r *runRecord) {
	s.emit(model.Event{Kind: model.EventRun, Subject: r.Path, Run: r.ID, State: r.State.String()})
}

func (s *state) emitTask(r *runRecord, i int) {
	s.emit(model.Event{Kind: model.EventTask, Subject: r.Path, Run: r.ID, Task: r.Spec(i).Name, State: r.Tasks[i].State.String()})
}

func (s *state) emitNode(node *model.Node, what string) {
	s.emit(model.Event{Kind: model.EventNode, Subject: node.ID, State: what})
}

func (s *state) eventsAfter(after uint64, limit int) (events []model.Event, complete bool) {
	if after >= s.LastEvent {
		return nil, true
	}
	oldest := s.LastEvent - uint64(len(s.recent.events)) + 1
	for seq := max(after+1, oldest); seq <= s.LastEvent && len(events) < limit; seq++ {
		events = append(events, *s.recent.at(seq))
	}
	return events, after+1 >= oldest
}
