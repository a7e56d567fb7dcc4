package api

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// WorkflowPath names a workflow.
type WorkflowPath struct {
	Folder string `path:"folder"`
	Name   string `path:"name"`
}

func (p WorkflowPath) path() string { return p.Folder + "/" + p.Name }

// Lookahead is how many coming times are wanted.
type Lookahead struct {
	N int `query:"n" default:"5" minimum:"1" maximum:"1000" doc:"The number of upcoming times."`
}

const (
	workflowRoute    = "/v1/workflows/{folder}/{name}"
	defaultLookahead = 5
)

func (s *Server) addWorkflows() {
	add(s, operation{id: "list-workflows", route: "GET /v1/workflows", role: roleViewer, summary: "List workflows by path"}, s.listWorkflows)
	add(s, operation{id: "get-summary", route: "GET " + workflowRoute + "/summary", role: roleViewer, summary: "Get how a workflow stands"}, s.getSummary)
	add(s, operation{id: "get-schedule", route: "GET " + workflowRoute + "/schedule", role: roleViewer, summary: "Get the state of a schedule"}, s.getSchedule)
	s.addScheduleOrder("pause", "Stop a schedule from firing", func(ctx context.Context, who requests.Caller, path string) error {
		_, err := s.requests.Do(ctx, who, command.Command{Pause: &command.Pause{Workflow: path}})
		return err
	})
	s.addScheduleOrder("resume", "End a pause or a hold", s.requests.Resume)
	s.addScheduleOrder("reset", "Forget a schedule's count and start it from its next time", s.requests.Reset)
	add(s, operation{id: "backfill", route: "POST " + workflowRoute + "/backfill", role: roleOperator, summary: "Queue runs for past occurrences"}, s.backfill)
}

func fullPath(name string) string {
	folder, name := workflow.SplitPath(name)
	return folder + "/" + name
}

func noSuchWorkflow(path string) error {
	return refuse(http.StatusNotFound, "there is no workflow %.300s", path)
}

// readWorkflow copies something out of a workflow.
func readWorkflow[T any](s *Server, path string, read func(fsm.View, *model.Workflow) T) (value T, err error) {
	s.machine.Read(func(v fsm.View) {
		if w := v.Workflow(path); w != nil {
			value = read(v, w)
		} else {
			err = noSuchWorkflow(path)
		}
	})
	return value, err
}

type listWorkflowsInput struct {
	Paging
	Folder string `query:"folder"`
	State  string `query:"state" doc:"on_demand, active, paused, held or finished."`
	Search string `query:"q" maxLength:"256" doc:"Text that the path, the description, the owner or a tag holds, in any letter case."`
}

// searchFor matches the workflows whose path, description, owner or a tag holds the text.
func searchFor(text string) func(*model.Workflow) bool {
	sought := strings.ToLower(strings.TrimSpace(text))
	holds := func(text string) bool { return sought == "" || strings.Contains(strings.ToLower(text), sought) }
	return func(w *model.Workflow) bool {
		d := w.Definition()
		return holds(w.Path) || holds(d.Description) || holds(d.Owner) || slices.ContainsFunc(d.Tags, holds)
	}
}

func (s *Server) listWorkflows(ctx context.Context, in *listWorkflowsInput) (*body[client.Page[client.WorkflowSummary]], error) {
	folders := scopeOf(ctx)
	if err := folders.checkFolder(in.Folder); err != nil {
		return nil, err
	}
	matches, now := searchFor(in.Search), time.Now()
	found, err := list(s, in.Paging, func(v fsm.View, p *pager[client.WorkflowSummary]) error {
		walk := func(folder string) iter.Seq[*model.Workflow] { return v.Workflows(folder, p.after) }
		if in.State != "" {
			status, err := parseWord("state", in.State, model.ScheduleStatuses)
			if err != nil {
				return err
			}
			walk = func(folder string) iter.Seq[*model.Workflow] { return v.WorkflowsIn(status, folder, p.after) }
		}
		for w := range folders.workflows(in.Folder, walk) {
			if !p.visit(w.Path) {
				break
			}
			if matches(w) {
				p.add(summaryOf(v, w, now), len(w.Definition().Params))
			}
		}
		return nil
	})
	if err == nil {
		s.addRecent(ctx, found.Body.Items)
	}
	return found, err
}

func (s *Server) getSummary(ctx context.Context, in *WorkflowPath) (*body[client.WorkflowSummary], error) {
	summary, err := readWorkflow(s, in.path(), func(v fsm.View, w *model.Workflow) client.WorkflowSummary {
		summary := summaryOf(v, w, time.Now())
		summary.Saved = valuesOf(w.Saved, func(name string) string { return w.Saved[name].Value })
		return summary
	})
	summaries := []client.WorkflowSummary{summary}
	s.addRecent(ctx, summaries)
	return answer(summaries[0], err)
}

type scheduleInput struct {
	WorkflowPath
	Lookahead
}

func (s *Server) getSchedule(ctx context.Context, in *scheduleInput) (*body[client.Schedule], error) {
	return answer(s.readSchedule(ctx, in.path(), in.N))
}

func (s *Server) readSchedule(ctx context.Context, path string, n int) (client.Schedule, error) {
	schedule, err := readWorkflow(s, path, func(v fsm.View, w *model.Workflow) client.Schedule { return scheduleOf(v, w, time.Now(), n) })
	s.addWhyHeld(ctx, &schedule)
	return schedule, err
}

func (s *Server) addScheduleOrder(verb, summary string, order func(ctx context.Context, who requests.Caller, path string) error) {
	add(s, operation{id: verb, route: "POST " + workflowRoute + "/" + verb, role: roleOperator, summary: summary},
		func(ctx context.Context, in *WorkflowPath) (*body[client.Schedule], error) {
			if err := order(ctx, asker(ctx), in.path()); err != nil {
				return nil, err
			}
			return answer(s.readSchedule(ctx, in.path(), defaultLookahead))
		})
}

type backfillInput struct {
	WorkflowPath
	Body client.BackfillRequest
}

func (s *Server) backfill(ctx context.Context, in *backfillInput) (*body[client.BackfillResult], error) {
	callOf(ctx).dry = in.Body.DryRun
	return answer(s.requests.Backfill(ctx, asker(ctx), in.path(), in.Body))
}
