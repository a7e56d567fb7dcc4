package output

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/reprise/reprise/internal/limits"
)

// shelf is the finished blobs of one kind. Its lock covers the names of their files.
type shelf struct {
	dir string
	// room is nil for a shelf that deletes nothing by itself.
	room *room

	mu     sync.Mutex
	byName map[string]*entry
	byAge  *btree.BTreeG[*entry]
	bytes  int64
	// horizon is the age of the last blob that had to go. An older one is not worth sending here.
	horizon time.Time
}

// room is what a shelf may hold before the oldest blobs are deleted.
type room struct {
	bytes int64
	files int
	age   time.Duration
	// awaitsArchive lets the shelf overflow while its oldest blob is not in the archive, if canOverflow.
	awaitsArchive bool
	canOverflow   func() bool
}

func newShelf(dir string, r *room) *shelf {
	older := func(a, b *entry) bool { return cmp.Or(a.written.Compare(b.written), cmp.Compare(a.Name, b.Name)) < 0 }
	return &shelf{dir: dir, room: r, byName: map[string]*entry{}, byAge: btree.NewBTreeGOptions(older, btree.Options{NoLocks: true})}
}

func (s *shelf) path(e entry) string { return filepath.Join(s.dir, e.fileName()) }

func (s *shelf) get(name string) (entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byName[name]; e != nil {
		return *e, true
	}
	return entry{}, false
}

// open fails with fs.ErrNotExist if the shelf has no such blob.
func (s *shelf) open(name string) (*os.File, entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.byName[name]
	if e == nil {
		return nil, entry{}, fs.ErrNotExist
	}
	file, err := os.Open(s.path(*e))
	return file, *e, err
}

// put takes the file at path as the blob e, in place of any other version.
func (s *shelf) put(e entry, path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.putLocked(e, path)
}

func (s *shelf) putLocked(e entry, path string) error {
	if path != s.path(e) {
		if err := os.Rename(path, s.path(e)); err != nil {
			return err
		}
	}
	if old := s.byName[e.Name]; old != nil {
		s.forget(old)
		if oldPath := s.path(*old); oldPath != path && oldPath != s.path(e) {
			_ = os.Remove(oldPath) // one that stays is found again at the next start
		}
	}
	s.byName[e.Name] = &e
	s.byAge.Set(&e)
	s.bytes += e.bytes
	return nil
}

// change edits the entry of b, unless another version has taken its place.
func (s *shelf) change(b Blob, edit func(*entry)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.byName[b.Name]
	if old == nil || old.Blob != b {
		return nil
	}
	edited := *old
	edit(&edited)
	return s.putLocked(edited, s.path(*old))
}

func (s *shelf) forget(e *entry) {
	delete(s.byName, e.Name)
	s.byAge.Delete(e)
	s.bytes -= e.bytes
}

// remove deletes a blob. If that is for want of room, it moves the horizon.
func (s *shelf) remove(name string, forRoom bool) error {
	s.mu.Lock()
	e := s.byName[name]
	if e == nil {
		s.mu.Unlock()
		return nil
	}
	s.forget(e)
	if forRoom && e.written.After(s.horizon) {
		s.horizon = e.written
	}
	s.mu.Unlock()
	if err := os.Remove(s.path(*e)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// trim deletes the oldest blobs until the rest fit, and returns how many the archive has thereby missed.
func (s *shelf) trim() (unarchived int) {
	for {
		e, found := s.surplus()
		if !found {
			return unarchived
		}
		_ = s.remove(e.Name, true) // one that stays is found again at the next start
		if s.room.awaitsArchive && e.awaitsArchive() {
			unarchived++
		}
	}
}

func (s *shelf) surplus() (entry, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest, found := s.byAge.Min()
	if !found || s.room == nil {
		return entry{}, false
	}
	over := func(times int) bool { return s.bytes > int64(times)*s.room.bytes || len(s.byName) > times*s.room.files }
	if s.room.awaitsArchive && oldest.awaitsArchive() {
		return *oldest, over(limits.ArchiveBacklog) || over(1) && !s.room.canOverflow()
	}
	return *oldest, over(1) || time.Since(oldest.written) > s.room.age
}

// list returns the entries that pass, oldest first.
func (s *shelf) list(pass func(*entry) bool) (entries []entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byAge.Scan(func(e *entry) bool {
		if pass(e) {
			entries = append(entries, *e)
		}
		return true
	})
	return entries
}

func anyEntry(*entry) bool { return true }

func (s *shelf) oldestWanted() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.horizon
}
