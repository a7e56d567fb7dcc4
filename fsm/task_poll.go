package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file runs a poll. Each try is assigned to a node like any attempt, with a token of its own,
// but continues the task's open attempt and keeps its deadline.

// goesOnPolling takes the result of a try, unless that ends the attempt.
func (s *state) goesOnPolling(r *runRecord, i int, c *command.Finish) bool {
	poll := r.Spec(i).Poll
	if poll == nil {
		return false
	}
	switch {
	case c.Result == command.RecoverableError || c.Result == command.OtherError:
		setOutputs(r, i, c.Outputs)
		s.tryFailed(r, i, c.Message)
	case c.Result == command.Succeeded && poll.Until != "":
		setOutputs(r, i, c.Outputs)
		s.changeTask(r, i, func(t *model.Task) {
			t.Phase, t.Last().Message = model.PhaseEvaluating, ""
			t.Last().Polls++
		})
	default:
		if c.Result == command.Succeeded {
			r.Tasks[i].Last().Polls++
		}
		return false
	}
	return true
}

// tryFailed also serves a try that its node failed, since a poll is safe to repeat.
func (s *state) tryFailed(r *runRecord, i int, message string) {
	t := &r.Tasks[i]
	t.Last().Polls++
	if cutByTimeout := t.Deadline != 0 && t.Deadline <= s.Now; cutByTimeout && t.Last().Message != "" {
		message = t.Last().Message // the try before says more
	}
	s.pollLater(r, i, message)
}

// judgeTry acts on the leader's evaluation of until.
func (s *state) judgeTry(r *runRecord, i int, c *command.Proceed) {
	switch c.Verdict {
	case command.VerdictGo:
		s.succeed(r, i, "", r.Tasks[i].Outputs)
	case command.VerdictNotYet:
		s.pollLater(r, i, "until is false")
	case command.VerdictSkip, command.VerdictError:
		s.workflowError(r, i, c.Text)
	}
}

func (s *state) pollLater(r *runRecord, i int, why string) {
	if r.Stop != model.StopNone || r.Tasks[i].Killed() {
		s.abortTask(r, i)
		return
	}
	s.changeTask(r, i, func(t *model.Task) {
		t.State, t.Phase, t.WakeAt = model.TaskWaiting, model.PhasePollDelay, s.Now.After(r.Spec(i).Poll.Every)
		t.Last().Message = s.clip(why)
	})
}

// wakePoll is called for the next try, or at the timeout.
func (s *state) wakePoll(r *runRecord, i int, at model.Time) {
	t := &r.Tasks[i]
	if at != t.Deadline {
		s.enterPhase(r, i, model.PhaseReady)
		return
	}
	s.fail(r, i, model.RecoverableError, withReason(fmt.Sprintf("%s, at try %d", timedOut(r.Spec(i)), t.Last().Polls), t.Last().Message))
}
