package fsm_test

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestOnlyRunsThatNothingCanContinueLeaveTheState(t *testing.T) {
	s := sim.New(t)
	s.Apply(`[{name: ok, tasks: [{name: a, command: ok}]}, {name: w, recovery: manual, schedule: {overlap: allow}, tasks: [{name: a, wait: {event: e}}]}]`)
	ended, live, recoverable := s.Start("ok"), s.Start("w"), s.Start("w")
	s.Do(sim.Abort(recoverable))
	s.Archive()
	s.Do(command.Command{Archive: &command.Archive{Runs: []model.RunID{live, ended, 99}}})
	s.Is([]bool{exists(s, ended), exists(s, live), exists(s, recoverable)}, "[false true true]")
	s.RunIs(ended, "succeeded: succeeded")
	s.Conflicts(sim.Abort(ended), "has already ended")
	s.Conflicts(sim.Recover(ended), "it succeeded")
}

func TestRecoverableRunsOverTheirMemoryAreArchivedFromTheLargestHistory(t *testing.T) {
	s := sim.Unchecked(t)
	s.Apply(`[{name: small, recovery: manual, tasks: [{name: a, wait: {event: never}}]},
		{name: w, recovery: manual, tasks: [{name: z, wait: {event: never}}, ` + tasks(60, "wait: {event: e}") + `]}]`)
	s.Do(sim.Abort(s.Start("small")))
	for range 30 {
		id := s.Start("w")
		s.Do(raise(60_000))
		s.Do(sim.Abort(id))
	}
	s.Is(s.Workflow("w").EndedRuns, "30")
	s.Archive()
	s.Is([]any{s.Workflow("small").EndedRuns, s.Workflow("w").EndedRuns, countsOf(s).HistoryBytes <= limits.HistoryBytes}, "[1 27 true]")
	s.Conflicts(sim.Recover(2), "use `reprise restart 2`")
	s.Do(sim.Restart(2, ""))
}

func TestTheNewestRunThatIsTooLargeToComeBackStaysRecoverable(t *testing.T) {
	s := sim.Unchecked(t)
	s.Apply(`[{name: small, recovery: manual, tasks: [{name: a, wait: {event: never}}]},
		{name: w, recovery: manual, tasks: [{name: z, wait: {event: never}}, ` + tasks(1700, "wait: {event: e}") + `]}]`)
	small := s.Start("small")
	s.Do(sim.Abort(small))
	abortLarge := func() model.RunID {
		id := s.Start("w")
		s.Do(raise(60_000))
		s.Do(sim.Abort(id))
		s.Archive()
		return id
	}
	older, newer := abortLarge(), abortLarge()
	s.Is([]bool{exists(s, small), exists(s, older), exists(s, newer)}, "[true false true]")
	_, err := s.Try(sim.Restart(older, ""))
	s.Says(err, "start a new run")
	s.Do(sim.Recover(newer))
}

const archivedFamily = `[{name: w, schedule: {overlap: allow}, tasks: [{name: call, workflow: child}]},
	{name: child, history: {runs: 1}, tasks: [{name: a, command: ok}, {name: b, needs: [a], command: "fail then ok"}]}]`

func TestARestartOfAnArchivedRunContinuesItsChild(t *testing.T) {
	s := sim.New(t)
	s.Apply(archivedFamily)
	id := s.Start("w")
	s.Apply(strings.Replace(archivedFamily, "{name: w,", "{name: w, description: edited,", 1))
	s.Archive()
	s.Is([]bool{exists(s, id), exists(s, id+1)}, "[false false]")
	s.Conflicts(sim.Restart(id+1, ""), "is a child")
	s.Archive()
	s.RunIs(s.Do(sim.Restart(id, "")).Run, "succeeded: succeeded")
	s.BeganAre("a@0s b@0s b@0s")
	s.Archive()
	s.Conflicts(sim.Restart(id, ""), "was already restarted")
}

func TestARestartThatReadTheArchiveBeforeAnotherIsPlannedAgain(t *testing.T) {
	s := sim.New(t)
	s.Apply(archivedFamily)
	id := s.Start("w")
	s.Archive()
	s.Overtake(func() {
		s.Do(sim.Restart(id, ""))
		s.Archive()
	})
	s.Conflicts(sim.Restart(id, ""), "was already restarted")
}

func TestARestartedRunThatItsHistoryDropsCannotComeBackAsItWas(t *testing.T) {
	s := sim.New(t)
	s.Apply(`{name: w, history: {runs: 1}, tasks: [{name: a, command: "fail then ok"}]}`)
	id := s.Start("w")
	s.Archive()
	s.Do(sim.Restart(id, ""))
	s.Is(exists(s, id), "false")
	s.Conflicts(sim.Restart(id, ""), "was already restarted")
}

func TestABackfillPassesOverArchivedRuns(t *testing.T) {
	s := sim.New(t)
	s.Apply(`{name: w, schedule: {every: 10s, times: 2}, tasks: [{name: a, command: "ok 3s"}]}`)
	s.Wait("45s")
	s.Archive()
	// The second backfill is owed while the run that the first makes for 30s leaves the state.
	s.Must(s.Backfill("w", "10s", "40s", false))
	s.Must(s.Backfill("w", "10s", "40s", false))
	s.Wait("4s")
	s.Archive()
	s.Wait("1m")
	s.BeganAre("a@10s a@20s a@45s a@48s")
}

func TestAnAtWhoseRunIsArchivedDoesNotRunAgain(t *testing.T) {
	s := sim.New(t)
	at := func(second string) {
		s.Apply(`{name: w, schedule: {at: "2027-03-01T00:00:` + second + `Z"}, tasks: [{name: a, command: ok}]}`)
	}
	at("10")
	s.Wait("15s")
	s.Archive()
	at("50")
	at("10")
	s.Wait("1m")
	s.BeganAre("a@10s")
}

func TestAnEarlierAtDoesNotLetAClockThatIsSetBackRepeatARun(t *testing.T) {
	const cron = `cron: "*/10 * * * * *"`
	for name, edit := range map[string]func(*sim.Scenario){
		"the cron again": func(s *sim.Scenario) { s.Schedule(cron, "ok") },
		"an at":          func(s *sim.Scenario) { s.Schedule(`at: "2027-03-01T00:00:10Z"`, "ok") },
		"a new workflow": func(s *sim.Scenario) {
			s.Do(command.Command{Delete: &command.Delete{Workflow: "default/w"}})
			s.Schedule(cron, "ok")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t)
			s.Schedule(cron, "ok")
			s.Wait("11s")
			s.Archive()
			s.StepClock("-4s")
			s.Schedule(`at: "2027-03-01T00:00:05Z"`, "ok")
			edit(s)
			s.Wait("10s")
			s.Is(len(s.Began()), "2")
		})
	}
}

func TestAResetForgetsTheFutureFromWhichAnAtWentBack(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 1m", "ok")
	s.StepClock("2h30s")
	s.StepClock("-2h")
	s.Schedule(`at: "2027-03-01T00:00:25Z"`, "ok")
	s.Reset("w")
	s.Schedule("every: 1m", "ok")
	s.Wait("61s")
	s.RunsAre("w", "25s 1m30s")
}

func TestAnAtWhoseRunIsArchivedWhileItIsAppliedDoesNotRunAgain(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		s := sim.New(t)
		if !deleted {
			s.Schedule("every: 10s", "ok")
		}
		s.Overtake(func() {
			s.Schedule("every: 10s", "ok")
			s.Wait("15s")
			s.Archive()
			if deleted {
				s.Do(sim.Delete("w"))
			}
		})
		s.Schedule(`at: "2027-03-01T00:00:10Z"`, "ok")
		s.Wait("1m")
		s.BeganAre("a@10s")
	}
}

func TestADeletedWorkflowStaysUntilItsArchivedRunsExpire(t *testing.T) {
	s := sim.New(t)
	s.Apply(`{name: w, history: {age: 1m}, tasks: [{name: a, command: ok}]}`)
	id := s.Start("w")
	s.Archive()
	s.Do(sim.Delete("w"))
	s.Conflicts(sim.Restart(id, ""), "was deleted")
	s.Archive()
	s.Wait("2m")
	s.Read(func(view fsm.View) { s.Is(view.WorkflowOrDeleted("default/w") == nil, "true") })
}

func TestARunHasTheDateOfTheRunThatItCameFrom(t *testing.T) {
	s := sim.New(t)
	s.Apply(`[{name: w, schedule: {cron: "0 0 1 1 *", timezone: America/New_York}, tasks: [{name: call, workflow: child}]},
		{name: child, tasks: [{name: a, command: ok}]}, {name: next, trigger: w, tasks: [{name: a, command: ok}]}]`)
	id := s.Start("w")
	restart, alone := s.Do(sim.Restart(id+2, "--cold")).Run, s.Start("child")
	for _, id := range []model.RunID{id, id + 1, id + 2, restart} {
		s.Is(s.Get(id).Date(), "2027-02-28")
	}
	s.Is(s.Get(alone).Date(), "2027-03-01")
}
