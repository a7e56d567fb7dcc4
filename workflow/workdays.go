package workflow

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// Weekend lists the weekdays that are days off, or holds NoWeekend alone.
type Weekend []string

// NoWeekend makes every weekday a working day. A file may also give an empty list.
const NoWeekend = calendar.NoWeekend

// EndsBefore reports whether t lies beyond Through, read in UTC. It is false without one.
func (c *Calendar) EndsBefore(t time.Time) bool {
	if c.Through == "" {
		return false
	}
	end, err := calendar.ParseEnd(string(c.Through), time.UTC)
	return err == nil && end.Before(t)
}

// MovesWithWorkdays reports whether the calendar in Workdays decides the times of s,
// rather than only which of them are left out.
func (s *Schedule) MovesWithWorkdays() bool { return s.shifts() || s.countsWorkdays() }

func (s *Schedule) shifts() bool { return s.Shift == ShiftNext || s.Shift == ShiftPrevious }

func (s *Schedule) countsWorkdays() bool {
	return s.Repeat != nil && slices.ContainsFunc(s.Repeat.On, calendar.NamesWorkday)
}

func (s *Schedule) workdayWords() string {
	switch {
	case s.Workdays == "":
		return ""
	case s.shifts():
		return ", or the " + string(s.Shift) + " working day of " + s.Workdays
	case s.countsWorkdays():
		return ", by calendar " + s.Workdays
	}
	return ", on working days of " + s.Workdays
}

func (v *validator) checkWorkdays(at place, s *Schedule) {
	const needsCalendar = "this needs `workdays`, the name of a calendar"
	switch kind := s.Kind(); {
	case s.Workdays == "" && s.Shift != "":
		v.failf(at.key("shift"), needsCalendar)
	case s.Workdays == "" && s.countsWorkdays():
		v.failf(at.key("repeat").key("on"), needsCalendar)
	case s.Workdays == "":
	case kind == ScheduleAt:
		v.failf(at.key("workdays"), "`at` names its own day")
	case kind == OnDemand && !v.w.Deadlines.HasTimeOfDay():
		v.failf(at.key("workdays"), "this needs a schedule with times, or a deadline with start_by or finish_by")
	case s.shifts() && kind != ScheduleCron && kind != ScheduleRepeat:
		v.failf(at.key("shift"), "only the times of `cron` and `repeat` can move to another day")
	default:
		v.check(at.key("workdays"), CheckName(s.Workdays))
	}
}
