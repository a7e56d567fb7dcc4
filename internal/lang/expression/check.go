package expression

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/types"

	"github.com/reprise/reprise/internal/lang/nearest"
)

// Declared holds the names that a workflow gives to its expressions.
type Declared struct {
	// Params and Vars map names to types, as in Value.
	Params, Vars map[string]string
	// Tasks maps names to positions; only its keys are read.
	Tasks map[string]int
	// FanOuts holds the tasks that have a for_each.
	FanOuts map[string]bool

	// sound holds the result types of the expressions that have passed, as YAML aliases can repeat one at no cost.
	sound map[string]string
	// inPoll is d with self allowed, made on first use.
	inPoll     *Declared
	allowsSelf bool
}

// CheckUntil is CheckCondition for the until of a poll, which may read self.
func (d *Declared) CheckUntil(source string) error {
	if d.inPoll == nil {
		inPoll := *d
		inPoll.sound, inPoll.allowsSelf = nil, true
		d.inPoll = &inPoll
	}
	return d.inPoll.CheckCondition(source)
}

// CheckList reports what is wrong with an expression that must give a list.
func (d *Declared) CheckList(source string) error {
	result, err := d.resultType(source)
	if err != nil || result == "list" {
		return err
	}
	if result != "" {
		return errNoList("of type " + result)
	}
	if compiled, err := load(source); err == nil && compiled.output != "" && !strings.Contains(source, "?") {
		return errNoList("the text " + compiled.output)
	}
	return nil
}

// CheckCondition reports what is wrong with a condition, without evaluating it.
func (d *Declared) CheckCondition(source string) error {
	result, err := d.resultType(source)
	if err == nil && result != "" && result != "bool" {
		return fmt.Errorf("a condition must be true or false, but this is of type %s", result)
	}
	return err
}

// assignable lists the types of variable that each type of result may suit. Text may
// spell anything, and a float may be whole.
var assignable = map[string][]string{
	"string": {"int", "float", "bool", "time"},
	"int":    {"int", "float"},
	"float":  {"int", "float"},
	"bool":   {"bool"},
	"time":   {"time"},
}

// CheckValue reports what is wrong with an expression for a variable of the given type.
func (d *Declared) CheckValue(source, valueType string) error {
	result, err := d.resultType(source)
	switch {
	case err != nil || result == "":
		return err
	case result == "list" || result == "map":
		return fmt.Errorf("the result is a %s; turn it into text with join or toJSON", result)
	case valueType != "" && valueType != "string" && !slices.Contains(assignable[result], valueType):
		return fmt.Errorf("the result is of type %s, but the variable is of type %s", result, valueType)
	}
	return nil
}

// resultType returns "" for a type that is known only at run time.
func (d *Declared) resultType(source string) (string, error) {
	if known, ok := d.sound[source]; ok {
		return known, nil
	}
	result, err := d.checkType(source)
	if err != nil {
		return "", err
	}
	if d.sound == nil {
		d.sound = map[string]string{}
	}
	d.sound[source] = result
	return result, nil
}

func (d *Declared) checkType(source string) (string, error) {
	parsed, err := parse(source)
	if err != nil {
		return "", err
	}
	env := types.Map{}
	for _, ref := range parsed.references {
		env[ref.String()], err = d.typeOf(ref)
		if err != nil {
			return "", err
		}
	}
	result, err := checker.Check(parsed.tree, configure(env))
	switch {
	case err != nil:
		return "", oneLine(err)
	case result == nil || result.Kind() == reflect.Interface:
		return "", nil
	case result == reflect.TypeFor[time.Time]():
		return "time", nil
	case result == reflect.TypeFor[time.Duration]():
		return "duration", nil
	case result == reflect.TypeFor[int64]():
		return "int", nil
	case result.Kind() == reflect.Float64:
		return "float", nil
	case result.Kind() == reflect.Slice:
		return "list", nil
	case result.Kind() == reflect.Map:
		return "map", nil
	}
	return result.String(), nil
}

func (d *Declared) typeOf(ref reference) (types.Type, error) {
	values, noun := d.Params, "parameter"
	switch ref.root {
	case rootRun:
		return runFields[ref.name].kind, nil
	case rootTasks:
		if _, ok := d.Tasks[ref.name]; !ok {
			return nil, fmt.Errorf("unknown task %q%s", ref.name, nearest.Hint(ref.name, maps.Keys(d.Tasks)))
		}
		if ref.field == fieldItems && !d.FanOuts[ref.name] {
			return nil, fmt.Errorf("task %q has no for_each, and so no items", ref.name)
		}
		return taskFields[ref.field].kind, nil
	case rootSelf:
		if !d.allowsSelf {
			return nil, errors.New("only the until of a poll can read self")
		}
		return taskFields[ref.field].kind, nil
	case rootVars:
		values, noun = d.Vars, "variable"
	}
	name, ok := values[ref.name]
	if !ok {
		return nil, fmt.Errorf("unknown %s %q%s", noun, ref.name, nearest.Hint(ref.name, maps.Keys(values)))
	}
	if known, ok := valueTypes[name]; ok {
		return known, nil
	}
	return types.Any, nil
}
