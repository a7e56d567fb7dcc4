package holidays

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"github.com/teambition/rrule-go"

	"github.com/reprise/reprise/internal/migrate/importer"
)

const day = 24 * time.Hour

func dayOf(t time.Time) time.Time { return t.Truncate(day) }

func (r *reader) readEvent(e *ics.VEvent) error {
	if !r.chosen(e) {
		return nil
	}
	title := titleOf(e)
	start, end, err := r.bounds(e)
	if err != nil {
		return err
	}
	// Some programs end a whole day at 23:59.
	whole := days{dayOf(start.Add(day - 1)), dayOf(end.Add(time.Minute)).Add(-day)}
	if whole.last.Before(whole.first) {
		r.Report.Addf(importer.Dropped, title, "it covers no whole day (for times in UTC, see --timezone)")
		return nil
	}
	starts, repeats, err := r.turns(e, dayOf(start))
	if err != nil {
		return err
	}
	if !repeats && whole.last.After(r.lastSingle) {
		r.lastSingle = whole.last
	}
	for _, at := range starts {
		later := int((at.Unix() - dayOf(start).Unix()) / int64(day.Seconds()))
		if err := r.add(days{whole.first.AddDate(0, 0, later), whole.last.AddDate(0, 0, later)}, title); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) chosen(e *ics.VEvent) bool {
	description := valueOf(e, ics.ComponentPropertyDescription)
	text := strings.ToLower(titleOf(e) + "\n" + valueOf(e, ics.ComponentPropertyCategories) + "\n" + description)
	mentions := func(words string) bool { return strings.Contains(text, strings.ToLower(words)) }
	switch {
	case strings.EqualFold(valueOf(e, ics.ComponentPropertyStatus), string(ics.ObjectStatusCancelled)), slices.ContainsFunc(r.Except, mentions):
		return false
	case len(r.Only) > 0:
		return slices.ContainsFunc(r.Only, mentions)
	case strings.HasPrefix(description, "Observance"): // as Google marks a day on which people work
		r.Report.Addf(importer.Dropped, titleOf(e), "it is marked as an observance, not a holiday")
		return false
	}
	return true
}

var wholeDuration = regexp.MustCompile(`^\+?P(?:(\d{1,3})W)?(?:(\d{1,4})D)?(?:T(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,8})S)?)?$`)

// bounds returns what the local clock shows when an event begins, and when it is over.
func (r *reader) bounds(e *ics.VEvent) (start, end time.Time, err error) {
	begins := e.GetProperty(ics.ComponentPropertyDtStart)
	if begins == nil {
		return start, end, errors.New("it has no DTSTART")
	}
	start, err = r.readTime(begins, begins.Value)
	if err != nil {
		return start, end, err
	}
	end = start
	if ends := e.GetProperty(ics.ComponentPropertyDtEnd); ends != nil {
		end, err = r.readTime(ends, ends.Value)
	} else if text := valueOf(e, ics.ComponentPropertyDuration); text != "" {
		parts := wholeDuration.FindStringSubmatch(strings.ToUpper(text))
		if parts == nil {
			return start, end, fmt.Errorf("DURATION: %.40q is not a length such as P1D", text)
		}
		for i, unit := range []time.Duration{7 * day, day, time.Hour, time.Minute, time.Second} {
			n, _ := strconv.Atoi(parts[i+1]) // a part that is left out is zero
			end = end.Add(time.Duration(n) * unit)
		}
	}
	if err == nil && end.Before(start) {
		err = errors.New("it ends before it begins")
	}
	if strings.EqualFold(valueOf(e, "X-MICROSOFT-CDO-ALLDAYEVENT"), "true") {
		start, end = start.Round(day), end.Round(day) // Outlook gives its author's midnights, in UTC
	}
	if end.Equal(start) && start.Equal(dayOf(start)) {
		end = start.Add(day)
	}
	return start, end, err
}

// readTime returns a date or a time as the local clock shows it. One with a TZID is local already.
func (r *reader) readTime(p *ics.IANAProperty, text string) (time.Time, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	for _, layout := range []string{"20060102", "20060102T150405", "20060102T150405Z"} {
		t, err := time.Parse(layout, strings.NewReplacer("-", "", ":", "").Replace(text))
		if err != nil {
			continue
		}
		if strings.HasSuffix(layout, "Z") && r.Zone != nil {
			_, offset := t.In(r.Zone).Zone()
			t = t.Add(time.Duration(offset) * time.Second)
		}
		return t, nil
	}
	return time.Time{}, fmt.Errorf("%s: %.40q is not a date such as 20271225", p.IANAToken, text)
}

// turns returns the days on which an event begins, and whether a rule repeats it.
func (r *reader) turns(e *ics.VEvent, first time.Time) (starts []time.Time, repeats bool, err error) {
	starts, err = r.listedDays(e, ics.ComponentPropertyRdate)
	if err != nil {
		return nil, false, err
	}
	// Some sites give an empty rule to an event that does not repeat.
	rules := slices.DeleteFunc(e.GetProperties(ics.ComponentPropertyRrule), func(p *ics.IANAProperty) bool { return p.Value == "" })
	if len(rules) == 0 || !first.Before(r.repeatsIn.first) {
		starts = append(starts, first)
	}
	for _, p := range rules {
		ruled, err := r.ruledDays(p.Value, first)
		if err != nil {
			return nil, false, fmt.Errorf("RRULE: %.80q: %w", p.Value, err)
		}
		starts = append(starts, ruled...)
	}
	if e.HasProperty(ics.ComponentPropertyExrule) {
		return nil, false, errors.New("EXRULE cannot be read")
	}
	left, err := r.listedDays(e, ics.ComponentPropertyExdate)
	slices.SortFunc(left, time.Time.Compare)
	original := !e.HasProperty(ics.ComponentPropertyRecurrenceId)
	return slices.DeleteFunc(starts, func(at time.Time) bool {
		_, leftOut := slices.BinarySearchFunc(left, at, time.Time.Compare)
		return leftOut || original && r.replaced[turn{e.Id(), at}]
	}), len(rules) > 0, err
}

func (r *reader) listedDays(e *ics.VEvent, name ics.ComponentProperty) (listed []time.Time, err error) {
	for _, p := range e.GetProperties(name) {
		for item := range strings.SplitSeq(p.Value, ",") {
			start, _, _ := strings.Cut(item, "/") // a period
			at, err := r.readTime(p, start)
			if err != nil {
				return nil, err
			}
			listed = append(listed, dayOf(at))
		}
	}
	return listed, nil
}

func (r *reader) ruledDays(text string, first time.Time) (_ []time.Time, err error) {
	// Package rrule panics on some rules that it accepts, such as the 44th Thursday of a month, or one from the year 0.
	defer func() {
		if recover() != nil {
			err = errors.New("it names days that do not exist")
		}
	}()
	options, err := rrule.StrToROption(strings.ToUpper(strings.TrimSuffix(text, ";")))
	if err != nil {
		return nil, err
	}
	if options.Freq > rrule.DAILY {
		return nil, errors.New("it repeats within a day")
	}
	options.Dtstart, options.Byhour, options.Byminute, options.Bysecond = first, nil, nil, nil
	if options.Until.IsZero() {
		options.Until = r.repeatsIn.last // or the library stops 290 years after the first
	}
	rule, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, err
	}
	return rule.Between(r.repeatsIn.first, r.repeatsIn.last, true), nil
}
