package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestRetriesComeFirstThenAutomaticRecoveryThenSuspension(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, recovery: auto, max_recoveries: 2, recovery_delay: 10s, suspend_on_error: true,
			notifications: [{on: [failure, suspension], email: ops@example.com}],
			tasks: [{name: a, command: flake, retries: 1, retry_delay: 1s}]}`)
		s.RunIs(1, "running: waiting")
		s.Wait("2s")
		s.RunIs(1, "recovering: aborted")
		s.Wait("1m")
		s.BeganAre("a@0s a@1s a@11s a@12s a@32s a@33s")
		s.RunIs(1, "suspended: failed")
		s.Is(len(s.Get(1).Tasks[0].Attempts), "6")
		s.OutboxIs("suspension")
	})
}

func TestAutomaticRecoveryGivesUpAfterFive(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, recovery: auto, tasks: [{name: a, command: flake}]}")
		s.Wait("2m")
		s.BeganAre("a@0s a@1s a@3s a@7s a@15s a@31s")
		s.RunIs(1, "aborted*: aborted")
	})
}

func TestAutomaticRecoveryFollowsCrashesButNotOperatorsOrOtherErrors(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt func(*sim.Scenario)
		want      string
	}{
		"outage":                  {func(s *sim.Scenario) { s.Outage("1m") }, "succeeded: succeeded"},
		"lost node":               {func(s *sim.Scenario) { s.Kill(s.Get(1).Home) }, "succeeded: succeeded"},
		"abort":                   {func(s *sim.Scenario) { s.Do(sim.Abort(1)) }, "aborted*: aborted"},
		"cancel while recovering": {func(s *sim.Scenario) { s.Outage("1m"); s.Do(sim.Cancel(1)) }, "canceled*: aborted"},
		"cancel on a dead node":   {func(s *sim.Scenario) { s.Kill(s.Get(1).Home); s.Do(sim.Cancel(1)) }, "canceled*: aborted"},
		"other error":             {func(*sim.Scenario) {}, "failed: failed"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Run("{name: w, recovery: auto, tasks: [{name: a, command: 50s fail then ok}]}")
				c.interrupt(s)
				s.Wait("1m")
				s.RunIs(1, c.want)
			})
		})
	}
}

func TestRetriesDoNotCoverACrashButTheirDelaySurvivesOne(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, tasks: [{name: a, command: fail then 1h, retries: 5, retry_delay: 1m}]}")
		s.Outage("30s")
		s.Wait("40s")
		s.Outage("1s")
		s.BeganAre("a@0s a@1m0s")
		s.RunIs(1, "aborted*: aborted")
	})
}

func TestAChangeOfLeaderInterruptsNothing(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, recovery: off, run_on: {name: n3}, tasks: [{name: a, command: 5s}, {name: silent, command: 20m},
			{name: b, wait: 20s}, {name: c, human: "well?"}]}`)
		s.Leaderless("10s")
		s.Kill("n1")
		s.Wait("20m")
		s.RunIs(1, "running: succeeded succeeded succeeded waiting")
		s.BeganAre("a@0s silent@0s")
	})
}

func TestAnAttemptThatProvablyNeverStartedIsAssignedAgain(t *testing.T) {
	for _, down := range []string{"1s", "1m"} {
		s := sim.New(t)
		s.Lag("n3")
		s.Run("{name: w, recovery: off, tasks: [{name: a, command: ok, run_on: {name: n3}}]}")
		s.RunIs(1, "running: running")
		s.Kill("n3")
		s.Wait(down)
		s.Boot("n3")
		s.RunIs(1, "succeeded: succeeded")
		s.Is(s.Get(1).Tasks[0].Tried, "1")
	}
}

func TestSuspensionPassesThroughBranchesAndJoins(t *testing.T) {
	for _, recovery := range []string{"manual", "off"} {
		for _, wait := range []string{"1s", "20s"} {
			sim.Play(t, func(s *sim.Scenario) {
				s.Run(`{name: w, suspend_on_error: true, recovery: ` + recovery + `, tasks: [
					{name: a, command: fail then ok, strategy: skip}, {name: b, command: 10s}, {name: c, needs: b, command: ok},
					{name: alert, needs: a, when: tasks.a.failed, command: ok}, {name: join, needs: [a, c], command: ok}]}`)
				s.RunIs(1, "suspending: failed running pending pending pending")
				s.Wait(wait)
				if wait == "20s" {
					s.Outage("1h")
					s.RunIs(1, "suspended: failed succeeded succeeded pending pending")
					s.Says(s.Get(1).Cause, "task a failed")
				}
				s.Do(sim.Recover(1))
				s.Wait("10s")
				s.RunIs(1, "succeeded: succeeded succeeded succeeded skipped succeeded")
			})
		}
	}
}

func TestOtherBranchesAndTheirRetriesFinishBeforeARunFails(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, tasks: [{name: a, command: fail}, {name: b, command: fail then ok, retries: 1, retry_delay: 10s}, {name: c, needs: b, command: ok}]}`)
		s.RunIs(1, "running: failed waiting pending")
		s.Wait("10s")
		s.RunIs(1, "failed: failed succeeded succeeded")
	})
}

func TestRecoverKeepsSuccessesOutputsVariablesAndTheKey(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, variables: {v: 0}, tasks: [{name: a, command: rows=7}, {name: set, needs: a, set: {v: vars.v + 1}},
			{name: b, needs: set, command: flake then ok}, {name: c, needs: b, command: ok}]}`)
		s.Do(sim.Recover(1))
		s.BeganAre("a@0s b@0s b@0s c@0s")
		first, second := s.Began()[1], s.Began()[2]
		s.Is(second.Values, "map[a_rows:7 v:1]")
		s.Is(second.IdempotencyKey, first.IdempotencyKey)
		s.Is([]any{second.Number, second.Token > first.Token}, "[2 true]")
		s.Conflicts(sim.Recover(1), "it succeeded")
	})
}

func TestRestart(t *testing.T) {
	const diamond = `{name: w, params: {p: x}, tasks: [{name: a, command: ok}, {name: b, needs: a, command: ok}, {name: side, command: ok},
		{name: join, needs: [b, side], command: ok}, {name: last, needs: join, command: `
	for from, want := range map[string]string{
		"":       "last:kept",
		"b":      "b:new join:new last:new",
		"--cold": "a:new side:new b:new join:new last:new",
	} {
		t.Run("from "+from, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(diamond + "fail}]}")
				_, err := s.TryStart("w", map[string]string{"p": "given"})
				s.Must(err)
				keys := map[string]string{}
				for _, b := range s.Began() {
					keys[b.IdempotencyKey] = "kept"
				}
				s.Wait("5s")
				s.Apply(diamond + "ok}]}")
				r := s.Get(s.Do(sim.Restart(1, from)).Run)
				s.Is([]any{r.State, r.RevisionNumber, sim.Since(r.ScheduledAt), r.Param("p")}, "[succeeded 2 0s given]")
				var got string
				for _, b := range s.Began()[5:] {
					got += " " + b.Attempt.Task.Name + ":" + map[string]string{"kept": "kept", "": "new"}[keys[b.IdempotencyKey]]
				}
				s.Is(got[1:], want)
			})
		})
	}
}

func TestRestartEndsASuspendedRunAndRefusesALiveOne(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, suspend_on_error: true, tasks: [{name: a, command: 1s fail then ok}]}")
		s.Conflicts(sim.Restart(1, ""), "still running")
		s.Wait("1s")
		s.Do(sim.Restart(1, ""))
		s.RunsAre("w", "manual@0s:failed restart@0s")
		s.Conflicts(sim.Recover(1), "restarted as run 2")
		s.Conflicts(sim.Restart(1, ""), "already restarted")
	})
}

func TestAfterTerminateOnlyAColdRestart(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, recovery: auto, tasks: [{name: a, command: 1h}, {name: b, command: 1s}, {name: t, needs: b, terminate: no data}]}")
		s.Wait("10s")
		s.RunIs(1, "aborted: aborted succeeded succeeded")
		s.Says(s.Get(1).Cause, "no data")
		s.Conflicts(sim.Restart(1, ""), "--cold")
		s.Conflicts(sim.Restart(1, "a"), "--cold")
		s.Do(sim.Restart(1, "--cold"))
	})
}

func TestARunIsPinnedToItsRevision(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, tasks: [{name: a, command: 5s}, {name: b, needs: a, command: ok}]}")
		s.Apply("{name: w, tasks: [{name: new, command: fail}]}")
		s.Wait("5s")
		s.BeganAre("a@0s b@5s")
	})
}

func TestAnOlderRunNeverOverwritesPersistentVariables(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, variables: {mark: {type: int, persistent: true}, local: 0}, tasks: [
			{name: set, set: {mark: vars.mark + 1, local: vars.local + 1}}, {name: a, needs: set, command: flake then ok}]}`)
		s.Is(len(s.Workflow("w").Saved), "0")
		for range 2 {
			s.Wait("1s")
			s.Start("w")
		}
		s.Is(s.Began()[2].Values, "map[local:1 mark:2]")
		s.Do(sim.Recover(1))
		s.RunIs(1, "succeeded: succeeded succeeded")
		s.Is(s.Workflow("w").Saved["mark"].Value, "2")
	})
}

func TestACheckpointReachesTheNextAttemptOnAnotherNode(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, recovery: auto, tasks: [{name: a, mapping: {runner: load, args: ["@500 1h then ok"]}}]}`)
		s.Kill(s.Get(1).Home)
		s.Wait("40s")
		s.Do(sim.Restart(1, "--cold"))
		b := s.Began()
		s.Is([]any{b[1].Checkpoint, b[1].Node != b[0].Node, b[2].Checkpoint == ""}, "[500 true true]")
	})
}

func TestARestartUndoesTheSetTasksThatItRunsAgain(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, variables: {n: 0}, tasks: [{name: double, needs: first, set: {n: vars.n * 2}}, {name: first, set: {n: 3}},
			{name: more, needs: double, set: {n: vars.n + 1}}, {name: load, needs: more, command: fail}]}`)
		for _, from := range []string{"", "more", "double"} {
			s.Is(s.Get(s.Do(sim.Restart(1, from)).Run).Variable("n"), "7")
		}
	})
}

func TestARestartLeavesNoRequiredParameterEmpty(t *testing.T) {
	for format := uint32(command.FirstFormat); format <= command.Format; format++ {
		s := sim.InFormat(t, format)
		id := s.Run(`{name: w, tasks: [{name: a, command: "fail then ok"}]}`)
		s.Apply(`{name: w, params: {table: {required: true}, area: {required: true}}, tasks: [{name: a, command: "fail then ok"}]}`)
		if format == command.FirstFormat {
			s.Do(sim.Restart(id, ""))
		} else {
			s.Conflicts(sim.Restart(id, ""), "now requires the parameter area")
		}
	}
}
