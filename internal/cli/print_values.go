package cli

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// none fills a column that has no value, so that every row has as many words.
const none = "-"

func orNone(text string) string { return cmp.Or(text, none) }

// localTime prints a time in this machine's zone.
func localTime(t time.Time) string { return timeIn(t, time.Local) }

func timeIn(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return none
	}
	return t.In(zone).Format("2006-01-02 15:04:05 MST")
}

// zoneNamed returns a schedule's zone, or UTC if only the server knows it.
func zoneNamed(name string) *time.Location {
	zone, err := calendar.Zone(name)
	if err != nil {
		return time.UTC
	}
	return zone
}

// roughly prints a duration with the precision that a reader wants.
func roughly(d time.Duration) string {
	unit := time.Millisecond
	d = max(d, 0)
	switch {
	case d >= 24*time.Hour:
		unit = time.Hour
	case d >= time.Hour:
		unit = time.Minute
	case d >= time.Minute:
		unit = time.Second
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return workflow.Duration(d.Round(unit)).String()
}

// elapsed prints how long something took, or has taken so far.
func elapsed(started, ended time.Time) string {
	switch {
	case started.IsZero():
		return none
	case ended.IsZero():
		return roughly(time.Since(started))
	}
	return roughly(ended.Sub(started))
}

// fromNow prints "in 5m" or "5m ago".
func fromNow(t time.Time) string {
	if ahead := time.Until(t); ahead >= 0 {
		return "in " + roughly(ahead)
	}
	return roughly(time.Since(t)) + " ago"
}

// counted prints "1 run" or "2 runs".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// pairs returns "key=value" for each entry, in the order of the keys.
func pairs(values map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, key+"="+values[key])
	}
	return list
}

// shortName leaves out the default folder, as a user may.
func shortName(path string) string { return strings.TrimPrefix(path, workflow.DefaultFolder+"/") }

// collect reads a whole list into the form in which the API returns one page.
func collect[T any](items iter.Seq2[T, error]) (client.Page[T], error) {
	page := client.Page[T]{Items: []T{}}
	for item, err := range items {
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// largestPage reads a whole list in the fewest requests.
var largestPage = client.PageOptions{Limit: limits.PageItems}

// brief shortens users' text to what fits a column.
func brief(text string) string {
	const longest = 100
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	if letters := []rune(first); len(letters) > longest {
		first, more = string(letters[:longest]), true
	}
	if more {
		return first + "..."
	}
	return first
}

// someOf lists the first few names and counts the rest.
func someOf(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		return fmt.Sprintf("%s,+%d", strings.Join(names[:shown], ","), len(names)-shown)
	}
	return orNone(strings.Join(names, ","))
}
