package fsm_test

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const (
	succeed = model.RepairSucceed
	skip    = model.RepairSkip
	retry   = model.RepairRetry
	kill    = model.RepairKill
	hold    = model.RepairHold
	release = model.RepairRelease
)

func TestSucceedSkipAndRetryReopenARunHoweverItStopped(t *testing.T) {
	ends := map[string]string{
		"recovery: manual, tasks: [{name: a, command: fail then ok}":                    "failed: failed skipped",
		"recovery: manual, tasks: [{name: a, command: flake then ok}":                   "aborted*: aborted pending",
		"recovery: manual, tasks: [{name: a, command: bad then ok}":                     "failed: failed skipped",
		"suspend_on_error: true, tasks: [{name: a, command: fail then ok}":              "suspended: failed pending",
		"recovery_delay: 1h, recovery: auto, tasks: [{name: a, command: flake then ok}": "recovering: aborted pending",
	}
	for keys, stopped := range ends {
		for action, state := range map[model.RepairAction]string{succeed: "succeeded", skip: "skipped", retry: "succeeded"} {
			sim.Play(t, func(s *sim.Scenario) {
				id := s.Run("{name: w, " + keys + ", {name: b, needs: a, command: ok}]}")
				s.RunIs(id, stopped)
				s.Archive()
				s.Do(sim.Repair(action, id, "a"))
				s.RunIs(id, "succeeded: "+state+" succeeded")
				s.BeganAre(map[bool]string{true: "a@0s a@0s b@0s", false: "a@0s b@0s"}[action == retry])
				s.Conflicts(sim.Repair(action, id, "a"), "the run succeeded")
			})
		}
	}
}

func TestOutputsGivenByHandReachWhatFollowsAndARestart(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, tasks: [{name: a, command: fail}, {name: b, needs: a, when: 'tasks.a.outputs.rows == "7"', command: fail then ok}]}`)
	s.Do(command.Command{Repair: &command.Repair{Run: id, Task: "a", Comment: "by hand", Outputs: map[string]string{"rows": "7"}}})
	s.RunIs(id, "failed: succeeded failed")
	again := s.Do(sim.Restart(id, "")).Run
	s.RunIs(again, "succeeded: succeeded succeeded")
	s.Is(s.Get(again).Tasks[0].Note, "marked as succeeded by operator: by hand")
	s.Is(len(s.Get(again).Tasks[0].Repairs), "1")
	s.Conflicts(sim.Repair(retry, id, "b"), "was restarted as run 2")
}

func TestRetryRunsOneTaskWhileTheRestGoesOn(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, tasks: [{name: a, command: fail then ok}, {name: b, needs: a, command: ok}, {name: slow, command: 9s},
			{name: other, command: fail}, {name: patient, command: fail then ok, retries: 1, retry_delay: 1h}]}`)
		s.Wait("1s")
		s.Do(sim.Repair(retry, id, "a"))
		s.Do(sim.Repair(retry, id, "patient"))
		s.RunIs(id, "running: succeeded succeeded running failed succeeded")
		for _, action := range []model.RepairAction{succeed, skip, retry} {
			s.Conflicts(sim.Repair(action, id, "slow"), "it is executing; kill it first")
			s.Conflicts(sim.Repair(action, id, "a"), "it is succeeded already")
		}
		s.Wait("9s")
		s.RunIs(id, "failed: succeeded succeeded succeeded failed succeeded")
	})
}

func TestAKilledTaskFailsWithNoRetryOrRecovery(t *testing.T) {
	for _, body := range []string{
		"command: 1h, retries: 3", "command: fail, retries: 3, retry_delay: 1h", "command: fail, poll: {every: 1h}, timeout: 9h",
		"wait: 1h", "wait: {event: e}", "wait: {file: 1h}", "workflow: child",
	} {
		sim.Play(t, func(s *sim.Scenario) {
			id := s.Run(`[{name: w, recovery: auto, tasks: [{name: a, ` + body + `}, {name: b, needs: a, command: ok}, {name: c, command: 5s}]},
				{name: child, tasks: [{name: d, command: 1h}]}]`)
			s.Conflicts(sim.Repair(kill, id, "b"), "it has not begun")
			s.Do(sim.Repair(kill, id, "a"))
			s.Wait("1m")
			s.RunIs(id, "failed: failed skipped succeeded")
			s.Is(s.Get(id).Tasks[0].Tried, "1")
		})
	}
}

func TestAKillOutlastsACancelAndALostNode(t *testing.T) {
	s := sim.New(t)
	id := s.Run("{name: w, recovery: auto, tasks: [{name: a, command: 1h, run_on: {name: n2}}]}")
	s.Cut("n2", true)
	s.Do(sim.Repair(kill, id, "a"))
	s.Wait("1m")
	s.RunIs(id, "failed: failed")
	s.Is(s.Get(id).Cause, "task a failed: killed by operator")

	s.Cut("n2", false)
	s.Wait("15s")
	s.Do(sim.Repair(retry, id, "a"))
	s.Cut("n2", true)
	s.Do(sim.Repair(kill, id, "a"))
	s.Do(sim.Cancel(id))
	s.Conflicts(sim.Repair(succeed, id, "a"), "kill it first")
	s.Cut("n2", false)
	s.Wait("15s")
	s.RunIs(id, "canceled*: failed")
}

func TestAHeldTaskStartsOnlyWhenItIsReleased(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, recovery: manual, tasks: [{name: a, command: 5s, lock: l}, {name: b, needs: a, command: ok}, {name: c, command: ok, lock: l}]}`)
		s.Conflicts(sim.Repair(hold, id, "a"), "it has begun")
		s.Conflicts(sim.Repair(release, id, "b"), "it is not held")
		s.Do(sim.Repair(hold, id, "b"))
		s.Do(sim.Repair(hold, id, "c"))
		s.Wait("10s")
		s.RunIs(id, "running: succeeded pending pending")
		s.Is(waitsFor(s, id, 1), "held by operator")
		s.Do(sim.Cancel(id))
		s.Do(sim.Repair(release, id, "c"))
		s.RunIs(id, "canceled*: succeeded pending pending")
		id = s.Do(sim.Restart(id, "")).Run
		s.Wait("10s")
		s.Do(sim.Repair(release, id, "b"))
		s.BeganAre("a@0s c@10s b@20s")
	})
}

func TestATaskThatIsSkippedEarlyKeepsWhatFollowsBehindItsNeeds(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, tasks: [{name: a, command: 5s fail then ok}, {name: b, needs: a, when: "true", command: ok}, {name: c, needs: b, command: ok}]}`)
		s.Do(sim.Repair(skip, id, "b"))
		s.Is(waitsFor(s, id, 1), "to be skipped by operator")
		s.Wait("5s")
		s.RunIs(id, "failed: failed skipped skipped")
		s.RunIs(s.Do(sim.Restart(id, "")).Run, "succeeded: succeeded skipped succeeded")
		s.BeganAre("a@0s a@5s c@5s")
	})
}

func TestAWaitCanBeEndedByHand(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, tasks: [{name: a, wait: {file: 1h}}, {name: b, wait: {event: e}}, {name: c, needs: [a, b], command: ok}]}`)
	s.Do(sim.Repair(succeed, id, "a"))
	s.Do(sim.Repair(skip, id, "b"))
	s.RunIs(id, "succeeded: succeeded skipped succeeded")
}

func TestRepairOfAnEndedChildReopensItsCallers(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`[{name: w, tasks: [{name: call, workflow: middle}, {name: last, needs: call, command: ok}]},
			{name: middle, tasks: [{name: call, workflow: child}]},
			{name: child, tasks: [{name: a, command: fail}, {name: b, needs: a, command: 5s}]}]`)
		s.Archive()
		s.Do(sim.Repair(succeed, id+2, "a"))
		s.RunIs(id, "running: running pending")
		s.Wait("5s")
		s.RunIs(id, "succeeded: succeeded succeeded")

		id = s.Start("w")
		s.Do(sim.Repair(skip, id+1, "call"))
		s.Conflicts(sim.Repair(succeed, id+2, "a"), "has gone on without it")
	})
}

func TestRepairKeepsToOverlapAndToFinalEnds(t *testing.T) {
	s := sim.New(t)
	first := s.Run(`{name: w, tasks: [{name: a, command: fail then 1h}, {name: b, needs: a, command: ok}]}`)
	second := s.Start("w")
	s.Conflicts(sim.Repair(retry, first, "a"), "run 2 of default/w is still alive")
	s.Do(sim.Cancel(second))
	s.Conflicts(sim.Repair(succeed, second, "b"), "it is being stopped")
	s.Do(sim.Abort(second))
	s.Do(sim.Delete("w"))
	s.Conflicts(sim.Repair(retry, first, "a"), "was deleted")

	id := s.Run(`{name: w, tasks: [{name: a, wait: 1h}, {name: stop, terminate: enough}]}`)
	s.Conflicts(sim.Repair(retry, id, "a"), "was terminated")
	id = s.Run(`{name: w, schedule: {overlap: replace}, tasks: [{name: a, wait: 1s}]}`)
	s.Start("w")
	s.Wait("2s")
	s.Conflicts(sim.Repair(retry, id, "a"), "was replaced")
}

func TestARepairedRunThatItsHistoryDropsCannotComeBackAsItWas(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, history: {runs: 1}, tasks: [{name: a, command: fail then ok}]}`)
	s.Archive()
	s.Do(sim.Repair(retry, id, "a"))
	s.Start("w")
	s.Is(exists(s, id), "false")
	s.Conflicts(sim.Repair(retry, id, "a"), "the run succeeded")
}

func TestItemsAreRepairedOneByOneOrTogether(t *testing.T) {
	const file = `{name: w, tasks: [{name: a, for_each: {items: [x, y, z], limit: 1}, command: %s}, {name: b, needs: a, command: ok}]}`
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fmt.Sprintf(file, "fail then ok"))
		s.Archive()
		s.Do(sim.Repair(retry, id, "a[1]"))
		s.RunIs(id, "failed: failed skipped failed succeeded failed")
		s.Do(sim.Repair(skip, id, "a[0]"))
		s.Do(sim.Repair(retry, id, "a"))
		s.RunIs(id, "succeeded: succeeded succeeded skipped succeeded succeeded")
		s.Is(len(s.Began()), "6")
	})
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fmt.Sprintf(file, "5s"))
		s.Do(sim.Repair(hold, id, "a[1]"))
		s.Wait("10s")
		s.RunIs(id, "running: running pending succeeded pending succeeded")
		s.Do(sim.Repair(release, id, "a[1]"))
		s.Conflicts(sim.Repair(succeed, id, "a"), "a[1] is executing")
	})
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fmt.Sprintf(file, "1h"))
		s.Do(sim.Repair(kill, id, "a"))
		s.RunIs(id, "failed: failed skipped failed failed failed")
		s.Do(sim.Repair(succeed, id, "a"))
		s.RunIs(id, "succeeded: succeeded succeeded succeeded succeeded succeeded")
		s.BeganAre("a[0]@0s b@0s")
	})
}

func TestRepairOfAnItemsChildKeepsToTheLimit(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`[{name: w, tasks: [{name: a, for_each: {items: [x, y], limit: 1}, workflow: child}]},
		{name: child, schedule: {overlap: allow}, tasks: [{name: c, command: fail then 5s}]}]`)
	s.Conflicts(sim.Repair(retry, id+1, "c"), "as many items under way as it may")
	s.Wait("5s")
	s.Do(sim.Repair(retry, id+1, "c"))
	s.Wait("5s")
	s.RunIs(id, "succeeded: succeeded succeeded succeeded")
}

func TestATaskKeepsItsLatestRepairs(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, tasks: [{name: a, command: fail}]}`)
	for range limits.RepairsKept {
		s.Do(sim.Repair(retry, id, "a"))
	}
	s.Do(sim.Repair(skip, id, "a"))
	repairs := s.Get(id).Tasks[0].Repairs
	s.Is([]any{len(repairs) == limits.RepairsKept, repairs[len(repairs)-1].Action}, "[true skip]")
}

func TestRunsRestartedInBulkWaitTheirTurn(t *testing.T) {
	for _, overlap := range []string{"skip", "queue", "replace"} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("every: 10s, times: 4, overlap: "+overlap, "fail then fail then fail then 3s")
			s.Wait("31s")
			s.Archive()
			orders := func() (all []command.Command) {
				for id := range model.RunID(3) {
					all = append(all, sim.InTurn(sim.Restart(id+1, "--cold")))
				}
				return all
			}
			s.Is(s.Bulk("key", orders()...), "[{1  done  4} {2  done  5} {3  done  6}]")
			s.Is(s.Bulk("key", orders()...), "[{1  done  4} {2  done  5} {3  done  6}]")
			s.Is(s.Bulk("", orders()...)[2], "{3  needless it was restarted as run 6 }")
			s.Conflicts(orders()[0], "already restarted")
			s.Wait("20s")
			s.BeganAre("a@10s a@20s a@30s a@31s a@34s a@37s a@40s")
		})
	}
}

func TestFewRestartsInBulkRunAtOnceWhereOverlapAllowsAny(t *testing.T) {
	s := sim.New(t)
	s.Apply("{name: w, schedule: {overlap: allow}, tasks: [{name: a, wait: 5s}]}")
	var orders []command.Command
	for range limits.CatchUpParallel + 2 {
		id := s.Start("w")
		s.Do(sim.Abort(id))
		orders = append(orders, sim.InTurn(sim.Restart(id, "")))
	}
	s.Bulk("", orders...)
	s.Is(len(s.Workflow("w").Queued), "2")
	s.Wait("5s")
	s.Is([]int{len(s.Workflow("w").Queued), len(s.Workflow("w").Active)}, "[0 2]")
}

func TestAnOccurrenceGoesBeforeRunsThatWaitTheirTurn(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, times: 3", "fail then fail then 8s")
	s.Wait("25s")
	s.Bulk("", sim.InTurn(sim.Restart(1, "")), sim.InTurn(sim.Restart(2, "")))
	s.Wait("10s")
	s.RunsAre("w", "10s:failed 20s:failed restart@10s restart@20s:queued 30s:running")
}

func TestRunsRecoveredInBulkWaitTheirTurn(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply("{name: w, recovery: manual, tasks: [{name: a, command: flake then flake then flake then 5s}]}")
		var orders []command.Command
		for range 3 {
			orders = append(orders, sim.InTurn(sim.Recover(s.Start("w"))))
		}
		s.Bulk("", orders...)
		s.RunIs(2, "queued: aborted")
		s.Read(func(view fsm.View) { s.Is(view.WhyQueued(view.Run(3)), "waiting its turn, behind run 1 and 1 queued") })
		s.Conflicts(sim.Repair(retry, 2, "a"), "waits for its turn")
		s.Is(s.Bulk("", orders[1], sim.Cancel(9)), "[{2  needless it is queued } {9  refused there is no run 9; it may have left the history }]")
		s.Wait("15s")
		s.BeganAre("a@0s a@0s a@0s a@0s a@5s a@10s")
		s.RunIs(3, "succeeded: succeeded")
	})
}

func TestABulkThatReadTheArchiveBeforeAnotherIsPlannedAgain(t *testing.T) {
	s := sim.New(t)
	id := s.Run("{name: w, tasks: [{name: a, command: fail then fail then ok}]}")
	s.Start("w")
	s.Archive()
	s.Overtake(func() {
		s.Do(sim.Restart(id, ""))
		s.Archive()
	})
	s.Is(s.Bulk("", sim.InTurn(sim.Restart(id, "")), sim.InTurn(sim.Restart(id+1, ""))), "[{1  needless it was restarted as run 3 } {2  done  4}]")
}
