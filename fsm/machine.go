// Package fsm is the replicated state and its transitions: schedule cursors, repeat
// counters, runs, attempts and leases.
//
// It reads no clock, does no I/O and evaluates neither calendars nor expressions: the
// leader decides those and the log carries the decisions, so every replica that applies
// the same entries holds the same state. The recovery rules are in recovery_table.go.
//
// This package is part of the server, and its signatures name internal types. Programs
// use package workflow to define workflows and package client to talk to a cluster.
package fsm

import (
	"errors"
	"sync"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Machine is one replica. It is safe for concurrent use.
type Machine struct {
	mu      sync.RWMutex
	state   *state
	changed chan struct{}
}

// New returns an empty replica.
func New() *Machine {
	return &Machine{state: newState(), changed: make(chan struct{})}
}

// Apply applies one log entry and returns the outcome of each of its commands. An
// error means that this build does not understand the entry; the replica must not
// be given any further one.
func (m *Machine) Apply(index uint64, data []byte) ([]command.Outcome, error) {
	entry, err := command.Decode(data)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.announce()
	return m.state.apply(index, entry)
}

// Read calls read with a view that holds still. Nothing reached through the view may
// be changed, and only definitions may be kept after read returns.
func (m *Machine) Read(read func(View)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	read(View{m.state})
}

// Changed returns a channel that is closed at the next change. Call it before Read,
// so that no change falls between the two.
func (m *Machine) Changed() <-chan struct{} {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.changed
}

// Events returns up to limit events that follow number after. If this replica no
// longer has, or never saw, the first of them, complete is false and the events begin later.
func (m *Machine) Events(after uint64, limit int) (events []model.Change, complete bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.state.changesAfter(after, limit)
}

func (m *Machine) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

var errEmptyCommand = errors.New("log entry holds a command of no known kind")

func (s *state) apply(index uint64, entry command.Entry) ([]command.Outcome, error) {
	s.startInFormat(entry.Format)
	s.index, s.previousNow, s.Now = index, s.Now, entry.Now
	s.leaving, s.justEnded = nil, nil
	s.renewSteps()
	s.makeRoom()
	s.forgetOldEvents()
	outcomes := make([]command.Outcome, len(entry.Commands))
	for i := range entry.Commands {
		c := &entry.Commands[i]
		if earlier, seen := s.idempotency.Get(c.Key); seen {
			outcomes[i] = earlier.Replay(c.Request)
			continue
		}
		outcome, known := s.execute(c)
		if !known {
			return nil, errEmptyCommand
		}
		s.reviewTouched()
		s.audit(c, outcome)
		if c.Key != "" && outcome.Code == command.OK {
			s.keepIdempotencyRecord(command.IdempotencyRecord{Key: c.Key, Request: c.Request, At: s.Now, Outcome: outcome})
		}
		outcomes[i] = outcome
	}
	s.continueWork()
	s.dispatch()
	s.reviewTouched()
	s.releaseCalls()
	s.reviewTouched()
	s.trimHistories()
	return outcomes, nil
}

func (s *state) execute(c *command.Command) (outcome command.Outcome, known bool) {
	if c.Agent != nil {
		return s.executeForAgent(c), true
	}
	if c.Archived != nil && !s.recall(c.Archived) {
		return stale, true
	}
	switch {
	case c.Fire != nil:
		return s.fire(c.Fire), true
	case c.Finish != nil:
		return s.finish(c.Finish), true
	case c.Proceed != nil:
		return s.proceed(c.Proceed), true
	case c.CatchUp != nil:
		return s.catchUp(c.CatchUp), true
	case c.CheckDeadlines != nil:
		return s.checkDeadlines(c.CheckDeadlines), true
	case c.AtRisk != nil:
		return s.warnOfRisk(c.AtRisk), true
	case c.Wake != nil:
		return s.wake(), true
	case c.Save != nil:
		return s.saveCheckpoint(c.Save), true
	case c.BeginTerm != nil:
		return s.beginTerm(c.BeginTerm), true
	case c.Renew != nil:
		return s.renew(c.Renew, nil), true
	case c.Expire != nil:
		return s.expire(c.Expire), true
	case c.LoseContact != nil:
		return s.loseContact(c.LoseContact), true
	case c.Delivered != nil:
		return s.delivered(c.Delivered), true
	case c.Apply != nil:
		return s.applyDefinitions(c.Apply, c.Archived, c.By), true
	case c.Stage != nil:
		return s.stage(c.Stage), true
	case c.StoreZones != nil:
		return s.storeZones(c.StoreZones), true
	case c.Delete != nil:
		return s.deleteDefinition(c.Delete), true
	case c.Pause != nil:
		return s.pause(c.Pause), true
	case c.Resume != nil:
		return s.resume(c.Resume), true
	case c.Reset != nil:
		return s.reset(c.Reset), true
	case c.Backfill != nil:
		return s.backfill(c.Backfill), true
	case c.CancelBackfill != nil:
		return s.cancelBackfill(c.CancelBackfill), true
	case c.Rerun != nil:
		return s.rerun(c.Rerun, c.By), true
	case c.Gather != nil:
		return s.gather(c.Gather), true
	case c.SetVariables != nil:
		return s.setVariables(c.SetVariables), true
	case c.Start != nil:
		return s.start(c.Start, c.By), true
	case c.Stop != nil:
		return s.stopByOperator(c.Stop, c.By), true
	case c.Recover != nil:
		return s.recoverByOperator(c.Recover), true
	case c.Restart != nil:
		return s.restartByOperator(c.Restart, c.By), true
	case c.Repair != nil:
		return s.repair(c.Repair, c.By), true
	case c.Answer != nil:
		return s.answer(c.Answer, c.By), true
	case c.SeeFiles != nil:
		return s.seeFiles(c.SeeFiles), true
	case c.Webhook != nil:
		return s.takeWebhook(c.Webhook), true
	case c.Raise != nil:
		return s.raiseByOperator(c.Raise), true
	case c.CreateAPIToken != nil:
		return s.createAPIToken(c.CreateAPIToken, c.By), true
	case c.RevokeAPIToken != nil:
		return s.revokeAPIToken(c.RevokeAPIToken), true
	case c.Note != nil:
		return done, true
	case c.Drain != nil:
		return s.drain(c.Drain), true
	case c.Forget != nil:
		return s.forget(c.Forget), true
	case c.SafeMode != nil:
		return s.setSafeMode(c.SafeMode), true
	case c.Archive != nil:
		return s.archive(c.Archive), true
	case c.RaiseFormat != nil:
		return s.raiseFormat(c.RaiseFormat), true
	}
	return command.Outcome{}, false
}

var (
	done  = command.Outcome{}
	stale = command.Outcome{Code: command.Stale, Message: "the state changed while the request was under way; try again"}
)
