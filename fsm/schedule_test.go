package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

// Each case fires every 10s, and its first run takes 25s.
func TestOverlap(t *testing.T) {
	for _, c := range []struct{ keys, runs, skips, began string }{
		{"times: 3", "10s 40s 50s", "overlap 2 20s-30s", "a@10s a@40s a@50s"},
		{"times: 3, overlap: queue", "10s 20s 30s", "", "a@10s a@35s a@36s"},
		{"times: 3, overlap: allow", "10s 20s 30s", "", "a@10s a@20s a@30s"},
		{"times: 3, overlap: replace, on_failure: hold", "10s:aborted 20s 30s", "", "a@10s a@20s a@30s"},
	} {
		t.Run(c.keys, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Schedule("every: 10s, "+c.keys, "25s then 1s")
				s.Wait("15s")
				s.Wait("1m")
				s.RunsAre("w", c.runs)
				s.SkipsAre("w", c.skips)
				s.BeganAre(c.began)
			})
		})
	}
}

func TestTheQueueIsBounded(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 1s, overlap: queue", "1h")
	s.Wait("105s")
	s.Is(len(s.Workflow("w").Queued), "100")
	s.SkipsAre("w", "overlap 4 1m42s-1m45s")
	_, err := s.TryStart("w", nil)
	s.Says(err, "100 queued runs")
}

func TestSuspendedAndRecoveringRunsCountAsAlive(t *testing.T) {
	for _, keys := range []string{"suspend_on_error: true", "recovery: auto, recovery_delay: 1m"} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Apply("{name: w, " + keys + ", schedule: {every: 10s}, tasks: [{name: a, command: flake}]}")
			s.Wait("30s")
			s.SkipsAre("w", "overlap 2 20s-30s")
		})
	}
}

func TestManualRunsObeyOverlapAndDoNotCount(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, times: 1", "flake then 15s")
		broken := s.Start("w")
		s.Start("w")
		_, err := s.TryStart("w", nil)
		s.Says(err, "run 2 of default/w is still alive")
		s.Conflicts(sim.Recover(broken), "still alive")
		s.Conflicts(sim.Restart(broken, ""), "still alive")
		s.Wait("1m")
		s.Do(sim.Recover(broken))
		s.RunsAre("w", "manual@0s:running manual@0s 20s")
		s.Is(s.Workflow("w").Schedule.Made, "1")
	})
}

func TestAnAtWaitsItsTurn(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("at: 2027-03-01T00:00:10Z", "25s")
		s.Start("w")
		s.Wait("1m")
		s.RunsAre("w", "manual@0s 10s")
		s.BeganAre("a@0s a@25s")
	})
}

func TestAnOnTimeOccurrenceGoesBeforeFurtherCatchUp(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, missed: all", "4s")
		s.Outage("35s")
		s.Wait("14s")
		s.RunsAre("w", "catch_up@10s catch_up@20s 40s catch_up@30s:running")
		s.SkipsAre("w", "")
	})
}

func TestCatchUpIsPacedAndLeavesRoomForOnTimeWork(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 1s, missed: all, overlap: allow, end: 2027-03-02", "1h")
	s.Apply(`{name: other, schedule: {cron: "1 0 2 * *"}, tasks: [{name: b, command: ok}]}`)
	s.Pause("other")
	s.Outage("48h")
	s.Wait("10s")
	s.Is(len(s.Workflow("w").Active), fmt.Sprint(limits.CatchUpParallel))
	s.RunIs(s.Start("other"), "succeeded: succeeded")
}

func TestCatchUpIsNotStarvedByOnTimeRunsThatOverlap(t *testing.T) {
	s := sim.New(t)
	s.Apply("{name: w, schedule: {every: 1s, missed: all, overlap: allow}, tasks: [{name: a, wait: 20s}]}")
	s.Outage("30s")
	s.Wait("2s")
	s.Is(len(s.Workflow("w").Schedule.Owed), "1")
	s.Wait("100s")
	s.Is(len(s.Workflow("w").Schedule.Owed), "0")
	s.SkipsAre("w", "")
}

func TestHold(t *testing.T) {
	for name, mend := range map[string]func(*sim.Scenario){
		"resume":  func(s *sim.Scenario) { s.Resume("w") },
		"recover": func(s *sim.Scenario) { s.Do(sim.Recover(1)) },
		"restart": func(s *sim.Scenario) { s.Do(sim.Restart(1, "")) },
	} {
		t.Run(name+" restores the schedule with its count", func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Schedule("every: 10s, times: 2, on_failure: hold", "flake then ok")
				s.Wait("35s")
				s.Is([]any{s.Workflow("w").Status(), s.Workflow("w").Schedule.HeldBy}, "[held 1]")
				mend(s)
				s.Wait("1m")
				s.SkipsAre("w", "paused 2 20s-30s")
				s.Is([]any{s.Workflow("w").Status(), s.Began()[len(s.Began())-1].At}, "[finished 40s]")
			})
		})
	}
	t.Run("any end but success holds", func(t *testing.T) {
		s := sim.New(t)
		s.Schedule("every: 10s, on_failure: hold", "5s")
		s.Wait("11s")
		s.Do(sim.Cancel(1))
		s.Wait("5s")
		s.Is(s.Workflow("w").Status(), "held")
	})
	t.Run("by default failures go on and count", func(t *testing.T) {
		s := sim.New(t)
		s.Schedule("every: 10s, times: 2", "fail, retries: 2")
		s.Wait("1m")
		s.RunsAre("w", "10s:failed 20s:failed")
	})
}

func TestARepeatedOrStaleFiringChangesNothing(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, overlap: allow", "ok")
		w := s.Workflow("w")
		at := w.Schedule.Due
		fire := command.Command{Fire: &command.Fire{
			Workflow: w.ID, Epoch: w.Schedule.Epoch, From: w.Schedule.Cursor, Cursor: at, Due: at + 10_000, Steps: []command.Step{{First: at}},
		}}
		s.Wait("10s")
		outcome, _ := s.Try(fire)
		s.Is(outcome.Code == command.Stale, "true")
		s.RunsAre("w", "10s")
	})
}

func TestAFullBacklogRecordsOrOwesAndRefusesStarts(t *testing.T) {
	s := sim.InFormat(t, 1) // in which one workflow can fill it
	var file strings.Builder
	file.WriteString("name: big\nschedule: {overlap: allow}\nrun_on: {name: nowhere}\ntasks:\n")
	for i := range 1000 {
		fmt.Fprintf(&file, "- {name: t%d, command: ok}\n", i)
	}
	s.Apply(file.String())
	for range limits.TasksAwaitingSlot / 1000 {
		s.Start("big")
	}
	s.Schedule("every: 10s", "ok")
	s.Apply("{name: all, schedule: {every: 10s, missed: all}, tasks: [{name: a, command: ok}]}")
	s.Apply("{name: endless, schedule: {continuous: true}, tasks: [{name: a, command: 1h}]}")
	s.Wait("25s")
	s.RunsAre("endless", "1ms:running") // it has one run at most, and no later occurrence to make up for a missed one
	s.SkipsAre("endless", "")
	_, err := s.TryStart("w", nil)
	s.Says(err, "the backlog is full")
	s.Do(sim.Cancel(1))
	s.Wait("6s")
	s.SkipsAre("w", "missed 2 10s-20s")
	s.RunsAre("all", "catch_up@10s catch_up@20s 30s")
}

func TestHistoryIsBoundedByCountAndAge(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply("{name: w, history: {runs: 2, age: 1h}, schedule: {every: 1s, times: 5, overlap: allow}, tasks: [{name: a, command: 1m then ok}]}")
		s.Wait("10s")
		s.RunsAre("w", "1s:running 4s 5s")
		s.Outage("2h")
		s.RunsAre("w", "1s:aborted")
		s.Outage("2h")
		s.Read(func(view fsm.View) { s.Is(view.Counts().HistoryBytes, "0") })
	})
}

func TestRecordsOfSkipsAreBounded(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 1s", "1500ms")
	s.Wait("5m")
	s.Is(len(s.Workflow("w").Schedule.Skipped), fmt.Sprint(limits.SkipRecords))
}

func TestNotificationsAreStoredWithTheirCause(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(`{name: w, deadline: 15s, schedule: {every: 10s}, tasks: [{name: a, command: 25s then 1h}],
			notifications: [{on: [success, failure, missed, deadline], email: ops@example.com}]}`)
		s.Wait("41s")
		s.Do(sim.Abort(2))
		s.Outage("1s")
		s.OutboxIs("missed deadline missed success failure")

		s.Do(command.Command{Delivered: &command.Delivered{ID: 1}})
		s.Do(command.Command{Delivered: &command.Delivered{ID: 2, Error: "down"}})
		s.Do(command.Command{Delivered: &command.Delivered{ID: 3, Error: "no such user", Permanent: true}})
		s.OutboxIs("deadline success failure")
		for tried := 1; tried < limits.DeliveryAttempts; tried++ {
			s.Do(command.Command{Delivered: &command.Delivered{ID: 2, Attempts: tried, Error: "down"}})
		}
		s.OutboxIs("success failure")
	})
}

func TestAKeyMakesARepeatHarmlessForADay(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("overlap: allow", "ok")
		start := command.Command{Key: "k", Request: "start w", Start: &command.Start{Workflow: "default/w", Revision: 1}}
		s.Is(s.Do(start).Run, "1")
		s.Outage("23h")
		s.Is(s.Do(start).Run, "1")
		start.Request = "something else"
		_, err := s.Try(start)
		s.Says(err, "already used for a different request")
		s.Outage("2h")
		s.Is(s.Do(start).Run, "2")
	})
}

func TestUnderMissedAllAFaultIsNoOverlap(t *testing.T) {
	t.Run("a lost node", func(t *testing.T) {
		s := sim.New(t)
		s.Schedule("every: 10s, times: 4, missed: all", "1h then ok")
		s.Wait("11s")
		s.Kill(s.Get(1).Home)
		s.Wait("1m")
		s.SkipsAre("w", "")
		s.Is(len(s.Began()), "4")
	})
	t.Run("a slow leader", func(t *testing.T) {
		s := sim.New(t)
		s.Schedule("every: 300ms, times: 3, missed: all", "10ms")
		s.Wait("100ms")
		s.Stall("1s")
		s.Wait("100ms")
		s.SkipsAre("w", "")
		s.Is(len(s.Began()), "3")
	})
}

func TestLaterMissesAreToldAtABoundedRate(t *testing.T) {
	for every, want := range map[string]string{"1m": "the 2 4 8 16 32 59 64 119 128 179", "1h": "the 2"} {
		s := sim.Unchecked(t)
		s.Apply("{name: w, schedule: {every: " + every + "}, notifications: [{on: missed, email: ops@example.com}], tasks: [{name: a, wait: 1d}]}")
		s.Wait("3h")
		var counts []string
		s.Read(func(view fsm.View) {
			for d := range view.OutboxAfter(0) {
				counts = append(counts, strings.Fields(d.Text)[0])
			}
		})
		s.Is(strings.Join(counts, " "), want)
	}
}
