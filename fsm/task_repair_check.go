package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file says which actions an operator may take on a task, and why not the others.

func (s *state) checkRepair(r *model.Run, i int, action model.RepairAction) command.Outcome {
	if action >= model.RepairActions {
		return command.Refuse(command.Invalid, "there is no such action")
	}
	why := whyRunIsClosed(r)
	if why == "" {
		why = whyTaskRefuses(r, i, action)
	}
	if why != "" {
		return command.Refuse(command.Conflict, "task %s of run %s cannot be %s: %s", r.TaskName(i), r.ID, repairVerbs[action], why)
	}
	if actsAtOnce(r, i, action) {
		return s.checkGoingOn(r)
	}
	return done
}

// whyRunIsClosed returns "" unless none of the run's tasks can ever run again.
func whyRunIsClosed(r *model.Run) string {
	switch {
	case r.State == model.RunSucceeded:
		return fmt.Sprintf("the run succeeded; to do work again, use `reprise restart %s --from TASK`", r.ID)
	case !r.State.Ended():
		return ""
	case r.RestartedAs != 0:
		return fmt.Sprintf("the run was restarted as run %s", r.RestartedAs)
	case r.Stop == model.StopTerminate:
		return fmt.Sprintf("the run was terminated; use `reprise restart %s --cold`", r.ID)
	case r.Stop == model.StopReplace:
		return fmt.Sprintf("the run was replaced; use `reprise restart %s`", r.ID)
	}
	return ""
}

func whyTaskRefuses(r *model.Run, i int, action model.RepairAction) string {
	t := &r.Tasks[i]
	if t.State == model.TaskSucceeded || wasPassed(t) {
		return "it is " + t.State.String() + " already"
	}
	switch action {
	case model.RepairKill:
		if t.State == model.TaskPending && !isOpen(t) {
			return "it has not begun; hold it or skip it"
		} else if t.Phase == model.PhaseIdle && !isOpen(t) {
			return "it has ended: it is " + t.State.String()
		}
	case model.RepairHold:
		if isOpen(t) {
			return "it has begun"
		} else if t.State != model.TaskPending && t.Phase != model.PhaseRetryDelay && (t.State != model.TaskSkipped || t.Flow != model.FlowBlock) {
			return "it has ended: it is " + t.State.String()
		}
	case model.RepairRelease:
		if t.Instruction == model.NoInstruction {
			return "it is not held"
		}
	case model.RepairRetry:
		return whyNoRetry(r, i)
	case model.RepairSucceed, model.RepairSkip:
		if action == model.RepairSucceed && r.Spec(i).Decision != nil {
			return "a decision must choose a branch; retry it, or skip it to take them all"
		}
		return whyStillAtWork(r, i)
	case model.RepairActions:
	}
	return ""
}

func wasPassed(t *model.Task) bool { return t.State == model.TaskSkipped && t.Flow == model.FlowPass }

func mayBeRetried(t *model.Task) bool {
	return t.State == model.TaskFailed || t.State == model.TaskAborted || t.State == model.TaskUnknown || t.Phase == model.PhaseRetryDelay
}

func whyNoRetry(r *model.Run, i int) string {
	t := &r.Tasks[i]
	if t.Fan != nil && t.Interruption == model.NotInterrupted {
		for item := range r.Items(i) {
			if mayBeRetried(&r.Tasks[item]) {
				return ""
			}
		}
		return "none of its items has failed"
	}
	if why := whyStillAtWork(r, i); why != "" || mayBeRetried(t) {
		return why
	}
	return "it has not failed: it is " + t.State.String()
}

// whyStillAtWork returns "" unless a process or a child run would outlive the task's end. A wait may be ended from outside.
func whyStillAtWork(r *model.Run, i int) string {
	for item := range r.Items(i) {
		if whyStillAtWork(r, item) != "" {
			return r.TaskName(item) + " is executing; kill it first"
		}
	}
	switch t := &r.Tasks[i]; {
	case t.Phase == model.PhaseChildSuspended:
		return fmt.Sprintf("its child, run %s, is suspended; repair that, or kill this task first", t.Child)
	case t.Phase == model.PhaseCalling || t.Phase == model.PhaseExecuting && !onlyWaits(r.Spec(i)):
		return "it is executing; kill it first"
	}
	return ""
}

// checkGoingOn refuses a run whose flow cannot move now. An ended one must be able to come alive, with its callers.
func (s *state) checkGoingOn(r *model.Run) command.Outcome {
	refuse := func(why string, args ...any) command.Outcome {
		return command.Refuse(command.Conflict, "run %s cannot go on: "+why, append([]any{r.ID}, args...)...)
	}
	w := View{s}.WorkflowByID(r.Workflow)
	switch {
	case r.State == model.RunQueued && r.StartedAt != 0:
		return refuse("it waits for its turn to be recovered")
	case !r.State.Ended() && isStopping(r):
		return refuse("it is being stopped; wait for its end")
	case !r.State.Ended():
		return done
	case whyRunIsClosed(r) != "":
		return refuse("%s", whyRunIsClosed(r))
	case w == nil || w.Deleted:
		return refuse("%s was deleted", r.Path)
	case s.laneOf(w, r).taken(w):
		return s.laneOf(w, r).refusal(w)
	case s.backlogFull(w.ID):
		return s.backlogRefusal(w)
	case r.Parent == 0:
		return done
	}
	parent := View{s}.Run(r.Parent)
	if parent == nil {
		return refuse("its parent, run %s, has left the history", r.Parent)
	}
	if call := &parent.Tasks[r.ParentTask]; call.Child != r.ID || call.Phase != model.PhaseIdle || !mayBeRetried(call) {
		return refuse("task %s of its parent, run %s, has gone on without it", parent.TaskName(r.ParentTask), parent.ID)
	}
	if origin := parent.Origin(r.ParentTask); origin != r.ParentTask && !hasRoomForItem(parent, origin) {
		return refuse("task %s of its parent, run %s, has as many items under way as it may; retry %s there",
			parent.TaskName(origin), parent.ID, parent.TaskName(r.ParentTask))
	}
	return s.checkGoingOn(parent)
}

// MayGoOn reports whether r would go on now if one of its failed tasks were repaired.
// It says no for an ended child, whose answer would change when its parent went to the archive.
func (v View) MayGoOn(r *model.Run) bool {
	return v.s.rules().offersRepairs && (r.Parent == 0 || !r.State.Ended()) && v.s.checkGoingOn(r).Code == command.OK
}

// SuitableRepairs returns the actions that task i of r takes in its state. The run may still be unable to go on.
func (v View) SuitableRepairs(r *model.Run, i int) (actions []model.RepairAction) {
	for action := range model.RepairActions {
		if whyRunIsClosed(r) == "" && whyTaskRefuses(r, i, action) == "" {
			actions = append(actions, action)
		}
	}
	return actions
}

// CheckOrder returns the refusal, if any, that a stop, a recovery or a restart of r would meet now. The run may be from the archive.
func (v View) CheckOrder(r *model.Run, c *command.Command) command.Outcome {
	switch {
	case c.Restart != nil:
		return v.s.checkRestart(r, c.Restart)
	case c.Recover != nil:
		return v.s.checkRecover(r, c.Recover.InTurn)
	case c.Stop.Abort:
		return checkStop(r, model.StopAbort)
	}
	return checkStop(r, model.StopCancel)
}
