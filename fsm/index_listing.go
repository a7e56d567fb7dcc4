package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// This file keeps the indexes in step with the records. Transitions and the restore of
// a snapshot go through the same functions, so the two cannot disagree.

// workflowListing is where a workflow stands in the indexes.
type workflowListing struct {
	due, missedAt model.Time
	deadline      model.Time
	archivedUntil model.Time // only for a deleted workflow
	historySize   int
	marks         int
	status        model.ScheduleStatus
	present       bool
	catchingUp    bool
	partlyCounted bool
}

// relist must follow every change to a workflow's schedule or to its live runs.
func (s *state) relist(w *workflowRecord) {
	was, now := w.listed, s.listingOf(w)
	if was == now {
		return
	}
	w.listed = now
	s.marks += now.marks - was.marks
	s.due.move(was.due, now.due, w.ID)
	s.deadlines.move(was.deadline, now.deadline, w.ID)
	s.missed.move(was.missedAt, now.missedAt, w.ID)
	s.departures.move(was.archivedUntil, now.archivedUntil, w.ID)
	s.historySizes.move(was.historySize, now.historySize, w.ID)
	if was.catchingUp != now.catchingUp {
		put(s.catchingUp, w.ID, now.catchingUp)
	}
	if was.partlyCounted != now.partlyCounted {
		s.partlyCounted += int64(sign(now.partlyCounted))
	}
	if was.present != now.present || was.status != now.status {
		s.byStatus[was.status].Delete(w.Path)
		put(s.byStatus[now.status], w.Path, now.present)
	}
}

func (s *state) listingOf(w *workflowRecord) workflowListing {
	l := workflowListing{historySize: s.historySize(w)}
	if w.Deleted {
		l.archivedUntil = w.ArchivedUntil
		return l
	}
	l.present, l.status, l.missedAt = true, w.Status(), w.Schedule.MissedAt
	if at := nextSpan(&w.Workflow); at >= 0 {
		l.catchingUp = s.roomToCatchUp(&w.Workflow, &w.Schedule.Owed[at])
	}
	l.deadline = deadlineDue(&w.Workflow)
	l.marks = w.Arrivals.Len()
	l.partlyCounted = w.Rules().Times > 0 && w.Schedule.Made > 0 && !w.Spent()
	awaitsLastRun := w.Rules().Continuous && len(w.Active)+len(w.Queued) > 0
	if !w.Schedule.Paused && !w.Spent() && !awaitsLastRun {
		l.due = w.Schedule.Due
	}
	return l
}

// listDefinition adds or removes what depends on a workflow's definition alone.
func (s *state) listDefinition(w *workflowRecord, present bool) {
	if present {
		s.paths.Set(w.Path, w.ID)
	} else {
		s.paths.Delete(w.Path)
	}
	folder, _ := workflow.SplitPath(w.Path)
	size, _ := s.folders.Get(folder)
	if size += sign(present); size > 0 {
		s.folders.Set(folder, size)
	} else {
		s.folders.Delete(folder)
	}
	for _, path := range w.Definition().Awaits() {
		if path != w.Path {
			s.awaiters.put(path, w.ID, present)
		}
	}
	for _, path := range w.Definition().Follows() {
		s.followers.put(path, w.ID, present)
	}
	for i := range w.Definition().Tasks {
		task := &w.Definition().Tasks[i]
		s.poolUsers.put(task.Pool, w.ID, present)
		if task.Workflow != nil {
			s.callers.put(w.Definition().Resolve(task.Workflow.Name), w.ID, present)
		}
	}
	if w.Definition().Metrics {
		put(s.measured, w.ID, present)
	}
	if len(w.Definition().FileTriggers()) > 0 {
		put(s.watched, w.ID, present)
	}
	if present && w.Definition().Notifies(workflow.OccasionAtRisk) {
		s.riskWatchers.Set(w.Path, w.ID)
	} else {
		s.riskWatchers.Delete(w.Path)
	}
	s.zoneUsers.put(calendar.ZoneKey(w.Rules().Timezone), w.ID, present)
	s.calendarUsers.put(w.Rules().Workdays, w.ID, present)
	for _, entry := range w.Rules().Except {
		s.calendarUsers.put(entry, w.ID, present) // a date among them is no calendar's name
	}
	if w.Rules().OnStart || w.Rules().Continuous {
		put(s.starters, w.ID, present)
	}
}

// listWholeRun adds a run that has come into the state, or removes one that has left it.
func (s *state) listWholeRun(w *workflowRecord, r *runRecord, present bool) {
	if present {
		measure(r)
	}
	s.runsOf.put(w.ID, r.ID, present)
	if r.IsForOccurrence() {
		add(s.occurrences, occurrence{w.ID, r.ScheduledAt}, int32(sign(present)))
	}
	if !r.State.Ended() {
		s.listShare(r, present)
	}
	s.listRun(w, r, present)
	s.listLive(w, r, r.State, present)
	s.relist(w)
	for i := range r.Tasks {
		s.listChild(r.Tasks[i].Child, present)
		if present {
			gatherOutputs(&r.Run, i)
		}
	}
}

// changeRun makes a change to the fields of a run that the indexes depend on.
func (s *state) changeRun(r *runRecord, change func()) {
	w, was := s.editWorkflow(r.Workflow), r.State
	s.listRun(w, r, false)
	change()
	if was.Ended() != r.State.Ended() {
		s.listShare(r, was.Ended())
	}
	s.listRun(w, r, true)
	if liveList(w, was) != liveList(w, r.State) {
		s.listLive(w, r, was, false)
		s.listLive(w, r, r.State, true)
	}
	s.relist(w)
	if r.State != was {
		s.emitRun(r)
	}
}

func (s *state) listRun(w *workflowRecord, r *runRecord, present bool) {
	put(s.runsIn[r.State], r.ID, present)
	if r.IsForOccurrence() && endedBadly(&r.Run) {
		add(s.failures, occurrence{w.ID, r.ScheduledAt}, int32(sign(present)))
	}
	if r.State.Ended() {
		s.listEnded(w, r, present)
		return
	}
	s.listPutOff(r, present)
	s.timers.put(r.RecoverAt, keyOf(r.ID, recoveryTimer), present)
	s.timers.put(r.DeadlineAt, keyOf(r.ID, deadlineTimer), present)
}

// listLive is apart from listRun because a change in the middle of a long list is not cheap.
func (s *state) listLive(w *workflowRecord, r *runRecord, state model.RunState, present bool) {
	if list := liveList(w, state); list != nil {
		*list = putSorted(*list, r.ID, present)
		s.listInLane(&w.Workflow, &r.Run, state, present)
	}
}

// liveList returns the list that holds w's runs in a state, or nil if that is an end.
func liveList(w *workflowRecord, state model.RunState) *[]model.RunID {
	switch {
	case state.Ended():
		return nil
	case state == model.RunQueued:
		return &w.Queued
	}
	return &w.Active
}

func putSorted(ids []model.RunID, id model.RunID, present bool) []model.RunID {
	at, found := slices.BinarySearch(ids, id)
	switch {
	case present == found:
		return ids
	case present:
		return slices.Insert(ids, at, id)
	case at == 0:
		return ids[1:] // runs mostly end oldest first
	}
	return slices.Delete(ids, at, at+1)
}

// changeTask makes a change to a task of a live run, and has the run reviewed.
func (s *state) changeTask(r *runRecord, i int, change func(t *model.Task)) {
	t := &r.Tasks[i]
	was, phase, flow := t.State, t.Phase, t.Flow
	s.listTask(r, i, false)
	change(t)
	t.Step++
	s.noteArrival(t)
	s.listTask(r, i, true)
	s.measureTask(r, i)
	s.spend(r.level.owner, 1)
	if t.State != was {
		s.emitTask(r, i)
	}
	if t.Item != nil && (t.State != was || t.Phase != phase || t.Flow != flow) {
		s.itemChanged(r, t.Item)
	}
	s.touch(r)
}

func (s *state) listTask(r *runRecord, i int, present bool) {
	t, key := &r.Tasks[i], keyOf(r.ID, i)
	if t.Item != nil {
		listItem(r, t, present)
	}
	if t.Held {
		r.Held += int32(sign(present))
	}
	if t.Phase == model.PhaseIdle || t.Phase == model.PhaseChildSuspended {
		return
	}
	r.Busy += int32(sign(present))
	switch t.Phase {
	case model.PhaseEvaluating:
		put(s.evaluating, key, present)
		s.evaluatingIn.put(r.Workflow, key, present)
	case model.PhaseReady:
		s.listReady(r, i, present)
	case model.PhaseExecuting:
		s.listAttempt(r, i, present)
		return // its node keeps the timeout, on a clock that cannot be stepped
	case model.PhaseListening:
		if t.Awaits != 0 {
			s.listAwaiting(r, i, present)
		} else {
			s.listeners.put(t.Subject, key, present)
		}
	case model.PhaseAwaitingRoom:
		s.listHeldCall(r, i, present)
	case model.PhaseAsking:
		put(s.asking, key, present)
	case model.PhaseIdle, model.PhaseRetryDelay, model.PhasePollDelay, model.PhaseSleeping, model.PhaseCalling,
		model.PhaseChildSuspended, model.PhaseOnHold:
	}
	s.timers.put(earliest(t.WakeAt, t.Deadline), key, present)
}

func (s *state) listAttempt(r *runRecord, i int, present bool) {
	attempt, spec := r.Tasks[i].Last(), r.Spec(i)
	node, _ := s.nodes.Get(attempt.Node)
	if present {
		node.Attempts[attempt.Token] = model.TaskRef{Run: r.ID, Task: i}
	} else {
		delete(node.Attempts, attempt.Token)
	}
	add(s.attemptsOf, ownerOnNode{r.level.owner, node.ID, holdsSlot(spec)}, sign(present))
	if !holdsSlot(spec) {
		return
	}
	node.SlotsUsed += sign(present)
	s.listLockHolder(r, i, present)
	add(s.poolUse, workflow.FolderLimit(folderOf(&r.Run)), sign(present)) // even with no limit, as one may be set at any time
	if spec.Pool != "" {
		add(s.poolUse, spec.Pool, sign(present))
	}
}

// earliest returns the earlier of two deadlines, either of which may be none.
func earliest(a, b model.Time) model.Time {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
