package history

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/reprise/reprise/internal/state/model"
)

// holding is what the archive has of one workflow. The runs of a batch are mostly of different workflows, so
// whatever is kept by workflow is written again for each run. That is why it is one value, of varints.
type holding struct {
	tally
	revisions []revisionUse
	// gaps has the differences between the ids of the runs, in order. It is valid until the transaction ends.
	gaps []byte
	// changes is what the transaction has yet to do to the gaps.
	changes []change
}

// revisionUse counts the runs that have a revision.
type revisionUse struct {
	number uint32
	runs   int
}

type change struct {
	run     model.RunID
	present bool
}

// holding returns an empty one for a workflow with no archived run.
func (t *tx) holding(workflow model.WorkflowID) (*holding, error) {
	k := key(uint64(workflow))
	sealed := t.workflows.Get(k)
	if sealed == nil {
		return &holding{}, nil
	}
	return decodeHolding(k, sealed)
}

func decodeHolding(key, sealed []byte) (*holding, error) {
	rest, err := unseal(key, sealed)
	if err != nil {
		return nil, err
	}
	next := func() int {
		n, length := binary.Uvarint(rest)
		rest = rest[length:]
		return int(n)
	}
	h := &holding{}
	for i := range h.Runs {
		h.Runs[i] = next()
	}
	h.Bytes = next()
	for range next() {
		h.revisions = append(h.revisions, revisionUse{number: uint32(next()), runs: next()})
	}
	h.gaps = rest
	return h, nil
}

// appendHolding encodes h with the given runs in place of its gaps.
func appendHolding(to []byte, h *holding, runs []model.RunID) []byte {
	for _, n := range h.Runs {
		to = binary.AppendUvarint(to, uint64(n))
	}
	to = binary.AppendUvarint(to, uint64(h.Bytes))
	to = binary.AppendUvarint(to, uint64(len(h.revisions)))
	for _, use := range h.revisions {
		to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(use.number)), uint64(use.runs))
	}
	var previous model.RunID
	for _, id := range runs {
		to, previous = binary.AppendUvarint(to, uint64(id-previous)), id
	}
	return to
}

// storedRuns yields the runs as they were before the changes, oldest first.
func (h *holding) storedRuns() iter.Seq[model.RunID] {
	return func(yield func(model.RunID) bool) {
		var id model.RunID
		for rest := h.gaps; ; {
			gap, length := binary.Uvarint(rest)
			id += model.RunID(gap)
			if length <= 0 || !yield(id) {
				return
			}
			rest = rest[length:]
		}
	}
}

// runs returns the runs as they are after the changes, oldest first, in the room of buffer.
func (h *holding) runs(buffer []model.RunID) []model.RunID {
	ids := slices.AppendSeq(slices.Grow(buffer[:0], h.total()), h.storedRuns())
	for _, c := range h.changes {
		switch at, found := slices.BinarySearch(ids, c.run); {
		case found == c.present:
		case c.present:
			ids = slices.Insert(ids, at, c.run)
		case at == 0:
			ids = ids[1:] // runs mostly go oldest first
		default:
			ids = slices.Delete(ids, at, at+1)
		}
	}
	return ids
}

// findRevision returns the place of a revision, and whether the archive has it or the transaction has brought it.
func (h *holding) findRevision(number uint32) (at int, found bool) {
	return slices.BinarySearchFunc(h.revisions, number, func(use revisionUse, number uint32) int { return cmp.Compare(use.number, number) })
}

func (h *holding) countRevision(number uint32, runs int) {
	at, found := h.findRevision(number)
	if !found {
		h.revisions = slices.Insert(h.revisions, at, revisionUse{number: number})
	}
	h.revisions[at].runs += runs
}
