package reconciler

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const leaseLength = 30 * time.Second

// leaseBench is a leader's replica and that of node n1, which follows only when it is asked to.
type leaseBench struct {
	t             *testing.T
	now           time.Time
	entries       [][]byte
	leader, local *fsm.Machine
	applied       uint64
	// commitTakes is how long a Submit lasts, and deaf keeps the log from n1.
	commitTakes time.Duration
	deaf        bool
	// tasksRunUntil is what the leaseholder last told the runner.
	tasksRunUntil time.Time
}

func newLeaseBench(t *testing.T) *leaseBench {
	return &leaseBench{t: t, now: time.Unix(1_800_000_000, 0), leader: fsm.New(), local: fsm.New()}
}

func (b *leaseBench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *leaseBench) commit(c command.Command) []command.Outcome {
	encoded, err := c.Encode()
	b.must(err)
	entry, err := command.Join(1, model.TimeOf(b.now), []command.Encoded{encoded})
	b.must(err)
	b.entries = append(b.entries, entry)
	outcomes, err := b.leader.Apply(uint64(len(b.entries)), entry)
	b.must(err)
	return outcomes
}

func (b *leaseBench) Submit(_ context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	b.now = b.now.Add(b.commitTakes)
	outcomes := b.commit(commands[0])
	return uint64(len(b.entries)), outcomes, nil
}

func (b *leaseBench) WaitApplied(_ context.Context, index uint64) error {
	if b.deaf {
		return context.DeadlineExceeded
	}
	for ; b.applied < index; b.applied++ {
		_, err := b.local.Apply(b.applied+1, b.entries[b.applied])
		b.must(err)
	}
	return nil
}

func (b *leaseBench) Sync(ctx context.Context) error {
	return b.WaitApplied(ctx, uint64(len(b.entries)))
}

func (b *leaseBench) boot(boot model.Boot, unseen uint64) *Leaseholder {
	config := &Config{Node: "n1", Boot: boot, Unseen: unseen, Profile: model.Profile{Slots: 1, Lease: leaseLength}, Replica: ReplicaOf(b.local), Log: b}
	return NewLeaseholder(config, func() time.Time { return b.now }, func(until time.Time) { b.tasksRunUntil = until })
}

// grant commits a renewal by another boot of n1.
func (b *leaseBench) grant(boot model.Boot) {
	b.must(b.commit(command.Command{Renew: &command.Renew{Node: "n1", Boot: boot, Profile: model.Profile{Lease: leaseLength}}})[0].Err())
}

func (b *leaseBench) expire() {
	b.must(b.commit(command.Command{Expire: &command.Expire{Node: "n1", Renewals: b.record().Renewals}})[0].Err())
}

func (b *leaseBench) record() (node model.Node) {
	b.leader.Read(func(view fsm.View) { node = *view.Node("n1") })
	return node
}

func (b *leaseBench) wantNoLease(h *Leaseholder) {
	b.t.Helper()
	if err := h.Renew(b.t.Context()); err == nil || h.Valid() || !b.tasksRunUntil.IsZero() {
		b.t.Fatalf("the renewal gave %v; valid: %t; tasks run until %s", err, h.Valid(), b.tasksRunUntil)
	}
}

func TestALeaseLastsItsLengthFromTheSending(t *testing.T) {
	b := newLeaseBench(t)
	h, end := b.boot(model.NewBoot(1, 1), 0), b.now.Add(leaseLength)
	if h.Valid() {
		t.Error("the lease is valid before any renewal")
	}
	b.commitTakes = 10 * time.Second
	b.must(h.Renew(t.Context()))
	if !b.tasksRunUntil.Equal(end) {
		t.Errorf("tasks may run until %s, want %s", b.tasksRunUntil, end)
	}
	b.now = end.Add(-time.Millisecond)
	if !h.Valid() {
		t.Error("the lease ends early")
	}
	b.now = end
	if h.Valid() {
		t.Error("the lease outlasts its length")
	}
	if most := leaseLength / 3; h.Interval() > most {
		t.Errorf("renewals are %s apart, which leaves too little of the lease for an election", h.Interval())
	}
}

func TestARenewalCountsOnlyOnceTheReplicaHasIt(t *testing.T) {
	b := newLeaseBench(t)
	b.deaf = true
	b.wantNoLease(b.boot(model.NewBoot(1, 1), 0))
}

func TestARefusedRenewalGivesNoLease(t *testing.T) {
	b := newLeaseBench(t)
	b.grant(model.NewBoot(1, 1)) // which the local replica does not show yet
	b.wantNoLease(b.boot(model.NewBoot(1, 2), 0))
}

func TestANodeThatWasGivenUpIsReachableAfterOneRenewal(t *testing.T) {
	b := newLeaseBench(t)
	h := b.boot(model.NewBoot(1, 1), 0)
	givenUp := func() (yes bool) {
		b.must(b.Sync(t.Context()))
		b.local.Read(func(view fsm.View) { yes = h.Urgent(ViewOf(view)) })
		return yes
	}
	b.must(h.Renew(t.Context()))
	b.commit(command.Command{LoseContact: &command.LoseContact{Node: "n1", Renewals: b.record().Renewals}})
	if !givenUp() {
		t.Error("the node does not notice that it was given up")
	}
	b.must(h.Renew(t.Context()))
	if givenUp() {
		t.Error("the node is still given up")
	}
}

// The bench is at format 1, where the state machine lets any boot replace another.
func TestOnlyABootOnTheSameFolderTakesOverALiveLease(t *testing.T) {
	const unmarked = model.Boot(0x9e3779b97f4a7c15)
	for name, c := range map[string]struct {
		earlier model.Boot
		unseen  uint64
		waits   bool
	}{
		"the same folder":                    {model.NewBoot(1, 1), 7, false},
		"the same folder, still catching up": {model.NewBoot(1, 1), 0, false},
		"an empty folder":                    {model.NewBoot(2, 1), 0, true},
		"a copy":                             {model.NewBoot(2, 1), 7, true},
		"a whole log after an unmarked boot": {unmarked, 7, false},
		"no log after an unmarked boot":      {unmarked, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newLeaseBench(t)
			b.grant(c.earlier)
			b.must(b.Sync(t.Context()))
			h := b.boot(model.NewBoot(1, 2), c.unseen)
			if c.waits {
				b.wantNoLease(h)
				if len(b.entries) != 1 {
					t.Error("it writes to the log while it waits")
				}
				b.expire()
				b.must(b.Sync(t.Context()))
			}
			b.must(h.Renew(t.Context()))
			if !h.Valid() {
				t.Error("it has no lease")
			}
		})
	}
}

func TestAnOldExpiryInTheReplicaDoesNotEndTheWait(t *testing.T) {
	b, earlier := newLeaseBench(t), model.NewBoot(1, 1)
	b.grant(earlier)
	b.expire()
	b.must(b.Sync(t.Context()))
	b.grant(earlier)
	h := b.boot(model.NewBoot(2, 1), 0)
	b.deaf = true
	b.wantNoLease(h)
	b.deaf = false
	if err := h.Renew(t.Context()); !errors.Is(err, errHeldElsewhere) || b.record().Boot != earlier {
		t.Errorf("the renewal gave %v, and boot %x holds the lease", err, b.record().Boot)
	}
}

func TestAStoppingNodeSaysSoInItsRenewal(t *testing.T) {
	b := newLeaseBench(t)
	l := &lease{holder: b.boot(model.NewBoot(1, 1), 0)}
	l.announceStop()
	b.must(l.holder.Renew(t.Context()))
	if !b.record().Profile.Stopping {
		t.Error("the state does not show the node as stopping")
	}
}
