package raftnode

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// poolSize is the number of idle connections kept for each peer in each lane.
const poolSize = 2

var (
	errCatchingUp = errors.New("the node does not vote until it has caught up")
	errStaleTerm  = errors.New("the node may have known a later term before it lost its data")
)

// transport stands between Raft and its network transport. Below it a node's address is its id:
// the port finds the real one when it dials, so neither votes nor pools depend on addresses.
type transport struct {
	node *Node
	// The lanes differ in their timeouts. Only quick accepts connections.
	quick, appends, snapshots *raft.NetworkTransport

	ready    chan struct{} // closed once node.raft is set and observed
	admitted chan raft.RPC
	stand    chan uint64 // the term after which this node should stand for election
}

var _ interface {
	raft.Transport
	raft.WithPreVote
	raft.WithClose
} = (*transport)(nil)

func newTransport(n *Node) *transport {
	open := func(via lane, inbound *connQueue, timeout time.Duration) *raft.NetworkTransport {
		return raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: stream{inbound, n, via}, MaxPool: poolSize, Timeout: timeout,
			Logger: n.throttled.forRaft(), MsgpackUseNewTimeFormat: true,
		})
	}
	addr, timing := n.port.listener.Addr(), n.cfg.Timing
	t := &transport{
		node:      n,
		quick:     open(quickLane, n.port.raftConns, timing.quickRPC()),
		appends:   open(appendLane, newConnQueue(addr), timing.bulkRPC()),
		snapshots: open(snapshotLane, newConnQueue(addr), 3*timing.bulkRPC()),
		ready:     make(chan struct{}), admitted: make(chan raft.RPC), stand: make(chan uint64),
	}
	t.snapshots.TimeoutScale = 16 << 20 // one timeout for each so many bytes
	return t
}

// stream is one lane's view of the port.
type stream struct {
	*connQueue
	node *Node
	lane lane
}

func (s stream) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	conn, _, err := s.node.dial(s.node.ctx, s.node.greeting(string(id), forRaft), s.lane)
	return conn, err
}

func (t *transport) Consumer() <-chan raft.RPC     { return t.admitted }
func (t *transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.node.cfg.ID) }

func (t *transport) EncodePeer(id raft.ServerID, _ raft.ServerAddress) []byte { return []byte(id) }
func (t *transport) DecodePeer(id []byte) raft.ServerAddress                  { return raft.ServerAddress(id) }

// SetHeartbeatHandler declines Raft's fast path, which changes the term beside the main loop
// and lets a deposed leader stamp an entry with its successor's term.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntriesPipeline declines too: with one append in flight, entries gather into batches and links see every answer.
func (t *transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) Close() error {
	return errors.Join(t.quick.Close(), t.appends.Close(), t.snapshots.Close())
}

func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	l, err := t.node.linkTo(string(id), req.Term)
	if err != nil {
		return err
	}
	if req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0 {
		return l.heartbeat(req, resp)
	}
	return l.append(req, resp)
}

func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	l, err := t.node.linkTo(string(id), req.Term)
	if err != nil {
		return err
	}
	return l.installSnapshot(req, resp, data)
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.askForVote(func() error { return t.quick.RequestVote(id, raft.ServerAddress(id), req, resp) })
}

func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.askForVote(func() error { return t.quick.RequestPreVote(id, raft.ServerAddress(id), req, resp) })
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, req *raft.TimeoutNowRequest, resp *raft.TimeoutNowResponse) error {
	return t.quick.TimeoutNow(id, raft.ServerAddress(id), req, resp)
}

func (t *transport) askForVote(request func() error) error {
	<-t.ready
	if t.node.folder.identity().CatchingUp {
		return errCatchingUp
	}
	return pastStaleConns(request)
}

// pastStaleConns repeats a request that may have met a pooled connection to a peer's previous process.
func pastStaleConns(request func() error) error {
	err := request()
	for range poolSize {
		if err == nil || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrNotLeader) || timedOut(err) {
			break
		}
		err = request()
	}
	return err
}

// timedOut reports silence during a dial or a request. It sees through the errors of Raft's decoder, which have a Cause but no Unwrap.
func timedOut(err error) bool {
	if decoding, ok := errors.AsType[causedError](err); ok {
		err = decoding.Cause()
	}
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
}

type causedError interface {
	error
	Cause() error
}

// admitAll hands inbound requests to Raft, and with them this node's own calls to stand for election.
// Taking both in one order means that a call never deposes a rival whose request came first.
func (t *transport) admitAll() {
	n := t.node
	var latestTerm uint64
	for {
		var rpc raft.RPC
		select {
		case <-n.ctx.Done():
			return
		case rpc = <-t.quick.Consumer():
			term, err := t.screen(rpc)
			if err != nil {
				rpc.Respond(nil, err)
				continue
			}
			latestTerm = max(latestTerm, term)
			if req, ok := rpc.Command.(*raft.InstallSnapshotRequest); ok {
				rpc.Reader = incomingSnapshot{n, string(req.ID), rpc.Reader}
			}
		case after := <-t.stand:
			if max(latestTerm, n.raft.CurrentTerm()) > after {
				continue
			}
			latestTerm = after + 1
			rpc = raft.RPC{Command: &raft.TimeoutNowRequest{RPCHeader: t.header()}, RespChan: make(chan raft.RPCResponse, 1)}
		}
		select {
		case t.admitted <- rpc:
		case <-n.ctx.Done():
			return
		}
	}
}

func (t *transport) header() raft.RPCHeader {
	id := []byte(t.node.cfg.ID)
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: id, Addr: id}
}

// screen refuses what a node that lost its data must not answer. It returns the term that the request may start.
func (t *transport) screen(rpc raft.RPC) (term uint64, err error) {
	self := t.node.folder.identity()
	switch req := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		skipCovered(req, t.node.folder.snapshots.newest().Index)
		term = req.Term
	case *raft.InstallSnapshotRequest:
		if req.Term < self.LeastTerm { // its unread bytes must not be taken for requests
			t.node.port.cut(route{string(req.ID), inboundRaft})
		}
		term = req.Term
	case *raft.RequestVoteRequest:
		if self.CatchingUp {
			return 0, errCatchingUp
		}
		t.acceptCandidate(&req.RPCHeader, Position{req.LastLogIndex, req.LastLogTerm})
		term = req.Term
	case *raft.RequestPreVoteRequest:
		if self.CatchingUp {
			return 0, errCatchingUp
		}
		t.acceptCandidate(&req.RPCHeader, Position{req.LastLogIndex, req.LastLogTerm})
		return 0, nil
	default:
		if self.CatchingUp {
			return 0, errCatchingUp
		}
		return 0, nil
	}
	if term < self.LeastTerm {
		return 0, errStaleTerm
	}
	return term, nil
}

// acceptCandidate lets this node vote for one whose promotion it has missed. The library would refuse, and if this node's
// own log is too short to win, a majority that is up would never elect. The Raft algorithm has no such rule, and a longer
// log holds all committed changes of membership that this node knows. The library looks up the ID, and votes for the Addr.
func (t *transport) acceptCandidate(candidate *raft.RPCHeader, logEnd Position) {
	voters := votersOf(t.node.servers())
	if len(voters) > 0 && !slices.Contains(voters, string(candidate.ID)) && logEnd.compare(t.node.logEnd()) > 0 {
		candidate.ID = []byte(voters[0])
	}
}

// skipCovered strips from an append what the local snapshot covers, which is committed and so in every leader's log.
// Raft would look for the previous entry in its own log, fail to find it, and be sent a snapshot again, for ever.
func skipCovered(req *raft.AppendEntriesRequest, snapshotIndex uint64) {
	if req.PrevLogEntry > snapshotIndex {
		return
	}
	req.Entries = req.Entries[min(snapshotIndex-req.PrevLogEntry, uint64(len(req.Entries))):]
	req.PrevLogEntry, req.PrevLogTerm = 0, 0
}

// standAfter makes this node a candidate at once, unless a term later than the given one has begun.
func (t *transport) standAfter(term uint64) {
	select {
	case t.stand <- term:
	case <-t.node.ctx.Done():
	}
}

// forgetLeader makes this node a follower that knows no leader.
// It is a heartbeat from nobody, so the next one from a leader undoes it.
func (t *transport) forgetLeader(term uint64) {
	nobody := &raft.AppendEntriesRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: term}
	select {
	case t.admitted <- raft.RPC{Command: nobody, RespChan: make(chan raft.RPCResponse, 1)}:
	case <-t.node.ctx.Done():
	}
}
