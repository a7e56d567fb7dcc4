// Package output keeps what attempts print, on the node that ran them.
//
// An attempt keeps limits.OutputBytes: past that, its first and its latest half, with
// a line between them that says how much was left out. The oldest outputs are deleted
// to keep those of ended attempts within limits.OutputFolderBytes, OutputFiles and
// OutputAge. Short HTTP responses share files, which have an eighth of the bytes to
// themselves, so a flood of them never pushes out what a command printed.
//
// Output is written as it arrives but not synced: it survives a crash of the server,
// and perhaps not a power cut.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

const (
	logSuffix   = ".log"
	pruneEvery  = time.Hour
	packedShare = 8
)

// bounds holds the limits, which tests make small.
type bounds struct {
	attemptBytes, folderBytes, packBytes int64
	files                                int
	age                                  time.Duration
}

// Store is a folder of outputs, each known by its attempt's token.
type Store struct {
	dir    string
	bounds bounds
	packs  *packs
	logs   *shelf

	mu     sync.Mutex
	live   map[uint64]*Writer
	pruner *time.Timer // nil once closed
}

// Open opens the store in dir, creating it if need be. The outputs of the suspended tokens are
// unfinished, and so not deleted; each must be resumed.
func Open(dir string, suspended ...uint64) (*Store, error) {
	return open(dir, bounds{
		attemptBytes: limits.OutputBytes,
		folderBytes:  limits.OutputFolderBytes,
		packBytes:    1 << 20,
		files:        limits.OutputFiles,
		age:          limits.OutputAge,
	}, suspended...)
}

func open(dir string, b bounds, suspended ...uint64) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the output folder: %w", err)
	}
	packedBytes := b.folderBytes / packedShare
	unfinished := map[string]bool{}
	for _, token := range suspended {
		unfinished[logName(token)] = true
	}
	logs, err := loadShelf(dir, logSuffix, b.folderBytes-packedBytes, b, unfinished)
	if err != nil {
		return nil, err
	}
	sealed, err := loadShelf(dir, packSuffix, packedBytes-b.packBytes, b, nil)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, bounds: b, logs: logs, live: map[uint64]*Writer{}}
	if s.packs, err = openPacks(dir, sealed, b.packBytes); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pruner = time.AfterFunc(pruneEvery, s.pruneByAge)
	return s, nil
}

// Close releases the store's files. Every Writer must have ended or been suspended.
func (s *Store) Close() error {
	s.mu.Lock()
	if s.pruner != nil {
		s.pruner.Stop()
		s.pruner = nil
	}
	s.mu.Unlock()
	return s.packs.seal()
}

func (s *Store) pruneByAge() {
	s.logs.add()
	_ = s.packs.seal() // on failure the pack stays open, and is sealed next time
	s.packs.sealed.add()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pruner != nil {
		s.pruner.Reset(pruneEvery)
	}
}

func logName(token uint64) string { return strconv.FormatUint(token, 10) + logSuffix }

// shelf is a set of finished files from which the oldest are deleted.
type shelf struct {
	dir      string
	maxBytes int64
	bounds   bounds

	mu    sync.Mutex
	files []shelved // oldest first
	bytes int64
}

type shelved struct {
	name    string
	bytes   int64
	written time.Time
}

func loadShelf(dir, suffix string, maxBytes int64, b bounds, except map[string]bool) (*shelf, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the output folder: %w", err)
	}
	var files []shelved
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), suffix) || except[entry.Name()] {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the output folder: %w", err)
		}
		files = append(files, shelved{entry.Name(), info.Size(), info.ModTime()})
	}
	slices.SortFunc(files, func(a, b shelved) int { return a.written.Compare(b.written) })
	s := &shelf{dir: dir, maxBytes: maxBytes, bounds: b}
	s.add(files...)
	return s, nil
}

// add shelves the files, if any, and deletes whatever is then over a bound.
func (s *shelf) add(files ...shelved) {
	s.mu.Lock()
	s.files = append(s.files, files...)
	for _, file := range files {
		s.bytes += file.bytes
	}
	var expired []string
	for len(s.files) > 0 &&
		(s.bytes > s.maxBytes || len(s.files) > s.bounds.files || time.Since(s.files[0].written) > s.bounds.age) {
		expired = append(expired, s.files[0].name)
		s.bytes -= s.files[0].bytes
		s.files = s.files[1:]
	}
	s.mu.Unlock()
	for _, name := range expired {
		_ = os.Remove(filepath.Join(s.dir, name)) // one that stays is found again at the next start
	}
}

func (s *shelf) list() []shelved {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.files)
}
