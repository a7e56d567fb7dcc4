package expression

import (
	"encoding/json"
	"fmt"
	"strings"
)

// exactInFloat is the size up to which a float holds every whole number.
const exactInFloat = 1 << 53

// fromJSON is expr's, except that it does not round a 64-bit id to a neighbour's.
func fromJSON(from any) (any, error) {
	text, isText := from.(string)
	if !isText {
		return nil, fmt.Errorf("fromJSON needs text, not %s", describe(from))
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil { // a decoder would pass what follows the value
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return withNumbers(value)
}

func withNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil && (whole > exactInFloat || whole < -exactInFloat) {
			return int(whole), nil
		}
		return value.Float64()
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = withNumbers(value[i])
		}
	case map[string]any:
		for name, item := range value {
			if value[name], err = withNumbers(item); err != nil {
				break
			}
		}
	}
	return value, err
}
