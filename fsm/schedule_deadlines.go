package fsm

import (
	"fmt"
	"iter"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// A workflow's deadlines have a cursor of their own. Like a firing, a check names the
// cursor that it expects, so each deadline is notified once, whichever leader looks.

func (s *state) changeDeadlines(w *workflowRecord, change func(*model.DeadlineState)) {
	if w.Deadlines != nil {
		w.Deadlines = new(*w.Deadlines)
		change(w.Deadlines)
		s.relist(w)
	}
}

// putDeadlines follows a new revision.
func (s *state) putDeadlines(w *workflowRecord, previous *model.Revision) {
	rules := w.Definition().Deadlines
	if rules == nil {
		w.Deadlines = nil
		return
	}
	if w.Deadlines == nil {
		w.Deadlines = &model.DeadlineState{Checked: s.Now, Due: s.Now, QuietSince: s.Now}
		return
	}
	before := model.Workflow{Revision: previous}
	was, sameZone := before.Definition().Deadlines, before.Rules().Timezone == w.Rules().Timezone
	s.changeDeadlines(w, func(d *model.DeadlineState) {
		if was.StartBy != rules.StartBy || was.FinishBy != rules.FinishBy || !sameZone {
			d.Checked, d.Due = max(d.Checked, s.Now), s.Now
		}
		if was.FinishBy != rules.FinishBy || !sameZone {
			d.Warned = 0
		}
		if was.SuccessWithin != rules.SuccessWithin && (was.SuccessWithin == 0 || d.QuietSince == 0) {
			d.QuietSince = s.Now
		}
	})
}

// replanDeadlines has the leader look at once, and undoes the work of a clock that was far ahead.
func (s *state) replanDeadlines(w *workflowRecord) {
	s.changeDeadlines(w, func(d *model.DeadlineState) {
		if d.Checked != s.repaired(d.Checked) {
			d.Checked, d.Warned = s.Now, 0
		}
		d.Due, d.QuietSince = s.Now, min(d.QuietSince, s.Now)
	})
}

func (s *state) noteSuccess(w *workflowRecord) {
	s.changeDeadlines(w, func(d *model.DeadlineState) { d.QuietSince = s.Now })
}

func deadlineDue(w *model.Workflow) model.Time {
	if w.Deadlines == nil {
		return 0
	}
	return earliest(w.Deadlines.Due, w.LapsesAt())
}

func (s *state) checkDeadlines(c *command.CheckDeadlines) command.Outcome {
	w := s.editWorkflow(c.Workflow)
	if w == nil || w.Deadlines == nil || w.Schedule.Epoch != c.Epoch || w.Deadlines.Checked != c.From || c.Through < c.From {
		return stale
	}
	s.changeDeadlines(w, func(d *model.DeadlineState) { d.Checked, d.Due = c.Through, c.Due })
	for _, notice := range c.Missed {
		if r := s.editRun(notice.Run); r != nil && !r.State.Ended() {
			s.changeRun(r, func() { r.Overrun = true })
			s.emitRun(r)
		}
		s.giveNotice(w, workflow.OccasionDeadline, notice)
	}
	if at := w.LapsesAt(); at != 0 && at <= s.Now {
		s.changeDeadlines(w, func(d *model.DeadlineState) { d.QuietSince = 0 })
		s.giveNotice(w, workflow.OccasionDeadline, command.Notice{Text: fmt.Sprintf("no run has succeeded for %s", w.Definition().Deadlines.SuccessWithin)})
	}
	return done
}

func (s *state) warnOfRisk(c *command.AtRisk) command.Outcome {
	w := s.editWorkflow(c.Workflow)
	if w == nil || w.Deadlines == nil || w.Schedule.Epoch != c.Epoch || c.Deadline <= max(w.Deadlines.Warned, s.Now) {
		return stale
	}
	s.changeDeadlines(w, func(d *model.DeadlineState) { d.Warned = c.Deadline })
	s.giveNotice(w, workflow.OccasionAtRisk, c.Notice)
	return done
}

func (s *state) giveNotice(w *workflowRecord, occasion workflow.Occasion, notice command.Notice) {
	s.emit(model.Change{Kind: model.ChangeSchedule, Subject: w.Path, State: string(occasion)})
	s.notify(w.Definition(), model.Delivery{Occasion: occasion, Run: notice.Run, State: notice.State, Text: notice.Text})
}

// DeadlinesDue yields the workflows that have deadlines, each with the time at which it needs a check, the earliest first.
func (v View) DeadlinesDue() iter.Seq2[model.Time, *model.Workflow] {
	return func(yield func(model.Time, *model.Workflow) bool) {
		for at, id := range v.s.deadlines.from(0) {
			if !yield(at, v.WorkflowByID(id)) {
				return
			}
		}
	}
}

// WarnsOfRisks reports whether any workflow asks for the notification at_risk.
func (v View) WarnsOfRisks() bool { return v.s.riskWatchers.Len() > 0 }
