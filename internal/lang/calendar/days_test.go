package calendar

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// The walk knows only what the clock shows each quarter of an hour: the date is the latest that it has reached.
func TestDaysAgreeWithAWalkThroughChangesOfTheClock(t *testing.T) {
	zones := strings.Fields(`UTC Europe/Berlin America/New_York America/Sao_Paulo America/Havana Australia/Lord_Howe
		Pacific/Apia Pacific/Chatham Asia/Kathmandu Africa/Casablanca America/St_Johns Antarctica/Troll Asia/Beirut`)
	const step = 15 * time.Minute
	random, changes := rand.New(rand.NewPCG(15, 1)), 0
	for trial := range 600 {
		zone, err := Zone(zones[random.IntN(len(zones))])
		if err != nil {
			t.Fatal(err)
		}
		around := time.Date(2012+random.IntN(30), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, time.UTC)
		if trial == 0 {
			zone, _ = Zone("Pacific/Apia") // it had no 30 December 2011
			around = time.Date(2011, time.December, 1, 0, 0, 0, 0, time.UTC)
		}
		if _, change := around.In(zone).ZoneBounds(); !change.IsZero() {
			around, changes = change.Truncate(step), changes+1
		}
		// Clocks change in the small hours, so most trials begin the day there.
		starts := time.Duration(random.IntN([]int{17, 17, 96}[trial%3])) * step
		days, err := NewDays(zone, time.Time{}.Add(starts).Format("15:04"))
		if err != nil {
			t.Fatal(err)
		}
		reached := ""
		for at := around.Add(-50 * time.Hour); at.Before(around.Add(50 * time.Hour)); at = at.Add(step) {
			shown, _ := time.Parse(time.DateTime, at.In(zone).Format(time.DateTime))
			before := reached
			reached = max(reached, shown.Add(-starts).Format(time.DateOnly))
			date := days.Of(at)
			if date.String() != reached || days.Of(at.Add(step-time.Millisecond)) != date {
				t.Fatalf("%s, from %s: %s is on %s, and the walk says %s", zone, starts, at.In(zone), date, reached)
			}
			if before != "" && before != reached && !days.Start(date).Equal(at) {
				t.Fatalf("%s, from %s: %s begins at %s, and the walk says %s", zone, starts, date, days.Start(date), at.UTC())
			}
		}
	}
	if changes < 300 {
		t.Fatalf("only %d trials had a change of the clock", changes)
	}
}

func TestADateIsReadAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{"2027-03-01", " 2027/3/1\r", "20270301", "1 March 2027", "MON, Mar 1st 2027"} {
		if date, err := ParseDate(text); err != nil || date.String() != "2027-03-01" {
			t.Errorf("%q: %s, %v", text, date, err)
		}
	}
	for text, want := range map[string]string{"2027-03-01T06:00": "time of day", "01/03/2027": "ambiguous", "2027-02-30": "no day 30", "": "2027-03-01"} {
		if _, err := ParseDate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func FuzzADateReadsBackAsWritten(f *testing.F) {
	for _, text := range []string{"2027-03-01", "1 March 2027", "20270301", "2027/3/1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if date, err := ParseDate(text); err == nil {
			if again, err := ParseDate(date.String()); again != date {
				t.Fatalf("%q came back as %q, %v", date, again, err)
			}
		}
	})
}
