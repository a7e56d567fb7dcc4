package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/workflow"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	os.Exit(m.Run())
}

const password = `s3cret "&" value`

func newUnleasedRunner(t testing.TB, config Config) *Runner {
	t.Helper()
	config.NodeID, config.DataDir, config.SecretsDir = "n1", t.TempDir(), t.TempDir()
	if config.WorkDir == "" {
		config.WorkDir = t.TempDir()
	}
	writeFile(t, filepath.Join(config.SecretsDir, "PASSWORD"), password+"\n")
	w, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

func newRunner(t testing.TB, config Config) *Runner {
	t.Helper()
	r := newUnleasedRunner(t, config)
	r.ExtendLease(time.Now().Add(time.Hour))
	return r
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

var lastToken atomic.Uint64

func attemptOf(task workflow.Task) Attempt {
	task.Name = "step"
	return Attempt{
		Token: lastToken.Add(1), Workflow: "sales/load", RunID: "r7", Task: &task, Number: 2, IdempotencyKey: "key",
		ScheduledAt: time.Date(2027, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600)),
		Env:         map[string]string{"region": `e u/"&`},
	}
}

func script(text string) workflow.Task { return workflow.Task{Command: &workflow.Command{Shell: text}} }

func printed(t *testing.T, r *Runner, a Attempt) string {
	t.Helper()
	var text strings.Builder
	if err := r.Outputs().Copy(t.Context(), &text, a.Token, 0, false); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func expect(t *testing.T, got Result, outcome Outcome, message string) {
	t.Helper()
	if got.Outcome != outcome || !strings.Contains(got.Message, message) {
		t.Errorf("got %v: %q (tail %q); want %v: %q", got.Outcome, got.Message, got.Tail, outcome, message)
	}
}

func background(ctx context.Context, r *Runner, a Attempt) <-chan Result {
	result := make(chan Result, 1)
	go func() { result <- r.Run(ctx, a) }()
	return result
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the condition never held")
		}
	}
}

func awaitOutput(t *testing.T, r *Runner, a Attempt, text string) {
	t.Helper()
	eventually(t, func() bool { return strings.Contains(printed(t, r, a), text) })
}

func TestLeaseEndsAllButThoseThatContinue(t *testing.T) {
	t.Parallel()
	r := newUnleasedRunner(t, Config{})
	expect(t, r.Run(t.Context(), attemptOf(script("true"))), NotStarted, "lease")

	r.ExtendLease(time.Now().Add(3 * time.Second))
	var doomed, spared []<-chan Result
	for _, task := range []workflow.Task{script("until [ -e go ]; do sleep 0.05; done"), {Wait: &workflow.Wait{File: "go"}}} {
		doomed = append(doomed, background(t.Context(), r, attemptOf(task)))
		task.OnIsolation = workflow.IsolationContinue
		spared = append(spared, background(t.Context(), r, attemptOf(task)))
	}
	for _, result := range doomed {
		expect(t, <-result, Interrupted, "lease ran out")
	}
	writeFile(t, filepath.Join(r.config.WorkDir, "go"), "")
	for _, result := range spared {
		expect(t, <-result, Succeeded, "")
	}
	r.ExtendLease(time.Now().Add(time.Hour))
	expect(t, r.Run(t.Context(), attemptOf(script("true"))), Succeeded, "")
}

func TestCloseInterruptsAndThenRefuses(t *testing.T) {
	r := newRunner(t, Config{KillGrace: time.Hour})
	a := attemptOf(script(`trap "" TERM; echo ready; sleep 600`))
	result := background(t.Context(), r, a)
	awaitOutput(t, r, a, "ready")
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	expect(t, <-result, Interrupted, "server was stopped")
	expect(t, r.Run(t.Context(), attemptOf(script("true"))), NotStarted, "server was stopped")
}

func TestWaitForFile(t *testing.T) {
	r := newRunner(t, Config{})
	a := attemptOf(workflow.Task{Wait: &workflow.Wait{File: "${REPRISE_RUN_ID}.csv", Delete: true}})
	path := filepath.Join(r.config.WorkDir, "r7.csv")
	a.Timeout = 30 * time.Millisecond
	expect(t, r.Run(t.Context(), a), RecoverableError, "timed out after 30ms waiting for "+path)

	a.Timeout = 0
	result := background(t.Context(), r, a)
	writeFile(t, path, "")
	if got := <-result; got.Outcome != Succeeded || got.Outputs["file"] != path {
		t.Errorf("got %+v", got)
	}
	// Making a folder in its place shows that the file is gone.
	if err := os.MkdirAll(filepath.Join(path, "full"), 0o700); err != nil {
		t.Fatal(err)
	}
	expect(t, r.Run(t.Context(), a), OtherError, "cannot delete "+path)
}

func TestTaskUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("changing user needs root")
	}
	public, err := os.MkdirTemp("", "reprise-test-")
	if err := errors.Join(err, os.Chmod(public, 0o755)); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(public)
	r := newRunner(t, Config{TaskUser: "54321:54322", WorkDir: filepath.Join(public, "work"), Runners: map[string]string{
		"load": `touch mine && echo "who=$(id -u):$(id -G)" >> "$REPRISE_OUTPUT" && echo 5 >> "$REPRISE_CHECKPOINT_FILE" && echo hi > /dev/stdout`,
	}})
	got := r.Run(t.Context(), attemptOf(workflow.Task{Mapping: &workflow.Mapping{Runner: "load"}}))
	if got.Outcome != Succeeded || got.Outputs["who"] != "54321:54322" || got.Checkpoint != "5" {
		t.Errorf("got %+v", got)
	}
	if info, err := os.Stat(r.config.DataDir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the data folder is open: %v, %v", info, err)
	}
	private := filepath.Join(public, "private")
	writeFile(t, private, "key=value\n")
	expect(t, r.Run(t.Context(), attemptOf(script(`ln -sf `+private+` "$REPRISE_OUTPUT"`))), OtherError, "REPRISE_OUTPUT")
	expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Wait: &workflow.Wait{File: private, Delete: true}})), OtherError, "cannot delete")
	expect(t, r.Run(t.Context(), attemptOf(workflow.Task{Wait: &workflow.Wait{File: "mine", Delete: true}})), Succeeded, "")
}

func TestATaskUserCanWorkInTheFolderOfTheShippedUnit(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("changing user needs root")
	}
	unit, err := os.ReadFile("../../../deploy/systemd/reprise.service")
	must(t, err)
	var shipped os.FileMode
	_, setting, _ := strings.Cut(string(unit), "\nStateDirectoryMode=")
	_, err = fmt.Sscanf(setting, "%o", &shipped)
	must(t, err)
	for mode, works := range map[os.FileMode]bool{shipped: true, 0o750: false} {
		state, err := os.MkdirTemp("", "reprise-test-")
		must(t, errors.Join(err, os.Chmod(state, mode)))
		t.Cleanup(func() { os.RemoveAll(state) })
		var log strings.Builder
		r := newRunner(t, Config{TaskUser: "54321", WorkDir: filepath.Join(state, "work"), Logger: slog.New(slog.NewTextHandler(&log, nil))})
		got := r.Run(t.Context(), attemptOf(script("touch mine")))
		if warned := strings.Contains(log.String(), "closed="+state+"\n"); (got.Outcome == Succeeded) != works || warned == works {
			t.Errorf("with mode %o: %+v, and the log has %q", mode, got, log.String())
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for want, config := range map[string]Config{"no-such-user": {TaskUser: "no-such-user"}, "niceness": {Nice: -1}} {
		config.DataDir = t.TempDir()
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
