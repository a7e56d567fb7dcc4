package catchup

import (
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/workflow"
)

const cachedExclusions = 256

type exclusionsKey struct {
	zone *time.Location
	// entries has each day or range, and the address of each calendar, which never changes.
	entries string
}

type readExclusions struct {
	*calendar.Exclusions
	// calendars keeps the addresses in the key from being used again.
	calendars []*workflow.Calendar
}

// Many schedules name the same few calendars, which can be long.
var recentExclusions, _ = lru.New[exclusionsKey, readExclusions](cachedExclusions) // it fails only for a size below one

func exclusionsOf(rules *workflow.Schedule, calendars func(string) *workflow.Calendar) (*calendar.Exclusions, error) {
	zone, err := calendar.Zone(rules.Timezone)
	if err != nil {
		return nil, err
	}
	var dates []string
	var read readExclusions
	var entries strings.Builder
	for _, entry := range rules.Except {
		if !calendar.IsCalendarName(entry) {
			dates = append(dates, entry)
			fmt.Fprintf(&entries, "%q", entry)
		} else if named := calendars(entry); named != nil {
			read.calendars = append(read.calendars, named)
			fmt.Fprintf(&entries, "%p", named)
		} else {
			return nil, fmt.Errorf("except: there is no calendar %s", entry)
		}
	}
	key := exclusionsKey{zone, entries.String()}
	if cached, found := recentExclusions.Get(key); found {
		return cached.Exclusions, nil
	}
	for _, named := range read.calendars {
		dates = append(dates, named.Dates...)
	}
	read.Exclusions, err = calendar.NewExclusions(dates, zone)
	if err == nil {
		recentExclusions.Add(key, read)
	}
	return read.Exclusions, err
}
