package expression

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// FormatFloat returns the canonical text of a number.
func FormatFloat(number float64) (string, error) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return "", fmt.Errorf("%v is not a finite number", number)
	}
	return decimal(number).String(), nil
}

// A decimal prints with no exponent, unless it is huge or tiny.
type decimal float64

func (d decimal) String() string {
	switch size := math.Abs(float64(d)); {
	case size == 0:
		return "0"
	case size >= 1e21 || size < 1e-9:
		return strconv.FormatFloat(float64(d), 'g', -1, 64)
	}
	return strconv.FormatFloat(float64(d), 'f', -1, 64)
}

// plain returns a value that prints as a person would write it.
func plain(value any) any {
	switch value := value.(type) {
	case float64:
		return decimal(value)
	case *time.Location:
		return value.String()
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = plain(item)
		}
		return items
	case map[string]any:
		return plainMap(value)
	case map[any]any:
		return plainMap(value)
	case map[any][]any:
		return plainMap(value)
	}
	return value
}

func plainMap[K comparable, V any](table map[K]V) map[any]any {
	entries := make(map[any]any, len(table))
	for key, value := range table {
		entries[plain(key)] = plain(value)
	}
	return entries
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "nil"
	case string:
		return fmt.Sprintf("the text %.40q", value)
	case bool, int, float64, time.Time, time.Duration:
		return fmt.Sprint(plain(value))
	}
	return "a list or a map"
}
