package expression

import (
	"fmt"
	"strings"
	"testing"
)

func TestListGivesEachItemAsText(t *testing.T) {
	outputs := map[string]string{
		"saved": "\ufeffa b \r\n\r\n \nc\rd\n", "json": `["x\ny", 12345678901234567, true, {"a": "<"}]`, "null": "[1, null]", "nul": `["\u0000"]`,
		"latin": "caf\xe9.csv",
	}
	scope := &Scope{Task: func(string) (Task, bool) { return Task{Outputs: outputs}, true }}
	for source, want := range map[string]string{
		"lines(tasks.a.outputs.saved)":   `["a b " "c" "d"] <nil>`,
		"lines(tasks.a.outputs.latin)":   `["caf\xe9.csv"] <nil>`,
		`lines("")`:                      `[] <nil>`,
		"fromJSON(tasks.a.outputs.json)": `["x\ny" "12345678901234567" "true" "{\"a\":\"<\"}"] <nil>`,
		"fromJSON(tasks.a.outputs.null)": "item 1:",
		"fromJSON(tasks.a.outputs.nul)":  "NUL byte",
		"lines(tasks.a.outputs.none)":    "tasks.a.outputs.none has no value",
		"tasks.a.outputs.saved":          "must be a list",
		"0..50000":                       "50001 items; the limit is 50000",
	} {
		items, err := List(source, scope)
		if got := fmt.Sprintf("%q %v", items, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

func FuzzItemsFitInAnEnvironment(f *testing.F) {
	f.Add("fromJSON(tasks.a.outputs.text)", `["x\ny", 12345678901234567, {"a": [true]}]`)
	f.Add(`map(lines(tasks.a.outputs.text), # + ".csv")`, "a b\r\n\r\nc")
	f.Fuzz(func(t *testing.T, source, text string) {
		scope := &Scope{Task: func(string) (Task, bool) { return Task{Outputs: map[string]string{"text": text}}, true }}
		if items, _ := List(source, scope); strings.Contains(strings.Join(items, ""), "\x00") {
			t.Fatalf("got %q", items)
		}
	})
}
