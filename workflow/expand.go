package workflow

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// An Expander turns workflows as they are written into workflows as they run: with their
// defaults, and the keys of their folder, filled in. It bounds what all its calls add together.
type Expander struct {
	find  func(folder string) *Folder
	added int
}

// NewExpander takes a function that returns the document of a folder, or nil if it has none.
func NewExpander(find func(folder string) *Folder) *Expander { return &Expander{find: find} }

// Expand returns w itself if there is nothing to fill in, and otherwise a valid copy. The error is of type Problems.
func (e *Expander) Expand(w *Workflow) (*Workflow, error) {
	expanded, faults := e.expand(w)
	if len(faults) == 0 && expanded != w {
		faults = expanded.expandedFaults()
	}
	if len(faults) > 0 {
		return nil, problemsOf(w.subject(), faults)
	}
	return expanded, nil
}

func (e *Expander) faults(w *Workflow) []fault {
	expanded, faults := e.expand(w)
	if len(faults) > 0 {
		return faults
	}
	return expanded.expandedFaults()
}

func (e *Expander) expand(w *Workflow) (*Workflow, []fault) {
	f := e.find(cmp.Or(w.Folder, DefaultFolder))
	if f == nil && w.Defaults == nil {
		return w, nil
	}
	f = cmp.Or(f, &Folder{})

	// The sizes are judged first, as a small file can ask for a great many copies.
	var r report
	forEachTask := r.checkValue(placeOf("defaults"), reflect.ValueOf(w.Defaults)) + sizeOf(f.Defaults)
	if !r.atMost(placeOf("defaults"), forEachTask*len(w.Tasks), limits.WorkflowBytes, "bytes of defaults, counted once for each task") {
		return nil, r.faults
	}
	e.added += forEachTask*len(w.Tasks) + sizeOf(f)
	if r.atMost(nil, e.added, limits.InheritedBytes, "bytes that defaults and folders add to the workflows of this apply") {
		r.checkDefaults(w.Defaults)
	}
	if len(r.faults) > 0 {
		return nil, r.faults
	}

	expanded, shared := *w, f.defaultsFor(w)
	expanded.inherit(f)
	if w.Defaults != nil || shared != nil {
		expanded.Defaults, expanded.Tasks = nil, slices.Clone(w.Tasks)
		for i := range expanded.Tasks {
			t := &expanded.Tasks[i]
			w.Defaults.fill(t)
			shared.fill(t)
			t.Cleared = w.Tasks[i].Cleared
		}
	}
	return &expanded, nil
}

func sizeOf[T any](value *T) int { return new(report).checkValue(nil, reflect.ValueOf(value)) }

func noFolder(string) *Folder { return nil }

// FindFolder returns a function for NewExpander that looks in b, and then asks stored, which may be nil.
func (b *Bundle) FindFolder(stored func(folder string) *Folder) func(folder string) *Folder {
	own := make(map[string]*Folder, len(b.Folders))
	for _, f := range b.Folders {
		own[f.Name] = f
	}
	return func(name string) *Folder {
		f := own[name]
		if f == nil && stored != nil {
			f = stored(name)
		}
		if f == nil || f.IsEmpty() {
			return nil
		}
		return f
	}
}
