package raftnode

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
)

const (
	identityFile = "node.json"
	lockFile     = "lock"
	logFile      = "raft.db"
)

// identity is what a data folder knows of its node, apart from Raft's own state.
type identity struct {
	// Format is the least that a build must read to use the folder.
	Format uint32 `json:"format"`
	Node   string `json:"node"`
	// Folder is random, which tells a wiped folder from the one that helped to found the cluster.
	Folder string `json:"folder"`
	// Cluster is random too, and empty until the node has founded or found one.
	Cluster  string    `json:"cluster,omitempty"`
	Founders []founder `json:"founders,omitempty"`
	// Seeded means that the cluster begins with one node's snapshot rather than with an empty log.
	Seeded bool `json:"seeded,omitempty"`
	// CatchingUp means that the node may have forgotten entries and votes, and so must neither vote nor stand.
	CatchingUp bool `json:"catching_up,omitempty"`
	// LeastTerm is the latest term that the node may have forgotten. Earlier leaders are refused.
	LeastTerm uint64 `json:"least_term,omitempty"`
}

type founder struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	Folder  string `json:"folder"`
}

// diskOptions lets tests make a real disk look small or slow.
type diskOptions struct {
	reserveBytes uint64
	maxLogBytes  int
	beforeWrite  func()
}

// folder is a locked and checked data folder.
type folder struct {
	dir        string
	lock       *flock.Flock
	logs       *logStore
	cachedLogs *raft.LogCache
	snapshots  *snapshotStore
	current    atomic.Pointer[identity]
	endAtOpen  uint64
	endKnown   bool

	saveMu sync.Mutex
	closed bool
}

func openFolder(cfg Config, log *throttledLog) (*folder, error) {
	dir := cfg.Dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock data folder %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("data folder %s is in use by another process", dir)
	}
	if err := f.load(cfg, log); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *folder) load(cfg Config, log *throttledLog) error {
	stored, existed, err := f.readIdentity(cfg.ID, cfg.Format)
	if err != nil {
		return err
	}
	if err := f.keepRoom(cfg.disk.reserveBytes); err != nil {
		return err
	}
	f.snapshots, err = openSnapshots(f.dir, log)
	if err != nil {
		return f.damaged(err)
	}
	path := filepath.Join(f.dir, logFile)
	if existed {
		f.current.Store(&stored)
	}
	var report logReport
	// The log is made first, so a crash during the first start can leave an empty one with no identity beside it.
	if info, err := os.Stat(path); existed || (err == nil && info.Size() > 0) {
		report, err = verifyLog(path, f.snapshots.newest())
		if err != nil {
			return f.damaged(err)
		}
	}
	if report.endInDoubt && stored.Cluster != "" {
		if err := f.distrustEnd(report.members, log); err != nil {
			return err
		}
	}
	f.logs, err = openLog(path, cfg.disk)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if err := f.keepRoom(cfg.disk.reserveBytes); err != nil { // a new log has no reserve yet
		return err
	}
	f.cachedLogs, err = raft.NewLogCache(limits.ProposalsInFlight, f.logs)
	if err != nil {
		return err
	}
	if err := f.dropSuperseded(); err != nil {
		return err
	}
	last, err := f.logs.LastIndex()
	if err != nil {
		return err
	}
	f.endAtOpen = max(last, f.snapshots.newest().Index)
	f.endKnown = f.endAtOpen > 0 && stored.Cluster != "" && !stored.CatchingUp && !report.endInDoubt
	if existed {
		return nil
	}
	if f.endAtOpen > 0 {
		return f.damaged(fmt.Errorf("%s is missing", identityFile))
	}
	return f.save(identity{Format: firstFormat, Node: cfg.ID, Folder: rand.Text()})
}

// distrustEnd has a node that may have lost a promise catch up before it votes. One of two voters need not, and could
// not: the other holds all that was committed, and neither is elected without both.
func (f *folder) distrustEnd(members raft.Configuration, log *throttledLog) error {
	log.warn("the last write to the log is unreadable and was dropped; unless the power failed during it, the disk is faulty",
		"file", filepath.Join(f.dir, logFile))
	if len(votersOf(serversOf(members))) <= 2 {
		return nil
	}
	self := *f.identity()
	self.CatchingUp = true
	return f.save(self)
}

// dropSuperseded removes what lies under a snapshot that came from another log. Raft would keep those
// entries, though they may never have been committed, and could send them on as leader.
func (f *folder) dropSuperseded() error {
	snapshot := f.snapshots.newest()
	var entry raft.Log
	if err := f.logs.read(snapshot.Index, &entry); err == nil && entry.Term == snapshot.Term {
		return nil
	}
	return f.cachedLogs.DeleteRange(0, snapshot.Index)
}

// positionOfLast returns the position of the last entry, which only the snapshot may hold.
func (f *folder) positionOfLast(index uint64) Position {
	var entry raft.Log
	if err := f.logs.read(index, &entry); err != nil {
		return f.snapshots.newest().Position
	}
	return Position{Index: entry.Index, Term: entry.Term}
}

func (f *folder) readIdentity(id string, newestFormat uint32) (stored identity, existed bool, err error) {
	data, err := os.ReadFile(filepath.Join(f.dir, identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		return stored, false, nil
	}
	if err != nil {
		return stored, false, err
	}
	err = json.Unmarshal(data, &stored)
	switch {
	case stored.Format > newestFormat:
		err = fmt.Errorf("data folder %s has format %d, but this build knows only format %d: run a newer build",
			f.dir, stored.Format, newestFormat)
	case err != nil:
		err = f.damaged(fmt.Errorf("%s: %w", identityFile, err))
	case stored.Format < firstFormat || stored.Node == "" || stored.Folder == "":
		err = f.damaged(fmt.Errorf("%s is incomplete", identityFile))
	case stored.Node != id:
		err = fmt.Errorf("data folder %s belongs to node %q, not %q", f.dir, stored.Node, id)
	}
	return stored, true, err
}

// damaged advises --join because, without it, a node that has no peers listed makes a second cluster of an empty folder.
func (f *folder) damaged(cause error) error {
	return fmt.Errorf("data folder %s is damaged: %w; if the cluster has a leader without this node, move the folder aside "+
		"and start the node with --join added to its flags, to copy the state; otherwise stop every node and restore a backup", f.dir, cause)
}

func (f *folder) identity() *identity { return f.current.Load() }

// save replaces the identity but for its format, which may have risen since next was copied.
func (f *folder) save(next identity) error {
	f.saveMu.Lock()
	defer f.saveMu.Unlock()
	if current := f.identity(); current != nil {
		next.Format = current.Format
	}
	return f.saveLocked(next)
}

func (f *folder) raiseFormat(format uint32) error {
	f.saveMu.Lock()
	defer f.saveMu.Unlock()
	next := *f.identity()
	if format <= next.Format {
		return nil
	}
	next.Format = format
	return f.saveLocked(next)
}

func (f *folder) saveLocked(next identity) error {
	if f.closed {
		return ErrClosed
	}
	data, err := json.MarshalIndent(next, "", "  ")
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(f.dir, identityFile), append(data, '\n'), 0o600, renameio.WithTempDir(f.dir)); err != nil {
		return fmt.Errorf("write %s: %w", identityFile, err)
	}
	dir, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil { // makes the rename durable
		return err
	}
	f.current.Store(&next)
	return nil
}

func (f *folder) close() error {
	f.saveMu.Lock()
	defer f.saveMu.Unlock()
	f.closed = true
	var err error
	if f.logs != nil {
		err = f.logs.Close()
	}
	return errors.Join(err, f.lock.Unlock())
}
