package workflow

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func allocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// Memory stands for work here, as it does not depend on the machine's load.
func TestSmallFilesCannotMultiplyTheWorkOfChecking(t *testing.T) {
	for name, c := range map[string]struct{ file, refusal string }{
		"merges": {
			"{name: w, env: &m {}, tasks: [{name: a, command: x, env: {<<: &l [" + strings.Repeat("*m,", 8000) + "], " + strings.Repeat("<<: *l,", 8000) + "}}]}",
			"counting each use of an alias",
		},
		"repeated expression": {
			"{name: w, tasks: [{name: a, command: x, when: &e " + strings.Repeat("1+", 900) + "1>0}," + numbered(1000, "{name: t%d, command: x, when: *e},") + "]}", "",
		},
		"pattern": {`{name: w, tasks: [{name: a, command: x, when: '"a" matches "` + strings.Repeat("a{1000}", 2000) + `"'}]}`, ""},
		"choices": {
			"- {name: c, params: {p: {type: int, default: 0, choices: [" + numbered(10_000, "%d,") + "]}}, tasks: [{name: a, command: x}]}\n" +
				"- {name: w, tasks: [" + numbered(5000, "{name: t%d, workflow: {name: c, params: {p: 9999}}},") + "]}", "",
		},
		"shared child": {
			"- {name: c, tasks: [" + numbered(2000, "{name: t%d, command: x},") + "]}\n" + numbered(2000, "- {name: w%d, tasks: [{name: a, workflow: c}]}\n"), "",
		},
	} {
		var err error
		taken := allocatedBy(func() {
			var bundle *Bundle
			bundle, err = Parse("w.yaml", []byte(c.file))
			if err != nil {
				return
			}
			checker := NewChecker(func(string) *Workflow { return bundle.Workflows[0] })
			for i := 0; i < len(bundle.Workflows) && err == nil; i++ {
				err = checker.Check(bundle.Workflows[i])
			}
		})
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) || taken > 150<<20 {
			t.Errorf("%s took %d MiB: %v", name, taken>>20, err)
		}
	}
}

func TestSlashCommentsAreNamedAsTheCause(t *testing.T) {
	const tasks = `"tasks": [{"name": "a", "command": "x"}]`
	for file, where := range map[string]string{
		"{\n  // note\n  \"name\": \"w\", " + tasks + "}":                                "2:3",
		"// note\n{\"name\": \"w\", " + tasks + "}":                                      "1:1",
		"\ufeff{\"name\": \"w\", //note\r\n" + tasks + "}":                               "1:15",
		`{"name": "w" /* note */, ` + tasks + "}":                                        "1:14",
		`{"name": "w", ` + tasks + "}\n// end":                                           "2:1",
		`{"name": "w", "tasks": [{"name": "a", "command": ["x", // note` + "\n\"y\"]}]}": "1:56",
		"name: w\n// note\ntasks: [{name: a, command: x}]":                               "",
		"name: w\n// note: more\ntasks: [{name: a, command: x}]":                         "2:1",
	} {
		_, err := Parse("w", []byte(file))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "w:"+where) || !strings.Contains(got, noSlashComments) {
			t.Errorf("%q: got %s", file, got)
		}
	}
	if _, err := Parse("w", []byte("{\"name\": \"w\", # note\n\"description\": \"http://x\", "+tasks+"}")); err != nil {
		t.Error(err)
	}
}
