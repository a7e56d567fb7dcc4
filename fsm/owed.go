package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// nextSpan returns the position of the span whose turn it is, or -1. A pause holds
// catch-up back, but not a backfill, which an operator asked for.
func nextSpan(w *model.Workflow) int {
	return slices.IndexFunc(w.Schedule.Owed, func(span model.Span) bool { return span.Backfill || !w.Schedule.Paused })
}

func roomToCatchUp(w *model.Workflow) bool {
	if w.Rules().Overlap == workflow.OverlapAllow {
		return len(w.Active) < limits.CatchUpParallel
	}
	return len(w.Active) == 0
}

func (s *state) catchUp(c *command.CatchUp) command.Outcome {
	w := s.editWorkflow(c.Workflow)
	if w == nil || !w.listed.catchingUp || s.SafeMode || len(c.Times) == 0 {
		return stale
	}
	at := nextSpan(&w.Workflow)
	span := &w.Schedule.Owed[at]
	if span.ID != c.Span || span.First != c.Times[0] {
		return stale
	}
	for i, occurrence := range c.Times {
		span.First = occurrence
		if times := int64(w.Rules().Times); !span.Backfill && times > 0 && w.Schedule.Made >= times {
			// An edit has lowered times since these were promised.
			s.recordSkip(w, model.Skip{First: span.First, Last: span.Last, Count: span.Count, Reason: model.SkipMissed})
			span.Count = 0
		}
		onlyPointsOn := i == len(c.Times)-1 && occurrence < span.Last
		if span.Count <= 0 || onlyPointsOn || !roomToCatchUp(&w.Workflow) || s.backlogFull(w.ID) {
			break
		}
		if span.Count--; occurrence >= span.Last {
			span.Count = 0 // new zone rules may have changed the count
		}
		switch {
		case !span.Backfill:
			w.Schedule.Made++
			s.enter(w, s.newRun(w, model.TriggerCatchUp, occurrence))
		case span.Force || !s.hasRunFor(w, occurrence):
			s.enter(w, s.newRun(w, model.TriggerBackfill, occurrence))
		}
	}
	if span.Count <= 0 {
		w.Schedule.Owed = slices.Delete(w.Schedule.Owed, at, at+1)
	}
	s.relist(w)
	return done
}

func (s *state) hasRunFor(w *workflowRecord, at model.Time) bool {
	return s.occurrences[occurrence{w.ID, at}] > 0
}

func isForOccurrence(r *model.Run) bool {
	return r.Trigger <= model.TriggerBackfill || r.Trigger == model.TriggerRestart
}

func (s *state) backfill(c *command.Backfill) command.Outcome {
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	if slices.ContainsFunc(c.Spans, func(span model.Span) bool { return span.Count <= 0 || span.Timing == nil }) {
		return command.Refuse(command.Invalid, "an empty span of occurrences")
	}
	if len(w.Schedule.Owed)+len(c.Spans) > limits.CatchUpSpans {
		return command.Refuse(command.Full, "%s would be owed more than %d separate stretches of runs; backfill a shorter range",
			w.Path, limits.CatchUpSpans)
	}
	var outcome command.Outcome
	for _, span := range c.Spans {
		s.LastSpan++
		span.ID, span.Backfill = s.LastSpan, true
		w.Schedule.Owed = append(w.Schedule.Owed, span)
		outcome.Count += span.Count
	}
	s.scheduleChanged(w, "backfill")
	return outcome
}

// writeOffCatchUp records the catch-up that is still owed as missed, and drops backfills too if asked.
func (s *state) writeOffCatchUp(w *workflowRecord, backfillsToo bool) {
	w.Schedule.Owed = slices.DeleteFunc(w.Schedule.Owed, func(span model.Span) bool {
		if !span.Backfill {
			s.recordSkip(w, model.Skip{First: span.First, Last: span.Last, Count: span.Count, Reason: model.SkipMissed})
		}
		return !span.Backfill || backfillsToo
	})
}
