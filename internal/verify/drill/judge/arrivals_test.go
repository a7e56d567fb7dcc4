package judge

import (
	"fmt"
	"strconv"
	"testing"
)

func brokenRules(s *story) string {
	var rules []Rule
	for _, violation := range Judge(s.History).Violations {
		rules = append(rules, violation.Rule)
	}
	return fmt.Sprint(rules)
}

func TestEachFileAndDeliveryIsOwedOneRun(t *testing.T) {
	arrived := []Arrival{{"1", at(0)}, {"2", at(0)}}
	for want, madeFor := range map[string][]int{"[]": {1, 2}, "[lost run]": {1}, "[doubled run]": {1, 2, 1}, "[restore rule]": {1, 2, 3}} {
		files := &story{History: History{Horizon: at(10), Arrivals: arrived, Workflows: []Workflow{{Spec: Spec{Name: "w", Kind: EachFile}}}}}
		hooks := &story{History: History{Horizon: at(10), Deliveries: arrived, Workflows: []Workflow{{Spec: Spec{Name: "w", Kind: EachDelivery}}}}}
		for i, serial := range madeFor {
			files.run("w", float64(i)).File = strconv.Itoa(serial)
			hooks.run("w", float64(i)).Serial = serial
		}
		if ofFiles, ofHooks := brokenRules(files), brokenRules(hooks); ofFiles != want || ofHooks != want {
			t.Errorf("runs for %v: got %s for files and %s for deliveries, want %s", madeFor, ofFiles, ofHooks, want)
		}
	}
}
