package reconciler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// settling bounds the wait for attempts that are just starting or ending.
const settling = 5 * time.Second

var errReloaded = errors.New("the server was reloaded")

// Handover is every attempt that a boot has begun and whose result the log may lack.
// It is part of the handover's format.
type Handover struct {
	Commands []SuspendedCommand
	Results  []command.Finish
}

// SuspendedCommand is an attempt whose command runs on through a reload.
type SuspendedCommand struct {
	Ref  model.TaskRef
	Work runner.Suspended
}

// hold says which new attempts are left unbegun. They stay assigned to the boot, so they
// begin after Release or in the next server.
type hold int

const (
	holdNone hold = iota
	holdInServer
	holdAll
)

func (h hold) covers(attempt running) bool {
	return h == holdAll || h == holdInServer && attempt.inServer
}

func (e *Executor) setHold(h hold) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hold = h
}

// AwaitRequests begins no more attempts that run inside the server, and gives those under
// way until ctx ends. Commands go on starting.
func (e *Executor) AwaitRequests(ctx context.Context) {
	e.setHold(holdInServer)
	await(ctx, func() bool { return e.count(func(a running) bool { return a.inServer && !a.waits }) == 0 })
}

// Settle begins nothing more, interrupts what runs inside the server, and waits until every
// attempt that is left is in the supervisor's hands.
func (e *Executor) Settle() error {
	inServer := func(a running) bool { return a.inServer }
	e.setHold(holdAll)
	e.interrupt(errReloaded, inServer)
	ctx, cancel := context.WithTimeout(context.Background(), settling)
	defer cancel()
	settled := func() bool {
		// Counted first, so that a command that ends in between cannot stand in for one that has not started.
		all := e.count(anyAttempt)
		return e.count(inServer) == 0 && all == e.config.Runner.Supervised()
	}
	if !await(ctx, settled) {
		return fmt.Errorf("an attempt has been stuck inside the server for %s, copying kept files or on a file system that hangs", settling)
	}
	return nil
}

// Release undoes the holds of AwaitRequests and Settle, for a reload that is given up.
func (e *Executor) Release() {
	e.setHold(holdNone)
	signal(e.released)
}

// Handover is called once the runner has been detached and Run has returned.
func (e *Executor) Handover() Handover {
	await(context.Background(), e.idle)
	return Handover{Commands: e.suspended, Results: e.reports.all()}
}

// inherit goes on with the attempts of the server before this one.
func (e *Executor) inherit(from Handover) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, result := range from.Results {
		e.reconciler.begun[result.Token] = false
		e.reports.finish(&result)
	}
	for _, c := range from.Commands {
		e.reconciler.begun[model.FencingToken(c.Work.Token)] = false
		e.begin(&Assignment{Task: c.Ref, Attempt: c.Work.Attempt()}, e.config.Runner.Resume)
	}
}

// Work returns the commands as the runner takes them.
func (h *Handover) Work() []runner.Suspended {
	commands := make([]runner.Suspended, len(h.Commands))
	for i, c := range h.Commands {
		commands[i] = c.Work
	}
	return commands
}
