package judge

import (
	"slices"
	"time"
)

// checkDates holds a workflow that needs others to what the witness saw of those.
func (h *hearing) checkDates() {
	if len(h.Needs) == 0 {
		return
	}
	type upstream struct{ workflow, date string }
	finished := map[upstream]time.Time{}
	for _, e := range h.history.Executions {
		key := upstream{e.Workflow, e.Date}
		if first, known := finished[key]; e.Finished && (!known || e.Started.Before(first)) {
			finished[key] = e.Started
		}
	}
	for _, e := range h.executions {
		for _, need := range h.Needs {
			if at, found := finished[upstream{need, e.Date}]; !found || at.After(e.Started) {
				h.violate(Early, e.Started, "run %s began work for %s before %s had done its own", e.Run, e.Date, need)
			}
		}
	}
	if h.Gathers {
		h.checkGathered()
	}
}

// checkGathered requires exactly one run for each date for which all that the workflow needs has succeeded.
func (h *hearing) checkGathered() {
	succeeded := map[string][]string{}
	for _, w := range h.history.Workflows {
		for _, run := range w.Runs {
			if run.State == "succeeded" && slices.Contains(h.Needs, w.Name) && !slices.Contains(succeeded[run.Date], w.Name) {
				succeeded[run.Date] = append(succeeded[run.Date], w.Name)
			}
		}
	}
	made := groupBy(h.Runs, func(r Run) string { return r.Date })
	for date, runs := range made {
		if len(runs) > 1 {
			h.violate(Doubled, runs[1].ScheduledAt, "runs %s and %s were both triggered for %s", runs[0].ID, runs[1].ID, date)
		}
	}
	for date, workflows := range succeeded {
		if len(workflows) == len(h.Needs) && len(made[date]) == 0 {
			h.await(Lost, h.history.Horizon, "all that it needs has succeeded for %s, and it has no run", date)
		}
	}
}
