package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/workflow"
)

// CopyFolder copies the workflows of one folder into another, replacing none. Their
// schedules start afresh, and one that is paused is copied paused.
func (s *Service) CopyFolder(ctx context.Context, caller Caller, from, to string) (*client.ApplyReport, error) {
	if err := workflow.CheckName(to); err != nil {
		return nil, refuse(command.Invalid, "the folder to copy to: %v", err)
	}
	s.linking.Lock()
	defer s.linking.Unlock()
	report := &client.ApplyReport{Changes: []client.Change{}, UnknownRuns: []client.RunID{}}
	_, err := s.planned(ctx, caller, func(view fsm.View, now model.Time) (*command.Command, error) {
		var bundle workflow.Bundle
		var paused []bool
		for w := range view.Workflows(from, "") {
			copied := copyInto(to, w.Definition())
			if view.Workflow(copied.Path()) != nil {
				return nil, refuse(command.Conflict, "%s already exists; nothing was copied", copied.Path())
			}
			bundle.Workflows, paused = append(bundle.Workflows, copied), append(paused, w.Schedule.Paused)
			if len(paused) > limits.DocumentsPerApply {
				return nil, refuse(command.Invalid, "folder %s has more than the %d workflows that one copy takes", from, limits.DocumentsPerApply)
			}
		}
		if len(paused) == 0 {
			return nil, refuse(command.NotFound, "there is no folder %s", from)
		}
		a := newApplication(view, &bundle, now)
		a.copied = true
		c, err := a.plan()
		for i := range a.apply.Workflows {
			a.apply.Workflows[i].Paused = paused[i]
		}
		report.Changes = a.changes
		return c, err
	})
	if err == nil && len(report.Changes) == 0 { // a repeat under the same key: the copies are in place
		s.machine.Read(func(view fsm.View) {
			var copies workflow.Bundle
			for w := range view.Workflows(from, "") {
				copies.Workflows = append(copies.Workflows, copyInto(to, w.Definition()))
			}
			report.Changes = newApplication(view, &copies, 0).standing()
		})
	}
	return report, err
}

// copyInto also redirects the references to the original's folder, so that the copies call each other.
func copyInto(folder string, original *workflow.Workflow) *workflow.Workflow {
	from, _ := workflow.SplitPath(original.Path())
	relative := func(name string) string { return strings.TrimPrefix(name, from+"/") }
	copied := *original
	copied.Folder, copied.Tasks = folder, slices.Clone(original.Tasks)
	if trigger := copied.Trigger; trigger != nil {
		copied.Trigger = &workflow.Trigger{Workflow: relative(trigger.Workflow), On: trigger.On}
	}
	for i := range copied.Tasks {
		if child := copied.Tasks[i].Workflow; child != nil {
			copied.Tasks[i].Workflow = &workflow.Child{Name: relative(child.Name), Params: child.Params}
		}
	}
	return &copied
}
