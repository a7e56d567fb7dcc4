package expression

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
)

// The functions that the rewriter and the charger call on.
const (
	helperTurn    = "<turn>"
	helperPay     = "<pay>"
	helperPlain   = "<plain>"
	helperMatches = "<matches>"
	helperBool    = "<bool>"
	helperNumber  = "<number>"
	helperMatch   = "<match>"
	helperEntries = "<entries>"
	helperJSON    = "<json>"
	helperLines   = "<lines>"
)

var helpers = map[string]func(args ...any) (any, error){
	helperTurn:    func(args ...any) (any, error) { return nil, args[0].(*meter).turn(args[1].(int)) },
	helperPay:     func(args ...any) (any, error) { return nil, args[0].(*meter).Spend(args[1].(cost)(args[2:])) },
	helperPlain:   func(args ...any) (any, error) { return plain(args[0]), nil },
	helperMatches: func(args ...any) (any, error) { return args[0].(*meter).matches(args[1], args[2]) },
	helperBool:    func(args ...any) (any, error) { return outputAsBool(args[0].(string), args[1]) },
	helperNumber:  func(args ...any) (any, error) { return outputAsNumber(args[0].(string), args[1]) },
	helperEntries: func(args ...any) (any, error) { return sortedEntries(args[0].(string), args[1]) },
	helperJSON:    func(args ...any) (any, error) { return fromJSON(args[0]) },
	helperLines:   func(args ...any) (any, error) { return lines(args[0].(string), args[1]) },
	helperMatch: func(args ...any) (any, error) {
		return match(args[0].(string), operand{args[1].(string), args[2]}, operand{args[3].(string), args[4]})
	},
}

// sortedEntries is the builtin keys, values or toPairs, in order of key.
func sortedEntries(builtin string, from any) ([]any, error) {
	table := reflect.ValueOf(from)
	if table.Kind() != reflect.Map {
		return nil, fmt.Errorf("%s needs a map", builtin)
	}
	type namedKey struct {
		reflect.Value
		name string
	}
	keys := make([]namedKey, 0, table.Len())
	for _, key := range table.MapKeys() {
		keys = append(keys, namedKey{key, fmt.Sprintf("%v %[1]T", key.Interface())})
	}
	slices.SortFunc(keys, func(a, b namedKey) int { return cmp.Compare(a.name, b.name) })
	entries := make([]any, len(keys))
	for i, key := range keys {
		switch value := table.MapIndex(key.Value).Interface(); builtin {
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
