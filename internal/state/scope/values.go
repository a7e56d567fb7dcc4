// Package scope is what a task can see of its run: the values in its environment, and
// the results of its expressions and templates.
//
// It copies from a run only what takes no time, and does its work after the state's
// lock is released. The maps of a run never change, so they are shared.
package scope

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

var envName = strings.NewReplacer("-", "_", ".", "_")

// Values is the parameters, variables and outputs of a run at one moment. The attempts
// that begin at that moment share it. Nil has none.
type Values struct {
	// A run on this replica gives the parameters and variables. Those that came in a Copy are in declared.
	run      *model.Run
	declared map[string]string
	// outputs is in the order in which the tasks ended.
	outputs []Outputs
	// positions finds a task in outputs by the start of its names.
	positions func() map[string]int
}

// Outputs is what one task gave.
type Outputs struct {
	Task   string
	Values map[string]string
	// Items is nil unless the task has a for_each.
	Items []map[string]string
}

func prefixOf(task string) string { return envName.Replace(task) + "_" }

// ValuesOf is called under the state's lock.
func ValuesOf(r *model.Run) *Values {
	definition := r.Definition()
	if len(definition.Params)+len(definition.Variables)+len(r.Producers) == 0 {
		return nil
	}
	v := &Values{run: new(withoutTasks(r)), outputs: make([]Outputs, len(r.Producers))}
	for i, task := range r.Producers {
		v.outputs[i] = Outputs{Task: r.Spec(task).Name, Values: r.Tasks[task].Outputs}
		if fan := r.Tasks[task].Fan; fan != nil {
			v.outputs[i].Items = fan.Outputs
		}
	}
	return v.indexed()
}

func (v *Values) indexed() *Values {
	v.positions = sync.OnceValue(func() map[string]int {
		positions := make(map[string]int, len(v.outputs))
		for i, outputs := range v.outputs {
			positions[prefixOf(outputs.Task)] = i
		}
		return positions
	})
	return v
}

// Copy is Values for an agent, which is not given the run.
type Copy struct {
	Declared map[string]string
	Outputs  []Outputs
}

// Copy returns all that Lookup and Outputs can give.
func (v *Values) Copy() Copy {
	c := Copy{Declared: map[string]string{}, Outputs: v.Outputs()}
	for _, name := range v.Declared() {
		c.Declared[name], _ = v.Lookup(name)
	}
	return c
}

// Values is the inverse of Copy.
func (c Copy) Values() *Values { return (&Values{declared: c.Declared, outputs: c.Outputs}).indexed() }

// withoutTasks leaves out the parts of a run that change in place.
func withoutTasks(r *model.Run) model.Run {
	kept := *r
	kept.Tasks, kept.Producers, kept.Events = nil, nil, nil
	return kept
}

// Lookup finds a parameter, a variable or an output by its name in an environment.
func (v *Values) Lookup(name string) (value string, found bool) {
	if v == nil {
		return "", false
	}
	if value, ok := v.lookUpDeclared(name); ok {
		return value, true
	}
	// Task a's b_c and task a_b's c have one name, and the later task wins.
	latest := -1
	for end := range min(len(name), limits.NameBytes+1) {
		if name[end] != '_' {
			continue
		}
		if i, ok := v.positions()[name[:end+1]]; ok && i > latest {
			if output, ok := v.outputs[i].Values[name[end+1:]]; ok {
				value, latest = output, i
			}
		}
	}
	return value, latest >= 0
}

func (v *Values) lookUpDeclared(name string) (value string, found bool) {
	if v.run == nil {
		value, found = v.declared[name]
		return value, found
	}
	if param, ok := v.run.Definition().Params[name]; ok {
		return canonical(param.Type, v.run.Param(name)), true
	}
	if variable, ok := v.run.Definition().Variables[name]; ok {
		return canonical(variable.Type, v.run.Variable(name)), true
	}
	return "", false
}

// Declared returns the names of the parameters and variables.
func (v *Values) Declared() (names []string) {
	if v == nil {
		return nil
	}
	if v.run == nil {
		return slices.Collect(maps.Keys(v.declared))
	}
	for name := range v.run.Definition().Params {
		names = append(names, name)
	}
	for name := range v.run.Definition().Variables {
		names = append(names, name)
	}
	return names
}

// Outputs returns the outputs of every task that has any. They must not be changed.
func (v *Values) Outputs() []Outputs {
	if v == nil {
		return nil
	}
	return v.outputs
}

// ForEnvironment yields outputs, each with the start of its names, in the order of their
// claim to room: those of the needs, and then those of the latest tasks.
func (v *Values) ForEnvironment(needs []string) iter.Seq2[string, Outputs] {
	return func(yield func(string, Outputs) bool) {
		outputs, needed := v.Outputs(), map[int]bool{}
		for i := 0; i < len(needs) && len(outputs) > 0; i++ {
			prefix := prefixOf(needs[i])
			if position, ok := v.positions()[prefix]; ok {
				needed[position] = true
				if !yield(prefix, outputs[position]) {
					return
				}
			}
		}
		for i, latest := range slices.Backward(outputs) {
			// Giving each task every output would make a long run's cost quadratic.
			if i < len(outputs)-limits.OutputTasks || !needed[i] && !yield(prefixOf(latest.Task), latest) {
				return
			}
		}
	}
}

// String lists every value under its name in an environment.
func (v *Values) String() string {
	all := map[string]string{}
	for _, outputs := range v.Outputs() {
		for key, value := range outputs.Values {
			all[prefixOf(outputs.Task)+key] = value
		}
	}
	for _, name := range v.Declared() {
		all[name], _ = v.Lookup(name)
	}
	return fmt.Sprint(all)
}

// canonical leaves a value as it is if a later revision has changed its type.
func canonical(valueType workflow.ValueType, text string) string {
	if normal, err := valueType.Normalize(text); err == nil {
		return normal
	}
	return text
}
