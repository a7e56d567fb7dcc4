package workflow

import (
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// HasTimes reports whether s, which may be nil, has occurrences that belong to dates. A continuous schedule has none.
func (s *Schedule) HasTimes() bool {
	kind := s.Kind()
	return kind != OnDemand && kind != ScheduleContinuous
}

// Days returns how s, which may be nil, cuts time into dates. An error names the key at fault.
func (s *Schedule) Days() (calendar.Days, error) {
	if s == nil {
		return calendar.UTCDays, nil
	}
	zone, err := calendar.Zone(s.Timezone)
	if err != nil {
		return calendar.UTCDays, inKey("timezone", err)
	}
	days, err := calendar.NewDays(zone, s.DayStarts)
	return days, inKey("day_starts", err)
}

// IsForDate reports whether w, which may be nil, waits for a workflow or for a dated event.
func (w *Wait) IsForDate() bool { return w != nil && (w.Workflow != "" || w.Dated) }

// Awaits returns, each once, the paths of the workflows that tasks of w wait for.
func (w *Workflow) Awaits() []string {
	var paths []string
	for i := range w.Tasks {
		if wait := w.Tasks[i].Wait; wait != nil && wait.Workflow != "" {
			paths = append(paths, w.Resolve(wait.Workflow))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// FollowsAll returns the paths in the trigger of w that has the key all, or nil.
func (w *Workflow) FollowsAll() []string {
	var paths []string
	for _, t := range w.Triggers() {
		if t.All == nil {
			continue
		}
		for _, name := range *t.All {
			paths = append(paths, w.Resolve(name))
		}
	}
	return paths
}

// GathersFrom reports whether the workflow at path is in the trigger of w that has the key all.
func (w *Workflow) GathersFrom(path string) bool {
	names := func(name string) bool { return w.Resolve(name) == path }
	return slices.ContainsFunc(w.Triggers(), func(t Trigger) bool { return t.All != nil && slices.ContainsFunc(*t.All, names) })
}
