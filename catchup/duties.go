package catchup

import (
	"fmt"
	"iter"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
)

// Duty is a run that a workflow owes: for an occurrence or, if it has no times, for the date that begins At.
type Duty struct {
	Date calendar.Date
	At   model.Time
}

// Duty returns the duty of a run for a date and a scheduled time.
func (s *Series) Duty(date calendar.Date, scheduledAt model.Time) Duty {
	if !s.rules.HasTimes() {
		scheduledAt, _ = s.Bounds(date)
	}
	return Duty{date, scheduledAt}
}

// Describe names a duty for a person: by its date, and by its time if the date has several.
func (s *Series) Describe(duty Duty) string {
	if _, _, count := s.Occurrences(duty.Date); count > 1 && s.rules.HasTimes() {
		return s.days.Clock(duty.At.Std())
	}
	return duty.Date.String()
}

// Following returns the first occurrence after a time that is not excluded, and when it falls due. Both are zero if there is none.
func (s *Series) Following(after model.Time) (at, due model.Time) {
	at = s.nextIncluded(after)
	return at, s.due(at)
}

// Unmet yields the duties of w in (after, through] that have not succeeded.
func (s *Series) Unmet(w *model.Workflow, after, through model.Time) iter.Seq[Duty] {
	if !s.rules.HasTimes() {
		return s.unmetDates(w, after, through)
	}
	if w.Spent() {
		through = min(through, w.Schedule.Cursor)
	}
	return func(yield func(Duty) bool) {
		for at := s.nextIncluded(max(after, w.TimesSince)); at != 0 && at <= through; at = s.nextIncluded(at) {
			date := s.days.Of(at.Std())
			_, last := s.Bounds(date)
			switch open := w.Dates.Find(date); {
			case w.Dates.Succeeded(date):
				at = last
			case open.HasMet(at):
				at = min(metThrough(open, at), last)
			case !yield(Duty{date, at}):
				return
			}
		}
	}
}

func metThrough(open *model.OpenDate, at model.Time) model.Time {
	for _, part := range open.Met {
		if at <= part.Through {
			return part.Through
		}
	}
	return at
}

func (s *Series) unmetDates(w *model.Workflow, after, through model.Time) iter.Seq[Duty] {
	return func(yield func(Duty) bool) {
		for date := s.days.Of(after.Std()) + 1; date <= s.days.Of(through.Std()); date++ {
			first, last := s.Bounds(date)
			if off, _ := s.workdays.At(first.Std()); !off && first <= last && !w.Dates.Succeeded(date) && !yield(Duty{date, first}) {
				return
			}
		}
	}
}

// skipOf returns the record that says why a duty got no run, or nil.
func (s *Series) skipOf(w *model.Workflow, duty Duty) *model.Skip {
	if s.rules.At != "" && w.Schedule.Made > 0 {
		return nil // a record that covers its time is of an earlier schedule
	}
	first, last := duty.At, duty.At
	if !s.rules.HasTimes() {
		first, last = s.Bounds(duty.Date)
	}
	for i := len(w.Schedule.Skipped) - 1; i >= 0; i-- {
		if skip := &w.Schedule.Skipped[i]; skip.First <= last && first <= skip.Last {
			return skip
		}
	}
	return nil
}

// recordOf returns the record of a duty's date if that names a run for the duty, or nil.
func (s *Series) recordOf(w *model.Workflow, duty Duty) *model.OpenDate {
	open := w.Dates.Find(duty.Date)
	if open == nil || open.Run == 0 || s.rules.HasTimes() && open.At != duty.At {
		return nil
	}
	return open
}

// Standing is what has become of a duty that has not succeeded.
type Standing struct {
	// Why is a clause such as "it was missed".
	Why string
	// Began says that a run began for it. Run and State describe its run, if that is known.
	Began bool
	Run   model.RunID
	State model.RunState
}

// StandingOf explains a duty that has no live run and no success.
func (s *Series) StandingOf(w *model.Workflow, duty Duty) Standing {
	for _, span := range w.Schedule.Owed {
		if span.Reruns(duty.Date) || span.First <= duty.At && duty.At <= span.Last {
			return Standing{Why: "it waits its turn to run", Began: s.recordOf(w, duty) != nil}
		}
	}
	if open := s.recordOf(w, duty); open != nil && open.Ended.Ended() {
		return Standing{Why: fmt.Sprintf("run %s ended as %s", open.Run, open.Ended), Began: true, Run: open.Run, State: open.Ended}
	}
	skip, ahead := s.skipOf(w, duty), !s.rules.HasTimes() || duty.At > w.Schedule.Cursor
	switch {
	case w.Schedule.HeldBy != 0 && (ahead || skip != nil && skip.Reason == model.SkipPaused):
		return Standing{Why: fmt.Sprintf("the failure of run %s holds the schedule", w.Schedule.HeldBy)}
	case skip != nil:
		return Standing{Why: whySkipped[skip.Reason]}
	case ahead && w.Schedule.Paused:
		return Standing{Why: "the schedule is paused"}
	case !s.rules.HasTimes() && w.Definition().Trigger != nil:
		return Standing{Why: "it has not been triggered"}
	case ahead:
		return Standing{Why: "it has not been started"}
	}
	// A date's record names only the first of its runs that failed.
	return Standing{Why: "no run for it has succeeded", Began: w.Dates.Knows(duty.Date)}
}

var whySkipped = [model.SkipReasons]string{
	model.SkipMissed:   "it was missed",
	model.SkipOverlap:  "it was skipped because an earlier run was still alive",
	model.SkipExcluded: "it was excluded when it fell due",
	model.SkipPaused:   "it fell inside a pause",
}
