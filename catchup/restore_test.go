package catchup_test

import (
	"testing"
	"time"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const atOneMinute = "at: 2027-03-01T00:01:00Z"

// Each case runs for a while, loses every node, and runs on.
func TestRestorationAfterAnOutage(t *testing.T) {
	for _, c := range []struct{ name, keys, before, down, after, runs, skips string }{
		{"an at that is not missed runs at its time", atOneMinute, "5s", "20s", "1m", "1m0s", ""},
		{"a missed at runs once, under its own time", atOneMinute, "5s", "1000h", "0s", "1m0s", ""},
		{"an at obeys missed: skip", atOneMinute + ", missed: skip", "5s", "1h", "1m", "", "missed 1 1m0s-1m0s"},
		{"an at obeys a window", atOneMinute + ", missed_window: 10m", "5s", "1h", "1m", "", "missed 1 1m0s-1m0s"},
		{"every records what it missed", "every: 10s", "15s", "30s", "10s", "10s 50s", "missed 3 20s-40s"},
		{"cron records what it missed", `cron: "*/10 * * * * *"`, "15s", "30s", "10s", "10s 50s", "missed 3 20s-40s"},
		{"repeat records what it missed", `repeat: {days: 1, at: "00:01"}`, "2m", "71h58m", "1m", "1m0s 72h1m0s", "missed 2 24h1m0s-48h1m0s"},
		{"times keeps its count", "every: 10s, times: 5", "25s", "30s", "2m", "10s 20s 1m0s 1m10s 1m20s", "missed 3 30s-50s"},
		{"latest runs the newest", "every: 10s, missed: latest", "15s", "30s", "10s", "10s catch_up@40s 50s", "missed 2 20s-30s"},
		{"all runs each, oldest first", "every: 10s, missed: all", "15s", "30s", "10s", "10s catch_up@20s catch_up@30s catch_up@40s 50s", ""},
		{"all stops at times", "every: 10s, missed: all, times: 3", "15s", "1m", "30s", "10s catch_up@20s catch_up@30s", ""},
		{"the window bounds all", "every: 10s, missed: all, missed_window: 20s", "5s", "40s", "1s", "catch_up@30s catch_up@40s", "missed 2 10s-20s"},
		{"the window bounds latest", "every: 1m, missed: latest, missed_window: 10s", "5s", "150s", "1s", "", "missed 2 1m0s-2m0s"},
		{"the window is a day by default", "every: 10h, missed: all", "0s", "45h", "1s", "catch_up@30h0m0s catch_up@40h0m0s", "missed 2 10h0m0s-20h0m0s"},
		{"grace is a tenth of the gap", `cron: "* * * * *"`, "59s", "6999ms", "0s", "1m0s", ""},
		{"grace ends at a tenth of the gap", `cron: "* * * * *"`, "59s", "7s", "0s", "", "missed 1 1m0s-1m0s"},
		{"grace is at least 2s", "every: 5s", "4s", "2900ms", "0s", "5s", ""},
		{"grace is at most 5m", "every: 24h", "0s", "24h5m", "0s", "", "missed 1 24h0m0s-24h0m0s"},
		{"grace can be given", "every: 1m, grace: 40s", "0s", "90s", "0s", "1m0s", ""},
		{"no grace misses what fell before the leader", "every: 10s, grace: 0s", "9s", "1001ms", "10s", "20s", "missed 1 10s-10s"},
		{"two that are due are both missed", "every: 1s, grace: 1m", "0s", "2100ms", "0s", "", "missed 2 1s-2s"},
		{"a day of a busy schedule is one record", "every: 1s", "0s", "24h500ms", "1s", "24h0m1s", "missed 86400 1s-24h0m0s"},
		{"600 misses do not stop a schedule", `cron: "* * * * *"`, "30s", "10h", "30s", "10h1m0s", "missed 600 1m0s-10h0m0s"},
		{"the zone survives", `cron: "1 1 * * *", timezone: Europe/Paris`, "2m", "61m", "1m", "1m0s", ""},
		{"excluded days are not caught up", "every: 24h, missed: all, missed_window: 30d, except: 2027-03-03", "0s", "73h", "1s",
			"catch_up@24h0m0s catch_up@72h0m0s", "excluded 1 48h0m0s-48h0m0s"},
		{"on_start adds a run that does not count", "every: 10s, times: 1, on_start: true", "1s", "2s", "30s", "on_start@3s 10s", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Schedule(c.keys, "ok")
				s.Wait(c.before)
				s.Outage(c.down)
				s.Wait(c.after)
				s.RunsAre("w", c.runs)
				s.SkipsAre("w", c.skips)
			})
		})
	}
}

func TestAnElectionMakesAnOccurrenceLateNotLost(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule(`cron: "* * * * *", on_start: true`, "ok")
		s.Wait("59s")
		s.Leaderless("4s")
		s.Kill("n1")
		s.Boot("n1")
		s.RunsAre("w", "1m0s")
		s.BeganAre("a@1m3s")
	})
}

func TestAStallFollowsTheSameRules(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 5s", "ok")
		s.Stall("17s")
		s.Wait("4s")
		s.RunsAre("w", "20s")
		s.SkipsAre("w", "missed 3 5s-15s")
	})
}

func TestClockSteps(t *testing.T) {
	t.Run("a jump forward is an outage", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("every: 5s", "ok")
			s.StepClock("1h1s")
			s.Wait("4s")
			s.RunsAre("w", "1h0m5s")
			s.SkipsAre("w", "missed 720 5s-1h0m0s")
		})
	})
	t.Run("a long wait notices a correction", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule(`cron: "30 10 * * *"`, "ok")
			s.StepClock("10h29m")
			s.Wait("1m")
			s.BeganAre("a@10h30m0s")
		})
	})
	t.Run("a step back repeats nothing", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("every: 10s", "ok")
			s.Wait("25s")
			s.StepClock("-20s")
			s.Wait("30s")
			s.RunsAre("w", "10s 20s 30s")
		})
	})
	t.Run("reset repairs a cursor in the future", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("every: 1m", "ok")
			s.StepClock("2h30s")
			s.StepClock("-2h")
			s.Wait("1m")
			s.RunsAre("w", "")
			s.Reset("w")
			s.Wait("1m")
			s.RunsAre("w", "2m0s")
		})
	})
	t.Run("reset repairs a resume in the future", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("every: 1m, paused: true", "ok")
			s.StepClock("2h30s")
			s.Resume("w")
			s.StepClock("-2h")
			s.Reset("w")
			s.Wait("1m")
			s.RunsAre("w", "1m0s")
		})
	})
	t.Run("a continuous workflow does not wait for the clock", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("continuous: true", "10s")
			s.Wait("15s")
			s.StepClock("-1h")
			s.Wait("10s")
			s.Is(len(s.Began()), "3")
		})
	})
}

func TestJitterIsBoundedVariedAndTheSameOnEveryLeader(t *testing.T) {
	var first []time.Duration
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1m, jitter: 40s, grace: 0s", "ok")
		var delays []time.Duration
		for range 12 {
			s.Wait("19s")
			s.Schedule("every: 1m, jitter: 40s, grace: 0s", "ok")
		}
		s.RunsAre("w", "1m0s 2m0s 3m0s")
		for _, b := range s.Began() {
			delay := b.At - b.ScheduledAt.Sub(sim.Epoch)
			delays = append(delays, delay)
			s.Is(delay >= 0 && delay < 40*time.Second, "true")
		}
		if first == nil {
			first = delays
		}
		s.Is(delays[0] != delays[1] && delays[0] == first[0] && delays[2] == first[2], "true")
	})
}

func TestGraceCountsFromTheJitteredTime(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1h, jitter: 50m, grace: 5s", "ok")
		due := sim.Since(s.Workflow("w").Schedule.Due)
		s.Is(due > time.Hour+5*time.Second, "true")
		s.Outage((due + 4*time.Second).String())
		s.RunsAre("w", "1h0m0s")
	})
}

func TestStartAndEndAreInclusive(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, start: 2027-03-01T00:00:25Z, end: 2027-03-01T00:00:45Z", "ok")
		s.Wait("2m")
		s.RunsAre("w", "25s 35s 45s")
		s.Is(s.Workflow("w").Status(), "finished")
	})
}

func TestAnEditedCalendarReachesItsSchedules(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(`{kind: calendar, name: quiet, dates: ["2027-03-01T00:00:15Z..2027-03-01T00:00:35Z"]}`)
		s.Schedule("every: 10s, times: 3, except: quiet", "ok")
		s.Wait("42s")
		s.Apply(`{kind: calendar, name: quiet, dates: ["2027-03-01T00:00:45Z..2027-03-01T00:00:55Z"]}`)
		s.Wait("1m")
		s.RunsAre("w", "10s 40s 1m0s")
		s.SkipsAre("w", "excluded 2 20s-30s, excluded 1 50s-50s")
	})
}

func TestContinuous(t *testing.T) {
	t.Run("the next starts when the last ends, later while runs fail", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("continuous: true, times: 6", "1s then 1s fail then 1s fail then 1s fail then 1s")
			s.Wait("1m")
			s.BeganAre("a@1ms a@1.001s a@3.001s a@6.001s a@11.001s a@12.001s")
		})
	})
	t.Run("it starts at once after an outage", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("continuous: true", "1h")
			s.Wait("1s")
			s.Outage("59s")
			s.RunsAre("w", "1ms:aborted 1m0s:running")
		})
	})
	t.Run("a run on a surviving node goes on, and one on a lost node is replaced", func(t *testing.T) {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule("continuous: true", "1h")
			s.Wait("1s")
			s.Leaderless("5s")
			s.Kill(s.Get(1).Home)
			s.Wait("20s")
			s.RunsAre("w", "1ms:running")
			s.Wait("35s")
			s.Is([]model.RunState{s.Get(1).State, s.Get(2).State}, "[canceled running]")
		})
	})
}
