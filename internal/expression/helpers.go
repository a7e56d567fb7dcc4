package expression

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// The functions that the rewriter calls on.
const (
	helperStep    = "<step>"
	helperBool    = "<bool>"
	helperNumber  = "<number>"
	helperMatch   = "<match>"
	helperEntries = "<entries>"
)

var helpers = map[string]func(args ...any) (any, error){
	helperStep:    func(args ...any) (any, error) { return nil, args[0].(*stepCounter).step() },
	helperBool:    func(args ...any) (any, error) { return outputAsBool(args[0].(string), args[1]) },
	helperNumber:  func(args ...any) (any, error) { return outputAsNumber(args[0].(string), args[1]) },
	helperEntries: func(args ...any) (any, error) { return sortedEntries(args[0].(string), args[1]) },
	helperMatch: func(args ...any) (any, error) {
		return match(args[0].(string), operand{args[1].(string), args[2]}, operand{args[3].(string), args[4]})
	},
}

// A stepCounter bounds nested loops, which take time but none of the memory budget.
type stepCounter struct{ taken int }

func (c *stepCounter) step() error {
	if c.taken++; c.taken > limits.ExpressionSteps {
		return fmt.Errorf("the expression loops more than %d times", limits.ExpressionSteps)
	}
	return nil
}

// sortedEntries is the builtin keys, values or toPairs, in order of key.
func sortedEntries(builtin string, from any) ([]any, error) {
	table := reflect.ValueOf(from)
	if table.Kind() != reflect.Map {
		return nil, fmt.Errorf("%s needs a map", builtin)
	}
	keys := table.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		return cmp.Compare(fmt.Sprintf("%v %[1]T", a.Interface()), fmt.Sprintf("%v %[1]T", b.Interface()))
	})
	entries := make([]any, len(keys))
	for i, key := range keys {
		switch value := table.MapIndex(key).Interface(); builtin {
		case "keys":
			entries[i] = key.Interface()
		case "values":
			entries[i] = value
		default:
			entries[i] = []any{key.Interface(), value}
		}
	}
	return entries, nil
}
