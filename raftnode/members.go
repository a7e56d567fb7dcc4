package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// Member is one node of the cluster.
type Member struct {
	ID      string
	Address string
	// Voter is false for a worker, and for a new voter until it has caught up.
	Voter  bool
	Leader bool

	// Only the leader knows the rest.

	Contact    bool
	MatchIndex uint64
	// Lag is the number of the leader's entries that the member has not acknowledged.
	Lag uint64
}

// Members returns the latest membership known to this node, ordered by id. It is empty until the node is in a cluster.
func (n *Node) Members() []Member {
	leader, _ := n.Leader()
	lead := n.leading()
	var members []Member
	for _, s := range n.servers() {
		m := Member{ID: s.ID, Address: s.Address, Voter: s.Voter, Leader: s.ID == leader}
		if dialled := n.addressesOf(s.ID); len(dialled) > 0 {
			m.Address = dialled[0]
		}
		if s.ID == n.cfg.ID {
			m.Address = n.cfg.Advertise
		}
		if lead != nil {
			last := n.raft.LastIndex()
			if l := lead.link(s.ID); l != nil {
				m.Contact, m.MatchIndex = l.inContact(), l.matchIndex()
			} else if s.ID == n.cfg.ID {
				m.Contact, m.MatchIndex = true, last
			}
			m.Lag = last - min(last, m.MatchIndex)
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

func (n *Node) servers() []server { return serversOf(n.raft.GetConfiguration().Configuration()) }

func serversOf(c raft.Configuration) []server {
	servers := make([]server, len(c.Servers))
	for i, s := range c.Servers {
		servers[i] = server{ID: string(s.ID), Address: string(s.Address), Voter: s.Suffrage == raft.Voter}
	}
	return servers
}

func findServer(servers []server, id string) (server, bool) {
	if i := slices.IndexFunc(servers, func(s server) bool { return s.ID == id }); i >= 0 {
		return servers[i], true
	}
	return server{}, false
}

func (n *Node) serverOf(id string) (server, bool) { return findServer(n.servers(), id) }

func votersOf(servers []server) []string {
	var ids []string
	for _, s := range servers {
		if s.Voter {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// AddMember adds a running node that was opened with Join, or changes a member's address or vote. Only the leader can.
// A voter is added without a vote and promoted once it has caught up, so a call that fails may leave it
// a non-voter. Repeating a call is harmless.
func (n *Node) AddMember(ctx context.Context, id, address string, voter bool) error {
	if err := errors.Join(checkID(id), checkAddress(id, address)); err != nil {
		return err
	}
	lead := n.leading()
	if lead == nil {
		return ErrNotLeader
	}
	current, isMember := n.serverOf(id)
	moves := !isMember || current.Address != address
	// A member that stays where it is may be down, as when it is made a worker.
	if err := n.checkNewcomer(ctx, id, address, isMember); err != nil && (moves || errors.As(err, new(outdatedError))) {
		return err
	}
	if moves {
		if err := n.storeOwnAddress(ctx); err != nil {
			return err
		}
		if err := n.storeAddress(ctx, id, address); err != nil {
			return err
		}
	}
	switch {
	case voter && !current.Voter:
		if err := n.awaitCaughtUp(ctx, lead, id); err != nil {
			return err
		}
		return n.reconfigure(ctx, func() raft.Future { return n.raft.AddVoter(raft.ServerID(id), raft.ServerAddress(address), 0, 0) })
	case !voter && current.Voter:
		if err := n.prepareToLose(ctx, id); err != nil {
			return err
		}
		return n.reconfigure(ctx, func() raft.Future { return n.raft.DemoteVoter(raft.ServerID(id), 0, 0) })
	}
	return n.confirmMembers(ctx)
}

// confirmMembers commits a barrier, because the latest membership, which needed no change, may itself be uncommitted.
func (n *Node) confirmMembers(ctx context.Context) error {
	_, _, err := n.propose(ctx, nil)
	return err
}

// checkNewcomer keeps a mistyped address, or a node of another cluster, out of the configuration.
func (n *Node) checkNewcomer(ctx context.Context, id, address string, isMember bool) error {
	servers := n.servers()
	if !isMember && len(servers) >= limits.Members {
		return fmt.Errorf("the cluster has reached its limit of %d members", limits.Members)
	}
	for _, s := range servers {
		if s.ID != id && s.Address == address {
			return fmt.Errorf("address %s belongs to member %s", address, s.ID)
		}
	}
	if id == n.cfg.ID && address != n.cfg.Advertise {
		return fmt.Errorf("node %s is the leader, at %s: a new node needs an id of its own", id, n.cfg.Advertise)
	}
	_, err := n.askAt(ctx, id, address)
	if listed := n.cfg.Peers[id]; err != nil && listed != "" && listed != address { // this node may have its own route there
		if other, listedErr := n.askAt(ctx, id, listed); listedErr == nil && other.Address == address {
			return nil
		}
	}
	if outdated, is := errors.AsType[outdatedError](err); is {
		return outdated // which is not for want of starting it
	}
	return err
}

func (n *Node) reconfigure(ctx context.Context, change func() raft.Future) error {
	if err := n.await(ctx, change); err != nil {
		return classify(err)
	}
	return nil
}

func (n *Node) awaitCaughtUp(ctx context.Context, lead *leadership, id string) error {
	for target := n.raft.CommitIndex(); ; {
		if l := lead.link(id); l != nil && l.matchIndex() >= target {
			if other, err := n.ask(ctx, id, ""); err == nil && !other.CatchingUp {
				return nil
			}
		}
		if !sleep.AtMost(ctx, 4*retryPause, nil) {
			return fmt.Errorf("node %s was added without a vote, and has not caught up yet: %w", id, ctx.Err())
		}
		if lead.ctx.Err() != nil {
			return ErrNotLeader
		}
	}
}

// RemoveMember removes a node; removing a stranger does nothing. Only the leader can. Asked to remove itself,
// the leader hands over and returns [ErrNotLeader], so that the caller asks its successor.
func (n *Node) RemoveMember(ctx context.Context, id string) error {
	if n.leading() == nil {
		return ErrNotLeader
	}
	current, isMember := n.serverOf(id)
	if !isMember {
		return n.confirmMembers(ctx)
	}
	if current.Voter {
		if err := n.prepareToLose(ctx, id); err != nil {
			return err
		}
	}
	n.membersMu.Lock()
	defer n.membersMu.Unlock()
	return n.reconfigure(ctx, func() raft.Future { return n.raft.RemoveServer(raft.ServerID(id), 0, 0) })
}

// prepareToLose refuses to take away a vote that the quorum depends on.
func (n *Node) prepareToLose(ctx context.Context, id string) error {
	rest := slices.DeleteFunc(votersOf(n.servers()), func(voter string) bool { return voter == id })
	if len(rest) == 0 {
		return fmt.Errorf("node %s is the only voter", id)
	}
	answers, _ := n.askAll(ctx, rest, "") // only the count matters
	if len(answers) <= len(rest)/2 {
		return fmt.Errorf("without node %s only %d of %d voters would be reachable, which is no quorum", id, len(answers), len(rest))
	}
	if id != n.cfg.ID {
		return nil
	}
	if err := n.Handover(ctx, ""); err != nil {
		return err
	}
	return ErrNotLeader
}
