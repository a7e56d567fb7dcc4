package client

import (
	"encoding/json"
	"fmt"
)

// Values are named texts: parameters, a person's inputs or an event's data.
type Values map[string]string

// UnmarshalJSON also takes numbers and booleans, as they are written.
func (v *Values) UnmarshalJSON(data []byte) error {
	var written map[string]json.RawMessage
	if err := json.Unmarshal(data, &written); err != nil || written == nil {
		return err
	}
	*v = make(Values, len(written))
	for name, value := range written {
		text := string(value)
		switch value[0] {
		case '{', '[', 'n':
			return fmt.Errorf("%.128q must be a string, a number or a boolean", name)
		case '"':
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		}
		(*v)[name] = text
	}
	return nil
}
