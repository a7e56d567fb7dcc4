package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

type bulkInput[B any] struct {
	DryRun bool `query:"dry_run" doc:"Change nothing, and tell what would happen."`
	Body   B
}

func (s *Server) addBulk() {
	s.addBulkOnRuns("cancel", "Cancel many runs", func(id model.RunID, _ client.RestartOptions) command.Command {
		return command.Command{Stop: &command.Stop{Run: id}}
	})
	s.addBulkOnRuns("abort", "Abort many runs", func(id model.RunID, _ client.RestartOptions) command.Command {
		return command.Command{Stop: &command.Stop{Run: id, Abort: true}}
	})
	s.addBulkOnRuns("recover", "Recover many runs, each in its turn", func(id model.RunID, _ client.RestartOptions) command.Command {
		return command.Command{Recover: &command.Recover{Run: id, InTurn: true}}
	})
	s.addBulkOnRuns("restart", "Restart many runs, each in its turn", func(id model.RunID, options client.RestartOptions) command.Command {
		return command.Command{Restart: &command.Restart{Run: id, From: options.From, Cold: options.Cold, InTurn: true}}
	})
	s.addBulkOnSchedules("pause", "Pause many schedules", func(path string) command.Command {
		return command.Command{Pause: &command.Pause{Workflow: path}}
	})
	s.addBulkOnSchedules("resume", "Resume many schedules", func(path string) command.Command {
		return command.Command{Resume: &command.Resume{Workflow: path}}
	})
}

func (s *Server) addBulkOnRuns(verb, summary string, order func(model.RunID, client.RestartOptions) command.Command) {
	add(s, operation{id: verb + "-runs", route: "POST /v1/runs/" + verb, role: roleOperator, summary: summary, bulk: true},
		func(ctx context.Context, in *bulkInput[client.BulkRunsRequest]) (*body[client.BulkResult], error) {
			options := in.Body.RestartOptions
			switch {
			case verb != "restart" && options != client.RestartOptions{}:
				return nil, refuse(http.StatusUnprocessableEntity, "only a restart takes from or cold")
			case options.Cold && options.From != "":
				return nil, refuse(http.StatusUnprocessableEntity, "give from or cold, not both: cold runs every task")
			case len(options.From) > 2*limits.NameBytes:
				return nil, refuse(http.StatusUnprocessableEntity, "from is longer than the name of any task")
			}
			var orders []command.Command
			for _, text := range in.Body.Runs {
				id, err := parseRunID(string(text))
				if err != nil {
					return nil, refuse(http.StatusUnprocessableEntity, "%v", err)
				}
				orders = append(orders, order(id, options))
			}
			return s.bulk(ctx, verb+"-run", "runs", orders, in.DryRun)
		})
}

func (s *Server) addBulkOnSchedules(verb, summary string, order func(path string) command.Command) {
	add(s, operation{id: verb + "-workflows", route: "POST /v1/workflows/" + verb, role: roleOperator, summary: summary, bulk: true},
		func(ctx context.Context, in *bulkInput[client.BulkSchedulesRequest]) (*body[client.BulkResult], error) {
			var orders []command.Command
			for _, name := range in.Body.Workflows {
				if len(name) > 2*limits.NameBytes+1 {
					return nil, refuse(http.StatusUnprocessableEntity, "%.40q is longer than the path of any workflow", name)
				}
				orders = append(orders, order(fullPath(name)))
			}
			return s.bulk(ctx, verb, "workflows", orders, in.DryRun)
		})
}

// bulk has each order audited as the operation that gives it alone.
func (s *Server) bulk(ctx context.Context, operation, subjects string, orders []command.Command, dryRun bool) (*body[client.BulkResult], error) {
	callOf(ctx).target = fmt.Sprint(len(orders), " ", subjects)
	if len(orders) == 0 || len(orders) > limits.BulkOrders {
		return nil, refuse(http.StatusUnprocessableEntity, "give 1 to %d %s in one request, not %d", limits.BulkOrders, subjects, len(orders))
	}
	who := asker(ctx)
	who.Action = operation
	items, err := s.requests.Bulk(ctx, who, requests.Bulk{Orders: orders, DryRun: dryRun, Reaches: scopeOf(ctx).hasWorkflow})
	return answer(client.BulkResult{DryRun: dryRun, Items: items}, err)
}
