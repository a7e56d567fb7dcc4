package fsm_test

import (
	"bytes"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/workflow"
)

var pacedSeeds = flag.Uint64("paced-seeds", 60, "how many seeds to simulate with few steps to an entry")

const nothing = "command: ok, disabled: true"

// followers lists count workflows, f0 and up, each triggered by the one that source names.
func followers(count int, source func(i int) string, tasks string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf("{name: f%d, trigger: %s, tasks: [%s]}", i, source(i), tasks)
	}
	return strings.Join(list, ", ")
}

// mostChangesInAnEntry replays a log. It goes on from a snapshot at the first entry that leaves
// work for later, and expects to arrive at the same state.
func mostChangesInAnEntry(t *testing.T, log [][]byte) (most uint64) {
	t.Helper()
	m, restoreAt := fsm.New(), 0
	var before uint64
	for i, entry := range log {
		_, err := m.Apply(uint64(i)+1, entry)
		must(t, err)
		m.Read(func(view fsm.View) {
			most, before = max(most, view.LastEvent()-before), view.LastEvent()
			if restoreAt == 0 && view.NextTimer() == 1 {
				restoreAt = i + 1
			}
		})
	}
	if stateAfter(t, log, restoreAt) != hashOf(t, m) {
		t.Errorf("a replica that is restored after entry %d differs", restoreAt)
	}
	return most
}

func TestACascadeGoesOnInLaterEntries(t *testing.T) {
	const runs, size, steps = 40, 20, 100
	fsm.SetWorkflowSteps(t, steps)
	idle, waits := tasks(size, nothing), tasks(size, "wait: 1h")
	afterGate := func(gate string) string { return "{name: gate, " + gate + "}, " + tasks(size, "needs: gate, "+nothing) }
	many := func(s *sim.Scenario, tasks string) {
		s.Apply("{name: w, schedule: {overlap: allow}, tasks: [" + tasks + "]}")
		for range runs {
			s.Start("w")
		}
	}
	for name, c := range map[string]struct {
		cause func(s *sim.Scenario)
		ends  model.RunState
	}{
		"a chain of triggers": {func(s *sim.Scenario) {
			s.Run("[{name: f-1, trigger: w, tasks: [" + idle + "]}, {name: w, tasks: [" + idle + "]}, " +
				followers(runs-2, func(i int) string { return fmt.Sprint("f", i-1) }, idle) + "]")
		}, model.RunSucceeded},
		"many followers": {func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [" + idle + "]}, " + followers(runs-1, func(int) string { return "w" }, idle) + "]")
		}, model.RunSucceeded},
		"many children": {func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [" + tasks(runs-1, "workflow: child") + "]}, {name: child, schedule: {overlap: allow}, tasks: [" + idle + "]}]")
		}, model.RunSucceeded},
		"a queue": {func(s *sim.Scenario) {
			s.Apply("{name: w, schedule: {overlap: queue}, tasks: [{name: a, wait: 1s}]}")
			s.Start("w")
			s.Apply("{name: w, schedule: {overlap: queue}, tasks: [" + idle + "]}")
			for range runs - 1 {
				s.Start("w")
			}
			s.Wait("1s")
		}, model.RunSucceeded},
		"an event": {func(s *sim.Scenario) { many(s, afterGate("wait: {event: e}")); s.Do(raise(1)) }, model.RunSucceeded},
		"timers":   {func(s *sim.Scenario) { many(s, afterGate("wait: 1s")); s.Wait("1s") }, model.RunSucceeded},
		"conditions": {func(s *sim.Scenario) {
			many(s, "{name: a, wait: 1s}, "+afterGate("needs: a, when: 'false', command: ok"))
			s.Wait("1s")
		}, model.RunSucceeded},
		"a deletion": {func(s *sim.Scenario) { many(s, waits); s.Do(sim.Delete("w")) }, model.RunCanceled},
		"a cancel of a parent": {func(s *sim.Scenario) {
			s.Run("[{name: w, tasks: [" + tasks(runs-1, "workflow: child") + "]}, {name: child, schedule: {overlap: allow}, tasks: [" + waits + "]}]")
			s.Do(sim.Cancel(1))
		}, model.RunCanceled},
	} {
		t.Run(name, func(t *testing.T) {
			s := sim.Unchecked(t)
			c.cause(s)
			counts := countsOf(s)
			s.Is([]int{counts.Runs[c.ends], counts.LiveBytes}, fmt.Sprint([]int{runs, 0}))
			if most := mostChangesInAnEntry(t, s.Log()); most > 3*steps {
				t.Errorf("one entry made %d changes", most)
			}
		})
	}
}

func TestInvariantsHoldWhenMostWorkIsPutOff(t *testing.T) {
	for seed := range *pacedSeeds {
		fsm.SetWorkflowSteps(t, 1+int(seed%4)*4)
		if _, err := sim.Simulate(seed); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWorkThatIsPutOffHoldsUpNoOtherWorkflow(t *testing.T) {
	s := sim.Unchecked(t)
	s.Apply("[{name: w, schedule: {overlap: allow}, tasks: [" + tasks(1000, nothing) + "]}, {name: small, tasks: [{name: a, " + nothing + "}]}]")
	m := fsm.New()
	for i, entry := range s.Log() {
		_, err := m.Apply(uint64(i)+1, entry)
		must(t, err)
	}
	var starts []command.Command
	for range 100 {
		starts = append(starts, command.Command{Start: &command.Start{Workflow: "default/w", Revision: 1}})
	}
	small := applyAs(t, m, command.Format, append(starts, command.Command{Start: &command.Start{Workflow: "default/small", Revision: 1}})...).Run
	m.Read(func(view fsm.View) {
		s.Is([]model.RunState{view.Run(small - 1).State, view.Run(small).State}, "[running succeeded]")
	})
}

// storeCycle returns a state of format 1 in which a and b trigger each other and run nothing.
func storeCycle(t *testing.T, others ...*workflow.Workflow) *fsm.Machine {
	t.Helper()
	m, apply := fsm.New(), &command.Apply{}
	for _, definition := range append(others, triggered("a", "b", true), triggered("b", "a", true)) {
		apply.Workflows = append(apply.Workflows, command.Put{Definition: definition})
	}
	must(t, applyAs(t, m, 1, reportFormat("n1", 2), command.Command{Apply: apply}).Err())
	return m
}

func triggered(name, by string, disabled bool) *workflow.Workflow {
	return &workflow.Workflow{
		Name: name, Folder: "default", Trigger: &workflow.Trigger{Workflow: by},
		Tasks: []workflow.Task{{Name: "t", Command: &workflow.Command{Shell: "ok"}, Disabled: disabled}},
	}
}

var startA = command.Command{Start: &command.Start{Workflow: "default/a", Revision: 1}}

func TestAStoredCycleOfTriggersEnds(t *testing.T) {
	for format := uint32(1); format <= 2; format++ {
		m := storeCycle(t)
		applyAs(t, m, 1, command.Command{RaiseFormat: &command.RaiseFormat{To: format, Members: []string{"n1"}}})
		applyAs(t, m, format, startA)
		m.Read(func(view fsm.View) {
			if missed := view.Totals().Skipped[model.SkipMissed]; missed != 1 || view.NextTimer() != 0 {
				t.Errorf("format %d: %d triggers were recorded as missed, and the next timer is %d", format, missed, view.NextTimer())
			}
		})
		must(t, m.Restore(bytes.NewReader(snapshotOf(t, m))))
	}
}

// The release ends this cycle when the follower has filled the backlog, with the counts below.
func TestACycleThatEndedInFormat1StillEndsThere(t *testing.T) {
	follower := triggered("c", "a", false)
	follower.Schedule = &workflow.Schedule{Overlap: workflow.OverlapAllow}
	for i := range 499 {
		follower.Tasks = append(follower.Tasks, workflow.Task{Name: fmt.Sprint("t", i), Command: follower.Tasks[0].Command})
	}
	m := storeCycle(t, follower)
	applyAs(t, m, 1, startA)
	m.Read(func(view fsm.View) {
		if got := view.Counts(); got.AwaitingSlot != limits.TasksAwaitingSlot || got.Runs[model.RunSucceeded] != 399 {
			t.Errorf("it ended with %+v", got)
		}
	})
}
