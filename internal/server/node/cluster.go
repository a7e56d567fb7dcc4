package node

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/api"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/raftnode"
)

// cluster is the node as the API and the history see it.
type cluster struct{ *Node }

func (c cluster) ID() string                        { return c.config.ID }
func (c cluster) Leader() (string, <-chan struct{}) { return c.raft.Leader() }
func (c cluster) Sync(ctx context.Context) error    { return c.raft.Sync(ctx) }
func (c cluster) Transport() http.RoundTripper      { return c }

// RoundTrip lets the requests that are passed on for agents share their connections.
func (c cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, protocol.Prefix) {
		return c.raft.SharedTransport().RoundTrip(r)
	}
	return c.raft.Transport().RoundTrip(r)
}

func (c cluster) Members() []api.Member {
	var members []api.Member
	for _, m := range c.raft.Members() {
		members = append(members, api.Member{
			ID: m.ID, Address: m.Address, Voter: m.Voter, Contact: m.Contact, Lag: m.Lag, Differs: c.replicas.Differs(m.ID),
		})
	}
	return members
}

func (c cluster) Voters() (ids []string) {
	for _, m := range c.raft.Members() {
		if m.Voter {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// Ready takes the node's own renewal, applied here, as the proof that it has caught up.
func (n *Node) Ready() error {
	if n.serving.Err() != nil {
		return errors.New("the node is stopping")
	}
	if leader, _ := n.raft.Leader(); leader == "" {
		return errors.New("there is no leader")
	}
	if loop := n.scheduler.Load(); loop != nil {
		if err := loop.Stalled(); err != nil {
			return err
		}
	}
	if err := n.executor.LeaseObstacle(); err != nil {
		return fmt.Errorf("it waits until its earlier lease is over: %w", err)
	}
	caughtUp := n.executor.Leased()
	n.machine.Read(func(view fsm.View) {
		node := view.Node(n.config.ID)
		caughtUp = caughtUp && node != nil && node.Reachable
	})
	if !caughtUp {
		return errors.New("the node has not caught up with the leader")
	}
	return nil
}

func (c cluster) Transfer(ctx context.Context, to string) error {
	err := c.raft.Handover(ctx, to)
	switch leader, _ := c.raft.Leader(); {
	case err == nil:
		return nil
	case errors.Is(err, raftnode.ErrNotLeader):
		return fmt.Errorf("%w: %w", requests.ErrNotLeader, err)
	case leader != c.config.ID:
		return command.Refuse(command.Conflict, "%v", err).Err()
	default:
		return command.Refuse(command.Conflict, "leadership stays with %s: %v", c.config.ID, err).Err()
	}
}
