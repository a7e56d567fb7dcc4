package catchup

import (
	"encoding/binary"
	"hash/fnv"
	"iter"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Series is a schedule's occurrences, with their jitter and exclusions. It is immutable.
type Series struct {
	path     string
	rules    *workflow.Schedule
	table    calendar.Timetable
	excluded *calendar.Exclusions
	days     calendar.Days
	// workdays is nil unless the schedule names a calendar of working days, which is then in calendar.
	workdays *calendar.Workdays
	calendar *workflow.Calendar
}

// NewSeries compiles the schedule of the workflow at path. The function calendars
// returns a named calendar, or nil.
func NewSeries(path string, rules *workflow.Schedule, anchor model.Time, calendars func(string) *workflow.Calendar) (*Series, error) {
	table, err := rules.Timetable(anchor.Std())
	if err != nil {
		return nil, err
	}
	s := &Series{path: path, rules: rules, table: table}
	if s.days, err = rules.Days(); err != nil {
		return nil, err
	}
	if rules != nil && rules.Workdays != "" {
		if err := s.useWorkdays(calendars(rules.Workdays)); err != nil {
			return nil, err
		}
	}
	if table == nil || len(rules.Except) == 0 {
		return s, nil
	}
	s.excluded, err = exclusionsOf(rules, calendars)
	return s, err
}

// next returns the first occurrence after a time, or zero.
func (s *Series) next(after model.Time) model.Time {
	if s.table == nil {
		return 0
	}
	if at, found := s.table.Next(after.Std()); found {
		return model.TimeOf(at)
	}
	return 0
}

// DueAfter returns when the first occurrence after cursor falls due, or zero.
func (s *Series) DueAfter(cursor model.Time) model.Time { return s.due(s.next(cursor)) }

// due adds the jitter to an occurrence. It is hashed, so that every leader and every
// preview agrees, and stays short of the following occurrence, so that order is kept.
func (s *Series) due(occurrence model.Time) model.Time {
	if occurrence == 0 || s.rules.Jitter <= 0 {
		return occurrence
	}
	spread := model.Time(0).After(s.rules.Jitter)
	if following := s.next(occurrence); following != 0 {
		spread = min(spread, following-occurrence)
	}
	hash := fnv.New64a()
	hash.Write(binary.LittleEndian.AppendUint64([]byte(s.path), uint64(occurrence)))
	return occurrence + model.Time((hash.Sum64()>>16)%uint64(max(spread, 1)))
}

// dueBy returns the time through which the occurrences after cursor are due at t.
func (s *Series) dueBy(cursor, t model.Time) model.Time {
	if s.table == nil || t <= cursor {
		return cursor
	}
	n, at := s.table.Count(cursor.Std(), t.Std())
	if n == 0 {
		return cursor
	}
	if last := model.TimeOf(at); s.due(last) > t {
		return last - 1
	}
	return model.TimeOf(at)
}

// stretch is consecutive occurrences that are all excluded or all not.
type stretch struct {
	first, last model.Time
	count       int64
	excluded    bool
}

// between counts the occurrences in (after, through] without walking them.
func (s *Series) between(after, through model.Time) stretch {
	if s.table == nil || through <= after {
		return stretch{}
	}
	n, last := s.table.Count(after.Std(), through.Std())
	if n == 0 {
		return stretch{}
	}
	return stretch{first: s.next(after), last: model.TimeOf(last), count: n}
}

// stretches splits (after, through] where exclusion begins or ends.
func (s *Series) stretches(after, through model.Time) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		for first := s.next(after); first != 0 && first <= through; {
			excluded, until := s.exclusionAt(first)
			part := s.between(first-1, min(through, model.TimeOf(until)))
			part.excluded = excluded
			if !yield(part) {
				return
			}
			first = s.next(part.last)
		}
	}
}

// nextIncluded returns the first occurrence after a time that is not excluded, or zero.
func (s *Series) nextIncluded(after model.Time) model.Time {
	for at, passed := s.next(after), 0; at != 0 && passed < mostExclusionsInARow; passed++ {
		excluded, until := s.exclusionAt(at)
		if !excluded {
			return at
		}
		at = s.next(model.TimeOf(until))
	}
	return 0
}

// Preview returns the times at which the first n runs after cursor would start.
func (s *Series) Preview(cursor model.Time, n int) []time.Time {
	times := []time.Time{}
	if s.table != nil && s.rules.Continuous {
		n = min(n, 1)
	}
	for len(times) < n {
		cursor = s.nextIncluded(cursor)
		if cursor == 0 {
			break
		}
		times = append(times, s.due(cursor).Std())
	}
	return times
}

// Upcoming returns the times at which the next n scheduled runs of w will start.
func (s *Series) Upcoming(w *model.Workflow, now model.Time, n int) []time.Time {
	if remaining, limited := w.Remaining(); limited {
		n = int(min(int64(n), remaining))
	}
	cursor := w.Schedule.Cursor
	switch {
	case w.Schedule.Paused || w.Spent() || w.Rules().Continuous && len(w.Active) > 0:
		n = 0
	case w.Rules().Continuous:
		cursor = max(now, w.Schedule.Due) - 1
	case w.Rules().At == "":
		cursor = s.dueBy(cursor, w.Schedule.ResumedAt)
	}
	return s.Preview(cursor, n)
}

// Backfill returns the occurrences from one time to another, both included, less the excluded ones.
func (s *Series) Backfill(w *model.Workflow, from, to model.Time, force bool) (spans []model.Span) {
	for part := range s.stretches(from-1, to) {
		if !part.excluded {
			spans = append(spans, model.Span{
				First: part.first, Last: part.last, Count: part.count,
				Timing: s.rules, Anchor: w.Schedule.Anchor, Workdays: s.movingCalendar(), Backfill: true, Force: force,
			})
		}
	}
	return spans
}

// Head returns up to n occurrences from the start of a span, and at least two unless
// the first is its last.
func Head(span model.Span, n int) ([]model.Time, error) {
	table, err := TimetableOf(span)
	if err != nil {
		return nil, err
	}
	s, times := Series{table: table}, []model.Time{span.First}
	for at := span.First; at < span.Last && len(times) < max(n, 2); times = append(times, at) {
		at = s.next(at)
		if at == 0 || at > span.Last {
			at = span.Last
		}
	}
	return times, nil
}
