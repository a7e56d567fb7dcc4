package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/state/model"
)

// callsPerRelease is small, because a call that again finds no room was evaluated for nothing.
const callsPerRelease = 8

// callWait is what a call waits for: a place in the queue of the workflow at path, or else room at a level.
type callWait struct {
	path  string
	level level
}

func callWaitOf(r *runRecord, i int) callWait {
	if path := r.Tasks[i].Subject; path != "" {
		return callWait{path: path}
	}
	return callWait{level: r.level.below()}
}

func (s *state) lasts(wait callWait) bool {
	if wait.path == "" {
		return s.levelFull(wait.level)
	}
	w := View{s}.Workflow(wait.path)
	return w != nil && !s.mayEnter(w, model.TriggerParent, nil)
}

// holdCall makes task i wait if there is no room for its child, and reports whether it did.
// The task is evaluated again later, so that it holds no parameters meanwhile.
func (s *state) holdCall(r *runRecord, i int) bool {
	if !s.rules().callsWait {
		return false
	}
	wait := callWait{path: r.Definition().Resolve(r.Spec(i).Workflow.Name)}
	if !s.lasts(wait) {
		wait = callWait{level: r.level.below()}
	}
	if !s.lasts(wait) {
		return false
	}
	s.changeTask(r, i, func(t *model.Task) { t.Phase, t.Subject = model.PhaseAwaitingRoom, wait.path })
	return true
}

func (s *state) listHeldCall(r *runRecord, i int, present bool) {
	wait := callWaitOf(r, i)
	calls := s.heldCalls[wait]
	if calls == nil {
		calls = newSet[taskKey]()
		s.heldCalls[wait] = calls
	}
	put(calls, keyOf(r.ID, i), present)
	if calls.Len() == 0 {
		delete(s.heldCalls, wait)
	}
}

// releaseCalls ends every entry. The entries of the calls that it releases release the next.
// It emits no event and changes no run's state, so the order of the map does not matter.
func (s *state) releaseCalls() {
	for wait, calls := range s.heldCalls {
		for n := 0; n < callsPerRelease && calls.Len() > 0 && !s.lasts(wait); n++ {
			key, _ := calls.Min()
			s.enterPhase(s.editRun(key.ref().Run), key.ref().Task, model.PhaseEvaluating)
		}
	}
}

func (s *state) whyCallIsHeld(r *runRecord, i int) string {
	if path := r.Tasks[i].Subject; path != "" {
		return "too many runs are waiting for their turn in " + path
	}
	return fmt.Sprintf("the live children of %s hold as much memory as they may", View{s}.WorkflowByID(r.level.owner).Path)
}

// waitsFor reports whether a live run of w cannot end before r does. A child in w's queue would then wait for
// ever. No set of definitions allows that, but runs keep the revisions that they began with.
func (s *state) waitsFor(w model.WorkflowID, r *model.Run) bool {
	v, seen := View{s}, map[model.RunID]bool{}
	queues := map[model.WorkflowID]bool{}
	for waiting := []model.RunID{r.ID}; len(waiting) > 0; waiting = waiting[1:] {
		run := v.Run(waiting[0])
		if run == nil || seen[run.ID] {
			continue
		}
		if run.Workflow == w {
			return true
		}
		seen[run.ID] = true
		waiting = append(waiting, run.Parent)
		if !queues[run.Workflow] {
			queues[run.Workflow] = true
			for _, id := range v.WorkflowByID(run.Workflow).Queued {
				waiting = append(waiting, v.Run(id).Parent)
			}
		}
	}
	return false
}
