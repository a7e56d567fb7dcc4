// Package output keeps what attempts print and the files that they keep, as blobs outside the Raft log.
//
// An attempt keeps limits.OutputBytes: past that, its first and its latest half, with
// a line between them that says how much was left out. The oldest outputs are deleted
// to keep those of ended attempts within limits.OutputFolderBytes, OutputFiles and
// OutputAge. Short HTTP responses share files, which have an eighth of the bytes to
// themselves, so a flood of them never pushes out what a command printed.
//
// Output is written as it arrives but not synced: it survives a crash of the server,
// and perhaps not a power cut. Kept files are synced.
//
// A blob is a file in one folder. While it grows, what is new is sent to a second node a few times
// a second. Once whole it is sealed: its length and sum become part of its file's name. Nothing
// records where the copies are; the nodes compare their lists, and make up what is lacking.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/store/disk"
	"github.com/reprise/reprise/internal/store/offsite"
)

const (
	pruneEvery  = time.Hour
	packedShare = 8
)

// bounds holds the limits, which tests make small.
type bounds struct {
	attemptBytes, folderBytes, packBytes int64
	files                                int
	age                                  time.Duration
	keptBytes, minFree                   int64
}

// Config describes a store. Only Dir is required.
type Config struct {
	Dir string
	// Suspended has the tokens of outputs that are unfinished, and so not deleted. Each must be resumed.
	Suspended []uint64
	// MinFree is the room on the disk that no copy or kept file may take.
	MinFree int64
	// Cluster is nil for a store that makes no copies.
	Cluster Cluster
	// Forwards makes it an agent's store, which deletes a blob once a peer has taken it.
	Forwards bool
	// Archive, if set, gets every output.
	Archive offsite.Store
	Logger  *slog.Logger
}

// Store is one node's blobs. An output is known by its attempt's token.
type Store struct {
	dir      string
	bounds   bounds
	cluster  Cluster
	archive  offsite.Store
	logger   *slog.Logger
	forwards bool

	logs, packs, kept *shelf
	packer            packer
	streamer          streamer
	// unsealing is held to change or seal a shelved blob's file.
	unsealing sync.Mutex
	repairDue chan struct{}

	single, unarchived, damages, dropped atomic.Int64
	archiveFailing                       atomic.Bool

	mu   sync.Mutex
	live map[string]*Writer
	// ended names the blobs that were finished here and have not been sent.
	ended  []string
	pruner *time.Timer // nil once closed
}

// Open opens a store, creating its folder if need be. It copies nothing until Run.
func Open(config Config) (*Store, error) {
	return open(config, bounds{
		attemptBytes: limits.OutputBytes,
		folderBytes:  limits.OutputFolderBytes,
		packBytes:    1 << 20,
		files:        limits.OutputFiles,
		age:          limits.OutputAge,
		keptBytes:    limits.KeptFolderBytes,
		minFree:      config.MinFree,
	})
}

func open(config Config, b bounds) (*Store, error) {
	dir, packedBytes, archives := config.Dir, b.folderBytes/packedShare, config.Archive != nil
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the output folder: %w", err)
	}
	// What waits for the archive must not bring the disk to where the node takes no tasks.
	canOverflow := func() bool { return disk.CheckRoom(dir, b.folderBytes, b.minFree) == nil }
	s := &Store{
		dir: dir, bounds: b, cluster: config.Cluster, archive: config.Archive, logger: cmp.Or(config.Logger, slog.Default()),
		logs:  newShelf(dir, &room{b.folderBytes - packedBytes, b.files, b.age, archives, canOverflow}),
		packs: newShelf(dir, &room{packedBytes - b.packBytes, b.files, b.age, archives, canOverflow}),
		kept:  newShelf(dir, nil),
		live:  map[string]*Writer{}, repairDue: make(chan struct{}, 1), forwards: config.Forwards,
	}
	if err := errors.Join(nameOpenPack(dir), s.load(config.Suspended)); err != nil {
		return nil, fmt.Errorf("read the output folder: %w", err)
	}
	s.trim(s.logs)
	s.trim(s.packs)
	if s.forwards {
		s.resumeForwarding()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pruner = time.AfterFunc(pruneEvery, s.pruneByAge)
	return s, nil
}

func (s *Store) load(suspended []uint64) error {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	unfinished := map[string]bool{}
	for _, token := range suspended {
		unfinished[logName(token)] = true
	}
	for _, file := range files {
		path := filepath.Join(s.dir, file.Name())
		if strings.HasPrefix(file.Name(), tempPrefix) {
			_ = os.Remove(path) // it is only litter
		}
		e, isBlob := parseFileName(file.Name())
		if !isBlob || unfinished[file.Name()] {
			continue
		}
		info, err := file.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		e.bytes, e.written = info.Size(), info.ModTime()
		if !e.sealed {
			e.Length = s.lengthAt(path, e)
		}
		// A crash may have left two versions.
		if other, found := s.shelfOf(e.Name).get(e.Name); found && other.Length > e.Length {
			_ = os.Remove(path) // it is found again at the next start
		} else if err := s.shelfOf(e.Name).put(e, path); err != nil {
			return err
		}
	}
	return nil
}

// lengthAt opens only a file whose ring may have wrapped.
func (s *Store) lengthAt(path string, e entry) int64 {
	l := s.layoutOf(e.Name)
	if e.bytes <= int64(l) {
		return e.bytes
	}
	file, err := os.Open(path)
	if err != nil {
		return int64(l)
	}
	defer file.Close()
	length, _ := l.length(file) // an error comes again when it is read
	return length
}

func (s *Store) shelves() []*shelf { return []*shelf{s.kept, s.logs, s.packs} }

func (s *Store) shelfOf(name string) *shelf {
	switch filepath.Ext(name) {
	case logSuffix:
		return s.logs
	case packSuffix:
		return s.packs
	}
	return s.kept
}

func (s *Store) layoutOf(name string) layout {
	if strings.HasSuffix(name, logSuffix) {
		return layout(s.bounds.attemptBytes)
	}
	return plain
}

// shelve takes the file at path as the blob e.
func (s *Store) shelve(e entry, path string) error {
	defer s.trim(s.shelfOf(e.Name))
	return s.shelfOf(e.Name).put(e, path)
}

func (s *Store) trim(shelf *shelf) { s.dropped.Add(int64(shelf.trim())) }

func (s *Store) writerOf(name string) *Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[name]
}

func (s *Store) writers() []*Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.live))
}

// Close releases the store's files. Every Writer must have ended or been suspended.
func (s *Store) Close() error {
	s.mu.Lock()
	if s.pruner != nil {
		s.pruner.Stop()
		s.pruner = nil
	}
	s.mu.Unlock()
	return s.packer.close()
}

func (s *Store) pruneByAge() {
	_ = s.packer.close() // each write has reported its own error
	s.trim(s.logs)
	s.trim(s.packs)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pruner != nil {
		s.pruner.Reset(pruneEvery)
	}
}

// Health is what an operator should know of a store.
type Health struct {
	// Single counts the blobs for which the last comparison found no second node.
	Single int64
	// Unarchived counts the blobs that the archive has yet to take.
	Unarchived int64
	// ArchiveFailing says that the last upload failed.
	ArchiveFailing bool
	// Damaged counts the damaged blobs found, and Dropped those deleted before the archive took them, since the start.
	Damaged, Dropped int64
}

// Health never blocks.
func (s *Store) Health() Health {
	return Health{
		Single: s.single.Load(), Unarchived: s.unarchived.Load(), ArchiveFailing: s.archiveFailing.Load(),
		Damaged: s.damages.Load(), Dropped: s.dropped.Load(),
	}
}
