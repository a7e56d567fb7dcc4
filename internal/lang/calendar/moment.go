package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

// ParseMoment reads a date with an optional time and offset. Without an offset it is
// read in zone: a skipped time is the end of its gap, a repeated one its first pass.
func ParseMoment(text string, zone *time.Location) (time.Time, error) {
	m, err := readMoment(text)
	if err != nil {
		return time.Time{}, err
	}
	return timeOf(m.first(zone)), nil
}

// ParseEnd is like ParseMoment, but a bare date is the last millisecond of that day.
func ParseEnd(text string, zone *time.Location) (time.Time, error) {
	m, err := readMoment(text)
	if err != nil {
		return time.Time{}, err
	}
	return timeOf(m.last(zone)), nil
}

// ParseUntil is like ParseMoment, but also takes a time of day, which means its next
// occurrence after now.
func ParseUntil(text string, zone *time.Location, now time.Time) (time.Time, error) {
	match := clockAlone.FindStringSubmatch(tidy(text))
	if match == nil {
		return ParseMoment(text, zone)
	}
	m, err := readClock(match[1], match[2])
	if err != nil {
		return time.Time{}, fmt.Errorf("%.80q is not a time of day: %w", text, err)
	}
	if m.zone != nil {
		zone = m.zone
	}
	everyDay := wallClock{days: daily{period: 1}, times: singleTime(m.reading), zone: zone, fixed: true}
	next, ok := everyDay.Next(now)
	if !ok {
		return time.Time{}, fmt.Errorf("%.80q does not come again before the year 10000", text)
	}
	return next, nil
}

// moment is a date and time as written.
type moment struct {
	reading  int64
	zone     *time.Location // nil unless an offset was written
	wholeDay bool
}

func (m moment) first(zone *time.Location) int64 {
	if m.zone != nil {
		zone = m.zone
	}
	return min(firstShowing(zone, m.reading), lastInstant)
}

func (m moment) last(zone *time.Location) int64 {
	if m.wholeDay {
		return min(firstShowing(zone, m.reading+dayMillis)-1, lastInstant)
	}
	return m.first(zone)
}

func (m moment) readingIn(zone *time.Location) int64 {
	if m.zone == nil {
		return m.reading
	}
	return readingAt(zone, m.first(zone))
}

const (
	clockPattern  = `(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?|\d{1,2} ?[ap]m)`
	offsetPattern = `(?: ?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?))?`
)

var (
	clockAlone   = regexp.MustCompile(`^` + clockPattern + offsetPattern + `$`)
	dateAndClock = regexp.MustCompile(`^(.*\d)(?:t|,? (?:at )?)` + clockPattern + offsetPattern + `$`)
	clockParts   = regexp.MustCompile(`^(\d+):?(\d*):?(\d*)[.,]?(\d*) ?([ap]m)?$`)
	offsetParts  = regexp.MustCompile(`([+-])(\d\d?):?(\d\d)?$`)

	leadingWord = regexp.MustCompile(`^([a-z]+),? (.*)$`)
	yearFirst   = regexp.MustCompile(`^(\d{4})[-/.](\d\d?|[a-z]+)[-/.](\d\d?)$`)
	compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)$`)
	dayFirst    = regexp.MustCompile(`^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]([a-z]+)\.?,?[ /-](\d{4})$`)
	monthFirst  = regexp.MustCompile(`^([a-z]+)\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})$`)
	yearLast    = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4})$`)

	errNotDate = errors.New("write a date as 2027-03-01, and a time as 2027-03-01T09:00, with Z or an offset such as +01:00 if wanted")
)

func readMoment(text string) (moment, error) {
	if len(text) > limits.MomentBytes {
		return moment{}, fmt.Errorf("a date or time of %d bytes is too long: the limit is %d", len(text), limits.MomentBytes)
	}
	m, dateText := moment{wholeDay: true}, tidy(text)
	var err error
	if match := dateAndClock.FindStringSubmatch(dateText); match != nil {
		dateText = match[1]
		m, err = readClock(match[2], match[3])
		if err != nil {
			return moment{}, fmt.Errorf("cannot read %q: %w", text, err)
		}
	}
	midnight, err := readDate(dateText)
	if err != nil {
		return moment{}, fmt.Errorf("cannot read %q: %w", text, err)
	}
	m.reading += midnight.UnixMilli()
	return m, nil
}

// readDate reads a tidy date, which may begin with its weekday.
func readDate(text string) (time.Time, error) {
	if match := leadingWord.FindStringSubmatch(text); match != nil {
		if weekday, ok := weekdayNamed(match[1]); ok {
			midnight, err := readBareDate(match[2])
			if err == nil && midnight.Weekday() != weekday {
				err = fmt.Errorf("that day is a %s, not a %s", midnight.Weekday(), weekday)
			}
			return midnight, err
		}
	}
	return readBareDate(text)
}

func readBareDate(text string) (time.Time, error) {
	for _, order := range []struct {
		shape            *regexp.Regexp
		year, month, day int
	}{{yearFirst, 1, 2, 3}, {compactDate, 1, 2, 3}, {dayFirst, 3, 2, 1}, {monthFirst, 3, 1, 2}} {
		if match := order.shape.FindStringSubmatch(text); match != nil {
			month, named := monthNamed(match[order.month])
			if !named {
				if match[order.month][0] > '9' {
					return time.Time{}, errNotDate
				}
				month = time.Month(digits(match[order.month]))
			}
			return checkedDate(digits(match[order.year]), month, digits(match[order.day]))
		}
	}
	match := yearLast.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, errNotDate
	}
	a, b, year := digits(match[1]), digits(match[2]), digits(match[3])
	if a != b && min(a, b) >= 1 && max(a, b) <= 12 {
		return time.Time{}, fmt.Errorf("the date is ambiguous: write %d-%02d-%02d for %d %s, or %d-%02d-%02d for %d %s",
			year, b, a, a, time.Month(b), year, a, b, b, time.Month(a))
	}
	return checkedDate(year, time.Month(min(a, b)), max(a, b))
}

func checkedDate(year int, month time.Month, day int) (time.Time, error) {
	switch length := (date{year: year, month: month}).monthLength(); {
	case year < limits.FirstYear:
		return time.Time{}, fmt.Errorf("the year %d is before %d", year, limits.FirstYear)
	case month < time.January || month > time.December:
		return time.Time{}, fmt.Errorf("there is no month %d", month)
	case day < 1 || day > length:
		return time.Time{}, fmt.Errorf("there is no day %d in %s %d, which has %d days", day, month, year, length)
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC), nil
}

// readClock reads what clockPattern and offsetPattern matched, as a moment of day zero.
func readClock(clock, offset string) (moment, error) {
	parts := clockParts.FindStringSubmatch(clock)
	hour, minute, second, half := digits(parts[1]), digits(parts[2]), digits(parts[3]), parts[5]
	switch {
	case half != "" && (hour < 1 || hour > 12):
		return moment{}, fmt.Errorf("with %s, hours run from 1 to 12", half)
	case hour > 23:
		return moment{}, fmt.Errorf("there is no hour %d: a day runs from 00:00 to 23:59:59", hour)
	case minute > 59:
		return moment{}, fmt.Errorf("there is no minute %d", minute)
	case second > 59:
		return moment{}, fmt.Errorf("there is no second %d", second)
	case half == "am":
		hour %= 12
	case half == "pm":
		hour = hour%12 + 12
	}
	millis := digits((parts[4] + "000")[:3])
	m := moment{reading: int64(hour*hourMillis + minute*minuteMillis + second*secondMillis + millis)}
	if offset == "" {
		return m, nil
	}
	m.zone = time.UTC
	if parts := offsetParts.FindStringSubmatch(offset); parts != nil {
		hours, minutes := digits(parts[2]), digits(parts[3])
		if hours > 23 || minutes > 59 {
			return moment{}, fmt.Errorf("there is no offset %s", offset)
		}
		seconds := hours*3600 + minutes*60
		if parts[1] == "-" {
			seconds = -seconds
		}
		m.zone = time.FixedZone("", seconds)
	}
	return m, nil
}

// readTimeOfDay returns milliseconds since midnight.
func readTimeOfDay(text string) (int64, error) {
	match := clockAlone.FindStringSubmatch(tidy(text))
	switch {
	case match == nil:
		return 0, fmt.Errorf("%.80q is not a time of day: write HH:MM or HH:MM:SS, as in 09:30", text)
	case match[2] != "":
		return 0, fmt.Errorf("%.80q has an offset: leave it out and set `timezone`", text)
	}
	m, err := readClock(match[1], "")
	if err != nil {
		return 0, fmt.Errorf("%.80q is not a time of day: %w", text, err)
	}
	return m.reading, nil
}

// clockText writes a time of day, with seconds only if it has some.
func clockText(t int64) string {
	if t%minuteMillis == 0 {
		return timeOf(t).Format("15:04")
	}
	return timeOf(t).Format("15:04:05.999")
}
