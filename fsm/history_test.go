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

func countsOf(s *sim.Scenario) (counts model.Counts) {
	s.Read(func(view fsm.View) { counts = view.Counts() })
	return counts
}

func exists(s *sim.Scenario, id model.RunID) (found bool) {
	s.Read(func(view fsm.View) { found = view.Run(id) != nil })
	return found
}

// raise returns the command that raises the event e with so many bytes of data.
func raise(bytes int) command.Command {
	return command.Command{Raise: &command.Raise{Event: "e", Folder: "default", Data: map[string]string{"rows": strings.Repeat("x", bytes)}}}
}

func TestTheLengthOfAMessageDecidesNothing(t *testing.T) {
	bytesWith := func(message string) int {
		s := sim.New(t)
		r := s.Get(s.Run(`{name: w, tasks: [{name: a, wait: 1h}, {name: b, terminate: ` + message + `}]}`))
		if longest := max(len(r.Cause), len(r.Tasks[0].Last().Message), len(r.Tasks[1].Last().Message)); longest > limits.MessageBytes+len("…") {
			t.Errorf("a message of %d bytes is stored, though it counts for less", longest)
		}
		return countsOf(s).HistoryBytes
	}
	if short, long := bytesWith("no"), bytesWith(strings.Repeat("é", 8000)); short != long {
		t.Errorf("the history counts %d bytes with a short message and %d with a long one", short, long)
	}
}

func TestARunKeepsTheChildrenThatItCouldContinue(t *testing.T) {
	for how, mend := range map[string]command.Command{"recover": sim.Recover(1), "restart": sim.Restart(1, "")} {
		t.Run(how, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Run(`[{name: w, tasks: [` + tasks(6, "workflow: child") + `]},
					{name: child, history: {runs: 2, age: 1m}, tasks: [{name: a, command: ok}, {name: b, needs: a, command: flake then ok}]}]`)
				s.Is(s.Workflow("child").EndedRuns, "3")
				s.Wait("2m")
				s.RunsAre("child", "parent@0s:aborted")
				s.Is(s.Get(s.Do(mend).Run).State, "succeeded")
				s.Is(len(s.Began()), "13")
			})
		})
	}
}

func TestAKeptChildLeavesWithTheLastRunThatNamesIt(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`[{name: w, history: {runs: 1}, tasks: [
				{name: gate, wait: {event: never}, timeout: 1s, allow_failure: true}, {name: call, needs: gate, workflow: child}]},
			{name: child, history: {runs: 1}, tasks: [{name: a, command: fail}]}]`)
		s.Wait("1s")
		s.Start("child")
		s.Do(sim.Cancel(s.Do(sim.Restart(1, "")).Run))
		s.Is([]bool{exists(s, 1), exists(s, 2)}, "[false true]")
		s.Do(sim.Cancel(s.Start("w")))
		s.Is(exists(s, 2), "false")
	})
}

// BenchmarkEndAmongWaiting shows the cost of a run, which must not grow with the live runs of its workflow.
func BenchmarkEndAmongWaiting(b *testing.B) {
	for _, waiting := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			s := sim.Unchecked(b)
			s.Apply("{name: w, history: {runs: 1}, schedule: {overlap: allow}, tasks: [{name: a, wait: 1h}]}")
			for range waiting {
				s.Start("w")
			}
			for b.Loop() {
				s.Do(sim.Cancel(s.Start("w")))
			}
		})
	}
}
