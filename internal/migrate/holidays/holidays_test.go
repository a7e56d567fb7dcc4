package holidays

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// file makes a calendar of events, whose lines are parted by spaces.
func file(events ...string) string {
	text := "BEGIN:VCALENDAR\r\nVERSION:2.0\r\n"
	for _, e := range events {
		text += "BEGIN:VEVENT\r\n" + strings.ReplaceAll(e, " ", "\r\n") + "\r\nEND:VEVENT\r\n"
	}
	return text + "END:VCALENDAR\r\n"
}

func TestEventsBecomeDays(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	years := Options{From: yearEnd(2026).Add(day), Through: yearEnd(2029)}
	const christmas = "DTSTART;VALUE=DATE:20271225"
	for _, c := range []struct {
		name, file string
		options    Options
		want       string
	}{
		{"the end is not included", file(christmas + " DTEND;VALUE=DATE:20271226"), Options{}, "[2027-12-25] 2027-12-31"},
		{"an end equal to the start", file(christmas + " DTEND;VALUE=DATE:20271225"), Options{}, "[2027-12-25] 2027-12-31"},
		{"several days", file("DTSTART:20271230 DTEND:20280103"), Options{}, "[2027-12-30..2028-01-02] 2028-01-02"},
		{"an empty rule", file(christmas + " RRULE:"), Options{}, "[2027-12-25] 2027-12-31"},
		{"two files joined", file(christmas) + file("DTSTART:20271226"), Options{}, "[2027-12-25 2027-12-26] 2027-12-31"},
		{"a duration", file(christmas + " DURATION:P2D"), Options{}, "[2027-12-25..2027-12-26] 2027-12-31"},
		{"saved in other ways", "\ufeff\n" + strings.ToLower(strings.ReplaceAll(file(christmas), "\r", "")) + "\n", Options{}, "[2027-12-25] 2027-12-31"},
		{"lines that end in CR", strings.ReplaceAll(file(christmas), "\n", ""), Options{}, "[2027-12-25] 2027-12-31"},
		{"yearly, from long ago", file("DTSTART:16010704 RRULE:FREQ=YEARLY"), years, "[2027-07-04 2028-07-04 2029-07-04] 2029-12-31"},
		{"by weekday", file("DTSTART:20001123 DTEND:20001125 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;UNTIL=20281123;"), years,
			"[2027-11-25..2027-11-26 2028-11-23..2028-11-24] 2029-12-31"},
		{"turns left out, added and moved", file("UID:a "+christmas+" RRULE:FREQ=YEARLY EXDATE;VALUE=DATE:20281225 RDATE:20280301", "UID:a RECURRENCE-ID:20271225 DTSTART:20271227"),
			years, "[2027-12-27 2028-03-01 2029-12-25] 2029-12-31"},
		{"single events bound what is known", file("DTSTART:20270326", "DTSTART:20360101 RRULE:FREQ=YEARLY"), Options{}, "[2027-03-26 2036-01-01 2037-01-01] 2027-03-26"},
		{"local midnights", file("DTSTART;TZID=Anywhere:20271225T000000 DTEND;TZID=Anywhere:20271225T235900"), Options{}, "[2027-12-25] 2027-12-31"},
		{"midnights in UTC", file("DTSTART:20271224T230000Z DTEND:20271225T230000Z"), Options{Zone: berlin}, "[2027-12-25] 2027-12-31"},
		{"Outlook's", file("DTSTART:20271225T050000Z DTEND:20271226T050000Z X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"), Options{}, "[2027-12-25] 2027-12-31"},
		{"what is no day off", file(christmas, christmas, "DTSTART:20271224T130000 DTEND:20271224T160000", "DTSTART:20270214 DESCRIPTION:Observance", "DTSTART:20270501 STATUS:CANCELLED"),
			Options{}, "[2027-12-25] 2027-12-31"},
		{"chosen by words", file(christmas+" CATEGORIES:Bank", "DTSTART:20270102 SUMMARY:Scottish-bank", "DTSTART:20270214"),
			Options{Only: []string{"BANK"}, Except: []string{"scot"}}, "[2027-12-25] 2027-12-31"},
		{"cut short", strings.TrimSuffix(file(christmas), "END:VCALENDAR\r\n"), Options{}, "may have been cut short"},
		{"a web page", "<html>", Options{}, "not an iCalendar file"},
		{"no such day", file("SUMMARY:Leap DTSTART:20270229"), Options{}, `event "Leap": DTSTART: "20270229" is not a date`},
		{"too many", file("DTSTART:20000101 RRULE:FREQ=DAILY"), Options{Through: yearEnd(2100)}, "at most 10000 dates"},
		{"every second", file(christmas + " RRULE:FREQ=SECONDLY"), Options{}, "repeats within a day"},
	} {
		c.options.Today = yearEnd(2027)
		result, err := Import([]byte(c.file), c.options)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%v %s", result.Calendar.Dates, result.Calendar.Through)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
