package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

type snapshotInfo struct {
	Position
	bytes   int64
	members raft.Configuration
}

// snapshotStore keeps one snapshot: the log seldom reaches back to an older one.
type snapshotStore struct {
	*raft.FileSnapshotStore
	due signal // a new snapshot is wanted

	mu     sync.Mutex
	latest snapshotInfo
}

func openSnapshots(dir string, log *throttledLog) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(dir, 1, log.forRaft())
	if err != nil {
		return nil, err
	}
	s := &snapshotStore{FileSnapshotStore: files, due: newSignal()}
	root := filepath.Join(dir, "snapshots")
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	complete := ""
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".tmp") { // left by a crash
			if err := os.RemoveAll(filepath.Join(root, entry.Name())); err != nil {
				return nil, err
			}
		} else if entry.IsDir() {
			complete = entry.Name()
		}
	}
	if err := s.refresh(); err != nil {
		return nil, err
	}
	if complete != "" && s.newest().Index == 0 {
		return nil, fmt.Errorf("snapshot %s has no readable description", complete)
	}
	return s, nil
}

func (s *snapshotStore) refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := s.List()
	if len(list) > 0 {
		s.latest = snapshotInfo{Position{Index: list[0].Index, Term: list[0].Term}, list[0].Size, list[0].Configuration}
	}
	return err
}

func (s *snapshotStore) newest() snapshotInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest
}

// Open asks for a replacement when the snapshot that a follower needs has gone bad.
func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.FileSnapshotStore.Open(id)
	if err != nil {
		s.due.raise()
	}
	return meta, content, err
}

// incomingSnapshot ends a transfer that has stalled. Raft reads it on its main loop with no deadline, and cannot vote meanwhile.
type incomingSnapshot struct {
	node   *Node
	sender string
	stream io.Reader
}

func (s incomingSnapshot) Read(p []byte) (int, error) {
	reading, done := context.WithCancel(s.node.ctx)
	defer done()
	defer time.AfterFunc(s.node.cfg.Timing.tick(), func() { s.watchStall(reading) }).Stop()
	return s.stream.Read(p)
}

// watchStall gives a sender that still answers much longer than a silent one, since a transfer that is cut starts over.
func (s incomingSnapshot) watchStall(reading context.Context) {
	n, timing := s.node, s.node.cfg.Timing
	patience, cancel := context.WithTimeout(reading, timing.bulkRPC())
	defer cancel()
	for s.senderAnswers(patience) {
		sleep.AtMost(patience, timing.tick(), nil)
	}
	if reading.Err() == nil {
		n.throttled.warn("gave up on a snapshot that stopped arriving", "from", s.sender)
		n.port.cut(route{s.sender, inboundRaft})
	}
}

func (s incomingSnapshot) senderAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, s.node.cfg.Timing.Heartbeat)
	defer cancel()
	_, err := s.node.ask(ctx, s.sender, "")
	return err == nil
}

func (n *Node) compactWhenDue() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.folder.snapshots.due:
		}
		err := n.compact()
		if err != nil && n.ctx.Err() == nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
			n.throttled.warn("cannot take a snapshot, so the log keeps growing", "error", err)
			sleep.AtMost(n.ctx, n.cfg.Timing.quickRPC(), nil)
		}
	}
}

func (n *Node) compact() error {
	if err := n.tuneRaft(func(c *raft.ReloadableConfig) { c.TrailingLogs = n.trailingEntries() }); err != nil {
		return err
	}
	if err := n.await(n.ctx, func() raft.Future { return n.raft.Snapshot() }); err != nil {
		return err
	}
	select {
	case <-n.folder.snapshots.due: // raised by entries that this snapshot covers; a later entry raises it anew
	default:
	}
	return n.folder.snapshots.refresh()
}

// trailingEntries bounds the log behind a snapshot by size. A large state takes longer to send, so it keeps more.
func (n *Node) trailingEntries() uint64 {
	if n.cfg.TrailingLogs > 0 {
		return n.cfg.TrailingLogs
	}
	entries, bytes := n.machine.grownEntries.Load(), n.machine.grownBytes.Load()
	if bytes == 0 {
		return limits.TrailingEntries
	}
	forState := uint64(n.folder.snapshots.newest().bytes) / 2 * entries / bytes
	return max(1, forState, min(limits.TrailingEntries, limits.TrailingBytes*entries/bytes))
}
