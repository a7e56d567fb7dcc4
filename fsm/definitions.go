package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func (s *state) applyDefinitions(c *command.Apply, archived *command.Archived, by string) command.Outcome {
	c = s.withStaged(c)
	if c == nil {
		return stale
	}
	if refusal := s.checkApply(c, archived); refusal.Code != command.OK {
		return refusal
	}
	for _, calendar := range c.Calendars {
		s.putCalendar(calendar)
	}
	for _, pool := range c.Pools {
		s.pools.Set(pool.Name, pool)
	}
	for _, folder := range c.Folders {
		s.putFolder(folder.Definition)
	}
	var outcome command.Outcome
	for i := range c.Workflows {
		outcome.Unknown = append(outcome.Unknown, s.putWorkflow(&c.Workflows[i], by)...)
	}
	if c.Prune != nil {
		for _, path := range c.Prune.Paths {
			outcome.Unknown = append(outcome.Unknown, s.deleteWorkflow(s.editPath(path))...)
		}
	}
	if len(c.Calendars) > 0 {
		s.judgeWaitsAgain("")
	}
	return outcome
}

func (s *state) checkApply(c *command.Apply, archived *command.Archived) command.Outcome {
	if slices.Contains(c.Calendars, nil) || slices.Contains(c.Pools, nil) {
		return command.Refuse(command.Invalid, "an empty calendar or pool")
	}
	workflows, calendars, pools := s.paths.Len(), s.calendars.Len(), s.pools.Len()
	replaced := make(map[string]bool, len(c.Workflows))
	for _, p := range c.Workflows {
		if p.Definition == nil || len(p.Definition.Tasks) == 0 || len(p.Definition.Tasks) > limits.TasksPerWorkflow {
			return command.Refuse(command.Invalid, "a workflow has 1 to %d tasks", limits.TasksPerWorkflow)
		}
		if archived == nil && mayBeArchived(View{s}.WorkflowOrDeleted(p.Definition.Path()), p.Timing) {
			return stale
		}
		var current uint32
		if w := (View{s}).Workflow(p.Definition.Path()); w != nil {
			if overtaken(w, p.Timing) {
				return stale
			}
			current = w.Revision.Number
		} else {
			workflows++
		}
		if current != p.Replaces {
			return stale
		}
		replaced[p.Definition.Path()] = true
	}
	for _, calendar := range c.Calendars {
		if _, known := s.calendars.Get(calendar.Name); !known {
			calendars++
		}
	}
	for _, pool := range c.Pools {
		if _, known := s.pools.Get(pool.Name); !known {
			pools++
		}
	}
	if workflows > limits.Workflows || calendars > limits.Calendars || pools > limits.Pools {
		return command.Refuse(command.Invalid, "a cluster holds at most %d workflows, %d calendars and %d pools",
			limits.Workflows, limits.Calendars, limits.Pools)
	}
	if refusal := s.checkPrune(c, replaced); refusal.Code != command.OK {
		return refusal
	}
	if refusal := s.checkFolders(c, replaced); refusal.Code != command.OK {
		return refusal
	}
	if s.rules().checksReferences {
		return s.checkReferences(c)
	}
	return done
}

// putWorkflow stores a revision and returns the runs that can no longer be recovered.
func (s *state) putWorkflow(p *command.Put, by string) (unknown []model.RunID) {
	path, what := p.Definition.Path(), "updated"
	w := s.editPath(path)
	hadTimes := w != nil && w.Rules().HasTimes()
	if w == nil {
		w, what = s.newWorkflow(path), "created"
		w.Schedule.Paused = p.Paused
	} else {
		if p.Timing != nil {
			s.closeSchedule(w, p.Timing)
		}
		s.listDefinition(w, false)
	}

	revision := &model.Revision{Number: 1, AppliedAt: s.Now, Definition: p.Definition, Source: p.Source}
	if previous := w.Revision; previous != nil {
		revision.Number, revision.TasksNumber = previous.Number+1, previous.TasksNumber
	}
	if p.TasksChanged || p.Replaces == 0 {
		revision.TasksNumber = revision.Number
	}
	if s.rules().keepsRevisions {
		revision.By = model.AuthorNamed(by)
		if w.Revision != nil {
			s.keepRevision(w, p.Note)
		}
	}
	revision.Link()
	before := w.Revision
	w.Took = carryDurations(&w.Workflow, revision)
	s.setRevision(w, revision)
	s.putDeadlines(w, before)
	for name := range w.Saved {
		if !p.Definition.Variables[name].Persistent {
			delete(w.Saved, name)
		}
	}
	w.Schedule.Epoch++
	if p.Timing != nil {
		s.moveSchedule(w, p.Timing)
		s.judgeWaitsAgain(path)
	}
	if !hadTimes && s.rules().keepsDates {
		w.TimesSince = w.Schedule.Cursor
	}
	s.watchPatterns(w, p.Definition.FileTriggers())
	s.listDefinition(w, true)
	s.relist(w)
	s.emit(model.Change{Kind: model.ChangeWorkflow, Subject: path, State: what})
	s.admit(w)
	if w.EndedRuns > 0 {
		s.grown = append(s.grown, w.ID)
	}
	if p.TasksChanged {
		return s.makeRunsUnrecoverable(w, changedTasks, "changed tasks were applied")
	}
	return nil
}

// newWorkflow returns a record with a fresh schedule, reviving a deleted one so that
// its live runs still count.
func (s *state) newWorkflow(path string) *workflowRecord {
	if id, found := s.deleted[path]; found {
		delete(s.deleted, path)
		w := s.editWorkflow(id)
		w.Deleted = false
		return w
	}
	s.LastWorkflow++
	w := &workflowRecord{Workflow: model.Workflow{ID: s.LastWorkflow, Path: path}, generation: s.generation}
	s.workflows.Set(w.ID, w)
	return w
}

func (s *state) makeRunsUnrecoverable(w *workflowRecord, state model.RunState, why string) []model.RunID {
	ids := View{s}.Recoverable(&w.Workflow)
	for _, id := range ids {
		r := s.editRun(id)
		s.changeRun(r, func() {
			r.Cause = why + " while it was " + r.State.String() + " (" + r.Cause + ")"
			r.State, r.Recoverable = state, false
		})
		s.makeChildrenUnrecoverable(r)
	}
	return ids
}

// CheckUnused refuses a deletion while any workflow needs the thing, other than those at the paths in except.
func (v View) CheckUnused(c *command.Delete, except map[string]bool) command.Outcome {
	for _, use := range []struct {
		users      *pairs[string, model.WorkflowID]
		name, verb string
	}{
		{v.s.calendarUsers, c.Calendar, "leaves out the days of calendar"},
		{v.s.poolUsers, c.Pool, "uses pool"},
		{v.s.callers, c.Workflow, "runs the child"},
		{v.s.followers, c.Workflow, "is triggered by"},
		{v.s.awaiters, c.Workflow, "waits for"},
	} {
		for id := range use.users.with(use.name) {
			if user := v.WorkflowByID(id).Path; !except[user] {
				return command.Refuse(command.Conflict, "%s %s %s; change or delete that workflow first", user, use.verb, use.name)
			}
		}
	}
	return done
}

func (s *state) deleteDefinition(c *command.Delete) command.Outcome {
	if refusal := (View{s}).CheckUnused(c, nil); refusal.Code != command.OK {
		return refusal
	}
	switch {
	case c.Calendar != "":
		if _, found := s.calendars.Delete(c.Calendar); !found {
			return command.Refuse(command.NotFound, "there is no calendar %s", c.Calendar)
		}
		return done
	case c.Pool != "":
		if r := s.liveUserOfPool(c.Pool); r != nil && s.rules().guardsPools {
			return command.Refuse(command.Conflict, "run %s of %s still needs pool %s; wait for it or cancel it", r.ID, r.Path, c.Pool)
		}
		if _, found := s.pools.Delete(c.Pool); !found {
			return command.Refuse(command.NotFound, "there is no pool %s", c.Pool)
		}
		return done
	}
	w := s.editPath(c.Workflow)
	if w == nil {
		return noSuchWorkflow(c.Workflow)
	}
	s.deleteWorkflow(w)
	return done
}

// deleteWorkflow returns the runs that can no longer be recovered.
func (s *state) deleteWorkflow(w *workflowRecord) (unknown []model.RunID) {
	s.listDefinition(w, false)
	s.watchPatterns(w, nil)
	s.releaseAllReruns(w)
	w.Deleted, w.Saved, w.Dates = true, nil, nil
	// The cursor stays, so that applying the workflow again cannot repeat an occurrence.
	w.Schedule = model.Schedule{Epoch: w.Schedule.Epoch + 1, Cursor: s.repaired(w.Schedule.Furthest())}
	w.Deadlines, w.Took = nil, nil
	s.deleted[w.Path] = w.ID
	s.relist(w)
	s.emit(model.Change{Kind: model.ChangeWorkflow, Subject: w.Path, State: "deleted"})

	const why = "its workflow was deleted"
	unknown = s.makeRunsUnrecoverable(w, changedTasks, why)
	for _, id := range slices.Concat(w.Queued, w.Active) {
		s.stopInTurn(s.editRun(id), model.StopCancel, why)
	}
	s.judgeWaitsAgain(w.Path) // a run of an earlier revision may wait for it
	s.dropIfEmpty(w)
	return unknown
}

// dropIfEmpty removes a deleted workflow once it has no runs left, here or in the archive.
func (s *state) dropIfEmpty(w *workflowRecord) {
	if w.Deleted && w.ArchivedUntil == 0 && w.EndedRuns+len(w.Active)+len(w.Queued) == 0 {
		delete(s.deleted, w.Path)
		s.workflows.Delete(w.ID)
		s.dropRevisions(w.ID)
	}
}
