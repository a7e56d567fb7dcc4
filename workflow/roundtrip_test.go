package workflow

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func readEverything(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/everything.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustParse(t failer, text string) *Bundle {
	t.Helper()
	bundle, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%.3000s", err, text)
	}
	return bundle
}

func wantSame[T any](t failer, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func checkRoundTrips(t failer, bundle *Bundle) {
	t.Helper()
	must := func(data []byte, err error) []byte {
		if err != nil {
			t.Fatalf("%v", err)
		}
		return data
	}
	wantSame(t, "YAML", bundle, mustParse(t, string(must(bundle.YAML()))))

	var fromJSON, fromCBOR Bundle
	asJSON := must(json.Marshal(bundle))
	must(nil, json.Unmarshal(asJSON, &fromJSON))
	wantSame(t, "JSON", bundle, &fromJSON)
	wantSame(t, "JSON as a file", bundle, mustParse(t, string(asJSON)))

	must(nil, cbor.Unmarshal(must(cbor.Marshal(bundle)), &fromCBOR))
	wantSame(t, "CBOR", bundle, &fromCBOR)
}

func TestEveryKeyRoundTrips(t *testing.T) {
	checkRoundTrips(t, mustParse(t, string(readEverything(t))))
}

func TestYAMLIsWrittenAsAPersonWould(t *testing.T) {
	want := readEverything(t)
	got, err := mustParse(t, string(want)).YAML()
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "text", string(want), string(got))
}

func TestAwkwardTextRoundTrips(t *testing.T) {
	pieces := []string{
		"a", " ", "\n", "\t", "\r", "#", ": ", "- ", "! ", "'", `"`, `\`, "<<", "~", "null", "true", "off", "007", "1.10", "1e3", "0x1F",
		"2027-01-01", "---", "...", "é", "😀", "\u0085", "\u2028", "\ufeff", "\u00a0", "\x7f", "\x1b", "[", "{", ",", "*", "&", "|", ">", "%", "?", "=",
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "text"), "")
		checkRoundTrips(t, &Bundle{Workflows: []*Workflow{{
			Name: "w", Folder: DefaultFolder, Description: text,
			Params: map[string]Param{"p": {Default: text}},
			RunOn:  map[string]string{text: text},
			Tasks: []Task{
				{Name: "a", Command: &Command{Args: []string{"echo", text}}},
				{Name: "b", Terminate: &Terminate{Message: text}},
			},
		}}})
	})
}

func TestJSONFromANewerServerIsRead(t *testing.T) {
	var task Task
	if err := json.Unmarshal([]byte(`{"name":"a","http":{"url":"http://h","new":1}}`), &task); err != nil {
		t.Fatal(err)
	}
	wantSame(t, "request", &HTTP{URL: "http://h"}, task.HTTP)
}

func FuzzParse(f *testing.F) {
	newer, err := os.ReadFile("testdata/format-2.yaml")
	if _, refused := Parse("f", newer); err != nil || refused != nil {
		f.Fatal(err, refused)
	}
	f.Add(newer)
	f.Add(readEverything(f))
	f.Add([]byte(`{"name":"a","tasks":[{"name":"b","command":["x",1]}]}`))
	f.Add([]byte("name: a\ntasks:\n- &t {name: b, wait: 1s}\n- {<<: *t, name: c, when: tasks.b.outputs.n > 1}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if bundle, err := Parse("f", data); err == nil {
			checkRoundTrips(t, bundle)
		}
	})
}
