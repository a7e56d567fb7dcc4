//go:build docker

package deploy_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// try runs a program and returns its standard output.
func try(stdin string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	stdout, err := try("", args...)
	if err != nil {
		t.Fatal(err)
	}
	return stdout
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAlertRulesPassPromtool(t *testing.T) {
	run(t, "promtool", "check", "rules", "prometheus/alerts.yaml")
	run(t, "promtool", "test", "rules", "prometheus/alerts_test.yaml")
}

func TestDashboardQueriesPassPromtool(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "grafana/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: q%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	run(t, "promtool", "check", "rules", write(t, "rules.yaml", rules))
}

func TestUnitPassesSystemdAnalyze(t *testing.T) {
	// It insists that the program exists, and reports an unknown key without failing.
	unit := write(t, "reprise.service", strings.ReplaceAll(read(t, "systemd/reprise.service"), "/usr/local/bin/reprise", "/bin/true"))
	output, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput()
	if err != nil || bytes.Contains(output, []byte("reprise.service")) {
		t.Fatalf("%v\n%s", err, output)
	}
}
