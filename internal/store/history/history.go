// Package history keeps the ended runs that have left the state, in an archive on each voter's disk.
//
// The log decides which runs leave, in numbered batches. A node writes the batches that it applies,
// and completes no snapshot before they are on its disk, so after a crash the log brings again
// what the archive lacks. Batches that a node never applied, or lost to damage, it copies from a peer.
// Until then, and on a node with no vote, reads go to a peer.
package history

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/time/rate"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
)

// FileName is the archive's name in a data folder. It is made for the first batch.
const FileName = "history.db"

const (
	// damagedSuffix marks the file that was put aside, until its runs have been found elsewhere.
	damagedSuffix = ".damaged"
	// pause is how often trimming goes on, and how soon what failed is tried again.
	pause = time.Second
)

// Peers is the cluster, as far as the archive needs it.
type Peers interface {
	// Voters returns the ids of the voters, which may include this node, or none if they are not known yet.
	Voters() []string
	// Transport reaches the History of the node whose id is the host of an http URL.
	Transport() http.RoundTripper
}

// Config is what a History is made of.
type Config struct {
	Node, Dir string
	// Size is the most bytes that the archive may use. Zero is a share of the disk.
	Size    int64
	Machine *fsm.Machine
	Peers   Peers
	Logger  *slog.Logger
}

// History is one node's archive, and its way to those of the others.
type History struct {
	config Config
	// wake has the writer look for work now.
	wake chan struct{}
	// lastLarge is the large run that was last read.
	lastLarge atomic.Pointer[unpackedRun]
	// consulted says that a request may have read the archive in this batchPeriod. A batch would make it void.
	consulted atomic.Bool

	mu    sync.Mutex
	queue []batch
	// seen is the state's last batch. Those through settled are written, or known to be missing.
	seen, settled uint64
	// store is nil until it is needed, and damage is what was last found wrong with it.
	store  *store
	damage error
	// failure is why the writer's last turn failed.
	failure error
	// turned is closed after each turn of the writer.
	turned chan struct{}
	// notices holds, on the leader, what each voter last said of its archive.
	notices map[string]string

	trimmer                trimmer
	warnings, dropWarnings rate.Sometimes
}

type batch struct {
	number uint64
	runs   []*model.Run
}

// New returns a History that touches no file before Run or Write is called.
func New(config Config) *History {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &History{
		config: config, wake: make(chan struct{}, 1), turned: make(chan struct{}),
		warnings: rate.Sometimes{Interval: time.Minute}, dropWarnings: rate.Sometimes{Interval: time.Hour},
	}
}

// size returns the most bytes that the archive may use.
func (h *History) size() int64 {
	const shareOfDisk = 10
	var disk unix.Statfs_t
	if h.config.Size > 0 || unix.Statfs(h.config.Dir, &disk) != nil || disk.Blocks == 0 {
		return cmp.Or(h.config.Size, math.MaxInt64)
	}
	return int64(disk.Blocks) * int64(disk.Bsize) / shareOfDisk //nolint:unconvert // the types differ between systems
}

func (h *History) path() string { return filepath.Join(h.config.Dir, FileName) }

// Follow must be called after each entry that the state applies, and after it is restored. It does not wait.
func (h *History) Follow(view fsm.View) { h.Add(view.Batch()) }

// Add queues a batch for the writer, unless it has come before.
func (h *History) Add(number uint64, runs []*model.Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if number <= h.seen {
		return
	}
	h.seen = number
	if len(runs) > 0 {
		h.queue = append(h.queue, batch{number, runs})
	}
	h.wakeWriter()
}

func (h *History) wakeWriter() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// Snapshot captures the state between two entries. It is written only once the runs that it lacks are on
// disk, since the log that could bring them again is then dropped.
func (h *History) Snapshot(ctx context.Context) io.WriterTo {
	return heldSnapshot{ctx, h, h.lastBatch(), h.config.Machine.Snapshot()}
}

type heldSnapshot struct {
	ctx     context.Context
	history *History
	batch   uint64
	state   io.WriterTo
}

func (s heldSnapshot) WriteTo(w io.Writer) (int64, error) {
	if err := s.history.await(s.ctx, s.batch); err != nil {
		return 0, err
	}
	return s.state.WriteTo(w)
}

func (h *History) lastBatch() (number uint64) {
	h.config.Machine.Read(func(view fsm.View) { number, _ = view.Batch() })
	return number
}

// await returns once the batches through the given one are settled.
func (h *History) await(ctx context.Context, number uint64) error {
	for {
		h.mu.Lock()
		settled, failure, turned := h.settled, h.failure, h.turned
		h.mu.Unlock()
		if settled >= number {
			return nil
		}
		if failure != nil {
			return failure
		}
		select {
		case <-turned:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Run writes, trims, checks and repairs the archive until ctx ends, and then closes it.
func (h *History) Run(ctx context.Context) {
	var tending sync.WaitGroup
	tending.Go(func() { h.tend(ctx) })
	ticker := time.NewTicker(pause)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if h.Write() == nil {
			h.warn("old runs cannot be removed from the archive", h.try(h.trim))
		}
		select {
		case <-h.wake:
		case <-ticker.C:
			if s := h.current(); s != nil {
				s.release()
			}
		case <-ctx.Done():
		}
	}
	tending.Wait()
	if err := h.Close(); err != nil {
		h.config.Logger.Error("the archive of runs cannot be closed", "error", err)
	}
}

// Close is for a History on which Run was not called.
func (h *History) Close() error {
	s := h.current() // closing a damaged file may never return
	h.mu.Lock()
	h.store, h.failure = nil, errors.New("the archive of runs is closed")
	h.mu.Unlock()
	if s == nil {
		return nil
	}
	return s.db.Close()
}

// current returns the store, or nil if there is none that can be trusted.
func (h *History) current() *store {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.damage != nil {
		return nil
	}
	return h.store
}

var errNoStore = errors.New("this node has no archive")

// try calls use with the store, and has that replaced if it turns out to be damaged.
func (h *History) try(use func(*store) error) error {
	s := h.current()
	if s == nil {
		return errNoStore
	}
	err := use(s)
	if errors.Is(err, errDamaged) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.store == s {
			h.damage = err
			h.wakeWriter()
		}
	}
	return err
}

// warn logs a failure of work that is tried again, once a minute. Damage has a message of its own.
func (h *History) warn(message string, err error) {
	if err != nil && !errors.Is(err, errNoStore) && !errors.Is(err, errDamaged) && !errors.Is(err, context.Canceled) {
		h.warnings.Do(func() { h.config.Logger.Warn(message, "error", err) })
	}
}
