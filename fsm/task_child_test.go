package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// family starts run 1, which calls run 2, which calls run 3, which does a and then b.
func family(s *sim.Scenario, topKeys, leafKeys, script string) {
	s.Run(`[{name: w, ` + topKeys + `tasks: [{name: call, workflow: middle}, {name: after, needs: call, command: ok}]},
		{name: middle, tasks: [{name: call, workflow: leaf}]},
		{name: leaf, ` + leafKeys + `tasks: [{name: a, command: ok}, {name: b, needs: a, command: ` + script + `}]}]`)
}

func TestInterruptionsAndRecoveryPassThroughChildren(t *testing.T) {
	nothing := func(*sim.Scenario) {}
	for _, c := range []struct {
		name, leafKeys, script string
		interrupt              func(*sim.Scenario)
		top, leaf              string
	}{
		{"abort", "", "1h", func(s *sim.Scenario) { s.Do(sim.Abort(1)) }, "aborted*: aborted pending", "aborted*: succeeded aborted"},
		{"abort of the leaf", "", "1h", func(s *sim.Scenario) { s.Do(sim.Abort(3)) }, "aborted*: aborted pending", "aborted*: succeeded aborted"},
		{"cancel", "", "5s flake", func(s *sim.Scenario) { s.Do(sim.Cancel(1)); s.Wait("5s") }, "canceled*: pending pending", "canceled*: succeeded aborted"},
		{"outage", "", "1h", func(s *sim.Scenario) { s.Outage("1m") }, "aborted*: aborted pending", "aborted*: succeeded aborted"},
		{"lost node", "", "1h", func(s *sim.Scenario) { s.Kill(s.Get(3).Home); s.Wait("35s") }, "canceled*: aborted pending", "canceled*: succeeded aborted"},
		{"recoverable error", "", "flake", nothing, "aborted*: aborted pending", "aborted*: succeeded aborted"},
		{"suspension", "suspend_on_error: true, ", "fail", nothing, "suspended: waiting pending", "suspended: succeeded failed"},
		{"cancel of a suspension", "suspend_on_error: true, ", "fail", func(s *sim.Scenario) { s.Do(sim.Cancel(1)) }, "canceled*: pending pending", "canceled*: succeeded failed"},
	} {
		for how, mend := range map[string]func(*sim.Scenario){
			"recover": func(s *sim.Scenario) { s.Do(sim.Recover(1)); s.RunIs(3, "succeeded: succeeded succeeded") },
			"restart": func(s *sim.Scenario) { s.RunIs(s.Do(sim.Restart(1, "")).Run, "succeeded: succeeded succeeded") },
		} {
			t.Run(c.name+" and "+how, func(t *testing.T) {
				sim.Play(t, func(s *sim.Scenario) {
					family(s, "", c.leafKeys, c.script+" then ok")
					c.interrupt(s)
					s.RunIs(1, c.top)
					s.RunIs(3, c.leaf)
					if s.Get(3).State.Ended() {
						s.Conflicts(sim.Recover(3), "reprise recover 1")
					}
					mend(s)
					began := s.Began()
					s.Is([]any{len(began), began[3].Attempt.Task.Name, began[2].IdempotencyKey == began[1].IdempotencyKey}, "[4 after true]")
				})
			})
		}
	}
}

func TestASuspendedChildCanBeRecoveredItself(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		family(s, "", "suspend_on_error: true, ", "fail then ok")
		s.Do(sim.Recover(3))
		s.RunIs(1, "succeeded: succeeded succeeded")
	})
}

func TestRecoveryReachesAChildThatIsStillSuspending(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`[{name: w, tasks: [{name: call, workflow: c}]},
			{name: c, suspend_on_error: true, tasks: [{name: a, command: fail then ok}, {name: b, command: 10s}]}]`)
		s.RunIs(2, "suspending: failed running")
		s.Do(sim.Recover(1))
		s.RunIs(2, "running: succeeded running")
		s.Wait("10s")
		s.RunIs(1, "succeeded: succeeded")
	})
}

func TestRestartOfASuspendedRunFailsOnlyTheCallThatAwaitsItsChild(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`[{name: w, tasks: [{name: done, workflow: sound}, {name: call, needs: done, workflow: c}]},
			{name: sound, tasks: [{name: a, command: ok}]}, {name: c, suspend_on_error: true, tasks: [{name: a, command: fail then ok}]}]`)
		s.Do(sim.Restart(1, ""))
		s.RunIs(1, "failed: succeeded failed")
		s.RunIs(3, "failed: failed")
	})
}

func TestAParentSuspendsOnAFailedChildAndKeepsItsWork(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		family(s, "suspend_on_error: true, ", "", "fail then ok")
		s.RunIs(1, "suspended: failed pending")
		s.Do(sim.Recover(1))
		s.BeganAre("a@0s b@0s b@0s after@0s")
	})
}

func TestAParentRecoversItsChildAutomatically(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		family(s, "recovery: auto, ", "", "1h then ok")
		s.Outage("10s")
		s.Wait("1s")
		s.BeganAre("a@0s b@0s b@11s after@11s")
	})
}

func TestAChildTakesParametersGivesVariablesAndTimesOut(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`[{name: w, params: {p: 4}, tasks: [{name: call, workflow: {name: child, params: {n: "${p}"}}, timeout: 5s}]},
			{name: child, params: {n: 0}, variables: {twice: 0}, tasks: [{name: a, command: 1h then ok}, {name: s, set: {twice: params.n * 2}}]}]`)
		s.Wait("5s")
		s.RunIs(1, "aborted*: aborted")
		s.Says(s.Get(1).Cause, "timed out after 5s")
		s.Do(sim.Recover(1))
		s.Is(s.Get(1).Tasks[0].Outputs, "map[twice:8]")
	})
}

// Once its first parent has left the history, a child is the top of its own family. In format 1 it may still be recoverable.
func TestAChildThatIsAliveAgainIsNotTakenOver(t *testing.T) {
	s := sim.InFormat(t, 1)
	// The gate fails, so a restart waits at it again.
	s.Run(`[{name: w, history: {runs: 1}, tasks: [
				{name: gate, wait: {event: never}, timeout: 5s, allow_failure: true}, {name: call, needs: gate, workflow: child}]},
			{name: child, tasks: [{name: a, command: flake then 10s}]}]`)
	s.Wait("5s")
	restarted := s.Do(sim.Restart(1, "")).Run
	s.Do(sim.Cancel(restarted))
	s.Do(sim.Recover(2))
	s.Do(sim.Recover(restarted))
	s.Wait("30s")
	s.RunIs(2, "succeeded: succeeded")
	s.Says(s.Get(restarted).Cause, "child run 2 is alive again")
	s.Do(sim.Recover(restarted))
	s.RunIs(restarted, "succeeded: failed succeeded")
	s.BeganAre("a@5s a@5s")
}

func TestChildrenAreNotRecoverableOnceTheirParentIsNot(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		family(s, "recovery: off, ", "", "1h")
		s.Do(sim.Abort(1))
		s.RunIs(1, "aborted: aborted skipped")
		s.RunIs(3, "aborted: succeeded aborted")
	})
}

func actionsOf(s *sim.Scenario, id model.RunID) (actions []string) {
	s.Read(func(view fsm.View) { actions = view.Actions(view.Run(id)) })
	return actions
}

func TestAChildIsRecoverableOnlyWhileItsParentWouldContinueIt(t *testing.T) {
	const child = ", {name: child, tasks: [{name: a, command: flake then 1h}]}]"
	for name, story := range map[string]func(*sim.Scenario){
		"the parent succeeded": func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [{name: call, workflow: child, allow_failure: true}]}" + child)
		},
		"the parent went past it": func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [{name: call, workflow: child, allow_failure: true}, {name: b, needs: call, command: flake}]}" + child)
			s.RunIs(1, "aborted*: failed aborted")
		},
		"the parent was restarted": func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [{name: call, workflow: child}]}" + child)
			s.RunIs(2, "aborted*: aborted")
			s.Do(sim.Restart(1, "--cold"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) { story(s); s.RunIs(2, "aborted: aborted") })
		})
	}
}

func TestAnActionIsOfferedOnlyIfOverlapAllowsIt(t *testing.T) {
	for overlap, want := range map[string]string{"skip": "[]", "queue": "[restart]", "allow": "[recover restart]"} {
		s := sim.New(t)
		s.Run("{name: w, schedule: {overlap: " + overlap + "}, tasks: [{name: a, command: flake then 1h}]}")
		s.Is(actionsOf(s, 1), "[recover restart]")
		s.Start("w")
		s.Is(actionsOf(s, 1), want)
	}
}

func TestACallThatWasReversedDuringARunFailsWithTheCause(t *testing.T) {
	const before = "[{name: w, tasks: [{name: a, wait: 5s}, {name: call, needs: a, workflow: b}]}, {name: b, tasks: [{name: a, command: ok}]}]"
	const after = "[{name: w, tasks: [{name: a, command: ok}]}, {name: b, tasks: [{name: call, workflow: w}]}]"
	t.Run("in one family", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Run(before)
			s.Apply(after)
			s.Wait("5s")
			s.RunIs(1, "failed: succeeded failed")
			s.Says(s.Get(1).Cause, "a run of default/w is waiting for this one")
		})
	})
	t.Run("between two", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Run(before)
			s.Apply(after)
			other := s.Start("b")
			s.Wait("5s")
			s.Says(s.Get(1).Cause, "a run of default/b is waiting for this one")
			s.RunIs(other, "succeeded: succeeded")
		})
	})
}
