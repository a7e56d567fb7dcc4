// Package outcome says how a workflow stands for a date, and why.
package outcome

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// A finding is the outcome of one date, with what it depends on.
type finding struct {
	client.DateOutcome
	// next is the date, or else nextRun the run, that is in its way.
	next    model.WorkflowDate
	nextRun *model.Run
}

// subject is a workflow, made ready for questions about its dates.
type subject struct {
	view   fsm.View
	w      *model.Workflow
	series *catchup.Series
	now    model.Time
	live   map[calendar.Date][]*model.Run
}

func newSubject(view fsm.View, w *model.Workflow, now time.Time) (*subject, error) {
	series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, view.Calendar)
	if err != nil {
		return nil, fmt.Errorf("%s: schedule: %w", w.Path, err)
	}
	s := &subject{view: view, w: w, series: series, now: model.TimeOf(now), live: map[calendar.Date][]*model.Run{}}
	for _, id := range slices.Concat(w.Active, w.Queued) {
		if r := view.Run(id); w.Counts(r) {
			s.live[r.Day.Date] = append(s.live[r.Day.Date], r)
		}
	}
	return s, nil
}

// List returns, newest first, the outcomes of up to limit dates on which w ran or was meant to. A bound of zero is none.
func List(view fsm.View, w *model.Workflow, from, to calendar.Date, limit int, now time.Time) ([]client.DateOutcome, error) {
	s, err := newSubject(view, w, now)
	if err != nil {
		return nil, err
	}
	days, outcomes := s.series.Days(), []client.DateOutcome{}
	today := days.Of(now)
	expectedFrom := max(days.Of(w.TimesSince.Std()), today-limits.DateMemoryDays)
	oldest, newest := w.Dates.Bounds(expectedFrom, today)
	owed := map[calendar.Date]bool{}
	for _, span := range w.Schedule.Owed {
		first, last := days.Of(span.First.Std()), days.Of(span.Last.Std())
		if to != 0 {
			last = min(last, to)
		}
		for date := last; date >= max(first, last-calendar.Date(limit)); date-- {
			owed[date], oldest = true, min(oldest, date)
		}
	}
	if to != 0 {
		newest = min(newest, to)
	}
	for date := newest; date >= max(oldest, from) && len(outcomes) < limit; date-- {
		known := w.Dates.Knows(date)
		if !known && !owed[date] && (date < expectedFrom || date > today) {
			continue
		}
		f := s.on(date)
		if known || f.Outcome == client.DateExcluded || w.Rules().HasTimes() && f.Outcome != client.DateNotDue {
			outcomes = append(outcomes, f.DateOutcome)
		}
	}
	return outcomes, nil
}

func (s *subject) found(date calendar.Date, outcome client.Outcome, format string, args ...any) finding {
	return finding{DateOutcome: client.DateOutcome{Workflow: s.w.Path, Date: date.String(), Outcome: outcome, Reason: fmt.Sprintf(format, args...)}}
}

func (s *subject) clock(t model.Time) string {
	zone, err := calendar.Zone(s.w.Rules().Timezone)
	if err != nil {
		zone = time.UTC
	}
	return t.Std().In(zone).Format("2006-01-02 15:04:05 MST")
}

// on looks at the first thing that keeps a date from having succeeded.
func (s *subject) on(date calendar.Date) finding {
	w := s.w
	if w.Dates.Succeeded(date) {
		return s.found(date, client.DateSucceeded, "it has succeeded")
	}
	if !s.series.IsDue(w, date) {
		return s.notDue(date)
	}
	timed, open := w.Rules().HasTimes(), w.Dates.Find(date)
	var at model.Time
	if timed {
		at = s.series.FirstUnmet(w, date)
	}
	if i := slices.IndexFunc(s.live[date], func(r *model.Run) bool { return at == 0 || r.ScheduledAt <= at }); i >= 0 {
		return s.ofRun(s.live[date][i])
	}
	covers := func(span model.Span) bool { return span.Reruns(date) || span.First <= at && at <= span.Last }
	if i := slices.IndexFunc(w.Schedule.Owed, covers); i >= 0 {
		return s.owed(date, &w.Schedule.Owed[i])
	}
	switch {
	case open != nil && open.Run != 0 && (at == 0 || open.At <= at):
		return s.failed(date, open)
	case timed:
		return s.notRun(date, at)
	}
	return s.notTriggered(date)
}

func (s *subject) notDue(date calendar.Date) finding {
	_, last, count := s.series.Owed(s.w, date)
	switch {
	case s.series.Excludes(date):
		return s.found(date, client.DateExcluded, "the date is a holiday, a day off or in `except`")
	case count == 0:
		return s.found(date, client.DateNotDue, "its schedule (%s) has no time on that date", s.w.Rules())
	case last <= s.w.TimesSince:
		return s.found(date, client.DateNotDue, "it got its schedule only on %s", s.clock(s.w.TimesSince))
	}
	return s.found(date, client.DateNotDue, "its schedule has finished")
}

func (s *subject) failed(date calendar.Date, open *model.OpenDate) finding {
	f := s.found(date, client.DateFailed, "run %s %s", open.Run, endedAs(open.Ended))
	if r := s.view.Run(open.Run); r != nil && r.Cause != "" {
		f.Reason += ": " + r.Cause
	}
	f.Run = client.RunID(open.Run.String())
	return f
}

func endedAs(state model.RunState) string {
	if state == model.RunFailed {
		return "failed"
	}
	return "ended as " + state.String()
}

func (s *subject) owed(date calendar.Date, span *model.Span) finding {
	w, what := s.w, "catch-up"
	if span.Rerun != nil {
		what = "rerun"
	} else if span.Backfill {
		what = "backfill"
	}
	switch {
	case span.Rerun != nil && len(span.Rerun.After) > 0:
		return s.behind(s.found(date, client.DateWaiting, "its rerun waits"), span.Rerun.After[0])
	case span.HeldBy != 0:
		return s.found(date, client.DateHeld, "its %s is held because run %s did not succeed", what, span.HeldBy)
	case !w.Schedule.GoesOn(*span):
		return s.stopped(date)
	case s.view.SafeMode():
		return s.found(date, client.DateQueued, "its %s waits because the cluster is in safe mode", what)
	case len(w.Active) > 0:
		f := s.found(date, client.DateQueued, "its %s waits its turn behind run %s", what, w.Active[0])
		f.nextRun = s.view.Run(w.Active[0])
		return f
	case s.view.FreeSlots() == 0:
		return s.found(date, client.DateQueued, "its %s waits because no node has a free slot", what)
	}
	return s.found(date, client.DateQueued, "its %s is about to begin", what)
}

// behind completes a finding that waits for another date.
func (s *subject) behind(f finding, other model.WorkflowDate) finding {
	if w := s.view.WorkflowByID(other.Workflow); w != nil {
		f.next, f.Reason = other, f.Reason+" for "+w.Path
		if f.Date != other.Date.String() {
			f.Reason += " of " + other.Date.String()
		}
	}
	return f
}

func (s *subject) stopped(date calendar.Date) finding {
	if by := s.w.Schedule.HeldBy; by != 0 {
		f := s.found(date, client.DateHeld, "its schedule is held because run %s did not succeed", by)
		f.Run = client.RunID(by.String())
		return f
	}
	return s.found(date, client.DatePaused, "it is paused")
}

// notRun explains an occurrence that has no run.
func (s *subject) notRun(date calendar.Date, at model.Time) finding {
	schedule := &s.w.Schedule
	switch {
	case at == 0:
		return s.found(date, client.DateNotRun, "its schedule or its calendar was changed during that date; a rerun settles it")
	case at > schedule.Cursor && schedule.Paused:
		return s.stopped(date)
	case at > schedule.Cursor && at <= s.now && s.view.SafeMode():
		return s.found(date, client.DateQueued, "the cluster is in safe mode")
	case at > schedule.Cursor:
		return s.found(date, client.DateUpcoming, "it is not due until %s", s.clock(s.series.DueAfter(at-1)))
	}
	if f, found := s.skipped(date, at, at, "its time of "+s.clock(at)); found {
		return f
	}
	if date < s.series.Days().Of(s.now.Std())-limits.DateMemoryDays {
		return s.found(date, client.DateNotRun, "no success is on record; outcomes are kept for %d days", limits.DateMemoryDays)
	}
	return s.found(date, client.DateNotRun, "no run for its time of %s has succeeded", s.clock(at))
}

// skipped looks for the latest record of something that did not run between two times.
func (s *subject) skipped(date calendar.Date, first, last model.Time, what string) (finding, bool) {
	for _, skip := range slices.Backward(s.w.Schedule.Skipped) {
		if skip.First > last || skip.Last < first {
			continue
		}
		switch skip.Reason {
		case model.SkipMissed:
			return s.found(date, client.DateMissed, "%s was missed", what), true
		case model.SkipOverlap:
			return s.found(date, client.DateOverlap, "%s was skipped because an earlier run was still alive", what), true
		case model.SkipPaused:
			return s.found(date, client.DatePaused, "%s fell inside a pause or a hold", what), true
		case model.SkipExcluded:
			return s.found(date, client.DateExcluded, "%s was excluded when it came", what), true
		}
	}
	return finding{}, false
}

// notTriggered explains why a workflow with no times has no run for a date.
func (s *subject) notTriggered(date calendar.Date) finding {
	definition := s.w.Definition()
	if s.w.Schedule.Paused {
		return s.stopped(date)
	}
	var first *model.Workflow
	for _, path := range definition.Follows() {
		upstream := s.view.Workflow(path)
		if upstream == nil || upstream.Dates.Succeeded(date) || !definition.GathersFrom(path) && !definition.ReactsTo(path, true) {
			continue
		}
		series, err := catchup.NewSeries(path, upstream.Rules(), upstream.Schedule.Anchor, s.view.Calendar)
		if err == nil && !series.IsNeeded(upstream, date) {
			continue
		}
		// One that has failed is more in the way than one that is still at work.
		if open := upstream.Dates.Find(date); first == nil || open != nil && open.Ended != 0 {
			first = upstream
		}
	}
	if first != nil {
		return s.behind(s.found(date, client.DateWaiting, "its trigger waits"), model.WorkflowDate{Workflow: first.ID, Date: date})
	}
	if s.view.IsGathering(model.WorkflowDate{Workflow: s.w.ID, Date: date}) {
		return s.found(date, client.DateQueued, "its trigger has yet to be judged")
	}
	from, through := s.series.Bounds(date)
	if f, found := s.skipped(date, from, through, "its trigger"); found {
		return f
	}
	switch {
	case s.w.Dates.Triggered(date):
		return s.found(date, client.DateNotRun, "its rerun was canceled")
	case definition.Trigger != nil:
		return s.found(date, client.DateNotRun, "nothing has triggered it")
	}
	return s.found(date, client.DateNotRun, "it has no scheduled times, and nobody has started it")
}
