package raftnode

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/sleep"
)

// leaderView is who this node believes to lead.
type leaderView struct {
	mu      sync.Mutex
	id      string
	changed broadcast

	lastTerm uint64 // used only by Raft's main loop
	changes  atomic.Uint64
}

func (v *leaderView) set(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.id != id {
		v.id = id
		v.changed.wake()
	}
}

func (v *leaderView) forget(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.id == id {
		v.id = ""
		v.changed.wake()
	}
}

// Leader returns the leader's id, or "" if none is known, and a channel that is closed when that changes.
func (n *Node) Leader() (id string, changed <-chan struct{}) {
	n.leader.mu.Lock()
	defer n.leader.mu.Unlock()
	return n.leader.id, n.leader.changed.next()
}

// leadership is one term in which this node leads.
type leadership struct {
	term  uint64
	noOp  uint64 // the index at which Raft opens the term
	ctx   context.Context
	leave context.CancelFunc

	mu    sync.Mutex
	links map[string]*link
}

// observe runs inside Raft's main loop, so it misses no change and a leadership exists before its first request.
// It keeps nothing for Raft to deliver.
func (n *Node) observe(o *raft.Observation) bool {
	change, ok := o.Data.(raft.LeaderObservation)
	if !ok {
		return false
	}
	id, term := string(change.LeaderID), o.Raft.CurrentTerm()
	if old := n.leadership.Swap(nil); old != nil {
		old.leave()
		n.contactChanged.raise()
	}
	if id == n.cfg.ID {
		next := &leadership{term: term, noOp: o.Raft.LastIndex() + 1, links: map[string]*link{}}
		next.ctx, next.leave = context.WithCancel(n.ctx)
		n.leadership.Store(next)
		n.elected.raise()
	}
	if id != "" && term != n.leader.lastTerm {
		n.leader.lastTerm = term
		n.leader.changes.Add(1)
		n.log.Info("leader elected", "leader", id, "term", term)
	}
	n.leader.set(id)
	n.reconnect.raise()
	return false
}

// leading returns the current leadership, or nil.
func (n *Node) leading() *leadership {
	if lead := n.leadership.Load(); lead != nil && lead.ctx.Err() == nil {
		return lead
	}
	return nil
}

func (n *Node) leadEachTerm() {
	var served *leadership
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.elected:
		}
		if lead := n.leading(); lead != nil && lead != served {
			served = lead
			awaitTerm := sync.OnceValues(func() (Term, error) { return n.openTerm(lead) })
			n.loops.Go(func() { _, _ = awaitTerm() }) // the outcome is for OnElected
			n.cfg.OnElected(lead.ctx, awaitTerm)
		}
	}
}

// openTerm commits a barrier, after which the state machine holds all earlier terms.
func (n *Node) openTerm(lead *leadership) (Term, error) {
	for {
		index, _, err := n.propose(lead.ctx, nil)
		if lead.ctx.Err() != nil {
			return Term{}, ErrNotLeader
		}
		if err == nil {
			return Term{Number: lead.term, FirstIndex: index}, nil
		}
		sleep.AtMost(lead.ctx, retryPause, nil)
	}
}

func onceTermIsOpen(onLead func(context.Context, Term)) func(context.Context, func() (Term, error)) {
	return func(ctx context.Context, awaitTerm func() (Term, error)) {
		if term, err := awaitTerm(); err == nil && onLead != nil {
			onLead(ctx, term)
		}
	}
}

func (n *Node) linkTo(peer string, term uint64) (*link, error) {
	lead := n.leading()
	if lead == nil || lead.term != term {
		return nil, ErrNotLeader
	}
	lead.mu.Lock()
	defer lead.mu.Unlock()
	l := lead.links[peer]
	if l == nil {
		l = &link{node: n, ctx: lead.ctx, term: term, noOp: lead.noOp, peer: peer, news: newSignal(), opened: time.Now()}
		lead.links[peer] = l
		go l.announceCommits()
		go l.watchProcess()
	}
	return l, nil
}

// link returns nil if nothing has been sent to the peer, or this node does not lead.
func (lead *leadership) link(peer string) *link {
	if lead == nil {
		return nil
	}
	lead.mu.Lock()
	defer lead.mu.Unlock()
	return lead.links[peer]
}

func (lead *leadership) allLinks() []*link {
	if lead == nil {
		return nil
	}
	lead.mu.Lock()
	defer lead.mu.Unlock()
	return slices.Collect(maps.Values(lead.links))
}

func (n *Node) announceCommit() {
	for _, l := range n.leading().allLinks() {
		l.news.raise()
	}
}

// Contact reports whether this node leads and a request to the peer succeeded in this term, within the
// heartbeat timeout, with none failing since. A leader is always in contact with itself.
func (n *Node) Contact(peer string) (reachable bool) {
	lead := n.leading()
	if lead != nil && peer == n.cfg.ID {
		return true
	}
	l := lead.link(peer)
	return l != nil && l.inContact()
}

// ContactChanged holds a signal, for one reader, whenever an answer of [Node.Contact] may have changed.
func (n *Node) ContactChanged() <-chan struct{} { return n.contactChanged }

// CommitOffered returns the highest commit index that this leader may have delivered to the peer so far in this
// term. Where nothing can be ruled out, which is for the node itself and when it does not lead, it is the largest uint64.
func (n *Node) CommitOffered(peer string) uint64 {
	lead := n.leading()
	if lead == nil || peer == n.cfg.ID {
		return math.MaxUint64
	}
	if l := lead.link(peer); l != nil {
		return l.commitOffered()
	}
	return 0
}
