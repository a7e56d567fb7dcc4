package calendar

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	nameShape = regexp.MustCompile(`^[\pL\d_.-]*\pL[\pL\d_.-]*$`)
	// dateShape matches the dates, right or wrong, that nameShape would also match.
	dateShape = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?t.*|(\d\d?(st|nd|rd|th)?|\d{4})[-.](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-.]\d+)$`)
)

// IsCalendarName reports whether an entry of `except` names a calendar, rather than
// being a day or a range. A name has a letter and is not shaped like a date.
func IsCalendarName(entry string) bool {
	entry = tidy(entry)
	return nameShape.MatchString(entry) && !strings.Contains(entry, "..") && !dateShape.MatchString(entry)
}

// Exclusions is the times at which a schedule does not fire. It is immutable, and nil
// excludes nothing.
type Exclusions struct {
	spans []span // sorted; no two touch
}

// span is the instants from first to last, both included.
type span struct{ first, last int64 }

// NewExclusions reads days, and inclusive ranges "from..to" of days or moments. The
// caller replaces names of calendars by their entries first.
func NewExclusions(entries []string, zone *time.Location) (*Exclusions, error) {
	spans := make([]span, 0, len(entries))
	for _, entry := range entries {
		s, err := readSpan(entry, zone)
		if err != nil {
			return nil, err
		}
		if s.first <= s.last { // a zone can skip a whole day
			spans = append(spans, s)
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var merged []span
	for _, s := range spans {
		if n := len(merged); n > 0 && s.first <= merged[n-1].last+1 {
			merged[n-1].last = max(merged[n-1].last, s.last)
		} else {
			merged = append(merged, s)
		}
	}
	return &Exclusions{spans: merged}, nil
}

func readSpan(entry string, zone *time.Location) (span, error) {
	fromText, toText, ranged := strings.Cut(entry, "..")
	if ranged && (strings.TrimSpace(fromText) == "" || strings.TrimSpace(toText) == "") {
		return span{}, fmt.Errorf("the range %.80q needs both ends, as in 2027-12-24..2027-12-26", entry)
	}
	from, err := readMoment(fromText)
	if err != nil {
		return span{}, err
	}
	if !ranged {
		if !from.wholeDay {
			return span{}, fmt.Errorf("%q is a single moment: give a whole day, or a range written from..to", entry)
		}
		return span{from.first(zone), from.last(zone)}, nil
	}
	to, err := readMoment(toText)
	if err != nil {
		return span{}, err
	}
	s := span{from.first(zone), to.last(zone)}
	if s.last < s.first {
		return span{}, fmt.Errorf("the range %q ends before it begins", entry)
	}
	return s, nil
}

// At reports whether t is excluded, and the last millisecond through which that stays
// so, which is the end of the year 9999 if it never changes.
func (e *Exclusions) At(t time.Time) (excluded bool, through time.Time) {
	if e == nil {
		return false, timeOf(lastInstant)
	}
	instant := instantOf(t)
	i, _ := slices.BinarySearchFunc(e.spans, instant, func(s span, instant int64) int { return cmp.Compare(s.last, instant) })
	switch {
	case i == len(e.spans):
		return false, timeOf(lastInstant)
	case instant < e.spans[i].first:
		return false, timeOf(e.spans[i].first - 1)
	}
	return true, timeOf(e.spans[i].last)
}
