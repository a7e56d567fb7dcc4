package metrics

import (
	"cmp"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// workflows describes those that ask for it. Over the limit the oldest keep their series, so a newcomer silences no alert.
func (s *samples) workflows(view fsm.View, now time.Time) {
	measured, count := view.Measured()
	s.gauge("workflows_unmeasured", "Workflows that ask for metrics and are over the limit.")(float64(max(count-limits.MeasuredWorkflows, 0)))
	lastSuccess := s.gauge("workflow_last_success_timestamp_seconds", "When a run last succeeded.", "workflow")
	without := s.gauge("workflow_without_success_seconds", "Time since a run succeeded or, if none has, since the workflow was last changed.", "workflow")
	within := s.gauge("workflow_success_within_seconds", "The workflow's deadline.success_within.", "workflow")
	took := s.gauge("workflow_last_duration_seconds", "How long the run that ended last took.", "workflow")
	state := s.gauge("workflow_last_state", "Always 1. The label is the state of the run that ended last.", "workflow", "state")
	failures := s.counter("workflow_failures_total", "Runs that ended without success.", "workflow")
	room := limits.MeasuredWorkflows
	for w := range measured {
		if room--; room < 0 {
			break
		}
		var results model.Results
		if w.Results != nil {
			results = *w.Results
			took(results.LastTook.Seconds(), w.Path)
			state(1, w.Path, results.LastState.String())
		}
		if results.LastSuccess != 0 {
			lastSuccess(float64(results.LastSuccess.Std().UnixMilli())/1000, w.Path)
		}
		if deadlines := w.Definition().Deadlines; deadlines != nil && deadlines.SuccessWithin > 0 {
			within(time.Duration(deadlines.SuccessWithin).Seconds(), w.Path)
		}
		without(max(now.Sub(cmp.Or(results.LastSuccess, w.Revision.AppliedAt).Std()), 0).Seconds(), w.Path)
		failures(float64(results.Failures), w.Path)
	}
}
