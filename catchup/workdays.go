package catchup

import (
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// mostExclusionsInARow ends the search for a run of a schedule that fires only on days off. It is fifty years of weekends.
const mostExclusionsInARow = 50 * 53

type workdaysKey struct {
	// calendar never changes: an edit makes a new one.
	calendar *workflow.Calendar
	days     calendar.Days
}

var recentWorkdays, _ = lru.New[workdaysKey, *calendar.Workdays](cachedExclusions) // it fails only for a size below one

var shifts = map[workflow.Shift]calendar.Shift{workflow.ShiftNext: calendar.ShiftNext, workflow.ShiftPrevious: calendar.ShiftPrevious}

// useWorkdays makes a series that is being built follow the calendar that its rules name.
func (s *Series) useWorkdays(named *workflow.Calendar) error {
	if named == nil {
		return fmt.Errorf("workdays: there is no calendar %s", s.rules.Workdays)
	}
	days, err := s.rules.Days()
	if err != nil {
		return err
	}
	key := workdaysKey{calendar: named, days: days}
	workdays, found := recentWorkdays.Get(key)
	if !found {
		workdays, err = calendar.NewWorkdays(named.Weekend, named.Dates, days)
		if err != nil {
			return err
		}
		recentWorkdays.Add(key, workdays)
	}
	s.workdays, s.calendar = workdays, named
	if s.rules.MovesWithWorkdays() {
		s.table = workdays.Apply(s.table, shifts[s.rules.Shift])
	}
	return nil
}

// exclusionAt reports whether an occurrence lies in except or on a day off, and a time through which that stays so.
func (s *Series) exclusionAt(at model.Time) (excluded bool, through time.Time) {
	excepted, exceptedThrough := s.excluded.At(at.Std())
	if excepted || s.workdays == nil || shifts[s.rules.Shift] != calendar.ShiftNone {
		return excepted, exceptedThrough
	}
	off, through := s.workdays.At(at.Std())
	if !off && exceptedThrough.Before(through) {
		return false, exceptedThrough
	}
	return off, through
}

// onlyOnDaysOff reports whether a schedule with no end has no occurrence left on a working day.
func (s *Series) onlyOnDaysOff(after model.Time) bool {
	unexcepted := *s
	unexcepted.excluded = nil
	return s.rules.End == "" && unexcepted.nextIncluded(after) == 0
}

// movingCalendar returns the calendar that a span needs to find its occurrences again, or nil.
func (s *Series) movingCalendar() *workflow.Calendar {
	if s.rules.MovesWithWorkdays() {
		return s.calendar
	}
	return nil
}

// TimetableOf returns the occurrences from which a span was cut.
func TimetableOf(span model.Span) (calendar.Timetable, error) {
	table, err := span.Timing.Timetable(span.Anchor.Std())
	if err != nil || span.Workdays == nil {
		return table, err
	}
	s := Series{rules: span.Timing, table: table}
	err = s.useWorkdays(span.Workdays)
	return s.table, err
}

// sameMoves reports whether the working days move the times of two schedules alike.
func sameMoves(a, b *workflow.Schedule) bool {
	moves := a.MovesWithWorkdays() || b.MovesWithWorkdays()
	return !moves || a.Workdays == b.Workdays && a.DayStarts == b.DayStarts && shifts[a.Shift] == shifts[b.Shift]
}

// Occurs reports whether a time is an occurrence, be it excluded or not.
func (s *Series) Occurs(at model.Time) bool { return s.next(at-1) == at }
