package calendar

import (
	"fmt"
	"time"
)

// Date is the day that a run is for, in no zone. Consecutive days are consecutive numbers, and zero is none.
type Date int32

// epochDate is 1 January 1970, which makes 1 January of the year 1 the first Date.
const epochDate = 1 - firstInstant/dayMillis

// ParseDate reads a day in any of the spellings of ParseMoment, but with no time.
func ParseDate(text string) (Date, error) {
	m, err := readMoment(text)
	if err != nil {
		return 0, err
	}
	if !m.wholeDay {
		return 0, fmt.Errorf("%.80q has a time of day; give a day alone, as in 2027-03-01", text)
	}
	return dateShowing(m.reading), nil
}

// UTCDate returns the day of t in UTC.
func UTCDate(t time.Time) Date { return dateShowing(instantOf(t)) }

func dateShowing(reading int64) Date { return Date(floorDiv(reading, dayMillis) + epochDate) }

func (d Date) midnight() int64 { return (int64(d) - epochDate) * dayMillis }

// String writes d as in 2027-03-01, and none as empty text.
func (d Date) String() string {
	if d == 0 {
		return ""
	}
	return timeOf(d.midnight()).Format(time.DateOnly)
}

// Days cuts time into dates. A date begins when a zone's clock first reaches a time of day on it,
// so dates never go back, even when the clock does.
type Days struct {
	zone   *time.Location
	starts int64
}

// UTCDays begin at midnight in UTC.
var UTCDays = Days{zone: time.UTC}

// NewDays reads the time of day at which a date begins. Empty text is midnight.
func NewDays(zone *time.Location, starts string) (Days, error) {
	if starts == "" {
		return Days{zone: zone}, nil
	}
	millis, err := readTimeOfDay(starts)
	return Days{zone, millis}, err
}

// Starts returns the time of day at which a date begins.
func (d Days) Starts() time.Duration { return time.Duration(d.starts) * time.Millisecond }

// Of returns the date to which t belongs.
func (d Days) Of(t time.Time) Date {
	instant := instantOf(t)
	date := dateShowing(readingAt(d.zone, instant) - d.starts)
	if d.first(date+1) <= instant {
		return date + 1 // the clock has been set back over the start of the day
	}
	return date
}

// Start returns the first instant of a date. A date that a zone skips begins with the next.
func (d Days) Start(date Date) time.Time { return timeOf(d.first(date)) }

func (d Days) first(date Date) int64 { return firstShowing(d.zone, date.midnight()+d.starts) }

// DailyAt returns the instants at which the zone's clock first reaches a time of day, one on each day.
func (d Days) DailyAt(text string) (Timetable, error) {
	millis, err := readTimeOfDay(text)
	return &wallClock{days: daily{period: 1}, times: singleTime(millis), zone: d.zone, fixed: true}, err
}

// Clock writes t as the zone's clock shows it.
func (d Days) Clock(t time.Time) string { return t.In(d.zone).Format("2006-01-02 15:04:05 MST") }
