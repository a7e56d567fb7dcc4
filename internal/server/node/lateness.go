package node

import (
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// dueAt returns when a scheduled run was meant to begin. Jitter is a delay that was
// asked for, so it is not lateness.
func (n *Node) dueAt(path string, scheduledAt time.Time) time.Time {
	var (
		rules    workflow.Schedule
		anchor   model.Time
		workdays *workflow.Calendar
	)
	n.machine.Read(func(view fsm.View) {
		if w := view.Workflow(path); w != nil {
			rules, anchor = *w.Rules(), w.Schedule.Anchor
			workdays = view.Calendar(rules.Workdays)
		}
	})
	if rules.Jitter <= 0 {
		return scheduledAt
	}
	rules.Except = nil // exclusions do not move an occurrence
	series, err := catchup.NewSeries(path, &rules, anchor, func(string) *workflow.Calendar { return workdays })
	if err != nil {
		return scheduledAt
	}
	scheduled := model.TimeOf(scheduledAt)
	// An edit since the firing may have moved the occurrences.
	return min(max(series.DueAfter(scheduled-1), scheduled), scheduled.After(rules.Jitter)).Std()
}
