package expression

import (
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzFromJSONDiffersFromTheStandardReaderOnlyByRounding(f *testing.F) {
	f.Add(`{"id": 12345678901234567, "rows": [1.5, -2e3, null, "\u00e9"]}`)
	f.Add(`[1] 2`)
	f.Fuzz(func(t *testing.T, text string) {
		var want, rounded any
		wantErr := json.Unmarshal([]byte(text), &want)
		got, err := fromJSON(text)
		if err != nil {
			if wantErr == nil {
				t.Errorf("%q is refused: %v", text, err)
			}
			return
		}
		written, err := json.Marshal(got)
		if err != nil || json.Unmarshal(written, &rounded) != nil || wantErr == nil && !reflect.DeepEqual(rounded, want) || !json.Valid([]byte(text)) {
			t.Errorf("%q gives %s, %v", text, written, err)
		}
	})
}
