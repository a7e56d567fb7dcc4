package work

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/template"
)

// factNames gives the names under which commands and HTTP targets learn of their attempt.
var factNames = [...]struct{ variable, header string }{
	{"REPRISE_WORKFLOW", "Reprise-Workflow"},
	{"REPRISE_RUN_ID", "Reprise-Run-Id"},
	{"REPRISE_TASK", "Reprise-Task"},
	{"REPRISE_ATTEMPT", "Reprise-Attempt"},
	{"REPRISE_SCHEDULED_AT", "Reprise-Scheduled-At"},
	{"REPRISE_NODE", "Reprise-Node"},
	{"REPRISE_FENCING_TOKEN", "Reprise-Fencing-Token"},
	{"REPRISE_IDEMPOTENCY_KEY", "Reprise-Idempotency-Key"},
}

// facts holds the values for factNames.
type facts [len(factNames)]string

func (e *execution) describe() facts {
	scheduledAt := ""
	if !e.ScheduledAt.IsZero() {
		scheduledAt = e.ScheduledAt.UTC().Format(time.RFC3339Nano)
	}
	return facts{
		e.Workflow, e.RunID, e.Task.Name, strconv.Itoa(e.Number), scheduledAt,
		e.worker.config.NodeID, strconv.FormatUint(e.Token, 10), e.IdempotencyKey,
	}
}

// inheritedEnvironment leaves out the server's own settings, which include its tokens.
func inheritedEnvironment(user *taskUser) map[string]string {
	environment := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "REPRISE_") && name != "CREDENTIALS_DIRECTORY" {
			environment[name] = value
		}
	}
	if user != nil {
		environment["HOME"], environment["USER"], environment["LOGNAME"] = user.home, user.name, user.name
	}
	return environment
}

// layers lists the sources of variables. The first to have a name wins.
func (e *execution) layers() [4]map[string]string {
	return [...]map[string]string{e.secrets, e.Task.Env, e.Values, e.worker.environment}
}

// lookup returns what a command would find in its environment.
func (e *execution) lookup(name string) (string, bool) {
	for i, fact := range factNames {
		if fact.variable == name {
			return e.facts[i], true
		}
	}
	for _, layer := range e.layers() {
		if value, ok := layer[name]; ok {
			return value, true
		}
	}
	return "", false
}

// environment returns a command's variables, with own, which it takes over, on top.
func (e *execution) environment(own map[string]string) ([]string, error) {
	for i, fact := range factNames {
		own[fact.variable] = e.facts[i]
	}
	for _, layer := range e.layers() {
		for name, value := range layer {
			if _, taken := own[name]; !taken {
				own[name] = value
			}
		}
	}
	variables, bytes := make([]string, 0, len(own)), 0
	for name, value := range own {
		variable := name + "=" + value
		if strings.Contains(variable, "\x00") {
			return nil, fmt.Errorf("%q holds a NUL byte, which an environment variable cannot", name)
		}
		variables, bytes = append(variables, variable), bytes+len(variable)
	}
	if bytes > limits.EnvironmentBytes {
		return nil, fmt.Errorf("the task's environment has %d bytes; the limit is %d", bytes, limits.EnvironmentBytes)
	}
	return variables, nil
}

// expand fills in a template, and names the field in an error.
func (e *execution) expand(field, text string, escape func(string) string) (string, error) {
	expanded, err := template.Expand(text, e.lookup, escape)
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	return expanded, nil
}

func (e *execution) dir() (string, error) {
	dir, err := e.expand("dir", e.Task.Dir, nil)
	return resolve(e.worker.config.WorkDir, dir), err
}

func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}
