package requests

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Revision returns a workflow as it was written in one of its revisions. A deleted workflow has revisions for as long as it has runs.
func (s *Service) Revision(path string, number uint32) (*workflow.Workflow, error) {
	var current *model.Revision
	var past []*model.PastRevision
	s.machine.Read(func(view fsm.View) {
		if w := view.WorkflowOrDeleted(path); w != nil {
			current, past = w.Revision, view.PastRevisions(w)
		}
	})
	at := slices.IndexFunc(past, func(r *model.PastRevision) bool { return r.Number == number })
	switch {
	case current == nil:
		return nil, refuse(command.NotFound, "there is no workflow %.300s", path)
	case number == current.Number:
		return current.Written(), nil
	case at >= 0:
		return past[at].Definition()
	case number == 0 || number > current.Number:
		return nil, refuse(command.NotFound, "%s has no revision %d; its latest is %d", path, number, current.Number)
	}
	return nil, refuse(command.NotFound, "revision %d of %s is no longer kept: at most %d are, and the oldest now is %d",
		number, path, limits.RevisionsKept, current.Number-uint32(len(past)))
}

// Rollback applies an earlier revision again, as a new one. Permit may refuse what that revision holds.
func (s *Service) Rollback(ctx context.Context, caller Caller, path string, number uint32, options ApplyOptions,
	permit func(*workflow.Workflow) error,
) (*client.ApplyReport, error) {
	definition, err := s.Revision(path, number)
	if err != nil {
		// The first try may have pushed the revision out. A repeat stores nothing, whatever it is given.
		var repeated bool
		s.machine.Read(func(view fsm.View) { _, repeated = view.Receipt(caller.Key) })
		definition = s.definition(path)
		if !repeated || definition == nil {
			return nil, err
		}
	}
	if err := permit(definition); err != nil {
		return nil, err
	}
	options.note = fmt.Sprintf("rollback to %d", number)
	return s.Apply(ctx, caller, &workflow.Bundle{Workflows: []*workflow.Workflow{definition}}, options)
}
