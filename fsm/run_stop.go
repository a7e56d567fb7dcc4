package fsm

import (
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func (s *state) stopByOperator(c *command.Stop, by string) command.Outcome {
	r := s.editRun(c.Run)
	if r == nil {
		return noSuchRun(c.Run)
	}
	stop, cause := model.StopCancel, "canceled"
	if c.Abort {
		stop, cause = model.StopAbort, "aborted"
	}
	if refusal := checkStop(&r.Run, stop); refusal.Code != command.OK {
		return refusal
	}
	if by != "" {
		cause += " by " + by
	}
	s.stop(r, stop, cause)
	return command.Outcome{Run: r.ID}
}

func checkStop(r *model.Run, stop model.Stop) command.Outcome {
	switch {
	case r.State.Ended():
		return command.Refuse(command.Conflict, "run %s has already ended: it is %s", r.ID, r.State)
	case stop == model.StopCancel && r.Stop.Overrides(stop):
		return command.Refuse(command.Conflict, "run %s is already aborting", r.ID)
	}
	return done
}

// stop starts nothing more in r, and halts what is under way. The run ends when its
// last attempt has.
func (s *state) stop(r *runRecord, stop model.Stop, cause string) {
	if r == nil || r.State.Ended() || !stop.Overrides(r.Stop) {
		return
	}
	s.changeRun(r, func() { r.Stop, r.Cause, r.RecoverAt = stop, s.clip(cause), 0 })
	s.spendOnRun(r)
	for i := range r.Tasks {
		s.halt(r, i)
	}
	s.touch(r)
}

func (s *state) halt(r *runRecord, i int) {
	switch t := &r.Tasks[i]; t.Phase {
	case model.PhaseEvaluating, model.PhaseReady, model.PhaseRetryDelay, model.PhaseOnHold, model.PhaseAwaitingRoom, model.PhasePollDelay:
		if !t.Polling() {
			s.rest(r, i)
		} else if t.Phase != model.PhaseEvaluating { // a try that has succeeded is still judged
			s.abortTask(r, i)
		}
	case model.PhaseExecuting:
		// A cancel lets work finish, but a wait might never.
		t.Last().Abort = r.Stop != model.StopCancel || onlyWaits(r.Spec(i)) || t.Killed()
	case model.PhaseSleeping, model.PhaseListening, model.PhaseAsking:
		s.abortTask(r, i)
	case model.PhaseCalling, model.PhaseChildSuspended:
		s.changeTask(r, i, func(t *model.Task) { t.Phase, t.Held = model.PhaseCalling, false })
		s.stopInTurn(s.editRun(t.Child), r.Stop.AtMost(model.StopAbort), "its parent, run "+r.ID.String()+", was stopped")
	case model.PhaseIdle:
	}
}

// abortTask ends an attempt that was stopped together with its run. A cancel stops only
// waits and children, which are then simply due again.
func (s *state) abortTask(r *runRecord, i int) {
	if r.Stop != model.StopCancel || r.Tasks[i].Killed() {
		s.interrupt(r, i, model.OperatorAbort, r.Cause)
		return
	}
	s.changeTask(r, i, func(t *model.Task) {
		s.closeAttempt(t, model.TaskAborted, r.Cause)
		t.State = model.TaskPending
	})
}
