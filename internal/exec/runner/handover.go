package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/workflow"
)

// Suspended is what the next server needs to see a running command to its end.
// It is part of the handover's format.
type Suspended struct {
	Token                 uint64
	Workflow, RunID, Task string
	OnIsolation           workflow.Isolation
	RecoverableExits      *workflow.ExitCodes
	Keep                  []string
	MayList               bool
	Checkpoint            string
	Timeout               time.Duration
	TimesOutAt            supervisor.Deadline
	// StoppedBy is one more than an index of stopCauses, or zero.
	StoppedBy int
	Program   program
	// Secrets has the values that the command was given, which the files may have lost since.
	Secrets map[string]string
	Mask    secrets.Withheld
	Recent  []byte
}

// stopCauses may only grow at its end.
var stopCauses = []error{errTimeout, ErrAbort, ErrShutdown, ErrRevoked, errLeaseOver}

// Inheritance is what a Runner takes over from the server before it.
type Inheritance struct {
	Supervisor *supervisor.Unattended
	Commands   []Suspended
}

// inherited is the commands of the server before this one, until they end.
type inherited struct {
	mu       sync.Mutex
	commands map[uint64]*execution
	// files is all that it left in the scratch folder, which any of them may be using.
	files []string
}

func (i *inherited) get(token uint64) *execution {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.commands[token]
}

// forget removes the files with the last command.
func (i *inherited) forget(tokens ...uint64) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, token := range tokens {
		delete(i.commands, token)
	}
	if len(i.commands) > 0 {
		return
	}
	for _, path := range i.files {
		_ = os.RemoveAll(path) // what is left goes when the server next starts
	}
}

// Supervised returns how many attempts are in the supervisor's hands.
func (r *Runner) Supervised() int { return r.supervisor.Commands() }

// Detach leaves the commands running, and makes their Runs return them as Suspended. Close
// must follow. It returns nil if the supervisor has died.
func (r *Runner) Detach() *supervisor.Unattended {
	unattended := r.supervisor.Detach()
	// Close would otherwise pass for the cause of a stop.
	r.inFlight.running.Wait()
	r.detached = true
	return unattended
}

func (e *execution) suspend(cause error) *Suspended {
	return &Suspended{
		Token: e.Token, Workflow: e.Workflow, RunID: e.RunID, Task: e.Task.Name, OnIsolation: e.Task.OnIsolation, RecoverableExits: e.Task.RecoverableExits,
		Keep: e.Task.Keep, MayList: e.MayList, Checkpoint: e.Checkpoint, Timeout: e.Timeout, TimesOutAt: e.timesOutAt,
		StoppedBy: 1 + slices.IndexFunc(stopCauses, func(known error) bool { return errors.Is(cause, known) }),
		Program:   e.program, Secrets: e.secrets, Mask: e.printed.mask.Withheld, Recent: e.printed.recent,
	}
}

// Attempt returns as much of the attempt as is known once its command has started.
func (s *Suspended) Attempt() Attempt {
	return Attempt{
		Token: s.Token, Workflow: s.Workflow, RunID: s.RunID, Checkpoint: s.Checkpoint, Timeout: s.Timeout, MayList: s.MayList,
		Task: &workflow.Task{Name: s.Task, OnIsolation: s.OnIsolation, RecoverableExits: s.RecoverableExits, Keep: s.Keep},
	}
}

func (i *Inheritance) tokens() (tokens []uint64) {
	for _, command := range i.Commands {
		tokens = append(tokens, command.Token)
	}
	return tokens
}

// inherit stores the output of the inherited commands from now on. Resume does the rest.
func (r *Runner) inherit(from *Inheritance, config supervisor.Config) {
	r.inherited.commands, r.inherited.files = map[uint64]*execution{}, r.scratch.list()
	outputs := map[uint64]func([]byte){}
	for _, s := range from.Commands {
		e := &execution{runner: r, timesOutAt: s.TimesOutAt, program: s.Program, secrets: s.Secrets}
		if len(s.Secrets) > 0 {
			e.masker = secrets.NewMasker(slices.Collect(maps.Values(s.Secrets))...)
		}
		e.printed = transcript{writer: r.outputs.Resume(s.Token), mask: e.masker.Stream(), recent: s.Recent}
		e.printed.mask.Withheld = s.Mask
		if s.StoppedBy > 0 {
			e.stoppedBy = stopCauses[s.StoppedBy-1]
		}
		r.inherited.commands[s.Token], outputs[s.Program.Process] = e, e.printed.add
	}
	var processes map[uint64]*supervisor.Process
	r.supervisor, processes = from.Supervisor.Attach(config, r.config.Logger, outputs)
	for _, e := range r.inherited.commands {
		e.process = processes[e.program.Process]
	}
	r.inFlight.extendLease(from.Supervisor.Lease())
	r.inherited.forget() // there may be none
}

// Resume is Run for an inherited command, given as its Suspended.Attempt.
func (r *Runner) Resume(ctx context.Context, attempt Attempt) Result {
	e := r.inherited.get(attempt.Token)
	e.Attempt = attempt
	result := e.live(ctx, e.resume)
	if result.Suspended == nil {
		r.inherited.forget(attempt.Token)
	}
	return result
}

func (e *execution) resume(ctx context.Context) Result {
	e.runner.inFlight.adopt(e)
	defer e.runner.inFlight.release(e)
	e.folder = e.runner.runs.use(e.RunID, e.program.User)
	defer e.folder.release()
	if e.stoppedBy != nil {
		e.cancel(e.stoppedBy)
	}
	// The last server may not have got it into the log.
	if e.Checkpoint != "" && e.SaveCheckpoint != nil {
		e.SaveCheckpoint(e.Checkpoint)
	}
	return e.endTranscript(e.followProgram(ctx))
}
