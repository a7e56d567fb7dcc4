package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// List evaluates an expression that must give a list, and returns each item as text:
// a single value in its canonical form, and a list or a map as JSON.
func List(source string, scope *Scope) ([]string, error) {
	result, output, err := evaluate(source, scope)
	if err != nil {
		return nil, err
	}
	list := reflect.ValueOf(result)
	switch {
	case result == nil && output != "":
		return nil, errMissing(output)
	case list.Kind() != reflect.Slice:
		return nil, errNoList(describe(result))
	case list.Len() > limits.ItemsPerRun:
		return nil, fmt.Errorf("the list has %d items; the limit is %d", list.Len(), limits.ItemsPerRun)
	}
	if err := scope.budget().Spend(perBuiltByte * weigh(result)); err != nil {
		return nil, err
	}
	items := make([]string, list.Len())
	for i := range items {
		items[i], err = itemText(list.Index(i).Interface())
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return items, nil
}

func errNoList(what string) error {
	return fmt.Errorf("the result must be a list, not %s; make one from text with lines, split or fromJSON", what)
}

func itemText(item any) (string, error) {
	if kind := reflect.ValueOf(item).Kind(); kind == reflect.Slice || kind == reflect.Map {
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(item); err != nil {
			return "", err
		}
		item = strings.TrimSuffix(encoded.String(), "\n")
	}
	text, err := textOfValue(item, "")
	if strings.Contains(text, "\x00") { // any other byte may be part of a file's name
		return "", errors.New("it holds a NUL byte")
	}
	return text, err
}

// lines returns the lines of a text that are not blank, without their ends. The output
// is where the text comes straight from, if it does.
func lines(output string, from any) ([]any, error) {
	text, isText := from.(string)
	if from == nil && output != "" {
		return nil, errMissing(output)
	} else if !isText {
		return nil, fmt.Errorf("lines needs text, not %s", describe(from))
	}
	found := []any{}
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) != "" {
			found = append(found, line)
		}
	}
	return found, nil
}

func splittingLines(operands []any) int {
	text := textOf(operands[1])
	return perBuiltByte*len(text) + perEntry*(strings.Count(text, "\n")+strings.Count(text, "\r"))
}

// outputsOfItems copies the outputs into maps that give nil for a key that they lack, as a task's outputs do.
func outputsOfItems(items []map[string]string, budget *Budget) ([]any, error) {
	list := make([]any, 0, len(items))
	for _, outputs := range items {
		if err := budget.Spend(perEntry * (1 + len(outputs))); err != nil {
			return nil, err
		}
		table := make(map[string]any, len(outputs))
		for key, value := range outputs {
			table[key] = value
		}
		list = append(list, table)
	}
	return list, nil
}
