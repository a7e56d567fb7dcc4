package requests

import (
	"context"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Repair carries out an operator's action on a task.
func (s *Service) Repair(ctx context.Context, caller Caller, repair command.Repair) error {
	if len(repair.Comment) > limits.CommentBytes {
		return refuse(command.Invalid, "the comment has %d bytes; the limit is %d", len(repair.Comment), limits.CommentBytes)
	}
	if _, err := workflow.TypeString.Normalize(repair.Comment); err != nil {
		return refuse(command.Invalid, "comment: %v", err)
	}
	if len(repair.Outputs) > 0 && repair.Action != model.RepairSucceed {
		return refuse(command.Invalid, "only succeed takes outputs")
	}
	if err := checkOutputs(repair.Outputs, "output", "a task has"); err != nil {
		return err
	}
	_, err := s.Order(ctx, caller, command.Command{Repair: &repair})
	return err
}
