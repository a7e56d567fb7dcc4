package requests

import (
	"slices"

	"github.com/reprise/reprise/fsm"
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

func (s stored) recoverable(path string) []model.RunID {
	return read(s, func(view fsm.View) []model.RunID {
		if w := view.Workflow(path); w != nil {
			return view.Recoverable(w)
		}
		return nil
	})
}
