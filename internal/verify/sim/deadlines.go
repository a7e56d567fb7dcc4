package sim

import (
	"fmt"
	"regexp"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/forecast"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// finishBy is the finish_by of a simulation's workflows, after Epoch.
const finishBy = 15 * time.Second

// deadlineKeys gives some workflows a deadline of either form, as far as the format allows.
func (s *simulation) deadlineKeys() string {
	if s.leader == nil || s.leader.machine.NextFormat(0) == command.FirstFormat || s.random.IntN(3) == 0 {
		return s.sometimes(6, "deadline: 3s, notifications: [{on: [failure, missed, suspension, deadline], email: ops@example.com}], ")
	}
	return s.sometimes(2, fmt.Sprintf(`deadline: {start_by: "00:00:07", finish_by: %q, success_within: 5s}, `, Epoch.Add(finishBy).Format(time.TimeOnly))+
		"notifications: [{on: [failure, deadline, at_risk], email: ops@example.com}], ")
}

// deadlineBook is what has been said of one revision's deadlines.
type deadlineBook struct {
	workflow model.WorkflowID // one that is deleted and applied again is another
	number   uint32
	checked  model.Time
	said     map[string]bool
}

var promised = regexp.MustCompile(`(had to|must) (start|finish) by (\S+ \S+ [^\s,]+)`)

// checkDeadlines requires that no deadline is notified twice or at the wrong side of its time, and that none passes a live run in silence.
func (k *checker) checkDeadlines(view fsm.View, now model.Time) {
	for w := range view.Workflows("", "") {
		book := k.deadlines[w.Path]
		if book == nil || book.workflow != w.ID || book.number != w.Revision.Number || w.Deadlines == nil || w.Deadlines.Checked < book.checked {
			k.deadlines[w.Path] = &deadlineBook{workflow: w.ID, number: w.Revision.Number, said: map[string]bool{}}
		}
	}
	for d := range view.OutboxAfter(k.lastDelivery) {
		k.lastDelivery = d.ID
		match := promised.FindStringSubmatch(d.Text)
		if match == nil {
			continue
		}
		said := k.deadlines[d.Workflow].said
		if said[match[0]] {
			k.fail("doubled: %s was told twice that it %s", d.Workflow, match[0])
		}
		said[match[0]] = true
		if at, err := time.Parse("2006-01-02 15:04:05 UTC", match[3]); err == nil && d.Occasion == workflow.OccasionAtRisk && model.TimeOf(at) <= now {
			k.fail("late warning: %s was told at %s that it %s", d.Workflow, now, match[0])
		}
	}
	deadline := model.TimeOf(Epoch.Add(finishBy))
	for w := range view.Workflows("", "") {
		if w.Deadlines == nil {
			continue
		}
		book := k.deadlines[w.Path]
		passed := book.checked != 0 && book.checked < deadline && deadline <= w.Deadlines.Checked && now < deadline.Add(time.Hour)
		book.checked = w.Deadlines.Checked
		if !passed || w.Definition().Deadlines.FinishBy != "00:00:15" || w.Rules().Timezone != "" || w.Schedule.Paused || book.said["had to finish by 2027-03-01 00:00:15 UTC"] {
			continue
		}
		for _, id := range w.Active {
			r := view.Run(id)
			owed := r.Trigger == model.TriggerSchedule && r.Day.Occurrence && r.RevisionNumber == w.Revision.Number && r.ScheduledAt > w.TimesSince
			if owed && r.CreatedAt < deadline && !w.Dates.Succeeded(r.Day.Date) && !w.Dates.Find(r.Day.Date).HasMet(r.ScheduledAt) {
				k.fail("silence: run %s of %s is alive past its deadline, and nobody was told", id, w.Path)
			}
		}
	}
}

// checkForecast sometimes requires that whatever state the faults have left can be forecast, and that no run ends in the past.
func (s *simulation) checkForecast() {
	if s.leader == nil || len(s.log)%16 != 0 {
		return
	}
	state := s.leader.machine.Freeze()
	result, err := forecast.Make(state, s.now(), state.Workflows(""), 0, func(string) bool { return true })
	if err != nil {
		s.fail("forecast: %v", err)
	}
	for _, r := range result.Runs {
		if !r.End.IsZero() && (r.End.Before(result.Now) || r.Start.IsZero()) {
			s.fail("forecast: at %s it expects %+v", result.Now, r)
		}
	}
}

// Freeze returns the leader's state.
func (s *Scenario) Freeze() *fsm.Frozen { return s.c.leader.machine.Freeze() }

// Forecast returns that of all workflows for a date or, if it is empty, for the next 24 hours.
func (s *Scenario) Forecast(date string) *client.Forecast {
	s.t.Helper()
	var day calendar.Date
	var err error
	if date != "" {
		day, err = calendar.ParseDate(date)
		s.Must(err)
	}
	state := s.Freeze()
	result, err := forecast.Make(state, s.c.now(), state.Workflows(""), day, func(string) bool { return true })
	s.Must(err)
	return result
}

// Notices returns the unsent notifications: "deadline@31s: the run for ...".
func (s *Scenario) Notices() (each []string) {
	s.Read(func(view fsm.View) {
		for d := range view.OutboxAfter(0) {
			each = append(each, fmt.Sprintf("%s@%s: %s", d.Occasion, Since(d.CreatedAt).Truncate(time.Second), d.Text))
		}
	})
	return each
}
