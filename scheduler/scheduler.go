// Package scheduler is the leader's loop. It turns the passing of time into commands:
// firings, catch-up, timers, evaluations and the expiry of leases.
//
// It keeps no record of work to do. Every pass reads that from the replicated state, so
// a new leader has nothing to restore and a lost proposal is simply made again.
//
// This package is part of the server, and its signatures name internal types. Programs
// use package workflow to define workflows and package client to talk to a cluster.
package scheduler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// longestSleep bounds how long a corrected wall clock goes unnoticed.
	longestSleep = 250 * time.Millisecond
	// stall is the gap between passes beyond which the leader was not watching.
	stall           = 1500 * time.Millisecond
	retryAfterError = 20 * time.Millisecond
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

// Scheduler serves one term as leader.
type Scheduler struct {
	machine *fsm.Machine
	peers   Peers
	logger  *slog.Logger

	watchedSince, lastPass model.Time
	zones                  *calendar.Zones
	series                 map[model.WorkflowID]cachedSeries
	nextCatchUp            time.Duration
	catchUpFrom            model.WorkflowID
	leases                 map[string]seenRenewal

	// These two belong to the loop of steps.go, and those above to that of keepTime.
	nextTurn model.WorkflowID
	putAside map[model.WorkflowID]bool

	// suspected holds the deadlines that the last forecast expected to be missed, and nextForecast is when Pass makes another.
	suspected    map[model.WorkflowID]model.Time
	nextForecast time.Duration

	timing, stepping progress
}

// New returns a scheduler for a leader that has just been elected.
func New(machine *fsm.Machine, peers Peers, logger *slog.Logger) *Scheduler {
	return &Scheduler{
		machine: machine, peers: peers, logger: logger,
		series: map[model.WorkflowID]cachedSeries{}, leases: map[string]seenRenewal{},
		putAside: map[model.WorkflowID]bool{},
	}
}

// Run works until ctx ends. Schedules, timers and leases have one loop and the steps of
// runs another, so that no expression can delay them. A value on wake causes an early pass.
func (s *Scheduler) Run(ctx context.Context, log Log, clock func() time.Time, wake <-chan struct{}) {
	s.timing.note(nil)
	s.stepping.note(nil)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { s.reportStalls(ctx) })
	loops.Go(func() { s.keepStepping(ctx, log, clock) })
	loops.Go(func() { s.keepForecasting(ctx, log, clock) })
	s.keepTime(ctx, log, clock, wake)
}

// keepTime has one proposal in flight at a time, so whatever falls due during a commit goes into the next entry.
func (s *Scheduler) keepTime(ctx context.Context, log Log, clock func() time.Time, wake <-chan struct{}) {
	began, timer := time.Now(), time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		changed := s.machine.Changed()
		commands, sleep := s.timedPass(clock(), time.Since(began))
		if err := s.timing.propose(ctx, log, commands); err != nil {
			changed, sleep = nil, retryAfterError
		} else if len(commands) > 0 {
			continue
		}
		timer.Reset(sleep)
		select {
		case <-ctx.Done():
		case <-changed:
		case <-wake:
		case <-timer.C:
		}
	}
}

// Pass returns the commands that are due or, if there are none, how long to sleep unless
// the state changes. Elapsed is the time as leader, from a clock that never steps.
// It does the work of all the loops of Run, and must not be called beside it.
func (s *Scheduler) Pass(wall time.Time, elapsed time.Duration) (commands []command.Command, sleep time.Duration) {
	commands, sleep = s.timedPass(wall, elapsed)
	if elapsed >= s.nextForecast {
		risks, _ := s.risks(model.TimeOf(wall)) // Run logs a forecast that is too large
		commands, s.nextForecast = append(commands, risks...), elapsed+forecastPeriod
	}
	return append(commands, commandsOf(s.takeRound(func() time.Time { return wall }, limits.StepWork))...), sleep
}

func (s *Scheduler) timedPass(wall time.Time, elapsed time.Duration) (commands []command.Command, sleep time.Duration) {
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
		if !view.SafeMode() {
			p.checkDeadlines()
		}
		if !view.SafeMode() && p.fire() {
			p.gather()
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

func (p *pass) propose(c command.Command) {
	c.FitDates(p.view.Format())
	p.commands = append(p.commands, c)
}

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
