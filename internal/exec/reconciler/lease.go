package reconciler

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/sleep"
)

const retryPause = 20 * time.Millisecond

// lease drives a Leaseholder in real time.
type lease struct {
	holder *Leaseholder
	config *Config
	// renewing admits one renewal at a time, and none once abandon has taken it.
	renewing chan struct{}
	wanted   chan struct{}
	extended chan struct{}
}

func newLease(config *Config, extend func(until time.Time)) *lease {
	return &lease{
		holder: NewLeaseholder(config, time.Now, extend), config: config,
		renewing: make(chan struct{}, 1), wanted: make(chan struct{}, 1), extended: make(chan struct{}, 1),
	}
}

// HoldLease keeps a lease as an Executor does, and runs nothing. It lets a benchmark have many nodes in one process.
func HoldLease(ctx context.Context, config *Config, extend func(until time.Time)) {
	l := newLease(config, extend)
	var keeping sync.WaitGroup
	defer keeping.Wait()
	keeping.Go(func() { l.keep(ctx) })
	for ctx.Err() == nil {
		changed := config.Replica.Changed()
		config.Replica.Read(l.observe)
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

func (l *lease) valid() bool { return l.holder.Valid() }

func (l *lease) observe(view View) {
	if l.holder.Urgent(view) {
		signal(l.wanted)
	}
}

func (l *lease) announceStop() {
	l.holder.stopping.Store(true)
	signal(l.wanted)
}

// ReportLowDisk tells the cluster whether this node is too short of space for new tasks.
func (e *Executor) ReportLowDisk(low bool) {
	if e.lease.holder.lowDisk.Swap(low) != low {
		signal(e.lease.wanted)
	}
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
	for warned := false; ; {
		select {
		case <-ctx.Done():
			return
		case l.renewing <- struct{}{}:
		}
		sent := time.Now() // the waits count from here, like the lease, so that a slow network leaves as much for a failover
		err := l.holder.Renew(ctx)
		<-l.renewing
		switch {
		case err == nil:
			warned = false
			signal(l.extended)
		case errors.Is(err, errHeldElsewhere) && !warned:
			warned = true
			l.config.Logger.Warn("this node takes no tasks until its earlier lease is over", "cause", err)
		}
		if sleep.For(ctx, retryPause-time.Since(sent)) != nil || err != nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-l.wanted:
		case <-time.After(l.holder.Interval() - time.Since(sent)):
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
