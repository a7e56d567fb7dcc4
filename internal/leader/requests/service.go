// Package requests turns operators' requests into commands. It runs on the leader, whose
// clock and calendar rules are the ones that count.
package requests

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Errors of a Log, and so of every method of a Service.
var (
	// ErrNotLeader means that nothing was stored.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrUnknownOutcome means that the request may or may not have been stored.
	ErrUnknownOutcome = errors.New("the request may or may not have been stored")
)

// Log is the leader's way into the Raft log.
type Log interface {
	// Propose commits commands and applies them to the local replica before it returns.
	Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error)
	// Sync returns once the local replica holds everything that was acknowledged before.
	Sync(ctx context.Context) error
}

// Caller says who asks, and under which idempotency key.
type Caller struct {
	Key, Request, By string
	// Action, Target and Address go into the audit trail.
	Action, Target, Address string
}

// addressIn returns the caller's address if the format has a place for it.
func (c Caller) addressIn(format uint32) string {
	if format == command.FirstFormat {
		return ""
	}
	return c.Address
}

// Service handles the requests that change the state. Its errors are those of the Log,
// *command.Refusal and workflow.Problems.
type Service struct {
	// PartBytes is the size beyond which an apply takes several entries.
	PartBytes int
	// Archive is needed once runs have left the state.
	Archive Archive

	stored
	log   Log
	clock func() time.Time
	// linking is held exclusively while workflows that refer to others are checked and stored,
	// so that two applies cannot close a cycle between them.
	linking sync.RWMutex
	// staging is held while the parts of a large apply are sent.
	staging sync.Mutex
}

// New returns a Service.
func New(machine *fsm.Machine, log Log, clock func() time.Time) *Service {
	return &Service{PartBytes: limits.ApplyPartBytes, stored: stored{machine}, log: log, clock: clock}
}

// Do commits a command that needs no planning.
func (s *Service) Do(ctx context.Context, caller Caller, c command.Command) (command.Outcome, error) {
	c.Key, c.Request, c.By = caller.Key, caller.Request, caller.By
	c.Action, c.Target = caller.Action, cmp.Or(c.Target, caller.Target)
	format := read(s.stored, fsm.View.Format)
	c.Address = caller.addressIn(format)
	c.FitDates(format)
	outcomes, err := s.log.Propose(ctx, c)
	if err != nil {
		return command.Outcome{}, err
	}
	return outcomes[0], outcomes[0].Err()
}

// planner makes a command from the state. It returns nil if there is nothing to store.
type planner func(now model.Time) (*command.Command, error)

const plansPerRequest = 8

// planned commits the command that plan makes, planning again if the state moved meanwhile.
func (s *Service) planned(ctx context.Context, caller Caller, plan planner) (outcome command.Outcome, err error) {
	synced := false
	for range plansPerRequest {
		var c *command.Command
		var earlier command.IdempotencyRecord
		var repeated bool
		s.machine.Read(func(view fsm.View) { earlier, repeated = view.Receipt(caller.Key) })
		batch := read(s.stored, lastBatch)
		if repeated {
			outcome = earlier.Replay(caller.Request)
			err = outcome.Err()
		} else {
			outcome = command.Outcome{}
			c, err = plan(model.TimeOf(s.clock()))
			if c != nil && err == nil {
				err = s.addArchived(ctx, c, batch)
			}
		}
		switch {
		case c != nil && err == nil:
			commit := s.Do
			if c.Apply != nil {
				commit = s.commitApply
			}
			outcome, err = commit(ctx, caller, *c)
			if outcome.Code != command.Stale {
				return outcome, err
			}
		case synced:
			return outcome, err
		default:
			// An answer that goes through no commit must not come from a deposed leader's state.
			if err := s.log.Sync(ctx); err != nil {
				return outcome, errors.Join(ErrNotLeader, err)
			}
			synced = true
		}
	}
	return outcome, refuse(command.Conflict, "the state kept changing while the request was under way; try again")
}

func refuse(code command.Code, format string, args ...any) error {
	return command.Refuse(code, format, args...).Err()
}

// onWorkflow is planned for a request about one workflow.
func (s *Service) onWorkflow(ctx context.Context, caller Caller, path string,
	plan func(w *model.Workflow, now model.Time) (*command.Command, error),
) (command.Outcome, error) {
	return s.planned(ctx, caller, func(now model.Time) (*command.Command, error) {
		w := present(s.workflow(path))
		if w == nil {
			return nil, refuse(command.NotFound, "there is no workflow %s", path)
		}
		return plan(w, now)
	})
}
