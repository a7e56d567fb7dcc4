package expression

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
)

// An operand is one side of an operator. Its name is set if it is an output.
type operand struct {
	name  string
	value any
}

// text returns the text of an output that has not been converted yet.
func (o operand) text() (string, bool) {
	text, ok := o.value.(string)
	return text, ok && o.name != ""
}

// match converts the outputs among two operands to suit the other side.
func match(operator string, left, right operand) ([]any, error) {
	equality := operator == "==" || operator == "!=" || operator == "in"
	for _, side := range [...]operand{left, right} {
		if !equality && side.name != "" && side.value == nil {
			return nil, errMissing(side.name)
		}
	}
	_, leftIsText := left.text()
	_, rightIsText := right.text()
	var err error
	switch {
	case leftIsText && rightIsText:
		if !equality {
			return matchOutputs(operator, left, right), nil
		}
	case leftIsText && operator == "in":
		left.value, err = left.like(firstItem(right.value))
	case leftIsText:
		left.value, err = left.like(right.value)
	case rightIsText:
		right.value, err = right.like(left.value)
	}
	// Text that is no number is simply unequal to every number.
	if err != nil && !equality {
		return nil, err
	}
	return []any{left.value, right.value}, nil
}

// matchOutputs reads two outputs as numbers if both are, else as times, else as text.
func matchOutputs(operator string, left, right operand) []any {
	models := []any{0, time.Time{}}
	if operator == "+" {
		models = models[:1]
	}
	for _, model := range models {
		a, errA := left.like(model)
		b, errB := right.like(model)
		if errA == nil && errB == nil {
			return []any{a, b}
		}
	}
	return []any{left.value, right.value}
}

func firstItem(list any) any {
	if items := reflect.ValueOf(list); items.Kind() == reflect.Slice && items.Len() > 0 {
		return items.Index(0).Interface()
	}
	return nil
}

// like converts an output's text to the type of model. On an error the text comes back.
func (o operand) like(model any) (any, error) {
	switch model.(type) {
	case int, int64, float64:
		return outputAsNumber(o.name, o.value)
	case bool:
		return outputAsBool(o.name, o.value)
	case time.Time, time.Duration:
		text, _ := o.text()
		moment, err := calendar.ParseMoment(strings.TrimSpace(text), time.UTC)
		if err != nil {
			return text, errNot(o.name, text, "a time")
		}
		return moment.UTC(), nil
	}
	return o.value, nil
}

func outputAsNumber(name string, value any) (any, error) {
	if value == nil {
		return nil, errMissing(name)
	}
	text, ok := value.(string)
	if !ok {
		return value, nil
	}
	if whole, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		return whole, nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return text, errNot(name, text, "a number")
	}
	return number, nil
}

func outputAsBool(name string, value any) (any, error) {
	if value == nil {
		return nil, errMissing(name)
	}
	text, ok := value.(string)
	if !ok {
		return value, nil
	}
	truth, ok := ParseBool(text)
	if !ok {
		return text, errNot(name, text, "true or false")
	}
	return truth, nil
}

// ParseBool reads the usual words for true and false, in any letter case.
func ParseBool(text string) (truth, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func errMissing(output string) error {
	return fmt.Errorf("%s has no value, as the task did not write it; give a fallback with ??", output)
}

func errNot(output, text, wanted string) error {
	return fmt.Errorf("%s is %.40q, which is not %s", output, text, wanted)
}
