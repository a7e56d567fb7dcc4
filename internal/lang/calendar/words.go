package calendar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DescribeCron puts a common expression into words. Any other comes back as "cron"
// and its fields.
func DescribeCron(expr string) string {
	if spec, err := readCron(expr); err == nil {
		days, daysOK := spec.days.words()
		if times, ok := spec.times.listWords(); ok && daysOK {
			return times + " " + days
		}
		if times, ok := spec.times.intervalWords(); ok && daysOK {
			return strings.TrimSuffix(times+" "+days, " every day")
		}
	}
	return "cron " + strings.Join(strings.Fields(expr), " ")
}

// mostListed is how many times or dates still read better than the expression.
const mostListed = 4

func (c clockFields) listWords() (string, bool) {
	n := c.before(dayMillis)
	if n > mostListed {
		return "", false
	}
	var times []string
	for i := range n {
		times = append(times, clockText(c.nth(i)))
	}
	return "at " + listed(times), true
}

func (c clockFields) intervalWords() (string, bool) {
	seconds, minutes, hours := c.seconds.evenStep(60), c.minutes.evenStep(60), c.hours.evenStep(24)
	switch {
	case hours == 1 && minutes == 1 && seconds > 0 && seconds < 60:
		return everyWords(seconds, "second"), true
	case seconds != 60:
		return "", false
	case hours == 1 && minutes > 0 && minutes < 60:
		return everyWords(minutes, "minute"), true
	case hours > 0 && minutes == 60:
		return everyWords(hours, "hour"), true
	case hours > 0 && c.minutes.size() == 1:
		return fmt.Sprintf("%s at :%02d", everyWords(hours, "hour"), c.minutes.nth(0)), true
	}
	return "", false
}

// evenStep returns n if the set is exactly the multiples of n, and n divides the
// cycle, so that the gap is the same across the cycle's end. Otherwise it returns 0.
func (b bitSet) evenStep(cycle int) int {
	if cycle%int(b.size()) != 0 {
		return 0
	}
	step := cycle / int(b.size())
	for n := 0; n < cycle; n += step {
		if !b.has(n) {
			return 0
		}
	}
	return step
}

func (c *cronDays) words() (string, bool) {
	if c.either || c.beforeLast > 1 || c.nearWorkday != 0 || c.lastWorkday || c.places != (weekdayPlaces{}) {
		return "", false
	}
	anyDate, anyWeekday, anyMonth := c.dates.size() == 31, c.weekdays.size() == 7, c.months.size() == 12
	switch {
	case anyDate && anyMonth && anyWeekday:
		return "every day", true
	case anyDate && anyMonth:
		return "on " + weekdayWords(c.weekdays), true
	case !anyWeekday || c.dates.size() > mostListed:
		return "", false
	}
	var dates []string
	for i := range c.dates.size() {
		dates = append(dates, ordinal(int(c.dates.nth(i))))
	}
	if c.beforeLast != 0 {
		dates = append(dates, "last day")
	}
	switch {
	case anyMonth:
		return "on the " + listed(dates) + " of every month", true
	case c.months.size() == 1:
		return "on the " + listed(dates) + " of " + time.Month(c.months.nth(0)).String(), true
	}
	return "", false
}

func weekdayWords(weekdays bitSet) string {
	if weekdays == 0b0111110 {
		return "weekdays"
	}
	var names []string
	for i := 1; i <= 7; i++ {
		if weekdays.has(i % 7) {
			names = append(names, time.Weekday(i%7).String())
		}
	}
	return listed(names)
}

// Describe puts the repeat into words. The caller spells the in-day interval.
func (r Repeat) Describe(interval string) string {
	words := everyWords(r.Days, "day")
	switch {
	case r.Weeks != 0:
		words = everyWords(r.Weeks, "week")
	case r.Months != 0:
		words = everyWords(r.Months, "month")
	}
	if len(r.On) > 0 {
		days := make([]string, len(r.On))
		for i, entry := range r.On {
			days[i] = dayWords(tidy(entry))
		}
		words += " on " + listed(days)
	}
	if r.Every == 0 {
		return words + timeWords(" at ", r.At)
	}
	return words + ", every " + interval + timeWords(" from ", r.At) + timeWords(" until ", r.Until)
}

func dayWords(entry string) string {
	if nth, ok := readNthWorkday(entry); ok {
		return nth.String()
	}
	if weekday, ok := weekdayNamed(entry); ok {
		return weekday.String()
	}
	if match := dateEntry.FindStringSubmatch(entry); match != nil {
		return "the " + ordinal(digits(match[1]))
	}
	place, rest, _ := strings.Cut(entry, " ")
	if weekday, ok := weekdayNamed(rest); ok {
		return "the " + place + " " + weekday.String()
	}
	return "the " + place + " day"
}

func timeWords(preposition, text string) string {
	if text == "" {
		return ""
	}
	if t, err := readTimeOfDay(text); err == nil {
		text = clockText(t)
	}
	return preposition + text
}

func everyWords(n int, unit string) string {
	if n == 1 {
		return "every " + unit
	}
	return fmt.Sprintf("every %d %ss", n, unit)
}

func ordinal(day int) string {
	suffix := "th"
	if last := day % 10; last >= 1 && last <= 3 && !slices.Contains([]int{11, 12, 13}, day) {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(day) + suffix
}

func listed(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
