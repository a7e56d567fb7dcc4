package fsm

import (
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// This file keeps an entry short, however much one of its commands sets off. Work is counted
// in steps, of which a change to a task is one. What an owner has no steps left for is noted
// in the state, and goes on at the end of this entry or of a later one.

const (
	stepsPerRun = 8
	// looksPerStep is how many tasks or links can be read for the cost of a step.
	looksPerStep = 16
	// itemsPerStep is how many items can be made.
	itemsPerStep = 4
	// noOwner pays for what is no one workflow's work, such as starting followers.
	noOwner model.WorkflowID = 0
)

type effort struct {
	steps   int
	stepsOf map[model.WorkflowID]int
}

func (s *state) renewSteps() {
	s.steps = 0
	clear(s.stepsOf)
}

func (s *state) spend(owner model.WorkflowID, steps int) {
	s.steps += steps
	s.stepsOf[owner] += steps
}

// spendOnRun pays for going through a whole run.
func (s *state) spendOnRun(r *runRecord) {
	s.spend(r.level.owner, stepsPerRun+len(r.Tasks)/looksPerStep)
}

func (s *state) pacesWork() bool { return s.rules().workflowSteps > 0 }

func (s *state) hasSteps(owner model.WorkflowID) bool {
	return !s.pacesWork() || s.steps < limits.Steps && s.stepsOf[owner] < s.rules().workflowSteps
}

// putOffFlow reports whether the flow of r must wait for a later relink, and notes that.
func (s *state) putOffFlow(r *runRecord) bool {
	if !r.Unlinked && !s.hasSteps(r.level.owner) {
		r.Unlinked = true
		s.listPutOff(r, true)
		s.touch(r)
	}
	return r.Unlinked
}

// stopInTurn is stop for one of many runs.
func (s *state) stopInTurn(r *runRecord, stop model.Stop, cause string) {
	switch {
	case r == nil || r.State.Ended() || !stop.Overrides(r.Stop):
	case r.Order == nil && s.hasSteps(r.level.owner):
		s.stop(r, stop, cause)
	case r.Order == nil || stop.Overrides(r.Order.Stop):
		r.Order = &model.StopOrder{Stop: stop, Cause: cause}
		s.listPutOff(r, true)
	}
}

func (s *state) listPutOff(r *runRecord, present bool) {
	if r.Unlinked || r.Order != nil {
		s.putOff.put(r.level.owner, r.ID, present)
	}
}

func (s *state) hasWorkPutOff() bool {
	_, _, found := s.putOff.first()
	return found || s.endings.Len() > 0 || len(s.CalendarEdits) > 0
}

// continueWork has steps of its own, so that a stream of commands cannot keep it waiting.
func (s *state) continueWork() {
	s.renewSteps()
	s.startFollowers()
	s.reviewTouched()
	s.spreadCalendarEdits()
	for from := model.WorkflowID(0); s.steps < limits.Steps; {
		owner, id, found := s.putOff.firstFrom(from)
		if !found {
			return
		}
		from = owner
		if s.hasSteps(owner) {
			s.continueRun(s.editRun(id))
		} else {
			from++
		}
	}
}

func (s *state) continueRun(r *runRecord) {
	order, unlinked := r.Order, r.Unlinked
	s.listPutOff(r, false)
	r.Order, r.Unlinked = nil, false
	if order != nil {
		s.stop(r, order.Stop, order.Cause)
	}
	if unlinked {
		s.relink(r)
	}
	s.reviewTouched()
}
