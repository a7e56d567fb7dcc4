package history

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
)

// store is one archive file.
type store struct {
	db   *bbolt.DB
	file *os.File
}

// tx is a transaction, with the buckets of the file. Every value outside the two indexes is sealed with a checksum.
type tx struct {
	meta      *bbolt.Bucket // progressKey: progress
	summaries *bbolt.Bucket // run id: Summary
	runs      *bbolt.Bucket // run id: the packed run, or its outline
	parts     *bbolt.Bucket // run id and number: a packed part
	revisions *bbolt.Bucket // workflow id and number: the packed revision
	index     *bbolt.Bucket // the set of runs with each term
	expiries  *bbolt.Bucket // the set of runs that expire in each second
	hours     *bbolt.Bucket // hour: the idRange of the runs that were made in it
	workflows *bbolt.Bucket // workflow id: tally
	folders   *bbolt.Bucket // name: tally
	users     *bbolt.Bucket // workflow id and number: how many runs have that revision

	progress progress
	pending  pending
	// partsLater is that of the question that is being answered.
	partsLater bool
}

var progressKey = []byte("progress")

// progress is how far an archive has come.
type progress struct {
	Cluster string `cbor:"1,keyasint"`
	// Last is the last batch that was written, or is among the Missing.
	Last    uint64  `cbor:"2,keyasint"`
	Missing batches `cbor:"3,keyasint,omitzero"`
	// Dropped counts the runs that went early for the archive's size.
	Dropped   uint64     `cbor:"4,keyasint,omitempty"`
	DroppedAt model.Time `cbor:"5,keyasint,omitempty"`
	// LostAt is when missing batches were given up, because no voter had them all.
	LostAt model.Time `cbor:"6,keyasint,omitempty"`
	// Copied is the run through which the Missing have come from a whole archive.
	Copied model.RunID `cbor:"7,keyasint,omitempty"`
}

// batches is those after one number and through another.
type batches struct {
	After   uint64 `cbor:"1,keyasint"`
	Through uint64 `cbor:"2,keyasint"`
}

func (b batches) any() bool { return b.Through > b.After }

// skipTo records that the batches which have not come, through the given one, will not come from the log.
func (p *progress) skipTo(number uint64) {
	if number <= p.Last {
		return
	}
	if !p.Missing.any() {
		p.Missing.After = p.Last
	}
	p.Missing.Through, p.Last, p.Copied = number, number, 0
}

func openStore(path string, readOnly bool) (*store, error) {
	s := &store{}
	options := &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType, ReadOnly: readOnly}
	var openErr error
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		s.file, openErr = os.OpenFile(name, flag, mode)
		return s.file, openErr
	}
	err := guard(func() (err error) {
		s.db, err = bbolt.Open(path, 0o600, options)
		return err
	})
	if _, ofSystem := errors.AsType[unix.Errno](err); err != nil && !ofSystem && !errors.Is(err, bolterrors.ErrTimeout) {
		s.unlock()
		if !errors.Is(err, errDamaged) {
			err = fmt.Errorf("%w: %w", errDamaged, err)
		}
	}
	if err != nil {
		return nil, err
	}
	s.db.AllocSize = 1 << 20 // or a small archive grows by 16 MiB at a time
	return s, nil
}

// unlock lets the file be opened again although Bolt, after a panic, may never close it.
func (s *store) unlock() { _ = unix.Flock(int(s.file.Fd()), unix.LOCK_UN) }

// guard turns into an error the panics and faults with which Bolt meets a damaged page.
func guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%w: %v", errDamaged, problem)
		}
	}()
	return use()
}

func begin(b *bbolt.Tx) (*tx, error) {
	t, isNew := &tx{}, b.Writable() && b.ID() == firstTransaction
	for name, bucket := range map[string]**bbolt.Bucket{
		"meta": &t.meta, "summaries": &t.summaries, "runs": &t.runs, "parts": &t.parts, "revisions": &t.revisions, "index": &t.index,
		"expiries": &t.expiries, "hours": &t.hours, "workflows": &t.workflows, "folders": &t.folders, "users": &t.users,
	} {
		if *bucket = b.Bucket([]byte(name)); isNew {
			*bucket, _ = b.CreateBucket([]byte(name))
		}
		if *bucket == nil {
			return nil, fmt.Errorf("%w: it has no %s", errDamaged, name)
		}
		(*bucket).FillPercent = 0.9 // keys mostly come in order
	}
	if isNew {
		return t, nil
	}
	return t, decode(progressKey, t.meta.Get(progressKey), &t.progress)
}

// firstTransaction is the id that Bolt gives the first write to a new file.
const firstTransaction = 2

func (s *store) view(read func(*tx) error) error {
	return guard(func() error {
		return s.db.View(func(b *bbolt.Tx) error {
			t, err := begin(b)
			if err != nil {
				return err
			}
			return read(t)
		})
	})
}

func (s *store) update(change func(*tx) error) error {
	return guard(func() error {
		return s.db.Update(func(b *bbolt.Tx) error {
			t, err := begin(b)
			if err != nil {
				return err
			}
			t.pending = t.newPending()
			if err := change(t); err != nil {
				return err
			}
			if err := t.settle(); err != nil {
				return err
			}
			return encode(t.meta, progressKey, &t.progress)
		})
	})
}

// used returns the bytes of the file that are not free for later runs.
func (s *store) used() (bytes int64) {
	_ = s.db.View(func(b *bbolt.Tx) error { // a closed file uses none
		bytes = b.Size() - int64(s.db.Stats().FreeAlloc)
		return nil
	})
	return bytes
}

// release gives back the pages that reading has mapped, so that they do not count as the server's memory.
func (s *store) release() {
	_ = s.db.View(func(b *bbolt.Tx) error { // the transaction keeps the mapping in place
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, s.db.Info().Data, uintptr(b.Size()), unix.MADV_DONTNEED)
		return nil
	})
}

func encode[T any](b *bbolt.Bucket, key []byte, value *T) error {
	encoded, err := codec.Marshal(value)
	if err != nil {
		return err
	}
	return b.Put(key, seal(key, encoded))
}

func decode[T any](key, sealed []byte, into *T) error {
	encoded, err := unseal(key, sealed)
	if err != nil {
		return err
	}
	return codec.Unmarshal(encoded, into)
}

// amend changes a value, which starts from zero and is deleted when it comes back to it.
func amend[T comparable](b *bbolt.Bucket, key []byte, change func(*T)) error {
	var value, zero T
	if sealed := b.Get(key); sealed != nil {
		if err := decode(key, sealed, &value); err != nil {
			return err
		}
	}
	if change(&value); value == zero {
		return b.Delete(key)
	}
	return encode(b, key, &value)
}
