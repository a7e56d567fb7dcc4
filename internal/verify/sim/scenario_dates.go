package sim

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/server/outcome"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func anyWorkflow(string) error { return nil }

// Commit puts commands into one entry, so that the leader can do nothing between them.
func (s *Scenario) Commit(commands ...command.Command) []command.Outcome {
	outcomes := s.c.commit(commands...)
	s.rest()
	return outcomes
}

// Upgrade restarts the nodes one by one with the newest format, and raises the cluster's.
func (s *Scenario) Upgrade() {
	for range len(s.c.nodes) + 1 {
		s.c.upgrade()
		s.rest()
	}
}

// StartFor starts a run for a date, which must be accepted.
func (s *Scenario) StartFor(name, date string) model.RunID {
	s.t.Helper()
	id, err := s.c.requests.StartWith(impatient, operator, pathOf(name), client.StartOptions{Date: date})
	s.Must(err)
	s.rest()
	return id
}

// TryRerun does a date again, and returns the steps, each with its new runs and those that it keeps: "a:1 b:0+7".
func (s *Scenario) TryRerun(name string, request client.RerunRequest) (string, error) {
	result, err := s.c.requests.Rerun(impatient, operator, pathOf(name), request, anyWorkflow)
	s.rest()
	var each []string
	for _, step := range result.Steps {
		text := fmt.Sprint(strings.TrimPrefix(step.Workflow, pathOf("")), ":", step.Runs)
		for _, id := range step.Keeps {
			text += "+" + string(id)
		}
		if step.Note != "" {
			text += " (" + step.Note + ")"
		}
		each = append(each, text)
	}
	return strings.Join(each, " "), err
}

// Rerun is TryRerun for a request that must be accepted.
func (s *Scenario) Rerun(name, date string, downstream bool) string {
	s.t.Helper()
	steps, err := s.TryRerun(name, client.RerunRequest{Date: date, Downstream: downstream})
	s.Must(err)
	return steps
}

// Why explains how a workflow stands for a date.
func (s *Scenario) Why(name, text string) (sentence string) {
	s.t.Helper()
	date, err := calendar.ParseDate(text)
	s.Must(err)
	s.Read(func(view fsm.View) {
		var chain []client.DateOutcome
		if chain, err = outcome.Explain(view, view.Workflow(pathOf(name)), date, s.c.wall, func(string) bool { return true }); err == nil {
			sentence = strings.ReplaceAll(outcome.Sentence(chain), pathOf(""), "")
		}
	})
	s.Must(err)
	return sentence
}

// DatesAre expects a workflow's dates without their year, newest first: "03-02:failed 03-01:succeeded".
func (s *Scenario) DatesAre(name, want string) {
	s.t.Helper()
	var dates []client.DateOutcome
	var err error
	s.Read(func(view fsm.View) { dates, err = outcome.List(view, view.Workflow(pathOf(name)), 0, 0, 100, s.c.wall) })
	s.Must(err)
	var each []string
	for _, date := range dates {
		each = append(each, date.Date[len("2027-"):]+":"+string(date.Outcome))
	}
	s.Is(strings.Join(each, " "), want)
}
