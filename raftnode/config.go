package raftnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"regexp"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

// StateMachine is the state that a cluster replicates. Its methods are never called at the same time.
type StateMachine interface {
	// Apply applies one committed entry, which is never empty and must not be modified. Indexes rise, with gaps.
	// An error means that the entry was not understood: the node halts and reports it on [Node.Fatal].
	Apply(index uint64, entry []byte) (result any, err error)
	// Snapshot captures the state cheaply. WriteTo runs beside later calls of Apply.
	Snapshot() io.WriterTo
	// Restore replaces the state with a snapshot. It can happen on a running follower.
	Restore(io.Reader) error
}

// Config describes one node. Only ID and Dir are required.
type Config struct {
	// ID names the node for life: letters, digits, '.', '_' and '-'.
	ID string
	// Dir is the data folder. It is created if need be.
	Dir string
	// Bind is the host:port to listen on. The default is Peers[ID], or else a free port on loopback.
	Bind string
	// Advertise is the host:port that is stored for other nodes to dial.
	// The default is Peers[ID], or else the address listened on.
	Advertise string
	// Peers maps ids to the host:port that this node dials, unless the cluster has since stored a move of that peer.
	// Names are resolved at each dial. On an empty folder the ids are also the first voters: the cluster forms once all
	// of them have started, and afterwards needs only a majority. With no peers the node is a cluster of its own.
	Peers map[string]string
	// Join makes a node with an empty folder wait for [Node.AddMember] rather than form a cluster.
	Join bool
	// Format is the newest format of the state that this build reads. Zero means 1. See [Node.RequireFormat].
	Format uint32
	// Timing sets how soon silence counts as failure.
	Timing Timing
	// TLS secures both ends of every connection, so it must suit a client and a server. Nil means plain TCP.
	TLS *tls.Config
	// Handler serves requests that nodes send through [Node.Transport].
	Handler http.Handler
	// OnLead runs once for each term as leader, after the state machine has applied all earlier terms.
	// Its context ends with the term. A call never starts before the previous one has returned.
	// It can start before Open returns, and must not call [Node.Close].
	OnLead func(ctx context.Context, term Term)
	// OnElected takes the place of OnLead for a caller that has something to do while the earlier terms are committed.
	// It runs at the election, and awaitTerm returns when OnLead would have run, or fails if the term ends before.
	OnElected func(ctx context.Context, awaitTerm func() (Term, error))
	// Logger receives changes of leader and faults. Nil discards them.
	Logger *slog.Logger
	// SnapshotThreshold, if set, takes a snapshot after that many entries, whatever their size.
	SnapshotThreshold uint64
	// TrailingLogs, if set, is the number of entries kept behind a snapshot, whatever their size.
	TrailingLogs uint64

	disk diskOptions
}

// Term is the time for which one node led.
type Term struct {
	Number uint64
	// FirstIndex is the index of the barrier that opened the term.
	FirstIndex uint64
}

// Timing holds the one duration from which all of a node's timeouts follow.
type Timing struct {
	// Heartbeat is the silence after which a leader counts as lost: 400ms by default, and at least 20ms.
	// It must exceed the slowest usual round trip plus disk sync.
	Heartbeat time.Duration
}

const (
	defaultHeartbeat = 400 * time.Millisecond
	leastHeartbeat   = 20 * time.Millisecond
)

func (t Timing) tick() time.Duration      { return t.Heartbeat / 3 }
func (t Timing) rewarm() time.Duration    { return 25 * t.Heartbeat }
func (t Timing) quickRPC() time.Duration  { return 3 * t.Heartbeat }
func (t Timing) bulkRPC() time.Duration   { return max(25*t.Heartbeat, 10*time.Second) }
func (t Timing) diskSlow() time.Duration  { return 5 * t.Heartbeat }
func (t Timing) diskHung() time.Duration  { return 75 * t.Heartbeat }
func (t Timing) stuck() time.Duration     { return 25 * t.Heartbeat }
func (t Timing) closeWait() time.Duration { return 25 * t.Heartbeat }

// electionTimeout is the silence after which Raft stands for election of its own accord.
func (t Timing) electionTimeout(catchingUp bool) time.Duration {
	if catchingUp {
		// The part of the log that it has so far may name it as the only voter, and it would win without asking anyone.
		return 100 * 365 * 24 * time.Hour
	}
	return t.Heartbeat * 5 / 4 // later than replaceDeadLeaders, whose elections do not split the vote
}

func (c Config) withDefaults() (Config, error) {
	if err := checkID(c.ID); err != nil {
		return c, err
	}
	if c.Dir == "" {
		return c, errors.New("no data folder given")
	}
	if err := checkPeers(c.Peers); err != nil {
		return c, err
	}
	c.Peers = maps.Clone(c.Peers)
	c.Format = max(c.Format, firstFormat)
	if c.Timing.Heartbeat == 0 {
		c.Timing.Heartbeat = defaultHeartbeat
	}
	if c.Timing.Heartbeat < leastHeartbeat {
		return c, fmt.Errorf("heartbeat %s is too short: the least is %s", c.Timing.Heartbeat, leastHeartbeat)
	}
	if c.Bind == "" {
		c.Bind = c.Peers[c.ID]
	}
	if c.Bind == "" {
		c.Bind = "127.0.0.1:0"
	}
	if c.Advertise == "" {
		c.Advertise = c.Peers[c.ID]
	}
	if c.Advertise != "" {
		if err := checkAddress(c.ID, c.Advertise); err != nil {
			return c, err
		}
	}
	if c.Handler == nil {
		c.Handler = http.NotFoundHandler()
	}
	if c.OnElected == nil {
		c.OnElected = onceTermIsOpen(c.OnLead)
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.disk.reserveBytes == 0 {
		c.disk.reserveBytes = limits.DiskReserveBytes
	}
	return c, nil
}

func (c Config) raftConfig(log *throttledLog, catchingUp bool) *raft.Config {
	rc := raft.DefaultConfig()
	rc.LocalID = raft.ServerID(c.ID)
	rc.HeartbeatTimeout = c.Timing.electionTimeout(catchingUp)
	rc.ElectionTimeout = rc.HeartbeatTimeout
	rc.LeaderLeaseTimeout = c.Timing.Heartbeat
	rc.CommitTimeout = c.Timing.Heartbeat // only a safety net: links announce commits at once
	rc.MaxAppendEntries = limits.ProposalsInFlight
	rc.BatchApplyCh = true
	rc.ShutdownOnRemove = false
	rc.SnapshotThreshold = 1 << 62 // Raft counts only entries, so compactWhenDue decides instead
	rc.NoLegacyTelemetry = true
	rc.Logger = log.forRaft()
	return rc
}

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func checkID(id string) error {
	if len(id) > limits.NodeIDBytes || !idPattern.MatchString(id) {
		return fmt.Errorf("node id %.80q must be 1 to %d letters, digits, '.', '_' or '-', and begin with a letter or digit",
			id, limits.NodeIDBytes)
	}
	return nil
}

func checkAddress(id, address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || port == "" {
		return fmt.Errorf("address %q of node %s must be host:port", address, id)
	}
	return nil
}

func checkPeers(peers map[string]string) error {
	if len(peers) > limits.Members {
		return fmt.Errorf("%d peers are more than the limit of %d", len(peers), limits.Members)
	}
	owners := map[string]string{}
	for id, address := range peers {
		if err := errors.Join(checkID(id), checkAddress(id, address)); err != nil {
			return err
		}
		if other, taken := owners[address]; taken {
			return fmt.Errorf("nodes %s and %s have the same address %s", min(id, other), max(id, other), address)
		}
		owners[address] = id
	}
	return nil
}
