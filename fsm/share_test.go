package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const mebibyte = 1 << 20

// holding returns tasks that keep a run alive for an hour, with so many copies of the data of the event e.
func holding(copies int) string {
	return "{name: stay, wait: 1h}, " + tasks(copies, "wait: {event: e}")
}

func waitingFor(s *sim.Scenario, id model.RunID, task int) (why string) {
	s.Read(func(view fsm.View) { why = view.Waiting(view.Run(id), task) })
	return why
}

func TestOneWorkflowFillsOnlyItsOwnBacklog(t *testing.T) {
	s := sim.Unchecked(t)
	s.Apply("{name: big, schedule: {every: 10s, overlap: allow}, tasks: [" + holding(64) + "]}")
	s.Schedule("every: 10s", "ok")
	canceled := s.Start("big")
	s.Do(sim.Cancel(canceled))
	full := s.Start("big")
	s.Do(raise(mebibyte))
	s.Wait("25s")
	s.RunsAre("w", "10s 20s")
	s.SkipsAre("big", "missed 2 10s-20s")
	_, err := s.TryStart("big", nil)
	s.Says(err, "the backlog is full (the live runs of default/big hold 64 MiB)")
	for _, c := range []command.Command{sim.Recover(canceled), sim.Restart(canceled, "")} {
		_, err = s.Try(c)
		s.Says(err, "the backlog is full")
	}
	s.Do(sim.Cancel(full))
	s.Start("big")
}

func TestTheClusterBoundsItsLiveBytes(t *testing.T) {
	s := sim.Unchecked(t)
	s.Run("[{name: w, tasks: [{name: a, wait: 1s}, {name: b, needs: a, workflow: child}]}, {name: child, tasks: [{name: a, command: ok}]}]")
	for i := range 4 {
		s.Apply(fmt.Sprintf("{name: big%d, tasks: [%s]}", i, holding(100)))
		s.Start(fmt.Sprint("big", i))
	}
	_, err := s.Try(raise(mebibyte))
	s.Says(err, "400 copies of the event's data do not fit")
	s.Do(raise(mebibyte * 3 / 4))
	_, err = s.TryStart("child", nil)
	s.Says(err, "the backlog is full (200000 live runs, or 256 MiB of them)")
	s.Wait("1s")
	s.RunIs(1, "aborted*: succeeded aborted")
	s.Says(s.Get(1).Cause, "the backlog is full")
}

func TestAnEventWhoseDataDoesNotFitIsRefused(t *testing.T) {
	s := sim.Unchecked(t)
	s.Run("{name: w, tasks: [" + tasks(2500, "wait: {event: e}") + "]}")
	toRun := raise(60_000)
	toRun.Raise.Run = 1
	for _, c := range []command.Command{raise(60_000), toRun} {
		_, err := s.Try(c)
		s.Says(err, "do not fit: the live runs of default/w and their children may hold 128 MiB")
	}
	s.Is(s.Do(raise(1000)).Count, "2500")
}

func TestARunThatGrowsPastTheBoundFails(t *testing.T) {
	s := sim.Unchecked(t)
	s.Run("{name: w, tasks: [{name: gate, wait: 1s}, {name: stay, wait: 1h}, " + tasks(1000, "needs: gate, wait: {event: e}") + "]}")
	remembered := raise(mebibyte)
	remembered.Raise.Run = 1
	s.Do(remembered)
	s.Wait("1s")
	s.Is(s.Get(1).State, "failed")
	s.Says(s.Get(1).Cause, "it grew too large")
	if counts := countsOf(s); counts.LiveBytes != 0 || counts.HistoryBytes > limits.WorkflowMostBytes+2*mebibyte {
		t.Errorf("the state holds %+v", counts)
	}
}

func TestCallsWaitForRoomAtEveryDepth(t *testing.T) {
	var params []string
	for i := range 64 {
		params = append(params, fmt.Sprintf("p%d: %s", i, strings.Repeat("x", 16_000)))
	}
	large := "schedule: {overlap: allow}, params: {" + strings.Join(params, ", ") + "}"
	s := sim.Unchecked(t)
	s.Run("[{name: w, tasks: [" + tasks(20, "workflow: middle") + "]}," +
		"{name: middle, " + large + ", tasks: [{name: a, workflow: leaf}]}, {name: leaf, " + large + ", tasks: [{name: a, wait: 1s}]}]")
	s.Is([]int{len(s.Workflow("middle").Active), len(s.Workflow("leaf").Active)}, "[17 9]")
	s.Says(waitingFor(s, 1, 19), "the live children of default/w hold as much memory as they may")
	s.Wait("3s")
	s.Is([]any{s.Get(1).State, s.Workflow("leaf").EndedRuns}, "[succeeded 20]")
}

func TestCallsWaitForAPlaceInTheQueue(t *testing.T) {
	const calls = limits.WaitingRuns + 50
	file := "[{name: w, tasks: [" + tasks(calls, "workflow: child") + "]}, {name: child, tasks: [{name: a, command: 1m then ok}]}]"
	s := sim.Unchecked(t)
	s.Run(file)
	s.Says(waitingFor(s, 1, calls-1), "too many runs are waiting for their turn in default/child")
	held := len(s.Log())
	s.Do(sim.Cancel(1))
	s.Wait("1m")
	s.Is(s.Get(1).State, "canceled")
	s.Do(sim.Recover(1))
	s.Is(s.Get(1).State, "succeeded")
	s.Is(stateAfter(t, s.Log(), held), stateAfter(t, s.Log(), 0))
}

func TestOneWorkflowCannotTakeEverySlot(t *testing.T) {
	for name, file := range map[string]string{
		"spread":   "{name: big, spread: true, tasks: [" + tasks(20, "command: 1h") + "]}",
		"at home":  "{name: big, tasks: [" + tasks(20, "command: 1h") + "]}",
		"children": "[{name: big, tasks: [" + tasks(20, "workflow: child") + "]}, {name: child, spread: true, schedule: {overlap: allow}, tasks: [{name: a, command: 1h}]}]",
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(file)
				s.Start("big")
				if name != "children" {
					s.Says(waitingFor(s, 1, 19), "default/big has its whole share")
				}
				s.Apply("{name: w, schedule: {every: 1s}, tasks: [{name: a, command: ok}, {name: b, run_on: {name: n1}, command: ok}]}")
				s.Wait("3s")
				s.RunsAre("w", "1s 2s 3s")
			})
		})
	}
}

func TestOneWorkflowsWaitsForFilesAreBoundedOnANode(t *testing.T) {
	s := sim.Unchecked(t)
	s.Run("{name: w, tasks: [" + tasks(limits.FileWaits+1, "wait: {file: 1s}") + "]}")
	s.Is(countsOf(s).AwaitingSlot, "1")
	s.Wait("2s")
	s.Is(s.Get(1).State, "succeeded")
}

func TestNotificationsThatWaitAreBoundedInBytes(t *testing.T) {
	s := sim.Unchecked(t)
	succeed := func(name string, urlBytes, runs int) {
		s.Apply(fmt.Sprintf("{name: %s, notifications: [{on: success, webhook: 'http://127.0.0.1/%s'}], tasks: [{name: a, %s}]}",
			name, strings.Repeat("x", urlBytes), nothing))
		for range runs {
			s.Start(name)
		}
	}
	waiting := func() (runs []model.RunID) {
		s.Read(func(view fsm.View) {
			for d := range view.OutboxAfter(0) {
				runs = append(runs, d.Run)
			}
		})
		return runs
	}
	succeed("quiet", 1, 1)
	succeed("flood", 2*mebibyte, 10)
	s.Is(waiting(), "[1 5 6 7 8 9 10 11]")
	for i := range 4 {
		succeed(fmt.Sprint("other", i), 2*mebibyte, 7)
	}
	s.Is(len(waiting()), "31")
}
