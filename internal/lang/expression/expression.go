// Package expression checks and evaluates the conditions and assignments of a workflow.
//
// The language is expr-lang/expr. Before it is compiled, every reference such as
// tasks.a.state becomes one variable, so an evaluation fetches only what it names.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/reprise/reprise/internal/limits"
)

// Value is a parameter or a variable.
type Value struct {
	// Type is string, int, float, bool or time. Empty means string.
	Type string
	// Text is canonical. Empty means the zero of the type.
	Text string
}

// Task is what an expression can read of a task.
type Task struct {
	State              string
	Attempts           int
	ExitCode           int
	Error              string
	StartedAt, EndedAt time.Time
	Outputs            map[string]string
	// Items holds the outputs of each item of a for_each task.
	Items []map[string]string
	// Ran is true once the task has had its turn, even if it failed or is disabled.
	Ran bool
}

// Run is what an expression can read of its run.
type Run struct {
	ID, Workflow, Trigger  string
	Date                   string
	ScheduledAt, StartedAt time.Time
	// File is the one for which the run was made, or empty.
	File string
}

// Scope is everything that an evaluation can see.
type Scope struct {
	Params, Vars map[string]Value
	// Task is called only for the tasks that the expression names.
	Task func(name string) (Task, bool)
	// Self is the task's own last try, in the until of a poll.
	Self Task
	Run  Run
	Now  time.Time
	// Budget pays for every evaluation in the scope. Without it each gets a whole one.
	Budget *Budget
}

func (s *Scope) budget() *Budget { return cmp.Or(s.Budget, &Budget{Limit: limits.StepWork}) }

// Condition evaluates an expression that must be true or false.
func Condition(source string, scope *Scope) (bool, error) {
	result, output, err := evaluate(source, scope)
	if err == nil && output != "" {
		result, err = outputAsBool(output, result)
	}
	if err != nil {
		return false, err
	}
	truth, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("a condition must be true or false, not %v", describe(result))
	}
	return truth, nil
}

// Text evaluates an expression and returns its result as canonical text.
func Text(source string, scope *Scope) (string, error) {
	result, output, err := evaluate(source, scope)
	if err != nil {
		return "", err
	}
	return textOfValue(result, output)
}

func textOfValue(result any, output string) (string, error) {
	switch value := result.(type) {
	case string:
		if len(value) > limits.ValueBytes {
			return "", fmt.Errorf("the result has %d bytes; the limit is %d", len(value), limits.ValueBytes)
		}
		return value, nil
	case float64:
		return FormatFloat(value)
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano), nil
	case bool, int, int64, uint8, time.Duration, time.Month, time.Weekday:
		return fmt.Sprint(value), nil
	case nil:
		if output != "" {
			return "", errMissing(output)
		}
		return "", errors.New("the result is nil; give a fallback with ??")
	}
	return "", errors.New("the result is not a single value; turn it into text with join or toJSON")
}

// Tasks returns the tasks that an expression reads, in order of appearance.
// It returns none for an expression that does not compile.
func Tasks(source string) []string { return tasksIn(source, false) }

// Judges is like Tasks, for those whose outcome it reads.
func Judges(source string) []string { return tasksIn(source, true) }

// CompileWork is the work of compiling an expression that is not in the cache.
func CompileWork(source string) int { return perSourceByte * len(source) }

func tasksIn(source string, outcomeOnly bool) []string {
	if source == "" {
		return nil
	}
	compiled, err := load(source)
	if err != nil {
		return nil
	}
	var names []string
	for _, ref := range compiled.references {
		if ref.root == rootTasks && (taskFields[ref.field].outcome || !outcomeOnly) && !slices.Contains(names, ref.name) {
			names = append(names, ref.name)
		}
	}
	return names
}

// evaluate also returns the name of the output that the result comes straight from, if any.
func evaluate(source string, scope *Scope) (result any, output string, err error) {
	budget := scope.budget()
	if budget.Exhausted() {
		return nil, "", ErrTooCostly
	}
	compiled, err := load(source)
	if err != nil {
		return nil, "", err
	}
	env := make(map[string]any, len(compiled.references)+2)
	env[nowVariable] = scope.Now.UTC()
	env[meterVariable] = &meter{Budget: budget}
	for _, ref := range compiled.references {
		env[ref.String()], err = ref.fetch(scope, budget)
		if err != nil {
			return nil, "", err
		}
	}
	machine := vm.VM{MemoryBudget: limits.ExpressionMemory}
	result, err = machine.Run(compiled.program, env)
	return result, compiled.output, oneLine(err)
}
