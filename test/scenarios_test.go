//go:build drills

package test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/drill"
	"github.com/reprise/reprise/internal/drill/judge"
	"github.com/reprise/reprise/test/internal/built"
)

// stagedScenarios holds, for each, what it must find wrong with release 7d11a58.
var stagedScenarios = []struct {
	name  string
	rules []judge.Rule
	words string
}{
	{"snapshot-freeze", []judge.Rule{judge.Progress}, "for a new leader"},
	{"replaced-node", []judge.Rule{judge.Overlap}, "task work"},
	{"wiped-node", []judge.Rule{judge.LostWrite}, "two leaders"},
	{"grown-cluster", []judge.Rule{judge.LostWrite}, "two leaders"},
	{"reload", []judge.Rule{judge.Progress}, "is not running"},
	{"hostile-workflow", []judge.Rule{judge.Missed, judge.Interrupted}, ""},
	{"supervisor-kill", []judge.Rule{judge.Overlap}, "task work"},
}

func scenarioNamed(t *testing.T, name string) drill.Scenario {
	t.Helper()
	if name == "supervisor-kill" && runtime.GOOS != "linux" {
		t.Skip("only Linux ends the commands of a killed supervisor")
	}
	all := drill.Scenarios()
	return all[slices.IndexFunc(all, func(s drill.Scenario) bool { return s.Name == name })]
}

// These run one at a time, since some allow no excuse for a delay.
func TestDrillPassesEveryStagedScenario(t *testing.T) {
	for _, staged := range stagedScenarios {
		t.Run(staged.name, func(t *testing.T) { wantPassed(t, drillOf(t, binary, scenarioNamed(t, staged.name))) })
	}
}

func TestEveryStagedScenarioFindsItsFaultInTheRelease(t *testing.T) {
	t.Parallel()
	release := built.Release(t)
	for _, staged := range stagedScenarios {
		t.Run(staged.name, func(t *testing.T) {
			violations := drillOf(t, release, scenarioNamed(t, staged.name)).Violations
			for _, rule := range staged.rules {
				if !slices.ContainsFunc(violations, func(v judge.Violation) bool { return v.Rule == rule && strings.Contains(v.Detail, staged.words) }) {
					t.Errorf("want a violation of %q that says %q, got %v", rule, staged.words, violations)
				}
			}
		})
	}
}
