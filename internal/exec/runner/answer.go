package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/limits"
)

// answer is the body of an HTTP response, or its start if it is not whole.
type answer struct {
	body            []byte
	whole, saysJSON bool
	// room is how many bytes of outputs it may give.
	room int
}

var notInAKey = regexp.MustCompile(`\W`)

// addJSONOutputs makes an output of each field of a JSON object, and of any other JSON one
// named body. The target chose them, so what does not fit fails nothing: it returns a note.
func addJSONOutputs(outputs map[string]string, a answer, masker *secrets.Masker) (note string) {
	body := bytes.TrimSpace(bytes.TrimPrefix(a.body, []byte(byteOrderMark)))
	looksLikeJSON := bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("["))
	switch valid := a.whole && json.Valid(body); {
	case len(body) == 0 || !a.saysJSON && !looksLikeJSON:
		return ""
	case !a.whole:
		return fmt.Sprintf("the answer gives no outputs, as it is longer than %d bytes; the task's log has it", limits.ResponseJSONBytes)
	case !valid && a.saysJSON:
		return "the answer gives no outputs, as it is not valid JSON; the task's log has it"
	case !valid:
		return ""
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil { // it is no object
		fields = map[string]json.RawMessage{"body": body}
	}
	leftOut := addFields(outputs, fields, a.room, masker)
	if len(leftOut) == 0 {
		return ""
	}
	return fmt.Sprintf("the outputs lack %d of the answer's fields, such as %.130q: there is room for %d outputs of text, with %d bytes in all; the task's log has the answer",
		len(leftOut), masker.Mask(leftOut[0]), limits.OutputValues, a.room)
}

// addFields gives the first claim on names and room to single values whose names suit as they are.
func addFields(outputs map[string]string, fields map[string]json.RawMessage, room int, masker *secrets.Masker) (leftOut []string) {
	var simple, others []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		_, taken := outputs[name]
		switch raw := fields[name]; {
		case string(raw) == "null": // a missing output is nil too
		case isNested(raw) || taken || !isOutputKey(name):
			others = append(others, name)
		default:
			simple = append(simple, name)
		}
	}
	for key, value := range outputs {
		room -= len(key) + len(value)
	}
	for _, name := range slices.Concat(simple, others) {
		if len(outputs) >= limits.OutputValues {
			leftOut = append(leftOut, name)
			continue
		}
		key := keyFor(name, outputs, fields)
		value, fits := textOfJSON(fields[name], room, masker)
		size := len(key) + len(value)
		if key == "" || !fits || size > room || masker.Mask(name) != name || checkText(value) != nil {
			leftOut = append(leftOut, name)
			continue
		}
		outputs[key], room = value, room-size
	}
	return leftOut
}

// keyFor returns a free key for a field, or "".
func keyFor(name string, outputs map[string]string, fields map[string]json.RawMessage) string {
	plain := notInAKey.ReplaceAllString(name, "_")
	for _, key := range [...]string{plain, "body_" + plain} {
		_, taken := outputs[key]
		_, isField := fields[key]
		if isOutputKey(key) && !taken && (key == name || !isField) {
			return key
		}
	}
	return ""
}

func isNested(raw json.RawMessage) bool { return raw[0] == '{' || raw[0] == '[' }

// textOfJSON returns a string as it is, and anything else as JSON. It does not decode
// a list or an object that could never fit, which would take many times its size.
func textOfJSON(raw json.RawMessage, room int, masker *secrets.Masker) (_ string, fits bool) {
	var text bytes.Buffer
	if json.Compact(&text, raw) != nil || isNested(raw) && text.Len() > room {
		return "", false
	}
	var value any
	decoder := json.NewDecoder(&text)
	decoder.UseNumber()        // it keeps a number's digits as they were written
	_ = decoder.Decode(&value) // it is valid
	if plain, ok := value.(string); ok {
		return masker.Mask(plain), true
	}
	text.Reset()
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(masked(value, masker)) // what was decoded can be encoded
	return masker.Mask(strings.TrimSpace(text.String())), true
}

// masked hides secrets before escaping can change their spelling.
func masked(value any, masker *secrets.Masker) any {
	switch value := value.(type) {
	case string:
		return masker.Mask(value)
	case []any:
		for i, item := range value {
			value[i] = masked(item, masker)
		}
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, item := range value {
			fields[masker.Mask(name)] = masked(item, masker)
		}
		return fields
	}
	return value
}
