package reconciler

import (
	"context"
	"time"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// lastReportWait bounds each wait for a cluster that may have no quorum.
	lastReportWait = 2 * time.Second
	drainPoll      = 10 * time.Millisecond
)

// Drain takes no more work, lets the running attempts finish until ctx ends, stops the
// rest, reports them and gives up the lease. Run must go on until it returns.
func (e *Executor) Drain(ctx context.Context) {
	e.lease.announceStop()
	awaitBriefly(func() bool {
		return !e.Leased() || e.holds(func(node *model.Node) bool { return node.Profile.Stopping })
	})

	e.close()
	e.interrupt(runner.ErrShutdown, func(attempt running) bool { return attempt.waits })
	await(ctx, e.idle)
	e.interrupt(runner.ErrShutdown, anyAttempt)
	await(context.Background(), e.idle) // the runner ends each within its kill grace

	// Finished work would count as interrupted, so its results are worth a long election.
	await(ctx, func() bool { return len(e.Unreported()) == 0 || !e.Leased() })
	if awaitBriefly(func() bool { return e.holds(func(node *model.Node) bool { return len(node.Attempts) == 0 }) }) {
		e.resign()
	}
}

func (e *Executor) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
}

func (e *Executor) interrupt(cause error, which func(running) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, attempt := range e.running {
		if !which(attempt) {
			continue
		}
		if !attempt.waits {
			e.config.Logger.Warn("interrupting a task", "workflow", attempt.workflow, "run", attempt.run, "task", attempt.task, "cause", cause)
		}
		attempt.cancel(cause)
	}
}

func (e *Executor) count(which func(running) bool) (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, attempt := range e.running {
		if which(attempt) {
			n++
		}
	}
	return n
}

func anyAttempt(running) bool { return true }

func (e *Executor) idle() bool { return e.count(anyAttempt) == 0 }

// holds asks a question of this boot's record. With no record there is nothing to wait for.
func (e *Executor) holds(question func(*model.Node) bool) (answer bool) {
	e.config.Replica.Read(func(view View) {
		node := view.Node(e.config.Node)
		answer = node == nil || node.Boot != e.config.Boot || question(node)
	})
	return answer
}

// resign ends the lease, so that the cluster need not wait to learn that the node is gone.
func (e *Executor) resign() {
	ctx, cancel := context.WithTimeout(context.Background(), lastReportWait)
	defer cancel()
	if !e.lease.abandon(ctx) {
		return
	}
	await(ctx, func() bool {
		expire := &command.Expire{Node: e.config.Node}
		if e.holds(func(node *model.Node) bool { expire.Renewals = node.Renewals; return !node.Leased }) {
			return true
		}
		_, outcomes, err := e.config.Log.Submit(ctx, command.Command{Expire: expire})
		return err == nil && outcomes[0].Code == command.OK
	})
}

func awaitBriefly(condition func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), lastReportWait)
	defer cancel()
	return await(ctx, condition)
}

func await(ctx context.Context, condition func() bool) bool {
	for !condition() {
		if sleep.For(ctx, drainPoll) != nil {
			return false
		}
	}
	return true
}
