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
	Day  model.Day        `cbor:"60,keyasint,omitzero"`
	// Completes says that the workflow has now succeeded for the date. With OnlyGathers, nothing but a trigger all hears of it.
	Completes   bool `cbor:"61,keyasint,omitempty"`
	OnlyGathers bool `cbor:"62,keyasint,omitempty"`
	Repeats     bool `cbor:"63,keyasint,omitempty"`
}

// trigger starts the workflows that follow the end of r, after those of earlier ends.
func (s *state) trigger(r *runRecord, completes bool) {
	if r.NoTriggers || r.Parent != 0 && !completes {
		return
	}
	s.tellFollowers(ending{
		Path: r.Path, Run: r.ID, ScheduledAt: r.ScheduledAt, Succeeded: r.State == model.RunSucceeded, Chain: r.Chain,
		Day: r.Day.Shared(), Completes: completes, OnlyGathers: r.Parent != 0, Repeats: r.Repeats,
	})
}

func (s *state) tellFollowers(e ending) {
	if _, followed := s.followers.firstWith(e.Path); !followed {
		return
	}
	last, _, _ := s.endings.Max()
	e.Order = last + 1
	s.endings.Set(e.Order, e)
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
			s.tellFollower(s.editWorkflow(id), e)
		}
	}
}

func (s *state) tellFollower(w *workflowRecord, e ending) {
	s.spend(noOwner, 1)
	s.noteGathering(w, e)
	again := e.Repeats && e.Succeeded && w.Dates.Triggered(e.Day.Date)
	if e.OnlyGathers || again || !w.Definition().ReactsTo(e.Path, e.Succeeded) {
		return
	}
	if s.startFollower(w, e) && e.Succeeded && w.Definition().FollowsAll() == nil {
		s.markTriggered(w, e.Day.Date)
	}
}

// startFollower makes a run for the same scheduled time, so that a chain of loads agrees on the day.
func (s *state) startFollower(w *workflowRecord, e ending) (started bool) {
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
		follower.Day = e.Day
		if s.pacesWork() {
			follower.Chain = e.Chain + 1
		}
		s.enter(w, follower)
		s.spend(noOwner, stepsPerRun+len(follower.Tasks))
		return true
	}
	s.recordSkip(w, skip)
	s.relist(w)
	return false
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
