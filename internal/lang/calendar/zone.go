package calendar

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts that have no zone files
)

var (
	// loadedZones is keyed by the spelling that loaded, not the one asked for, so an
	// answer never depends on what was asked before.
	loadedZones sync.Map

	zoneShape = regexp.MustCompile(`^[\w+-]{1,32}(/[\w+-]{1,32}){0,2}$`)
	zoneWord  = regexp.MustCompile(`[a-z]+`)
	// hostZone matches what only some hosts have, or what differs between hosts.
	hostZone = regexp.MustCompile(`^(local|localtime|posixrules|(posix|right)/.*)$`)

	// irregularZoneWords are the words of zone names that are not simply capitalised.
	irregularZoneWords = map[string]string{
		"us": "US", "utc": "UTC", "uct": "UCT", "gmt": "GMT", "act": "ACT", "nsw": "NSW", "lhi": "LHI",
		"gb": "GB", "in": "IN", "of": "of", "es": "es", "au": "au", "mcmurdo": "McMurdo",
		"dumontdurville": "DumontDUrville", "comodrivadavia": "ComodRivadavia", "denoronha": "DeNoronha",
		"bajanorte": "BajaNorte", "bajasur": "BajaSur", "easterisland": "EasterIsland",
	}
)

// Zone returns the IANA zone of that name, in any letter case. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	name = strings.TrimSpace(name)
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	lower := strings.ToLower(name)
	if zones := clusterZones.Load(); zones != nil && zones.byKey[lower] != nil {
		return zones.byKey[lower], nil
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if hostZone.MatchString(lower) {
		return nil, fmt.Errorf("the time zone %q could differ from node to node: use an IANA name such as Europe/Berlin", name)
	}
	if zoneShape.MatchString(name) {
		spellings := []string{zoneWord.ReplaceAllStringFunc(lower, capitaliseZoneWord), strings.ToUpper(name), name}
		for _, spelling := range spellings {
			if zone, ok := loadedZones.Load(spelling); ok {
				return zone.(*time.Location), nil
			}
		}
		for _, spelling := range spellings {
			if zone, err := time.LoadLocation(spelling); err == nil {
				loadedZones.Store(spelling, zone)
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("unknown time zone %.80q: use an IANA name such as Europe/Berlin or America/New_York", name)
}

func capitaliseZoneWord(word string) string {
	if irregular, ok := irregularZoneWords[word]; ok {
		return irregular
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// stretch is the instants [start, end), through which a zone keeps one offset.
type stretch struct {
	start, end, offset int64
	// unseen is the lowest reading that the clock had not yet reached at start. It is
	// below start+offset after a gap, and above it while an hour repeats.
	unseen int64
}

// longestShift is more than any clock has been moved at once.
const longestShift = 25 * hourMillis

// stretches cuts the instants [from, to) at the zone's changes of offset.
func stretches(zone *time.Location, from, to int64) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		// Begin early, to learn whether from lies in a repeated hour or ends a gap.
		unseen := int64(firstInstant - 2*longestShift)
		for start := from - longestShift; start < to; {
			offset, end := offsetAt(zone, start)
			end = min(end, to)
			if start < from {
				end = min(end, from)
			} else if !yield(stretch{start: start, end: end, offset: offset, unseen: unseen}) {
				return
			}
			start, unseen = end, max(unseen, end+offset)
		}
	}
}

// offsetAt returns the zone's offset at an instant, and a later instant before which
// it does not change.
func offsetAt(zone *time.Location, instant int64) (offset, end int64) {
	local := time.UnixMilli(instant).In(zone)
	_, seconds := local.Zone()
	_, bound := local.ZoneBounds()
	switch {
	case bound.IsZero() || bound.Unix() > lastInstant/secondMillis: // later, it might not fit in milliseconds
		end = lastInstant + 2*longestShift
	case bound.After(local):
		end = bound.UnixMilli()
	default:
		// Past a zone's table, ZoneBounds ends a leap year one day early.
		end = (floorDiv(instant, dayMillis) + 1) * dayMillis
	}
	return int64(seconds) * secondMillis, end
}

// firstShowing returns the earliest instant at which the zone's clock shows the
// reading or a later one. time.Date promises nothing in a gap or a repeated hour.
func firstShowing(zone *time.Location, reading int64) int64 {
	for start := reading - longestShift; ; {
		offset, end := offsetAt(zone, start)
		if reading < end+offset {
			return max(start, reading-offset)
		}
		start = end
	}
}

func readingAt(zone *time.Location, instant int64) int64 {
	offset, _ := offsetAt(zone, instant)
	return instant + offset
}
