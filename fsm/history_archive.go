package fsm

import (
	"math"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file moves ended runs between the state and the archive. The runs that leave in one
// entry are a batch. Every replica numbers the batches alike, so a node can tell which it lacks.

// Batch returns the number of the last batch, and its runs if it left in the last entry. They may be kept.
func (v View) Batch() (number uint64, runs []*model.Run) { return v.s.LastBatch, v.s.leaving }

// Archivable returns the next runs for an Archive command: those that ended by the given time
// and cannot be recovered, or else those that take the recoverable ones over their limit.
func (v View) Archivable(endedBy model.Time) []model.RunID {
	s := v.s
	if !s.rules().archives {
		return nil
	}
	spared, excess := s.sparedRun(), s.historyBytes-limits.HistoryBytes
	if spared != nil {
		excess -= spared.bytes
	}
	if excess > 0 {
		endedBy = math.MaxInt64
	}
	var ids []model.RunID
	var bytes int
	take := func(r *runRecord) (more bool) {
		ids, bytes = append(ids, r.ID), bytes+r.bytes
		return len(ids) < limits.ArchiveBatchRuns && bytes < limits.ArchiveBatchBytes
	}
	more := true
	for state := model.RunSucceeded; state < model.RunStates && more; state++ {
		s.runsIn[state].Scan(func(id model.RunID) bool {
			// An end that lies ahead is the work of a wrong clock, and is not waited for.
			if r, _ := s.runs.Get(id); (r.EndedAt <= endedBy || r.EndedAt > s.Now) && !r.Recoverable && !s.isKept(&r.Run) {
				more = take(r)
			}
			return more
		})
	}
	if len(ids) > 0 || excess <= 0 {
		return ids
	}
	// The largest history gives way first, so that a busy workflow cannot push out a nightly one.
	for _, w := range s.historySizes.downFrom(math.MaxInt, 0) {
		for id := range s.runsOf.with(w) {
			root, _ := s.runs.Get(v.root(v.Run(id)).ID)
			if root != spared && root.State.Ended() && !s.isKept(&root.Run) && (!take(root) || root.ID != id || bytes >= excess) {
				return ids
			}
		}
		if len(ids) > 0 {
			break
		}
	}
	return ids
}

// sparedRun returns the newest recoverable run that is too large for a restart to take from the
// archive, or nil. It does not count towards the limit, or such a run's work would be lost at its end.
func (s *state) sparedRun() (newest *runRecord) {
	for bytes, w := range s.historySizes.downFrom(math.MaxInt, 0) {
		if bytes <= limits.CarriedBytes {
			break
		}
		for id := range s.runsOf.with(w) {
			if r, _ := s.runs.Get(id); r.Recoverable && r.bytes > limits.CarriedBytes && (newest == nil || id > newest.ID) {
				newest = r
			}
		}
	}
	return newest
}

func (s *state) archive(c *command.Archive) command.Outcome {
	if !s.rules().archives {
		return stale
	}
	for _, id := range c.Runs {
		s.archiveRun(id)
	}
	return done
}

func (s *state) archiveRun(id model.RunID) {
	r := s.editRun(id)
	if r == nil || !r.State.Ended() || s.isKept(&r.Run) {
		return
	}
	if r.Recoverable {
		s.changeRun(r, func() { r.Recoverable = false })
		s.makeChildrenUnrecoverable(r)
		s.emitRun(r)
	}
	s.addToBatch(r)
	s.removeRun(id)
	for i := range r.Tasks {
		if child := (View{s}).Run(r.Tasks[i].Child); child != nil && child.State != model.RunSucceeded {
			s.archiveRun(child.ID) // or its own workflow's history could drop what a restart of r needs
		}
	}
}

// addToBatch keeps of r what the state must still know when r has left.
func (s *state) addToBatch(r *runRecord) {
	if len(s.leaving) == 0 {
		s.LastBatch++
	}
	s.leaving = append(s.leaving, &r.Run)
	w := s.editWorkflow(r.Workflow)
	w.ArchivedUntil = max(w.ArchivedUntil, r.ExpiresAt())
	s.relist(w)
	for i := range w.Schedule.Owed {
		span := &w.Schedule.Owed[i]
		if !span.Backfill || span.Force || r.State != model.RunSucceeded || !r.IsForOccurrence() || r.ScheduledAt < span.First || r.ScheduledAt > span.Last {
			continue
		}
		if at, found := slices.BinarySearch(span.Covered, r.ScheduledAt); !found {
			if at < len(span.Covered) {
				span.Covered = slices.Clip(span.Covered) // a snapshot may be reading the elements that would move
			}
			span.Covered = slices.Insert(span.Covered, at, r.ScheduledAt)
		}
	}
}

// recall takes back the runs that a command carries, and reports whether the command still holds.
func (s *state) recall(c *command.Archived) bool {
	if c.Batch != s.LastBatch {
		return false
	}
	for _, carried := range c.Runs {
		r := &runRecord{Run: *carried.Run, generation: s.generation}
		w := s.editWorkflow(r.Workflow)
		if _, present := s.runs.Get(r.ID); present || w == nil {
			continue
		}
		r.Path, r.Revision = w.Path, s.revisionInUse(w, r.RevisionNumber, r.ID)
		if r.Revision == nil && link(carried.Revision) == nil {
			r.Revision = carried.Revision
		}
		if !r.State.Ended() || !s.soundRun(&r.Run) {
			continue
		}
		s.runs.Set(r.ID, r)
		s.listWholeRun(w, r, true)
		for i := range r.Tasks {
			s.listTask(r, i, true)
		}
	}
	return true
}

// revisionInUse returns the state's copy of a revision, or nil. With a second copy, equal states would give different snapshots.
func (s *state) revisionInUse(w *workflowRecord, number uint32, near model.RunID) *model.Revision {
	if w.Revision.Number == number {
		return w.Revision
	}
	// A restart in bulk recalls runs oldest first, and must not go through all their successors for each.
	for _, before := range []model.RunID{near, 0} {
		for r := range (View{s}).RunsOf(&w.Workflow, before) {
			if r.RevisionNumber == number {
				return r.Revision
			}
		}
	}
	return nil
}
