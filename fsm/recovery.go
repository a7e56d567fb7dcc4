package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *state) recoverByOperator(c *command.Recover) command.Outcome {
	r := s.editRun(c.Run)
	if r == nil {
		return noSuchRun(c.Run)
	}
	if refusal := s.checkRecover(&r.Run, c.InTurn); refusal.Code != command.OK {
		return refusal
	}
	switch w := s.editWorkflow(r.Workflow); {
	case !c.InTurn || !r.State.Ended():
	case s.laneOf(&w.Workflow, &r.Run).taken(&w.Workflow):
		s.revive(r, model.RunQueued, true)
		s.liftHold(w, r.ID)
		return command.Outcome{Run: r.ID}
	default:
		s.revive(r, model.RunRunning, true)
	}
	s.recoverRun(r)
	return command.Outcome{Run: r.ID}
}

func (s *state) checkRecover(r *model.Run, inTurn bool) command.Outcome {
	refuse := func(why string, args ...any) command.Outcome {
		return command.Refuse(command.Conflict, "run %s cannot be recovered: "+why, append([]any{r.ID}, args...)...)
	}
	root, w := View{s}.root(r), View{s}.WorkflowByID(r.Workflow)
	switch {
	case r.State == model.RunSuspending || r.State == model.RunSuspended || r.State == model.RunRecovering:
		return done
	case !r.State.Ended():
		return refuse("it is still %s", r.State)
	case r.RestartedAs != 0:
		return refuse("it was restarted as run %s", r.RestartedAs)
	case root != r:
		return refuse("it is a child; use `reprise recover %[2]s` or `reprise restart %[2]s`", root.ID)
	case r.Recoverable && inTurn:
		return s.roomInTurn(w)
	case r.Recoverable && s.laneMet(s.laneOf(w, r), r.ScheduledAt, r.Day.Date).taken(w):
		return s.laneOf(w, r).refusal(w)
	case r.Recoverable && s.rules().boundsLiveBytes && s.backlogFull(w.ID):
		return s.backlogRefusal(w)
	case r.Recoverable:
		return done
	case r.Stop == model.StopTerminate:
		return refuse("it was terminated; use `reprise restart %[1]s --cold`")
	case r.State == model.RunSucceeded:
		return refuse("it succeeded; to run it again, use `reprise restart %[1]s --cold`")
	}
	return refuse("it is %[2]s and not recoverable; use `reprise restart %[1]s`, which keeps what succeeded", r.State)
}

// recoverRun continues r from where it stopped.
func (s *state) recoverRun(r *runRecord) {
	if r.State.Ended() {
		s.revive(r, model.RunRunning, false)
	} else {
		s.changeRun(r, func() { r.RecoverAt = 0 })
	}
	s.reopen(r, true)
	s.liftHold(s.editWorkflow(r.Workflow), r.ID)
}

// revive makes an ended run running or queued, with its tasks as they are.
func (s *state) revive(r *runRecord, state model.RunState, inTurn bool) {
	w := s.editWorkflow(r.Workflow)
	s.changeRun(r, func() {
		r.Home = s.homeToResume(&r.Run)
		if r.StartedAt == 0 && state == model.RunRunning {
			s.markBegun(w, r)
		}
		r.State, r.Stop, r.Interruption = state, model.StopNone, model.NotInterrupted
		r.Recoverable, r.Cause, r.EndedAt, r.InTurn = false, "", 0, inTurn
		if !r.Overrun && state == model.RunRunning {
			r.DeadlineAt = s.Now.After(r.Definition().Deadline)
		}
	})
}

// reopen makes the interrupted tasks due again, or lets the flow pass them. Only an
// operator's recovery touches what a suspension or an abort left.
func (s *state) reopen(r *runRecord, byOperator bool) {
	var reopened []int
	for i := range r.Tasks {
		t := &r.Tasks[i]
		if !byOperator && (t.Held || t.Interruption == model.OperatorAbort) {
			continue
		}
		switch {
		case t.Held && awaitsChild(t):
			if child := s.editRun(t.Child); child != nil && !child.State.Ended() {
				s.recoverRun(child)
			}
			continue
		case t.Interruption == model.NotInterrupted || !t.Held && !cellFor(&r.Run, i, t.Interruption).recoverable:
			continue
		case t.Held || r.Spec(i).Strategy != workflow.StrategySkip:
			s.changeTask(r, i, func(t *model.Task) {
				t.State, t.Flow, t.Interruption, t.Held, t.Retried = model.TaskPending, model.FlowNone, model.NotInterrupted, false, 0
			})
		default:
			s.changeTask(r, i, func(t *model.Task) {
				t.Flow, t.Interruption, t.Note = model.FlowPass, model.NotInterrupted, "a recovery passed over it"
			})
		}
		reopened = append(reopened, r.Origin(i))
	}
	s.judgeAgain(r, reopened)
	s.relink(r)
}

// judgeAgain takes back what was skipped on the strength of the given tasks' failures.
func (s *state) judgeAgain(r *runRecord, reopened []int) {
	neverRan := func(i int) bool {
		return r.Tasks[i].State == model.TaskSkipped || r.Tasks[i].State == model.TaskPending
	}
	for i, reached := range descendants(r.Revision, slices.Compact(reopened), neverRan) {
		if reached && r.Tasks[i].State == model.TaskSkipped {
			s.unskip(r, i)
		}
	}
}

func (s *state) unskip(r *runRecord, i int) {
	s.changeTask(r, i, func(t *model.Task) { t.State, t.Flow, t.Note = model.TaskPending, model.FlowNone, "" })
}
