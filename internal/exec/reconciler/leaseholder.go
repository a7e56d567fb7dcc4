package reconciler

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/state/command"
)

// renewalsPerLease leaves five sixths of a lease for an election.
const renewalsPerLease = 6

var errHeldElsewhere = errors.New("a server with another data folder holds this node's lease")

// Leaseholder takes and renews one boot's right to run tasks. It starts no goroutine and
// is given its clock, so that the simulation runs it too.
type Leaseholder struct {
	config *Config
	clock  func() time.Time
	// extend tells whatever kills the tasks until when they may run.
	extend            func(until time.Time)
	until             atomic.Pointer[time.Time]
	stopping, lowDisk atomic.Bool
	// abridged says that the last renewal was planned for a format that cannot hold the whole profile.
	abridged atomic.Bool
}

// NewLeaseholder returns a Leaseholder that has no lease yet.
func NewLeaseholder(config *Config, clock func() time.Time, extend func(until time.Time)) *Leaseholder {
	h := &Leaseholder{config: config, clock: clock, extend: extend}
	h.until.Store(&time.Time{})
	return h
}

// Valid asks both clocks, because the monotonic one stands still while a machine sleeps.
func (h *Leaseholder) Valid() bool {
	until, now := *h.until.Load(), h.clock()
	return now.Before(until) && now.Round(0).Before(until)
}

// Interval is the time between renewals.
func (h *Leaseholder) Interval() time.Duration { return h.config.Profile.Lease / renewalsPerLease }

// Urgent reports whether to renew at once: the state has given up on this node, or can now hold its whole profile.
func (h *Leaseholder) Urgent(view View) bool {
	node := view.Node(h.config.Node)
	return node != nil && (!node.Reachable || h.abridged.Load() && view.Format() > command.FirstFormat)
}

// Renew tries once to take or extend the lease.
func (h *Leaseholder) Renew(ctx context.Context) error {
	c := h.config
	ctx, cancel := context.WithTimeout(ctx, c.Profile.Lease/2)
	defer cancel()
	renew, err := h.plan()
	if err == nil && renew.Replaces != 0 && !renew.SameFolder(renew.Replaces) {
		// A replica that is behind may show a lease as over that has been taken again
		// since, and under format 1 the state machine would not notice.
		if err := c.Log.Sync(ctx); err != nil {
			return err
		}
		renew, err = h.plan()
	}
	if err != nil {
		return err
	}
	// Counting from the sending makes this node give up before the leader takes over.
	until := h.clock().Add(c.Profile.Lease)
	index, outcomes, err := c.Log.Submit(ctx, command.Command{Renew: renew})
	if err != nil {
		return err
	}
	// An older replica might still show attempts that were taken away before this renewal.
	if err := errors.Join(c.Log.WaitApplied(ctx, index), outcomes[0].Err()); err != nil {
		return err
	}
	h.extend(until)
	h.until.Store(&until)
	return nil
}

// Obstacle returns why the lease cannot be taken yet, as far as the local replica shows, or nil.
func (h *Leaseholder) Obstacle() error {
	_, err := h.plan()
	return err
}

// plan returns the renewal that the local replica calls for.
func (h *Leaseholder) plan() (renew *command.Renew, err error) {
	c := h.config
	renew = &command.Renew{Node: c.Node, Boot: c.Boot, Profile: c.Profile, Unseen: c.Unseen}
	renew.Profile.Stopping = h.stopping.Load()
	c.Replica.Read(func(view View) {
		renew.Profile.LowDisk = h.lowDisk.Load() && view.Format() > command.FirstFormat
		h.abridged.Store(view.Format() == command.FirstFormat)
		if view.Format() == command.FirstFormat { // which cannot say these
			renew.Profile.Grants, renew.Profile.Reserved = nil, false
			if c.Profile.Reserved {
				renew.Profile.Slots = 0
			}
		}
		node := view.Node(c.Node)
		if node == nil {
			return
		}
		renew.Replaces, renew.Renewals = node.Boot, node.Renewals
		if node.Leased && !renew.SameFolder(node.Boot) {
			err = errHeldElsewhere
		}
	})
	return renew, err
}
