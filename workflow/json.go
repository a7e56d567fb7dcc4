package workflow

import (
	"encoding/json"
	"reflect"

	"go.yaml.in/yaml/v4"
)

// The types that have short forms read and write the same JSON as a file holds.

func marshalForm[T any](value T) ([]byte, error) {
	return appendJSON(nil, fileForm(reflect.ValueOf(value))), nil
}

func appendJSON(out []byte, node *yaml.Node) []byte {
	if node.Kind == yaml.ScalarNode {
		if node.Tag != tagString {
			return append(out, node.Value...)
		}
		quoted, _ := json.Marshal(node.Value) // a string cannot fail
		return append(out, quoted...)
	}
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, child)
	}
	return append(out, brackets[1])
}

func unmarshalForm[T any](data []byte, out *T) error {
	nodes, unreadable := readJSON(data)
	if unreadable != nil {
		return unreadable
	}
	d := decoder{lenient: true}
	for _, node := range nodes {
		if node.Tag != tagNull {
			*out = *new(T)
			d.decode(node, reflect.ValueOf(out).Elem())
		}
	}
	return d.problems.orNil()
}

// MarshalJSON implements json.Marshaler.
func (c Command) MarshalJSON() ([]byte, error) { return marshalForm(c) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Command) UnmarshalJSON(data []byte) error { return unmarshalForm(data, c) }

// MarshalJSON implements json.Marshaler.
func (e ExitCodes) MarshalJSON() ([]byte, error) { return marshalForm(e) }

// UnmarshalJSON implements json.Unmarshaler.
func (e *ExitCodes) UnmarshalJSON(data []byte) error { return unmarshalForm(data, e) }

// MarshalJSON implements json.Marshaler.
func (a Assignments) MarshalJSON() ([]byte, error) { return marshalForm(a) }

// UnmarshalJSON implements json.Unmarshaler.
func (a *Assignments) UnmarshalJSON(data []byte) error { return unmarshalForm(data, a) }

// MarshalJSON implements json.Marshaler.
func (h HTTP) MarshalJSON() ([]byte, error) { return marshalForm(h) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *HTTP) UnmarshalJSON(data []byte) error { return unmarshalForm(data, h) }

// MarshalJSON implements json.Marshaler.
func (w Wait) MarshalJSON() ([]byte, error) { return marshalForm(w) }

// UnmarshalJSON implements json.Unmarshaler.
func (w *Wait) UnmarshalJSON(data []byte) error { return unmarshalForm(data, w) }

// MarshalJSON implements json.Marshaler.
func (r Raise) MarshalJSON() ([]byte, error) { return marshalForm(r) }

// UnmarshalJSON implements json.Unmarshaler.
func (r *Raise) UnmarshalJSON(data []byte) error { return unmarshalForm(data, r) }

// MarshalJSON implements json.Marshaler.
func (h Human) MarshalJSON() ([]byte, error) { return marshalForm(h) }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Human) UnmarshalJSON(data []byte) error { return unmarshalForm(data, h) }

// MarshalJSON implements json.Marshaler.
func (c Child) MarshalJSON() ([]byte, error) { return marshalForm(c) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Child) UnmarshalJSON(data []byte) error { return unmarshalForm(data, c) }

// MarshalJSON implements json.Marshaler.
func (t Terminate) MarshalJSON() ([]byte, error) { return marshalForm(t) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Terminate) UnmarshalJSON(data []byte) error { return unmarshalForm(data, t) }

// MarshalJSON implements json.Marshaler.
func (t Trigger) MarshalJSON() ([]byte, error) { return marshalForm(t) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Trigger) UnmarshalJSON(data []byte) error { return unmarshalForm(data, t) }

// MarshalJSON implements json.Marshaler.
func (p Param) MarshalJSON() ([]byte, error) { return marshalForm(p) }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Param) UnmarshalJSON(data []byte) error { return unmarshalForm(data, p) }

// MarshalJSON implements json.Marshaler.
func (v Variable) MarshalJSON() ([]byte, error) { return marshalForm(v) }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Variable) UnmarshalJSON(data []byte) error { return unmarshalForm(data, v) }

// MarshalJSON implements json.Marshaler.
func (s KeySet) MarshalJSON() ([]byte, error) { return json.Marshal(s.keys()) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *KeySet) UnmarshalJSON(data []byte) error { return unmarshalForm(data, s) }
