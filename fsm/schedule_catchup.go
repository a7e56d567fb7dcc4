package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// nextSpan returns the position of the span whose turn it is, or -1.
func nextSpan(w *model.Workflow) int {
	return slices.IndexFunc(w.Schedule.Owed, w.Schedule.GoesOn)
}

// wasOwed reports whether a run was made for a span.
func wasOwed(r *model.Run) bool {
	return r.Trigger == model.TriggerCatchUp || r.Trigger == model.TriggerBackfill || r.Trigger == model.TriggerRerun
}

// roomToCatchUp reports whether the first run of a span could begin now.
func (s *state) roomToCatchUp(w *model.Workflow, span *model.Span) bool {
	params, date := span.Params, calendar.Date(0)
	if span.Rerun != nil {
		params, date = span.Rerun.InputFor(span.First).Params, span.Rerun.Date
	}
	if w.Rules().Overlap == workflow.OverlapAllow {
		return s.rules().pacesOwedAlone && s.activeOwed[w.ID] < limits.CatchUpParallel ||
			len(s.laneMet(lane{active: w.Active}, span.First, date).active) < limits.CatchUpParallel
	}
	return len(s.laneMet(s.laneFor(w, params), span.First, date).active) == 0
}

func (s *state) catchUp(c *command.CatchUp) command.Outcome {
	w := s.editWorkflow(c.Workflow)
	if w == nil || !w.listed.catchingUp || s.SafeMode || len(c.Times) == 0 || len(c.Days) != 0 && len(c.Days) != len(c.Times) {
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
		if span.Count <= 0 || onlyPointsOn || !s.roomToCatchUp(&w.Workflow, span) || s.backlogFull(w.ID) {
			break
		}
		if span.Count--; occurrence >= span.Last {
			span.Count = 0 // new zone rules may have changed the count
		}
		var day model.Day
		if len(c.Days) > 0 {
			day = c.Days[i]
		}
		switch {
		case !span.Backfill:
			w.Schedule.Made++
			s.enter(w, s.newScheduledRun(w, model.TriggerCatchUp, occurrence, day))
		case !s.passesOver(w, span, occurrence, day):
			s.enter(w, s.newBackfillRun(w, span, occurrence, day))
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

// passesOver reports whether an occurrence of a backfill needs no run.
func (s *state) passesOver(w *workflowRecord, span *model.Span, at model.Time, day model.Day) bool {
	_, covered := slices.BinarySearch(span.Covered, at)
	switch {
	case covered || span.Force:
		return covered
	case !s.rules().backfillsFailures:
		return s.hasRunFor(w, at)
	}
	return hasSucceeded(&w.Workflow, at, day) || s.occurrences[occurrence{w.ID, at}] > s.failures[occurrence{w.ID, at}]
}

func endedBadly(r *model.Run) bool { return r.State.Ended() && r.State != model.RunSucceeded }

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
	// Asking again for what a failure stopped replaces it, or a resume could run it a second time.
	w.Schedule.Owed = slices.DeleteFunc(w.Schedule.Owed, func(held model.Span) bool {
		return held.HeldBy != 0 && held.Rerun == nil && slices.ContainsFunc(c.Spans, func(span model.Span) bool {
			return span.First <= held.First && held.Last <= span.Last
		})
	})
	var outcome command.Outcome
	for _, span := range c.Spans {
		s.LastSpan++
		span.ID, span.Backfill = s.LastSpan, true
		w.Schedule.Owed = append(w.Schedule.Owed, span)
		outcome.Count += span.ToRun()
	}
	s.scheduleChanged(w, "backfill")
	return outcome
}

// holdBackfills stops the backfills that have been asked for so far. A later one is the operator's answer to the failure.
func holdBackfills(w *workflowRecord, by model.RunID) {
	for i := range w.Schedule.Owed {
		if span := &w.Schedule.Owed[i]; span.Backfill && span.HeldBy == 0 {
			span.HeldBy = by
		}
	}
}

func releaseBackfills(w *workflowRecord, released func(heldBy model.RunID) bool) {
	for i := range w.Schedule.Owed {
		if span := &w.Schedule.Owed[i]; released(span.HeldBy) {
			span.HeldBy = 0
		}
	}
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
