package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// fanOut returns a workflow whose task each follows its items as scripts, and is needed by z.
// RunIs lists each, z, and then the items.
func fanOut(workflowKeys, forEach, taskKeys string) string {
	return "{name: w, " + workflowKeys + " tasks: [{name: each, for_each: {" + forEach + "}, " + taskKeys + " command: $item}, {name: z, needs: each, command: ok}]}"
}

func TestItemsRunInOrderWithinTheLimit(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fanOut("", "items: [3s, 1s, 1s, 2s], limit: 2", ""))
		s.RunIs(id, "running: running pending running running pending pending")
		s.Wait("5s")
		s.BeganAre("each[0]@0s each[1]@0s each[2]@1s each[3]@2s z@4s")
		s.Says(s.Began()[3].IdempotencyKey, "-1-each[3]")
		s.RunIs(id, "succeeded: succeeded succeeded succeeded succeeded succeeded succeeded")
	})
}

func TestAnEmptyListSucceeds(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.RunIs(s.Run(fanOut("", "items: []", "")), "succeeded: succeeded succeeded")
	})
}

func TestAFailedItemLetsTheOthersFinishAndRestartsAlone(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fanOut("", "items: [ok, fail then fail then ok, ok], limit: 1", "retries: 1, keep: f,"))
		s.RunIs(id, "failed: failed skipped succeeded failed succeeded")
		s.Is(s.Get(id).Cause, `task each[1] ("fail then fail then ok") failed: fail`)
		again := s.Do(sim.Restart(id, "")).Run
		s.RunIs(again, "succeeded: succeeded succeeded succeeded succeeded succeeded")
		s.BeganAre("each[0]@0s each[1]@0s each[1]@0s each[2]@0s each[1]@0s z@0s")
		s.Is(s.Began()[4].IdempotencyKey, s.Began()[1].IdempotencyKey)
		s.Is(len(s.Began()[5].Files), "3")
	})
}

func TestARestartFromAnItemKeepsTheOthers(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fanOut("", "items: [ok, ok]", "keep: f,"))
		_, err := s.Try(sim.Restart(id, "each[2]"))
		s.Says(err, "has no task each[2]")
		s.Do(sim.Restart(id, "each[1]"))
		s.BeganAre("each[0]@0s each[1]@0s z@0s each[1]@0s z@0s")
		s.Says(s.Began()[3].IdempotencyKey, "-2-each[1]")
		s.Is(len(s.Began()[4].Files), "2")
	})
}

func TestTheListIsCommittedOnce(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fanOut("", `items: 'now().Second() == 0 ? ["2s", "1s", "fail then ok"] : ["bad"]', limit: 1`, ""))
		s.Do(sim.Cancel(id))
		s.Wait("5s")
		s.RunIs(id, "canceled*: pending pending succeeded pending pending")
		s.Do(sim.Recover(id))
		s.Wait("5s")
		s.RunIs(s.Do(sim.Restart(id, "")).Run, "succeeded: succeeded succeeded succeeded succeeded succeeded")
		s.RunIs(s.Do(sim.Restart(id, "each")).Run, "failed: failed skipped failed")
	})
}

func TestTheInterruptionTableHoldsForEachItem(t *testing.T) {
	for _, c := range []struct{ name, workflowKeys, taskKeys, interrupted, recovered string }{
		{"restart", "", "", "canceled*: aborted pending succeeded aborted succeeded", "succeeded: succeeded succeeded succeeded succeeded succeeded"},
		{"skip", "", "strategy: skip,", "canceled*: failed pending succeeded failed succeeded", "succeeded: failed succeeded succeeded failed succeeded"},
		{"off", "recovery: off,", "", "unknown: unknown skipped succeeded unknown succeeded", ""},
		{"auto", "recovery: auto,", "", "succeeded: succeeded succeeded succeeded succeeded succeeded", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				id := s.Run(fanOut(c.workflowKeys, "items: [ok, 1h then ok, ok], limit: 1", c.taskKeys))
				s.Kill(s.Began()[1].Node)
				s.Wait("1m")
				s.RunIs(id, c.interrupted)
				if c.recovered != "" {
					s.Do(sim.Recover(id))
					s.RunIs(id, c.recovered)
				}
			})
		})
	}
}

func TestAFailedItemSuspendsTheRunOnceTheOthersHaveFinished(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(fanOut("suspend_on_error: true,", "items: [fail then 1s, fail then 1s, 1s], limit: 1", ""))
		s.RunIs(id, "suspending: running pending failed failed running")
		s.Wait("1s")
		s.RunIs(id, "suspended: failed pending failed failed succeeded")
		s.Do(sim.Recover(id))
		s.Wait("2s")
		s.BeganAre("each[0]@0s each[1]@0s each[2]@0s each[0]@1s each[1]@2s z@3s")
	})
}

func TestLaterTasksReadTheOutputsOfItemsInOrder(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`{name: w, variables: {all: ""}, tasks: [{name: each, for_each: {items: [2s n=1, fail, 1s n=3]}, allow_failure: true, command: $item},
			{name: gate, needs: each, wait: 1s}, {name: sum, needs: gate, set: {all: 'join(map(tasks.each.items, #.n ?? "none"), " ")'}}]}`)
		s.Wait("3s")
		s.Is(s.Get(id).Variable("all"), "1 none 3")
	})
}

func TestEachItemHasItsOwnChild(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		id := s.Run(`[{name: w, tasks: [{name: each, for_each: {items: [eu, us], as: region}, workflow: {name: child, params: {r: "${region}"}}}]},
			{name: child, suspend_on_error: true, schedule: {overlap: allow}, params: {r: ""}, tasks: [{name: a, command: ok then fail then ok}]}]`)
		s.RunIs(id, "suspended: waiting succeeded waiting")
		s.Is(s.Get(id + 1).Params["r"]+s.Get(id + 2).Params["r"], "euus")
		s.RunIs(s.Do(sim.Restart(id, "")).Run, "succeeded: succeeded succeeded succeeded")
		s.RunIs(id, "failed: failed succeeded failed")
		s.Is(len(s.Began()), "3")
	})
}

func TestARunHasALimitOfItems(t *testing.T) {
	s := sim.Unchecked(t)
	id := s.Run(fmt.Sprintf(`{name: w, tasks: [{name: a, for_each: {items: [1h]}, command: $item}, {name: b, for_each: {items: 1..%d}, command: ok}]}`, limits.ItemsPerRun))
	s.Says(s.Get(id).Cause, "the run would have 50001 items; the limit is 50000")
}

func TestFanOutsOfOneRunGoOnInLaterEntries(t *testing.T) {
	const count, items = 10, 100
	fsm.SetWorkflowSteps(t, 20) // fewer than a relink takes
	s := sim.Unchecked(t)
	id := s.Run("{name: w, tasks: [" + tasks(count, fmt.Sprintf("for_each: {items: 1..%d}, run_on: {name: none}, command: ok", items)) + "]}")
	s.Is(s.Get(id).Busy, fmt.Sprint(count*items))
	s.Do(sim.Cancel(id))
	before := len(s.Log())
	s.Do(sim.Recover(id))
	s.Is([]any{s.Get(id).Busy, len(s.Log())-before >= count}, fmt.Sprint([]any{count * items, true}))
	mostChangesInAnEntry(t, s.Log())
}

// BenchmarkFanOut replays the log of one run. Its time for an item must not grow with their number.
func BenchmarkFanOut(b *testing.B) {
	for _, items := range []int{1_000, 10_000, limits.ItemsPerRun} {
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			s := sim.Unchecked(b)
			id := s.Run(fmt.Sprintf(`{name: w, tasks: [{name: each, for_each: {items: 'map(1..%d, "%s" + string(#))', limit: 4}, command: 1ms n=1}]}`, items, strings.Repeat("x", 30)))
			s.Wait("20s")
			s.Is(s.Get(id).State, model.RunSucceeded.String())
			for b.Loop() {
				m := fsm.New()
				for i, entry := range s.Log() {
					_, err := m.Apply(uint64(i)+1, entry)
					s.Must(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
}
