package reconciler

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	os.Exit(m.Run())
}

var errNoQuorum = errors.New("no quorum")

// rig is a node with real commands, whose log commits at once unless a test says otherwise.
type rig struct {
	t       *testing.T
	machine *fsm.Machine
	config  Config
	workDir string

	mu     sync.Mutex
	index  uint64
	logged strings.Builder
	// refuses keeps matching commands from the log, and mutes commits them but loses the answer.
	refuses, mutes func(command.Command) bool
	failures       int
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, machine: fsm.New(), workDir: t.TempDir()}
	r.config = Config{
		Node: "n1", Boot: model.NewBoot(1, 1), Profile: model.Profile{Slots: 1000, Lease: time.Hour},
		Replica: ReplicaOf(r.machine), Log: r, Logger: slog.New(slog.NewTextHandler(r, nil)),
	}
	return r
}

// run starts an Executor, which ends with the test.
func (r *rig) run() *Executor {
	worker, err := runner.New(runner.Config{DataDir: r.t.TempDir(), WorkDir: r.workDir})
	r.must(err)
	r.config.Runner = worker
	e := New(r.config)
	var running sync.WaitGroup
	running.Go(func() { e.Run(r.t.Context()) })
	r.t.Cleanup(func() {
		running.Wait()
		r.must(worker.Close())
	})
	r.until("it has a lease", e.Leased)
	return e
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) until(words string, condition func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	if !await(ctx, condition) {
		r.t.Fatalf("gave up waiting until %s", words)
	}
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) Submit(_ context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refuses != nil && r.refuses(commands[0]) {
		r.failures++
		return 0, nil, errNoQuorum
	}
	var encoded []command.Encoded
	for _, c := range commands {
		one, err := c.Encode()
		if err != nil {
			return 0, nil, err
		}
		encoded = append(encoded, one)
	}
	entry, err := command.Join(1, model.TimeOf(time.Now()), encoded)
	if err != nil {
		return 0, nil, err
	}
	r.index++
	outcomes, err := r.machine.Apply(r.index, entry)
	if r.mutes != nil && r.mutes(commands[0]) {
		r.failures++
		return 0, nil, errNoQuorum
	}
	return r.index, outcomes, err
}

func (*rig) WaitApplied(context.Context, uint64) error { return nil }
func (*rig) Sync(context.Context) error                { return nil }

func (r *rig) disturb(refuses, mutes func(command.Command) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuses, r.mutes, r.failures = refuses, mutes, 0
}

func (r *rig) failedTwice() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failures >= 2
}

func isResult(c command.Command) bool { return c.Finish != nil }

func (r *rig) do(c command.Command) command.Outcome {
	r.t.Helper()
	_, outcomes, err := r.Submit(r.t.Context(), c)
	r.must(err)
	r.must(outcomes[0].Err())
	return outcomes[0]
}

// start applies and starts a workflow whose one task has these keys.
func (r *rig) start(name, keys string) model.RunID {
	r.t.Helper()
	bundle, err := workflow.Parse("w.yaml", []byte("{name: "+name+", tasks: [{name: a, "+keys+"}]}"))
	r.must(err)
	w := bundle.Workflows[0]
	r.do(command.Command{Apply: &command.Apply{Workflows: []command.Put{{Definition: w}}}})
	return r.do(command.Command{Start: &command.Start{Workflow: w.Path(), Revision: 1}}).Run
}

// startHeld starts a command that ends once letGo is called, and waits until it runs.
func (r *rig) startHeld() (id model.RunID, letGo func()) {
	r.t.Helper()
	id = r.start("held", `command: "touch began; until [ -e go ]; do sleep 0.01; done"`)
	r.until("the command runs", func() bool { return r.exists("began") })
	return id, func() { r.must(os.WriteFile(filepath.Join(r.workDir, "go"), nil, 0o600)) }
}

func (r *rig) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.workDir, name))
	return err == nil
}

func (r *rig) task(id model.RunID) (task model.Task) {
	r.machine.Read(func(view fsm.View) { task = view.Run(id).Tasks[0] })
	return task
}

func (r *rig) wantState(id model.RunID, want model.TaskState) {
	r.t.Helper()
	if got := r.task(id).State; got != want {
		r.t.Errorf("the task of run %s is %s, want %s", id, got, want)
	}
}

func (r *rig) node() (node model.Node) {
	r.machine.Read(func(view fsm.View) { node = *view.Node("n1") })
	return node
}
