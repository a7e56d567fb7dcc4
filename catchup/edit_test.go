package catchup_test

import (
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

// Each case is edited after 25 seconds, and then runs for a minute.
func TestEdits(t *testing.T) {
	for _, c := range []struct{ name, before, after, runs string }{
		{"other keys move nothing", "every: 20s", "every: 20s, overlap: queue, missed: all", "20s 40s 1m0s 1m20s"},
		{"an end keeps the anchor", "every: 20s", "every: 20s, end: 2027-03-01T00:01:00Z", "20s 40s 1m0s"},
		{"a new interval counts from the edit and keeps the count", "every: 10s, times: 3", "every: 7s, times: 3", "10s 20s 32s"},
		{"no past time fires", `cron: "50 * * * * *", missed: all`, `cron: "24 * * * * *", missed: all`, "1m24s"},
		{"another kind clears the count", "every: 10s, times: 2", `cron: "*/20 * * * * *", times: 2`, "10s 20s 40s 1m0s"},
		{"more times go on from the next", "every: 10s, times: 1, missed: all", "every: 10s, times: 2, missed: all", "10s 30s"},
		{"fewer times end it", "every: 10s, times: 5", "every: 10s, times: 1", "10s 20s"},
		{"a new at runs again", "at: 2027-03-01T00:00:10Z", "at: 2027-03-01T00:00:40Z", "10s 40s"},
		{"a new at just behind the last runs", "at: 2027-03-01T00:00:20Z", "at: 2027-03-01T00:00:15Z", "20s 15s"},
		{"the same at in other words does not", "at: 2027-03-01T00:00:10Z", "at: 2027-03-01T01:00:10+01:00", "10s"},
		{"an at for a time that has run does not", "every: 10s", "at: 2027-03-01T00:00:10Z", "10s 20s"},
		{"a far at does not hold back what replaces it", "at: 2030-01-01", "every: 30s", "55s 1m25s"},
		{"no schedule fires nothing", "every: 10s", "overlap: skip", "10s 20s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Schedule(c.before, "ok")
				s.Wait("25s")
				s.Schedule(c.after, "ok")
				s.Wait("1m")
				s.RunsAre("w", c.runs)
				s.SkipsAre("w", "")
			})
		})
	}
}

func TestAnUnchangedFileChangesNothing(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s", "ok")
	s.Wait("5s")
	entries := len(s.Log())
	s.Schedule("every: 10s", "ok")
	s.Is(len(s.Log())-entries, "0")
}

func TestANewAtMayBeAMinuteOld(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		_, err := s.TryApply(`{name: w, schedule: {at: "2027-03-01 00:58", timezone: Europe/Paris}, tasks: [{name: a, command: ok}]}`, false)
		s.Says(err, "read as 2027-03-01 00:58:00 +01:00 (Europe/Paris)")
		s.Schedule("at: 2027-02-28T23:59:00Z", "ok")
		s.RunsAre("w", "-1m0s")
	})
}

func TestDeletingStopsTheScheduleAndApplyingAgainRepeatsNothing(t *testing.T) {
	for _, keys := range []string{"at: 2027-03-01T00:00:10Z", `cron: "10 * * * * *"`, `cron: "10,20 * * * * *"`} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Schedule(keys, "ok")
			s.Wait("15s")
			s.Do(sim.Delete("w"))
			s.Wait("15s")
			s.Schedule(keys, "ok")
			s.RunsAre("w", "10s")
		})
	}
}

func TestAnEditRecordsTheOccurrenceThatItsJitterHeldBack(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1h, jitter: 50m", "ok")
		s.Outage("1h1s")
		s.Schedule("every: 2h, jitter: 50m", "ok")
		s.SkipsAre("w", "missed 1 1h0m0s-1h0m0s")
	})
}

func TestAnEditThatIsOvertakenPassesOverNothing(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, paused: true", "ok")
	s.Wait("35s")
	s.Meanwhile("0s", command.Command{Pause: &command.Pause{Workflow: "default/w"}})
	s.Schedule("every: 1m", "ok")
	s.SkipsAre("w", "paused 3 10s-30s")
}

func TestAResetThatIsOvertakenByAnAtDoesNotRunItAgain(t *testing.T) {
	s := sim.New(t)
	s.Schedule("at: 2027-03-01T00:00:10Z", "ok")
	s.Wait("9s")
	s.Meanwhile("2s")
	s.Reset("w")
	s.RunsAre("w", "10s")
}

func TestAPauseKeepsTheCountAndRunsNothingFromInside(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, times: 3, missed: all", "ok")
		s.Wait("15s")
		s.Pause("w")
		s.Outage("20s")
		s.Wait("6s")
		s.Resume("w")
		s.Wait("1m")
		s.RunsAre("w", "10s 50s 1m0s")
		s.SkipsAre("w", "paused 3 20s-40s")
	})
}

func TestAnAtInsideAPauseRunsAfterIt(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule(atOneMinute+", paused: true, missed: skip", "ok")
		s.Outage("1h")
		s.RunsAre("w", "")
		s.Resume("w")
		s.RunsAre("w", "1m0s")
	})
}

func TestResetRecordsAnAtInsideAPause(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule(atOneMinute+", paused: true", "ok")
		s.Wait("2m")
		s.Reset("w")
		s.Resume("w")
		s.RunsAre("w", "")
		s.SkipsAre("w", "paused 1 1m0s-1m0s")
	})
}

func TestResetForgetsTheCountButNotAPause(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, times: 2", "ok")
		s.Wait("45s")
		s.Pause("w")
		s.Reset("w")
		s.Is(s.Workflow("w").Status(), "paused")
		s.Resume("w")
		s.Wait("1m")
		s.RunsAre("w", "10s 20s 50s 1m0s")
	})
}

func TestLoweringTimesBindsCatchUpThatIsOwed(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, missed: all, times: 9", "1s")
		s.Outage("55s")
		s.Schedule("every: 10s, missed: all, times: 2", "1s")
		s.Wait("30s")
		s.RunsAre("w", "catch_up@10s catch_up@20s")
		s.SkipsAre("w", "missed 3 30s-50s")
		s.Is(s.Workflow("w").Status(), "finished")
	})
}
