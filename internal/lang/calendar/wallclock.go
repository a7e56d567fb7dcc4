package calendar

import (
	"math/bits"
	"time"
)

// daySet picks dates, which are numbered from 1 January 1970.
type daySet interface {
	has(day int64) bool
}

// timeSet is an ordered set of times of day, in milliseconds since midnight.
type timeSet interface {
	// before counts the times earlier than t, which is at most a day.
	before(t int64) int64
	// nth returns the time that has n others before it.
	nth(n int64) int64
}

// searchMillis bounds Next. The rarest date, 29 February on a given weekday, comes
// back within 40 years.
const searchMillis = 50 * 366 * dayMillis

// wallClock fires when a zone's clock shows one of the times on one of the days.
type wallClock struct {
	days  daySet
	times timeSet
	zone  *time.Location
	// fixed times fire once: at the end of a gap, and on the first pass of a repeated
	// hour. Others fire whenever the clock shows them, so never in a gap and on both passes.
	fixed bool
	// earlyDays takes the place of days for the times before dayStart, if that is not zero.
	earlyDays daySet
	dayStart  int64
}

// readings returns the range [from, to) of readings that fire during s.
func (w *wallClock) readings(s stretch) (from, to int64) {
	if w.fixed {
		return s.unseen, s.end + s.offset
	}
	return s.start + s.offset, s.end + s.offset
}

func (w *wallClock) Next(after time.Time) (time.Time, bool) {
	from := instantOf(after) + 1
	for s := range stretches(w.zone, from, min(from+searchMillis, lastInstant+1)) {
		if reading, ok := w.firstIn(w.readings(s)); ok {
			return timeOf(max(s.start, reading-s.offset)), true
		}
	}
	return time.Time{}, false
}

func (w *wallClock) Count(after, until time.Time) (n int64, last time.Time) {
	for s := range stretches(w.zone, instantOf(after)+1, instantOf(until)+1) {
		from, to := w.readings(s)
		if opening := s.start + s.offset; from < opening {
			// All that a gap swallowed is one occurrence, shared with the gap's end.
			if _, ok := w.firstIn(from, opening+1); ok {
				n, last = n+1, timeOf(s.start)
			}
			from = opening + 1
		}
		if count, reading := w.countIn(from, to); count > 0 {
			n, last = n+count, timeOf(reading-s.offset)
		}
	}
	return n, last
}

// firstIn returns the first matching reading in [from, to).
func (w *wallClock) firstIn(from, to int64) (int64, bool) {
	for day := floorDiv(from, dayMillis); day*dayMillis < to; day++ {
		if low, high := w.timesOn(day, from, to); low < high {
			return day*dayMillis + w.times.nth(low), true
		}
	}
	return 0, false
}

// countIn returns the number of matching readings in [from, to), and the last one.
func (w *wallClock) countIn(from, to int64) (n, last int64) {
	var lastDay, lastIndex int64
	for day := floorDiv(from, dayMillis); day*dayMillis < to; day++ {
		if low, high := w.timesOn(day, from, to); low < high {
			n, lastDay, lastIndex = n+high-low, day, high-1
		}
	}
	return n, lastDay*dayMillis + w.times.nth(lastIndex)
}

// timesOn returns the indexes [low, high) of the day's times that lie in [from, to).
func (w *wallClock) timesOn(day, from, to int64) (low, high int64) {
	opens, closes := w.dayStart, w.dayStart
	if w.dayStart > 0 && w.earlyDays.has(day) {
		opens = 0
	}
	if w.days.has(day) {
		closes = dayMillis
	}
	midnight := day * dayMillis
	from, to = max(from-midnight, opens), min(to-midnight, closes)
	if from >= to {
		return 0, 0
	}
	return w.times.before(from), w.times.before(to)
}

// bitSet is a set of numbers below 64.
type bitSet uint64

func (b bitSet) has(n int) bool { return b>>n&1 != 0 }

func (b bitSet) size() int64 { return int64(bits.OnesCount64(uint64(b))) }

func (b bitSet) below(n int) int64 { return (b & (1<<n - 1)).size() }

func (b bitSet) nth(n int64) int64 {
	for range n {
		b &= b - 1
	}
	return int64(bits.TrailingZeros64(uint64(b)))
}

// clockFields is every combination of some hours, minutes and seconds.
type clockFields struct{ hours, minutes, seconds bitSet }

func (c clockFields) before(t int64) int64 {
	whole := int((t + secondMillis - 1) / secondMillis)
	hour, minute, second := whole/3600, whole/60%60, whole%60
	n := c.hours.below(hour) * c.minutes.size() * c.seconds.size()
	if c.hours.has(hour) {
		n += c.minutes.below(minute) * c.seconds.size()
		if c.minutes.has(minute) {
			n += c.seconds.below(second)
		}
	}
	return n
}

func (c clockFields) nth(n int64) int64 {
	perMinute := c.seconds.size()
	perHour := c.minutes.size() * perMinute
	return c.hours.nth(n/perHour)*hourMillis +
		c.minutes.nth(n%perHour/perMinute)*minuteMillis +
		c.seconds.nth(n%perMinute)*secondMillis
}

// clockSteps is the times first, first+step and so on, up to and including last.
type clockSteps struct{ first, step, last int64 }

func singleTime(t int64) clockSteps { return clockSteps{first: t, step: dayMillis, last: t} }

func (c clockSteps) before(t int64) int64 {
	if t <= c.first {
		return 0
	}
	return (min(t-1, c.last)-c.first)/c.step + 1
}

func (c clockSteps) nth(n int64) int64 { return c.first + n*c.step }
