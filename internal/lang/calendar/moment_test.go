package calendar

import (
	"strings"
	"testing"
	"time"
)

func TestMomentSpellings(t *testing.T) {
	berlin := must(Zone("Europe/Berlin"))
	for want, spellings := range map[string][]string{
		"2027-03-01T08:00:00Z": {
			"2027-03-01T08:00:00Z", "2027-03-01t08:00z", "2027-03-01 09:00", " 2027-3-1  9:00:00\r\n", "2027/03/01 09:00",
			"2027-03-01T13:30+05:30", "2027-03-01 03:00 -0500", "2027-03-01 10:00 UTC+2", "2027-03-01 08:00 UTC",
			"1 March 2027 09:00", "March 1st, 2027 at 9am", "Mon, 01 Mar 2027 08:00:00 GMT", "01-MAR-2027 9:00 AM",
		},
		"2027-02-28T23:00:00Z":     {"2027-03-01", "2027.03.01", "20270301", "Mar 1, 2027", "1 mar 2027 12am"},
		"2027-12-25T11:00:00Z":     {"25/12/2027 12:00", "12/25/2027 12pm", "25.12.2027 12:00"},
		"2027-03-01T08:00:00.123Z": {"2027-03-01T08:00:00.123999999Z"},
		"2027-03-28T01:00:00Z":     {"2027-03-28 02:30"},
		"2027-10-31T00:30:00Z":     {"2027-10-31 02:30"},
	} {
		for _, text := range spellings {
			if got, err := ParseMoment(text, berlin); err != nil || stamp(got) != want {
				t.Errorf("%q = %s, %v; want %s", text, stamp(got), err, want)
			}
		}
	}
}

func TestMomentRefusalsNameTheCause(t *testing.T) {
	for text, part := range map[string]string{
		"01/02/2027":             "write 2027-02-01 for 1 February, or 2027-01-02 for 2 January",
		"2027-02-29":             "February 2027, which has 28 days",
		"2027-13-01":             "no month 13",
		"2027-03-01 24:00":       "no hour 24",
		"2027-03-01 09:60":       "no minute 60",
		"2027-03-01 13pm":        "1 to 12",
		"2027-03-01T09:00+25:00": "no offset",
		"Tue 1 March 2027":       "is a Monday",
		"0027-03-01":             "before 1900",
		"2027-03-01 09:00 EST":   "write a date as",
		"1 Smarch 2027":          "write a date as",
		"":                       "write a date as",
		strings.Repeat("1", 200): "too long",
	} {
		_, err := ParseMoment(text, time.UTC)
		wantError(t, text, err, part)
	}
}

func TestEndIncludesAWholeDay(t *testing.T) {
	for text, want := range map[string]string{
		"2027-04-03":       "2027-04-04T03:59:59.999Z", // its last hour repeats
		"2027-09-04":       "2027-09-05T03:59:59.999Z", // the next midnight is skipped
		"2027-06-01 00:00": "2027-06-01T04:00:00Z",
		"9999-12-31":       "9999-12-31T23:59:59.999Z",
	} {
		if got := stamp(must(ParseEnd(text, must(Zone("America/Santiago"))))); got != want {
			t.Errorf("%q = %s, want %s", text, got, want)
		}
	}
}

func TestUntil(t *testing.T) {
	berlin, now := must(Zone("Europe/Berlin")), utc("2027-03-27T11:00:00Z")
	for text, want := range map[string]string{
		"12:00:01":   "2027-03-27T11:00:01Z",
		"12:00":      "2027-03-28T10:00:00Z",
		"2:30 AM":    "2027-03-28T01:00:00Z",
		"12:00Z":     "2027-03-27T12:00:00Z",
		"2027-01-01": "2026-12-31T23:00:00Z",
	} {
		if got := stamp(must(ParseUntil(text, berlin, now))); got != want {
			t.Errorf("%q = %s, want %s", text, got, want)
		}
	}
	_, err := ParseUntil("25:00", berlin, now)
	wantError(t, "25:00", err, "no hour 25")
}

func TestZone(t *testing.T) {
	for name, want := range map[string]string{
		"": "UTC", "utc": "UTC", "europe/berlin": "Europe/Berlin", "AMERICA/NEW_YORK": "America/New_York",
		"us/eastern": "US/Eastern", "etc/gmt+5": "Etc/GMT+5", "america/port-au-prince": "America/Port-au-Prince",
	} {
		if zone, err := Zone(name); err != nil || zone.String() != want {
			t.Errorf("%q = %v, %v; want %s", name, zone, err, want)
		}
	}
	for name, part := range map[string]string{
		"Local": "node to node", "localtime": "node to node", "Europe": "unknown", "Europe/../UTC": "unknown", "+02:00": "unknown",
	} {
		_, err := Zone(name)
		wantError(t, name, err, part)
	}
}

func TestExclusions(t *testing.T) {
	merged := must(NewExclusions([]string{
		"2027-12-27", "2027-12-24 .. 2027-12-26", "Dec 25, 2027", "2027-06-01 09:00..2027-06-01 10:00",
	}, must(Zone("Europe/Berlin"))))
	for _, c := range []struct {
		set      *Exclusions
		at       string
		excluded bool
		through  string
	}{
		{merged, "2027-01-01T00:00:00Z", false, "2027-06-01T06:59:59.999Z"},
		{merged, "2027-06-01T08:00:00Z", true, "2027-06-01T08:00:00Z"},
		{merged, "2027-06-01T08:00:00.001Z", false, "2027-12-23T22:59:59.999Z"},
		{merged, "2027-12-23T23:00:00Z", true, "2027-12-27T22:59:59.999Z"},
		{merged, "2027-12-27T23:00:00Z", false, "9999-12-31T23:59:59.999Z"},
		{nil, "2027-12-25T00:00:00Z", false, "9999-12-31T23:59:59.999Z"},
	} {
		if excluded, through := c.set.At(utc(c.at)); excluded != c.excluded || stamp(through) != c.through {
			t.Errorf("At(%s) = %v, %s; want %v, %s", c.at, excluded, stamp(through), c.excluded, c.through)
		}
	}
	for entry, part := range map[string]string{
		"2027-12-26..2027-12-25": "ends before", "2027-12-26..": "both ends",
		"2027-12-26 09:00": "single moment", "2027-12-26..2027-12-32": "31 days",
	} {
		_, err := NewExclusions([]string{entry}, time.UTC)
		wantError(t, entry, err, part)
	}
}

func TestIsCalendarName(t *testing.T) {
	for entry, want := range map[string]bool{
		"holidays": true, "2027-holidays": true, "uk.bank_holidays": true, "may": true,
		"2027-12-25": false, "2027-02-30": false, "25-Dec-2027": false, "Dec 25, 2027": false, "2027-12-25T09": false, "a..b": false, "": false,
	} {
		if IsCalendarName(entry) != want {
			t.Errorf("%q: want %v", entry, want)
		}
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"2027-03-01T09:00:00.5+01:00", "Mon, 1 March 2027 at 9pm", "25/12/2027", "9:30 utc-3"} {
		f.Add(seed)
	}
	zone := must(Zone("America/Santiago"))
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseUntil(text, zone, cronProbe)
		if err != nil || got.Year() < 1900 {
			return
		}
		if again, err := ParseMoment(stamp(got), zone); err != nil || !again.Equal(got) {
			t.Errorf("%q = %s, which reads back as %s, %v", text, stamp(got), stamp(again), err)
		}
	})
}
