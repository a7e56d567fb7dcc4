package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/raftnode"
)

const (
	membersPath = "/members/"
	// membershipPoll is how often a leader looks for nodes to forget, and a node with no
	// leader asks whether it is still a member.
	membershipPoll = time.Second
)

func (c cluster) AddMember(ctx context.Context, id, address string, voter bool) error {
	err := c.raft.AddMember(ctx, id, address, voter)
	if errors.Is(err, raftnode.ErrUnreachable) {
		err = fmt.Errorf("%w; start it first with `reprise server --join`", err)
	}
	return membershipError(err)
}

func (c cluster) RemoveMember(ctx context.Context, id string) error {
	return membershipError(c.raft.RemoveMember(ctx, id))
}

func membershipError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, raftnode.ErrNotLeader):
		return fmt.Errorf("%w: %w", requests.ErrNotLeader, err)
	case errors.Is(err, raftnode.ErrUnknownOutcome), errors.Is(err, raftnode.ErrClosed):
		return fmt.Errorf("%w: %w", requests.ErrUnknownOutcome, err)
	}
	return command.Refuse(command.Conflict, "%v", err).Err()
}

func (n *Node) isMember(id string) bool {
	return slices.ContainsFunc(n.raft.Members(), func(m raftnode.Member) bool { return m.ID == id })
}

// forgetRemoved is a leader's duty. A removed node stays in the state while its lease lasts,
// because until then it may still be running tasks.
func (n *Node) forgetRemoved(ctx context.Context) {
	for tick := time.Tick(membershipPoll); ; {
		var unleased []string
		n.machine.Read(func(view fsm.View) {
			for _, node := range view.Nodes() {
				if !node.Leased && !n.mayReturn(view, node) {
					unleased = append(unleased, node.ID)
				}
			}
		})
		for _, id := range slices.DeleteFunc(unleased, n.isMember) {
			_, _ = n.proposer.Propose(ctx, command.Command{Forget: &command.Forget{Node: id}}) // the next pass tries again
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// mayReturn reports whether a node is an agent whose id is still kept for it.
func (n *Node) mayReturn(view fsm.View, node *model.Node) bool {
	return node.Agent != nil && view.AgentToken(node.Agent.Hash) != nil && n.now().Sub(node.RenewedAt.Std()) < limits.AgentAbsence
}

// watchForEnd delivers the error with which the node halts: Raft's, or its removal. Raft
// just stops writing to a removed node, so one that has no leader has to ask.
func (n *Node) watchForEnd(ctx context.Context) {
	for {
		leader, changed := n.raft.Leader()
		var leaderless <-chan time.Time
		if leader == "" {
			leaderless = time.After(membershipPoll)
		}
		select {
		case <-ctx.Done():
			return
		case err := <-n.raft.Fatal():
			n.fatal <- err
			return
		case <-changed:
		case <-leaderless:
			if slices.ContainsFunc(n.raft.Members(), func(m raftnode.Member) bool { return m.Voter && n.confirmsRemoval(ctx, m.ID) }) {
				n.fatal <- fmt.Errorf("node %s has been removed from the cluster; to add it again, move %s aside and start it with --join",
					n.config.ID, n.config.DataDir)
				return
			}
		}
	}
}

// confirmsRemoval reports whether another node confirms that this one has been removed.
func (n *Node) confirmsRemoval(ctx context.Context, other string) bool {
	if other == n.config.ID {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*membershipPoll)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+other+membersPath+n.config.ID, nil)
	if err != nil {
		return false
	}
	response, err := n.raft.Transport().RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusGone
}

// serveMembership answers 410 for a node whose removal is committed. The barrier between
// the two looks rules out both a stale configuration and one that may yet be undone.
func (n *Node) serveMembership(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	if !n.isMember(id) && n.raft.Sync(r.Context()) == nil && !n.isMember(id) {
		w.WriteHeader(http.StatusGone)
	}
}
