package raftnode

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/sleep"
)

// A failover asks for an opinion, a vote, an append and a greeting in turn, between nodes that otherwise never speak.
// A new connection for each would take three round trips, so voters keep them open. Builds of the first format do not.

const statusPath = "/.raftnode/status"

// keepConnected uses a connection of each kind to each other voter, now and then and whenever one may be missing.
func (n *Node) keepConnected() {
	for n.ctx.Err() == nil {
		voters := votersOf(n.servers())
		leader, _ := n.Leader()
		following := leader != "" && leader != n.cfg.ID // or else the connections are in use, and a heartbeat must not wait for a new one
		if following && n.folder.identity().Format > firstFormat && slices.Contains(voters, n.cfg.ID) {
			for _, id := range voters {
				if id != n.cfg.ID {
					n.loops.Go(func() { n.connectTo(id) })
				}
			}
		}
		// This outlasts a round trip. Rounds that overlap need more connections, and each new one starts a round on the peer.
		sleep.AtMost(n.ctx, n.cfg.Timing.Heartbeat, nil)
		sleep.AtMost(n.ctx, n.cfg.Timing.rewarm(), n.reconnect)
	}
}

// connectTo ignores failures, since the real requests dial for themselves.
func (n *Node) connectTo(id string) {
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timing.bulkRPC())
	defer cancel()
	// HTTP comes first because a node with no cluster refuses it, and would take a connection for Raft as an invitation.
	if _, err := n.askOverHTTP(ctx, id, ""); err != nil {
		return
	}
	// A vote must not wait for a pre-vote's connection, nor the news of a commit for a heartbeat's.
	for _, lane := range []*raft.NetworkTransport{n.transport.quick, n.transport.quick, n.transport.appends} {
		n.loops.Go(func() {
			outdated := raft.AppendEntriesRequest{RPCHeader: n.transport.header()} // its term is zero, so it changes nothing
			_ = pastStaleConns(func() error {
				return lane.AppendEntries(raft.ServerID(id), raft.ServerAddress(id), &outdated, &raft.AppendEntriesResponse{})
			})
		})
	}
}

func (n *Node) askOverHTTP(ctx context.Context, id, suspect string) (*status, error) {
	body, err := n.request(ctx, id, statusPath+"?suspect="+url.QueryEscape(suspect))
	if err != nil {
		return nil, err
	}
	var answer status
	return &answer, json.Unmarshal(body, &answer)
}

func (n *Node) serveStatus(w http.ResponseWriter, r *http.Request) {
	_ = json.NewEncoder(w).Encode(n.status(r.FormValue("suspect"))) // the asker counts a broken answer as none
}
