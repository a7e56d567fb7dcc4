package requests

import (
	"context"
	"slices"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// CopyFolder copies the workflows of one folder into another, replacing none. Their
// schedules start afresh, and one that is paused is copied paused. The folder's document is copied if the other has none,
// but never over workflows that are there already.
func (s *Service) CopyFolder(ctx context.Context, caller Caller, from, to string) (*client.ApplyReport, error) {
	if err := workflow.CheckName(to); err != nil {
		return nil, refuse(command.Invalid, "the folder to copy to: %v", err)
	}
	s.linking.Lock()
	defer s.linking.Unlock()
	report := &client.ApplyReport{Changes: []client.Change{}, UnknownRuns: []client.RunID{}}
	_, err := s.planned(ctx, caller, func(now model.Time) (*command.Command, error) {
		bundle, paused := s.copies(from, to)
		switch {
		case len(paused) == 0:
			return nil, refuse(command.NotFound, "there is no folder %s", from)
		case len(paused) > limits.DocumentsPerApply:
			return nil, refuse(command.Invalid, "folder %s has more than the %d workflows that one copy takes", from, limits.DocumentsPerApply)
		}
		for _, copied := range bundle.Workflows {
			if s.definition(copied.Path()) != nil {
				return nil, refuse(command.Conflict, "%s already exists; nothing was copied", copied.Path())
			}
		}
		if len(bundle.Folders) > 0 {
			if present, err := s.revisionsIn(to); err != nil || len(present) > 0 {
				return nil, refuse(command.Conflict,
					"the document of folder %s would change the workflows that %s has; apply a document for %[2]s first; nothing was copied", from, to)
			}
		}
		a := newApplication(s.stored, bundle, now)
		a.copied = true
		c, err := a.plan()
		for i := range a.apply.Workflows {
			a.apply.Workflows[i].Paused = paused[i]
		}
		if c != nil {
			c.Target = "" // the request names the folders
		}
		report.Changes = a.changes
		return c, err
	})
	if err == nil && len(report.Changes) == 0 { // a repeat under the same key: the copies are in place
		bundle, _ := s.copies(from, to)
		report.Changes = newApplication(s.stored, bundle, 0).standing()
	}
	return report, err
}

// copies returns the workflows of one folder as they would be in another, and which of them are
// paused. It stops at one more than an apply takes.
func (s *Service) copies(from, to string) (bundle *workflow.Bundle, paused []bool) {
	bundle = &workflow.Bundle{}
	s.machine.Read(func(view fsm.View) {
		for w := range view.Workflows(from, "") {
			bundle.Workflows, paused = append(bundle.Workflows, w.Revision.Written()), append(paused, w.Schedule.Paused)
			if len(paused) > limits.DocumentsPerApply {
				return
			}
		}
	})
	for i, original := range bundle.Workflows {
		bundle.Workflows[i] = copyInto(to, original)
	}
	if original := s.Folder(from); original != nil && s.Folder(to) == nil {
		copied := *original
		copied.Name, bundle.Folders = to, []*workflow.Folder{&copied}
	}
	return bundle, paused
}

// copyInto also redirects the references to the original's folder, so that the copies call each other.
func copyInto(folder string, original *workflow.Workflow) *workflow.Workflow {
	from, _ := workflow.SplitPath(original.Path())
	relative := func(name string) string { return strings.TrimPrefix(name, from+"/") }
	copied := *original
	copied.Folder, copied.Tasks = folder, slices.Clone(original.Tasks)
	triggers := slices.Clone(original.Triggers())
	for i := range triggers {
		triggers[i].Workflow = relative(triggers[i].Workflow)
		if all := triggers[i].All; all != nil {
			names := slices.Clone(*all)
			for j := range names {
				names[j] = relative(names[j])
			}
			triggers[i].All = &names
		}
	}
	if original.Trigger != nil {
		copied.Trigger = &triggers[0]
		if original.Trigger.List != nil {
			copied.Trigger = &workflow.Trigger{List: &triggers}
		}
	}
	for i := range copied.Tasks {
		if wait := copied.Tasks[i].Wait; wait != nil {
			copied.Tasks[i].Wait = new(*wait)
			copied.Tasks[i].Wait.Workflow = relative(wait.Workflow)
		}
		if child := copied.Tasks[i].Workflow; child != nil {
			copied.Tasks[i].Workflow = &workflow.Child{Name: relative(child.Name), Params: child.Params}
		}
	}
	return &copied
}
