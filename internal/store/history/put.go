package history

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/state/model"
)

// tally counts archived runs.
type tally struct {
	Runs  [model.RunStates - model.RunSucceeded]int `cbor:"1,keyasint"`
	Bytes int                                       `cbor:"2,keyasint"`
}

func (t *tally) add(other tally) {
	for i, n := range other.Runs {
		t.Runs[i] += n
	}
	t.Bytes += other.Bytes
}

func (t *tally) total() (runs int) {
	for _, n := range t.Runs {
		runs += n
	}
	return runs
}

type idRange struct {
	First model.RunID `cbor:"1,keyasint"`
	Last  model.RunID `cbor:"2,keyasint"`
}

func (r *idRange) widen(to idRange) {
	r.First, r.Last = min(cmp.Or(r.First, to.First), to.First), max(r.Last, to.Last)
}

func hourOf(t model.Time) uint64 { return uint64(max(t, 0)) / uint64(time.Hour.Milliseconds()) }

// summary returns that of a run which is known to be there.
func (t *tx) summary(id model.RunID) (*Summary, error) {
	k, s := key(uint64(id)), &Summary{}
	return s, decode(k, t.summaries.Get(k), s)
}

func (t *tx) has(id model.RunID) bool {
	k := key(uint64(id))
	return t.summaries.Get(k) != nil || t.runs.Get(k) != nil // one without the other is damage, which reading finds
}

// put stores a run, unless a later batch has. The first record of a revision must hold it.
func (t *tx) put(r *record) error {
	s := &r.Summary
	if k := s.revision().bytes(); r.Revision != nil && t.revisions.Get(k) == nil {
		if err := t.revisions.Put(k, seal(k, r.Revision)); err != nil {
			return err
		}
	}
	if s.ID <= t.pending.newest && t.has(s.ID) {
		old, err := t.summary(s.ID)
		if err != nil || old.Batch >= s.Batch {
			return err
		}
		if err := t.remove(old); err != nil {
			return err
		}
	}
	k := key(uint64(s.ID))
	err := errors.Join(t.runs.Put(k, seal(k, r.Run)), encode(t.summaries, k, s))
	for i, packed := range r.Parts {
		err = cmp.Or(err, t.parts.Put(partKey(s.ID, i), seal(partKey(s.ID, i), packed)))
	}
	t.list(s, true)
	return err
}

func (t *tx) remove(s *Summary) error {
	t.list(s, false)
	k := key(uint64(s.ID))
	err := errors.Join(t.runs.Delete(k), t.summaries.Delete(k))
	for i := range s.Parts {
		err = cmp.Or(err, t.parts.Delete(partKey(s.ID, i)))
	}
	return err
}

// pending gathers a transaction's changes to the indexes and tallies. Bolt splits a page only when it
// commits, so many keys that come out of order would cost the square of their number.
type pending struct {
	// No run after newestBefore was stored when the transaction began, and none after newest is now.
	newestBefore, newest model.RunID

	index, expiries edits
	hours           map[uint64]idRange
	workflows       map[model.WorkflowID]tally
	folders         map[string]tally
	users           map[revisionKey]int
}

func (t *tx) newPending() pending {
	newest := t.newestRun(math.MaxUint64)
	return pending{
		newestBefore: newest, newest: newest, index: edits{}, expiries: edits{},
		hours: map[uint64]idRange{}, workflows: map[model.WorkflowID]tally{}, folders: map[string]tally{}, users: map[revisionKey]int{},
	}
}

// list adds a stored run to the indexes and tallies, or takes it out.
func (t *tx) list(s *Summary, present bool) {
	p, sign := &t.pending, -1
	if present {
		sign, p.newest = 1, max(p.newest, s.ID)
		ids := p.hours[hourOf(s.CreatedAt)]
		ids.widen(idRange{s.ID, s.ID})
		p.hours[hourOf(s.CreatedAt)] = ids
	}
	p.expiries.put(s.expiry(), s.ID, present)
	for _, term := range s.Terms {
		p.index.put(uint64(term), s.ID, present)
	}
	one := tally{Bytes: sign * s.Bytes}
	one.Runs[s.State-model.RunSucceeded] = sign
	addTo(p.workflows, s.Workflow, one)
	addTo(p.folders, s.Folder, one)
	p.users[s.revision()] += sign
}

func addTo[K comparable](tallies map[K]tally, key K, more tally) {
	more.add(tallies[key])
	tallies[key] = more
}

// settle writes what is pending, and deletes the revisions that no run has any more.
func (t *tx) settle() error {
	p := &t.pending
	err := errors.Join(p.index.write(t.index, p.newestBefore), p.expiries.write(t.expiries, p.newestBefore))
	for hour, ids := range p.hours {
		err = cmp.Or(err, amend(t.hours, key(hour), func(all *idRange) { all.widen(ids) }))
	}
	for _, id := range slices.Sorted(maps.Keys(p.workflows)) {
		err = cmp.Or(err, amend(t.workflows, key(uint64(id)), func(sum *tally) { sum.add(p.workflows[id]) }))
	}
	for folder, more := range p.folders {
		err = cmp.Or(err, amend(t.folders, []byte(folder), func(sum *tally) { sum.add(more) }))
	}
	byWorkflow := func(a, b revisionKey) int { return cmp.Compare(a.workflow, b.workflow) }
	for _, revision := range slices.SortedFunc(maps.Keys(p.users), byWorkflow) {
		var left int
		err = cmp.Or(err, amend(t.users, revision.bytes(), func(runs *int) {
			*runs += p.users[revision]
			left = *runs
		}))
		if left == 0 {
			err = cmp.Or(err, t.revisions.Delete(revision.bytes()))
		}
	}
	return err
}
