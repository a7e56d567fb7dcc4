package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *Server) addControl() {
	add(s, operation{
		id: "start-run", route: "POST /v1/workflows/{folder}/{name}/runs", role: roleOperator, status: http.StatusCreated,
		summary: "Start a run",
	}, s.start)
	s.addRunOrder("cancel", "Let a run's running tasks finish, and start no others", func(id model.RunID) command.Command {
		return command.Command{Stop: &command.Stop{Run: id}}
	})
	s.addRunOrder("abort", "Stop a run and kill its running tasks", func(id model.RunID) command.Command {
		return command.Command{Stop: &command.Stop{Run: id, Abort: true}}
	})
	s.addRunOrder("recover", "Continue a recoverable or suspended run", func(id model.RunID) command.Command {
		return command.Command{Recover: &command.Recover{Run: id}}
	})
	add(s, operation{
		id: "restart-run", route: "POST /v1/runs/{id}/restart", role: roleOperator, status: http.StatusCreated,
		summary: "Make a new run from an ended or suspended one",
	}, s.restart)
	s.addRepairs()
	s.addBulk()
	s.addAnswer("approve", "Let a waiting human task succeed", true)
	s.addAnswer("reject", "Make a waiting human task fail", false)
	add(s, operation{id: "raise-event", route: "POST /v1/events", role: roleOperator, summary: "Raise an event for wait tasks"}, s.raise)
}

type startInput struct {
	WorkflowPath
	Body *client.StartOptions
}

func (s *Server) start(ctx context.Context, in *startInput) (*body[client.Run], error) {
	options := orZero(in.Body)
	id, err := s.requests.StartWith(ctx, asker(ctx), in.path(), options)
	if err != nil {
		return nil, err
	}
	return answer(s.readRun(ctx, id.String()))
}

func (s *Server) addRunOrder(verb, summary string, order func(model.RunID) command.Command) {
	add(s, operation{id: verb + "-run", route: "POST /v1/runs/{id}/" + verb, role: roleOperator, summary: summary},
		func(ctx context.Context, in *RunPath) (*body[client.Run], error) {
			id, err := parseRunID(in.ID)
			if err != nil {
				return nil, err
			}
			if _, err := s.requests.Order(ctx, asker(ctx), order(id)); err != nil {
				return nil, err
			}
			return answer(s.readRun(ctx, in.ID))
		})
}

type restartInput struct {
	RunPath
	Body *client.RestartOptions
}

func (s *Server) restart(ctx context.Context, in *restartInput) (*body[client.Run], error) {
	id, err := parseRunID(in.ID)
	if err != nil {
		return nil, err
	}
	options := orZero(in.Body)
	if options.Cold && options.From != "" {
		return nil, refuse(http.StatusUnprocessableEntity, "give from or cold, not both: cold runs every task")
	}
	outcome, err := s.requests.Order(ctx, asker(ctx), command.Command{Restart: &command.Restart{Run: id, From: options.From, Cold: options.Cold}})
	if err != nil {
		return nil, err
	}
	return answer(s.readRun(ctx, outcome.Run.String()))
}

type answerInput struct {
	TaskPath
	Body *client.AnswerOptions
}

func (s *Server) addAnswer(verb, summary string, approve bool) {
	add(s, operation{id: verb + "-task", route: "POST /v1/runs/{id}/tasks/{task}/" + verb, role: roleOperator, summary: summary},
		func(ctx context.Context, in *answerInput) (*body[client.Run], error) {
			id, err := parseRunID(in.ID)
			if err != nil {
				return nil, err
			}
			given := orZero(in.Body)
			decision := command.Answer{Run: id, Task: in.Task, Approve: approve, Comment: given.Comment, Inputs: given.Inputs}
			if err := s.requests.Answer(ctx, asker(ctx), decision); err != nil {
				return nil, err
			}
			return answer(s.readRun(ctx, in.ID))
		})
}

func (s *Server) raise(ctx context.Context, in *body[client.RaiseRequest]) (*body[client.RaiseResult], error) {
	raise := command.Raise{Event: in.Body.Event, Data: in.Body.Data}
	callOf(ctx).target = in.Body.Event + " in " + cmp.Or(string(in.Body.Run), in.Body.Folder, workflow.DefaultFolder)
	var err error
	if raise.Date, err = optionalDate(in.Body.Date, calendar.UTCDays); err != nil {
		return nil, err
	}
	switch {
	case in.Body.Run != "" && raise.Date != 0:
		return nil, refuse(http.StatusUnprocessableEntity, "give a date or a run, not both: a dated event is for a whole folder")
	case in.Body.Run == "":
		raise.Folder = cmp.Or(in.Body.Folder, workflow.DefaultFolder)
		if err := scopeOf(ctx).checkFolder(raise.Folder); err != nil {
			return nil, err
		}
	case in.Body.Folder != "":
		return nil, refuse(http.StatusUnprocessableEntity, "give a folder or a run, not both")
	default:
		if raise.Run, err = parseRunID(string(in.Body.Run)); err != nil {
			return nil, err
		}
		// The event reaches every run of the family.
		if refused := s.checkRun(ctx, scopeOf(ctx), string(in.Body.Run), true); refused != nil {
			return nil, refused
		}
	}
	woken, err := s.requests.Raise(ctx, asker(ctx), raise)
	return answer(client.RaiseResult{Woken: woken}, err)
}
