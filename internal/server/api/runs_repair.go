package api

import (
	"context"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

var repairSummaries = [model.RepairActions]string{
	model.RepairSucceed: "Make a task count as succeeded",
	model.RepairSkip:    "Have a task passed like a disabled one",
	model.RepairRetry:   "Run a failed task again now",
	model.RepairKill:    "Stop one task, which fails",
	model.RepairHold:    "Keep a task that has not begun from starting",
	model.RepairRelease: "Take back a hold, or a skip that has yet to happen",
}

type repairInput struct {
	TaskPath
	Body *client.RepairOptions
}

func (s *Server) addRepairs() {
	for action := range model.RepairActions {
		verb := action.String()
		add(s, operation{id: verb + "-task", route: "POST /v1/runs/{id}/tasks/{task}/" + verb, role: roleOperator, summary: repairSummaries[action]},
			func(ctx context.Context, in *repairInput) (*body[client.Run], error) {
				id, err := parseRunID(in.ID)
				if err != nil {
					return nil, err
				}
				given := orZero(in.Body)
				if given.Comment != "" {
					callOf(ctx).target += ": " + given.Comment
				}
				repair := command.Repair{Run: id, Task: in.Task, Action: action, Comment: given.Comment, Outputs: given.Outputs}
				if err := s.requests.Repair(ctx, asker(ctx), repair); err != nil {
					return nil, err
				}
				return answer(s.readRun(ctx, in.ID))
			})
	}
}

func repairsOf(t *model.Task) (repairs []client.Repair) {
	for _, record := range t.Repairs {
		repairs = append(repairs, client.Repair{Action: client.Action(record.Action.String()), At: record.At.Std(), By: record.By, Comment: record.Comment})
	}
	return repairs
}
