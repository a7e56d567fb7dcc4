package workflow_test

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/workflow"
)

func TestAFaultyFanOutOrPollIsRefused(t *testing.T) {
	for keys, want := range map[string]string{
		`for_each: [eu, us]`:                                    "such as {items: [a, b]}",
		`for_each: {as: x}`:                                     "give `items`",
		`for_each: {items: "eu, us"}`:                           "write a fixed list as [eu, us]",
		`for_each: {items: tasks.a.outputs.x}`:                  "make one from text with lines",
		`for_each: {items: tasks.a.items}`:                      `task "a" has no for_each`,
		`for_each: {items: [a], as: region}`:                    "collides with the parameter",
		`for_each: {items: [a]}, env: {item: x}`:                "collides with the entry",
		`for_each: {items: [a], limit: 1001}`:                   "between 0 and 1000",
		`poll: {every: 1ms}`:                                    "at least 100ms",
		`poll: {every: 1s, until: self.x}`:                      ".outputs.x",
		`poll: {every: 1s, until: self.outputs.ok}, keep: file`: "cannot `keep` files",
		`when: self.succeeded`:                                  "only the until of a poll",
	} {
		_, err := workflow.Parse("w.yaml", []byte(`{name: w, params: {region: eu}, tasks: [{name: a, command: x}, {name: b, needs: a, command: x, `+keys+`}]}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
