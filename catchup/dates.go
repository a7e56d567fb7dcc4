package catchup

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// longestGap is how far back an earlier occurrence is looked for. Leap days can be eight years apart.
const longestGap = 9 * 366 * 24 * time.Hour

// Days returns how the schedule cuts time into dates.
func (s *Series) Days() calendar.Days { return s.days }

// Bounds returns the first and the last instant of a date.
func (s *Series) Bounds(date calendar.Date) (first, last model.Time) {
	return model.TimeOf(s.days.Start(date)), model.TimeOf(s.days.Start(date+1)) - 1
}

// DayOf places an occurrence of w among its dates.
func (s *Series) DayOf(w *model.Workflow, at model.Time) model.Day {
	day := model.Day{Date: s.days.Of(at.Std())}
	if !s.rules.HasTimes() {
		return day
	}
	first, last := s.Bounds(day.Date)
	following := s.nextIncluded(at)
	day.Occurrence, day.Previous = true, s.previous(at, max(following-at, 1_000))
	day.Opens = day.Previous < first || day.Previous <= w.TimesSince && w.TimesSince < at
	day.Closes = following == 0 || following > last
	return day
}

// previous returns the last occurrence before at that is not excluded, or zero. Its first guess is that it lies within gap.
func (s *Series) previous(at, gap model.Time) (found model.Time) {
	for through := at - 1; found == 0 && through > 0 && at.Sub(through) < longestGap; gap *= 2 {
		after := max(through-gap, 0)
		for part := range s.stretches(after, through) {
			if !part.excluded {
				found = part.last
			}
		}
		through = after
	}
	return found
}

// DaysOf is DayOf for the times of a span, under the timing from which that was cut.
func DaysOf(w *model.Workflow, current *Series, span model.Span, times []model.Time) ([]model.Day, error) {
	if span.Rerun != nil && span.Rerun.Single {
		return nil, nil
	}
	series := *current
	var err error
	series.rules = span.Timing
	if series.table, err = TimetableOf(span); err != nil {
		return nil, err
	}
	if series.days, err = span.Timing.Days(); err != nil {
		return nil, err
	}
	days := make([]model.Day, len(times))
	for i, at := range times {
		days[i] = series.DayOf(w, at)
	}
	return days, nil
}

// Owed returns the bounds of the occurrences that w owes on a date, and how many there are. On the day
// on which w got its times, those from before are owed only if the day has no others.
func (s *Series) Owed(w *model.Workflow, date calendar.Date) (first, last model.Time, count int64) {
	from, through := s.Bounds(date)
	if since := w.TimesSince; since >= from && since < through {
		if first, last, count = s.included(since, through); count > 0 {
			return first, last, count
		}
	}
	return s.included(from-1, through)
}

// Occurrences is Owed, with no regard to when the workflow got its times.
func (s *Series) Occurrences(date calendar.Date) (first, last model.Time, count int64) {
	from, through := s.Bounds(date)
	return s.included(from-1, through)
}

func (s *Series) included(after, through model.Time) (first, last model.Time, count int64) {
	for part := range s.stretches(after, through) {
		if part.excluded {
			continue
		}
		if count == 0 {
			first = part.first
		}
		last, count = part.last, count+part.count
	}
	return first, last, count
}

// Excludes reports whether a date has occurrences, and all of them are excluded.
func (s *Series) Excludes(date calendar.Date) bool {
	from, through := s.Bounds(date)
	_, _, count := s.included(from-1, through)
	return count == 0 && s.between(from-1, through).count > 0
}

// IsDue reports whether what waits for w on a date has anything to wait for. A workflow with no times is due on every date.
func (s *Series) IsDue(w *model.Workflow, date calendar.Date) bool {
	if !s.rules.HasTimes() || w.Dates.Succeeded(date) || w.Schedule.RerunOf(date) != nil {
		return true
	}
	first, last, count := s.Owed(w, date)
	if count == 0 { // an edit may have taken away the time of a run that failed
		return w.Dates.Knows(date) && !s.Excludes(date)
	}
	queued := slices.ContainsFunc(w.Schedule.Owed, func(span model.Span) bool { return span.First <= last && span.Last >= first })
	usedUp := w.Spent() && first > w.Schedule.Cursor
	return queued || w.Dates.Knows(date) || last > w.TimesSince && !usedUp
}

// IsNeeded is IsDue for a trigger all, which also needs the times from before w had them. Otherwise the
// first of several loads to be backfilled would start the report.
func (s *Series) IsNeeded(w *model.Workflow, date calendar.Date) bool {
	_, _, count := s.Occurrences(date)
	return count > 0 || s.IsDue(w, date)
}

// FirstUnmet returns the first occurrence that w owes on a date and that has not succeeded, or zero.
func (s *Series) FirstUnmet(w *model.Workflow, date calendar.Date) model.Time {
	at, last, _ := s.Owed(w, date)
	if open := w.Dates.Find(date); open != nil {
		for _, part := range open.Met {
			if at != 0 && part.After < at && at <= part.Through {
				at = s.nextIncluded(min(part.Through, last))
			}
		}
	}
	if at > last {
		return 0
	}
	return at
}

// HasSucceeded reports whether an occurrence of w is known to have succeeded.
func (s *Series) HasSucceeded(w *model.Workflow, at model.Time) bool {
	date := s.days.Of(at.Std())
	if !w.Dates.Succeeded(date) && !w.Dates.Find(date).HasMet(at) {
		return false
	}
	if at > w.Schedule.Cursor { // the date may have done without it, if the schedule's count ran out
		_, _, count := s.Occurrences(date)
		return count == 1
	}
	if at > w.TimesSince || date != s.days.Of(w.TimesSince.Std()) {
		return true
	}
	first, _, _ := s.Owed(w, date)
	return at >= first // or else the date did without it
}

// today describes the date on which a schedule goes on, with these times, from cursor.
func (s *Series) today(cursor model.Time) *command.Today {
	date := s.days.Of(cursor.Std())
	first, last := s.Bounds(date)
	following := s.nextIncluded(cursor)
	return &command.Today{Date: date, Began: first, Over: following == 0 || following > last}
}
