package calendar

import (
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

func TestStoredRulesShowTheHostsTimes(t *testing.T) {
	for _, name := range []string{"europe/berlin", "Europe/Dublin", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "Etc/GMT+5"} {
		spelling, rules, err := HostRules(name)
		if err != nil {
			t.Fatal(err)
		}
		host, err := time.LoadLocation(spelling)
		if err != nil {
			t.Fatal(err)
		}
		zones, err := (*Zones)(nil).With(spelling, rules)
		if err != nil {
			t.Fatal(err)
		}
		stored := zones.byKey[ZoneKey(name)]
		for at := time.Date(limits.FirstYear, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= limits.LastZoneYear; {
			_, change := offsetAt(host, at.UnixMilli())
			for _, instant := range []time.Time{at.Add(-time.Second), at} {
				if got, want := instant.In(stored).String(), instant.In(host).String(); got != want {
					t.Fatalf("%s: the stored rules show %s, and the host's %s", name, got, want)
				}
			}
			at = time.UnixMilli(change)
		}
	}
}
