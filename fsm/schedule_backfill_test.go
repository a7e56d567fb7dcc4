package fsm_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/verify/sim"
)

// backfill asks for the hours from first to last, and returns the count that the operator is told.
func backfill(s *sim.Scenario, first, last int, force bool) (count int64) {
	hour := func(n int) string { return sim.Epoch.Add(time.Duration(n) * time.Hour).Format(time.RFC3339) }
	s.Must(s.Ask(func(ctx context.Context, service *requests.Service) error {
		result, err := service.Backfill(ctx, requests.Caller{}, "default/w", client.BackfillRequest{From: hour(first), To: hour(last), Force: force})
		count = result.Count
		return err
	}))
	return count
}

func TestABackfillRunsFailedOccurrencesAgain(t *testing.T) {
	const failed = "backfill@-3h0m0s:failed backfill@-2h0m0s:failed"
	story := func(count, runs string) func(*sim.Scenario) {
		return func(s *sim.Scenario) {
			s.Schedule("every: 1h", "fail")
			backfill(s, -3, -2, false)
			s.Wait("5s")
			s.Schedule("every: 1h", "ok")
			backfill(s, -1, -1, false)
			s.Wait("5s")
			s.Is(backfill(s, -3, -1, false), count)
			s.Wait("5s")
			s.RunsAre("w", runs)
		}
	}
	sim.Play(t, story("2", failed+" backfill@-1h0m0s backfill@-3h0m0s backfill@-2h0m0s"))
	story("3", failed+" backfill@-1h0m0s")(sim.InFormat(t, 1))
}

func TestABackfillCountsNothingThatIsRunningOrQueued(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1h", "5s")
		s.Is(backfill(s, -3, -2, false), "2")
		s.Wait("1s")
		s.Is(backfill(s, -3, -2, false), "0")
		s.Is(backfill(s, -3, -1, false), "1")
		s.Wait("30s")
		s.RunsAre("w", "backfill@-3h0m0s backfill@-2h0m0s backfill@-1h0m0s")
	})
}

func TestABackfillPassesOverASuccessThatItPushesOutOfTheHistory(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply("{name: w, schedule: {every: 1h}, history: {runs: 1}, tasks: [{name: a, command: ok}]}")
		backfill(s, -1, -1, false)
		s.Wait("5s")
		s.Is(backfill(s, -3, -1, false), "2")
		s.Wait("5s")
		s.Is(len(s.Began()), "3")
	})
}

func TestABackfillPassesOverWhatSucceedsBeforeItsTurn(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1h, overlap: queue", "fail")
		backfill(s, -1, -1, false)
		s.Wait("5s")
		s.Schedule("every: 1h, overlap: queue", "5s")
		s.Is(backfill(s, -2, -1, false), "2")
		s.Wait("1s")
		s.Do(sim.Restart(1, ""))
		s.Wait("30s")
		s.RunsAre("w", "backfill@-1h0m0s:failed backfill@-2h0m0s restart@-1h0m0s")
	})
}

func TestAFailureHoldsABackfill(t *testing.T) {
	const first, rest = "backfill@-3h0m0s:failed", " backfill@-2h0m0s backfill@-1h0m0s"
	for _, c := range []struct {
		name string
		goOn func(*sim.Scenario)
		runs string
	}{
		{"restart", func(s *sim.Scenario) { s.Do(sim.Restart(1, "")) }, first + " restart@-3h0m0s" + rest},
		{"resume", func(s *sim.Scenario) { s.Resume("w") }, first + rest},
		{"backfill", func(s *sim.Scenario) { s.Is(backfill(s, -3, -1, false), "3") }, first + " backfill@-3h0m0s" + rest},
		{"forced backfill", func(s *sim.Scenario) { backfill(s, -3, -1, true) }, first + " backfill@-3h0m0s" + rest},
	} {
		for _, paused := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", paused ", paused), func(t *testing.T) {
				sim.Play(t, func(s *sim.Scenario) {
					s.Schedule("every: 1h, on_failure: hold", "fail")
					if paused {
						s.Pause("w")
					}
					backfill(s, -3, -1, false)
					s.Wait("5s")
					s.RunsAre("w", first)
					s.Schedule("every: 1h, on_failure: hold", "ok")
					c.goOn(s)
					s.Wait("5s")
					s.RunsAre("w", c.runs)
					s.Is(len(s.Workflow("w").Schedule.Owed), "0")
				})
			})
		}
	}
	t.Run("not in format 1", func(t *testing.T) {
		s := sim.InFormat(t, 1)
		s.Schedule("every: 1h, on_failure: hold", "fail")
		backfill(s, -3, -2, false)
		s.Wait("5s")
		s.RunsAre("w", first+" backfill@-2h0m0s:failed")
	})
}
