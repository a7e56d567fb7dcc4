package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
)

// A step is the leader's evaluation of one task. Workflows take turns at their steps, in
// rounds of one entry each. A step that needs more than quickWork is put aside, with the
// rest of its workflow's, and tried again in lanes that allow more and more. So a step
// waits only for others that cost about as much as itself.
const quickWork = limits.StepWork / 256

var laneWork = [...]int{limits.StepWork / 16, limits.StepWork}

// A load is what some steps took to evaluate, and will take to apply.
type load struct{ steps, work, bytes int }

// A turn or a round ends with the step that reaches one of its bounds.
var (
	turnLoad  = load{steps: 256, work: quickWork, bytes: limits.BatchBytes / 4}
	roundLoad = load{steps: 256, work: 8 * quickWork, bytes: limits.BatchBytes}
)

func (l load) reaches(bound load) bool {
	return l.steps >= bound.steps || l.work >= bound.work || l.bytes >= bound.bytes
}

func (l load) plus(more load) load {
	return load{l.steps + more.steps, l.work + more.work, l.bytes + more.bytes}
}

// A turn is some steps of one workflow, oldest run first.
type turn struct {
	workflow model.WorkflowID
	commands []command.Command
	load
	// costly is set if it ended at a step that needs more work than it was allowed.
	costly bool
}

// A step names a task that awaits evaluation.
type step struct {
	workflow model.WorkflowID
	task     model.TaskRef
	revision *model.Revision
	// sets marks a set task.
	sets bool
}

// stepFrom returns the first step at or after a task of a workflow, or in a later workflow.
func (s *Scheduler) stepFrom(workflow model.WorkflowID, task model.TaskRef) (next step, found bool) {
	s.machine.Read(func(view fsm.View) {
		if r, i := view.NextEvaluating(workflow, task); r != nil {
			next, found = step{r.Workflow, model.TaskRef{Run: r.ID, Task: i}, r.Revision, len(r.Spec(i).Set) > 0}, true
		}
	})
	return next, found
}

func (s *Scheduler) takeTurn(workflow model.WorkflowID, clock func() time.Time, allowed int) turn {
	t := turn{workflow: workflow}
	read := func(read func(scope.State)) { s.machine.Read(func(view fsm.View) { read(view) }) }
	for from := (model.TaskRef{}); !t.reaches(turnLoad); {
		next, found := s.stepFrom(workflow, from)
		if !found || next.workflow != workflow {
			break
		}
		budget := &expression.Budget{Limit: allowed}
		proceed, bytes := scope.Evaluate(read, next.task, next.revision, model.TimeOf(clock()), budget)
		t.load = t.plus(load{1, min(budget.Spent, allowed), bytes})
		t.costly = budget.Exhausted() && allowed < limits.StepWork
		if t.costly {
			break
		}
		if proceed != nil && proceed.Date != 0 {
			s.judgeDue(proceed)
		}
		if proceed != nil {
			t.commands = append(t.commands, command.Command{Proceed: proceed})
		}
		from = model.TaskRef{Run: next.task.Run, Task: next.task.Task + 1}
		if next.sets {
			from = model.TaskRef{Run: next.task.Run + 1} // the rest of this run must see the variables as it leaves them
		}
	}
	return t
}

// takeRound gives turns, going on from where the last round ended.
func (s *Scheduler) takeRound(clock func() time.Time, allowed int) (turns []turn) {
	var total load
	first, wrapped := s.nextTurn, false
	for !total.reaches(roundLoad) {
		next, found := s.stepFrom(s.nextTurn, model.TaskRef{})
		switch {
		case wrapped && (!found || next.workflow >= first):
			return turns
		case !found:
			s.nextTurn, wrapped = 0, true
			continue
		}
		s.nextTurn = next.workflow + 1
		if !s.putAside[next.workflow] {
			t := s.takeTurn(next.workflow, clock, allowed)
			turns, total = append(turns, t), total.plus(t.load)
		}
	}
	return turns
}

func commandsOf(turns []turn) (commands []command.Command) {
	for _, t := range turns {
		commands = append(commands, t.commands...)
	}
	return commands
}

// keepStepping takes rounds until ctx ends.
func (s *Scheduler) keepStepping(ctx context.Context, log Log, clock func() time.Time) {
	var lanes [len(laneWork)]chan struct{}
	for i := range lanes {
		lanes[i] = make(chan struct{}, 1)
	}
	finished, timer := make(chan turn), time.NewTimer(0)
	defer timer.Stop()
	var returned []turn // from a lane; its workflow stays aside until its commands are in the log
	for ctx.Err() == nil {
		changed := s.machine.Changed()
		turns := s.takeRound(clock, quickWork)
		commands := commandsOf(slices.Concat(turns, returned))
		err := s.stepping.propose(ctx, log, commands)
		for _, t := range turns {
			if t.costly {
				s.putAside[t.workflow] = true
				go s.takeCostlyTurn(ctx, t.workflow, clock, lanes[:], finished)
			}
		}
		for _, t := range returned {
			delete(s.putAside, t.workflow)
		}
		sleep := longestSleep
		if err != nil {
			changed, sleep = nil, retryAfterError
		} else if len(turns)+len(returned) > 0 {
			sleep = 0
		}
		returned = nil
		timer.Reset(sleep)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-timer.C:
		case t := <-finished:
			returned = []turn{t}
		}
	}
}

// takeCostlyTurn queues for each lane, which takes one workflow at a time, until one is wide enough.
func (s *Scheduler) takeCostlyTurn(ctx context.Context, workflow model.WorkflowID, clock func() time.Time, lanes []chan struct{}, finished chan<- turn) {
	var t turn
	for i, lane := range lanes {
		select {
		case lane <- struct{}{}:
		case <-ctx.Done():
			return
		}
		t = s.takeTurn(workflow, clock, laneWork[i])
		<-lane
		if !t.costly || len(t.commands) > 0 {
			break
		}
	}
	select {
	case finished <- t:
	case <-ctx.Done():
	}
}
