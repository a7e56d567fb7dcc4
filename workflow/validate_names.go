package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
)

// This file checks the names that share a task's environment.

const ownPrefix = "REPRISE_"

var toUnderscores = strings.NewReplacer("-", "_", ".", "_")

// envPrefix returns what the environment names of a task's outputs begin with.
func envPrefix(task string) string { return toUnderscores.Replace(task) + "_" }

func isReserved(name string) bool {
	return name == "PATH" || strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_") || strings.HasPrefix(name, ownPrefix)
}

// checkIdentifier reports whether a shell and a template can both spell the name.
func (v *validator) checkIdentifier(at place, name string) bool {
	ok := template.IsName(name) && len(name) <= limits.NameBytes
	if !ok {
		v.failf(at, `%.40q cannot be part of an environment: use up to %d letters, digits and "_", and begin with no digit`, name, limits.NameBytes)
	}
	return ok
}

// checkValueName checks a name whose value does not come from the workflow's author.
func (v *validator) checkValueName(at place, name string) {
	if v.checkIdentifier(at, name) && isReserved(name) {
		v.failf(at, "the name %q is reserved, as are PATH, LD_*, DYLD_* and REPRISE_*", name)
	}
}

// checkUnused refuses a name that a parameter or a variable has.
func (v *validator) checkUnused(at place, name string) {
	if _, ok := v.w.Params[name]; ok {
		v.failf(at, "%q collides with the parameter of that name", name)
	} else if _, ok := v.declared.Vars[name]; ok {
		v.failf(at, "%q collides with the variable of that name", name)
	}
}

func (v *validator) checkDeclarations() {
	w := v.w
	if len(w.Params)+len(w.Variables) == 0 {
		return
	}
	v.declared.Params, v.declared.Vars = map[string]string{}, map[string]string{}
	startsItself := w.Schedule.Kind() != OnDemand || w.Schedule != nil && w.Schedule.OnStart
	for _, name := range sortedKeys(w.Params) {
		at, param := placeOf("params", name), w.Params[name]
		v.checkValueName(at, name)
		v.checkParam(at, param)
		if param.Required && (startsItself || !w.triggersGive(name)) {
			v.failf(at.key("required"), "a schedule or a trigger cannot give a required parameter, unless it is a webhook that lists it in `params`; give it a default")
		}
		v.declared.Params[name] = string(param.Type)
	}
	for _, name := range sortedKeys(w.Variables) {
		at, variable := placeOf("variables", name), w.Variables[name]
		v.checkValueName(at, name)
		v.checkUnused(at, name)
		_, err := variable.Type.Normalize(variable.Default)
		v.check(at.key("default"), err)
		v.declared.Vars[name] = string(variable.Type)
	}
}

func (v *validator) checkParam(at place, param Param) {
	for i, choice := range param.Choices {
		_, err := param.Type.Normalize(choice)
		v.check(at.key("choices").item(i), err)
	}
	switch {
	case param.Required && param.Default != "":
		v.failf(at.key("default"), "a required value has no use for a default")
	case param.Default != "":
		_, err := param.accept(param.Default)
		v.check(at.key("default"), err)
	case !param.Required && len(param.Choices) > 0 && !slices.Contains(param.Choices, ""):
		v.failf(at.key("choices"), "give a default that is one of them, or write required: true")
	}
}

func (v *validator) checkEnv(at place, env map[string]string) {
	for _, name := range sortedKeys(env) {
		if v.checkIdentifier(at.key(name), name) && strings.HasPrefix(name, ownPrefix) {
			v.failf(at.key(name), "the name %q is reserved, as is all of REPRISE_*", name)
		}
		v.checkUnused(at.key(name), name)
	}
}

// templateNames holds what one template may refer to.
type templateNames struct {
	// task is nil for a notification, which can use only its secrets.
	task    *Task
	secrets map[string]bool
}

// checkSecrets returns the names that the templates of a task or notification may use.
func (v *validator) checkSecrets(at place, secrets []string, outer templateNames) templateNames {
	if len(secrets) == 0 {
		return outer
	}
	names := templateNames{outer.task, map[string]bool{}}
	maps.Copy(names.secrets, outer.secrets)
	for i, name := range secrets {
		v.checkValueName(at.item(i), name)
		if names.task != nil {
			v.checkUnused(at.item(i), name)
			if v.inEnv(names.task, name) {
				v.failf(at.item(i), "%q collides with the entry of that name in env", name)
			}
		}
		names.secrets[name] = true
	}
	return names
}

func (v *validator) inEnv(task *Task, name string) bool {
	_, shared := v.w.Env[name]
	_, own := task.Env[name]
	return shared || own
}

// checkTemplate reports whether text is a sound template that refers to nothing, so
// that it can be checked further as it stands.
func (v *validator) checkTemplate(at place, text string, names templateNames) (literal bool) {
	if !strings.Contains(text, "${") {
		return true
	}
	used, err := template.Names(text)
	for _, name := range used {
		switch {
		case v.full() || names.secrets[name]:
		case names.task == nil:
			v.failf(at, "${%.130s} is not listed in `secrets`", name)
		case !v.inEnvironment(names.task, name):
			known := slices.Concat(sortedKeys(v.w.Params), sortedKeys(v.w.Variables), sortedKeys(v.w.Env), sortedKeys(names.task.Env), sortedKeys(names.secrets))
			v.failf(at, "${%.130s} is not defined%s", name, cmp.Or(nearest.Hint(name, slices.Values(known)),
				"; use a parameter, a variable, an entry of env or secrets, or <task>_<output>"))
		}
	}
	return v.check(at, err) && len(used) == 0
}

func (v *validator) inEnvironment(task *Task, name string) bool {
	_, param := v.w.Params[name]
	_, variable := v.w.Variables[name]
	item := task.ForEach != nil && task.ForEach.Variable() == name
	if v.anyName || param || variable || item || v.inEnv(task, name) || strings.HasPrefix(name, ownPrefix) {
		return true
	}
	for end := 1; end < min(len(name), limits.NameBytes+2); end++ {
		if name[end-1] == '_' && v.prefixes[name[:end]] != "" {
			return true
		}
	}
	return false
}
