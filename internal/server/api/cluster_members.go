package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// archivePoll is how often a removal asks whether the archive has been copied.
const archivePoll = 100 * time.Millisecond

// Membership changes the Raft configuration. It is called on the leader, and its errors are
// like those of requests.Service.
type Membership interface {
	// AddMember adds a node that waits to join, or changes a member's address or vote.
	AddMember(ctx context.Context, id, address string, voter bool) error
	// RemoveMember refuses to take away a vote that the quorum depends on.
	RemoveMember(ctx context.Context, id string) error
}

// NodePath names a node in a route.
type NodePath struct {
	Node string `path:"node"`
}

type joinInput struct {
	NodePath
	Body client.JoinRequest
}

type removeInput struct {
	NodePath
	Force bool `query:"force" doc:"Remove it even while tasks execute on it, or if it is down and may have the only whole archive of runs."`
}

func (s *Server) addMembers() {
	add(s, operation{
		id: "join-node", route: "PUT /v1/cluster/nodes/{node}", role: roleAdmin, movesLeader: true,
		summary: "Add a node, or change its address or vote",
	}, s.join)
	add(s, operation{
		id: "remove-node", route: "DELETE /v1/cluster/nodes/{node}", role: roleAdmin, movesLeader: true, summary: "Remove a node",
	}, s.remove)
	add(s, operation{id: "drain-node", route: "POST /v1/cluster/nodes/{node}/drain", role: roleAdmin, summary: "Give a node no new runs"},
		func(ctx context.Context, in *NodePath) (*body[client.Cluster], error) {
			return s.changeCluster(ctx, command.Command{Drain: &command.Drain{Node: in.Node, Drained: true}})
		})
	add(s, operation{id: "undrain-node", route: "POST /v1/cluster/nodes/{node}/undrain", role: roleAdmin, summary: "Give a node new runs again"},
		func(ctx context.Context, in *NodePath) (*body[client.Cluster], error) {
			return s.changeCluster(ctx, command.Command{Drain: &command.Drain{Node: in.Node}})
		})
	add(s, operation{id: "set-safe-mode", route: "PUT /v1/cluster/safe-mode", role: roleAdmin, summary: "Turn safe mode on or off"},
		func(ctx context.Context, in *struct{ Body client.SafeModeRequest }) (*body[client.Cluster], error) {
			return s.changeCluster(ctx, command.Command{SafeMode: &command.SafeMode{On: in.Body.On}})
		})
}

func (s *Server) changeCluster(ctx context.Context, c command.Command) (*body[client.Cluster], error) {
	_, err := s.requests.Do(ctx, asker(ctx), c)
	return answer(s.ownView(), err)
}

func (s *Server) isMember(id string) bool {
	return slices.ContainsFunc(s.cluster.Members(), func(m Member) bool { return m.ID == id })
}

// recordOf returns a copy of what the state holds of a node, which is zero for a stranger.
func (s *Server) recordOf(id string) (node model.Node) {
	s.machine.Read(func(v fsm.View) { node = orZero(v.Node(id)) })
	return node
}

// setDrained is a step of a request, and so does not use up the request's key.
func (s *Server) setDrained(ctx context.Context, id string, drained bool) error {
	_, err := s.requests.Do(ctx, requests.Caller{By: asker(ctx).By}, command.Command{Drain: &command.Drain{Node: id, Drained: drained}})
	if refused, ok := errors.AsType[*command.Refusal](err); ok && refused.Code == command.NotFound {
		return nil // it holds no lease, and so gets no work either way
	}
	return err
}

func (s *Server) join(ctx context.Context, in *joinInput) (*body[client.Cluster], error) {
	if s.recordOf(in.Node).Agent != nil {
		return nil, refuse(http.StatusConflict, "%s is the id of an agent, which needs no join; a server must have another", in.Node)
	}
	// A node of this id may have been drained for its removal, and not be forgotten yet.
	if !s.isMember(in.Node) && s.recordOf(in.Node).Drained {
		if err := s.setDrained(ctx, in.Node, false); err != nil {
			return nil, err
		}
	}
	addMember := func() error { return s.cluster.AddMember(ctx, in.Node, in.Body.Address, !in.Body.Worker) }
	var err error
	if in.Body.Worker {
		err = s.keepingHistory(ctx, in.Node, addMember)
	} else {
		err = addMember()
	}
	return answer(s.ownView(), err)
}

// keepingHistory makes a change that may take a node's vote once the history can do without that node, since
// archives are copied only from voters. A leader that is to leave only hands over, and its successor then comes here.
func (s *Server) keepingHistory(ctx context.Context, node string, change func() error) error {
	if !slices.ContainsFunc(s.cluster.Members(), func(m Member) bool { return m.ID == node && m.Voter }) {
		return change()
	}
	s.losingVoter.Lock()
	defer s.losingVoter.Unlock()
	for deadline := time.Now().Add(limits.QuorumWait); node != s.cluster.ID() && !s.history.CanSpare(ctx, node); {
		if time.Now().After(deadline) || sleep.For(ctx, archivePoll) != nil {
			return refuse(http.StatusConflict, "no voter but %s may have the whole archive of runs; try again when `reprise cluster status` shows "+
				"that one has copied it, or, if %[1]s is lost for good, use `reprise cluster remove %[1]s --force`", node)
		}
	}
	return change()
}

func (s *Server) remove(ctx context.Context, in *removeInput) (*body[client.Cluster], error) {
	before := s.recordOf(in.Node)
	if !s.isMember(in.Node) && before.ID == "" {
		return nil, refuse(http.StatusNotFound, "there is no node %.200q", in.Node)
	}
	if before.Agent != nil && before.Leased {
		return nil, refuse(http.StatusConflict, "agent %s holds a lease; stop it or revoke token %s, and wait until that is over", in.Node, before.Agent.Token)
	} else if before.Agent != nil {
		return s.changeCluster(ctx, command.Command{Forget: &command.Forget{Node: in.Node}})
	}
	// Draining first keeps a task from being assigned as the node leaves. A leader leaves that to its successor, which may have to undo it.
	if in.Node != s.cluster.ID() {
		if err := s.setDrained(ctx, in.Node, true); err != nil {
			return nil, err
		}
	}
	removeMember := func() error { return s.cluster.RemoveMember(ctx, in.Node) }
	var err error
	switch node := s.recordOf(in.Node); {
	case node.Reachable && node.SlotsUsed > 0 && !in.Force:
		err = refuse(http.StatusConflict, "tasks are executing on node %s; use `reprise cluster drain %[1]s --wait` first, or --force to interrupt them", in.Node)
	case !node.Reachable && in.Force:
		err = removeMember()
	default:
		err = s.keepingHistory(ctx, in.Node, removeMember)
	}
	if err != nil && !before.Drained && s.isMember(in.Node) && !errors.Is(err, requests.ErrNotLeader) {
		err = errors.Join(err, s.setDrained(ctx, in.Node, false))
	}
	return answer(s.ownView(), err)
}
