package history

import (
	"container/heap"
	"math"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
)

// Each node trims its own archive, by the state's definitions and clock, and by its own size.

// trimmer is what the writer remembers between its turns.
type trimmer struct {
	// grown holds the workflows of the batches that were just written.
	grown []model.WorkflowID
	// next is where the round of all workflows goes on, which finds an edit that lowered a count.
	next model.WorkflowID
}

func (t *trimmer) note(written []batch) {
	for _, b := range written {
		for _, r := range b.runs {
			t.grown = append(t.grown, r.Workflow)
		}
	}
	slices.Sort(t.grown)
	t.grown = slices.Compact(t.grown)
}

const workflowsPerTurn = 500

// trim removes some of the runs that are due to go, and has the writer come back if there are more.
func (h *History) trim(s *store) error {
	var now model.Time
	var batch uint64
	h.config.Machine.Read(func(view fsm.View) {
		now = model.TimeOf(view.LastEntryAt())
		batch, _ = view.Batch()
	})
	var due []model.RunID
	var early bool
	excess := s.used() - h.size()
	err := s.view(func(t *tx) (err error) {
		if batch < t.progress.Last {
			return nil // the log is being replayed, so the definitions are old ones
		}
		if due, err = h.overCount(t); err != nil {
			return err
		}
		due = append(due, t.expired(now)...)
		if len(due) == 0 && excess > 0 {
			early = true
			due, err = t.overSize(int(excess))
		}
		return err
	})
	if err != nil || len(due) == 0 {
		return err
	}
	err = s.update(func(t *tx) error {
		if early {
			t.progress.Dropped, t.progress.DroppedAt = t.progress.Dropped+uint64(len(due)), now
		}
		return t.removeAll(due)
	})
	if err == nil && early {
		h.dropWarnings.Do(func() {
			h.config.Logger.Warn("runs are leaving the history early, because the archive is full; raise --history-size", "bytes", h.size())
		})
	}
	if err == nil && (early || len(due) >= runsPerStep) {
		h.wakeWriter()
	}
	return err
}

func (t *tx) removeAll(ids []model.RunID) error {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		s, err := t.summary(id)
		if err == nil {
			err = t.remove(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isNeeded reports whether a restart of an archived run would continue this one as its child.
func (t *tx) isNeeded(id model.RunID) bool { return t.oldestWith(termOf(byChild, id), 0) != 0 }

func (t *tx) expired(now model.Time) (ids []model.RunID) {
	for second, id := range members(t.expiries, 0, 0) {
		if second > uint64(now)/1000 || len(ids) == runsPerStep {
			break
		}
		if !t.isNeeded(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// overCount returns runs that have as many newer ones, here and in the state, as their workflow keeps.
func (h *History) overCount(t *tx) (ids []model.RunID, err error) {
	workflows, c := h.trimmer.grown, t.workflows.Cursor()
	k, _ := c.Seek(key(uint64(h.trimmer.next)))
	for n := 0; k != nil && n < workflowsPerTurn; n++ {
		workflows = append(workflows, model.WorkflowID(numberAt(k, 0)))
		k, _ = c.Next()
	}
	h.trimmer.next = 0
	if k != nil {
		h.trimmer.next = model.WorkflowID(numberAt(k, 0))
	}
	slices.Sort(workflows)
	for workflows = slices.Compact(workflows); len(workflows) > 0; workflows = workflows[1:] {
		if ids, err = h.appendOverCount(t, ids, workflows[0]); err != nil || len(ids) >= runsPerStep {
			break
		}
	}
	h.trimmer.grown = workflows
	return ids, err
}

func (h *History) appendOverCount(t *tx, ids []model.RunID, workflow model.WorkflowID) ([]model.RunID, error) {
	var sum tally
	k := key(uint64(workflow))
	if sealed := t.workflows.Get(k); sealed == nil {
		return ids, nil
	} else if err := decode(k, sealed, &sum); err != nil {
		return nil, err
	}
	keep, archived := math.MaxInt, sum.total()
	var inMemory []model.RunID // newest first
	h.config.Machine.Read(func(view fsm.View) {
		if w := view.WorkflowByID(workflow); w != nil && archived+w.EndedRuns > w.HistoryRuns() {
			keep = w.HistoryRuns()
			for r := range view.RunsOf(w, 0) {
				if r.State.Ended() {
					inMemory = append(inMemory, r.ID)
				}
			}
		}
	})
	if keep == math.MaxInt {
		return ids, nil
	}
	inMemory = slices.DeleteFunc(inMemory, t.has)
	own := termOf(byWorkflow, workflow)
	for id := t.oldestWith(own, 0); id != 0 && len(ids) < runsPerStep; id = t.oldestWith(own, id) {
		for len(inMemory) > 0 && inMemory[len(inMemory)-1] < id {
			inMemory = inMemory[:len(inMemory)-1]
		}
		if archived--; archived+len(inMemory) < keep {
			break
		}
		if !t.isNeeded(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// overSize returns runs that hold about so many bytes. The workflow with the most bytes loses its
// oldest, so that a busy one cannot push out a nightly one.
func (t *tx) overSize(bytes int) (ids []model.RunID, err error) {
	var shares byBytes
	err = t.workflows.ForEach(func(k, sealed []byte) error {
		var sum tally
		err := decode(k, sealed, &sum)
		shares = append(shares, share{runs: termOf(byWorkflow, model.WorkflowID(numberAt(k, 0))), bytes: sum.Bytes})
		return err
	})
	if err != nil {
		return nil, err
	}
	heap.Init(&shares)
	for bytes > 0 && len(shares) > 0 && len(ids) < runsPerStep {
		largest := &shares[0]
		largest.taken = t.oldestWith(largest.runs, largest.taken)
		if largest.taken == 0 {
			heap.Pop(&shares)
			continue
		}
		s, err := t.summary(largest.taken)
		if err != nil {
			return nil, err
		}
		ids, bytes, largest.bytes = append(ids, s.ID), bytes-s.Bytes, largest.bytes-s.Bytes
		heap.Fix(&shares, 0)
	}
	return ids, nil
}

// share is one workflow's part of the archive, after the runs through taken.
type share struct {
	runs  term
	taken model.RunID
	bytes int
}

// byBytes is a heap with the largest share on top.
type byBytes []share

func (b *byBytes) Len() int           { return len(*b) }
func (b *byBytes) Less(i, j int) bool { return (*b)[i].bytes > (*b)[j].bytes }
func (b *byBytes) Swap(i, j int)      { (*b)[i], (*b)[j] = (*b)[j], (*b)[i] }
func (b *byBytes) Push(x any)         { *b = append(*b, x.(share)) }

func (b *byBytes) Pop() any {
	last := (*b)[len(*b)-1]
	*b = (*b)[:len(*b)-1]
	return last
}
