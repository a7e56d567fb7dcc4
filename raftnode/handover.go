package raftnode

import (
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
	switch s, _ := n.serverOf(to); {
	case n.leading() == nil:
		return ErrNotLeader
	case to == "":
		_, err := n.HandoverAmong(ctx, votersOf(n.servers()))
		return err
	case to == n.cfg.ID:
		return nil
	case !s.Voter:
		return fmt.Errorf("node %.64q is not a voter of this cluster", to)
	}
	leader, err := n.HandoverAmong(ctx, []string{to})
	switch {
	case errors.Is(err, ErrNoSuccessor):
		return fmt.Errorf("cannot hand over to node %s: %w", to, err)
	case err == nil && leader != to:
		return fmt.Errorf("node %s was elected rather than node %s", leader, to)
	}
	return err
}

// HandoverAmong offers leadership to the best placed of these voters, and returns the other node that then leads.
func (n *Node) HandoverAmong(ctx context.Context, candidates []string) (string, error) {
	_, deposed := n.Leader()
	successor, err := n.chooseSuccessor(ctx, candidates)
	if err != nil {
		return "", err
	}
	err = n.await(ctx, func() raft.Future {
		return n.raft.LeadershipTransferToServer(raft.ServerID(successor), raft.ServerAddress(successor))
	})
	if errors.Is(err, raft.ErrNotLeader) {
		return "", ErrNotLeader
	}
	if err != nil {
		// Raft gives up after one election timeout, though a distant successor may have been told to stand by then.
		sleep.AtMost(ctx, n.cfg.Timing.quickRPC(), deposed)
		if leader, _ := n.Leader(); leader == n.cfg.ID {
			return "", fmt.Errorf("hand over to node %s: %w", successor, err)
		}
	}
	for { // Raft's answer means only that this node stepped down
		leader, changed := n.Leader()
		switch {
		case leader == n.cfg.ID:
			return "", fmt.Errorf("node %s was elected rather than node %s", leader, successor)
		case leader != "":
			return leader, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", fmt.Errorf("no leader followed the handover to node %s: %w", successor, ctx.Err())
		case <-n.ctx.Done():
			return "", ErrClosed
		}
	}
}

// chooseSuccessor is careful because Raft refuses writes during a handover, and can wedge on one to a dead node.
// It asks all at once, since one may have just frozen, and takes the first that answers.
// It allows a moment for contact to be made, as a term may only just have begun.
func (n *Node) chooseSuccessor(ctx context.Context, candidates []string) (string, error) {
	moment, cancel := context.WithTimeout(ctx, n.cfg.Timing.Heartbeat)
	defer cancel()
	for {
		voters := slices.DeleteFunc(n.Members(), func(m Member) bool {
			return !m.Voter || m.ID == n.cfg.ID || !slices.Contains(candidates, m.ID)
		})
		answers := make(chan string, len(voters))
		for _, m := range voters {
			go func() {
				if n.canStand(ctx, m) {
					answers <- m.ID
				} else {
					answers <- ""
				}
			}()
		}
		for range voters {
			if id := <-answers; id != "" {
				return id, nil
			}
		}
		if n.leading() == nil {
			return "", ErrNotLeader
		}
		if len(voters) == 0 || !sleep.AtMost(moment, retryPause, nil) {
			return "", ErrNoSuccessor
		}
	}
}

// canStand asks over a new connection, which takes up to three round trips.
func (n *Node) canStand(ctx context.Context, m Member) bool {
	if !m.Contact || m.MatchIndex == 0 || m.Lag > 2*limits.ProposalsInFlight {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Timing.quickRPC())
	defer cancel()
	other, err := n.ask(ctx, m.ID, "")
	return err == nil && !other.CatchingUp
}
