package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// lane is the live runs of a workflow that have one overlap key, oldest first. Without an
// overlap_key a workflow has one lane.
type lane struct {
	active, queued []model.RunID
	// inTurn is the queued runs that are marked InTurn. They go after the others.
	inTurn []model.RunID
}

type laneID struct {
	workflow model.WorkflowID
	key      string
}

// overlaps is the part of the indexes that the overlap rule reads.
type overlaps struct {
	lanes map[laneID]lane
	// nextQueued and nextInTurn pair a workflow with the first such run of each lane in which one could begin.
	nextQueued, nextInTurn *pairs[model.WorkflowID, model.RunID]
	// queuedInTurn and activeInTurn count a workflow's runs that are marked InTurn.
	queuedInTurn, activeInTurn map[model.WorkflowID]int
	// activeOwed counts a workflow's runs that were owed and have begun.
	activeOwed map[model.WorkflowID]int
}

func newOverlaps() overlaps {
	return overlaps{
		lanes:        map[laneID]lane{},
		nextQueued:   newPairs[model.WorkflowID, model.RunID](),
		nextInTurn:   newPairs[model.WorkflowID, model.RunID](),
		queuedInTurn: map[model.WorkflowID]int{},
		activeInTurn: map[model.WorkflowID]int{},
		activeOwed:   map[model.WorkflowID]int{},
	}
}

// laneIDOf applies the present overlap_key of w to a run that has the given definition and parameters.
func laneIDOf(w *model.Workflow, definition *workflow.Workflow, params map[string]string) laneID {
	values := w.Rules().OverlapParams()
	for i, name := range values {
		value, given := params[name]
		if !given {
			value, _ = definition.Params[name].Type.Normalize(definition.Params[name].Default)
		}
		values[i] = value
	}
	return laneID{w.ID, strings.Join(values, "\x00")} // no value holds that byte
}

// laneFor returns the lane that a new run with these parameters would enter.
func (s *state) laneFor(w *model.Workflow, params map[string]string) lane {
	return s.lanes[laneIDOf(w, w.Definition(), params)]
}

func (s *state) laneOf(w *model.Workflow, r *model.Run) lane {
	return s.lanes[laneIDOf(w, r.Definition(), r.Params)]
}

// taken reports whether a run of w could not begin in the lane now.
func (l lane) taken(w *model.Workflow) bool {
	return len(l.active) > 0 && w.Rules().Overlap != workflow.OverlapAllow
}

// listInLane adds or removes a run that is, or was, in a live state.
func (s *state) listInLane(w *model.Workflow, r *model.Run, state model.RunState, present bool) {
	id := laneIDOf(w, r.Definition(), r.Params)
	l := s.lanes[id]
	s.listNext(w, l, false)
	list, count := &l.active, s.activeInTurn
	if state == model.RunQueued {
		list, count = &l.queued, s.queuedInTurn
		if r.InTurn {
			list = &l.inTurn
		}
	}
	*list = putSorted(*list, r.ID, present)
	if r.InTurn {
		add(count, w.ID, sign(present))
	}
	if state != model.RunQueued && wasOwed(r) {
		add(s.activeOwed, w.ID, sign(present))
	}
	s.listNext(w, l, true)
	if len(l.active)+len(l.queued)+len(l.inTurn) == 0 {
		delete(s.lanes, id)
	} else {
		s.lanes[id] = l
	}
}

func (s *state) listNext(w *model.Workflow, l lane, present bool) {
	if l.taken(w) {
		return
	}
	if len(l.queued) > 0 {
		s.nextQueued.put(w.ID, l.queued[0], present)
	}
	if len(l.inTurn) > 0 {
		s.nextInTurn.put(w.ID, l.inTurn[0], present)
	}
}

// setRevision gives w a new definition, under whose overlap rule its live runs then stand.
func (s *state) setRevision(w *workflowRecord, revision *model.Revision) {
	live := slices.Concat(w.Active, w.Queued)
	list := func(present bool) {
		for _, id := range live {
			r := View{s}.Run(id)
			s.listInLane(&w.Workflow, r, r.State, present)
		}
	}
	list(false)
	w.Revision = revision
	list(true)
}

// mayEnter is the overlap rule: whether a new run may be made, to begin now or in its turn.
func (s *state) mayEnter(w *model.Workflow, trigger model.Trigger, params map[string]string) bool {
	return s.mayEnterLane(w, s.laneFor(w, params), trigger)
}

func (s *state) mayEnterLane(w *model.Workflow, l lane, trigger model.Trigger) bool {
	rules := w.Rules()
	runOnce := trigger == model.TriggerSchedule && rules.At != ""
	switch {
	case runOnce || trigger == model.TriggerClusterStart || trigger == model.TriggerWorkflow || trigger == model.TriggerParent:
		// This bound is for all lanes together, since a call that waits for room keeps no parameters.
		return !lane{active: w.Active}.taken(w) || len(w.Queued)-s.queuedInTurn[w.ID] < limits.WaitingRuns
	case !l.taken(w) || rules.Overlap == workflow.OverlapReplace:
		return true
	case rules.Overlap == workflow.OverlapQueue:
		return len(l.queued) < limits.QueuedRuns
	case trigger != model.TriggerSchedule || len(l.queued) > 0:
		return false
	}
	// Neither catch-up nor repair may cost an on-time occurrence its run.
	blocker := View{s}.Run(l.active[0])
	return wasOwed(blocker) || blocker.InTurn
}

func (s *state) overlapRefusal(w *model.Workflow, params map[string]string) command.Outcome {
	return s.laneFor(w, params).refusal(w)
}

func (l lane) refusal(w *model.Workflow) command.Outcome {
	switch rules := w.Rules(); {
	case rules.Overlap == workflow.OverlapQueue && len(l.queued) >= limits.QueuedRuns:
		return command.Refuse(command.Conflict, "%s already has %d queued runs", w.Path, len(l.queued))
	case len(l.active) == 0:
		return command.Refuse(command.Conflict, "too many runs are waiting for their turn in %s", w.Path)
	case rules.OverlapKey != "":
		return command.Refuse(command.Conflict,
			"run %s of %s is still alive, with the same %s; wait for it or cancel it", l.active[0], w.Path, rules.OverlapKey)
	}
	return command.Refuse(command.Conflict,
		"run %s of %s is still alive; wait for it, cancel it, or set schedule.overlap to allow", l.active[0], w.Path)
}

// roomInTurn stands in for mayEnter and backlogFull where a run is marked InTurn. Such runs
// leave a quarter of the backlog free, so that no schedule finds it full because of them.
func (s *state) roomInTurn(w *model.Workflow) command.Outcome {
	if s.liveRuns < limits.LiveRuns/4*3 && s.liveBytes < limits.LiveBytes/4*3 && s.bytesOf[w.ID] < limits.WorkflowLiveBytes/4*3 {
		return done
	}
	return command.Refuse(command.Full, "the backlog has no room for more runs of %s to wait their turn; try again later", w.Path)
}

// enter adds a run that mayEnter or roomInTurn has accepted.
func (s *state) enter(w *workflowRecord, r *runRecord) {
	s.noteRun(w, r)
	l := s.laneMet(s.laneOf(&w.Workflow, &r.Run), r.ScheduledAt, r.Day.Date)
	waits := r.InTurn || l.taken(&w.Workflow) || heldByPause(&w.Workflow, &r.Run)
	switch {
	case r.InTurn:
		r.DeadlineAt = 0 // it counts from its turn
	case !waits:
		s.markBegun(w, r)
	case w.Rules().Overlap == workflow.OverlapReplace && r.Trigger != model.TriggerParent:
		for _, id := range slices.Concat(l.queued, l.active) {
			if mayReplace(&w.Workflow, &r.Run, View{s}.Run(id)) {
				s.stopInTurn(s.editRun(id), model.StopReplace, "replaced by run "+r.ID.String())
			}
		}
	}
	s.runs.Set(r.ID, r)
	s.listWholeRun(w, r, true)
	s.Totals.RunsCreated++
	s.emitRun(r)
	if r.InTurn {
		s.admit(w)
	} else if !waits {
		s.relink(r)
	}
}

// admit begins the queued runs whose turn has come.
func (s *state) admit(w *workflowRecord) {
	for _, first := range slices.Collect(s.nextQueued.with(w.ID)) {
		s.admitLane(w, View{s}.Run(first))
	}
	for s.activeInTurn[w.ID] < limits.CatchUpParallel {
		id, found := s.nextInTurn.firstWith(w.ID)
		if !found || isStopping(View{s}.Run(id)) { // its end admits the next
			return
		}
		s.beginQueued(w, s.editRun(id))
	}
}

// admitLane leaves the runs that the schedule, a file or a webhook made queued during a pause.
func (s *state) admitLane(w *workflowRecord, member *model.Run) {
	for i := 0; ; {
		l := s.laneOf(&w.Workflow, member)
		if i >= len(l.queued) || l.taken(&w.Workflow) {
			return
		}
		if r := s.editRun(l.queued[i]); isStopping(&r.Run) || awaitsResume(&w.Workflow, &r.Run) {
			i++
		} else {
			s.beginQueued(w, r)
		}
	}
}

func awaitsResume(w *model.Workflow, r *model.Run) bool {
	return w.Schedule.Paused && r.Trigger == model.TriggerSchedule || heldByPause(w, r)
}

func isStopping(r *model.Run) bool { return r.Stop != model.StopNone || r.Order != nil }

func (s *state) beginQueued(w *workflowRecord, r *runRecord) {
	recovered := r.StartedAt != 0
	s.changeRun(r, func() {
		r.State = model.RunRunning
		if !recovered {
			s.markBegun(w, r)
		}
		if r.InTurn && !r.Overrun {
			r.DeadlineAt = s.Now.After(r.Definition().Deadline)
		}
	})
	if recovered {
		s.reopen(r, true)
	} else {
		s.relink(r)
	}
}

// WhyQueued says what a queued run waits for, or returns "".
func (v View) WhyQueued(r *model.Run) string {
	if r.State != model.RunQueued {
		return ""
	}
	w := v.WorkflowByID(r.Workflow)
	l := v.s.laneOf(w, r)
	before, _ := slices.BinarySearch(l.queued, r.ID)
	if r.InTurn {
		before, _ = slices.BinarySearch(l.inTurn, r.ID)
		before += len(l.queued)
	}
	switch {
	case !r.InTurn && awaitsResume(w, r):
		return "waiting for " + w.Path + " to be resumed"
	case l.taken(w) && before == 0:
		return fmt.Sprintf("waiting its turn, behind run %s", l.active[0])
	case l.taken(w):
		return fmt.Sprintf("waiting its turn, behind run %s and %d queued", l.active[0], before)
	case r.InTurn:
		return fmt.Sprintf("waiting its turn: at most %d restarts of %s in bulk run at once", limits.CatchUpParallel, w.Path)
	}
	return ""
}
