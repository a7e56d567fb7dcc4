package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
)

// factNames gives the names under which commands and HTTP targets learn of their attempt.
var factNames = [...]struct{ variable, header string }{
	{"REPRISE_WORKFLOW", "Reprise-Workflow"},
	{"REPRISE_RUN_ID", "Reprise-Run-Id"},
	{"REPRISE_TASK", "Reprise-Task"},
	{"REPRISE_ATTEMPT", "Reprise-Attempt"},
	{"REPRISE_SCHEDULED_AT", "Reprise-Scheduled-At"},
	{"REPRISE_DATE", "Reprise-Date"},
	{"REPRISE_PREVIOUS_AT", "Reprise-Previous-At"},
	{"REPRISE_NODE", "Reprise-Node"},
	{"REPRISE_FENCING_TOKEN", "Reprise-Fencing-Token"},
	{"REPRISE_IDEMPOTENCY_KEY", "Reprise-Idempotency-Key"},
}

// triggerFileVariable has no header, which could not hold every name.
const triggerFileVariable = "REPRISE_TRIGGER_FILE"

const inputsVariable = "REPRISE_INPUTS"

// facts holds the values for factNames.
type facts [len(factNames)]string

func (e *execution) describe() facts {
	return facts{
		e.Workflow, e.RunID, e.Task.Name, strconv.Itoa(e.Number), timeOrEmpty(e.ScheduledAt), e.Date, timeOrEmpty(e.PreviousAt),
		e.runner.config.NodeID, strconv.FormatUint(e.Token, 10), e.IdempotencyKey,
	}
}

func timeOrEmpty(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// inheritedEnvironment leaves out the server's own settings, which include its tokens.
func inheritedEnvironment() map[string]string {
	environment := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "REPRISE_") && name != "CREDENTIALS_DIRECTORY" {
			environment[name] = value
		}
	}
	return environment
}

// baseEnvironment is what lies below the task's own variables. A container has its image's.
func (e *execution) baseEnvironment() map[string]string {
	switch {
	case e.Task.Container != nil:
		return nil
	case e.user == nil:
		return e.runner.environment
	}
	base := maps.Clone(e.runner.environment)
	base["HOME"], base["USER"], base["LOGNAME"] = e.user.home, e.user.name, e.user.name
	return base
}

// lookup returns what a command would find in its environment.
func (e *execution) lookup(name string) (string, bool) {
	if name == runDirVariable && e.folder != nil {
		return e.folder.path, true
	}
	if name == triggerFileVariable {
		return e.TriggerFile, true
	}
	for i, fact := range factNames {
		if fact.variable == name {
			return e.facts[i], true
		}
	}
	for _, layer := range [...]map[string]string{e.secrets, e.Task.Env, e.Env} {
		if value, ok := layer[name]; ok {
			return value, true
		}
	}
	if value, ok := e.Values.Lookup(name); ok {
		return value, true
	}
	value, ok := e.base[name]
	return value, ok
}

// environment returns a command's variables, with own on top. It adds all the others to own.
func (e *execution) environment(ctx context.Context, own map[string]string) ([]string, error) {
	own["REPRISE_OUTPUT"], own[runDirVariable] = e.program.file(outputFile), e.folder.path
	if outputs := e.Values.Outputs(); len(outputs) > 0 {
		folder, release := e.runner.inputs.use(nameFor(e.RunID, e.program.User))
		context.AfterFunc(ctx, release)
		path, err := folder.update(e.runner.scratch, e.program.User, e.Token, outputs)
		if err != nil {
			return nil, fmt.Errorf("write the outputs of earlier tasks: %w", err)
		}
		own[inputsVariable] = path
	}
	names := append(e.Values.Declared(), triggerFileVariable)
	for _, fact := range factNames {
		names = append(names, fact.variable)
	}
	for _, layer := range [...]map[string]string{e.secrets, e.Task.Env, e.Env, e.base} {
		names = slices.AppendSeq(names, maps.Keys(layer))
	}
	for _, name := range names {
		if _, taken := own[name]; !taken {
			own[name], _ = e.lookup(name)
		}
	}
	bytes := 0
	for name, value := range own {
		bytes += len(name) + len("=") + len(value)
	}
	if bytes > limits.EnvironmentBytes {
		return nil, fmt.Errorf("the task's parameters, variables, env and secrets take %d bytes; the limit of an environment is %d", bytes, limits.EnvironmentBytes)
	}
	e.addOutputs(own, limits.EnvironmentBytes-bytes)
	variables := make([]string, 0, len(own))
	for name, value := range own {
		if strings.Contains(name, "\x00") || strings.Contains(value, "\x00") {
			return nil, fmt.Errorf("%q holds a NUL byte, which an environment variable cannot", name)
		}
		variables = append(variables, name+"="+value)
	}
	return variables, nil
}

// addOutputs adds the outputs that fit, and says in the attempt's log if some do not.
func (e *execution) addOutputs(variables map[string]string, room int) {
	added, leftOut, example := 0, 0, ""
	for prefix, outputs := range e.Values.ForEnvironment(e.Task.Needs) {
		for _, key := range slices.Sorted(maps.Keys(outputs.Values)) {
			name := prefix + key
			if _, taken := variables[name]; taken {
				continue
			}
			value, _ := e.Values.Lookup(name)
			switch size := len(name) + len("=") + len(value); {
			case len(value) > limits.OutputValuesBytes && e.Task.ForEach != nil: // an item has no use for the whole list
			case size <= min(room, limits.ArgumentBytes) && added < limits.EnvironmentOutputs:
				variables[name], room, added = value, room-size, added+1
			default:
				leftOut, example = leftOut+1, cmp.Or(example, name)
			}
		}
	}
	if leftOut > 0 {
		e.printed.add(fmt.Appendf(nil, "reprise: the environment has no room for %d of the outputs, such as %s; all are in $REPRISE_INPUTS\n", leftOut, example))
	}
}

// expand fills in a template, and names the field in an error.
func (e *execution) expand(field, text string, escape func(string) string) (string, error) {
	expanded, err := template.Expand(text, e.lookup, escape)
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	e.expandedBytes += len(expanded)
	if e.expandedBytes > limits.TemplateBytes {
		return "", fmt.Errorf("%s: the task's templates expand to more than the limit of %d bytes", field, limits.TemplateBytes)
	}
	return expanded, nil
}

func (e *execution) dir() (string, error) {
	dir, err := e.expand("dir", e.Task.Dir, nil)
	return resolve(e.runner.config.WorkDir, dir), err
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
