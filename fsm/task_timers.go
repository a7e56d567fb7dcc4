package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// timersPerWake keeps one entry short; the leader wakes the machine again for the rest.
const timersPerWake = 1_000

func (s *state) wake() command.Outcome {
	for range timersPerWake {
		at, key, found := s.timers.first()
		if !found || at > s.Now {
			break
		}
		ref := key.ref()
		switch r := s.editRun(ref.Run); ref.Task {
		case recoveryTimer:
			s.changeRun(r, func() { r.RecoverAt = 0 })
			s.reopen(r, false)
		case deadlineTimer:
			s.changeRun(r, func() { r.DeadlineAt, r.Overrun = 0, true })
			s.emitRun(r)
			s.notifyRun(r, workflow.OccasionDeadline, fmt.Sprintf("it has overrun its deadline of %s", r.Definition().Deadline))
		default:
			s.wakeTask(r, ref.Task, at)
		}
		s.reviewTouched()
	}
	return done
}

func (s *state) wakeTask(r *runRecord, i int, at model.Time) {
	switch t := &r.Tasks[i]; {
	case t.Polling():
		s.wakePoll(r, i, at)
	case t.Phase == model.PhaseRetryDelay:
		s.prepare(r, i)
	case t.Phase == model.PhaseSleeping && at == t.WakeAt:
		s.succeed(r, i, "", nil)
	case t.Phase == model.PhaseCalling:
		s.changeTask(r, i, func(t *model.Task) { t.Deadline, t.Last().Abort = 0, true })
		s.stopInTurn(s.editRun(t.Child), model.StopAbort, "the task that called it "+timedOut(r.Spec(i)))
	default:
		s.fail(r, i, model.RecoverableError, timedOut(r.Spec(i)))
	}
}

func timedOut(spec *workflow.Task) string { return "timed out after " + spec.Timeout.String() }
