package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// NoWeekend is the only entry of a weekend that has no days.
const NoWeekend = "none"

// Workdays tells a schedule's working days from its days off. It is immutable, and in nil every day is a working day.
type Workdays struct {
	weekend bitSet
	// holidays counts in days rather than instants. They are sorted, and no two touch.
	holidays []span
	days     Days
}

// NewWorkdays reads a calendar's weekend and dates. A day of which the dates cover only a part is a working day.
func NewWorkdays(weekend, dates []string, days Days) (*Workdays, error) {
	zone := days.zone
	weekdays, err := readWeekend(weekend)
	if err != nil {
		return nil, err
	}
	covered, err := NewExclusions(dates, zone)
	if err != nil {
		return nil, err
	}
	w := &Workdays{weekend: weekdays, days: days}
	for _, s := range covered.spans {
		first, last := floorDiv(readingAt(zone, s.first-1), dayMillis)+1, floorDiv(readingAt(zone, s.last+1), dayMillis)-1
		if first <= last {
			w.holidays = append(w.holidays, span{first, last})
		}
	}
	return w, nil
}

// CheckWeekend reports why a list is not the names of up to six weekdays.
func CheckWeekend(weekend []string) error {
	_, err := readWeekend(weekend)
	return err
}

func readWeekend(names []string) (weekdays bitSet, err error) {
	if len(names) == 0 {
		return 1<<time.Saturday | 1<<time.Sunday, nil
	}
	if len(names) == 1 && tidy(names[0]) == NoWeekend {
		return 0, nil
	}
	for _, name := range names {
		weekday, ok := weekdayNamed(tidy(name))
		if !ok {
			return 0, fmt.Errorf("%.80q is not a weekday: list names, as in [fri, sat], or write %s", name, NoWeekend)
		}
		weekdays |= 1 << weekday
	}
	if weekdays.size() == 7 {
		return 0, errors.New("a weekend of seven days leaves no working day")
	}
	return weekdays, nil
}

// holidaysFrom returns the first holidays that do not end before a day.
func (w *Workdays) holidaysFrom(day int64) span {
	i, _ := slices.BinarySearchFunc(w.holidays, day, func(s span, day int64) int { return cmp.Compare(s.last, day) })
	if i == len(w.holidays) {
		return span{math.MaxInt64, math.MaxInt64}
	}
	return w.holidays[i]
}

func (w *Workdays) has(day int64) bool {
	weekday := day + 3 - 7*weekOf(day) + 1 // Monday is 1, and Sunday 7
	return !w.weekend.has(int(weekday%7)) && day < w.holidaysFrom(day).first
}

// At reports whether t belongs to a day off, and the last millisecond through which that stays so.
func (w *Workdays) At(t time.Time) (off bool, through time.Time) {
	if w == nil {
		return false, timeOf(lastInstant)
	}
	day := int64(w.days.Of(t)) - epochDate
	const lastDay = lastInstant/dayMillis + 1
	working := w.has(day)
	for day <= lastDay && w.has(day) == working {
		switch holidays := w.holidaysFrom(day); {
		case holidays.first <= day:
			day = holidays.last + 1
		case w.weekend == 0:
			day = holidays.first
		default:
			day++
		}
	}
	return !working, timeOf(min(w.days.first(Date(min(day, lastDay+1)+epochDate))-1, lastInstant))
}

// Shift is the direction in which an occurrence moves off a day off.
type Shift int64

// The shifts.
const (
	ShiftPrevious Shift = iota - 1
	ShiftNone
	ShiftNext
)

// Apply returns a cron or repeat with its numbered working days filled in, and its occurrences
// on days off shifted. Start and end then bound the shifted times. Other timetables stay as they are.
func (w *Workdays) Apply(table Timetable, shift Shift) Timetable {
	switch table := table.(type) {
	case bounded:
		table.inner = w.Apply(table.inner, shift)
		return table
	case *wallClock:
		moved := *table
		moved.days = movedDays{picked: table.days, workdays: w, shift: shift}
		if w.days.starts > 0 {
			moved.earlyDays, moved.dayStart = movedDays{picked: table.days, workdays: w, shift: shift, lag: 1}, w.days.starts
		}
		return &moved
	}
	return table
}

// movedDays is a schedule's days once the working days have had their say.
type movedDays struct {
	picked   daySet
	workdays *Workdays
	shift    Shift
	// lag is 1 for the times that belong to the day before.
	lag int64
}

// workdayPicker is a daySet that may also name working days by their number.
type workdayPicker interface {
	hasWorkday(w *Workdays, day int64) bool
}

func (m movedDays) has(day int64) bool {
	if !m.workdays.has(day - m.lag) {
		return m.shift == ShiftNone && m.picked.has(day)
	}
	if picker, ok := m.picked.(workdayPicker); m.picked.has(day) || ok && picker.hasWorkday(m.workdays, day-m.lag) {
		return true
	}
	step := -int64(m.shift)
	for from := day + step; step != 0 && !m.workdays.has(from-m.lag); from += step {
		if m.picked.has(from) {
			return true
		}
	}
	return false
}
