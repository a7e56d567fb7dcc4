package fsm

import (
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *state) pause(c *command.Pause) command.Outcome {
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	w.Schedule.Paused, w.Schedule.HeldBy = true, 0
	s.scheduleChanged(w, "paused")
	return done
}

func (s *state) resume(c *command.Resume) command.Outcome {
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	if w.Schedule.Paused {
		s.unpause(w)
	}
	return done
}

func (s *state) unpause(w *workflowRecord) {
	w.Schedule.Paused, w.Schedule.HeldBy, w.Schedule.ResumedAt = false, 0, s.Now
	s.resetBackoff(w)
	releaseBackfills(w, func(model.RunID) bool { return true })
	s.scheduleChanged(w, "resumed")
	s.admit(w)
}

// liftHold restores a schedule, and the backfills, that a run put on hold.
func (s *state) liftHold(w *workflowRecord, run model.RunID) {
	if w.Schedule.HeldBy == run {
		s.unpause(w)
		return
	}
	releaseBackfills(w, func(heldBy model.RunID) bool { return heldBy == run })
	s.relist(w)
}

func (s *state) reset(c *command.Reset) command.Outcome {
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	if w.Schedule.Epoch != c.Epoch || overtaken(&w.Workflow, &c.Timing) {
		return stale
	}
	s.closeSchedule(w, &c.Timing)
	w.Schedule.Cursor, w.Schedule.ResumedAt = s.repaired(w.Schedule.Cursor), min(w.Schedule.ResumedAt, s.Now)
	w.Schedule.RewoundFrom = s.repaired(w.Schedule.RewoundFrom)
	s.replanDeadlines(w)
	s.writeOffCatchUp(w, true)
	s.moveSchedule(w, &c.Timing)
	s.scheduleChanged(w, "reset")
	return done
}

// repaired brings back a cursor that a wrong clock has left in the future. One that is
// ahead only because two good clocks differ stays, or an occurrence could run twice.
func (s *state) repaired(cursor model.Time) model.Time {
	if cursor > s.Now.Add(2*limits.ClockSkew) {
		return s.Now
	}
	return cursor
}

// closeSchedule settles what fell due under the old timing, unless the leader's loop
// got there first.
func (s *state) closeSchedule(w *workflowRecord, timing *command.Timing) {
	if timing.Closing != nil && plannedFrom(&w.Workflow, timing.Closing) {
		s.settle(w, timing.Closing)
	}
}

// overtaken reports whether a move must be planned again, because its closing is void
// though some of what that would have settled is still open.
func overtaken(w *model.Workflow, timing *command.Timing) bool {
	return timing != nil && timing.Closing != nil && !plannedFrom(w, timing.Closing) && w.Schedule.Cursor < timing.Closing.Cursor
}

// mayBeArchived reports whether a move is to an at whose run could be in the archive. That can become so after the move was planned.
func mayBeArchived(w *model.Workflow, timing *command.Timing) bool {
	return w != nil && timing != nil && timing.At != 0 && timing.At <= w.Schedule.Furthest() && w.ArchivedUntil != 0
}

func (s *state) moveSchedule(w *workflowRecord, timing *command.Timing) {
	schedule, from := &w.Schedule, w.Schedule.Cursor
	schedule.Anchor, schedule.Due = timing.Anchor, timing.Due
	schedule.Cursor = max(schedule.Cursor, timing.Cursor)
	switch {
	case w.Rules().At == "": // the clock may have been set back over times that have run
		schedule.Cursor, schedule.RewoundFrom = schedule.Furthest(), 0
	case timing.At == 0:
	case timing.Ran || s.hasRunFor(w, timing.At):
		schedule.Cursor = max(schedule.Cursor, timing.At)
	default:
		if from >= timing.At && s.rules().remembersRewinds {
			schedule.RewoundFrom = max(schedule.RewoundFrom, from)
		}
		schedule.Cursor = min(schedule.Cursor, timing.At-1)
	}
	if timing.Afresh {
		s.writeOffCatchUp(w, false)
		schedule.Made, schedule.Failures, schedule.Interrupted = 0, 0, false
	}
	s.bridgeMove(w, from, timing.Today)
}

func (s *state) scheduleChanged(w *workflowRecord, what string) {
	w.Schedule.Epoch++
	s.relist(w)
	s.emit(model.Change{Kind: model.ChangeSchedule, Subject: w.Path, State: what})
}

// afterRun lets the end of run r act on its schedule.
func (s *state) afterRun(w *workflowRecord, r *runRecord) {
	rules, schedule := w.Rules(), &w.Schedule
	if rules.Continuous {
		s.paceContinuous(w, r)
	}
	// A replaced run ended because the schedule itself asked for it.
	failed := r.State != model.RunSucceeded && r.Stop != model.StopReplace
	holds := failed && rules.OnFailure == workflow.OnFailureHold
	if holds && s.rules().holdsBackfills {
		holdBackfills(w, r.ID)
	}
	if holds && !schedule.Paused {
		schedule.Paused, schedule.HeldBy = true, r.ID
		s.scheduleChanged(w, "held")
	}
	s.relist(w)
}

func (s *state) paceContinuous(w *workflowRecord, r *runRecord) {
	schedule := &w.Schedule
	// The clock may have been set back since the run was fired.
	schedule.Due = min(schedule.Due, s.Now.Add(limits.LeastInterval))
	switch {
	case r.State == model.RunSucceeded:
		schedule.Failures = 0
	case r.Interruption == model.ServerStopped || r.Interruption == model.NodeLost:
		schedule.Interrupted = true // not the workflow's fault, so no delay
	case schedule.Due != 0:
		schedule.Due = max(schedule.Due, s.Now.Add(backoff(time.Second, int(schedule.Failures))))
		schedule.Failures++
		schedule.Epoch++
	}
}

// resetBackoff ends the delay of a failing continuous workflow.
func (s *state) resetBackoff(w *workflowRecord) {
	if schedule := &w.Schedule; schedule.Failures > 0 {
		schedule.Failures, schedule.Due = 0, min(schedule.Due, s.Now)
	}
}

// backoff doubles first once for each earlier failure, up to a limit.
func backoff(first time.Duration, earlier int) time.Duration {
	delay := first
	for ; earlier > 0 && delay < limits.LongestBackoff; earlier-- {
		delay *= 2
	}
	return min(delay, max(first, limits.LongestBackoff))
}
