package fsm

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// fire advances the cursor, counts and creates the runs in one step. Because it names
// the cursor that it expects, a repeat or a deposed leader's plan changes nothing.
func (s *state) fire(c *command.Fire) command.Outcome {
	w := s.editWorkflow(c.Workflow)
	if w == nil || w.listed.due == 0 || s.SafeMode || !plannedFrom(&w.Workflow, c) {
		return stale
	}
	s.settle(w, c)
	return done
}

func plannedFrom(w *model.Workflow, c *command.Fire) bool {
	return w.Schedule.Epoch == c.Epoch && w.Schedule.Cursor == c.From && c.Cursor >= c.From
}

func (s *state) settle(w *workflowRecord, c *command.Fire) {
	w.Schedule.Cursor, w.Schedule.Due = c.Cursor, c.Due
	for _, step := range c.Steps {
		if remaining, limited := w.Remaining(); limited && remaining == 0 {
			break
		}
		switch step.Action {
		case command.ActionRun, command.ActionRunLate:
			s.runOccurrence(w, step)
		case command.ActionOwe:
			s.term().CatchUpRuns += s.owe(w, step.First, step.Last, step.Count)
		case command.ActionSkip:
			s.recordSkip(w, model.Skip{First: step.First, Last: step.Last, Count: step.Count, Reason: step.Reason})
		}
	}
	s.relist(w)
}

func (s *state) runOccurrence(w *workflowRecord, step command.Step) {
	at, rules := step.First, w.Rules()
	if s.backlogFull(w.ID) && !rules.Continuous {
		if rules.At != "" || rules.Missed == workflow.MissedAll {
			s.owe(w, at, at, 1)
		} else {
			s.recordSkip(w, model.Skip{First: at, Last: at, Count: 1, Reason: model.SkipMissed})
		}
		return
	}
	if !s.mayEnter(&w.Workflow, model.TriggerSchedule, nil) {
		if rules.At != "" || rules.Missed == workflow.MissedAll && s.outOfReach(s.laneFor(&w.Workflow, nil).active[0]) {
			s.owe(w, at, at, 1)
		} else {
			s.recordSkip(w, model.Skip{First: at, Last: at, Count: 1, Reason: model.SkipOverlap})
		}
		return
	}
	w.Schedule.Made++
	w.Schedule.SkipOpen = false
	if w.Schedule.Interrupted {
		w.Schedule.Interrupted = false
		s.term().ContinuousRestarted++
	} else if step.Action == command.ActionRunLate {
		s.term().LateRuns++
	}
	s.enter(w, s.newScheduledRun(w, model.TriggerSchedule, at, step.Day))
}

// outOfReach reports whether a run has an attempt on a node that the leader cannot reach.
// What such a run blocks is lost to the fault rather than to an overlap.
func (s *state) outOfReach(run model.RunID) bool {
	for _, node := range s.nodes.Values() {
		if node.Reachable {
			continue
		}
		for _, ref := range node.Attempts {
			if ref.Run == run {
				return true
			}
		}
	}
	return false
}

// owe promises runs for occurrences, and returns how many it could promise.
func (s *state) owe(w *workflowRecord, first, last model.Time, count int64) int64 {
	if count <= 0 {
		return 0
	}
	if len(w.Schedule.Owed) >= limits.CatchUpSpans {
		s.recordSkip(w, model.Skip{First: first, Last: last, Count: count, Reason: model.SkipMissed})
		return 0
	}
	if remaining, limited := w.Remaining(); limited {
		count = min(count, remaining)
	}
	s.LastSpan++
	w.Schedule.SkipOpen = false
	w.Schedule.Owed = append(w.Schedule.Owed, model.Span{
		ID: s.LastSpan, First: first, Last: last, Count: count, Timing: w.Rules(), Anchor: w.Schedule.Anchor,
		Workdays: s.movingCalendar(w.Rules()),
	})
	return count
}

func (s *state) recordSkip(w *workflowRecord, skip model.Skip) {
	if skip.Count <= 0 || skip.Reason >= model.SkipReasons {
		return
	}
	s.Totals.Skipped[skip.Reason] += skip.Count
	if skip.Reason == model.SkipMissed {
		s.term().Missed += skip.Count
	}
	schedule := &w.Schedule
	alarming := skip.Reason == model.SkipMissed || skip.Reason == model.SkipOverlap
	missedBefore := schedule.MissedAt
	if alarming {
		schedule.MissedAt = s.Now
	}
	s.emit(model.Change{Kind: model.ChangeSchedule, Subject: w.Path, State: skip.Reason.String()})

	if n := len(schedule.Skipped); n > 0 && schedule.SkipOpen {
		if last := &schedule.Skipped[n-1]; last.Reason == skip.Reason && last.Last < skip.First {
			last.Last, last.Count = skip.Last, last.Count+skip.Count
			if alarming && s.rules().repeatsMissed && isWorthRepeating(last.Count-skip.Count, last.Count, missedBefore, s.Now) {
				s.notify(w.Definition(), model.Delivery{Occasion: workflow.OccasionMissed, Text: describeSkip(*last)})
			}
			return
		}
	}
	if len(schedule.Skipped) >= limits.SkipRecords {
		schedule.Skipped = slices.Delete(schedule.Skipped, 0, 1)
	}
	schedule.Skipped, schedule.SkipOpen = append(schedule.Skipped, skip), true
	if alarming {
		s.notify(w.Definition(), model.Delivery{Occasion: workflow.OccasionMissed, Text: describeSkip(skip)})
	}
}

// isWorthRepeating reports whether a stretch of skips has reached a further power of two, or a further period.
func isWorthRepeating(countBefore, count int64, before, now model.Time) bool {
	period := model.Time(limits.MissedNoticePeriod.Milliseconds())
	return bits.Len64(uint64(count)) > bits.Len64(uint64(countBefore)) || now/period != before/period
}

func describeSkip(skip model.Skip) string {
	why := "missed"
	if skip.Reason == model.SkipOverlap {
		why = "skipped because an earlier run was still alive"
	}
	if skip.Count == 1 {
		return fmt.Sprintf("the run for %s was %s", skip.First, why)
	}
	return fmt.Sprintf("%d runs from %s to %s were %s", skip.Count, skip.First, skip.Last, why)
}
