package scheduler

import (
	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// upstreamsPerPass keeps the triggers that name many workflows from delaying a firing.
const upstreamsPerPass = 2_000

// gather tells the state machine which workflows of a trigger all are not due, which takes a calendar.
func (p *pass) gather() {
	budget := upstreamsPerPass
	for g := range p.view.Gatherings() {
		c := &command.Gather{For: g.WorkflowDate}
		var paths []string
		if w := p.view.WorkflowByID(g.Workflow); w != nil {
			paths = w.Definition().FollowsAll()
		}
		for _, path := range paths {
			upstream := p.view.Workflow(path)
			if upstream == nil || upstream.Dates.Succeeded(g.Date) {
				continue
			}
			if series, err := p.seriesOf(upstream); err != nil || series.IsNeeded(upstream, g.Date) {
				c.Lacks, c.NotDue = upstream.ID, nil
				break
			}
			c.NotDue = append(c.NotDue, command.NotDue{Workflow: upstream.ID, Epoch: upstream.Schedule.Epoch})
		}
		p.propose(command.Command{Gather: c})
		if budget -= 8 + len(paths); budget <= 0 {
			return
		}
	}
}

// judgeDue adds to the evaluation of a wait for a workflow that this has nothing to do on the date, if so.
func (s *Scheduler) judgeDue(c *command.Proceed) {
	s.machine.Read(func(view fsm.View) {
		r := view.Run(c.Task.Run)
		if r == nil {
			return
		}
		if wait := r.Spec(c.Task.Task).Wait; wait == nil || wait.Workflow == "" {
			return
		}
		w := view.Workflow(c.Text)
		if w == nil || w.Dates.Succeeded(c.Date) {
			return
		}
		// With a schedule that cannot be read here, the task waits for a success.
		series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, view.Calendar)
		if err == nil && !series.IsDue(w, c.Date) || w.ID == r.Workflow && w.BeginsAfter(c.Date) {
			c.NotDue = &command.NotDue{Workflow: w.ID, Epoch: w.Schedule.Epoch}
		}
	})
}

// head plans the first owed runs of a span.
func (p *pass) head(w *model.Workflow, span model.Span, n int) (*command.CatchUp, error) {
	times, err := catchup.Head(span, n)
	if err != nil {
		return nil, err
	}
	series, err := p.seriesOf(w)
	if err != nil {
		return nil, err
	}
	days, err := catchup.DaysOf(w, series, span, times)
	return &command.CatchUp{Workflow: w.ID, Span: span.ID, Times: times, Days: days}, err
}
