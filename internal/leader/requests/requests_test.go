package requests_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
	"github.com/reprise/reprise/workflow"
)

func TestApplyNamesTheRunsThatItTurnsUnknown(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, tasks: [{name: a, command: flake}]}")
		s.Is(s.Apply("{name: w, description: same tasks, tasks: [{name: a, command: flake}]}").UnknownRuns, "[]")
		const mended = "{name: w, tasks: [{name: a, command: ok}]}"
		report, err := s.TryApply(mended, true)
		s.Must(err)
		s.Is(report.UnknownRuns, "[1]")
		s.RunIs(1, "aborted*: aborted")
		s.Is(s.Apply(mended).UnknownRuns, "[1]")
		s.RunIs(s.Do(sim.Restart(1, "")).Run, "succeeded: succeeded")
	})
}

func TestARefusedFileChangesNothing(t *testing.T) {
	const good = "{name: good, tasks: [{name: a, command: ok}]}\n---\n"
	for file, says := range map[string]string{
		"{name: x, tasks: [{name: a, command: ok, pool: none}]}":                             "no pool none",
		"{name: x, schedule: {every: 1s, except: none}, tasks: [{name: a, command: ok}]}":    "no calendar none",
		"{name: x, schedule: {every: 1s, end: 2020-01-01}, tasks: [{name: a, command: ok}]}": "never fires",
		"{name: x, schedule: {every: 99ms}, tasks: [{name: a, command: ok}]}":                "100ms",
		"{name: child, tasks: [{name: a, workflow: parent}]}":                                "default/child",
		"{name: child, tasks: [{name: a, command: ok}, {name: h, needs: a, human: well}]}":   "idempotent",
	} {
		s := sim.New(t)
		s.Apply("[{name: parent, recovery: auto, tasks: [{name: a, workflow: child}]}, {name: child, tasks: [{name: a, command: ok}]}]")
		entries := len(s.Log())
		_, err := s.TryApply(good+file, false)
		s.Says(err, says)
		s.Is(len(s.Log())-entries, "0")
	}
}

func TestBackfillPassesOverWhatRanUnlessForced(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 1m, times: 2", "1s")
		s.Wait("70s")
		s.Must(s.Backfill("w", "-1m", "1h", false))
		s.Wait("10s")
		s.RunsAre("w", "1m0s backfill@-1m0s backfill@0s")
		s.Must(s.Backfill("w", "0s", "1m", true))
		s.Wait("5m")
		s.RunsAre("w", "1m0s backfill@-1m0s backfill@0s backfill@0s backfill@1m0s 2m0s")
		s.Says(s.Backfill("w", "-2000h", "0s", false), "the limit for one backfill")
		s.Says(s.Backfill("w", "1h", "2h", false), "in the future")
	})
}

func TestACopiedFolderStartsAfresh(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(`[{name: w, schedule: {every: 10s, times: 2}, tasks: [{name: a, workflow: default/child}]},
			{name: child, tasks: [{name: a, command: ok}]}, {name: once, schedule: {at: "2027-03-01T00:00:05Z"}, tasks: [{name: a, command: ok}]}]`)
		s.Wait("25s")
		copyFolder := func(ctx context.Context, service *requests.Service) error {
			_, err := service.CopyFolder(ctx, requests.Caller{}, "default", "copy")
			return err
		}
		s.Must(s.Ask(copyFolder))
		s.Wait("1m")
		s.RunsAre("copy/w", "35s 45s")
		s.RunsAre("copy/child", "parent@35s parent@45s")
		s.RunsAre("copy/once", "")
		s.Says(s.Ask(copyFolder), "already exists")
		for range 2 {
			s.Must(s.Ask(func(ctx context.Context, service *requests.Service) error {
				report, err := service.CopyFolder(ctx, requests.Caller{Key: "k"}, "default", "repeated")
				s.Is(len(report.Changes), "3")
				return err
			}))
		}
	})
}

func TestADiffAndADryRunForeseeWhatTheFormatLacks(t *testing.T) {
	s := sim.InFormat(t, command.FirstFormat)
	diff := func(file string) error {
		bundle, err := workflow.Parse("file", []byte(file))
		s.Must(err)
		return s.Ask(func(_ context.Context, service *requests.Service) error {
			_, err := service.Diff(t.Context(), bundle, "", nil)
			return err
		})
	}
	s.Schedule("every: 1h", "ok")
	s.Must(diff("{name: w, schedule: {every: 2h}, tasks: [{name: a, command: ok, retries: 0}]}"))
	const newer = "{name: w, defaults: {retries: 1}, tasks: [{name: a, command: ok}]}"
	s.Says(diff(newer), "needs format 2")
	report, err := s.TryApply(newer, true)
	s.Must(err)
	s.Is(report.Warnings, "[this request needs format 2, and the cluster has format 1]")
}

func TestUpcomingTimesAreTheOnesThatFire(t *testing.T) {
	s := sim.New(t)
	s.Schedule(`cron: "*/20 * * * * *", jitter: 15s, times: 3, except: "2027-03-01T00:00:30Z..2027-03-01T00:00:50Z"`, "ok")
	var want string
	s.Read(func(view fsm.View) {
		times, err := requests.Upcoming(view, view.Workflow("default/w"), sim.Epoch, 10)
		s.Must(err)
		s.Is(len(times), "3")
		for _, at := range times {
			want += " a@" + at.Sub(sim.Epoch).String()
		}
	})
	s.Wait("3m")
	s.BeganAre(want[1:])
}

// manyWorkflows returns a file of count workflows, of which the last has the given command.
func manyWorkflows(count int, last string) string {
	var file strings.Builder
	for i := 1; i < count; i++ {
		fmt.Fprintf(&file, "{name: w%d, tasks: [{name: a, command: ok}]}\n---\n", i)
	}
	return file.String() + "{name: last, tasks: [{name: a, command: " + last + "}]}"
}

func TestALargeApplyTakesSmallEntriesFromFormat2On(t *testing.T) {
	for format, staged := range map[uint32]bool{1: false, 2: true} {
		s := sim.InFormat(t, format)
		s.Apply(manyWorkflows(200, "ok"))
		largest := len(slices.MaxFunc(s.Log(), func(a, b []byte) int { return len(a) - len(b) }))
		s.Is(largest < 2_000, fmt.Sprint(staged))
		s.Read(func(view fsm.View) { s.Is(view.Counts().Workflows, "200") })
	}
}

func TestTheAuditTrailNamesWhatAnApplyChanged(t *testing.T) {
	s := sim.New(t)
	audited := func(file string) (target string) {
		bundle, err := workflow.Parse("many.yaml", []byte(file))
		s.Must(err)
		s.Must(s.Ask(func(ctx context.Context, service *requests.Service) error {
			_, err := service.Apply(ctx, requests.Caller{Action: "apply", Target: "all"}, bundle, requests.ApplyOptions{})
			return err
		}))
		s.Read(func(view fsm.View) { target = slices.Collect(view.Audit(0))[0].Target })
		return target
	}
	first := audited(manyWorkflows(40, "ok"))
	s.Says(first, "40 documents: default/w1, default/w2, ")
	s.Says(first, fmt.Sprintf(" and %d more", 40-strings.Count(first, "default/")))
	s.Is(audited(manyWorkflows(40, "fail")), "default/last")
}

func TestAScheduleNamesFewCalendars(t *testing.T) {
	s := sim.New(t)
	_, err := s.TryApply(`[{kind: calendar, name: c, dates: [2027-03-02]},
		{name: w, schedule: {every: 1h, except: [`+strings.Repeat("c, ", 20)+`c]}, tasks: [{name: a, command: ok}]}]`, false)
	s.Says(err, "except names 21 calendars; the limit is 20")
}

func TestADryRunPromisesNothingThatTheFormatLacks(t *testing.T) {
	for format, want := range map[uint32]string{1: "refused", 2: "done"} {
		s := sim.InFormat(t, format)
		s.Apply("{name: w, tasks: [{name: a, command: fail}]}")
		id := s.Start("w")
		s.Wait("1s")
		bulk := requests.Bulk{Orders: []command.Command{sim.InTurn(sim.Restart(id, ""))}, DryRun: true, Reaches: func(string) bool { return true }}
		s.Must(s.Ask(func(ctx context.Context, service *requests.Service) error {
			items, err := service.Bulk(ctx, requests.Caller{}, bulk)
			s.Must(err)
			s.Is(items[0].Outcome, want)
			return nil
		}))
	}
}
