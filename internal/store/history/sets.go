package history

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/state/model"
)

// An index is a bucket of numbered sets of runs. A key is a set and a block of 64 ids, and its value has a bit
// for each. Neighbouring runs mostly share their state, date and expiry, which then cost one write for the block.

const blockRuns = 64

type block struct{ set, number uint64 }

func blockOf(set uint64, id model.RunID) block { return block{set, uint64(id) / blockRuns} }

func blockAt(k []byte) block { return block{numberAt(k, 0), numberAt(k, 1)} }

func (b block) key() []byte { return key(b.set, b.number) }

func (b block) run(bit int) model.RunID { return model.RunID(b.number*blockRuns + uint64(bit)) }

// members yields the sets of an index with their runs, in order, from the given pair on.
func members(index *bbolt.Bucket, set uint64, from model.RunID) iter.Seq2[uint64, model.RunID] {
	return func(yield func(uint64, model.RunID) bool) {
		c := index.Cursor()
		for k, value := c.Seek(blockOf(set, from).key()); k != nil; k, value = c.Next() {
			b := blockAt(k)
			for runs := numberAt(value, 0); runs != 0; runs &= runs - 1 {
				if id := b.run(bits.TrailingZeros64(runs)); (b.set != set || id >= from) && !yield(b.set, id) {
					return
				}
			}
		}
	}
}

// oldestIn returns the first run of a set after the given one, or zero.
func oldestIn(index *bbolt.Bucket, set uint64, after model.RunID) (oldest model.RunID) {
	for found, id := range members(index, set, after+1) {
		if found == set && id > after {
			oldest = id
		}
		break
	}
	return oldest
}

// newestIn returns the last run of a set up to most, or zero.
func newestIn(index *bbolt.Bucket, set uint64, most model.RunID) model.RunID {
	c, last := index.Cursor(), blockOf(set, most)
	for k, value := seekBack(c, last.key()); k != nil && blockAt(k).set == set; k, value = c.Prev() {
		b, runs := blockAt(k), numberAt(value, 0)
		if b == last {
			runs &= 2<<(most%blockRuns) - 1
		}
		if runs != 0 {
			return min(b.run(bits.Len64(runs)-1), most) // keys that damage has put out of order must not send a search round in circles
		}
	}
	return 0
}

// seekBack moves to the sought key, or else to the one before its place.
func seekBack(c *bbolt.Cursor, sought []byte) (k, value []byte) {
	switch k, value = c.Seek(sought); {
	case k == nil:
		return c.Last()
	case bytes.Equal(k, sought):
		return k, value
	}
	return c.Prev()
}

// edits holds a transaction's changes to an index.
type edits map[block]edit

type edit struct{ added, removed uint64 }

func (e edits) put(set uint64, id model.RunID, present bool) {
	b, bit := blockOf(set, id), uint64(1)<<(id%blockRuns)
	if was := e[b]; present {
		e[b] = edit{was.added | bit, was.removed}
	} else {
		e[b] = edit{was.added &^ bit, was.removed | bit}
	}
}

// write changes an index that has no run after newest.
func (e edits) write(index *bbolt.Bucket, newest model.RunID) (err error) {
	inOrder := func(a, b block) int { return cmp.Or(cmp.Compare(a.set, b.set), cmp.Compare(a.number, b.number)) }
	for _, b := range slices.SortedFunc(maps.Keys(e), inOrder) {
		k, runs := b.key(), e[b].added
		if b.run(0) <= newest {
			if stored := index.Get(k); stored != nil {
				runs |= numberAt(stored, 0) &^ e[b].removed
			}
		}
		if runs == 0 {
			err = cmp.Or(err, index.Delete(k))
		} else {
			err = cmp.Or(err, index.Put(k, binary.BigEndian.AppendUint64(nil, runs)))
		}
	}
	return err
}
