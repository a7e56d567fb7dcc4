package raftnode

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// bare is hashicorp/raft with nothing of this package around it: node "a", whose peers the test plays.
// It is its own transport, stable store and state machine, and notes what Raft does to them.
type bare struct {
	*raft.InmemTransport
	*raft.InmemStore
	t         *testing.T
	raft      *raft.Raft
	config    *raft.Config
	snapshots raft.SnapshotStore
	inbox     chan raft.RPC
	// onAppend sees each request before a peer accepts it, and onNote each note as it is taken.
	onAppend func(*raft.AppendEntriesRequest)
	onNote   func(string)

	mu    sync.Mutex
	notes []string
}

// newBare has Raft configured as for a node that is catching up, so that it does nothing unasked.
func newBare(t *testing.T, voters ...string) *bare {
	t.Parallel()
	cfg, err := Config{ID: "a", Dir: "unused"}.withDefaults()
	must(t, err)
	b := &bare{
		InmemStore: raft.NewInmemStore(), t: t, config: cfg.raftConfig(newThrottledLog(cfg.Logger), true),
		snapshots: raft.NewInmemSnapshotStore(), inbox: make(chan raft.RPC),
		onAppend: func(*raft.AppendEntriesRequest) {}, onNote: func(string) {},
	}
	_, b.InmemTransport = raft.NewInmemTransport("a")
	b.config.Logger, b.config.LeaderLeaseTimeout, b.config.CommitTimeout = hclog.NewNullLogger(), time.Hour, time.Hour
	must(t, raft.BootstrapCluster(b.config, b.InmemStore, b.InmemStore, b.snapshots, b, votersNamed(voters...)))
	return b
}

func votersNamed(ids ...string) raft.Configuration {
	addresses := map[string]string{}
	for _, id := range ids {
		addresses[id] = id
	}
	return configurationOf(addresses)
}

func (b *bare) start() *bare {
	var err error
	b.raft, err = raft.NewRaft(b.config, b, b, b, b.snapshots, b)
	must(b.t, err)
	b.t.Cleanup(func() { _ = b.raft.Shutdown().Error() })
	return b
}

func (b *bare) lead() *bare {
	b.call(&raft.TimeoutNowRequest{RPCHeader: from("a")})
	eventually(b.t, "a to lead", func() bool { return b.raft.State() == raft.Leader })
	return b
}

func from(id string) raft.RPCHeader {
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: []byte(id)}
}

// send returns once Raft's main loop has taken the request.
func (b *bare) send(command any, stream io.Reader) <-chan raft.RPCResponse {
	answer := make(chan raft.RPCResponse, 1)
	b.inbox <- raft.RPC{Command: command, Reader: stream, RespChan: answer}
	return answer
}

func (b *bare) call(command any) any {
	b.t.Helper()
	answer := <-b.send(command, nil)
	must(b.t, answer.Error)
	return answer.Response
}

// accepts sends an append from leader "b" in term 2.
func (b *bare) accepts(previous Position, commit uint64, entries ...*raft.Log) bool {
	b.t.Helper()
	return b.call(&raft.AppendEntriesRequest{
		RPCHeader: from("b"), Term: 2, PrevLogEntry: previous.Index, PrevLogTerm: previous.Term, LeaderCommitIndex: commit, Entries: entries,
	}).(*raft.AppendEntriesResponse).Success
}

func entryAt(index uint64) *raft.Log { return &raft.Log{Index: index, Term: 2, Data: []byte("x")} }

func snapshotAt(index uint64, size int64) *raft.InstallSnapshotRequest {
	return &raft.InstallSnapshotRequest{
		RPCHeader: from("b"), SnapshotVersion: raft.SnapshotVersionMax, Term: 3, LastLogIndex: index, LastLogTerm: 3,
		Configuration: raft.EncodeConfiguration(votersNamed("a", "b")), ConfigurationIndex: 1, Size: size,
	}
}

func (b *bare) note(what string) {
	b.onNote(what)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes = append(b.notes, what)
}

// takeNotes returns the notes since the last call.
func (b *bare) takeNotes() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	notes := b.notes
	b.notes = nil
	return notes
}

func (b *bare) wantNotes(want ...string) {
	b.t.Helper()
	if got := b.takeNotes(); !slices.Equal(got, want) {
		b.t.Errorf("Raft did %q, want %q", got, want)
	}
}

func (b *bare) Consumer() <-chan raft.RPC { return b.inbox }

func (b *bare) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (b *bare) AppendEntries(_ raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	b.onAppend(req)
	resp.Term, resp.Success = req.Term, true
	return nil
}

func (b *bare) RequestVote(_ raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	if req.LeadershipTransfer {
		b.note("ask for a vote despite a leader")
	}
	resp.Term, resp.Granted = req.Term, true
	return nil
}

func (b *bare) RequestPreVote(_ raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	b.note("ask for a pre-vote")
	resp.Term, resp.Granted = req.Term, true
	return nil
}

func (b *bare) Set(key, value []byte) error {
	b.note("set " + string(key) + " to " + string(value))
	return b.InmemStore.Set(key, value)
}

func (b *bare) SetUint64(key []byte, value uint64) error {
	b.note("set " + string(key))
	return b.InmemStore.SetUint64(key, value)
}

func (b *bare) Apply(entry *raft.Log) any {
	b.note("apply " + string(entry.Data))
	return nil
}

func (b *bare) Snapshot() (raft.FSMSnapshot, error) {
	b.note("snapshot")
	return capture{ctx: context.Background(), state: &bytes.Buffer{}}, nil
}

func (b *bare) Restore(io.ReadCloser) error {
	b.note("restore")
	return nil
}
