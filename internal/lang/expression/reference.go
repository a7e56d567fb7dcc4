package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/types"

	"github.com/reprise/reprise/internal/lang/nearest"
)

const (
	rootParams = "params"
	rootVars   = "vars"
	rootTasks  = "tasks"
	rootRun    = "run"
	rootSelf   = "self"

	fieldState   = "state"
	fieldOutputs = "outputs"
	fieldItems   = "items"
)

var (
	roots      = []string{rootParams, rootVars, rootTasks, rootRun}
	taskStates = []string{"pending", "running", "waiting", "succeeded", "failed", "aborted", "unknown", "skipped"}

	timeType   = types.TypeOf(time.Time{})
	valueTypes = map[string]types.Type{
		"": types.String, "string": types.String, "int": types.Int, "float": types.Float64, "bool": types.Bool, "time": timeType,
	}
)

type taskField struct {
	kind types.Type
	// outcome marks the fields by which a condition takes over the judging of a task.
	outcome bool
	read    func(*Task) any
}

var taskFields = map[string]taskField{
	fieldState:   {types.String, true, func(t *Task) any { return t.State }},
	"succeeded":  {types.Bool, true, func(t *Task) any { return t.State == "succeeded" }},
	"failed":     {types.Bool, true, func(t *Task) any { return t.failed() }},
	"skipped":    {types.Bool, true, func(t *Task) any { return t.State == "skipped" }},
	"done":       {types.Bool, true, func(t *Task) any { return t.failed() || t.State == "succeeded" || t.State == "skipped" }},
	"ran":        {types.Bool, true, func(t *Task) any { return t.Ran }},
	"exit_code":  {types.Int, true, func(t *Task) any { return t.ExitCode }},
	"error":      {types.String, true, func(t *Task) any { return t.Error }},
	"attempts":   {types.Int, false, func(t *Task) any { return t.Attempts }},
	"started_at": {timeType, false, func(t *Task) any { return timeOrNil(t.StartedAt) }},
	"ended_at":   {timeType, false, func(t *Task) any { return timeOrNil(t.EndedAt) }},
	fieldOutputs: {types.Any, false, func(t *Task) any { return t.Outputs }},
	fieldItems:   {types.Any, false, func(t *Task) any { return t.Items }},
}

type runField struct {
	kind types.Type
	read func(*Run) any
}

var runFields = map[string]runField{
	"id":           {types.String, func(r *Run) any { return r.ID }},
	"workflow":     {types.String, func(r *Run) any { return r.Workflow }},
	"trigger":      {types.String, func(r *Run) any { return r.Trigger }},
	"file":         {types.String, func(r *Run) any { return r.File }},
	"date":         {types.String, func(r *Run) any { return r.Date }},
	"scheduled_at": {timeType, func(r *Run) any { return timeOrNil(r.ScheduledAt) }},
	"started_at":   {timeType, func(r *Run) any { return timeOrNil(r.StartedAt) }},
}

func (t *Task) failed() bool {
	return t.State == "failed" || t.State == "aborted" || t.State == "unknown"
}

func timeOrNil(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC()
}

// A reference is a path from one of the roots: params.name, vars.name, run.name,
// tasks.name.field or tasks.name.outputs.key. One from self is like one from tasks, with no name.
type reference struct{ root, name, field, key string }

func (r *reference) isOfTask() bool { return r.root == rootTasks || r.root == rootSelf }

// extend adds a step to the path, and reports whether the path had room for one.
func (r *reference) extend(step string) bool {
	switch {
	case r.name == "" && r.root != rootSelf:
		r.name = step
	case r.isOfTask() && r.field == "":
		r.field = step
	case r.field == fieldOutputs && r.key == "":
		r.key = step
	default:
		return false
	}
	return true
}

// String spells the reference as a user would. It is also the name of its variable.
func (r reference) String() string {
	text := r.root
	for _, step := range [...]string{r.name, r.field, r.key} {
		if strings.ContainsAny(step, "-. ") {
			text += "[" + strconv.Quote(step) + "]"
		} else if step != "" {
			text += "." + step
		}
	}
	return text
}

// checkShape refuses a reference that no workflow could satisfy.
func (r reference) checkShape() error {
	switch {
	case r.root == rootSelf && r.field == "":
		return errors.New("self must be followed by a field, as in self.outputs.state")
	case r.name == "" && r.root != rootSelf:
		return fmt.Errorf("%s must be followed by a name, as in %[1]s.x or %[1]s[\"x\"]", r.root)
	case r.root == rootRun && runFields[r.name].read == nil:
		return fmt.Errorf("run has no field %q%s", r.name, nearest.Hint(r.name, maps.Keys(runFields)))
	case r.root == rootTasks && r.field == "":
		return fmt.Errorf(`%s must be followed by a field, such as .succeeded; write a name that holds "-" as tasks["my-task"]`, r)
	case r.isOfTask() && taskFields[r.field].read == nil:
		hint := cmp.Or(nearest.Hint(r.field, maps.Keys(taskFields)), "; an output is read as .outputs."+r.field)
		return fmt.Errorf("a task has no field %q%s", r.field, hint)
	}
	return nil
}

func (r reference) fetch(scope *Scope, budget *Budget) (any, error) {
	switch r.root {
	case rootRun:
		return runFields[r.name].read(&scope.Run), nil
	case rootParams:
		return r.fetchValue(scope.Params)
	case rootVars:
		return r.fetchValue(scope.Vars)
	}
	task, found := scope.Self, r.root == rootSelf
	if !found && scope.Task != nil {
		task, found = scope.Task(r.name)
	}
	if !found {
		return nil, fmt.Errorf("unknown task %q", r.name)
	}
	if r.field == fieldItems {
		return outputsOfItems(task.Items, budget)
	}
	if r.key == "" {
		return taskFields[r.field].read(&task), nil
	}
	if text, ok := task.Outputs[r.key]; ok {
		return text, nil
	}
	return nil, nil
}

func (r reference) fetchValue(values map[string]Value) (any, error) {
	value, ok := values[r.name]
	if !ok {
		return nil, fmt.Errorf("%s is not declared", r)
	}
	typed, err := value.typed()
	if err != nil {
		return nil, fmt.Errorf("%s is %.40q, which is not of type %s", r, value.Text, value.Type)
	}
	return typed, nil
}

// ZeroTime is the value of a time that was never given.
const ZeroTime = "1970-01-01T00:00:00Z"

func (v Value) typed() (any, error) {
	switch v.Type {
	case "int":
		return strconv.Atoi(cmp.Or(v.Text, "0"))
	case "float":
		return strconv.ParseFloat(cmp.Or(v.Text, "0"), 64)
	case "bool":
		return strconv.ParseBool(cmp.Or(v.Text, "false"))
	case "time":
		moment, err := time.Parse(time.RFC3339, cmp.Or(v.Text, ZeroTime))
		return moment.UTC(), err
	}
	return v.Text, nil
}
