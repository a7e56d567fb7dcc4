// Package holidays turns an iCalendar file (RFC 5545) into a calendar of days off.
package holidays

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// defaultYears is how far either side of today the events that repeat are listed.
const defaultYears = 10

// Options choose among a file's events. A day is its midnight in UTC.
type Options struct {
	Today time.Time
	// From and Through are the first and last days to list, if not zero.
	From, Through time.Time
	// Zone is where events with times in UTC are meant. The default is the one that the file names.
	Zone *time.Location
	// Only and Except are looked for in an event's summary, categories and description, in any letter case.
	Only, Except []string
}

// Result is the days off in a file.
type Result struct {
	// Calendar has no name.
	Calendar workflow.Calendar
	// Titles has, for each of the dates, the events that fall on it.
	Titles []string
	Report importer.Report
}

// days is the days from first to last, both included.
type days struct{ first, last time.Time }

func (d days) String() string {
	if d.first.Equal(d.last) {
		return d.first.Format(time.DateOnly)
	}
	return d.first.Format(time.DateOnly) + ".." + d.last.Format(time.DateOnly)
}

type reader struct {
	Options
	Result
	// repeatsIn is the days over which a repeating event is listed.
	repeatsIn days
	// replaced holds the turns of repeating events for which another event stands.
	replaced map[turn]bool
	titles   map[days][]string
	// lastSingle is the last day of the events that do not repeat.
	lastSingle time.Time
}

type turn struct {
	uid string
	day time.Time
}

// Import reads the text of a file.
func Import(data []byte, options Options) (*Result, error) {
	file, err := parse(data)
	if err != nil {
		return nil, err
	}
	r := &reader{Options: options, replaced: map[turn]bool{}, titles: map[days][]string{}}
	year := options.Today.Year()
	r.repeatsIn = days{cmp.Or(r.From, yearEnd(year-defaultYears-1).AddDate(0, 0, 1)), cmp.Or(r.Through, yearEnd(year+defaultYears))}
	r.readHeading(file)
	for _, e := range file.Events() {
		if p := e.GetProperty(ics.ComponentPropertyRecurrenceId); p != nil {
			at, err := r.readTime(p, p.Value)
			if err != nil {
				return nil, fmt.Errorf("event %.80q: %w", titleOf(e), err)
			}
			r.replaced[turn{e.Id(), dayOf(at)}] = true
		}
	}
	for _, e := range file.Events() {
		if err := r.readEvent(e); err != nil {
			return nil, fmt.Errorf("event %.80q: %w", titleOf(e), err)
		}
	}
	if len(r.titles) == 0 {
		return &r.Result, errors.New("there is nothing to import: no event that was chosen covers a whole day")
	}
	for _, d := range slices.SortedFunc(maps.Keys(r.titles), func(a, b days) int { return cmp.Or(a.first.Compare(b.first), a.last.Compare(b.last)) }) {
		r.Calendar.Dates, r.Titles = append(r.Calendar.Dates, d.String()), append(r.Titles, strings.Join(r.titles[d], "; "))
	}
	r.Calendar.Through = workflow.Moment(r.knownThrough().Format(time.DateOnly))
	return &r.Result, nil
}

func yearEnd(year int) time.Time { return time.Date(year, time.December, 31, 0, 0, 0, 0, time.UTC) }

// knownThrough goes by the events that do not repeat, since a holiday that moves, like Easter, is listed
// year by year. A list that reaches the last quarter of a year is taken to cover that year.
func (r *reader) knownThrough() time.Time {
	switch {
	case !r.Through.IsZero() || r.lastSingle.Year() < limits.FirstYear || r.lastSingle.After(r.repeatsIn.last):
		return r.repeatsIn.last
	case r.lastSingle.Month() >= time.October:
		return yearEnd(r.lastSingle.Year())
	}
	return r.lastSingle
}

func (r *reader) add(d days, title string) error {
	if d.last.Before(r.From) || d.first.Year() < limits.FirstYear || !r.Through.IsZero() && d.first.After(r.Through) {
		return nil
	}
	if titles := r.titles[d]; len(titles) < mostTitles && !slices.Contains(titles, title) {
		r.titles[d] = append(titles, title)
	}
	if len(r.titles) > limits.ExceptEntries {
		return fmt.Errorf("a calendar holds at most %d dates; choose fewer years or fewer events", limits.ExceptEntries)
	}
	return nil
}

// mostTitles keeps the comment beside a date short.
const mostTitles = 3
