package fsm

import (
	"github.com/reprise/reprise/internal/state/model"
)

// ending is the end of a run that has yet to trigger some of its workflow's followers.
type ending struct {
	Order       uint64      `cbor:"1,keyasint"`
	Path        string      `cbor:"2,keyasint"`
	Run         model.RunID `cbor:"3,keyasint"`
	ScheduledAt model.Time  `cbor:"4,keyasint"`
	Succeeded   bool        `cbor:"5,keyasint,omitempty"`
	Chain       uint64      `cbor:"6,keyasint,omitempty"`
	// Next is the least id among the followers that are left.
	Next model.WorkflowID `cbor:"7,keyasint,omitempty"`
	Zone string           `cbor:"70,keyasint,omitempty"`
}

// trigger starts the workflows that follow the end of r, after those of earlier ends.
func (s *state) trigger(r *runRecord) {
	if _, followed := s.followers.firstWith(r.Path); !followed {
		return
	}
	last, _, _ := s.endings.Max()
	s.endings.Set(last+1, ending{
		Order: last + 1, Path: r.Path, Run: r.ID, ScheduledAt: r.ScheduledAt, Succeeded: r.State == model.RunSucceeded, Chain: r.Chain,
		Zone: r.DateZone(),
	})
	s.startFollowers()
}

func (s *state) startFollowers() {
	for s.endings.Len() > 0 {
		_, e, _ := s.endings.Min()
		s.endings.Delete(e.Order)
		for id := range s.followers.withFrom(e.Path, e.Next) {
			if !s.hasSteps(noOwner) {
				e.Next = id
				s.endings.Set(e.Order, e)
				return
			}
			s.startFollower(s.editWorkflow(id), e)
		}
	}
}

// startFollower makes a run for the same scheduled time, so that a chain of loads agrees on the day.
func (s *state) startFollower(w *workflowRecord, e ending) {
	s.spend(noOwner, 1)
	if !w.Definition().ReactsTo(e.Path, e.Succeeded) {
		return
	}
	skip := model.Skip{First: e.ScheduledAt, Last: e.ScheduledAt, Count: 1}
	switch {
	case w.Schedule.Paused:
		skip.Reason = model.SkipPaused
	case s.backlogFull(w.ID) || s.goesRound(w.ID, e):
		skip.Reason = model.SkipMissed
	case !s.mayEnter(&w.Workflow, model.TriggerWorkflow, nil):
		skip.Reason = model.SkipOverlap
	default:
		follower := s.newRun(w, model.TriggerWorkflow, e.ScheduledAt)
		follower.Source, w.Schedule.SkipOpen = e.Run, false
		s.shareDate(follower, e.Zone)
		if s.pacesWork() {
			follower.Chain = e.Chain + 1
		}
		s.enter(w, follower)
		s.spend(noOwner, stepsPerRun+len(follower.Tasks))
		return
	}
	s.recordSkip(w, skip)
	s.relist(w)
}

// laps counts how often each workflow was triggered in one review, since the backlog was at its largest.
type laps struct {
	largestBacklog int
	of             map[model.WorkflowID]int
}

// goesRound reports whether w is being triggered by a cycle that would never end. A state
// can hold one from the time when only the leader refused them.
func (s *state) goesRound(w model.WorkflowID, e ending) bool {
	if s.pacesWork() {
		return e.Chain >= uint64(s.LastWorkflow)
	}
	// Here a review that would end by itself must not be cut short. Without a cycle, it triggers w
	// at most once for each live run. A cycle ends in its first laps, or else by filling the backlog.
	const margin = 100
	if backlog := s.liveRuns + s.readyTasks; s.laps.of == nil || backlog > s.laps.largestBacklog {
		s.laps = laps{backlog, map[model.WorkflowID]int{}}
	}
	s.laps.of[w]++
	return s.laps.of[w] > 2*s.laps.largestBacklog+margin
}
