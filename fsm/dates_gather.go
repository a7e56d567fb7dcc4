package fsm

import (
	"iter"
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file is the trigger all. A workflow that is not due on a date does not hold it back, and only
// the leader can tell which are not, so each success is noted here and then answered by a Gather.

func gatheringKey(d model.WorkflowDate) uint64 { return uint64(d.Workflow)<<24 | uint64(d.Date) }

func (s *state) noteGathering(w *workflowRecord, e ending) {
	if !e.Completes || w.Dates.Triggered(e.Day.Date) || !w.Definition().GathersFrom(e.Path) {
		return
	}
	at := model.WorkflowDate{Workflow: w.ID, Date: e.Day.Date}
	s.gatherings.Set(gatheringKey(at), model.Gathering{
		WorkflowDate: at, Source: e.Run, ScheduledAt: e.ScheduledAt, Previous: e.Day.Previous, Chain: e.Chain,
	})
}

// Gatherings yields the dates that await a Gather.
func (v View) Gatherings() iter.Seq[model.Gathering] { return valuesAfter(v.s.gatherings, 0) }

// IsGathering reports whether a date is among the Gatherings.
func (v View) IsGathering(d model.WorkflowDate) bool {
	_, found := v.s.gatherings.Get(gatheringKey(d))
	return found
}

func (s *state) gather(c *command.Gather) command.Outcome {
	v, date := View{s}, c.For.Date
	g, found := s.gatherings.Get(gatheringKey(c.For))
	if lacking := v.WorkflowByID(c.Lacks); !found || !s.hasSteps(noOwner) || lacking != nil && lacking.Dates.Succeeded(date) {
		return stale
	}
	excused := make(map[model.WorkflowID]bool, len(c.NotDue))
	for i := range c.NotDue {
		if excused[c.NotDue[i].Workflow] = true; !s.stillNotDue(&c.NotDue[i]) {
			return stale
		}
	}
	s.gatherings.Delete(gatheringKey(c.For))
	w := s.editWorkflow(g.Workflow)
	if w == nil || w.Deleted || c.Lacks != 0 || w.Dates.Triggered(date) {
		return done
	}
	paths := w.Definition().FollowsAll()
	s.spend(noOwner, 1+len(paths)/looksPerStep)
	lacks := func(path string) bool {
		upstream := v.Workflow(path)
		return upstream == nil || !upstream.Dates.Succeeded(date) && !excused[upstream.ID]
	}
	last := ending{Run: g.Source, ScheduledAt: g.ScheduledAt, Chain: g.Chain, Day: model.Day{Date: date, Previous: g.Previous}}
	if len(paths) > 0 && !slices.ContainsFunc(paths, lacks) && s.startFollower(w, last) {
		s.markTriggered(w, date)
	}
	return done
}

func (s *state) markTriggered(w *workflowRecord, date calendar.Date) {
	if date == 0 || w.Dates.Triggered(date) {
		return
	}
	if w.Dates == nil {
		w.Dates = &model.Dates{}
	}
	var fired model.DateSet
	if w.Dates.Fired != nil {
		fired = *w.Dates.Fired
	}
	w.Dates.Fired = new(fired.With(date, s.today()))
}
