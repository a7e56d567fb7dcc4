package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// A rerun is a forced backfill in each workflow that it reaches. Each span stays owed until the dates
// before it have succeeded again, so a rerun that stops at a failure goes on once that is mended.

func (s *state) rerun(c *command.Rerun, by string) command.Outcome {
	for i := range c.Steps {
		if refusal := s.checkRerun(&c.Steps[i]); refusal.Code != command.OK {
			return refusal
		}
	}
	for i := range c.Steps {
		s.reopenDate(&c.Steps[i])
	}
	for i := range c.Steps {
		s.oweRerun(&c.Steps[i], by)
	}
	return done
}

func (s *state) checkRerun(step *command.RerunStep) command.Outcome {
	v := View{s}
	w := v.WorkflowByID(step.For.Workflow)
	if w == nil || w.Deleted || w.Schedule.Epoch != step.Epoch {
		return stale
	}
	unsound := func(span model.Span) bool {
		return span.Count <= 0 || span.Timing == nil || !span.Reruns(step.For.Date)
	}
	unknown := func(d model.WorkflowDate) bool { return v.WorkflowByID(d.Workflow) == nil }
	gone := func(id model.RunID) bool { return v.Run(id) == nil || !v.StillWaits(v.Run(id), step.After) }
	switch {
	case step.For.Date <= 0 || slices.ContainsFunc(step.Spans, unsound) || slices.ContainsFunc(step.After, unknown):
		return command.Refuse(command.Invalid, "a step of the rerun is incomplete")
	case slices.ContainsFunc(step.Keeps, gone), len(step.Spans)+len(step.Keeps) == 0 && w.Dates.Triggered(step.For.Date):
		return stale
	case len(w.Schedule.Owed)+len(step.Spans) > limits.CatchUpSpans:
		return command.Refuse(command.Full, "%s would be owed more than %d separate stretches of runs; wait for some, or cancel its backfills",
			w.Path, limits.CatchUpSpans)
	}
	return done
}

// StillWaits reports whether a live run has yet to pass a wait for each of some dates, and was started by none of them.
func (v View) StillWaits(r *model.Run, dates []model.WorkflowDate) bool {
	if r.State.Ended() || r.Stop != model.StopNone || r.Held > 0 || len(dates) == 0 {
		return false
	}
	definition := r.Definition()
	follows := definition.Follows()
	for _, d := range dates {
		path, waits := v.WorkflowByID(d.Workflow).Path, false
		for i := range definition.Tasks {
			wait := definition.Tasks[i].Wait
			if wait == nil || wait.Workflow == "" || definition.Resolve(wait.Workflow) != path || int(d.Date-r.Day.Date) != wait.Days {
				continue
			}
			if waits = true; r.Tasks[i].Flow != model.FlowNone {
				return false
			}
		}
		if !waits || r.Trigger == model.TriggerWorkflow && d.Date == r.Day.Date && slices.Contains(follows, path) {
			return false
		}
	}
	return true
}

// reopenDate takes back what a date has achieved, and keeps its live runs, which may have read the old data, from counting.
func (s *state) reopenDate(step *command.RerunStep) {
	w, date := s.editWorkflow(step.For.Workflow), step.For.Date
	timed := w.Rules().HasTimes()
	if timed && len(step.Spans) > 0 && step.Spans[0].Rerun.Single {
		return // a run that a trigger started stands for none of the schedule's times
	}
	open := s.openDate(w, date)
	inTheWay := open.Run
	if open.Again = true; len(step.Spans) > 0 {
		open.Met, open.Run, open.At, open.Ended = nil, 0, 0, 0
	}
	for _, id := range slices.Concat(w.Active, w.Queued) {
		r := s.editRun(id)
		repeated := func(span model.Span) bool { return span.First <= r.ScheduledAt && r.ScheduledAt <= span.Last }
		switch {
		case r.Day.Date != date:
		case slices.Contains(step.Keeps, id):
			r.Repeats = true
		case !timed || slices.ContainsFunc(step.Spans, repeated):
			r.Repeats, r.Overtaken = true, true
		}
	}
	if len(step.Spans) > 0 && inTheWay != 0 {
		s.liftHold(w, inTheWay)
	}
}

func (s *state) oweRerun(step *command.RerunStep, by string) {
	w, date, after := s.editWorkflow(step.For.Workflow), step.For.Date, step.After
	if len(step.Spans) == 0 {
		return
	}
	if earlier := w.Schedule.RerunOf(date); earlier != nil { // one run serves both
		after = slices.Clone(after)
		for _, d := range earlier.Rerun.After {
			if !slices.Contains(after, d) {
				after = append(after, d)
			}
		}
		w.Schedule.Owed = slices.DeleteFunc(w.Schedule.Owed, func(span model.Span) bool { return span.Reruns(date) })
	}
	for _, d := range step.After {
		if open := s.openDate(s.editWorkflow(d.Workflow), d.Date); !slices.Contains(open.Releases, w.ID) {
			open.Releases = append(slices.Clip(open.Releases), w.ID)
		}
	}
	for _, span := range step.Spans {
		rerun := *span.Rerun
		rerun.After, rerun.By = after, by
		s.LastSpan++
		span.ID, span.Backfill, span.Force, span.Rerun = s.LastSpan, true, true, &rerun
		w.Schedule.Owed = append(w.Schedule.Owed, span)
	}
	s.scheduleChanged(w, "rerun")
}

// releaseReruns strikes a date that has succeeded from what the reruns of some workflows wait for.
func (s *state) releaseReruns(succeeded model.WorkflowDate, workflows []model.WorkflowID) {
	for _, id := range workflows {
		w := s.editWorkflow(id)
		if w == nil {
			continue
		}
		for i := range w.Schedule.Owed {
			if span := &w.Schedule.Owed[i]; span.Rerun != nil && slices.Contains(span.Rerun.After, succeeded) {
				span.Rerun = new(*span.Rerun)
				span.Rerun.After = slices.DeleteFunc(slices.Clone(span.Rerun.After), func(d model.WorkflowDate) bool { return d == succeeded })
			}
		}
		s.relist(w)
	}
}

// releaseAllReruns lets the reruns go on that wait for a workflow which is being deleted, and so can never succeed.
func (s *state) releaseAllReruns(w *workflowRecord) {
	if w.Dates == nil {
		return
	}
	for _, open := range w.Dates.Open {
		s.releaseReruns(model.WorkflowDate{Workflow: w.ID, Date: open.Date}, open.Releases)
	}
}

// newBackfillRun makes the run for one occurrence of a backfill or a rerun.
func (s *state) newBackfillRun(w *workflowRecord, span *model.Span, at model.Time, day model.Day) *runRecord {
	r := s.newRun(w, model.TriggerBackfill, at)
	r.Day, r.Params, r.NoTriggers = day, span.Params, span.NoTriggers
	if rerun := span.Rerun; rerun != nil {
		input := rerun.InputFor(at)
		r.Trigger, r.By, r.Params, r.Inherited = model.TriggerRerun, rerun.By, input.Params, input.Variables
		if rerun.Single {
			r.Day = model.Day{Date: rerun.Date, Previous: input.Previous}
		}
	}
	return r
}

func (s *state) cancelBackfill(c *command.CancelBackfill) command.Outcome {
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	var outcome command.Outcome
	w.Schedule.Owed = slices.DeleteFunc(w.Schedule.Owed, func(span model.Span) bool {
		if span.Backfill {
			outcome.Count += span.ToRun()
		}
		return span.Backfill
	})
	s.scheduleChanged(w, "backfill_canceled")
	s.completeMetDates(w)
	s.judgeWaitsAgain(w.Path)
	return outcome
}

// completeMetDates lets the dates succeed that other runs have made good while a rerun was still owed.
func (s *state) completeMetDates(w *workflowRecord) {
	if w.Dates == nil {
		return
	}
	for _, was := range slices.Clone(w.Dates.Open) {
		open := w.Dates.Find(was.Date)
		if open == nil || open.Run != 0 || !slices.Contains(open.Met, model.WholeDate) || !s.meet(w, open, model.WholeDate) {
			continue
		}
		s.tellFollowers(ending{Path: w.Path, ScheduledAt: s.Now, Day: model.Day{Date: was.Date}, Completes: true, OnlyGathers: true})
	}
}
