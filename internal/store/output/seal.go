package output

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/store/disk"
)

// firstCheck keeps the reading of every blob out of a server's start.
const firstCheck = 10 * time.Minute

// seal gives a shelved blob its sum, if it has none yet.
func (s *Store) seal(name string) error {
	s.unsealing.Lock()
	defer s.unsealing.Unlock()
	file, e, err := s.shelfOf(name).open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if e.sealed {
		return nil
	}
	sum, err := sumOf(file)
	if err != nil {
		return err
	}
	return s.shelfOf(name).change(e.Blob, func(e *entry) { e.sealed, e.Sum = true, sum })
}

// sealedFile is a sealed blob, open for reading. Its reader fails with ErrDamaged.
type sealedFile struct {
	io.Reader
	entry
	file *os.File
}

func (f *sealedFile) Close() error { return f.file.Close() }

// openSealed fails with fs.ErrNotExist if this node has no sealed blob of that name.
func (s *Store) openSealed(name string) (*sealedFile, error) {
	file, e, err := s.shelfOf(name).open(name)
	if errors.Is(err, fs.ErrNotExist) && e.sealed {
		s.noteDamage(e)
		return nil, ErrDamaged
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !e.sealed:
		err = fs.ErrNotExist
	case e.damaged:
		err = ErrDamaged
	default:
		e.bytes = info.Size()
		return &sealedFile{checked(file, e.bytes, e.Sum, func() { s.noteDamage(e) }), e, file}, nil
	}
	return nil, errors.Join(err, file.Close())
}

// openSound opens a blob in any state. It reads a sealed one through first, to be sure of it.
func (s *Store) openSound(name string) (*os.File, error) {
	for again := false; ; again = true {
		file, err := os.Open(filepath.Join(s.dir, name))
		if !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
		sealed, err := s.openSealed(name)
		if errors.Is(err, fs.ErrNotExist) && !again {
			continue // a piece may have unsealed it in between
		} else if err != nil {
			return nil, err
		}
		if err := sealed.verify(); err != nil {
			return nil, errors.Join(err, sealed.Close())
		}
		return sealed.file, nil
	}
}

// verify reads the blob through, and leaves its file at the start.
func (f *sealedFile) verify() error {
	if err := disk.Copy(io.Discard, f); err != nil {
		return err
	}
	_, err := f.file.Seek(0, io.SeekStart)
	f.Reader = f.file
	return err
}

// noteDamage has a blob fetched again. Its file stays until then, as it may be all that there is.
func (s *Store) noteDamage(e entry) {
	_ = s.shelfOf(e.Name).change(e.Blob, func(e *entry) { // it renames nothing
		if !e.damaged {
			s.damages.Add(1)
			s.logger.Warn("a stored copy is damaged, and will be fetched from another node", "file", filepath.Join(s.dir, e.fileName()))
		}
		e.damaged = true
	})
	s.askForRepair()
}

// checkDaily finds damage in blobs that nobody reads.
func (s *Store) checkDaily(ctx context.Context) {
	for wait := firstCheck; sleep.For(ctx, wait) == nil; wait = 24 * time.Hour {
		s.checkAll(ctx)
	}
}

func (s *Store) checkAll(ctx context.Context) {
	const step = 1 << 20
	pace := rate.NewLimiter(limits.BlobCheckRate/step, limits.BlobCheckRate/step)
	for _, shelf := range s.shelves() {
		for _, e := range shelf.list(func(e *entry) bool { return e.sealed }) {
			blob, err := s.openSealed(e.Name)
			if err != nil {
				continue
			}
			for err == nil && ctx.Err() == nil {
				_, err = io.CopyN(io.Discard, blob, step)
				if err == nil {
					err = pace.Wait(ctx)
				}
			}
			blob.Close()
			if ctx.Err() != nil {
				return
			}
			if !errors.Is(err, io.EOF) { // the disk cannot read it, if the sum is not the cause
				s.noteDamage(e)
			}
		}
	}
}
