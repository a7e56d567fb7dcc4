package fsm_test

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func startWith(s *sim.Scenario, name, param, value string) model.RunID {
	id, err := s.TryStart(name, map[string]string{param: value})
	s.Must(err)
	return id
}

func waitsFor(s *sim.Scenario, id model.RunID, task int) (why string) {
	s.Read(func(view fsm.View) { why = view.Waiting(view.Run(id), task) })
	return why
}

func TestALockHasOneHolderInItsFolder(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(`[
{name: w, schedule: {overlap: allow}, params: {region: eu}, tasks: [{name: a, command: 5s, lock: "db-${region}"}]},
{name: fixed, tasks: [{name: b, command: 5s, lock: db-eu}]},
{name: fixed, folder: other, tasks: [{name: c, command: 5s, lock: db-eu}]}]`)
		s.Start("w")
		s.Start("fixed")
		last := s.Start("w")
		startWith(s, "w", "region", "us")
		s.Start("other/fixed")
		s.Is(waitsFor(s, last, 0), "lock db-eu is held by a of run 1; 1 ahead, first b of run 2")
		s.Read(func(view fsm.View) { s.Is(view.Lock("default/db-eu", 1), "{{1 0} [{2 0}] 2}") })
		s.Wait("15s")
		s.BeganAre("a@0s a@0s c@0s b@5s a@10s")
		s.Read(func(view fsm.View) {
			for path := range view.LocksAfter("") {
				t.Errorf("lock %s outlasts its users", path)
			}
		})
	})
}

func TestALostNodeKeepsItsLockUntilItsLeaseEnds(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, tasks: [{name: a, command: 1h, lock: db, run_on: {name: n2}}]}")
	s.Apply("{name: next, tasks: [{name: b, command: ok, lock: db}]}")
	next := s.Start("next")
	s.Cut("n2", true)
	s.Wait("20s")
	s.RunIs(next, "running: pending")
	s.Wait("20s")
	s.RunIs(next, "succeeded: succeeded")
}

func TestAWaiterWithNoNodeKeepsNobodyFromAFreeLock(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, tasks: [{name: a, command: ok, lock: db, run_on: {name: none}}, {name: b, command: ok, lock: db}]}")
	s.RunIs(1, "running: pending succeeded")
}

func TestAnEmptyLockFailsTheRun(t *testing.T) {
	s := sim.New(t)
	id := s.Run(`{name: w, params: {db: ""}, tasks: [{name: a, command: ok, lock: "${db}"}]}`)
	s.RunIs(id, "failed: failed")
	s.Says(s.Get(id).Cause, "the name of the lock is empty")
}

func TestTheHigherPriorityGoesFirstAndEqualsAsTheyArrived(t *testing.T) {
	for resource, why := range map[string]string{"lock: db": "lock db is held by first of run 1", "pool: p": "pool p is full, with 1 running"} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Apply(fmt.Sprintf(`[{kind: pool, name: p, limit: 1},
{name: w, tasks: [{name: first, command: 5s, %[1]s}, {name: rest, wait: 2s}, {name: late, needs: rest, command: 1s, %[1]s}]},
{name: plain, tasks: [{name: early, command: 1s, %[1]s}]},
{name: urgent, priority: 10, tasks: [{name: low, priority: -1, command: 1s, %[1]s}, {name: high, command: 1s, %[1]s}, {name: call, workflow: child}]},
{name: child, tasks: [{name: called, command: 1s, %[1]s}]}]`, resource))
			s.Start("w")
			plain := s.Start("plain")
			s.Wait("3s")
			s.Start("urgent")
			s.Is(waitsFor(s, plain, 0), why+"; 2 ahead, first high of run 3 with priority 10")
			s.Wait("10s")
			s.BeganAre("first@0s high@5s called@6s early@7s late@8s low@9s")
		})
	}
}

func TestFreedSlotsGoByPriorityAcrossQueues(t *testing.T) {
	s := sim.New(t)
	s.Apply(`[{kind: pool, name: p, limit: 9},
{name: fill, schedule: {overlap: allow}, run_on: {name: n1}, tasks: [{name: f, command: 5s}]},
{name: last, run_on: {name: n1}, tasks: [{name: f, command: 1h}]},
{name: w, spread: true, run_on: {name: n1}, tasks: [
  {name: a, priority: 4, command: 1h}, {name: b, priority: 3, command: 1h, pool: p}, {name: c, priority: 2, command: 1h},
  {name: d, priority: 1, command: 1h}]}]`)
	s.Start("last")
	for range sim.Slots - 1 {
		s.Start("fill")
	}
	id := s.Start("w")
	s.Is(waitsFor(s, id, 3), "no node has a free slot; 3 ahead, first a of run 5 with priority 4")
	s.Wait("5s")
	s.RunIs(id, "running: running running running pending")
}

func TestOverlapComparesOnlyRunsWithTheSameKey(t *testing.T) {
	const file = "{name: w, params: {customer: acme}, schedule: {%s}, tasks: [{name: a, command: 5s}]}"
	const keyed = "overlap_key: params.customer, "
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(fmt.Sprintf(file, keyed+"every: 3s, times: 1"))
		startWith(s, "w", "customer", "zeta")
		startWith(s, "w", "customer", "beta")
		_, err := s.TryStart("w", map[string]string{"customer": "beta"})
		s.Says(err, "run 2 of default/w is still alive, with the same params.customer")
		s.Wait("3s")
		_, err = s.TryStart("w", map[string]string{"customer": "acme"})
		s.Says(err, "run 3 of default/w is still alive")
	})
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(fmt.Sprintf(file, keyed+"overlap: replace"))
		for _, customer := range []string{"a", "b", "a"} {
			startWith(s, "w", "customer", customer)
		}
		s.RunsAre("w", "manual@0s:aborted manual@0s:running manual@0s:running")
	})
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(fmt.Sprintf(file, "overlap: queue"))
		for _, customer := range []string{"a", "a", "b"} {
			startWith(s, "w", "customer", customer)
		}
		s.Apply(fmt.Sprintf(file, keyed+"overlap: queue")) // the key holds for the runs that are alive
		s.RunsAre("w", "manual@0s:running manual@0s:queued manual@0s:running")
		s.Wait("5s")
		s.RunsAre("w", "manual@0s manual@0s:running manual@0s")
	})
}

func TestAQueuedRunSaysWhatItWaitsFor(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply("{name: w, params: {customer: acme}, schedule: {overlap: queue, overlap_key: params.customer}, " +
			"trigger: {webhook: {secret: HOOK}}, tasks: [{name: a, command: 5s}]}")
		for _, customer := range []string{"a", "b", "a", "b", "b"} {
			startWith(s, "w", "customer", customer)
		}
		s.Pause("w")
		delivered, err := s.Deliver("w", "first")
		s.Must(err)
		s.Read(func(view fsm.View) {
			s.Is(view.WhyQueued(view.Run(2)), "")
			s.Is(view.WhyQueued(view.Run(4)), "waiting its turn, behind run 2")
			s.Is(view.WhyQueued(view.Run(5)), "waiting its turn, behind run 2 and 1 queued")
			s.Is(view.WhyQueued(view.Run(delivered)), "waiting for default/w to be resumed")
		})
	})
}
