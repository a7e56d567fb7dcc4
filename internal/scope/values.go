// Package scope is what a task can see of its run: the values in its environment, and
// the results of its expressions and templates.
package scope

import (
	"maps"
	"strings"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/workflow"
)

var envName = strings.NewReplacer("-", "_", ".", "_")

// Values returns the workflow's env, the parameters, the variables and the outputs of
// earlier tasks, by the names under which task i finds them.
func Values(r *model.Run, i int) map[string]string {
	definition := r.Definition()
	if len(definition.Env)+len(definition.Params)+len(definition.Variables)+len(r.Producers) == 0 {
		return nil
	}
	values := make(map[string]string, min(len(r.Producers), limits.OutputTasks))
	addOutputs := func(task int) {
		prefix := envName.Replace(r.Spec(task).Name) + "_"
		for key, value := range r.Tasks[task].Outputs {
			values[prefix+key] = value
		}
	}
	// Giving each task every output would make a long run's cost quadratic.
	for _, producer := range r.Producers[max(len(r.Producers)-limits.OutputTasks, 0):] {
		addOutputs(producer)
	}
	if len(r.Producers) > limits.OutputTasks {
		for _, need := range r.Revision.Needs(i) {
			addOutputs(need)
		}
	}
	maps.Copy(values, definition.Env)
	for name, param := range definition.Params {
		values[name] = canonical(param.Type, r.Param(name))
	}
	for name, variable := range definition.Variables {
		values[name] = canonical(variable.Type, r.Variable(name))
	}
	return values
}

// canonical leaves a value as it is if a later revision has changed its type.
func canonical(valueType workflow.ValueType, text string) string {
	if normal, err := valueType.Normalize(text); err == nil {
		return normal
	}
	return text
}
