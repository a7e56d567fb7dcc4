package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
)

// Normalize checks that text is a value of type t and returns its canonical
// spelling. Empty text is the zero of the type: "", 0, false or 1970-01-01T00:00:00Z.
// A time with no offset is in UTC.
func (t ValueType) Normalize(text string) (string, error) {
	if len(text) > limits.ValueBytes {
		return "", fmt.Errorf("the value has %d bytes; the limit is %d", len(text), limits.ValueBytes)
	}
	trimmed := strings.TrimSpace(text)
	switch t {
	case "", TypeString:
		return text, checkText(text)
	case TypeInt:
		number, err := strconv.ParseInt(cmp.Or(trimmed, "0"), 10, 64)
		if err != nil {
			return "", fmt.Errorf("%.40q is not a whole number of at most 64 bits", text)
		}
		return strconv.FormatInt(number, 10), nil
	case TypeFloat:
		number, err := strconv.ParseFloat(cmp.Or(trimmed, "0"), 64)
		if err != nil {
			return "", fmt.Errorf("%.40q is not a number", text)
		}
		return expression.FormatFloat(number)
	case TypeBool:
		truth, ok := expression.ParseBool(cmp.Or(trimmed, "false"))
		if !ok {
			return "", fmt.Errorf("%.40q is not true or false", text)
		}
		return strconv.FormatBool(truth), nil
	case TypeTime:
		moment, err := calendar.ParseMoment(cmp.Or(trimmed, expression.ZeroTime), time.UTC)
		if err != nil {
			return "", err
		}
		return moment.UTC().Format(time.RFC3339Nano), nil
	}
	return "", fmt.Errorf("unknown type %q", string(t))
}

// checkText refuses what cannot be stored as text or put in an environment.
func checkText(text string) error {
	if strings.IndexByte(text, 0) >= 0 {
		return errors.New("the text holds a NUL byte")
	}
	if !utf8.ValidString(text) {
		return errors.New("the text is not valid UTF-8")
	}
	return nil
}

// ResolveParams returns a canonical value for each declared parameter: the one given,
// or else its default. The same arguments always give the same error.
func ResolveParams(declared map[string]Param, given map[string]string) (map[string]string, error) {
	for _, name := range sortedKeys(given) {
		if _, ok := declared[name]; !ok {
			return nil, fmt.Errorf("unknown parameter %.140q%s", name, nearest.Hint(name, maps.Keys(declared)))
		}
	}
	if len(declared) == 0 {
		return nil, nil
	}
	values := make(map[string]string, len(declared))
	for _, name := range sortedKeys(declared) {
		param := declared[name]
		var err error
		if text, ok := given[name]; ok {
			values[name], err = param.accept(text)
		} else if param.Required {
			return nil, fmt.Errorf("parameter %q is required", name)
		} else {
			values[name], err = param.Type.Normalize(param.Default)
		}
		if err != nil {
			return nil, fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	return values, nil
}

// accept returns the canonical form of a value that is given for p.
func (p Param) accept(text string) (string, error) { return p.acceptAmong(p.choiceSet(), text) }

// choiceSet holds the canonical forms of the choices.
func (p Param) choiceSet() map[string]bool {
	choices := make(map[string]bool, len(p.Choices))
	for _, choice := range p.Choices {
		if canonical, err := p.Type.Normalize(choice); err == nil {
			choices[canonical] = true
		}
	}
	return choices
}

func (p Param) acceptAmong(choices map[string]bool, text string) (string, error) {
	// An unset shell variable in --param n=$N must not pass for zero.
	if strings.TrimSpace(text) == "" && (p.Required || cmp.Or(p.Type, TypeString) != TypeString) {
		return "", errors.New("the value is empty")
	}
	value, err := p.Type.Normalize(text)
	if err != nil || len(p.Choices) == 0 || choices[value] {
		return value, err
	}
	return "", fmt.Errorf("%.40q is not one of %.200s", text, strings.Join(p.Choices, ", "))
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}
