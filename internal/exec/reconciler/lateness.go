package reconciler

import (
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// dueAt returns when a punctual attempt was meant to begin. Jitter is a delay that was
// asked for, so it is not lateness.
func (e *Executor) dueAt(a *Assignment) time.Time {
	var (
		rules  workflow.Schedule
		anchor model.Time
	)
	e.config.Machine.Read(func(view fsm.View) {
		if w := view.Workflow(a.Workflow); w != nil {
			rules, anchor = *w.Rules(), w.Schedule.Anchor
		}
	})
	if rules.Jitter <= 0 {
		return a.ScheduledAt
	}
	rules.Except = nil // exclusions do not move an occurrence
	series, err := catchup.NewSeries(a.Workflow, &rules, anchor, nil)
	if err != nil {
		return a.ScheduledAt
	}
	scheduled := model.TimeOf(a.ScheduledAt)
	// An edit since the firing may have moved the occurrences.
	return min(max(series.DueAfter(scheduled-1), scheduled), scheduled.After(rules.Jitter)).Std()
}
