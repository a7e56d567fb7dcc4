package requests

import (
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// stored reads the state one record at a time. Planning can take seconds, and must not keep
// entries from being applied; the commands name the revisions that they were planned from.
type stored struct{ machine *fsm.Machine }

func read[T any](s stored, get func(fsm.View) T) (value T) {
	s.machine.Read(func(view fsm.View) { value = get(view) })
	return value
}

// workflow returns a copy of a workflow, which may be a deleted one, or nil.
func (s stored) workflow(path string) *model.Workflow {
	return read(s, func(view fsm.View) *model.Workflow {
		w := view.WorkflowOrDeleted(path)
		if w == nil {
			return nil
		}
		copied := w.Clone()
		copied.Active, copied.Queued = slices.Clone(w.Active), slices.Clone(w.Queued)
		return &copied
	})
}

// present returns w, or nil if it was deleted.
func present(w *model.Workflow) *model.Workflow {
	if w == nil || w.Deleted {
		return nil
	}
	return w
}

func (s stored) definition(path string) *workflow.Workflow {
	return read(s, func(view fsm.View) *workflow.Workflow {
		if w := view.Workflow(path); w != nil {
			return w.Definition()
		}
		return nil
	})
}

// revision returns the number of a workflow's revision, or zero if there is no such workflow.
func (s stored) revision(path string) uint32 {
	return read(s, func(view fsm.View) uint32 {
		if w := view.Workflow(path); w != nil {
			return w.Revision.Number
		}
		return 0
	})
}

func (s stored) folder(name string) model.Folder {
	return read(s, func(view fsm.View) model.Folder { return view.Folder(name) })
}

// Folder returns the document of a folder, or nil.
func (s stored) Folder(name string) *workflow.Folder { return s.folder(name).Definition }

// revisionsIn returns the current revisions of a folder's workflows, or refuses if there are more than an apply takes.
func (s stored) revisionsIn(folder string) ([]*model.Revision, error) {
	revisions := read(s, func(view fsm.View) (revisions []*model.Revision) {
		for w := range view.Workflows(folder, "") {
			revisions = append(revisions, w.Revision)
			if len(revisions) > limits.DocumentsPerApply {
				break
			}
		}
		return revisions
	})
	if len(revisions) > limits.DocumentsPerApply {
		return nil, refuse(command.Invalid, "folder %s has more than the %d workflows that one apply takes", folder, limits.DocumentsPerApply)
	}
	return revisions, nil
}

func (s stored) calendar(name string) *workflow.Calendar {
	return read(s, func(view fsm.View) *workflow.Calendar { return view.Calendar(name) })
}

func (s stored) pool(name string) *workflow.Pool {
	return read(s, func(view fsm.View) *workflow.Pool {
		pool, _ := view.Pool(name)
		return pool
	})
}

// callers returns the paths of the workflows that run the one at path as a child.
func (s stored) callers(path string) []string {
	return read(s, func(view fsm.View) (paths []string) {
		for caller := range view.Callers(path) {
			paths = append(paths, caller.Path)
		}
		return paths
	})
}

// users returns the paths of the workflows that run the one at path, wait for it or are triggered by it.
func (s stored) users(path string) []string {
	paths := s.callers(path)
	s.machine.Read(func(view fsm.View) {
		for w := range view.Dependents(path) {
			paths = append(paths, w.Path)
		}
	})
	return paths
}

func (s stored) recoverable(path string) []model.RunID {
	return read(s, func(view fsm.View) []model.RunID {
		if w := view.Workflow(path); w != nil {
			return view.Recoverable(w)
		}
		return nil
	})
}
