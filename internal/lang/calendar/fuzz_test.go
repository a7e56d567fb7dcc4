package calendar

import (
	"testing"
	"time"
)

// plausibleAround reports whether, as in a host's zone files, no offset near a time is extreme and the changes are in order and apart.
func plausibleAround(at time.Time) bool {
	const day = 24 * time.Hour
	start, end := at.ZoneBounds()
	for near := at.Add(-4 * day); near.Before(at.Add(4 * day)); near = near.Add(time.Hour) {
		from, to := near.ZoneBounds()
		_, offset := near.Zone()
		inOrder := from.Equal(start) && to.Equal(end) || to.Equal(start) || from.Equal(end)
		if !inOrder || offset > 14*3600 || offset < -10*3600 || !to.IsZero() && to.Sub(from) < 9*day {
			return false
		}
	}
	return true
}

func FuzzAnInstantLiesInItsDateUnderAnyZoneRulesAndDayStart(f *testing.F) {
	for _, name := range []string{"Europe/Berlin", "Pacific/Apia", "Asia/Tokyo"} {
		_, rules, err := HostRules(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(rules, "02:30", uint32(1325239200))
	}
	f.Fuzz(func(t *testing.T, rules []byte, starts string, seconds uint32) {
		zones, err := (*Zones)(nil).With("Any/Where", rules)
		if err != nil {
			return
		}
		zone, at := zones.Find("any/where"), time.Unix(int64(seconds), 0)
		days, err := NewDays(zone, starts)
		if err != nil {
			return
		}
		date := days.Of(at) // which must return under any rules
		if plausibleAround(at.In(zone)) && (days.Start(date).After(at) || !days.Start(date+1).After(at)) {
			t.Errorf("%s has the date %s, which lasts from %s to %s", at.In(zone), date, days.Start(date), days.Start(date+1))
		}
	})
}

func FuzzADeadlineIsATimeOfDay(f *testing.F) {
	f.Add("06:00")
	f.Add("23:59:59")
	f.Fuzz(func(t *testing.T, text string) {
		_, badDeadline := UTCDays.DailyAt(text)
		days, badStart := NewDays(time.UTC, text)
		if text != "" && (badDeadline == nil) != (badStart == nil) || badStart == nil && (days.Starts() < 0 || days.Starts() >= 24*time.Hour) {
			t.Errorf("%q is %s into the day: %v, %v", text, days.Starts(), badDeadline, badStart)
		}
	})
}
