package fsm

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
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
	s.wakeListeners(event, folder, root.ID, nil)
}

func (s *state) raiseByOperator(c *command.Raise) command.Outcome {
	if c.Run == 0 {
		return command.Outcome{Count: s.wakeListeners(c.Event, c.Folder, 0, c.Data)}
	}
	r := s.editRun(c.Run)
	if r == nil {
		return noSuchRun(c.Run)
	}
	root := s.rootOf(r)
	if root.State.Ended() {
		return command.Refuse(command.Conflict, "run %s has ended: it is %s", root.ID, root.State)
	}
	if !s.remember(root, c.Event, c.Data) {
		return command.Refuse(command.Invalid, "%s", tooManyEvents)
	}
	return command.Outcome{Run: r.ID, Count: s.wakeListeners(c.Event, "", root.ID, c.Data)}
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

// wakeListeners ends the waits for event in a folder and in the family of a run.
func (s *state) wakeListeners(event, folder string, root model.RunID, data map[string]string) (woken int64) {
	for _, key := range slices.Collect(s.listeners.with(event)) {
		ref := key.ref()
		r := s.editRun(ref.Run)
		if in, _ := workflow.SplitPath(r.Path); in == folder || s.rootOf(r).ID == root {
			s.succeed(r, ref.Task, "", data)
			woken++
		}
	}
	return woken
}
