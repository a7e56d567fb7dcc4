package executor

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/command"
)

const (
	// renewalsPerLease leaves five sixths of a lease for an election.
	renewalsPerLease = 6
	retryPause       = 20 * time.Millisecond
)

// lease keeps this boot's right to run tasks.
type lease struct {
	config   *Config
	until    atomic.Pointer[time.Time]
	stopping atomic.Bool
	// renewing admits one renewal at a time, and none once abandon has taken it.
	renewing chan struct{}
	wanted   chan struct{}
	extended chan struct{}
}

func newLease(config *Config) *lease {
	l := &lease{config: config, renewing: make(chan struct{}, 1), wanted: make(chan struct{}, 1), extended: make(chan struct{}, 1)}
	l.until.Store(&time.Time{})
	return l
}

// valid asks both clocks, because the monotonic one stands still while a machine sleeps.
func (l *lease) valid() bool {
	until, now := *l.until.Load(), time.Now()
	return now.Before(until) && now.Round(0).Before(until)
}

// observe asks for a renewal as soon as the state has given up on this node.
func (l *lease) observe(view fsm.View) {
	if node := view.Node(l.config.Node); node != nil && !node.Reachable {
		signal(l.wanted)
	}
}

func (l *lease) announceStop() {
	l.stopping.Store(true)
	signal(l.wanted)
}

// abandon ends the renewals, and reports whether it could before ctx ended. Without a
// quorum, one renewal waits for half a lease.
func (l *lease) abandon(ctx context.Context) bool {
	select {
	case l.renewing <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *lease) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case l.renewing <- struct{}{}:
		}
		err := l.renew(ctx)
		<-l.renewing
		if !pause(ctx, retryPause) || err != nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-l.wanted:
		case <-time.After(l.config.Profile.Lease / renewalsPerLease):
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	c := l.config
	renew := &command.Renew{Node: c.Node, Boot: c.Boot, Profile: c.Profile, Unseen: c.Unseen}
	renew.Profile.Stopping = l.stopping.Load()
	c.Machine.Read(func(view fsm.View) {
		if node := view.Node(c.Node); node != nil {
			renew.Replaces, renew.Renewals = node.Boot, node.Renewals
		}
	})
	// Counting from the sending makes this node give up before the leader takes over.
	until := time.Now().Add(c.Profile.Lease)
	ctx, cancel := context.WithTimeout(ctx, c.Profile.Lease/2)
	defer cancel()
	index, outcomes, err := c.Log.Submit(ctx, command.Command{Renew: renew})
	if err != nil {
		return err
	}
	// An older replica might still show attempts that were taken away before this renewal.
	if err := errors.Join(c.Log.WaitApplied(ctx, index), outcomes[0].Err()); err != nil {
		return err
	}
	c.Worker.ExtendLease(until)
	l.until.Store(&until)
	signal(l.extended)
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
