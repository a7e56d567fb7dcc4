// Package calendar computes when schedules fire. It reads no clock: the same
// question always gets the same answer, so one function serves preview and firing.
//
// Inside the package an instant is Unix milliseconds, and a reading is what a zone's
// wall clock shows, counted in milliseconds as if that zone were UTC.
package calendar

import (
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// Timetable is a set of instants, in UTC and whole milliseconds, that ends no later
// than the year 9999. It is immutable and safe for concurrent use.
type Timetable interface {
	// Next returns the first occurrence strictly after the given time.
	Next(after time.Time) (time.Time, bool)
	// Count returns how many occurrences lie in (after, until] and the last of them,
	// which is the zero time if there are none.
	Count(after, until time.Time) (n int64, last time.Time)
}

// KeyError is a fault in one key of a schedule, such as "cron" or "repeat.on".
type KeyError struct {
	Key string
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *KeyError) Unwrap() error { return e.Err }

const (
	secondMillis = 1000
	minuteMillis = 60 * secondMillis
	hourMillis   = 60 * minuteMillis
	dayMillis    = 24 * hourMillis

	// The range of RFC 3339: the start of year 1 and the end of year 9999.
	firstInstant = -62135596800000
	lastInstant  = 253402300799999
)

func instantOf(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < firstInstant/secondMillis:
		return firstInstant
	case seconds > lastInstant/secondMillis:
		return lastInstant
	}
	return t.UnixMilli()
}

func timeOf(instant int64) time.Time { return time.UnixMilli(instant).UTC() }

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// Every returns anchor + k*interval for every integer k, negative too.
func Every(anchor time.Time, interval time.Duration) (Timetable, error) {
	if err := checkInterval(interval); err != nil {
		return nil, err
	}
	return grid{anchor: instantOf(anchor), step: interval.Milliseconds()}, nil
}

func checkInterval(interval time.Duration) error {
	if interval < limits.LeastInterval {
		return fmt.Errorf("%s is too short: the least interval is %s", interval, limits.LeastInterval)
	}
	if interval%time.Millisecond != 0 {
		return fmt.Errorf("%s is not a whole number of milliseconds", interval)
	}
	return nil
}

// Always returns the timetable in which every millisecond is an occurrence.
func Always() Timetable { return grid{step: 1} }

// Once returns the timetable whose only occurrence is at.
func Once(at time.Time) Timetable {
	return bounded{inner: Always(), first: instantOf(at), last: instantOf(at)}
}

type grid struct{ anchor, step int64 }

// index numbers the last occurrence at or before t.
func (g grid) index(t time.Time) int64 { return floorDiv(instantOf(t)-g.anchor, g.step) }

func (g grid) Next(after time.Time) (time.Time, bool) {
	next := g.anchor + (g.index(after)+1)*g.step
	if next > lastInstant {
		return time.Time{}, false
	}
	return timeOf(next), true
}

func (g grid) Count(after, until time.Time) (int64, time.Time) {
	from, to := g.index(after), g.index(until)
	if to <= from {
		return 0, time.Time{}
	}
	return to - from, timeOf(g.anchor + to*g.step)
}

// Between keeps the occurrences from start to end, both included. A zero time leaves
// that side open.
func Between(inner Timetable, start, end time.Time) Timetable {
	if start.IsZero() && end.IsZero() {
		return inner
	}
	b := bounded{inner: inner, first: instantOf(start), last: lastInstant}
	if !end.IsZero() {
		b.last = instantOf(end)
	}
	return b
}

type bounded struct {
	inner       Timetable
	first, last int64
}

func (b bounded) Next(after time.Time) (time.Time, bool) {
	next, ok := b.inner.Next(timeOf(max(instantOf(after), b.first-1)))
	if !ok || instantOf(next) > b.last {
		return time.Time{}, false
	}
	return next, true
}

func (b bounded) Count(after, until time.Time) (int64, time.Time) {
	return b.inner.Count(timeOf(max(instantOf(after), b.first-1)), timeOf(min(instantOf(until), b.last)))
}
