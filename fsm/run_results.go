package fsm

import (
	"iter"

	"github.com/reprise/reprise/internal/state/model"
)

// noteResult keeps what the server's log and the workflow's metrics say of a run that has just ended.
// It does so for every workflow, so that one which asks for metrics later has its last success at once.
func (s *state) noteResult(r *runRecord) {
	end := model.RunEnd{Run: r.ID, Path: r.Path, Trigger: r.Trigger, ScheduledAt: r.ScheduledAt, State: r.State, Recoverable: r.Recoverable, Cause: r.Cause}
	if r.StartedAt != 0 {
		end.Took = max(r.EndedAt.Std().Sub(r.StartedAt.Std()), 0)
	}
	s.justEnded = append(s.justEnded, end)
	if !s.rules().keepsResults {
		return
	}
	w := s.editWorkflow(r.Workflow)
	var results model.Results
	if w.Results != nil {
		results = *w.Results
	}
	results.LastState, results.LastTook = r.State, end.Took
	if r.State == model.RunSucceeded {
		results.LastSuccess = r.EndedAt
	} else {
		results.Failures++
	}
	w.Results = &results
}

// JustEnded returns the runs that ended in the last entry. They may be kept.
func (v View) JustEnded() []model.RunEnd { return v.s.justEnded }

// Measured yields the workflows that ask for metrics, oldest first, and says how many there are.
func (v View) Measured() (workflows iter.Seq[*model.Workflow], count int) {
	return func(yield func(*model.Workflow) bool) {
		v.s.measured.Scan(func(id model.WorkflowID) bool { return yield(v.WorkflowByID(id)) })
	}, v.s.measured.Len()
}
