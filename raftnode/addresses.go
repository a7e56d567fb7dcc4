package raftnode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/sleep"
)

// A peer can have two addresses: the one listed in Config.Peers and the one that the cluster stores. Either may be the
// newer. The listed one holds alone until the peer is known to have moved, since it may be a route that only this node
// has. From then on the stored one comes first. An address that the peer has left is not dialled, since an earlier node
// of that id may be there, unless this node has moved too: the whole cluster may have gone back to where it was.

const movedPath = "/.raftnode/moved"

// addressBook is what a node has learned of its peers' addresses since it was opened.
type addressBook struct {
	selfMoved bool // the node was opened at another address than the stored one

	mu    sync.Mutex
	peers map[string]peerAddress
}

type peerAddress struct {
	stored string
	moved  bool
	left   []string // addresses that were stored earlier
	// listedAnswered means that the listed address answered when the stored one did not.
	listedAnswered bool
}

func (b *addressBook) update(id string, change func(*peerAddress)) peerAddress {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.peers == nil {
		b.peers = map[string]peerAddress{}
	}
	peer := b.peers[id]
	change(&peer)
	b.peers[id] = peer
	return peer
}

// note records a member's stored address. It has moved if that differs from the last one noted, or from its first.
func (b *addressBook) note(s server, founders []founder) peerAddress {
	return b.update(s.ID, func(peer *peerAddress) {
		leave := func(address string) {
			if address != "" && address != s.Address && !slices.Contains(peer.left, address) {
				peer.left, peer.moved = append(peer.left, address), true
			}
		}
		leave(peer.stored)
		if i := founderIndex(founders, s.ID); i >= 0 {
			leave(founders[i].Address)
		}
		if peer.stored != s.Address {
			peer.stored, peer.listedAnswered = s.Address, false
		}
	})
}

func founderIndex(founders []founder, id string) int {
	return slices.IndexFunc(founders, func(f founder) bool { return f.ID == id })
}

// storedServer returns a node's place in the configuration, or else in the one with which this node was invited.
func (n *Node) storedServer(id string) (server, bool) {
	s, isMember := n.serverOf(id)
	if invitation := n.invitation.Load(); !isMember && invitation != nil {
		return findServer(*invitation, id)
	}
	return s, isMember
}

// addressesOf returns where to dial a node, best first.
func (n *Node) addressesOf(id string) []string {
	listed := n.cfg.Peers[id]
	s, isMember := n.storedServer(id)
	switch {
	case !isMember && listed == "":
		return nil
	case !isMember:
		return []string{listed}
	}
	switch peer := n.addresses.note(s, n.folder.identity().Founders); {
	case listed == "" || listed == s.Address:
		return []string{s.Address}
	case !peer.moved:
		return []string{listed}
	case slices.Contains(peer.left, listed) && !n.addresses.selfMoved:
		return []string{s.Address}
	case peer.listedAnswered:
		return []string{listed, s.Address}
	}
	return []string{s.Address, listed}
}

// dial connects to the node that g names and completes the handshake. Every error wraps ErrUnreachable.
func (n *Node) dial(ctx context.Context, g greeting, via lane) (net.Conn, reply, error) {
	addresses := n.addressesOf(g.To)
	if g.To == n.cfg.ID {
		addresses = []string{n.port.listener.Addr().String()}
	}
	if len(addresses) == 0 {
		return nil, reply{}, fmt.Errorf("node %s is %w: it has no known address", g.To, ErrUnreachable)
	}
	first := addresses[0]
	conn, answer, err := n.port.connect(ctx, first, g, via)
	if err == nil {
		return conn, answer, nil
	}
	if len(addresses) == 1 && n.movedUnnoticed(ctx, g.To, first) {
		addresses = n.addressesOf(g.To)
	}
	for _, other := range slices.DeleteFunc(addresses, func(address string) bool { return address == first }) {
		if conn, answer, err := n.port.connect(ctx, other, g, via); err == nil {
			n.addresses.update(g.To, func(peer *peerAddress) { peer.listedAnswered = other != peer.stored })
			return conn, answer, nil
		}
	}
	return nil, reply{}, fmt.Errorf("node %s at %s is %w: %w", g.To, first, ErrUnreachable, err)
}

// movedUnnoticed covers a node that joined later, whose first address is on no record. If it is not at the listed
// address but advertises the stored one, then it moved before this node was opened.
func (n *Node) movedUnnoticed(ctx context.Context, id, failed string) bool {
	s, isMember := n.storedServer(id)
	if !isMember || s.Address == failed || founderIndex(n.folder.identity().Founders, id) >= 0 {
		return false
	}
	if other, err := n.askAt(ctx, id, s.Address); err != nil || other.Address != s.Address {
		return false
	}
	n.addresses.update(id, func(peer *peerAddress) { peer.moved = true })
	return true
}

// askAt fetches the status of a node at one given address.
func (n *Node) askAt(ctx context.Context, id, address string) (*status, error) {
	conn, answer, err := n.port.connect(ctx, address, n.greeting(id, forStatus), "")
	if err != nil {
		return nil, fmt.Errorf("node %s at %s is %w: %w", id, address, ErrUnreachable, err)
	}
	_ = conn.Close()
	return answer.statusOf(id)
}

func (n *Node) answersAt(ctx context.Context, id, address string) bool {
	_, err := n.askAt(ctx, id, address)
	return err == nil
}

func isUnspecified(address string) bool {
	host, _, _ := net.SplitHostPort(address) // checked before
	return net.ParseIP(host).IsUnspecified()
}

// storeAddress adds a non-voter. A node that has a vote keeps it.
func (n *Node) storeAddress(ctx context.Context, id, address string) error {
	err := n.reconfigure(ctx, func() raft.Future { return n.raft.AddNonvoter(raft.ServerID(id), raft.ServerAddress(address), 0, 0) })
	for _, via := range []lane{quickLane, appendLane, snapshotLane, sharedLane} { // they may lead to an earlier node of that id
		n.port.cut(route{id, via})
	}
	return err
}

// storeOwnAddress makes sure that a newcomer can find a leader that has moved since it founded the cluster.
func (n *Node) storeOwnAddress(ctx context.Context) error {
	id, advertised := n.cfg.ID, n.cfg.Advertise
	if isUnspecified(advertised) {
		return fmt.Errorf("other nodes cannot dial the leader at %s: give it an address to advertise", advertised)
	}
	own, _ := n.serverOf(id)
	if own.Address == advertised || (n.answersAt(ctx, id, own.Address) && !n.answersAt(ctx, id, advertised)) {
		return nil
	}
	return n.storeAddress(ctx, id, advertised)
}

// announceMove has the leader store this node's address if the cluster knows another. It asks every voter,
// because a node that the leader cannot reach does not know who leads. Nodes of the first format lack the request.
func (n *Node) announceMove() {
	for !isUnspecified(n.cfg.Advertise) {
		servers := n.servers()
		if own, _ := findServer(servers, n.cfg.ID); own.Address == n.cfg.Advertise || len(servers) == 1 {
			return
		}
		if n.folder.identity().Format > firstFormat && slices.ContainsFunc(votersOf(servers), n.tellOfMove) {
			return
		}
		if !sleep.AtMost(n.ctx, n.cfg.Timing.quickRPC(), nil) {
			return
		}
	}
}

func (n *Node) tellOfMove(voter string) (settled bool) {
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timing.bulkRPC())
	defer cancel()
	query := url.Values{"id": {n.cfg.ID}, "address": {n.cfg.Advertise}}
	_, err := n.request(ctx, voter, movedPath+"?"+query.Encode())
	return err == nil
}

func (n *Node) serveMove(w http.ResponseWriter, r *http.Request) {
	if err := n.storeMove(r.Context(), r.FormValue("id"), r.FormValue("address")); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

// storeMove never replaces an address that works: the member may not know the name under which it was added.
func (n *Node) storeMove(ctx context.Context, id, address string) error {
	if n.leading() == nil {
		return ErrNotLeader
	}
	if s, isMember := n.serverOf(id); !isMember || n.answersAt(ctx, id, s.Address) {
		return nil
	}
	if _, err := n.askAt(ctx, id, address); err != nil {
		return err
	}
	n.membersMu.Lock()
	defer n.membersMu.Unlock()
	if _, isMember := n.serverOf(id); !isMember {
		return errors.New("the node was removed meanwhile")
	}
	n.log.Info("a node has moved", "peer", id, "address", address)
	return n.storeAddress(ctx, id, address)
}
