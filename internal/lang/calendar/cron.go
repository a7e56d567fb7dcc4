package calendar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reprise/reprise/internal/limits"
)

var cronShorthands = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * 0",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

// cronProbe is where the search for a first occurrence begins. It is a constant so
// that an expression is accepted or refused whenever it is read.
var cronProbe = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// ParseCron reads five cron fields, six with seconds first, or a shorthand such as
// @daily. It refuses an expression that can never fire.
func ParseCron(expr string, zone *time.Location) (Timetable, error) {
	key := cronKey{expr, zone}
	if table, found := parsedCrons.Get(key); found {
		return table, nil
	}
	table, err := parseCron(expr, zone)
	if err == nil {
		parsedCrons.Add(key, table)
	}
	return table, err
}

type cronKey struct {
	expr string
	zone *time.Location
}

// Many schedules share few expressions, and parsing one costs more than firing it.
var parsedCrons, _ = lru.New[cronKey, Timetable](limits.CronCache) // it fails only for a size below one

func parseCron(expr string, zone *time.Location) (Timetable, error) {
	spec, err := readCron(expr)
	if err != nil {
		return nil, err
	}
	table := &wallClock{days: &spec.days, times: spec.times, zone: zone, fixed: spec.fixed}
	if _, ok := table.Next(cronProbe); ok {
		return table, nil
	}
	table.zone = time.UTC
	if _, ok := table.Next(cronProbe); ok {
		return nil, fmt.Errorf("%q never fires: clocks in %s skip all of its times", expr, zone)
	}
	return nil, fmt.Errorf("%q never fires: none of its months has such a day", expr)
}

type cronSpec struct {
	days  cronDays
	times clockFields
	fixed bool
}

func readCron(expr string) (*cronSpec, error) {
	fields, err := splitCron(expr)
	if err != nil {
		return nil, err
	}
	second, minute, hour, day, month, weekday := fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]
	spec := &cronSpec{fixed: !isWildcard(minute) && !isWildcard(hour)}
	spec.days.either = !isWildcard(day) && !isWildcard(weekday)
	for _, field := range []struct {
		list string
		add  func(item string) error
	}{
		{second, secondField.into(&spec.times.seconds)},
		{minute, minuteField.into(&spec.times.minutes)},
		{hour, hourField.into(&spec.times.hours)},
		{day, spec.days.addDate},
		{month, monthField.into(&spec.days.months)},
		{weekday, spec.days.addWeekday},
	} {
		for item := range strings.SplitSeq(field.list, ",") {
			if item == "" {
				return nil, fmt.Errorf("the list %q has an empty entry", field.list)
			}
			if err := field.add(item); err != nil {
				return nil, err
			}
		}
	}
	return spec, nil
}

func isWildcard(field string) bool { return field[0] == '*' || field[0] == '?' }

// splitCron returns the six fields, in lower case.
func splitCron(expr string) ([]string, error) {
	if len(expr) > limits.CronBytes {
		return nil, fmt.Errorf("the expression has %d bytes: the limit is %d", len(expr), limits.CronBytes)
	}
	text := tidy(expr)
	switch {
	case strings.HasPrefix(text, "tz="), strings.HasPrefix(text, "cron_tz="):
		return nil, errors.New("a zone does not go in the expression: set `timezone` instead")
	case strings.HasPrefix(text, "@every"):
		return nil, errors.New("@every is not a cron expression: use `every`, as in `every: 90s`")
	case text == "@reboot":
		return nil, errors.New("@reboot is not a cron expression: use `on_start: true`")
	case strings.HasPrefix(text, "@"):
		text = cronShorthands[text]
		if text == "" {
			return nil, fmt.Errorf("unknown shorthand %q: use @hourly, @daily, @weekly, @monthly or @yearly", expr)
		}
	}
	fields := strings.Fields(text)
	switch len(fields) {
	case 5:
		return append([]string{"0"}, fields...), nil
	case 6:
		return fields, nil
	}
	return nil, fmt.Errorf("%q has %d fields: it needs five (minute, hour, day, month, weekday), or six with seconds first", expr, len(fields))
}

// cronDays is the day, month and weekday fields.
type cronDays struct {
	months bitSet

	dates       bitSet
	beforeLast  bitSet // L and L-n
	nearWorkday bitSet // nW
	lastWorkday bool   // LW

	weekdays bitSet
	places   weekdayPlaces // 5#3 and 5L

	// either is set when one of the two day fields is enough.
	either bool
}

func (c *cronDays) has(day int64) bool {
	d := dateOf(day)
	if !c.months.has(int(d.month)) {
		return false
	}
	byWeekday := c.weekdays.has(int(d.weekday)) || c.places.has(d)
	if c.either {
		return byWeekday || c.hasDate(d)
	}
	return byWeekday && c.hasDate(d)
}

func (c *cronDays) hasDate(d date) bool {
	if c.dates.has(d.day) {
		return true
	}
	if c.beforeLast == 0 && c.nearWorkday == 0 && !c.lastWorkday {
		return false
	}
	length := d.monthLength()
	if c.beforeLast.has(length - d.day) {
		return true
	}
	targets := c.nearWorkday
	if c.lastWorkday {
		targets |= 1 << length
	}
	// A weekend date moves to the nearest weekday, but never out of its month.
	switch d.weekday {
	case time.Saturday, time.Sunday:
		return false
	case time.Monday:
		return targets.has(d.day) || targets.has(d.day-1) || d.day == 3 && targets.has(1)
	case time.Friday:
		return targets.has(d.day) || d.day < length && targets.has(d.day+1) || d.day+2 == length && targets.has(length)
	}
	return targets.has(d.day)
}

func (c *cronDays) addDate(item string) error {
	switch {
	case item == "l":
		c.beforeLast |= 1
	case item == "lw":
		c.lastWorkday = true
	case strings.HasPrefix(item, "l-"):
		n, err := strconv.ParseUint(item[2:], 10, 8)
		if err != nil || n > 30 {
			return dateField.invalid(item)
		}
		c.beforeLast |= 1 << n
	case strings.HasSuffix(item, "w"):
		n, ok := dateField.value(strings.TrimSuffix(item, "w"))
		if !ok {
			return dateField.invalid(item)
		}
		c.nearWorkday |= 1 << n
	default:
		return dateField.into(&c.dates)(item)
	}
	return nil
}

func (c *cronDays) addWeekday(item string) error {
	name, placeText, placed := strings.Cut(item, "#")
	if !placed && strings.HasSuffix(item, "l") {
		name, placeText, placed = strings.TrimSuffix(item, "l"), "l", true
	}
	if !placed {
		err := weekdayField.into(&c.weekdays)(item)
		if c.weekdays.has(7) {
			c.weekdays = c.weekdays&^(1<<7) | 1<<time.Sunday
		}
		return err
	}
	weekday, ok := weekdayField.value(name)
	place := strings.Index("l12345", placeText)
	if !ok || len(placeText) != 1 || place < 0 {
		return weekdayField.invalid(item)
	}
	c.places.add(time.Weekday(weekday%7), place)
	return nil
}
