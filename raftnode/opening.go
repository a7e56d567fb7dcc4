package raftnode

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

// A link has one append in flight, so each that does too little costs a failover a round trip.
// With these changes to Raft's requests, one append opens a term.

// mostResent is more than a follower that kept up with the last leader can lack.
const mostResent = 4

// addUncommitted starts a term's first append a little earlier. The last leader's appends
// may have reached this node and not the peer, which would refuse what follows them.
func (l *link) addUncommitted(req *raft.AppendEntriesRequest) {
	if req.PrevLogEntry != l.noOp-1 {
		return
	}
	logs, room := l.node.folder.logs, limits.AppendBytes/2 // the rest is for the term's own entries
	for range mostResent {
		var last, before raft.Log
		if req.PrevLogEntry <= req.LeaderCommitIndex || logs.read(req.PrevLogEntry, &last) != nil || logs.read(last.Index-1, &before) != nil {
			return
		}
		if room -= len(last.Data); room < 0 {
			return
		}
		req.Entries = slices.Insert(req.Entries, 0, &last)
		req.PrevLogEntry, req.PrevLogTerm = before.Index, before.Term
	}
}

// addBarrier waits for a term's no-op and barrier. Raft's first append sets out before the one is stored, and its next before the other is.
func (l *link) addBarrier(req *raft.AppendEntriesRequest) {
	next, logs := req.PrevLogEntry+uint64(len(req.Entries))+1, l.node.folder.logs
	if next != l.noOp && next != l.noOp+1 {
		return
	}
	for limit := time.After(l.node.cfg.Timing.tick()); next <= l.noOp+1; {
		stored, entry := logs.stored.next(), &raft.Log{}
		if logs.read(next, entry) == nil && entry.Term == l.term {
			req.Entries, next = append(req.Entries, entry), next+1
			continue
		}
		select {
		case <-stored:
		case <-limit:
			return
		}
	}
}

// isNeedless reports whether the peer has just answered all that an append asks. Raft follows the entries
// that addBarrier took with an empty one. It counts any answer as contact, so an older one will not do.
func (l *link) isNeedless(req *raft.AppendEntriesRequest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(req.Entries) == 0 && req.PrevLogEntry == l.noOp+1 && l.match.Index == req.PrevLogEntry && time.Since(l.lastHeard) < retryPause
}
