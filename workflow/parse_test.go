package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reprise/reprise/internal/limits"
)

const oneTask = "tasks: [{name: a, command: x}]\n"

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s\n got: %.500v\nwant: %s", input, err, want)
	}
}

func wantRefusal(t *testing.T, text, want string) {
	t.Helper()
	_, err := Parse("f.yaml", []byte(text))
	wantError(t, text, err, want)
	if _, ok := errors.AsType[Problems](err); !ok {
		t.Errorf("the error is a %T", err)
	}
}

func TestShortFormsAndLooseSpellings(t *testing.T) {
	got := mustParse(t, `
kind: Workflow
name: 007
description:
recovery: OFF
suspend_on_error: Yes
deadline: 1D 12h
params: {code: 007, version: 1.10, n: 5, ratio: 0.5, dry: true, day: 2027-03-01, word: "5", none: }
env: {A: 0x10, B: , C: no}
tasks:
  - &first {name: a, command: true, retries: "2", timeout: 1h}
  - {<<: *first, name: b, needs: a, command: [sleep, 1.50, ~], recoverable_exits: 3}
  - {name: c, notify: {email: a@example.com}}
`).Workflows[0]
	const hour = Duration(3600e9)
	wantSame(t, "workflow", &Workflow{
		Name: "007", Folder: "default", Recovery: RecoveryOff, SuspendOnError: true, Deadline: 36 * hour,
		Params: map[string]Param{
			"code": {Default: "007"}, "version": {Default: "1.10"}, "n": {Type: TypeInt, Default: "5"}, "ratio": {Type: TypeFloat, Default: "0.5"},
			"dry": {Type: TypeBool, Default: "true"}, "day": {Default: "2027-03-01"}, "word": {Default: "5"}, "none": {},
		},
		Env: map[string]string{"A": "0x10", "B": "", "C": "no"},
		Tasks: []Task{
			{Name: "a", Command: &Command{Shell: "true"}, Retries: 2, Timeout: hour},
			{
				Name: "b", Needs: []string{"a"}, Command: &Command{Args: []string{"sleep", "1.50", "~"}},
				Retries: 2, Timeout: hour, RecoverableExits: &ExitCodes{Codes: []int{3}},
			},
			{Name: "c", Notify: &Notify{Destination: Destination{Email: []string{"a@example.com"}}}},
		},
	}, got)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := string(readEverything(t))
	want := mustParse(t, clean)
	asJSON, err := json.MarshalIndent(want, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{clean, string(asJSON)} {
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		wantSame(t, "BOM and CRLF", want, mustParse(t, "\ufeff"+windows))
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
			if err != nil {
				t.Fatal(err)
			}
			wantSame(t, "UTF-16", want, mustParse(t, wide))
		}
	}
	wantSame(t, "empty documents", want, mustParse(t, "---\n# nothing\n---\n"+clean+"---\n"))
}

func TestListsAndStreamsOfDocuments(t *testing.T) {
	const a, b = `{"name":"a","description":"\ud83d\ude00\/","tasks":{"name":"t","wait":"1s"}}`, `{"kind":"pool","name":"b","limit":1}`
	for _, text := range []string{"[" + a + "," + b + "]", a + "\n" + b} {
		got := mustParse(t, text)
		wantSame(t, "description", "😀/", got.Workflows[0].Description)
		wantSame(t, "pools", []*Pool{{Name: "b", Limit: 1}}, got.Pools)
	}
	wantSame(t, "JSON between YAML markers", 2, len(mustParse(t, b+"\n---\n- {kind: pool, name: c, limit: 1}").Pools))
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	const head = "name: w\ntasks:\n  - name: a\n"
	for text, want := range map[string]string{
		head + "    comand: x\n":                           `f.yaml:4:5: tasks[0]: unknown key "comand"; did you mean "command"?`,
		head + "    depends_on: x\n":                       `did you mean "needs"?`,
		head + "    command: x\n    needs: [a1, a]\n":      `f.yaml:5:13: task "a": needs[0]: unknown task "a1"; did you mean "a"?`,
		head + "    command: x\n    command: y\n":          `f.yaml:5:5: tasks[0]: the key "command" is given twice, first on line 4`,
		head + "    command: echo a: b\n":                  `f.yaml:4:20: invalid YAML`,
		"name: w\nschedule:\n  cron: */5 * * * *\n":        "in quotes",
		head + "\tcommand: x\n":                            `not tabs`,
		head + "    command: ! grep x\n":                   `f.yaml:4:14: tasks[0].command: YAML reads a leading "!"`,
		head + "    when: !params.dry\n":                   `f.yaml:4:11: tasks[0].when: YAML reads a leading "!"`,
		head + "    timeout: 30\n":                         `f.yaml:4:14: tasks[0].timeout: "30" is not a duration`,
		head + "    terminate: false\n":                    `disabled: true`,
		head + "    command: caf\xe9\n":                    `f.yaml:4:17: this is not UTF-8`,
		head + "    command: *nothing\n":                   `f.yaml:4:14: invalid YAML`,
		head + "    strategy: skipp\n":                     `did you mean "skip"?`,
		"name: w\ncron: '* * * * *'\n":                     `belongs under "schedule"`,
		"name: w\nschedule: {every: 1s, times: 0}\n":       `f.yaml:2:30: schedule.times: the value must be more than zero`,
		"name: w\nschedule:\n  cron:\n":                    `schedule.cron: the value is empty`,
		"name: w\nschedule: daily\n":                       `expected a mapping`,
		"kind: poool\n":                                    `did you mean "pool"?`,
		"name: w\n" + oneTask + "---\nname: w\n" + oneTask: `f.yaml:4:1: workflow "default/w" is defined twice, first on line 1`,
		"{\"name\": \"é\",\n \"é\": 1, \"taks\": []}":      `f.yaml:2:10: unknown key "taks"`,
		"{\"name\": \"w\"\n \"tasks\": []}":                `f.yaml:2:2: invalid JSON`,
		`{"name": "w", "tasks": [`:                         `invalid JSON: unexpected`,
		"# nothing\n":                                      "f.yaml: the file is empty",
		"```yaml\nname: w\n```":                            "Markdown fence",
		"# été\nname: w\ntasks:\n\t- a":                    "not tabs",
		"name:\u00a0w\ntasks: []\n":                        "no-break space",
		"hello":                                            "expected a mapping",
	} {
		wantRefusal(t, text, want)
	}
}

func TestBombsAreRefused(t *testing.T) {
	merges := "name: w\nenv:\n  <<:\n  - &m0 {A: b}\n"
	for i := 1; i < 12; i++ {
		merges += fmt.Sprintf("  - &m%d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*m%d,", i-1), 9))
	}
	wantRefusal(t, merges, "counting each use of an alias")
	wantRefusal(t, "tasks: [{command: [&s "+strings.Repeat("x", 1<<20)+strings.Repeat(", *s", 100)+"]}]", "aliases written out")
	wantRefusal(t, "env: &e {<<: *e}", "nested more than")
	wantRefusal(t, "tasks: &t [*t]", "expected a mapping")
	wantRefusal(t, strings.Repeat("[", 100_000), "depth")
	wantRefusal(t, strings.Repeat(`{"a":`, 100_000), "nested more than")
	wantRefusal(t, "["+strings.Repeat("1,", 3*limits.DocumentValues), "values")
	wantRefusal(t, strings.Repeat(" ", limits.FileBytes+1), "larger than the limit")
	wantRefusal(t, "name: w\n"+oneTask+"description: "+strings.Repeat("x", limits.WorkflowBytes), "bytes in the definition")

	_, err := Parse("f", []byte(strings.Repeat("- {colour: x}\n", 1000)))
	problems, _ := errors.AsType[Problems](err)
	wantSame(t, "problems", limits.ProblemsReported, len(problems))
}

func TestParseAs(t *testing.T) {
	w, err := ParseAs("sales", "load", []byte(oneTask))
	if err != nil || w.Path() != "sales/load" {
		t.Fatalf("got %v, %v", w, err)
	}
	for text, want := range map[string]string{
		oneTask + "name: other":           `2:1: the document defines "sales/other"`,
		oneTask + "folder: default":       "does not match",
		oneTask + "---\n" + oneTask:       "expected one workflow",
		"{kind: pool, name: p, limit: 1}": "expected one workflow",
		"[]":                              "empty",
	} {
		_, err := ParseAs("sales", "load", []byte(text))
		wantError(t, text, err, want)
	}
}

func TestAddRefusesDuplicatesWhole(t *testing.T) {
	bundle := mustParse(t, "name: a\n"+oneTask)
	if err := bundle.Add(mustParse(t, "{kind: pool, name: a, limit: 1}")); err != nil {
		t.Fatal(err)
	}
	err := bundle.Add(mustParse(t, "name: b\n"+oneTask+"---\nname: a\n"+oneTask))
	wantError(t, "a twice", err, `workflow "default/a" is defined twice`)
	wantSame(t, "documents", 2, len(bundle.documents()))
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		many, large := &Bundle{}, &Workflow{Name: "large"}
		for i := range n {
			task := Task{Name: fmt.Sprint("t", i), Command: &Command{Shell: "./load.sh"}}
			many.Workflows = append(many.Workflows, &Workflow{Name: task.Name, Schedule: &Schedule{Cron: fmt.Sprint(i%60, " 2 * * *")}, Tasks: []Task{task}})
			if i > 0 {
				task.Needs = []string{fmt.Sprint("t", i-1)}
			}
			if i%10 == 1 {
				task.When = fmt.Sprintf("tasks.t%d.outputs.rows > 0", i-1)
			}
			large.Tasks = append(large.Tasks, task)
		}
		for shape, bundle := range map[string]*Bundle{"workflows": many, "tasks": {Workflows: []*Workflow{large}}} {
			for format, write := range map[string]func() ([]byte, error){"yaml": bundle.YAML, "json": func() ([]byte, error) { return json.Marshal(bundle) }} {
				b.Run(fmt.Sprint(n, "-", shape, "-", format), func(b *testing.B) {
					data, err := write()
					for err == nil && b.Loop() {
						_, err = Parse("f", data)
					}
					if err != nil {
						b.Fatal(err)
					}
				})
			}
		}
	}
}
