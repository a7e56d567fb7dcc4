package history

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// query asks for the runs with these ids, or else for a page of those that match, newest first.
type query struct {
	IDs    []model.RunID `cbor:"1,keyasint,omitempty"`
	Filter Filter        `cbor:"2,keyasint"`
	// Before is the exclusive bound of the page, or zero for the first.
	Before model.RunID `cbor:"3,keyasint,omitempty"`
	Limit  int         `cbor:"4,keyasint,omitempty"`
	Detail Detail      `cbor:"5,keyasint,omitempty"`
	// Blob adds to the filter a kept file that the run has taken over.
	Blob string `cbor:"6,keyasint,omitempty"`
}

// Detail is how much is read of a run.
type Detail uint8

const (
	summaryOnly Detail = iota
	// Outline may lack the events, and the attempts and values of the tasks.
	Outline
	// Whole is the run as it was in the state.
	Whole
)

type page struct {
	Records []record `cbor:"1,keyasint,omitempty"`
	// Next is the Before of the next page, or zero at the end.
	Next model.RunID `cbor:"2,keyasint,omitempty"`
}

// pageBytes ends a page of packed runs early.
const pageBytes = 4 << 20

// gatherer fills a page.
type gatherer struct {
	page
	detail    Detail
	revisions map[revisionKey]bool
	bytes     int
}

func newGatherer(detail Detail) *gatherer {
	return &gatherer{detail: detail, revisions: map[revisionKey]bool{}}
}

func (g *gatherer) add(t *tx, s *Summary) error {
	r := record{Summary: *s, Outline: g.detail == Outline}
	for i := 0; i < s.Parts && g.detail == Whole && !t.partsLater; i++ {
		packed, err := copyOf(t.parts, partKey(s.ID, i))
		if err != nil {
			return err
		}
		r.Parts = append(r.Parts, packed)
	}
	if g.detail != summaryOnly {
		var err error
		if r.Run, err = copyOf(t.runs, key(uint64(s.ID))); err != nil {
			return err
		}
		if !g.revisions[s.revision()] {
			if r.Revision, err = copyOf(t.revisions, s.revision().bytes()); err != nil {
				return err
			}
			g.revisions[s.revision()] = true
		}
	}
	g.Records, g.bytes = append(g.Records, r), g.bytes+len(r.Run)+len(r.Revision)
	if r.hasParts() {
		g.bytes += s.Bytes
	}
	return nil
}

func copyOf(b *bbolt.Bucket, key []byte) ([]byte, error) {
	value, err := unseal(key, b.Get(key))
	return bytes.Clone(value), err
}

func (t *tx) search(q *query) (page, error) {
	g := newGatherer(q.Detail)
	if q.IDs != nil {
		for _, id := range q.IDs {
			if !t.has(id) {
				continue
			}
			s, err := t.summary(id)
			if err == nil {
				err = g.add(t, s)
			}
			if err != nil {
				return page{}, err
			}
		}
		return g.page, nil
	}

	ids, err := t.madeBetween(q.Filter.Since, q.Filter.Until)
	if err != nil {
		return page{}, err
	}
	choices := q.Filter.choices()
	if q.Blob != "" {
		choices = append(choices, []term{termOf(byBlob, q.Blob)})
	}
	id := min(ids.Last, cmp.Or(q.Before, math.MaxUint64)-1)
	for looks := 0; id > 0 && id >= ids.First; looks++ {
		candidate := t.newestWithEach(choices, id)
		if candidate < id && looks < limits.PageScan {
			id = candidate
			continue
		}
		if len(g.Records) == q.Limit || g.bytes >= pageBytes || looks >= limits.PageScan {
			g.Next = id + 1
			break
		}
		s, err := t.summary(id)
		if err == nil && q.Filter.passes(s.CreatedAt, s.Restarted) {
			err = g.add(t, s)
		}
		if err != nil {
			return page{}, err
		}
		id--
	}
	return g.page, nil
}

// newestWithEach returns id if that run has a term of each list. If not, it returns an older
// id, or zero, above which no run has: each list in turn passes over the runs that it lacks.
func (t *tx) newestWithEach(choices [][]term, id model.RunID) model.RunID {
	if len(choices) == 0 {
		return t.newestRun(id)
	}
	for _, list := range choices {
		var newest model.RunID
		for _, term := range list {
			newest = max(newest, newestIn(t.index, uint64(term), id))
		}
		id = newest
	}
	return id
}

// newestRun returns the greatest id up to most, or zero.
func (t *tx) newestRun(most model.RunID) model.RunID {
	k, _ := seekBack(t.summaries.Cursor(), key(uint64(most)))
	if k == nil {
		return 0
	}
	return min(model.RunID(numberAt(k, 0)), most) // as in newestIn
}

// oldestWith returns the first run after the given one that has a term, or zero.
func (t *tx) oldestWith(term term, after model.RunID) model.RunID {
	return oldestIn(t.index, uint64(term), after)
}

// madeBetween returns the ids among which the runs of a period are. Ids follow the clock, but a clock can be set back.
func (t *tx) madeBetween(since, until model.Time) (ids idRange, err error) {
	if since == 0 && until == 0 {
		return idRange{1, math.MaxInt64}, nil
	}
	c := t.hours.Cursor()
	for k, sealed := c.Seek(key(hourOf(since))); k != nil && (until == 0 || numberAt(k, 0) <= hourOf(until)); k, sealed = c.Next() {
		var hour idRange
		if err := decode(k, sealed, &hour); err != nil {
			return ids, err
		}
		ids.widen(hour)
	}
	return ids, nil
}

// counts returns the tally of each folder.
func (t *tx) counts() (map[string]tally, error) {
	counts := map[string]tally{}
	return counts, t.folders.ForEach(func(folder, sealed []byte) error {
		var sum tally
		err := decode(folder, sealed, &sum)
		counts[string(folder)] = sum
		return err
	})
}

// runsPerStep bounds the transactions of a walk over the whole archive, since a long one keeps the file from growing.
const runsPerStep = 1_000

// step reads some runs that came after a batch, from the id after on. Next is the last that it looked at, or zero at
// the end. It gives damage to onDamage, and goes on unless that returns an error.
func (t *tx) step(afterBatch uint64, after model.RunID, onDamage func(error) error) (page, error) {
	g, c := newGatherer(Whole), t.summaries.Cursor()
	k, sealed := c.Seek(key(uint64(after) + 1))
	for looks := 0; k != nil && looks < runsPerStep && g.bytes < pageBytes; looks++ {
		var s Summary
		err := guard(func() error {
			if err := decode(k, sealed, &s); err != nil || s.Batch <= afterBatch {
				return err
			}
			return g.add(t, &s)
		})
		if err != nil && onDamage(err) != nil {
			return page{}, err
		}
		g.Next = max(g.Next, s.ID, after+1)
		err = guard(func() error {
			k, sealed = c.Next()
			return nil
		})
		if err != nil {
			return g.page, onDamage(err)
		}
	}
	if k == nil {
		g.Next = 0
	}
	return g.page, nil
}

func stopAtDamage(err error) error { return err }

// checkListed requires a run to be in the indexes.
func (t *tx) checkListed(s *Summary) error {
	unlisted := func(term term) bool { return t.oldestWith(term, s.ID-1) != s.ID }
	if slices.ContainsFunc(s.Terms, unlisted) || oldestIn(t.expiries, s.expiry(), s.ID-1) != s.ID {
		return fmt.Errorf("%w: run %s is missing from an index", errDamaged, s.ID)
	}
	return nil
}
