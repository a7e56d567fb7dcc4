package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// mustWait reports whether a run of w could not begin now.
func mustWait(w *model.Workflow) bool {
	return len(w.Active) > 0 && w.Rules().Overlap != workflow.OverlapAllow
}

// mayEnter is the overlap rule: whether a new run may be made, to begin now or in its turn.
func (s *state) mayEnter(w *model.Workflow, trigger model.Trigger) bool {
	if !mustWait(w) {
		return true
	}
	rules := w.Rules()
	runOnce := trigger == model.TriggerSchedule && rules.At != ""
	if runOnce || trigger == model.TriggerClusterStart || trigger == model.TriggerWorkflow || trigger == model.TriggerParent {
		return len(w.Queued) < limits.WaitingRuns
	}
	switch rules.Overlap {
	case workflow.OverlapReplace:
		return true
	case workflow.OverlapQueue:
		return len(w.Queued) < limits.QueuedRuns
	case workflow.OverlapSkip, workflow.OverlapAllow:
	}
	if trigger != model.TriggerSchedule || len(w.Queued) > 0 {
		return false
	}
	// Catch-up must not cost an on-time occurrence its run.
	blocker := View{s}.Run(w.Active[0]).Trigger
	return blocker == model.TriggerCatchUp || blocker == model.TriggerBackfill
}

func overlapRefusal(w *model.Workflow) command.Outcome {
	if w.Rules().Overlap == workflow.OverlapQueue && len(w.Queued) >= limits.QueuedRuns {
		return command.Refuse(command.Conflict, "%s already has %d queued runs", w.Path, len(w.Queued))
	}
	return command.Refuse(command.Conflict,
		"run %s of %s is still alive; wait for it, cancel it, or set schedule.overlap to allow", w.Active[0], w.Path)
}

// enter adds a run that mayEnter has accepted.
func (s *state) enter(w *workflowRecord, r *runRecord) {
	waits := mustWait(&w.Workflow)
	if waits && w.Rules().Overlap == workflow.OverlapReplace && r.Trigger != model.TriggerParent {
		for _, id := range slices.Concat(w.Queued, w.Active) {
			s.stopInTurn(s.editRun(id), model.StopReplace, "replaced by run "+r.ID.String())
		}
	}
	if !waits {
		s.markBegun(w, r)
	}
	s.runs.Set(r.ID, r)
	s.listWholeRun(w, r, true)
	s.Totals.RunsCreated++
	s.emitRun(r)
	if !waits {
		s.relink(r)
	}
}

// admit begins the queued runs whose turn has come. Those that the schedule made stay
// queued during a pause.
func (s *state) admit(w *workflowRecord) {
	for i := 0; i < len(w.Queued) && !mustWait(&w.Workflow); {
		r := s.editRun(w.Queued[i])
		if r.Stop != model.StopNone || r.Order != nil || w.Schedule.Paused && r.Trigger == model.TriggerSchedule {
			i++
			continue
		}
		s.changeRun(r, func() { s.markBegun(w, r) })
		s.relink(r)
	}
}
