package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

func TestAPollIsOneAttemptAndHoldsNoPlaceBetweenTries(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`[{kind: pool, name: p, limit: 1}, {name: w, tasks: [
			{name: a, pool: p, poll: {every: 10s, until: self.outputs.state == "done"}, command: 1s fail then state=busy then state=done},
			{name: b, pool: p, command: 2s}]}]`)
		s.Wait("5s")
		s.RunIs(id, "running: waiting succeeded")
		s.Wait("1m")
		s.BeganAre("a@0s b@1s a@11s a@21s")
		a := s.Get(id).Tasks[0]
		s.Is([]any{a.State, a.Tried, a.Last().Polls, a.Outputs}, "[succeeded 1 3 map[state:done]]")
	})
}

func TestAPollEndsAtItsTimeout(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, tasks: [{name: a, poll: {every: 10s}, timeout: 25s, retries: 1, command: fail then fail then fail then fail then 1h}]}`)
		s.Wait("1m")
		s.BeganAre("a@0s a@10s a@20s a@25s a@35s")
		s.RunIs(id, "aborted*: aborted")
		attempts := s.Get(id).Tasks[0].Attempts
		s.Is([]any{attempts[0].Message, sim.Since(attempts[1].EndedAt), attempts[1].Message}, "[timed out after 25s, at try 3: fail 50s timed out after 25s, at try 2: fail]")
	})
}

func TestAPollOutlivesItsNode(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, recovery: off, tasks: [{name: a, poll: {every: 1s}, command: 1h then ok}]}`)
		s.Kill(s.Began()[0].Node)
		s.Wait("1m")
		s.RunIs(id, "succeeded: succeeded")
	})
}

func TestACancelStopsAPollAfterItsTry(t *testing.T) {
	for _, after := range []string{"1s", "3s"} {
		sim.Play(t, func(s *sim.Scenario) {
			id := s.Run(`{name: w, tasks: [{name: a, poll: {every: 10s}, command: 2s fail then ok}]}`)
			s.Wait(after)
			s.Do(sim.Cancel(id))
			s.Wait("1m")
			s.RunIs(id, "canceled*: pending")
			s.Do(sim.Recover(id))
			s.RunIs(id, "succeeded: succeeded")
		})
	}
}

func TestAnUntilThatCannotBeJudgedIsAWorkflowError(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, tasks: [{name: a, poll: {every: 1s, until: self.outputs.rows > 0}, command: ok}]}`)
	s.Says(s.Get(id).Cause, "until: self.outputs.rows has no value")
}
