package catchup_test

import (
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

func watched(keys, deadline, script string) string {
	return "{name: w, " + keys + ", deadline: {" + deadline + "}, notifications: [{on: deadline, email: ops@example.com}], tasks: [{name: a, command: " + script + "}]}"
}

const (
	at5s     = `schedule: {cron: "5 0 0 * * *"}`
	by10s    = `finish_by: "00:00:10"`
	missed10 = "[deadline@11s: the run for 2027-03-01 had to finish by 2027-03-01 00:00:10 UTC, and "
)

func TestADeadlineBelongsToItsOccurrence(t *testing.T) {
	for name, c := range map[string]struct{ keys, deadline, script, want string }{
		"met":             {at5s, by10s, "4s", "[]"},
		"late":            {at5s, by10s, "8s", missed10 + "run 1 is running]"},
		"failed":          {at5s, by10s, "fail", missed10 + "run 1 ended as failed]"},
		"failed to start": {at5s, `start_by: "00:00:10"`, "fail", "[]"},
		"at its own time": {at5s, `start_by: "00:00:05"`, "1h", "[]"},
		"tomorrow's":      {at5s, `finish_by: "00:00:04"`, "1h", "[]"},
		"excluded":        {`schedule: {cron: "5 0 0 * * *", except: [2027-03-01]}`, by10s, "ok", "[]"},
		"used up":         {`schedule: {every: 3s, times: 1}`, by10s, "ok", "[]"},
		"in a zone": {`schedule: {cron: "5 0 1 * * *", timezone: Europe/Berlin}`, `finish_by: "01:00:10"`, "8s",
			"[deadline@11s: the run for 2027-03-01 had to finish by 2027-03-01 01:00:10 CET, and run 1 is running]"},
		"skipped": {`schedule: {every: 4s}`, `start_by: "00:00:10"`, "1h",
			"[deadline@11s: the run for 2027-03-01 00:00:08 UTC had to start by 2027-03-01 00:00:10 UTC, and it was skipped because an earlier run was still alive]"},
		"held": {`schedule: {every: 4s, on_failure: hold}`, `start_by: "00:00:10"`, "fail",
			"[deadline@11s: the run for 2027-03-01 00:00:08 UTC had to start by 2027-03-01 00:00:10 UTC, and the failure of run 1 holds the schedule]"},
		"never triggered": {"trigger: up", by10s, "ok", missed10 + "it has not been triggered]"},
		"a day off":       {"trigger: up, schedule: {workdays: bank}", by10s, "ok", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(bank("2027-03-01") + "\n---\n{name: up, tasks: [{name: a, command: ok}]}\n---\n" + watched(c.keys, c.deadline, c.script))
				s.Wait("12s")
				s.Wait("3s")
				s.Is(s.Notices(), c.want)
			})
		})
	}
}

func TestDeadlinesThatPassedInAnOutageAreEachNotifiedOnce(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(watched(at5s, by10s, "ok"))
		s.Outage("25h")
		s.Wait("2s")
		s.OutboxIs("deadline deadline")
		s.Says(s.Notices()[1], "the run for 2027-03-02 had to finish by 2027-03-02 00:00:10 UTC, and it has not been started")
	})
}

func TestAPauseSilencesADeadline(t *testing.T) {
	for _, resumed := range []bool{false, true} {
		s := sim.New(t)
		s.Apply(watched(at5s, by10s+", success_within: 9s", "ok"))
		s.Pause("w")
		s.Wait("7s")
		if resumed {
			s.Resume("w")
		}
		s.Wait("8s")
		s.OutboxIs("")
	}
}

func TestAnEarlierPauseDoesNotSilenceTheDeadlineOfAnAtThatRuns(t *testing.T) {
	s := sim.New(t)
	s.Apply(watched("schedule: {every: 2s}", by10s, "2s fail then 1m"))
	s.Wait("3s")
	s.Pause("w")
	s.Wait("4s")
	s.Resume("w")
	s.Apply(watched(`schedule: {at: "2027-03-01T00:00:05Z"}`, by10s, "2s fail then 1m"))
	s.Wait("8s")
	s.Says(s.Notices(), "had to finish by 2027-03-01 00:00:10 UTC, and run 2 is running")
}

func TestSuccessWithinIsNotifiedOnceForEachSilence(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(watched("folder: default", "success_within: 5s", "2s ok then fail then ok"))
		s.Wait("4s")
		s.Start("w")
		s.Wait("16s")
		s.Start("w")
		s.Wait("6s")
		s.Is(s.Notices(), "[deadline@7s: no run has succeeded for 5s deadline@25s: no run has succeeded for 5s]")
	})
}

func TestARepeatedCheckOrWarningChangesNothing(t *testing.T) {
	s := sim.New(t)
	s.Apply("{name: w, deadline: {" + by10s + "}, notifications: [{on: [deadline, at_risk], email: ops@example.com}], tasks: [{name: a, command: ok}]}")
	w, notice := s.Workflow("w"), command.Notice{Text: "late"}
	at := w.Deadlines.Checked
	for range 2 {
		_, _ = s.Try(command.Command{AtRisk: &command.AtRisk{Workflow: w.ID, Epoch: w.Schedule.Epoch, Deadline: at + 10_000, Notice: notice}})
		_, _ = s.Try(command.Command{CheckDeadlines: &command.CheckDeadlines{
			Workflow: w.ID, Epoch: w.Schedule.Epoch, From: at, Through: at + 1, Missed: []command.Notice{notice},
		}})
	}
	s.OutboxIs("at_risk deadline")
	s.Do(sim.Delete("w"))
	s.Read(func(view fsm.View) {
		s.Is(view.WarnsOfRisks(), "false")
		for range view.DeadlinesDue() {
			t.Error("a deleted workflow still has a deadline")
		}
	})
}
