package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestANewLeaderWaitsAWholeLeaseAfresh(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, run_on: {name: n3}, tasks: [{name: a, command: 1h}]}")
	s.Kill("n3")
	s.Wait("25s")
	s.Leaderless("1s")
	s.Wait("30s")
	s.RunIs(1, "running: running")
	s.Wait("2s")
	s.RunIs(1, "canceled*: aborted")
}

func TestAClockStepEndsNoLease(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, tasks: [{name: a, command: 1m, timeout: 2m}]}")
		s.StepClock("5h")
		s.Wait("1m")
		s.RunIs(1, "succeeded: succeeded")
	})
}

func TestWaitingForCapacityDoesNotUseUpTheGrace(t *testing.T) {
	const schedules = 1_200 // more than one pass takes
	s := sim.Unchecked(t)
	var file strings.Builder
	for i := range schedules {
		fmt.Fprintf(&file, "- {name: w%d, schedule: {every: 10s, times: 1, grace: 0s}, tasks: [{name: a, command: 1s}]}\n", i)
	}
	s.Apply(file.String())
	s.Wait("2m")
	s.Read(func(view fsm.View) {
		s.Is(view.Totals().RunsEnded[model.RunSucceeded], fmt.Sprint(schedules))
		s.Is(view.Totals().Skipped, "[0 0 0 0]")
	})
}

func TestSafeModeFiresNothingAndEndsLikeAnOutage(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s", "ok")
		s.Do(command.Command{SafeMode: &command.SafeMode{On: true}})
		s.Wait("35s")
		s.Do(command.Command{SafeMode: &command.SafeMode{}})
		s.Wait("5s")
		s.RunsAre("w", "40s")
		s.SkipsAre("w", "missed 3 10s-30s")
	})
}
