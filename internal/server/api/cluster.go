package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// leaderViewWait is how long a follower waits for the leader's fuller view of the cluster.
const leaderViewWait = time.Second

func (s *Server) addCluster() {
	add(s, operation{id: "get-cluster", route: "GET /v1/cluster", role: roleViewer, summary: "Get the nodes and the changes of leader"}, s.getCluster)
	add(s, operation{
		id: "transfer-leadership", route: "POST /v1/cluster/transfer", role: roleAdmin, movesLeader: true,
		summary: "Hand leadership to another node",
	}, s.transfer)
	add(s, operation{
		id: "update-zones", route: "POST /v1/cluster/update-zones", role: roleAdmin,
		summary: "Replace the cluster's time zone rules by those of the leader's host",
	}, func(ctx context.Context, _ *struct{}) (*body[client.ZoneUpdate], error) {
		updated, err := s.requests.UpdateZones(ctx, asker(ctx))
		return answer(client.ZoneUpdate{Node: s.cluster.ID(), Updated: updated}, err)
	})
	add(s, operation{
		id: "list-notifications", route: "GET /v1/notifications", role: roleViewer,
		summary: "List the notifications that have not been delivered",
	}, s.listNotifications)
}

type clusterInput struct {
	Stale bool `query:"stale"`
}

func (s *Server) getCluster(ctx context.Context, in *clusterInput) (*body[client.Cluster], error) {
	if leader, _ := s.cluster.Leader(); leader != "" && leader != s.cluster.ID() && !in.Stale && !callOf(ctx).forwarded {
		if cluster, ok := s.leaderView(ctx, leader); ok {
			return answer(cluster, nil)
		}
	}
	return answer(s.ownView(), nil)
}

// leaderView asks the leader, which alone knows how far behind each node is.
func (s *Server) leaderView(ctx context.Context, leader string) (cluster client.Cluster, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, leaderViewWait)
	defer cancel()
	result, err := s.relay(ctx, leader, http.MethodGet, url.URL{Path: "/v1/cluster", RawQuery: "stale=true"})
	ok = err == nil && result.status == http.StatusOK && json.Unmarshal(result.body.Bytes(), &cluster) == nil
	cluster.Node = s.cluster.ID()
	return cluster, ok
}

func (s *Server) ownView() client.Cluster {
	leader, _ := s.cluster.Leader()
	cluster := client.Cluster{Leader: leader, Node: s.cluster.ID(), Nodes: []client.Node{}, Terms: []client.Term{}}
	members := s.cluster.Members()
	s.machine.Read(func(v fsm.View) {
		cluster.ID, cluster.SafeMode, cluster.Format = v.ClusterID(), v.SafeMode(), v.Format()
		for _, node := range v.Nodes() {
			shown := nodeOf(node)
			shown.Runs = runsLeftOn(v, node)
			if node.Agent != nil {
				shown.TokenExpiresAt = timeOf(orZero(v.APIToken(node.Agent.Hash)).ExpiresAt)
			}
			cluster.Nodes = append(cluster.Nodes, shown)
		}
		for _, t := range slices.Backward(v.Terms()) {
			cluster.Terms = append(cluster.Terms, client.Term{
				Leader: t.Leader, Began: t.Began.Std(), ColdStart: t.ColdStart, LateRuns: t.LateRuns, CatchUpRuns: t.CatchUpRuns,
				Missed: t.Missed, CountsKept: t.CountsKept, ContinuousRestarted: t.ContinuousRestarted,
			})
		}
	})
	for _, member := range members {
		i, known := slices.BinarySearchFunc(cluster.Nodes, member.ID, func(n client.Node, id string) int { return cmp.Compare(n.ID, id) })
		if !known {
			cluster.Nodes = slices.Insert(cluster.Nodes, i, client.Node{ID: member.ID})
		}
		node := &cluster.Nodes[i]
		node.Address, node.Role, node.Differs = member.Address, roleOf(member, leader), member.Differs
		node.HistoryNotice = s.history.Notice(member.ID)
		if member.ID == cluster.Node {
			node.Reachable = true
		} else if leader == cluster.Node {
			node.Reachable = member.Contact
		}
		if member.Contact {
			node.Lag = &member.Lag
		}
	}
	return cluster
}

func nodeOf(n *model.Node) client.Node {
	shown := client.Node{
		ID: n.ID, Role: "removed", URL: n.Profile.URL, Version: n.Profile.Version,
		Reachable: n.Reachable, Drained: n.Drained, Stopping: n.Profile.Stopping, LowDisk: n.Profile.LowDisk,
		Leased: n.Leased, Lease: workflow.Duration(n.Profile.Lease), RenewedAt: timeOf(n.RenewedAt),
		Labels: n.Profile.Labels, Runners: n.Profile.Runners, Slots: n.Profile.Slots, Running: len(n.Attempts),
		SlotsUsed: n.SlotsUsed, Format: n.Profile.Format, Reserved: n.Profile.Reserved,
	}
	if n.Agent != nil {
		shown.Role, shown.Token, shown.Folders = model.AgentRole, n.Agent.Token, n.Agent.Folders
	}
	return shown
}

// runsLeftOn looks at every live run, so it counts only for a drained node that can still be a home.
func runsLeftOn(v fsm.View, node *model.Node) (runs int) {
	if !node.Drained || !node.Leased || node.Profile.Stopping {
		return 0
	}
	for state := model.RunQueued; !state.Ended(); state++ {
		for r := range v.RunsIn(state, 0) {
			if r.Home == node.ID {
				runs++
			}
		}
	}
	return runs
}

func roleOf(member Member, leader string) string {
	switch {
	case member.ID == leader:
		return "leader"
	case member.Voter:
		return "follower"
	}
	return "worker"
}

func (s *Server) transfer(ctx context.Context, in *struct{ Body *client.TransferOptions }) (*body[client.Cluster], error) {
	to, self := orZero(in.Body).To, s.cluster.ID()
	if to == self {
		return answer(s.ownView(), nil)
	}
	if err := checkSuccessor(s.cluster.Members(), self, to); err != nil {
		return nil, err
	}
	if err := s.cluster.Transfer(ctx, to); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	for {
		leader, changed := s.cluster.Leader()
		if leader != "" && leader != self || !awaitRetry(ctx, changed) {
			return answer(s.ownView(), nil)
		}
	}
}

func checkSuccessor(members []Member, self, to string) error {
	if to == "" {
		if slices.ContainsFunc(members, func(m Member) bool { return m.ID != self && m.Voter && m.Contact }) {
			return nil
		}
		return refuse(http.StatusConflict, "no other voter is in contact with the leader, %s", self)
	}
	switch i := slices.IndexFunc(members, func(m Member) bool { return m.ID == to }); {
	case i < 0:
		return refuse(http.StatusNotFound, "there is no node %.200q", to)
	case !members[i].Voter:
		return refuse(http.StatusConflict, "node %s has no vote, so it cannot lead", to)
	case !members[i].Contact:
		return refuse(http.StatusConflict, "node %s is not in contact with the leader", to)
	}
	return nil
}

func (s *Server) listNotifications(ctx context.Context, in *Paging) (*body[client.Page[client.Notification]], error) {
	return list(s, *in, func(v fsm.View, p *pager[client.Notification]) error {
		after, err := p.afterNumber()
		if err != nil {
			return err
		}
		for d := range v.OutboxAfter(after) {
			if !p.visit(strconv.FormatUint(d.ID, 10)) {
				break
			}
			if !scopeOf(ctx).hasWorkflow(d.Workflow) {
				continue
			}
			p.add(notificationOf(d), 0)
		}
		return nil
	})
}

func notificationOf(d model.Delivery) client.Notification {
	return client.Notification{
		ID: strconv.FormatUint(d.ID, 10), Occasion: d.Occasion, Workflow: d.Workflow, Run: idOf(d.Run), Channel: channelOf(d.Destination), Text: d.Text,
		CreatedAt: d.CreatedAt.Std(), DueAt: d.DueAt.Std(), Attempts: d.Attempts, LastError: d.LastError,
	}
}

func channelOf(to workflow.Destination) string {
	switch {
	case to.Webhook != "":
		return "webhook"
	case to.Slack != "":
		return "slack"
	}
	return "email"
}
