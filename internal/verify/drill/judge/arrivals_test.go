package judge

import (
	"fmt"
	"testing"
)

func TestEachFileIsOwedOneRun(t *testing.T) {
	for want, files := range map[string][]string{
		"[]": {"a", "b"}, "[lost run]": {"a"}, "[doubled run]": {"a", "b", "a"}, "[restore rule]": {"a", "b", ".partial"},
	} {
		s := &story{History: History{
			Horizon: at(10), Arrivals: []Arrival{{"a", at(0)}, {"b", at(0)}},
			Workflows: []Workflow{{Spec: Spec{Name: "inbox", Kind: EachFile, Tasks: []string{"a"}}}},
		}}
		for i, file := range files {
			s.run("inbox", float64(i)).File = file
		}
		var rules []Rule
		for _, violation := range Judge(s.History).Violations {
			rules = append(rules, violation.Rule)
		}
		if got := fmt.Sprint(rules); got != want {
			t.Errorf("runs for %q: got %s, want %s", files, got, want)
		}
	}
}
