package raftnode

import (
	"sync/atomic"
	"testing"

	"github.com/hashicorp/raft"
)

// askForVote hands a node's Raft a request from a candidate whose log ends at the given entry.
func askForVote(t *testing.T, m member, candidate string, term uint64, end Position) (granted bool) {
	t.Helper()
	answer := make(chan raft.RPCResponse, 1)
	m.transport.admitted <- raft.RPC{RespChan: answer, Command: &raft.RequestVoteRequest{
		RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(candidate), Addr: []byte(candidate)},
		Term:      term, LastLogIndex: end.Index, LastLogTerm: end.Term, LeadershipTransfer: true,
	}}
	response := <-answer
	must(t, response.Error)
	return response.Response.(*raft.RequestVoteResponse).Granted
}

func TestCrashDuringAVoteGivesItToNobodyElse(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	c.stop(c.ids...)
	cfg := c.config("n2")
	var voting atomic.Bool
	var crashes []string // the folder as it is before each write
	cfg.disk.beforeWrite = func() {
		if voting.Load() {
			crashes = append(crashes, copyOf(t, cfg.Dir))
		}
	}
	voter, long := open(t, cfg), Position{Index: 1000, Term: 9}
	if !askForVote(t, voter, "n1", 10, long) {
		t.Fatal("no vote in term 10")
	}
	voting.Store(true)
	if !askForVote(t, voter, "n3", 11, long) || len(crashes) < 2 {
		t.Fatalf("no vote in term 11, or one of only %d writes", len(crashes))
	}
	voting.Store(false)
	must(t, voter.Close())

	for i, dir := range crashes {
		crashed := c.config("n2")
		crashed.Dir = dir
		m := open(t, crashed)
		if askForVote(t, m, "n3", 10, long) {
			t.Errorf("after a crash before write %d, it voted twice in term 10", i+1)
		}
		if askForVote(t, m, "n1", 11, Position{}) {
			t.Errorf("after a crash before write %d, it voted for a candidate with no log", i+1)
		}
	}
	voter = open(t, c.config("n2"))
	if askForVote(t, voter, "n1", 11, long) || !askForVote(t, voter, "n3", 11, long) {
		t.Error("the completed vote was not kept")
	}
}
