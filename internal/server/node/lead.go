package node

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/outbox"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/raftnode"
	"github.com/reprise/reprise/scheduler"
)

const successorPoll = 100 * time.Millisecond

// lead serves one term as leader.
func (n *Node) lead(ctx context.Context, awaitTerm func() (raftnode.Term, error)) {
	if !n.awaitWiring(ctx) {
		return
	}
	n.proposer.ServeTerm(ctx, awaitTerm, func(term raftnode.Term) {
		var duties sync.WaitGroup
		defer duties.Wait()
		service := agents.New(agents.Config{Machine: n.machine, Log: n.proposer, FirstIndex: term.FirstIndex, IsMember: n.isMember, Clock: time.Now})
		n.agents.Store(service)
		defer n.agents.CompareAndSwap(service, nil)
		duties.Go(func() { service.Run(ctx) })
		duties.Go(func() { n.forgetRemoved(ctx) })
		duties.Go(func() { n.raiseFormat(ctx) })
		duties.Go(func() { n.history.Lead(ctx, n.proposer, n.now) })
		duties.Go(func() { n.keepBackingUp(ctx) })
		duties.Go(func() { n.replicas.Run(ctx) })
		duties.Go(func() {
			(&outbox.Dispatcher{Machine: n.machine, Log: n.proposer, Sender: n.runner.Notifier(), Clock: n.now, Logger: n.logger}).Run(ctx)
		})

		// A stopping node fires nothing: with no successor, the restore rules should judge that time.
		firing, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(n.serving, stop)()
		if n.serving.Err() == nil {
			loop := scheduler.New(n.machine, peers{n.raft, service, term}, n.logger)
			n.scheduler.Store(loop)
			loop.Run(firing, n.proposer, n.now, n.raft.ContactChanged())
			n.scheduler.CompareAndSwap(loop, nil)
		}
		for ctx.Err() == nil && !n.handOver(ctx) {
			_ = sleep.For(ctx, successorPoll)
		}
	})
}

// handOver passes leadership to a voter that is not stopping too, and reports whether it has.
func (n *Node) handOver(ctx context.Context) bool {
	var staying []string
	members := n.raft.Members()
	n.machine.Read(func(view fsm.View) {
		for _, member := range members {
			if node := view.Node(member.ID); node != nil && node.Reachable && !node.Profile.Stopping {
				staying = append(staying, member.ID)
			}
		}
	})
	_, err := n.raft.HandoverAmong(ctx, staying)
	return err == nil
}

// peers is what is known of the other servers, and of the agents, in one term.
type peers struct {
	raft   *raftnode.Node
	agents *agents.Service
	term   raftnode.Term
}

func (p peers) InContact(node string) bool { return p.agents.InContact(node) || p.raft.Contact(node) }

// Unseen cannot speak for what earlier leaders told the node.
func (p peers) Unseen(node string) uint64 {
	offered := max(p.raft.CommitOffered(node), p.agents.Offered(node))
	if offered == math.MaxUint64 {
		return 0
	}
	return max(offered+1, p.term.FirstIndex)
}
