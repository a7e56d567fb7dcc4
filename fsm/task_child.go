package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// call gives task i its child run. If an earlier attempt had one, that is continued
// rather than begun again, so that no task that succeeded in it runs twice.
func (s *state) call(r *runRecord, i int, params map[string]string) {
	path := r.Definition().Resolve(r.Spec(i).Workflow.Name)
	w, earlier := s.editPath(path), s.editRun(r.Tasks[i].Child)
	switch {
	case w == nil:
		s.workflowError(r, i, "there is no workflow "+path)
		return
	case r.level.depth >= limits.ChildNesting:
		s.workflowError(r, i, fmt.Sprintf("child workflows are nested more than %d deep", limits.ChildNesting))
		return
	case earlier == nil && r.Tasks[i].Child != 0:
		s.workflowError(r, i, fmt.Sprintf("child run %s has left the history; restart with --from %s", r.Tasks[i].Child, r.TaskName(i)))
		return
	case earlier != nil && !earlier.State.Ended(): // it outlived its first parent, and was recovered alone
		s.fail(r, i, model.RecoverableError, fmt.Sprintf("child run %s is alive again; recover this run once that has ended", earlier.ID))
		return
	case s.rules().findsDeadlocks && s.laneFor(&w.Workflow, params).taken(&w.Workflow) && s.waitsFor(w.ID, &r.Run):
		s.workflowError(r, i, "a run of "+path+" is waiting for this one, so the child could never begin; restart this run to use its current definition")
		return
	case s.rules().boundsLiveBytes && s.clusterFull(): // waiting could be for ever, if callers fill the cluster
		s.fail(r, i, model.RecoverableError, s.backlogRefusal(&w.Workflow).Message)
		return
	case !s.mayEnter(&w.Workflow, model.TriggerParent, params) || s.clusterFull():
		s.fail(r, i, model.RecoverableError, "too many runs are waiting for their turn in "+path)
		return
	}
	resumable := earlier != nil && earlier.Workflow == w.ID && earlier.Stop != model.StopTerminate
	if resumable && earlier.Recoverable && earlier.Parent == r.ID && !s.laneOf(&w.Workflow, &earlier.Run).taken(&w.Workflow) {
		s.recoverRun(earlier)
		return
	}
	child := s.newRun(w, model.TriggerParent, r.ScheduledAt)
	child.Parent, child.ParentTask, child.Params, child.By = r.ID, i, params, r.By
	if resumable {
		carryOver(earlier, child, -1)
		s.supersede(earlier, child)
	}
	child.Home, child.Priority, child.TriggerFile = r.Home, r.PriorityOf(i), r.TriggerFile
	child.Day = r.Day.Shared()
	s.listChild(r.Tasks[i].Child, false)
	r.Tasks[i].Child = child.ID
	s.listChild(child.ID, true)
	s.enter(w, child)
}

// makeChildrenUnrecoverable makes unrecoverable the children that no recovery of the ended run r would
// continue, as a child is recovered only through its parent.
func (s *state) makeChildrenUnrecoverable(r *runRecord) {
	for i := range r.Tasks {
		if r.Recoverable && r.Tasks[i].Flow != model.FlowPass {
			continue
		}
		if child := (View{s}).Run(r.Tasks[i].Child); child != nil && child.Recoverable && child.Parent == r.ID {
			child := s.editRun(child.ID)
			s.changeRun(child, func() { child.Recoverable = false })
			s.makeChildrenUnrecoverable(child)
		}
	}
}

func (s *state) rootOf(r *runRecord) *runRecord { return s.editRun(View{s}.root(&r.Run).ID) }

// reportToParent mirrors a child's new state in the task that called it.
func (s *state) reportToParent(child *runRecord) {
	if child.Parent == 0 {
		return
	}
	r, i := s.editTask(model.TaskRef{Run: child.Parent, Task: child.ParentTask}), child.ParentTask
	if r == nil || r.Tasks[i].Child != child.ID || !awaitsChild(&r.Tasks[i]) {
		return
	}
	if child.State.Ended() {
		s.childEnded(r, i, child)
		return
	}
	if child.Order != nil && r.Stop != model.StopNone {
		return // a stopped run waits for its child's end, even if that is suspended first
	}
	s.changeTask(r, i, func(t *model.Task) {
		if t.Phase == model.PhaseChildSuspended {
			t.Deadline = s.Now.After(r.Spec(i).Timeout) // the time spent suspended is not the child's
		}
		t.State, t.Phase = model.TaskRunning, model.PhaseCalling
		t.Held = child.State == model.RunSuspending || child.State == model.RunSuspended
		if child.State == model.RunSuspended {
			t.State, t.Phase = model.TaskWaiting, model.PhaseChildSuspended
		}
	})
}

func awaitsChild(t *model.Task) bool {
	return t.Phase == model.PhaseCalling || t.Phase == model.PhaseChildSuspended
}

func (s *state) childEnded(r *runRecord, i int, child *runRecord) {
	if r.Home == "" && child.Home != "" {
		s.setHome(r, child.Home)
	}
	message := withReason(fmt.Sprintf("child run %s %s", child.ID, child.State), child.Cause)
	if child.State != model.RunSucceeded {
		setOutputs(r, i, variablesOf(&child.Run)) // as a failed command keeps its outputs
	}
	switch {
	case child.State == model.RunSucceeded:
		s.succeed(r, i, "", variablesOf(&child.Run))
	case r.Stop != model.StopNone && child.Stop != model.StopNone:
		s.abortTask(r, i)
	case r.Tasks[i].Last().Abort:
		s.fail(r, i, model.RecoverableError, timedOut(r.Spec(i)))
	case child.Stop == model.StopCancel || child.Stop == model.StopAbort:
		s.interrupt(r, i, model.OperatorAbort, message)
	case child.Recoverable && child.Interruption == model.RecoverableError:
		s.fail(r, i, model.RecoverableError, message)
	case child.Recoverable:
		s.interrupt(r, i, child.Interruption, message)
	case child.State == model.RunUnknown:
		s.interrupt(r, i, model.OtherError, message) // retries cover errors, not crashes
	default:
		s.fail(r, i, model.OtherError, message)
	}
}

func variablesOf(r *model.Run) map[string]string {
	declared := r.Definition().Variables
	if len(declared) == 0 {
		return nil
	}
	values := make(map[string]string, len(declared))
	for name := range declared {
		values[name] = r.Variable(name)
	}
	return values
}
