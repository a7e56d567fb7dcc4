package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// Repeat is a schedule's `repeat`, as it was written.
type Repeat struct {
	Days, Weeks, Months int
	On                  []string
	At, Until           string
	Every               time.Duration
	// Start is the schedule's start, if it has one. It stays text so that a time of
	// day which the first day happens to skip still holds for the others.
	Start string
}

// Timetable returns the occurrences in both directions from the period that holds
// Start, or else applied. Its errors are of type *KeyError.
func (r Repeat) Timetable(zone *time.Location, applied time.Time) (Timetable, error) {
	origin := floorDiv(readingAt(zone, instantOf(applied)), dayMillis) * dayMillis
	if r.Start != "" {
		start, err := readMoment(r.Start)
		if err != nil {
			return nil, &KeyError{"start", err}
		}
		origin = start.readingIn(zone)
	}
	originDay := floorDiv(origin, dayMillis)
	days, err := r.days(originDay)
	if err != nil {
		return nil, err
	}
	times, err := r.times(origin - originDay*dayMillis)
	if err != nil {
		return nil, err
	}
	return &wallClock{days: days, times: times, zone: zone, fixed: r.Every == 0}, nil
}

func (r Repeat) days(origin int64) (daySet, error) {
	units := 0
	for _, unit := range []struct {
		key         string
		count, most int
	}{
		{"repeat.days", r.Days, limits.RepeatYears * 366},
		{"repeat.weeks", r.Weeks, limits.RepeatYears * 53},
		{"repeat.months", r.Months, limits.RepeatYears * 12},
	} {
		if unit.count < 0 || unit.count > unit.most {
			return nil, &KeyError{unit.key, fmt.Errorf("%d is out of range: use 1 to %d", unit.count, unit.most)}
		}
		if unit.count > 0 {
			units++
		}
	}
	switch {
	case units != 1:
		return nil, &KeyError{"repeat", errors.New("set exactly one of `days`, `weeks` and `months`, to 1 or more")}
	case len(r.On) > limits.RepeatDays:
		return nil, &KeyError{"repeat.on", fmt.Errorf("there are %d entries: the limit is %d", len(r.On), limits.RepeatDays)}
	case r.Weeks > 0:
		return newWeekly(origin, r.Weeks, r.On)
	case r.Months > 0:
		return newMonthly(origin, r.Months, r.On)
	case len(r.On) > 0:
		return nil, &KeyError{"repeat.on", errors.New("`on` picks days of a week or a month: use it with `weeks` or `months`")}
	}
	return daily{origin: origin, period: int64(r.Days)}, nil
}

func (r Repeat) times(first int64) (timeSet, error) {
	var err error
	if r.At != "" {
		first, err = readTimeOfDay(r.At)
		if err != nil {
			return nil, &KeyError{"repeat.at", err}
		}
	}
	if r.Every == 0 {
		if r.Until != "" {
			return nil, &KeyError{"repeat.until", errors.New("`until` ends an interval within the day, so it needs `every`; to end the schedule, use `end`")}
		}
		return singleTime(first), nil
	}
	if err := checkInterval(r.Every); err != nil {
		return nil, &KeyError{"repeat.every", err}
	}
	if r.Every >= 24*time.Hour {
		return nil, &KeyError{"repeat.every", errors.New("an interval within the day must be under 24h: use `days` for longer ones")}
	}
	steps := clockSteps{first: first, step: r.Every.Milliseconds(), last: dayMillis - 1}
	if r.Until != "" {
		steps.last, err = readTimeOfDay(r.Until)
		if err != nil {
			return nil, &KeyError{"repeat.until", err}
		}
		if steps.last < first {
			return nil, &KeyError{"repeat.until", fmt.Errorf("%q is before the day's first time, %s: an interval cannot cross midnight", r.Until, clockText(first))}
		}
	}
	return steps, nil
}

type daily struct{ origin, period int64 }

func (d daily) has(day int64) bool { return (day-d.origin)%d.period == 0 }

type weekly struct {
	originWeek, period int64
	weekdays           bitSet
	workdays           workdayPlaces
}

// weekOf numbers weeks that begin on Monday. Day zero was a Thursday.
func weekOf(day int64) int64 { return floorDiv(day+3, 7) }

func newWeekly(origin int64, period int, on []string) (daySet, error) {
	w := weekly{originWeek: weekOf(origin), period: int64(period)}
	if len(on) == 0 {
		w.weekdays = 1 << dateOf(origin).weekday
	}
	for _, entry := range on {
		if w.workdays.add(tidy(entry), 7) {
			continue
		}
		weekday, ok := weekdayNamed(tidy(entry))
		if !ok {
			return nil, &KeyError{"repeat.on", fmt.Errorf("%.80q is not a weekday: with `weeks`, list names such as monday or fri, or \"last workday\"", entry)}
		}
		w.weekdays |= 1 << weekday
	}
	return w, nil
}

func (w weekly) has(day int64) bool {
	return (weekOf(day)-w.originWeek)%w.period == 0 && w.weekdays.has(int(dateOf(day).weekday))
}

type monthly struct {
	originMonth, period int
	dates               bitSet
	places              weekdayPlaces
	workdays            workdayPlaces
}

func monthOf(d date) int { return d.year*12 + int(d.month) }

func newMonthly(origin int64, period int, on []string) (daySet, error) {
	first := dateOf(origin)
	m := &monthly{originMonth: monthOf(first), period: period}
	if len(on) == 0 {
		m.dates = 1 << first.day
	}
	for _, entry := range on {
		if !m.workdays.add(tidy(entry), 31) && !m.add(tidy(entry)) {
			return nil, &KeyError{"repeat.on", fmt.Errorf(
				"%.80q is not a day of a month: use 1 to 31, last, \"4th workday\", \"2nd last workday\", or first, second, third, fourth or last with a weekday, as in \"last friday\"", entry)}
		}
	}
	return m, nil
}

var (
	dateEntry  = regexp.MustCompile(`^(\d{1,2})(?:st|nd|rd|th)?$`)
	placeWords = map[string]int{
		"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4, "last": lastPlace,
	}
)

func (m *monthly) add(entry string) bool {
	if match := dateEntry.FindStringSubmatch(entry); match != nil {
		day := digits(match[1])
		m.dates |= 1 << day
		return 1 <= day && day <= 31
	}
	word, rest, _ := strings.Cut(entry, " ")
	place, ok := placeWords[word]
	if rest == "" || rest == "day" {
		if place == lastPlace {
			place = 31
		}
		m.dates |= 1 << place
		return ok
	}
	weekday, named := weekdayNamed(rest)
	m.places.add(weekday, place)
	return ok && named
}

func (m *monthly) has(day int64) bool {
	d := dateOf(day)
	if (monthOf(d)-m.originMonth)%m.period != 0 {
		return false
	}
	// The last day stands in for every date that the month lacks.
	return m.dates.has(d.day) || m.places.has(d) || d.day >= 28 && m.dates>>d.day != 0 && d.day == d.monthLength()
}

// digits reads what a pattern has matched as a few digits. No digits is zero.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
