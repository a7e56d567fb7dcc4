//go:build drills

package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/test/internal/built"
)

// faultsOfTheRelease holds what each staged scenario must find wrong with release 7d11a58.
var faultsOfTheRelease = map[string]struct {
	rules []judge.Rule
	words string
}{
	"snapshot-freeze":  {[]judge.Rule{judge.Progress}, "for a new leader"},
	"replaced-node":    {[]judge.Rule{judge.Overlap}, "task work"},
	"wiped-node":       {[]judge.Rule{judge.LostWrite}, "two leaders"},
	"grown-cluster":    {[]judge.Rule{judge.LostWrite}, "two leaders"},
	"reload":           {[]judge.Rule{judge.Progress}, "is not running"},
	"hostile-workflow": {[]judge.Rule{judge.Missed, judge.Interrupted}, ""},
	"supervisor-kill":  {[]judge.Rule{judge.Overlap}, "task work"},
}

// This runs beside no other test, since some scenarios allow no excuse for a delay.
func TestDrillPassesEveryStagedScenario(t *testing.T) {
	var scenarios []drill.Scenario
	for _, scenario := range drill.Scenarios() {
		if _, staged := faultsOfTheRelease[scenario.Name]; staged {
			scenarios = append(scenarios, scenario)
		}
	}
	report := drillOf(t, binary, scenarios...)
	wantPassed(t, report)
	for i, fault := range report.Faults {
		if fault.Number != i+1 || fault.Scenario != scenarios[i].Name || fault.Runs.Made == 0 {
			t.Errorf("fault %d should be %s, with runs made: %+v", i+1, scenarios[i].Name, fault)
		}
	}
	if len(report.Faults) != len(scenarios) {
		t.Errorf("the report has %d faults, want %d", len(report.Faults), len(scenarios))
	}
}

func TestEveryStagedScenarioFindsItsFaultInTheRelease(t *testing.T) {
	t.Parallel()
	release := built.Release(t)
	for _, scenario := range drill.Scenarios() {
		want, staged := faultsOfTheRelease[scenario.Name]
		if !staged {
			continue
		}
		t.Run(scenario.Name, func(t *testing.T) {
			violations := drillOf(t, release, scenario).Violations
			for _, rule := range want.rules {
				if !slices.ContainsFunc(violations, func(v judge.Violation) bool { return v.Rule == rule && strings.Contains(v.Detail, want.words) }) {
					t.Errorf("want a violation of %q that says %q, got %v", rule, want.words, violations)
				}
			}
		})
	}
}

func TestDrillPassesEveryFaultOfAnAgent(t *testing.T) {
	t.Parallel()
	scenarios := slices.DeleteFunc(drill.Scenarios(), func(s drill.Scenario) bool { return !strings.HasPrefix(s.Name, "agent-") })
	report := drillOf(t, binary, scenarios...)
	wantPassed(t, report)
	if len(report.Faults) != 4 || slices.ContainsFunc(report.Faults, func(f drill.Fault) bool { return f.Takeover == nil }) {
		t.Errorf("want four faults, each with a task taken over: %+v", report.Faults)
	}
}
