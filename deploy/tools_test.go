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
	"sync"
	"testing"
	"time"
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

func await(t *testing.T, what string, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

var makeBaseImages = sync.OnceValues(func() (string, error) { return try("", "./base-images.sh") })

// baseImages makes reprise-base, and returns the name of the image that adds Go to it.
func baseImages(t *testing.T) string {
	goImage, err := makeBaseImages()
	if err != nil {
		t.Fatal(err)
	}
	return goImage
}

var compile = sync.OnceValues(func() (string, error) {
	return try("", "env", "CGO_ENABLED=0", "go", "list", "-trimpath", "-export", "../cmd/reprise")
})

// fillBuildCache compiles the product as a release does, which tests that run side by side would each do.
func fillBuildCache(t *testing.T) {
	if _, err := compile(); err != nil {
		t.Fatal(err)
	}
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
