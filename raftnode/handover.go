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

// ErrNoSuccessor means that no other voter is reachable and caught up, so leadership stays where it is.
var ErrNoSuccessor = errors.New("no other voter is reachable and caught up")

// Handover passes leadership to a voter, or with to == "" to the best placed one, and returns once
// another node leads. Only the leader can. Handing over to itself does nothing.
func (n *Node) Handover(ctx context.Context, to string) error {
	_, deposed := n.Leader()
	if n.leading() == nil {
		return ErrNotLeader
	}
	if to == n.cfg.ID {
		return nil
	}
	if s, _ := n.serverOf(to); to != "" && !s.Voter {
		return fmt.Errorf("node %.64q is not a voter of this cluster", to)
	}
	successor, err := n.chooseSuccessor(ctx, to)
	if err != nil {
		return err
	}
	err = n.await(ctx, func() raft.Future {
		return n.raft.LeadershipTransferToServer(raft.ServerID(successor), raft.ServerAddress(successor))
	})
	if errors.Is(err, raft.ErrNotLeader) {
		return ErrNotLeader
	}
	if err != nil {
		// Raft gives up after one election timeout, though a distant successor may have been told to stand by then.
		sleep.AtMost(ctx, n.cfg.Timing.quickRPC(), deposed)
		if leader, _ := n.Leader(); leader == n.cfg.ID {
			return fmt.Errorf("hand over to node %s: %w", successor, err)
		}
	}
	for { // Raft's answer means only that this node stepped down
		leader, changed := n.Leader()
		switch {
		case leader == n.cfg.ID || (leader != "" && to != "" && leader != to):
			return fmt.Errorf("node %s was elected rather than node %s", leader, successor)
		case leader != "":
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("no leader followed the handover to node %s: %w", successor, ctx.Err())
		case <-n.ctx.Done():
			return ErrClosed
		}
	}
}

// chooseSuccessor is careful because Raft refuses writes during a handover, and can wedge on one to a dead node.
// It allows a moment for contact to be made, as a term may only just have begun.
func (n *Node) chooseSuccessor(ctx context.Context, wanted string) (string, error) {
	moment, cancel := context.WithTimeout(ctx, n.cfg.Timing.Heartbeat)
	defer cancel()
	for {
		voters := slices.DeleteFunc(n.Members(), func(m Member) bool {
			return !m.Voter || m.ID == n.cfg.ID || (wanted != "" && m.ID != wanted)
		})
		slices.SortStableFunc(voters, func(a, b Member) int { return cmp.Compare(a.Lag, b.Lag) })
		for _, m := range voters {
			if m.Contact && m.MatchIndex > 0 && m.Lag <= 2*limits.ProposalsInFlight && n.canStand(ctx, m.ID) {
				return m.ID, nil
			}
		}
		switch {
		case n.leading() == nil:
			return "", ErrNotLeader
		case len(voters) > 0 && sleep.AtMost(moment, retryPause, nil):
		case wanted != "":
			return "", fmt.Errorf("cannot hand over to node %s: %w", wanted, ErrNoSuccessor)
		default:
			return "", ErrNoSuccessor
		}
	}
}

// canStand asks over a new connection, which takes up to three round trips.
func (n *Node) canStand(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Timing.quickRPC())
	defer cancel()
	other, err := n.ask(ctx, id, "")
	return err == nil && !other.CatchingUp
}
