// Package scheduler is the leader's loop. It turns the passing of time into commands:
// firings, catch-up, timers, evaluations and the expiry of leases.
//
// It keeps no record of work to do. Every pass reads that from the replicated state, so
// a new leader has nothing to restore and a lost proposal is simply made again.
package scheduler

import (
	"context"
	"log/slog"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/calendar"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/internal/scope"
)

const (
	// longestSleep bounds how long a corrected wall clock goes unnoticed.
	longestSleep = 250 * time.Millisecond
	// stall is the gap between passes beyond which the leader was not watching.
	stall              = 1500 * time.Millisecond
	evaluationsPerPass = 256
	retryAfterError    = 20 * time.Millisecond
)

// Peers is what the leader knows of the other nodes beyond the replicated state.
type Peers interface {
	// InContact reports whether the node is receiving the log.
	InContact(node string) bool
	// Unseen returns the first log index of whose commit the node cannot have learnt, or zero.
	Unseen(node string) uint64
}

// Log commits commands and applies them to the local replica before it returns.
type Log interface {
	Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error)
}

// Scheduler serves one term of office.
type Scheduler struct {
	machine *fsm.Machine
	peers   Peers
	logger  *slog.Logger

	watchedSince, lastPass model.Time
	zones                  *calendar.Zones
	series                 map[model.WorkflowID]cachedSeries
	nextCatchUp            time.Duration
	catchUpFrom            model.WorkflowID
	leases                 map[string]sighting
}

// New returns a scheduler for a leader that has just taken office.
func New(machine *fsm.Machine, peers Peers, logger *slog.Logger) *Scheduler {
	return &Scheduler{
		machine: machine, peers: peers, logger: logger,
		series: map[model.WorkflowID]cachedSeries{}, leases: map[string]sighting{},
	}
}

// Run makes passes until ctx ends. One proposal is in flight at a time, so whatever falls
// due during a commit goes into the next entry. A value on poke causes an early pass.
func (s *Scheduler) Run(ctx context.Context, log Log, clock func() time.Time, poke <-chan struct{}) {
	began, timer := time.Now(), time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		changed := s.machine.Changed()
		commands, sleep := s.Pass(clock(), time.Since(began))
		if len(commands) > 0 {
			if _, err := log.Propose(ctx, commands...); err == nil {
				continue
			}
			changed, sleep = nil, retryAfterError
		}
		timer.Reset(sleep)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-poke:
		case <-timer.C:
		}
	}
}

// Pass returns the commands that are due or, if there are none, how long to sleep unless
// the state changes. Elapsed is the time in office, from a clock that never steps.
func (s *Scheduler) Pass(wall time.Time, elapsed time.Duration) (commands []command.Command, sleep time.Duration) {
	p := &pass{Scheduler: s, wall: wall, now: model.TimeOf(wall), elapsed: elapsed, sleep: longestSleep}
	s.machine.Read(func(view fsm.View) {
		p.view = view
		if gap := p.now.Sub(s.lastPass); gap > stall || view.SafeMode() {
			s.watchedSince = p.now
		}
		s.watchedSince, s.lastPass = min(s.watchedSince, p.now), p.now

		p.keepZones()
		p.watchLeases()
		p.wakeTimers()
		p.evaluate()
		if !view.SafeMode() && p.fire() {
			p.catchUp()
		}
	})
	return p.commands, p.sleep
}

type pass struct {
	*Scheduler
	view    fsm.View
	wall    time.Time
	now     model.Time
	elapsed time.Duration

	commands []command.Command
	sleep    time.Duration
}

func (p *pass) propose(c command.Command) { p.commands = append(p.commands, c) }

func (p *pass) wakeIn(d time.Duration) { p.sleep = min(p.sleep, d) }

func (p *pass) wakeAt(t model.Time) { p.wakeIn(t.Std().Sub(p.wall)) }

func (p *pass) wakeTimers() {
	switch at := p.view.NextTimer(); {
	case at == 0:
	case at <= p.now:
		p.propose(command.Command{Wake: &command.Wake{}})
	default:
		p.wakeAt(at)
	}
}

func (p *pass) evaluate() {
	evaluated := 0
	for from, more := model.RunID(0), true; more; {
		more = false
		for r, i := range p.view.Evaluating(from) {
			p.propose(command.Command{Proceed: scope.Evaluate(r, i, p.now, p.view.Workflow)})
			if evaluated++; evaluated == evaluationsPerPass {
				return
			}
			if len(r.Spec(i).Set) > 0 { // the rest of this run must see the variables as it leaves them
				from, more = r.ID+1, true
				break
			}
		}
	}
}
