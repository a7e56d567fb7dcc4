// Package reconciler runs the attempts that the state assigns to this node, under its
// lease, and reports their results until they are acknowledged.
package reconciler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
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
	Replica Replica
	Log     Log
	Runner  *runner.Runner
	Logger  *slog.Logger
	// OnPunctual, if set, is called as the first task of a run that was made on schedule begins.
	OnPunctual func(workflow string, scheduledAt time.Time)
	// MayReportLength, if set, says whether the log has a place for the length of an attempt's output.
	MayReportLength func() bool
	// Inherited is what the same Boot had begun before a reload. The Runner has inherited its commands.
	Inherited Handover
}

// Executor is one boot of a node as a place to run tasks.
type Executor struct {
	config  Config
	lease   *lease
	reports *reports
	// reconciler belongs to Run, and released wakes that.
	reconciler *Reconciler
	released   chan struct{}

	mu      sync.Mutex
	running map[model.FencingToken]running
	// closed hands new attempts back unstarted.
	closed    bool
	hold      hold
	suspended []SuspendedCommand
}

type running struct {
	cancel context.CancelCauseFunc
	// isolated outlives its lease; waits does no work, and so can move to another node.
	isolated, waits bool
	// inServer has no process of its own, and so cannot outlast a reload.
	inServer            bool
	workflow, run, task string
}

func describe(a *Assignment) running {
	spec := a.Attempt.Task
	kind := taskkind.Of(spec.Kind())
	return running{
		isolated: spec.OnIsolation == workflow.IsolationContinue, waits: kind.Waits,
		inServer: kind.Performer == taskkind.Server,
		workflow: a.Workflow, run: a.RunID, task: spec.Name,
	}
}

// New returns an Executor that, but for following inherited commands, does nothing until Run.
func New(config Config) *Executor {
	e := &Executor{config: config, running: map[model.FencingToken]running{}, released: make(chan struct{}, 1)}
	e.reconciler = NewReconciler(config.Node, config.Boot)
	e.lease = newLease(&e.config, config.Runner.ExtendLease)
	e.reports = newReports(&e.config)
	e.inherit(config.Inherited)
	e.config.Inherited = Handover{} // it holds secrets
	return e
}

// Run works until ctx ends.
func (e *Executor) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { e.lease.keep(ctx) })
	// Until the first renewal the replica may be old, and inherited attempts would seem to be gone.
	select {
	case <-ctx.Done():
		return
	case <-e.lease.extended:
	}
	loops.Go(func() { e.reports.send(ctx) })

	for {
		changed := e.config.Replica.Changed()
		// In this order: a valid lease implies a replica that has applied its renewal.
		leased := e.lease.valid()
		var orders Orders
		e.config.Replica.Read(func(view View) {
			orders = e.reconciler.Reconcile(view, leased)
			e.lease.observe(view)
		})
		e.obey(orders)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-e.lease.extended:
		case <-e.released:
		}
	}
}

func (e *Executor) obey(orders Orders) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, token := range orders.Gone {
		if attempt, found := e.running[token]; found && !attempt.isolated {
			attempt.cancel(runner.ErrRevoked)
		}
	}
	for i := range orders.Begin {
		assignment := &orders.Begin[i]
		if e.hold.covers(describe(assignment)) {
			delete(e.reconciler.begun, model.FencingToken(assignment.Token))
		} else {
			e.begin(assignment, e.config.Runner.Run)
		}
	}
	for _, token := range orders.Abort {
		if attempt, found := e.running[token]; found {
			attempt.cancel(runner.ErrAbort)
		}
	}
}

// performer is the runner's Run or Resume.
type performer func(context.Context, runner.Attempt) runner.Result

// begin is called with mu held.
func (e *Executor) begin(a *Assignment, run performer) {
	ctx, cancel := context.WithCancelCause(context.Background())
	if e.closed {
		cancel(runner.ErrShutdown)
	}
	attempt := describe(a)
	attempt.cancel = cancel
	e.running[model.FencingToken(a.Token)] = attempt
	go e.perform(ctx, a, run)
}

var results = [...]command.Result{
	runner.Succeeded:        command.Succeeded,
	runner.RecoverableError: command.RecoverableError,
	runner.OtherError:       command.OtherError,
	runner.WorkflowError:    command.WorkflowError,
	runner.Aborted:          command.Aborted,
	runner.Interrupted:      command.Interrupted,
	runner.NotStarted:       command.NotStarted,
}

func (e *Executor) perform(ctx context.Context, a *Assignment, run performer) {
	token := model.FencingToken(a.Token)
	if a.Punctual && e.config.OnPunctual != nil {
		e.config.OnPunctual(a.Workflow, a.ScheduledAt)
	}
	a.SaveCheckpoint = func(checkpoint string) {
		e.reports.save(command.Save{Task: a.Task, Token: token, Checkpoint: checkpoint})
	}
	result := run(ctx, a.Attempt)
	if result.Suspended == nil {
		finish := &command.Finish{
			Task: a.Task, Token: token, Result: results[result.Outcome], ExitCode: int32(result.ExitCode),
			Message: result.Message, Tail: result.Tail, Outputs: result.Outputs, Checkpoint: result.Checkpoint, Files: result.Files,
		}
		if may := e.config.MayReportLength; may != nil && may() {
			finish.Printed = model.LengthOf(result.Printed)
		}
		e.reports.finishWithin(finish, gathering(result.Backlog))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if result.Suspended != nil {
		e.suspended = append(e.suspended, SuspendedCommand{Ref: a.Task, Work: *result.Suspended})
	}
	e.running[token].cancel(nil)
	delete(e.running, token)
}

// Leased reports whether the node may run tasks now.
func (e *Executor) Leased() bool { return e.lease.valid() }

// LeaseObstacle returns why the node must wait for its lease, or nil.
func (e *Executor) LeaseObstacle() error { return e.lease.holder.Obstacle() }

// Unreported returns results that the log does not hold yet, for a new leader to commit
// before it judges any overlap.
func (e *Executor) Unreported() []command.Command { return e.reports.batch() }
