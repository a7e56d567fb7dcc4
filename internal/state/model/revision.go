package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/reprise/reprise/workflow"
)

// Revision is one applied version of a definition. It never changes, and the runs
// that started with it share it.
type Revision struct {
	Number uint32 `cbor:"1,keyasint"`
	// TasksNumber is the revision in which the tasks last changed.
	TasksNumber uint32             `cbor:"2,keyasint"`
	AppliedAt   Time               `cbor:"3,keyasint"`
	Definition  *workflow.Workflow `cbor:"4,keyasint"`
	By          Author             `cbor:"110,keyasint,omitzero" format:"2"`
	// Source is the workflow as it was written, if defaults or its folder have been filled into Definition.
	Source *workflow.Workflow `cbor:"111,keyasint,omitempty" format:"2"`

	graph *graph
}

type graph struct {
	index       map[string]int
	needs, next [][]int
	// runOn describes the workflow's labels once, since every task may share them.
	runOn   Labels
	fansOut bool
}

// Written returns the workflow as its author wrote it.
func (r *Revision) Written() *workflow.Workflow { return cmp.Or(r.Source, r.Definition) }

// Link resolves the names in the definition. It is called once, before r is shared.
func (r *Revision) Link() {
	tasks := r.Definition.Tasks
	if len(tasks) < 2 {
		return // most workflows have one task, and a million graphs would show
	}
	g := &graph{
		index: make(map[string]int, len(tasks)),
		needs: make([][]int, len(tasks)),
		next:  make([][]int, len(tasks)),
		runOn: describeLabels(r.Definition.RunOn),
	}
	for i := range tasks {
		g.index[tasks[i].Name] = i
		g.fansOut = g.fansOut || tasks[i].ForEach != nil
	}
	for i := range tasks {
		for _, name := range tasks[i].Needs {
			if need, ok := g.index[name]; ok {
				g.needs[i] = append(g.needs[i], need)
				g.next[need] = append(g.next[need], i)
			}
		}
	}
	r.graph = g
}

// FansOut reports whether any task has a for_each.
func (r *Revision) FansOut() bool {
	if r.graph == nil {
		return len(r.Definition.Tasks) == 1 && r.Definition.Tasks[0].ForEach != nil
	}
	return r.graph.fansOut
}

// Find returns the position of the named task.
func (r *Revision) Find(name string) (int, bool) {
	if r.graph == nil {
		return 0, len(r.Definition.Tasks) == 1 && r.Definition.Tasks[0].Name == name
	}
	i, ok := r.graph.index[name]
	return i, ok
}

// Needs returns the tasks that task i needs. An item needs none.
func (r *Revision) Needs(i int) []int {
	if r.graph == nil || i >= len(r.graph.needs) {
		return nil
	}
	return r.graph.needs[i]
}

// Next returns the tasks that need task i. None needs an item.
func (r *Revision) Next(i int) []int {
	if r.graph == nil || i >= len(r.graph.next) {
		return nil
	}
	return r.graph.next[i]
}

// Labels describes a set of node labels, and is quick to compare however long that is. The zero value is none.
type Labels struct{ text unique.Handle[string] }

func (l Labels) String() string {
	if l == (Labels{}) {
		return ""
	}
	return l.text.Value()
}

func describeLabels(labels map[string]string) Labels {
	if len(labels) == 0 {
		return Labels{}
	}
	var each []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		each = append(each, fmt.Sprintf("%s=%q", name, labels[name]))
	}
	return Labels{unique.Make(strings.Join(each, ", "))}
}

// RunOn returns the labels that task i asks of a node.
func (r *Revision) RunOn(i int) (map[string]string, Labels) {
	if own := r.Definition.Tasks[i].RunOn; len(own) > 0 {
		return own, describeLabels(own)
	}
	if r.graph == nil {
		return r.Definition.RunOn, describeLabels(r.Definition.RunOn)
	}
	return r.Definition.RunOn, r.graph.runOn
}
