package fsm_test

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestOfTwoRunsForOneTimeTheLaterSavesItsVariables(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, variables: {mark: {type: int, persistent: true}}, tasks: [{name: set, set: {mark: vars.mark + 1}}]}")
	s.Do(sim.Restart(1, "--cold"))
	s.Is(s.Workflow("w").Saved["mark"].Value, "2")
}

func TestAnOperatorNeedNotWaitForAnAutomaticRecovery(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, recovery: auto, recovery_delay: 1h, tasks: [{name: a, command: flake then ok}]}")
	s.RunIs(1, "recovering: aborted")
	s.Do(sim.Recover(1))
	s.RunIs(1, "succeeded: succeeded")
}

func TestARecoveredRunHasItsDeadlineAgain(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, deadline: 10s, notifications: [{on: [deadline], email: ops@example.com}], tasks: [{name: a, command: flake then 1h}]}")
	s.Wait("1m")
	s.Do(sim.Recover(1))
	s.Wait("9s")
	s.OutboxIs("")
	s.Wait("1s")
	s.OutboxIs("deadline")
}

func TestOnlyOneOccurrenceWaitsBehindCatchUp(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, missed: latest", "1h")
	s.Outage("15s")
	s.Wait("20s")
	s.RunsAre("w", "catch_up@10s:running 20s:queued")
	s.SkipsAre("w", "overlap 1 30s-30s")
}

func TestADryRunNamesTheRunsThatItWouldTurnUnknown(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, tasks: [{name: a, command: ok then flake}]}")
	s.Start("w")
	s.Read(func(view fsm.View) { s.Is(view.Recoverable(view.Workflow("default/w")), "[2]") })
}

func TestANewRunGoesToTheLeastLoadedNode(t *testing.T) {
	s := sim.New(t)
	s.Apply("{name: w, schedule: {overlap: allow}, tasks: [{name: a, command: 1h}]}")
	var homes []string
	for range 4 {
		homes = append(homes, s.Get(s.Start("w")).Home)
	}
	s.Is(homes, "[n1 n2 n3 n1]")
}

func TestATaskBehindAFailureIsSkippedInTimeForABranchToReadIt(t *testing.T) {
	s := sim.New(t)
	s.Run(`{name: w, tasks: [{name: a, command: fail}, {name: b, needs: a, command: ok},
		{name: handler, needs: b, when: tasks.b.skipped, command: ok}]}`)
	s.RunIs(1, "failed: failed skipped succeeded")
}

func TestADeletedWorkflowGoesWithItsLastRun(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, history: {age: 1m}, tasks: [{name: a, command: ok}]}")
	s.Do(sim.Delete("w"))
	s.RunsAre("w", "manual@0s")
	s.Wait("70s")
	s.Read(func(view fsm.View) { s.Is(view.WorkflowOrDeleted("default/w"), "<nil>") })
}
