package raftnode

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// link is what a leader knows of one peer during one term.
type link struct {
	node   *Node
	ctx    context.Context // ends with the term
	term   uint64
	noOp   uint64 // the index of the term's first entry
	peer   string
	news   signal    // there may be a commit to announce
	heard  broadcast // the peer answered
	opened time.Time

	mu         sync.Mutex
	lastHeard  time.Time
	failure    error // of the latest request
	reachable  bool  // as last reported
	lossLogged bool
	appending  bool
	match      Position // the last entry known to be in the peer's log
	told       uint64   // the highest commit index that the peer acknowledged
	offered    uint64   // the highest that may have reached it, requests in flight aside
	offering   []uint64 // those of the requests in flight
}

// send makes one request that carries the given commit index, and records how it went.
func (l *link) send(commit uint64, request func() error) error {
	// The commit index was read before this check, so it cannot stem from a later term's log.
	if l.ctx.Err() != nil || l.node.raft.CurrentTerm() != l.term {
		return ErrNotLeader
	}
	l.mu.Lock()
	l.offering = append(l.offering, commit)
	l.mu.Unlock()

	err := request()

	l.mu.Lock()
	i := slices.Index(l.offering, commit)
	l.offering = slices.Delete(l.offering, i, i+1)
	if !errors.Is(err, ErrUnreachable) {
		l.offered = max(l.offered, commit)
	}
	l.mu.Unlock()
	l.record(err)
	return err
}

// record notes that the peer answered, or why it did not.
func (l *link) record(err error) {
	l.mu.Lock()
	l.failure = err
	if err == nil {
		l.lastHeard = time.Now()
	} else {
		l.told = 0 // a peer that restarts has forgotten it
	}
	l.mu.Unlock()
	l.review()
	if err == nil {
		l.heard.wake()
	}
}

// watchProcess holds a connection on which nothing is said. Its end shows a peer's death sooner than a heartbeat would.
func (l *link) watchProcess() {
	for {
		conn, _, err := l.node.dial(l.ctx, l.node.greeting(l.peer, forRaft), quickLane)
		if err == nil {
			stop := context.AfterFunc(l.ctx, func() { _ = conn.Close() })
			_, err = conn.Read(make([]byte, 1))
			stop()
			_ = conn.Close()
		}
		heard := l.heard.next()
		if hungUp(err) {
			l.record(err)
		}
		select {
		case <-heard:
		case <-l.ctx.Done():
			return
		}
	}
}

func (l *link) inContactLocked() bool {
	return l.failure == nil && time.Since(l.lastHeard) < l.node.cfg.Timing.Heartbeat
}

func (l *link) inContact() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inContactLocked()
}

// review reports a change of contact. Only a lasting loss is logged.
func (l *link) review() {
	l.mu.Lock()
	reachable, cause := l.inContactLocked(), l.failure
	changed := reachable != l.reachable
	l.reachable = reachable
	grace := l.node.cfg.Timing.quickRPC()
	lost := !l.lossLogged && min(time.Since(l.lastHeard), time.Since(l.opened)) > grace
	back := l.lossLogged && reachable
	l.lossLogged = (l.lossLogged || lost) && !back
	l.mu.Unlock()

	if changed {
		l.node.contactChanged.raise()
		l.news.raise()
	}
	switch {
	case l.ctx.Err() != nil:
	case lost:
		l.node.log.Warn("no contact with a node", "peer", l.peer, "error", cause)
	case back:
		l.node.log.Info("in contact with a node again", "peer", l.peer)
	}
}

func (l *link) call(lane *raft.NetworkTransport, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	return l.send(req.LeaderCommitIndex, func() error {
		return lane.AppendEntries(raft.ServerID(l.peer), raft.ServerAddress(l.peer), req, resp)
	})
}

// heartbeat holds Raft, which would send up to ten in a timeout, to one in each tick while the peer answers.
func (l *link) heartbeat(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if l.inContact() {
		l.mu.Lock()
		last := l.lastHeard
		l.mu.Unlock()
		sleep.AtMost(l.ctx, l.node.untilTickAfter(last), nil)
	}
	err := pastStaleConns(func() error { return l.call(l.node.transport.quick, req, resp) })
	if timedOut(err) {
		// The other connections are probably dead too, and an append would wait on one long after the peer is back.
		l.node.port.cut(route{l.peer, appendLane})
		l.node.port.cut(route{l.peer, quickLane})
	}
	return err
}

// append waits out a peer's absence rather than fail, because Raft would back off for up to ten seconds.
func (l *link) append(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if l.isNeedless(req) {
		*resp = raft.AppendEntriesResponse{Term: req.Term, Success: true}
		return nil
	}
	l.addUncommitted(req)
	l.addBarrier(req)
	end := boundAppend(req)
	l.setAppending(true)
	defer l.setAppending(false)
	for {
		if err := l.awaitReturn(); err != nil {
			return err
		}
		err := pastStaleConns(func() error { return l.call(l.node.transport.appends, req, resp) })
		if err == nil {
			l.acknowledge(resp.Success, end, req.LeaderCommitIndex)
			return nil
		}
		if errors.Is(err, ErrNotLeader) {
			return err
		}
	}
}

// boundAppend limits a request's size, and returns the last entry that it covers. The commit index stops
// there, because a follower commits up to it whatever its own log holds. Raft reads back what was sent.
func boundAppend(req *raft.AppendEntriesRequest) Position {
	end := Position{Index: req.PrevLogEntry, Term: req.PrevLogTerm}
	size := 0
	for i, entry := range req.Entries {
		size += len(entry.Data)
		if size > limits.AppendBytes && i > 0 {
			req.Entries = req.Entries[:i]
			break
		}
		end = Position{Index: entry.Index, Term: entry.Term}
	}
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, end.Index)
	return end
}

// awaitReturn waits, if the last request failed, until a heartbeat succeeds.
func (l *link) awaitReturn() error {
	for {
		heard := l.heard.next()
		l.mu.Lock()
		failure := l.failure
		l.mu.Unlock()
		if failure == nil {
			return nil
		}
		if _, isMember := l.node.serverOf(l.peer); !isMember || !sleep.AtMost(l.ctx, l.node.cfg.Timing.Heartbeat, heard) {
			return failure
		}
	}
}

func (l *link) setAppending(appending bool) {
	l.mu.Lock()
	l.appending = appending
	l.mu.Unlock()
	if !appending {
		l.news.raise()
	}
}

func (l *link) acknowledge(success bool, end Position, commit uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !success { // it may have been wiped
		l.match, l.told = Position{}, 0
		return
	}
	if end.Index > l.match.Index {
		l.match = end
	}
	l.told = max(l.told, commit)
}

func (l *link) installSnapshot(req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	if err := l.awaitReturn(); err != nil {
		return err
	}
	l.node.log.Info("sending a snapshot", "peer", l.peer, "index", req.LastLogIndex, "bytes", req.Size)
	err := l.send(req.LastLogIndex, func() error {
		return l.node.transport.snapshots.InstallSnapshot(raft.ServerID(l.peer), raft.ServerAddress(l.peer), req, resp, data)
	})
	if err == nil {
		l.acknowledge(resp.Success, Position{Index: req.LastLogIndex, Term: req.LastLogTerm}, req.LastLogIndex)
	}
	return err
}

// announceCommits tells the peer of commits that no append is about to carry.
//
// The message is an ordinary empty append, so it is as safe as a delayed one of Raft's: it bears this term,
// its previous entry is one that the peer acknowledged in this term, and it commits nothing beyond that entry.
// Having no entries it truncates nothing, and a commit index that arrives late is ignored.
func (l *link) announceCommits() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.news:
		}
		commit, last := l.node.raft.CommitIndex(), l.node.raft.LastIndex()
		l.mu.Lock()
		match := l.match
		commit = min(commit, match.Index)
		due := commit > l.told && l.failure == nil && !l.appending && last <= match.Index
		l.mu.Unlock()
		if !due {
			continue
		}
		req := raft.AppendEntriesRequest{
			RPCHeader: l.node.transport.header(), Term: l.term,
			PrevLogEntry: match.Index, PrevLogTerm: match.Term, LeaderCommitIndex: commit,
		}
		var resp raft.AppendEntriesResponse
		if l.call(l.node.transport.quick, &req, &resp) == nil {
			l.acknowledge(resp.Success, match, commit)
		}
	}
}

func (l *link) matchIndex() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.match.Index
}

func (l *link) commitOffered() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	offered := l.offered
	for _, commit := range l.offering {
		offered = max(offered, commit)
	}
	return offered
}
