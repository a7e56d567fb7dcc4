package fsm

import (
	"math"

	"github.com/reprise/reprise/internal/state/model"
)

// noteDurations keeps how long the tasks of an ended run took, since the run itself soon leaves for the archive.
func (s *state) noteDurations(w *workflowRecord, r *runRecord) {
	if !s.rules().keepsDurations {
		return
	}
	took, noted := make([]model.Durations, len(w.Definition().Tasks)), false
	copy(took, w.Took)
	for i := range r.Definition().Tasks {
		t, last := &r.Tasks[i], r.Tasks[i].Last()
		at, found := w.Revision.Find(r.Spec(i).Name)
		switch {
		case !found:
		case t.State == model.TaskSkipped && t.Flow == model.FlowSkip && t.Part == model.PartOrdinary && r.State == model.RunSucceeded:
			took[at], noted = took[at].With(model.WasSkipped), true
		case last != nil && last.State == model.TaskSucceeded && last.StartedAt >= r.CreatedAt: // not one that a restart kept
			took[at], noted = took[at].With(int32(min(max(last.EndedAt-last.StartedAt, 1), math.MaxInt32))), true
		}
	}
	if noted {
		w.Took = took
	}
}

// carryDurations returns those of w for the tasks of its next revision, matched by name.
func carryDurations(w *model.Workflow, next *model.Revision) []model.Durations {
	if len(w.Took) == 0 {
		return nil
	}
	took := make([]model.Durations, len(next.Definition.Tasks))
	for i := range min(len(w.Took), len(w.Definition().Tasks)) {
		if at, found := next.Find(w.Definition().Tasks[i].Name); found {
			took[at] = w.Took[i]
		}
	}
	return took
}
