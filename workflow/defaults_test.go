package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestDefaultsMirrorTheKeysOfATask(t *testing.T) {
	task := reflect.TypeFor[Task]()
	for _, f := range fieldsOf(reflect.TypeFor[Defaults]()) {
		kind, i := reflect.TypeFor[Defaults]().FieldByIndex(f.index).Type, fieldIndex(fieldsOf(task), f.key)
		if i < 0 || task.FieldByIndex(fieldsOf(task)[i].index).Type != kind {
			t.Errorf("a task has no key %s of type %s", f.key, kind)
		}
		hasOwnZero := kind.Kind() == reflect.Pointer || words[kind] != nil || f.key == "env" || f.key == clearedKey || f.key == "timeout"
		if !hasOwnZero && !slices.Contains(clearable, f.key) {
			t.Errorf("a task cannot turn off the default for %s; add it to clearable", f.key)
		}
	}
}

func TestTheNearestKeyWins(t *testing.T) {
	bundle := mustParse(t, `
name: w
env: {B: workflow, C: workflow}
run_on: {zone: own}
notifications: [{on: failure, email: a@example.com}]
defaults: {retries: 2, idempotent: true, pool: "", env: {D: defaults}}
tasks:
  - {name: plain, http: "http://h/${A}"}
  - {name: own, command: x, retries: 0, idempotent: false, timeout: 5s, pool: q, env: {D: task}}
  - {name: sleep, wait: 2h}
---
kind: folder
name: default
owner: ops
metrics: true
env: {A: folder, B: folder}
run_on: {zone: folder}
notifications: [{on: [failure, deadline, missed], email: a@example.com}, {on: at_risk, email: b@example.com}]
defaults: {retries: 9, timeout: 1h, pool: p, dir: /srv, run_on: {zone: folder}, env: {C: folder, E: folder}}`)
	before, err := bundle.YAML()
	if err != nil {
		t.Fatal(err)
	}
	got, err := NewExpander(bundle.FindFolder(nil)).Expand(bundle.Workflows[0])
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "expanded", mustParse(t, `
name: w
owner: ops
metrics: true
env: {A: folder, B: workflow, C: workflow}
run_on: {zone: own}
notifications: [{on: failure, email: a@example.com}, {on: missed, email: a@example.com}]
tasks:
  - {name: plain, http: "http://h/${A}", retries: 2, idempotent: true, timeout: 1h, env: {D: defaults, E: folder}}
  - {name: own, command: x, retries: 0, idempotent: false, timeout: 5s, pool: q, dir: /srv, env: {D: task, E: folder}}
  - {name: sleep, wait: 2h, idempotent: true, dir: /srv, env: {D: defaults, E: folder}}`).Workflows[0], got)
	wantSame(t, "what was written", mustParse(t, string(before)), bundle)
}

func TestAZeroLastsThroughJSON(t *testing.T) {
	written := mustParse(t, `{name: w, defaults: {retries: 2, pool: ""}, tasks: [{name: a, command: x, retries: 0, dir: ""}]}`).Workflows[0]
	data, err := json.Marshal(written)
	var decoded Workflow
	if err := errors.Join(err, json.Unmarshal(data, &decoded)); err != nil {
		t.Fatal(err)
	}
	wantSame(t, "decoded", written, &decoded)
	wantSame(t, "parsed", written, mustParse(t, string(data)).Workflows[0])
	wantSame(t, "in both spellings", written.Tasks, mustParse(t, `{name: w, tasks: [{name: a, command: x, retries: 0, cleared: dir}]}`).Workflows[0].Tasks)
}

// JSON methods on Task would be promoted, and hide the other fields of a program's own type.
func TestATaskCanBeEmbedded(t *testing.T) {
	data, err := json.Marshal(struct {
		Task
		Team string `json:"team"`
	}{Task{Name: "a"}, "sales"})
	if want := `{"name":"a","team":"sales"}`; string(data) != want {
		t.Errorf("got %s (%v), want %s", data, err, want)
	}
}

func TestFaultsInDefaultsAndFoldersAreReportedOnce(t *testing.T) {
	const tasks = "\ntasks: [{name: a, command: x}, {name: b, wait: 1s}, {name: c, http: 'http://h'}]"
	for file, want := range map[string]string{
		"name: w\ndefaults: {retries: 1000}" + tasks:                                "f:2:12: defaults.retries: 1000 is not between",
		"name: w\ndefaults: {command: x}" + tasks:                                   `f:2:12: defaults: unknown key "command"`,
		"name: w\ndefaults: {cleared: timeout}" + tasks:                             `"timeout" cannot be cleared`,
		"name: w\ndefaults: {timeout: 0s}" + tasks:                                  "more than zero",
		"name: w\ndefaults: {keep: ../x}" + tasks:                                   "defaults.keep",
		"{kind: folder, name: default, env: {1x: y}}\n---\nname: w" + tasks:         "f:1:37: env.1x",
		"{kind: folder, name: a, notifications: {on: failure}}":                     "give one of",
		"[{kind: folder, name: a}, {kind: Folder, name: a}]":                        "defined twice",
		"{kind: folder, name: a, description: " + strings.Repeat("x", 70_000) + "}": "the limit is 65536",
	} {
		_, err := Parse("f", []byte(file))
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "\n") {
			t.Errorf("%.80s: got %s, want %s", file, text, want)
		}
	}
}

func TestAFolderMayBeInALaterFileOrInTheCluster(t *testing.T) {
	user := File{"w.yaml", []byte("{name: w, folder: f, tasks: [{name: a, http: 'http://${HOST}/'}]}")}
	stored := func(string) *Folder { return &Folder{Name: "f", Env: map[string]string{"HOST": "h"}} }
	for i, c := range []struct {
		folder string
		stored func(string) *Folder
		valid  bool
	}{
		{"{kind: pool, name: p, limit: 1}", nil, false},
		{"{kind: pool, name: p, limit: 1}", stored, true},
		{"\ufeffkind: Folder\r\nname: f\r\nenv: {HOST: h}\r\n", nil, true},
		{`{"folders": [{"name": "f", "env": {"HOST": "h"}}]}`, nil, true},
		{"{kind: folder, name: f, owner: x}", stored, false},
	} {
		if _, err := ParseFiles([]File{user, {"z.yaml", []byte(c.folder)}}, c.stored); (err == nil) != c.valid {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestDefaultsCannotMultiplyWithoutBound(t *testing.T) {
	file := "name: w\ndefaults: {env: {X: " + strings.Repeat("x", 100_000) + "}}\ntasks:\n"
	for i := range 50 {
		file += fmt.Sprintf("- {name: t%d, command: x}\n", i)
	}
	if _, err := Parse("f", []byte(file)); !strings.Contains(fmt.Sprint(err), "counted once for each task") {
		t.Errorf("got %.200v", err)
	}
}
