package requests

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
)

// calendarWarnings tells of the calendars, in the bundle or named by it, that are about to
// run out, and of the schedules for which an edited one rewrites the past.
func (a *application) calendarWarnings() (warnings []string) {
	named := map[string]bool{}
	for name := range a.calendars {
		named[name] = true
	}
	for _, definition := range a.bundle.Workflows {
		if rules := definition.Schedule; rules != nil {
			named[rules.Workdays] = true
			for _, entry := range rules.Except {
				named[entry] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if c := a.calendar(name); c != nil && c.EndsBefore(a.now.Add(limits.CalendarNotice).Std()) {
			warnings = append(warnings, fmt.Sprintf("calendar %q is known only through %s; add the later holidays and move `through`", name, c.Through))
		}
	}
	for _, edited := range a.apply.Calendars {
		for _, path := range a.stored.movedBy(edited.Name) {
			if warning := a.rewrittenPast(path); warning != "" {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings[:min(len(warnings), limits.ProblemsReported)]
}

// rewrittenPast warns if the bundle's calendar moves a workflow's last occurrence, which could then run a second time.
func (a *application) rewrittenPast(path string) string {
	w := present(a.stored.workflow(path))
	if w == nil {
		return ""
	}
	before, errBefore := seriesOf(w, a.stored.calendar)
	after, errAfter := catchup.NewSeries(path, w.Rules(), w.Schedule.Anchor, a.calendar)
	last := w.Schedule.Cursor
	if errBefore != nil || errAfter != nil || !before.Occurs(last) || after.Occurs(last) || after.DueAfter(last) == before.DueAfter(last) {
		return ""
	}
	return fmt.Sprintf("workflow %q: the calendar moves the occurrence of %s, which has already passed; the next is now %s, and may repeat it",
		path, last, after.DueAfter(last))
}

// movedBy returns the paths of the first workflows whose times move with a calendar.
func (s stored) movedBy(calendar string) []string {
	return read(s, func(view fsm.View) (paths []string) {
		seen := 0
		for w := range view.CalendarUsers(calendar) {
			if w.Rules().Workdays == calendar && w.Rules().MovesWithWorkdays() {
				paths = append(paths, w.Path)
			}
			seen++
			if seen == limits.ScanStep {
				break
			}
		}
		return paths
	})
}
