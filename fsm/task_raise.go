package fsm

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

var tooManyEvents = fmt.Sprintf("a run remembers at most %d different events", limits.EventsPerRun)

func (s *state) raiseFromTask(r *runRecord, i int, event string) {
	root := s.rootOf(r)
	if !s.remember(root, event, nil) {
		s.workflowError(r, i, tooManyEvents)
		return
	}
	var folder string
	if !r.Spec(i).Raise.Local {
		folder, _ = workflow.SplitPath(r.Path)
	}
	s.succeed(r, i, "", nil)
	s.wakeListeners(s.listenersTo(event, folder, root.ID, r.level.owner), nil)
}

func (s *state) raiseByOperator(c *command.Raise) command.Outcome {
	if c.Date != 0 {
		return s.raiseDated(datedEvent{Folder: c.Folder, Name: c.Event, Date: c.Date, Data: c.Data})
	}
	var root *runRecord
	var listeners []model.TaskRef
	if c.Run == 0 {
		listeners = s.listenersTo(c.Event, c.Folder, 0, noOwner)
	} else {
		r := s.editRun(c.Run)
		if r == nil {
			return noSuchRun(c.Run)
		}
		root = s.rootOf(r)
		if root.State.Ended() {
			return command.Refuse(command.Conflict, "run %s has ended: it is %s", root.ID, root.State)
		}
		listeners = s.listenersTo(c.Event, "", root.ID, root.level.owner)
	}
	if refusal := s.checkRoomForData(listeners, root, valueBytes(c.Data)); refusal.Code != command.OK {
		return refusal
	}
	if root != nil && !s.remember(root, c.Event, c.Data) {
		return command.Refuse(command.Invalid, "%s", tooManyEvents)
	}
	s.wakeListeners(listeners, c.Data)
	return command.Outcome{Run: c.Run, Count: int64(len(listeners))}
}

// checkRoomForData counts an event's data once for each listener, and for the root that is to remember it, if any.
func (s *state) checkRoomForData(listeners []model.TaskRef, root *runRecord, bytes int) command.Outcome {
	if bytes == 0 {
		return done
	}
	copies, all := map[model.WorkflowID]int{}, len(listeners)
	if root != nil {
		copies[root.level.owner], all = 1, all+1
	}
	for _, ref := range listeners {
		r, _ := s.runs.Get(ref.Run)
		copies[r.level.owner]++
	}
	for _, owner := range slices.Sorted(maps.Keys(copies)) {
		if !s.mayGrow(owner, copies[owner]*bytes, all*bytes) {
			return command.Refuse(command.Full, "%d copies of the event's data do not fit: %s; raise it with less data",
				all, s.describeExcess(owner))
		}
	}
	return done
}

func (s *state) remember(root *runRecord, event string, data map[string]string) bool {
	earlier, known := root.Events[event]
	if !known && len(root.Events) >= limits.EventsPerRun {
		return false
	}
	if root.Events == nil {
		root.Events = map[string]map[string]string{}
	}
	root.Events[event] = data
	grown := valueBytes(data) - valueBytes(earlier)
	if !known {
		grown += len(event)
	}
	s.resize(root, grown)
	return true
}

// listenersTo returns the waits for event in a folder and in the family of a run, at the cost of owner.
func (s *state) listenersTo(event, folder string, root model.RunID, owner model.WorkflowID) (listeners []model.TaskRef) {
	v, looks := View{s}, 0
	for key := range s.listeners.with(event) {
		r := v.Run(key.ref().Run)
		if in, _ := workflow.SplitPath(r.Path); in == folder || v.root(r).ID == root {
			listeners = append(listeners, key.ref())
		}
		looks++
	}
	s.spend(owner, looks/looksPerStep)
	return listeners
}

func (s *state) wakeListeners(listeners []model.TaskRef, data map[string]string) {
	for _, ref := range listeners {
		s.succeed(s.editRun(ref.Run), ref.Task, "", data)
	}
}
