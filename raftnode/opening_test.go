package raftnode

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

func TestATermsFirstAppendHoldsItsNoOpAndItsBarrier(t *testing.T) {
	t.Parallel()
	leader := startCluster(t, 1, nil).leader()
	lead := leader.leading()
	req := raft.AppendEntriesRequest{PrevLogEntry: lead.noOp - 1}
	(&link{node: leader.Node, term: lead.term, noOp: lead.noOp}).addBarrier(&req)
	if len(req.Entries) != 2 || req.Entries[0].Type != raft.LogNoop || req.Entries[1].Index != lead.noOp+1 {
		t.Errorf("the request holds %+v", req.Entries)
	}
}

func TestATermsFirstAppendRepeatsWhatThePeerMayLack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	c.write(2 * mostResent)
	leader := c.leader()
	repeats := func(uncommitted, want uint64) {
		t.Helper()
		end := leader.logEnd()
		req := raft.AppendEntriesRequest{PrevLogEntry: end.Index, PrevLogTerm: end.Term, LeaderCommitIndex: end.Index - uncommitted}
		(&link{node: leader.Node, noOp: end.Index + 1}).addUncommitted(&req)
		if req.PrevLogEntry != end.Index-want || req.PrevLogTerm != end.Term || boundAppend(&req) != end || uint64(len(req.Entries)) != want {
			t.Errorf("of %d uncommitted entries it has %d, after %d", uncommitted, len(req.Entries), req.PrevLogEntry)
		}
	}
	repeats(0, 0)
	repeats(2, 2)
	repeats(2*mostResent, mostResent)

	for _, bytes := range []int{limits.AppendBytes, 1} {
		_, _, err := leader.Apply(deadline(t), make([]byte, bytes))
		must(t, err)
	}
	repeats(3, 1) // the large one would leave no room for the no-op
}

func TestOnlyTheEmptyAppendThatFollowsTheBarriersAnswerIsSpared(t *testing.T) {
	const noOp, barrier = 7, 8
	justNow := time.Now().Add(time.Hour) // however slowly the test runs
	for name, c := range map[string]struct {
		req   raft.AppendEntriesRequest
		match uint64
		heard time.Time
		want  bool
	}{
		"that one":           {raft.AppendEntriesRequest{PrevLogEntry: barrier}, barrier, justNow, true},
		"with an entry":      {raft.AppendEntriesRequest{PrevLogEntry: barrier, Entries: []*raft.Log{{}}}, barrier, justNow, false},
		"not acknowledged":   {raft.AppendEntriesRequest{PrevLogEntry: barrier}, noOp, justNow, false},
		"after some silence": {raft.AppendEntriesRequest{PrevLogEntry: barrier}, barrier, time.Now().Add(-retryPause), false},
	} {
		l := &link{noOp: noOp, match: Position{Index: c.match}, lastHeard: c.heard}
		if got := l.isNeedless(&c.req); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}
