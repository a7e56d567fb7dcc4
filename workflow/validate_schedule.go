package workflow

import (
	"errors"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

// anyMoment stands in for the clock, so that a check gives one answer at all times.
var anyMoment = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

var scheduleKinds = texts(ScheduleAt, ScheduleEvery, ScheduleCron, ScheduleRepeat, ScheduleContinuous)

func (v *validator) checkSchedule() {
	s, at := v.w.Schedule, placeOf("schedule")
	if s == nil {
		return
	}
	v.checkDayStarts(at.key("day_starts"), s.DayStarts)
	v.checkWorkdays(at, s)
	if s.Kind() == OnDemand {
		for _, key := range givenKeys(s, []string{"times", "start", "end", "jitter", "except", "missed", "missed_window", "grace"}) {
			v.failf(at.key(key), "this needs one of %s", strings.Join(scheduleKinds, ", "))
		}
		_, err := calendar.Zone(s.Timezone)
		v.check(at.key("timezone"), err)
		return
	}
	if !exactlyOne(&v.report, at, s, scheduleKinds...) {
		return
	}
	if _, err := s.Timetable(anyMoment); err != nil {
		if keyed, ok := errors.AsType[*calendar.KeyError](err); ok {
			v.check(append(placeOf("schedule"), placeOf(strings.Split(keyed.Key, ".")...)...), keyed.Err)
		} else {
			v.check(at, err)
		}
	}
	if s.Times < 0 {
		v.failf(at.key("times"), "%d is negative", s.Times)
	}
	if s.At != "" && s.Times > 1 {
		v.failf(at.key("times"), "`at` fires once; to repeat, use `every` with `start`")
	}
	if s.Continuous && s.Overlap == OverlapAllow {
		v.failf(at.key("overlap"), "a continuous workflow never runs twice at once")
	}
	v.checkDays(at.key("except"), s.Except, true)
}

func (r *report) checkDays(at place, entries []string, allowCalendars bool) {
	if !r.atMost(at, len(entries), limits.ExceptEntries, "entries") {
		return
	}
	for i, entry := range entries {
		if allowCalendars && calendar.IsCalendarName(entry) {
			r.check(at.item(i), CheckName(entry))
		} else if _, err := calendar.NewExclusions(entries[i:i+1], time.UTC); err != nil {
			r.check(at.item(i), err)
		}
	}
}
