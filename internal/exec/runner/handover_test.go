package runner

import (
	"bytes"
	"context"
	"encoding/gob"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/workflow"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// handOver does to one running command what a reload does, with gap in place of the exec.
func handOver(t *testing.T, old *Runner, running <-chan Result, gap func()) (*Runner, Attempt) {
	t.Helper()
	unattended := old.Detach()
	var note bytes.Buffer
	must(t, gob.NewEncoder(&note).Encode((<-running).Suspended))
	must(t, old.Close())
	link, err := unattended.Leave(note.Bytes())
	must(t, err)

	gap()

	unattended, left, err := supervisor.Reclaim(link)
	must(t, err)
	var command Suspended
	must(t, gob.NewDecoder(bytes.NewReader(left)).Decode(&command))
	config := old.config
	config.Inherited = &Inheritance{Supervisor: unattended, Commands: []Suspended{command}}
	w, err := New(config)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w, command.Attempt()
}

// beginScript runs a task until it has printed a line, which is returned.
func beginScript(ctx context.Context, t *testing.T, r *Runner, a Attempt) (<-chan Result, string) {
	t.Helper()
	running := background(ctx, r, a)
	awaitOutput(t, r, a, "\n")
	line, _, _ := strings.Cut(printed(t, r, a), "\n")
	return running, line
}

func awaitExit(t *testing.T, pid string) {
	t.Helper()
	number, err := strconv.Atoi(pid)
	must(t, err)
	eventually(t, func() bool { return syscall.Kill(number, 0) != nil })
}

func TestACommandThatEndsBetweenServersLosesNothing(t *testing.T) {
	old := newRunner(t, Config{Runners: map[string]string{"load": `echo before >> "$REPRISE_CHECKPOINT_FILE"; printf '%s\ns3cr' $$
		until [ -e go ]; do sleep 0.01; done
		printf 'et "&" value\n'; echo "a=$PASSWORD" >> "$REPRISE_OUTPUT"; echo after >> "$REPRISE_CHECKPOINT_FILE"; exit 3`}})
	running, pid := beginScript(t.Context(), t, old, attemptOf(workflow.Task{
		Mapping: &workflow.Mapping{Runner: "load"}, Secrets: []string{"PASSWORD"}, RecoverableExits: &workflow.ExitCodes{Codes: []int{3}},
	}))
	w, a := handOver(t, old, running, func() {
		writeFile(t, filepath.Join(old.config.SecretsDir, "PASSWORD"), "rotated")
		writeFile(t, filepath.Join(old.config.WorkDir, "go"), "")
		must(t, os.Mkdir(filepath.Join(old.scratch.dir, "inputs-1"), 0o700))
		awaitExit(t, pid)
	})
	got := w.Resume(t.Context(), a)
	expect(t, got, RecoverableError, "exit status 3")
	if want := pid + "\n***\n"; printed(t, w, a) != want || got.Tail != want || got.Outputs["a"] != "***" || got.Checkpoint != "after" {
		t.Errorf("got %+v, and the output %q", got, printed(t, w, a))
	}
	if left, err := os.ReadDir(w.scratch.dir); len(left) > 0 || err != nil {
		t.Errorf("files were left: %v, %v", left, err)
	}
}

func TestAFloodBetweenServersArrivesWhole(t *testing.T) {
	old := newRunner(t, Config{})
	running, _ := beginScript(t.Context(), t, old, attemptOf(script(`echo 0; until [ -e go ]; do sleep 0.01; done; touch flooding; seq 300000`)))
	w, a := handOver(t, old, running, func() {
		writeFile(t, filepath.Join(old.config.WorkDir, "go"), "")
		eventually(t, func() bool { _, err := os.Stat(filepath.Join(old.config.WorkDir, "flooding")); return err == nil })
	})
	expect(t, w.Resume(t.Context(), a), Succeeded, "")
	lines := strings.Fields(printed(t, w, a))
	for i := range 300001 {
		if i >= len(lines) || lines[i] != strconv.Itoa(i) {
			t.Fatalf("line %d of %d is wrong", i, len(lines))
		}
	}
}

func TestTheLeaseRunsOutBetweenServers(t *testing.T) {
	t.Parallel()
	old := newUnleasedRunner(t, Config{})
	old.ExtendLease(time.Now().Add(3 * time.Second))
	running, pid := beginScript(t.Context(), t, old, attemptOf(script(`echo $$; sleep 600`)))
	w, a := handOver(t, old, running, func() { awaitExit(t, pid) })
	expect(t, w.Resume(t.Context(), a), Interrupted, "lease ran out")
}

func TestATimeoutCountsOnAcrossServers(t *testing.T) {
	t.Parallel()
	old, a := newRunner(t, Config{}), attemptOf(script(`echo; sleep 600`))
	a.Timeout = 3 * time.Second
	running, _ := beginScript(t.Context(), t, old, a)
	w, a := handOver(t, old, running, func() {})
	if left := w.inherited.get(a.Token).timesOutAt.Remaining(); left >= a.Timeout {
		t.Errorf("%s are left", left)
	}
	expect(t, w.Resume(t.Context(), a), RecoverableError, "timed out after 3s")
}

func TestAnAbortInItsGraceOutlastsTheServer(t *testing.T) {
	old, a := newRunner(t, Config{KillGrace: time.Hour}), attemptOf(script(`trap "echo warned" TERM; echo; until [ -e go ]; do sleep 0.01; done`))
	ctx, cancel := context.WithCancelCause(t.Context())
	running, _ := beginScript(ctx, t, old, a)
	cancel(ErrAbort)
	awaitOutput(t, old, a, "warned")
	w, a := handOver(t, old, running, func() { writeFile(t, filepath.Join(old.config.WorkDir, "go"), "") })
	expect(t, w.Resume(t.Context(), a), Aborted, "")
}

func TestAnInheritedSupervisorIsReplacedOnceIdle(t *testing.T) {
	old := newRunner(t, Config{})
	running, inherited := beginScript(t.Context(), t, old, attemptOf(script(`echo $PPID; until [ -e go ]; do sleep 0.01; done`)))
	w, a := handOver(t, old, running, func() {})
	parent := func() string {
		a := attemptOf(script("echo $PPID"))
		expect(t, w.Run(t.Context(), a), Succeeded, "")
		return strings.TrimSpace(printed(t, w, a))
	}
	if parent() != inherited {
		t.Error("a second supervisor runs beside the first")
	}
	writeFile(t, filepath.Join(old.config.WorkDir, "go"), "")
	expect(t, w.Resume(t.Context(), a), Succeeded, "")
	if parent() == inherited {
		t.Error("the earlier binary still supervises")
	}
	awaitExit(t, inherited)
}
