package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/verify/sim"
)

// Run 1 does a, then the task under test, then c. Each cell is "run: a, task, c", and a star marks a recoverable run.
func TestEveryCellOfTheInterruptionTable(t *testing.T) {
	const (
		abortedAborted = "aborted*: succeeded aborted pending"
		failedAborted  = "aborted*: succeeded failed pending"
		failedFailed   = "failed: succeeded failed skipped"
		unknown        = "unknown: succeeded unknown skipped"
	)
	home := func(s *sim.Scenario) string { return s.Get(1).Home }
	nothing := func(*sim.Scenario) {}
	everywhere := func(cell string) [3]string { return [3]string{cell, cell, cell} }
	stopped := [3]string{abortedAborted, failedAborted, unknown}
	lost := [3]string{"canceled*: succeeded aborted pending", "canceled*: succeeded failed pending", unknown}
	changeTasks := func(s *sim.Scenario) { s.Apply("{name: w, tasks: [{name: other, command: ok}]}") }
	const slow = "command: 1h then ok"

	for _, row := range []struct {
		name, task string
		interrupt  func(*sim.Scenario)
		cells      [3]string
	}{
		{"recoverable error", "command: flake then ok", nothing, [3]string{abortedAborted, failedFailed, failedFailed}},
		{"timeout", slow + ", timeout: 5s", func(s *sim.Scenario) { s.Wait("5s") }, [3]string{abortedAborted, failedFailed, failedFailed}},
		{"other error", "command: fail", nothing, everywhere(failedFailed)},
		{"abort", slow, func(s *sim.Scenario) { s.Do(sim.Abort(1)) }, [3]string{abortedAborted, failedAborted, "aborted: succeeded aborted skipped"}},
		{"cancel", "command: 5s", func(s *sim.Scenario) {
			s.Do(sim.Cancel(1))
			s.RunIs(1, "canceling: succeeded running pending")
			s.Wait("5s")
		}, [3]string{"canceled*: succeeded succeeded pending", "canceled*: succeeded succeeded pending", "canceled: succeeded succeeded skipped"}},
		{"server comes back", slow, func(s *sim.Scenario) { s.Kill(home(s)); s.Wait("5s"); s.Boot(home(s)) }, stopped},
		{"cluster down", slow, func(s *sim.Scenario) { s.Outage("1h") }, stopped},
		{"cluster down and the node stays so", slow, func(s *sim.Scenario) { s.Outage("1s", home(s)); s.Wait("35s") }, stopped},
		{"no quorum", slow, func(s *sim.Scenario) { s.Leaderless("1m") }, stopped},
		{"node lost", slow, func(s *sim.Scenario) { s.Kill(home(s)); s.Wait("35s") }, lost},
		{"node cut off", slow, func(s *sim.Scenario) { s.Cut(home(s), true); s.Wait("35s"); s.Cut(home(s), false) }, lost},
		{"workflow error", "command: bad, retries: 3", nothing, everywhere(failedFailed)},
		{"bad expression", "when: tasks.a.outputs.none > 0, command: ok", nothing, everywhere(failedFailed)},
		{"terminate", "terminate: stop", nothing, everywhere("aborted: succeeded succeeded skipped")},
		{"changed tasks while aborted", slow, func(s *sim.Scenario) { s.Do(sim.Abort(1)); changeTasks(s) },
			[3]string{"unknown: succeeded aborted pending", "unknown: succeeded failed pending", "aborted: succeeded aborted skipped"}},
		{"changed tasks while canceled", "command: 5s", func(s *sim.Scenario) { s.Do(sim.Cancel(1)); s.Wait("5s"); changeTasks(s) },
			[3]string{"unknown: succeeded succeeded pending", "unknown: succeeded succeeded pending", "canceled: succeeded succeeded skipped"}},
	} {
		for column, setting := range [][2]string{{"manual", "restart"}, {"manual", "skip"}, {"off", "restart"}, {"off", "skip"}} {
			t.Run(fmt.Sprint(row.name, setting), func(t *testing.T) {
				sim.Play(t, func(s *sim.Scenario) {
					s.Run(fmt.Sprintf(`{name: w, recovery: %s, tasks: [{name: a, command: ok},
						{name: b, needs: a, strategy: %s, %s}, {name: c, needs: b, command: ok}]}`, setting[0], setting[1], row.task))
					row.interrupt(s)
					cell := row.cells[min(column, 2)]
					s.RunIs(1, cell)
					s.Is(s.Get(1).Cause != "", "true")
					expectRecovery(s, cell)
				})
			})
		}
	}
}

func expectRecovery(s *sim.Scenario, cell string) {
	if !strings.Contains(cell, "*") {
		s.Conflicts(sim.Recover(1), "reprise restart 1")
		return
	}
	s.Do(sim.Recover(1))
	if strings.Contains(cell, "failed") {
		s.RunIs(1, "succeeded: succeeded failed succeeded")
	} else {
		s.RunIs(1, "succeeded: succeeded succeeded succeeded")
	}
}
