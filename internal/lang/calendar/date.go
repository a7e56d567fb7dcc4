package calendar

import (
	"strings"
	"time"
)

// date is a day of the Gregorian calendar, in no zone.
type date struct {
	year    int
	month   time.Month
	day     int
	weekday time.Weekday
}

func dateOf(day int64) date {
	t := timeOf(day * dayMillis)
	year, month, dayOfMonth := t.Date()
	return date{year: year, month: month, day: dayOfMonth, weekday: t.Weekday()}
}

func (d date) monthLength() int {
	return time.Date(d.year, d.month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// weekdayPlaces holds, for each weekday, which of its turns in a month are picked:
// 1 to 5, or lastPlace.
type weekdayPlaces [7]uint8

const lastPlace = 0

func (p *weekdayPlaces) add(weekday time.Weekday, place int) { p[weekday] |= 1 << place }

func (p *weekdayPlaces) has(d date) bool {
	places := bitSet(p[d.weekday])
	return places.has((d.day+6)/7) || places.has(lastPlace) && d.day+7 > d.monthLength()
}

// abbreviates reports whether word is name, or at least its first three letters.
func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// weekdayNamed reads an English weekday, whole or cut to three letters or more.
func weekdayNamed(word string) (time.Weekday, bool) {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if abbreviates(word, weekday.String()) {
			return weekday, true
		}
	}
	return 0, false
}

func monthNamed(word string) (time.Month, bool) {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return month, true
		}
	}
	return 0, false
}

// tidy lowers the case of text and leaves one space between its words.
func tidy(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}
