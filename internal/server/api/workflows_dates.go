package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/outcome"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/workflow"
)

func (s *Server) addDates() {
	add(s, operation{id: "list-dates", route: "GET " + workflowRoute + "/dates", role: roleViewer, summary: "List the outcomes of dates, newest first"}, s.listDates)
	add(s, operation{id: "explain-date", route: "GET " + workflowRoute + "/why", role: roleViewer, summary: "Say why a date has not succeeded"}, s.why)
	add(s, operation{id: "rerun", route: "POST " + workflowRoute + "/rerun", role: roleOperator, bulk: true, summary: "Do a date again"}, s.rerun)
	add(s, operation{
		id: "cancel-backfill", route: "POST " + workflowRoute + "/backfill/cancel", role: roleOperator,
		summary: "Drop what backfills and reruns have yet to start",
	}, s.cancelBackfill)
	add(s, operation{id: "list-variables", route: "GET " + workflowRoute + "/variables", role: roleViewer, summary: "List the persistent variables"}, s.listVariables)
	add(s, operation{id: "set-variables", route: "POST " + workflowRoute + "/variables", role: roleOperator, summary: "Set persistent variables"}, s.setVariables)
}

// readDates is readWorkflow for a question that can fail. It hands on how the workflow cuts time into dates.
func readDates[T any](s *Server, path string, read func(fsm.View, *model.Workflow, calendar.Days) (T, error)) (value T, err error) {
	_, missing := readWorkflow(s, path, func(v fsm.View, w *model.Workflow) bool {
		days, _ := w.Rules().Days() // read meets the same fault
		if err = requests.CheckDatesKept(v); err == nil {
			value, err = read(v, w, days)
		}
		return true
	})
	return value, cmp.Or(missing, err)
}

func optionalDate(text string, days calendar.Days) (calendar.Date, error) {
	if text == "" {
		return 0, nil
	}
	return requests.ParseDate(text, days, time.Now())
}

type listDatesInput struct {
	WorkflowPath
	From  string `query:"from" doc:"The first date, as in 2027-03-01."`
	To    string `query:"to" doc:"The last date."`
	Limit int    `query:"limit" default:"400" minimum:"1" maximum:"1000"`
}

func (s *Server) listDates(_ context.Context, in *listDatesInput) (*body[client.Page[client.DateOutcome]], error) {
	return answer(readDates(s, in.path(), func(v fsm.View, w *model.Workflow, days calendar.Days) (page client.Page[client.DateOutcome], err error) {
		from, errFrom := optionalDate(in.From, days)
		to, errTo := optionalDate(in.To, days)
		if err := cmp.Or(errFrom, errTo); err != nil {
			return page, err
		}
		if to != 0 && to < from {
			return page, refuse(http.StatusUnprocessableEntity, "to (%s) is before from (%s)", to, from)
		}
		page.Items, err = outcome.List(v, w, from, to, in.Limit, time.Now())
		return page, err
	}))
}

type whyInput struct {
	WorkflowPath
	Date string `query:"date" doc:"A date, today or yesterday. The default is the date of the oldest live run, or else today."`
}

func (s *Server) why(ctx context.Context, in *whyInput) (*body[client.Explanation], error) {
	chain, err := readDates(s, in.path(), func(v fsm.View, w *model.Workflow, days calendar.Days) ([]client.DateOutcome, error) {
		date, err := requests.ParseDate(in.Date, days, time.Now())
		if err != nil {
			return nil, err
		}
		if in.Date == "" && len(w.Active) > 0 {
			date = v.Run(w.Active[0]).Date()
		}
		return outcome.Explain(v, w, date, time.Now(), scopeOf(ctx).hasWorkflow)
	})
	if err != nil {
		return nil, err
	}
	s.addCause(ctx, &chain[len(chain)-1])
	return answer(client.Explanation{Sentence: outcome.Sentence(chain), Chain: chain}, nil)
}

// addCause completes the reason of a date whose failed run is in the archive. The outcome is of use without it.
func (s *Server) addCause(ctx context.Context, date *client.DateOutcome) {
	if date == nil || date.Outcome != client.DateFailed || strings.Contains(date.Reason, ": ") {
		return
	}
	id, _ := parseRunID(string(date.Run))
	if r, _ := s.history.Read(ctx, id, history.Outline); r != nil && r.Cause != "" {
		date.Reason += ": " + r.Cause
	}
}

type rerunInput struct {
	WorkflowPath
	Body client.RerunRequest
}

func (s *Server) rerun(ctx context.Context, in *rerunInput) (*body[client.RerunResult], error) {
	callOf(ctx).dry = in.Body.DryRun
	return answer(s.requests.Rerun(ctx, asker(ctx), in.path(), in.Body, func(path string) error {
		if folders := scopeOf(ctx); !folders.hasWorkflow(path) {
			return folders.denial("a workflow downstream of " + in.path())
		}
		return nil
	}))
}

func (s *Server) cancelBackfill(ctx context.Context, in *WorkflowPath) (*body[client.BackfillResult], error) {
	result, err := s.requests.Do(ctx, asker(ctx), command.Command{CancelBackfill: &command.CancelBackfill{Workflow: in.path()}})
	return answer(client.BackfillResult{Workflow: in.path(), Count: result.Count}, err)
}

func (s *Server) listVariables(_ context.Context, in *WorkflowPath) (*body[client.Page[client.Variable]], error) {
	return answer(readWorkflow(s, in.path(), func(_ fsm.View, w *model.Workflow) client.Page[client.Variable] {
		declared, page := w.Definition().Variables, client.Page[client.Variable]{Items: []client.Variable{}}
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			if !declared[name].Persistent {
				continue
			}
			variable := client.Variable{Name: name, Type: cmp.Or(declared[name].Type, workflow.TypeString), Value: declared[name].Default}
			if saved, found := w.Saved[name]; found {
				variable.Saved, variable.Value, variable.Run, variable.ScheduledAt = true, saved.Value, idOf(saved.Run), timeOf(saved.ScheduledAt)
			}
			page.Items = append(page.Items, variable)
		}
		return page
	}))
}

type setVariablesInput struct {
	WorkflowPath
	Body client.VariablesRequest
}

func (s *Server) setVariables(ctx context.Context, in *setVariablesInput) (*body[client.Page[client.Variable]], error) {
	if err := s.requests.SetVariables(ctx, asker(ctx), in.path(), in.Body.Set); err != nil {
		return nil, err
	}
	return s.listVariables(ctx, &in.WorkflowPath)
}
