package workflow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// Warnings lists what in valid workflows is unlikely to do what its author meant. It lists at most 50.
func (b *Bundle) Warnings() (warnings []string) {
	for _, f := range b.Folders {
		for _, doubt := range (&Workflow{Env: f.Env, Defaults: f.Defaults}).doubts() {
			warnings = append(warnings, f.subject()+": "+doubt.message)
		}
	}
	for _, w := range b.Workflows {
		for _, doubt := range w.doubts() {
			warnings = append(warnings, w.subject()+": "+doubt.message)
		}
		if len(warnings) >= limits.ProblemsReported {
			break
		}
	}
	return warnings[:min(len(warnings), limits.ProblemsReported)]
}

var (
	shellVariable = regexp.MustCompile(`\$(\{?)([A-Za-z_]\w*)`)
	// scriptFlag comes before text that a shell will read, as in [bash, -ec, ...].
	scriptFlag     = regexp.MustCompile(`^-[a-z]*c$`)
	shellOperators = []string{"|", "||", "&&", "&", ">", ">>", "<", "2>", "2>&1"}
	usualVariables = []string{"PATH", "HOME", "USER", "PWD", "TMPDIR"}
)

// doubts finds variables and operators that are written where no shell will read them.
func (w *Workflow) doubts() []fault {
	v := &validator{report: report{tasks: w.Tasks}, w: w, prefixes: make(map[string]string, len(w.Tasks))}
	for i := range w.Tasks {
		v.prefixes[envPrefix(w.Tasks[i].Name)] = w.Tasks[i].Name
	}
	v.doubtEnv(placeOf("env"), w.Env, &Task{})
	if w.Defaults != nil {
		v.doubtEnv(placeOf("defaults", "env"), w.Defaults.Env, &Task{})
	}
	for i := 0; i < len(w.Tasks) && !v.full(); i++ {
		at, t := taskPlace(i), &w.Tasks[i]
		v.doubtEnv(at.key("env"), t.Env, t)
		if name := findVariable(t.Dir, func(braced bool, name string) bool { return !braced && v.supplies(t, name) }); name != "" {
			v.failf(at.key("dir"), "$%s stays as it is written; write ${%[1]s}", name)
		} else if strings.HasPrefix(t.Dir, "~/") || strings.HasPrefix(t.Dir, "$HOME") {
			v.failf(at.key("dir"), "the home folder is not filled in here; write the whole path")
		}
		if t.Command == nil || slices.ContainsFunc(t.Command.Args, scriptFlag.MatchString) {
			continue
		}
		for j, arg := range t.Command.Args {
			if name := findVariable(arg, func(_ bool, name string) bool { return v.supplies(t, name) }); name != "" {
				v.failf(at.key("command").item(j), "$%s stays as it is written, as no shell reads a list; write the command as text", name)
			} else if slices.Contains(shellOperators, arg) || strings.HasPrefix(arg, "~/") {
				v.failf(at.key("command").item(j), "%.200s stays as it is written, as no shell reads a list; write the command as text", arg)
			}
		}
	}
	return v.faults
}

func (v *validator) doubtEnv(at place, env map[string]string, t *Task) {
	for _, key := range sortedKeys(env) {
		value := env[key]
		name := findVariable(value, func(braced bool, name string) bool {
			return braced || name == key || v.supplies(t, name) || slices.Contains(usualVariables, name)
		})
		if name != "" {
			v.failf(at.key(key), `$%s stays as it is written, as env is not expanded; begin the command with: export %s="%.200s";`, name, key, value)
		} else if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
			v.failf(at.key(key), `~ stays as it is written, as env is not expanded; begin the command with: export %s="$HOME/%.200s";`, key, rest)
		}
	}
}

// supplies reports whether the workflow itself puts a name in a task's environment.
func (v *validator) supplies(t *Task, name string) bool {
	return v.inEnvironment(t, name) || slices.Contains(t.Secrets[:min(len(t.Secrets), mostSecretsSearched)], name)
}

// Both keep a search for mere warnings short.
const mostSecretsSearched, mostVariablesSearched = 100, 100

// findVariable returns the first $name or ${name} in text that is suspect, or "".
func findVariable(text string, suspect func(braced bool, name string) bool) (found string) {
	if !strings.Contains(text, "$") {
		return ""
	}
	for _, match := range shellVariable.FindAllStringSubmatch(text, mostVariablesSearched) {
		if len(match[2]) <= 2*limits.NameBytes && suspect(match[1] != "", match[2]) {
			found = cmp.Or(found, match[2])
		}
	}
	return found
}
