// Package raftnode replicates a state machine with Raft. It owns the data folder, the port that nodes
// share for Raft and for their own HTTP requests, forming a cluster, membership and failover.
package raftnode

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

var (
	// ErrNotLeader means that this node does not lead. Nothing was written.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrBusy means that the context ended while a proposal waited for its turn. Nothing was written.
	ErrBusy = errors.New("the leader could not take the entry in time")
	// ErrUnknownOutcome means that an entry may or may not be committed, now or later.
	ErrUnknownOutcome = errors.New("the outcome is unknown")
	// ErrUnreachable means that no connection to a node could be made, so nothing was sent on one.
	ErrUnreachable = errors.New("unreachable")
	// ErrClosed means that the node was closed or has halted.
	ErrClosed = errors.New("the node has stopped")
)

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct {
	cfg       Config
	log       *slog.Logger
	throttled *throttledLog

	ctx   context.Context // ends when the node closes or halts
	stop  context.CancelFunc
	fatal chan error
	loops sync.WaitGroup

	folder               *folder
	machine              *machine
	port                 *port
	transport            *transport
	raft                 *raft.Raft
	tuneMu               sync.Mutex
	server               *http.Server
	client, sharedClient *http.Transport

	leader         leaderView
	leadership     atomic.Pointer[leadership] // nil unless leading
	elected        signal                     // a term as leader began
	contactChanged signal
	suspicion      signal // the leader may have died
	greeted        signal // another node spoke to this one before it had a cluster
	reconnect      signal // connections that a failover needs may be missing
	invitation     atomic.Pointer[[]server]
	addresses      addressBook
	membersMu      sync.Mutex // keeps a move from undoing a removal

	proposals     chan struct{} // one token for each proposal in flight
	refusals      refusals
	localBarriers sharedCall
	readIndexes   sharedCall

	failOnce  sync.Once
	closeOnce sync.Once
	closeErr  error
	stopped   chan struct{}

	opened     time.Time
	termAtOpen uint64
}

// Open starts a node. It returns once the latest snapshot is restored, without waiting for a leader:
// the rest of the log is applied when there is one. Use [Node.Sync] to wait for that.
func Open(cfg Config, state StateMachine) (*Node, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, opened: time.Now(), log: cfg.Logger, throttled: newThrottledLog(cfg.Logger),
		fatal: make(chan error, 1), stopped: make(chan struct{}),
		elected: newSignal(), contactChanged: newSignal(), suspicion: newSignal(), greeted: newSignal(), reconnect: newSignal(),
		proposals: make(chan struct{}, limits.ProposalsInFlight),
	}
	n.localBarriers.call = n.commitBarrier
	n.readIndexes.call = n.fetchReadIndex
	n.folder, err = openFolder(cfg, n.throttled)
	if err != nil {
		return nil, err
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	if err := n.start(state); err != nil {
		n.stop()
		if n.port != nil {
			n.port.close()
		}
		return nil, errors.Join(err, n.folder.close())
	}
	return n, nil
}

func (n *Node) start(state StateMachine) (err error) {
	n.port, err = listen(n)
	if err != nil {
		return err
	}
	if n.cfg.Advertise == "" {
		n.cfg.Advertise = n.port.listener.Addr().String()
	}
	if err := n.prepareFolder(); err != nil {
		return err
	}
	n.termAtOpen = n.folder.logs.currentTerm()
	n.machine = newMachine(n.ctx, state, n.folder, n.cfg.SnapshotThreshold)
	n.machine.onCommit = n.announceCommit
	n.machine.onHalt = n.fail
	n.transport = newTransport(n)
	n.server, n.client, n.sharedClient = n.newHTTPServer(), n.newHTTPClient(""), n.newSharedClient()
	n.raft, err = n.startRaft()
	if err != nil {
		return errors.Join(err, n.transport.Close())
	}
	own, isMember := n.serverOf(n.cfg.ID)
	n.addresses.selfMoved = isMember && own.Address != n.cfg.Advertise
	n.folder.logs.haltOnError(n.fail)
	n.raft.RegisterObserver(raft.NewObserver(nil, false, n.observe))
	close(n.transport.ready)

	for _, loop := range []func(){
		n.port.acceptAll, n.serveHTTP, n.transport.admitAll, n.settleIn, n.announceMove,
		n.leadEachTerm, n.replaceDeadLeaders, n.keepConnected, n.compactWhenDue, n.watch,
	} {
		n.loops.Go(loop)
	}
	go n.shutDownWhenStopped()
	return nil
}

func (n *Node) startRaft() (r *raft.Raft, err error) {
	defer func() { // Raft panics when it cannot write its term
		if cause := recover(); cause != nil {
			err = fmt.Errorf("data folder %s cannot be used: %v", n.cfg.Dir, cause)
		}
	}()
	config := n.cfg.raftConfig(n.throttled, n.folder.identity().CatchingUp)
	r, err = raft.NewRaft(config, n.machine, n.folder.cachedLogs, n.folder.logs, n.folder.snapshots, n.transport)
	if err != nil {
		return nil, n.machine.explain(err)
	}
	return r, nil
}

// tuneRaft changes some settings of the running Raft, which takes them only as a whole.
func (n *Node) tuneRaft(change func(*raft.ReloadableConfig)) error {
	n.tuneMu.Lock()
	defer n.tuneMu.Unlock()
	settings := n.raft.ReloadableConfig()
	change(&settings)
	return n.raft.ReloadConfig(settings)
}

// ID returns the node's id.
func (n *Node) ID() string { return n.cfg.ID }

// Timing returns the timing in use, with its default filled in.
func (n *Node) Timing() Timing { return n.cfg.Timing }

// Address returns the host:port that the node advertises.
func (n *Node) Address() string { return n.cfg.Advertise }

// Fatal delivers at most one error, when the node halts: an entry that it does not understand, or a full,
// hung or damaged disk. The node has then left the cluster, and the caller should close it and exit.
func (n *Node) Fatal() <-chan error { return n.fatal }

func (n *Node) fail(err error) {
	if n.ctx.Err() != nil {
		return
	}
	n.failOnce.Do(func() {
		n.log.Error("the node has halted", "error", err)
		n.stop()
		n.fatal <- err
	})
}

// shutDownWhenStopped closes the port first, so that peers see the node go even if its disk hangs.
func (n *Node) shutDownWhenStopped() {
	<-n.ctx.Done()
	n.port.close()
	_ = n.server.Close()
	n.client.CloseIdleConnections()
	n.sharedClient.CloseIdleConnections()
	_ = n.raft.Shutdown().Error() // always nil: it only waits
	n.leader.set("")
	n.loops.Wait()
	close(n.stopped)
}

// Close stops the node, waits for OnLead to return and releases the data folder.
// It does not hand leadership over: call [Node.Handover] first.
func (n *Node) Close() error {
	n.closeOnce.Do(func() {
		n.stop()
		select {
		case <-n.stopped:
			n.closeErr = n.folder.close()
		case <-time.After(n.cfg.Timing.closeWait()):
			n.closeErr = fmt.Errorf("the node did not stop within %s: its disk or state machine hangs", n.cfg.Timing.closeWait())
			go func() {
				<-n.stopped
				_ = n.folder.close() // nobody is left to tell
			}()
		}
	})
	return n.closeErr
}

// LogEndAtOpen returns the last index that was on disk when the node was opened: no earlier run of this node
// applied anything later. It is not known for a folder that was new, wiped, restored or still catching up.
func (n *Node) LogEndAtOpen() (index uint64, known bool) {
	return n.folder.endAtOpen, n.folder.endKnown
}

// Stats describes a node at one moment.
type Stats struct {
	// State is "forming", "follower", "candidate", "leader" or "stopped".
	State string
	// Cluster is the cluster's id, or empty while forming.
	Cluster string
	// CatchingUp is true while a node that is new, or may have lost data, neither votes nor stands.
	CatchingUp    bool
	Term          uint64
	CommitIndex   uint64
	AppliedIndex  uint64
	LastIndex     uint64
	SnapshotIndex uint64
	SnapshotBytes int64
	LogFileBytes  int64
	// LeaderChanges counts the terms in which this node has known a leader since it was opened.
	LeaderChanges uint64
}

var stateNames = map[raft.RaftState]string{
	raft.Follower: "follower", raft.Candidate: "candidate", raft.Leader: "leader", raft.Shutdown: "stopped",
}

// Stats returns the node's current figures.
func (n *Node) Stats() Stats {
	identity, snapshot := n.folder.identity(), n.folder.snapshots.newest()
	stats := Stats{
		State: stateNames[n.raft.State()], Cluster: identity.Cluster, CatchingUp: identity.CatchingUp,
		Term: n.raft.CurrentTerm(), CommitIndex: n.raft.CommitIndex(), AppliedIndex: n.Applied(), LastIndex: n.raft.LastIndex(),
		SnapshotIndex: snapshot.Index, SnapshotBytes: snapshot.bytes,
		LogFileBytes: n.folder.logs.fileBytes(), LeaderChanges: n.leader.changes.Load(),
	}
	switch {
	case n.ctx.Err() != nil:
		stats.State = stateNames[raft.Shutdown]
	case identity.Cluster == "":
		stats.State = "forming"
	}
	return stats
}
