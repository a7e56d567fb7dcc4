package workflow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// Timetable returns the occurrences of s from Start to End, or nil if s is nil or runs
// on demand. Without Start, Every and Repeat count from applied, in both directions.
// Every millisecond of a continuous schedule is an occurrence. Times, Jitter, Except
// and Workdays, with the days that it moves or numbers, are left to the caller. An error
// names the key at fault.
func (s *Schedule) Timetable(applied time.Time) (calendar.Timetable, error) {
	if s.Kind() == OnDemand {
		return nil, nil
	}
	zone, err := calendar.Zone(s.Timezone)
	if err != nil {
		return nil, inKey("timezone", err)
	}
	var start, end time.Time
	if s.Start != "" {
		start, err = calendar.ParseMoment(string(s.Start), zone)
		if err != nil {
			return nil, inKey("start", err)
		}
		applied = start
	}
	if s.End != "" {
		end, err = calendar.ParseEnd(string(s.End), zone)
		if err != nil {
			return nil, inKey("end", err)
		}
		if end.Before(start) {
			return nil, inKey("end", fmt.Errorf("%q is before the start, %q", s.End, s.Start))
		}
	}
	table, err := s.unbounded(zone, applied)
	if err != nil {
		return nil, err
	}
	table = calendar.Between(table, start, end)
	// Only these cases are empty whenever they are applied.
	if s.At != "" || s.Start != "" && s.End != "" && !s.MovesWithWorkdays() {
		if _, ok := table.Next(time.Time{}); !ok {
			return nil, inKey(string(s.Kind()), errors.New("the schedule never fires: `start` and `end` leave out all of its times"))
		}
	}
	return table, nil
}

func (s *Schedule) unbounded(zone *time.Location, anchor time.Time) (calendar.Timetable, error) {
	switch s.Kind() {
	case ScheduleAt:
		at, err := calendar.ParseMoment(string(s.At), zone)
		return calendar.Once(at), inKey("at", err)
	case ScheduleEvery:
		table, err := calendar.Every(anchor, time.Duration(s.Every))
		return table, inKey("every", err)
	case ScheduleCron:
		table, err := calendar.ParseCron(s.Cron, zone)
		return table, inKey("cron", err)
	case ScheduleRepeat:
		return s.calendarRepeat().Timetable(zone, anchor)
	case OnDemand, ScheduleContinuous:
	}
	return calendar.Always(), nil
}

func (s *Schedule) calendarRepeat() calendar.Repeat {
	r := s.Repeat
	return calendar.Repeat{
		Days: r.Days, Weeks: r.Weeks, Months: r.Months, On: r.On,
		At: r.At, Every: time.Duration(r.Every), Until: r.Until, Start: string(s.Start),
	}
}

func inKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return &calendar.KeyError{Key: key, Err: err}
}

// String returns the schedule in words, such as "at 02:00 every day (Europe/Berlin)".
// The words are for people, and may change.
func (s *Schedule) String() string {
	var words string
	switch s.Kind() {
	case OnDemand:
		if s != nil && s.OnStart {
			return "on start"
		}
		return "on demand"
	case ScheduleAt:
		words = "once at " + string(s.At)
	case ScheduleEvery:
		words = "every " + intervalWords(s.Every)
	case ScheduleCron:
		words = calendar.DescribeCron(s.Cron)
	case ScheduleRepeat:
		words = s.calendarRepeat().Describe(intervalWords(s.Repeat.Every))
	case ScheduleContinuous:
		words = "continuous"
	}
	words += s.workdayWords()
	if s.Times == 1 && s.At == "" {
		words += ", once"
	} else if s.Times > 1 {
		words += fmt.Sprintf(", %d times", s.Times)
	}
	if s.Start != "" {
		words += ", starting " + string(s.Start)
	}
	if s.End != "" {
		words += ", ending " + string(s.End)
	}
	if s.OnStart {
		words += ", and on start"
	}
	if zone, err := calendar.Zone(s.Timezone); err == nil && zone != time.UTC {
		words += " (" + zone.String() + ")"
	}
	return strings.Join(strings.Fields(words), " ")
}

// intervalWords prefers "90s" to "1m30s", as people do for short intervals.
func intervalWords(d Duration) string {
	if interval := time.Duration(d); interval > time.Minute && interval < 5*time.Minute && interval%time.Minute != 0 {
		return fmt.Sprintf("%gs", float64(interval.Milliseconds())/1000)
	}
	return d.String()
}
