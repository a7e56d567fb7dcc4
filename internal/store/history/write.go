package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/store/disk"
)

// Write puts the batches that have come on disk. Run calls it.
func (h *History) Write() error {
	h.mu.Lock()
	queue, seen, idle := h.queue, h.seen, h.seen == h.settled && h.damage == nil && h.failure == nil
	h.mu.Unlock()
	voters := h.voters() // a newcomer learns of them just after its first snapshot
	keeps := slices.Contains(voters, h.config.Node) || h.current() != nil
	if seen == 0 || len(voters) == 0 || idle && keeps == (h.current() != nil) {
		return nil
	}
	var err error
	if keeps {
		err = h.write(queue, seen)
		h.trimmer.note(queue)
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.queue, h.settled = append([]batch(nil), h.queue[len(queue):]...), seen
	} else {
		err = fmt.Errorf("the archive of runs cannot be written: %w", err)
		h.warn("ended runs stay in memory, and the log is not compacted", err)
	}
	h.failure = err
	close(h.turned)
	h.turned = make(chan struct{})
	return err
}

func (h *History) write(queue []batch, seen uint64) error {
	var cluster string
	h.config.Machine.Read(func(view fsm.View) { cluster = view.ClusterID() })
	err := h.writeTo(cluster, queue, seen)
	if !errors.Is(err, errDamaged) {
		return err
	}
	h.config.Logger.Error("the archive of runs is put aside, and made again from what can be read of it and from the other voters",
		"error", err, "file", h.path()+damagedSuffix)
	h.mu.Lock()
	damaged := h.store
	h.store, h.damage = nil, nil
	h.mu.Unlock()
	if damaged != nil {
		damaged.unlock()
		go func() { _ = guard(damaged.db.Close) }() // it may wait for ever on a lock that a panic left held
	}
	if err := os.Rename(h.path(), h.path()+damagedSuffix); err != nil {
		return err
	}
	return h.writeTo(cluster, queue, seen)
}

func (h *History) writeTo(cluster string, queue []batch, seen uint64) error {
	h.mu.Lock()
	s, damage := h.store, h.damage
	h.mu.Unlock()
	if damage != nil {
		return damage
	}
	isNew := s == nil
	if isNew {
		var err error
		if s, err = openStore(h.path(), false); err != nil {
			return err
		}
	}
	err := s.append(cluster, queue, seen)
	if isNew {
		err = errors.Join(err, disk.SyncNames(h.config.Dir)) // which Bolt does not
	}
	if isNew && err != nil && !errors.Is(err, errDamaged) {
		return errors.Join(err, s.db.Close()) // it may lack its buckets, which would pass for damage
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.store = s
	return err
}

// append writes the batches that the archive has yet to come to, each once.
func (s *store) append(cluster string, queue []batch, seen uint64) error {
	for {
		err := s.update(func(t *tx) error {
			t.progress.Cluster = cmp.Or(t.progress.Cluster, cluster)
			if t.progress.Cluster != cluster {
				return fmt.Errorf("%w: it is that of another cluster", errDamaged)
			}
			var fresh []batch
			for bulk := 0; len(queue) > 0 && bulk < bulkPerWrite; queue = queue[1:] {
				if b := queue[0]; b.number > t.progress.Last {
					t.progress.skipTo(b.number - 1)
					t.progress.Last, fresh = b.number, append(fresh, b)
					bulk += b.bulk()
				}
			}
			if err := t.putBatches(fresh); err != nil {
				return err
			}
			if len(queue) == 0 {
				t.progress.skipTo(seen)
			}
			return nil
		})
		if err != nil || len(queue) == 0 {
			return err
		}
	}
}

// bulkPerWrite bounds the memory of a transaction. A large one is cheaper for each run, since
// it rewrites a workflow's page of the index once for all its runs.
const bulkPerWrite = 16 << 20

func (b batch) bulk() (bytes int) {
	for _, r := range b.runs {
		bytes += r.Bulk()
	}
	return bytes
}

func (t *tx) putBatches(batches []batch) error {
	for _, b := range batches {
		for _, r := range b.runs {
			stored, err := recordOf(r, b.number)
			if err != nil {
				return err
			}
			revision := stored.Summary.revision()
			if _, met := t.pending.users[revision]; !met && t.revisions.Get(revision.bytes()) == nil {
				if stored.Revision, err = pack(r.Revision); err != nil {
					return err
				}
			}
			if err := t.put(stored); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tx) putAll(records []record) error {
	for i := range records {
		if err := t.put(&records[i]); err != nil {
			return err
		}
	}
	return nil
}
