package outcome

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// Explain follows what keeps w from having succeeded for a date to its cause, through the workflows that are visible.
func Explain(view fsm.View, w *model.Workflow, date calendar.Date, now time.Time, visible func(path string) bool) ([]client.DateOutcome, error) {
	s, err := newSubject(view, w, now)
	if err != nil {
		return nil, err
	}
	f := s.on(date)
	chain := []client.DateOutcome{f.DateOutcome}
	for len(chain) < limits.CauseChain {
		next := view.WorkflowByID(f.next.Workflow)
		if f.nextRun != nil {
			next = view.WorkflowByID(f.nextRun.Workflow)
		}
		if next == nil || !visible(next.Path) {
			break
		}
		if s, err = newSubject(view, next, now); err != nil {
			return nil, err
		}
		if f.nextRun != nil {
			f = s.ofRun(f.nextRun)
		} else {
			f = s.on(f.next.Date)
		}
		if slices.Contains(chain, f.DateOutcome) {
			break // runs of different revisions can wait for each other
		}
		chain = append(chain, f.DateOutcome)
	}
	return chain, nil
}

// Sentence puts a chain from Explain into words. Of a long one it gives the ends.
func Sentence(chain []client.DateOutcome) string {
	first := chain[0]
	if first.Outcome == client.DateSucceeded {
		return first.Workflow + " has succeeded for " + first.Date + "."
	}
	verb := " has not run for "
	if first.Run != "" && first.Outcome != client.DateHeld {
		verb = " has not succeeded for "
	}
	const longest = 4
	text := first.Workflow + verb + first.Date + ": " + first.Reason
	for i, link := range chain[1:] {
		if passedOver := len(chain) - longest; i >= 1 && i <= passedOver {
			if i == passedOver {
				text += "; further up"
			}
			continue
		}
		text += "; in " + link.Workflow + ", " + link.Reason
	}
	return strings.TrimSuffix(text, ".") + "."
}

// ofRun says what a live run is doing.
func (s *subject) ofRun(r *model.Run) finding {
	f := s.describeRun(r)
	f.Run = client.RunID(r.ID.String())
	return f
}

func (s *subject) describeRun(r *model.Run) finding {
	date := r.Date()
	switch {
	case r.State == model.RunQueued && len(s.w.Active) > 0:
		f := s.found(date, client.DateQueued, "run %s waits its turn behind run %s", r.ID, s.w.Active[0])
		f.nextRun = s.view.Run(s.w.Active[0])
		return f
	case r.State == model.RunQueued && s.w.Schedule.Paused:
		return s.stopped(date)
	case r.State == model.RunQueued:
		return s.found(date, client.DateQueued, "run %s waits its turn", r.ID)
	case r.State == model.RunSuspended:
		return s.found(date, client.DateSuspended, "run %s is suspended: %s", r.ID, r.Cause)
	case r.State != model.RunRunning:
		return s.found(date, client.DateRunning, "run %s is %s: %s", r.ID, r.State, r.Cause)
	}
	f, weight := s.found(date, client.DateRunning, "run %s is running", r.ID), 0
	for i := range r.Tasks {
		if other, otherWeight := s.describeTask(r, i, weight); otherWeight > weight {
			f, weight = other, otherWeight
		}
	}
	return f
}

// What a run is doing is told by the task that is most likely to hold it up.
const (
	working = 1 + iota
	calling
	waiting
	waitingForDate
	waitingForFailure
)

// describeTask returns a weight of zero for a task that is idle, or that cannot outweigh least.
func (s *subject) describeTask(r *model.Run, i, least int) (f finding, weight int) {
	t, spec, date := &r.Tasks[i], r.Spec(i), r.Date()
	if t.Phase == model.PhaseListening && t.Awaits != 0 && spec.Wait.Workflow != "" {
		if upstream := s.view.Workflow(t.Subject); upstream != nil {
			f = s.behind(s.found(date, client.DateWaiting, "run %s waits", r.ID), model.WorkflowDate{Workflow: upstream.ID, Date: t.Awaits})
			if open := upstream.Dates.Find(t.Awaits); open != nil && open.Ended != 0 {
				return f, waitingForFailure
			}
			return f, waitingForDate
		}
	}
	if t.Phase == model.PhaseIdle || least >= waiting {
		return f, 0
	}
	if reason := s.view.Waiting(r, i); reason != "" {
		if !strings.HasPrefix(reason, "waiting ") {
			reason = "waiting: " + reason
		}
		return s.found(date, client.DateWaiting, "task %s of run %s is %s", r.TaskName(i), r.ID, reason), waiting
	}
	if child := s.view.Run(t.Child); child != nil && !child.State.Ended() {
		f = s.found(date, client.DateRunning, "run %s waits for its child, run %s", r.ID, child.ID)
		f.nextRun = child
		return f, calling
	}
	return s.found(date, client.DateRunning, "run %s is running task %s", r.ID, r.TaskName(i)), working
}
