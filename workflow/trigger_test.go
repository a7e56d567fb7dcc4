package workflow

import (
	"fmt"
	"strings"
	"testing"
)

// A released program may compare triggers.
var _ map[Trigger]bool

func triggered(name, trigger string) string {
	return "name: " + name + "\ntrigger: " + trigger + "\ntasks:\n  - name: t\n    wait: 1s\n"
}

func TestTriggersAreWrittenAsTheyWereRead(t *testing.T) {
	for _, trigger := range []string{"a", "[a]", "[a, sales/b]"} {
		bundle := mustParse(t, triggered("w", trigger))
		checkRoundTrips(t, bundle)
		text, err := bundle.YAML()
		if err != nil {
			t.Fatal(err)
		}
		wantSame(t, "text", triggered("w", trigger), string(text))
	}
	wantSame(t, "followed", []string{"default/a", "sales/b"}, mustParse(t, triggered("w", "[sales/b, a, default/a]")).Workflows[0].Follows())
}

func TestBadTriggersAreRefused(t *testing.T) {
	for trigger, want := range map[string]string{
		"[]":                               "the list is empty",
		"[[a]]":                            "trigger[0]: expected a mapping",
		"&l [*l]":                          "trigger[0]: expected a mapping",
		"[a, w]":                           "2:14: trigger[1].workflow: recursion",
		"{file: /in/*, workflow: a}":       "trigger",
		"{workflow: a, stable: 1s}":        "there is no `file`",
		"{file: a, on: failure}":           "there is no `workflow`",
		"{file: /in/}":                     "name files",
		"{file: '/in/${day}/*'}":           "nothing is filled in",
		"{file: /in/**/a}":                 "does not search",
		"{file: '/in/*.{csv,txt}'}":        "braces",
		"{file: '/in/[a'}":                 "no valid pattern",
		"{webhook: {params: {a: body.a}}}": "name the secret",
		"{webhook: {secret: ../a}}":        "trigger.webhook.secret",
		"{webhook: {secret: S, params: {a: body.a}}}": "not declared",
		"{List: [a]}":                           `unknown key "List"`,
		`[a, "b\0"]`:                            "trigger[1].workflow",
		"[" + strings.Repeat("a, ", 100) + "a]": "there are 101 triggers",
	} {
		if _, err := Parse("f", []byte(triggered("w", trigger))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", trigger, err, want)
		}
	}
}

func TestEveryTriggerOfAListIsCheckedAmongOthers(t *testing.T) {
	others := map[string]*Workflow{"default/top": {Name: "top"}}
	for name, trigger := range map[string]string{"left": "top", "right": "top", "back": "[top, w]"} {
		others["default/"+name] = mustParse(t, triggered(name, trigger)).Workflows[0]
	}
	check := func(trigger string) error {
		return mustParse(t, triggered("w", trigger)).Workflows[0].CheckAmong(func(path string) *Workflow { return others[path] })
	}
	if err := check("[left, right, top]"); err != nil {
		t.Errorf("two ways to one workflow are no cycle: %v", err)
	}
	for trigger, want := range map[string]string{
		"[left, gone]": `trigger[1].workflow: "default/gone" does not exist`,
		"[left, back]": "default/w follows default/back follows default/w",
	} {
		if err := check(trigger); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", trigger, err, want)
		}
	}
}

func TestARequiredParameterNeedsEveryTriggerToGiveIt(t *testing.T) {
	const hook = "{webhook: {secret: S, params: {ref: body.ref}}}"
	for trigger, want := range map[string]string{
		hook:                                         "<nil>",
		"[" + hook + ", " + hook + "]":               "<nil>",
		"[" + hook + ", {file: /in/*}]":              "cannot give a required parameter",
		"[" + hook + ", other]":                      "cannot give a required parameter",
		hook + "\nschedule: {every: 1h}":             "cannot give a required parameter",
		"{webhook: {secret: S}}":                     "cannot give a required parameter",
		"{webhook: {secret: S, params: {ref: ref}}}": "no part of the body",
	} {
		_, err := Parse("f", []byte("params: {ref: {required: true}}\n"+triggered("w", trigger)))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", trigger, err, want)
		}
	}
}
