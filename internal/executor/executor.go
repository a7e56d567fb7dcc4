// Package executor runs the attempts that the state assigns to this node, under its
// lease, and reports their results until they are acknowledged.
package executor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/internal/work"
	"github.com/reprise/reprise/workflow"
)

// Log is any node's way into the Raft log.
type Log interface {
	// Submit has the leader commit commands, and returns the index of their entry. It tries once.
	Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error)
	// WaitApplied returns once the local replica has reached index.
	WaitApplied(ctx context.Context, index uint64) error
	// Sync returns once the local replica holds everything that was acknowledged before.
	Sync(ctx context.Context) error
}

// Config is what an Executor is made of.
type Config struct {
	Node    string
	Boot    model.Boot
	Profile model.Profile
	// Unseen is the first log index that no earlier boot of this node can have seen, or zero.
	Unseen  uint64
	Machine *fsm.Machine
	Log     Log
	Worker  *work.Worker
	Logger  *slog.Logger
	// OnPunctual, if set, is told how long after its scheduled time a run's first task began.
	OnPunctual func(lateness time.Duration)
}

// Executor is one boot of a node as a place to run tasks.
type Executor struct {
	config  Config
	lease   *lease
	reports *reports

	mu      sync.Mutex
	running map[model.Token]running
	// closed hands new attempts back unstarted.
	closed bool
}

type running struct {
	cancel context.CancelCauseFunc
	// isolated outlives its lease; waits does no work, and so can move to another node.
	isolated, waits bool
}

// New returns an Executor that does nothing until Run.
func New(config Config) *Executor {
	e := &Executor{config: config, running: map[model.Token]running{}}
	e.lease = newLease(&e.config)
	e.reports = newReports(&e.config)
	return e
}

// Run works until ctx ends.
func (e *Executor) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { e.lease.keep(ctx) })
	loops.Go(func() { e.reports.send(ctx) })

	reconciler := NewReconciler(e.config.Node, e.config.Boot)
	for {
		changed := e.config.Machine.Changed()
		// In this order: a valid lease implies a replica that has applied its renewal.
		leased := e.lease.valid()
		var orders Orders
		e.config.Machine.Read(func(view fsm.View) {
			orders = reconciler.Reconcile(view, leased)
			e.lease.observe(view)
		})
		e.obey(orders)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-e.lease.extended:
		}
	}
}

func (e *Executor) obey(orders Orders) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, token := range orders.Gone {
		if attempt, found := e.running[token]; found && !attempt.isolated {
			attempt.cancel(work.ErrRevoked)
		}
	}
	for i := range orders.Begin {
		assignment := &orders.Begin[i]
		ctx, cancel := context.WithCancelCause(context.Background())
		if e.closed {
			cancel(work.ErrShutdown)
		}
		spec := assignment.Attempt.Task
		e.running[model.Token(assignment.Token)] = running{
			cancel: cancel, isolated: spec.OnIsolation == workflow.IsolationContinue, waits: spec.Wait != nil,
		}
		go e.perform(ctx, assignment)
	}
	for _, token := range orders.Abort {
		if attempt, found := e.running[token]; found {
			attempt.cancel(work.ErrAbort)
		}
	}
}

var results = [...]command.Result{
	work.Succeeded:        command.Succeeded,
	work.RecoverableError: command.RecoverableError,
	work.OtherError:       command.OtherError,
	work.WorkflowError:    command.WorkflowError,
	work.Aborted:          command.Aborted,
	work.Interrupted:      command.Interrupted,
	work.NotStarted:       command.NotStarted,
}

func (e *Executor) perform(ctx context.Context, a *Assignment) {
	token := model.Token(a.Token)
	if a.Punctual && e.config.OnPunctual != nil {
		e.config.OnPunctual(time.Since(e.dueAt(a)))
	}
	if a.Attempt.Task.Mapping != nil {
		a.SaveCheckpoint = func(checkpoint string) {
			e.reports.save(command.Save{Task: a.Task, Token: token, Checkpoint: checkpoint})
		}
	}
	result := e.config.Worker.Run(ctx, a.Attempt)
	e.reports.finish(&command.Finish{
		Task: a.Task, Token: token, Result: results[result.Outcome], ExitCode: int32(result.ExitCode),
		Message: result.Message, Tail: result.Tail, Outputs: result.Outputs, Checkpoint: result.Checkpoint,
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[token].cancel(nil)
	delete(e.running, token)
}

// Leased reports whether the node may run tasks now.
func (e *Executor) Leased() bool { return e.lease.valid() }

// Unreported returns results that the log does not hold yet, for a new leader to commit
// before it judges any overlap.
func (e *Executor) Unreported() []command.Command { return e.reports.batch() }
