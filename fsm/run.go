package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *state) newRun(w *workflowRecord, trigger model.Trigger, scheduledAt model.Time) *runRecord {
	s.LastRun++
	return &runRecord{generation: s.generation, Run: model.Run{
		ID: s.LastRun, Workflow: w.ID, Path: w.Path,
		Revision: w.Revision, RevisionNumber: w.Revision.Number,
		Trigger: trigger, ScheduledAt: scheduledAt, CreatedAt: s.Now,
		DeadlineAt: s.Now.After(w.Definition().Deadline),
		Tasks:      make([]model.Task, len(w.Definition().Tasks)),
	}}
}

// markBegun reads the persistent variables now rather than at creation, so that a run
// that waited its turn sees what the run before it saved.
func (s *state) markBegun(w *workflowRecord, r *runRecord) {
	r.State, r.StartedAt = model.RunRunning, s.Now
	if r.Inherited == nil && len(w.Saved) > 0 {
		r.Inherited = make(map[string]string, len(w.Saved))
		for name, saved := range w.Saved {
			r.Inherited[name] = saved.Value
		}
		s.resize(r, valueBytes(r.Inherited))
	}
}

func (s *state) start(c *command.Start, by string) command.Outcome {
	w := s.editPath(c.Workflow)
	switch {
	case w == nil:
		return noSuchWorkflow(c.Workflow)
	case w.Revision.Number != c.Revision:
		return stale
	case s.backlogFull(w.ID):
		return s.backlogRefusal(&w.Workflow)
	case !s.mayEnterLane(&w.Workflow, s.laneMet(s.laneFor(&w.Workflow, c.Params), cmp.Or(c.At, s.Now), c.Day.Date), model.TriggerManual):
		return s.overlapRefusal(&w.Workflow, c.Params)
	}
	first, found := w.Revision.Find(c.From)
	if c.From != "" && !found {
		return command.Refuse(command.NotFound, "%s has no task %.200q", w.Path, c.From)
	}
	r := s.newRun(w, model.TriggerManual, cmp.Or(c.At, s.Now))
	r.Params, r.By, r.Day = c.Params, by, c.Day
	if found {
		beginAt(r, first)
	}
	s.enter(w, r)
	return command.Outcome{Run: r.ID}
}

// touch has r reviewed before the next command. A run's state is never set by the
// transition of a task, only derived from all its tasks.
func (s *state) touch(r *runRecord) {
	if !r.touched {
		r.touched = true
		s.touched = append(s.touched, r.ID)
	}
}

func (s *state) reviewTouched() {
	for i := 0; i < len(s.touched); i++ {
		r := s.editRun(s.touched[i])
		s.advanceFanOuts(r)
		if _, alive := liveState(&r.Run); alive && r.overgrown && r.Stop == model.StopNone {
			s.stop(r, model.StopWorkflowError, "it grew too large: "+s.describeExcess(r.level.owner))
			s.advanceFanOuts(r)
		}
		r.touched, r.overgrown = false, false
		s.review(r)
	}
	s.touched, s.laps = s.touched[:0], laps{}
}

func (s *state) review(r *runRecord) {
	if r.State.Ended() || r.State == model.RunQueued && r.Stop == model.StopNone {
		return
	}
	state, alive := liveState(&r.Run)
	if !alive {
		s.end(r, verdictOn(&r.Run))
		return
	}
	if state == r.State {
		return
	}
	s.changeRun(r, func() {
		r.State = state
		if r.Stop == model.StopNone {
			r.Cause = liveCause(&r.Run)
		}
	})
	if state == model.RunSuspended {
		s.notifyRun(r, workflow.OccasionSuspension, r.Cause)
	}
	s.reportToParent(r)
}

func isBusy(r *model.Run) bool { return r.Busy > 0 || r.Unlinked }

func liveState(r *model.Run) (state model.RunState, alive bool) {
	switch {
	case r.Stop == model.StopCancel:
		return model.RunCanceling, isBusy(r)
	case r.Stop != model.StopNone:
		return model.RunAborting, isBusy(r)
	case r.Held > 0 && !isBusy(r) && r.RecoverAt == 0:
		return model.RunSuspended, true
	case r.Held > 0:
		return model.RunSuspending, true
	case r.RecoverAt != 0:
		return model.RunRecovering, true
	}
	return model.RunRunning, isBusy(r)
}

// liveCause names the task that keeps a run suspended or recovering.
func liveCause(r *model.Run) string {
	if r.State == model.RunRunning {
		return ""
	}
	i := slices.IndexFunc(r.Tasks, func(t model.Task) bool { return t.Held })
	if i < 0 {
		i = slices.IndexFunc(r.Tasks, func(t model.Task) bool { return t.Interruption != model.NotInterrupted })
	}
	if i < 0 {
		return ""
	}
	return causeIn(r, i)
}

func causeIn(r *model.Run, i int) string {
	t, name := &r.Tasks[i], r.TaskName(i)
	if t.Item != nil {
		name += fmt.Sprintf(" (%.100q)", t.Item.Value)
	}
	if t.Interruption == model.NotInterrupted {
		return fmt.Sprintf("task %s: child run %s is suspended", name, t.Child)
	}
	verb := "was interrupted"
	if isTaskError(t.Interruption) {
		verb = "failed"
	}
	cause := "task " + name + " " + verb
	if attempt := t.Last(); attempt != nil && attempt.Message != "" {
		cause += ": " + attempt.Message
	}
	return cause
}

// verdict is how a run ends.
type verdict struct {
	state        model.RunState
	recoverable  bool
	interruption model.Interruption
	cause        string
}

func verdictOn(r *model.Run) verdict {
	if state, isFinal := finalStops[r.Stop]; isFinal {
		return verdict{state: state, cause: r.Cause}
	}
	if r.Stop != model.StopNone {
		interruption := model.OperatorAbort
		if r.Stop == model.StopCancel {
			interruption = model.OperatorCancel
		}
		cell := lookUp(interruption, r.Definition().Recovery, workflow.StrategyRestart)
		return verdict{cell.run, cell.recoverable, interruption, r.Cause}
	}
	v := verdict{state: model.RunSucceeded}
	for i := range r.Tasks {
		interruption := r.Tasks[i].Interruption
		if interruption == model.NotInterrupted {
			continue
		}
		if cell := cellFor(r, i, interruption); severity[cell.run] > severity[v.state] {
			v = verdict{cell.run, cell.recoverable, interruption, causeIn(r, i)}
		}
	}
	return v
}

// close moves r into the history.
func (s *state) close(r *runRecord, v verdict) {
	s.spendOnRun(r)
	if v.state != model.RunSucceeded {
		restUnreachedTasks(&r.Run, v.recoverable)
	} else {
		skipUnreachedItems(&r.Run)
	}
	s.changeRun(r, func() {
		r.State, r.Recoverable, r.Interruption, r.Cause = v.state, v.recoverable, v.interruption, v.cause
		r.EndedAt, r.RecoverAt, r.DeadlineAt, r.Order = s.Now, 0, 0, nil
	})
	if s.rules().strandsChildren || !v.recoverable && v.state != model.RunSucceeded {
		s.makeChildrenUnrecoverable(r)
	}
	s.Totals.RunsEnded[r.State]++
	s.noteResult(r)
	s.grown = append(s.grown, r.Workflow)
}

// end closes r and sets off all that follows from its end.
func (s *state) end(r *runRecord, v verdict) {
	w := s.editWorkflow(r.Workflow)
	v.recoverable = v.recoverable && !w.Deleted
	s.close(r, v)
	s.reportToParent(r)
	if w.Deleted {
		return
	}
	s.noteDurations(w, r)
	if r.State == model.RunSucceeded {
		s.noteSuccess(w)
		saveVariables(w, r)
		s.notifyRun(r, workflow.OccasionSuccess, "")
	} else {
		s.notifyRun(r, workflow.OccasionFailure, r.Cause)
	}
	completes := s.noteEnd(w, r)
	s.afterRun(w, r)
	s.admit(w)
	s.trigger(r, completes)
}

// restUnreachedTasks shows the tasks that a failure kept from running as pending while
// a recovery could still run them, and as skipped when nothing can.
func restUnreachedTasks(r *model.Run, recoverable bool) {
	for i := range r.Tasks {
		switch t := &r.Tasks[i]; {
		case recoverable && t.State == model.TaskSkipped && t.Flow == model.FlowBlock:
			t.State, t.Flow, t.Note = model.TaskPending, model.FlowNone, ""
		case !recoverable && t.State == model.TaskPending:
			t.State, t.Flow, t.Note = model.TaskSkipped, model.FlowBlock, "the run ended before it"
		}
	}
}

func saveVariables(w *workflowRecord, r *runRecord) {
	for name, value := range r.Assigned {
		saved, exists := w.Saved[name]
		newerSaved := exists && (saved.ScheduledAt > r.ScheduledAt || saved.ScheduledAt == r.ScheduledAt && saved.Run > r.ID)
		if newerSaved || !w.Definition().Variables[name].Persistent {
			continue
		}
		if w.Saved == nil {
			w.Saved = map[string]model.SavedVariable{}
		}
		w.Saved[name] = model.SavedVariable{Value: value, ScheduledAt: r.ScheduledAt, Run: r.ID}
	}
}

// merged returns a new map, because the maps in a run are shared.
func merged(base, over map[string]string) map[string]string {
	if len(over) == 0 {
		return base
	}
	all := make(map[string]string, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
