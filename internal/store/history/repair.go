package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/state/model"
)

const (
	// checkPeriod is how often the whole archive is read for damage, beginning at the start.
	checkPeriod = 24 * time.Hour
	// checkRest is how much longer a check rests than it works.
	checkRest = 10
)

// tend copies the batches that are missing, and otherwise looks for damage.
func (h *History) tend(ctx context.Context) {
	var checked model.RunID
	var checkAt time.Time
	for {
		h.mu.Lock()
		rest, written := pause, h.turned // a turn of the writer may have found batches missing
		h.mu.Unlock()
		err := h.try(func(s *store) (err error) {
			if err := h.repair(ctx, s); err != nil || time.Now().Before(checkAt) {
				return err
			}
			began := time.Now()
			checked, err = s.check(checked)
			if checked == 0 {
				checkAt = began.Add(checkPeriod)
			}
			rest, written = checkRest*time.Since(began), nil
			return err
		})
		if h.warn("the archive of runs is not whole yet", err); err != nil && !errors.Is(err, errNoStore) {
			rest, written = pause, nil
		}
		select {
		case <-ctx.Done():
			return
		case <-written:
		case <-time.After(rest):
		}
	}
}

// check reads some runs after the given one, and returns the last, or zero at the end.
func (s *store) check(after model.RunID) (last model.RunID, err error) {
	err = s.view(func(t *tx) error {
		p, err := t.step(0, after, stopAtDamage)
		for i := 0; i < len(p.Records) && err == nil; i++ {
			err = t.checkListed(&p.Records[i].Summary)
		}
		last = p.Next
		return err
	})
	return last, err
}

func (s *store) progress() (p progress, err error) {
	err = s.view(func(t *tx) error {
		p = t.progress
		return nil
	})
	return p, err
}

func (s *store) putAll(records []record) error {
	return s.update(func(t *tx) error { return t.putAll(records) })
}

// repair copies the missing batches from a voter that has them all. If every voter says that it
// has not, it takes what each has, and gives up the rest.
func (h *History) repair(ctx context.Context, s *store) error {
	p, err := s.progress()
	if err != nil || !p.Missing.any() || !slices.Contains(h.voters(), h.config.Node) {
		return err
	}
	sources, whole, err := h.findSources(ctx, p.Missing.Through)
	if err != nil {
		return err
	}
	if err := h.salvage(ctx, s, p.Cluster); err != nil {
		return err
	}
	from := position{AfterBatch: p.Missing.After}
	if whole {
		from.After = p.Copied
	}
	keep := func(records []record) error {
		return s.update(func(t *tx) error {
			if whole && t.progress.Missing == p.Missing {
				t.progress.Copied = records[len(records)-1].Summary.ID
			}
			return t.putAll(records)
		})
	}
	for _, node := range sources {
		err := walk(from, func(at position) (page, error) {
			a, err := h.askNode(ctx, node, &question{Through: p.Missing.Through, Partial: !whole, Step: &at})
			if err != nil {
				return page{}, fmt.Errorf("%s: %w", node, err)
			}
			return a.Pages[0], nil
		}, keep)
		if err != nil {
			return err
		}
	}
	err = s.update(func(t *tx) error {
		t.progress.Missing.After, t.progress.Copied = p.Missing.Through, 0
		if !whole {
			t.progress.LostAt = model.TimeOf(time.Now())
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !whole:
		h.config.Logger.Error("no voter has the whole archive of runs, so some runs may be lost from the history")
		return nil
	}
	h.config.Logger.Info("the archive of runs is copied", "from", sources[0])
	if err := os.Remove(h.path() + damagedSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// findSources returns one voter whose archive is whole, or else all the others.
func (h *History) findSources(ctx context.Context, through uint64) (nodes []string, whole bool, err error) {
	nodes = h.otherVoters()
	for _, node := range nodes {
		a, silent := h.askNode(ctx, node, &question{Through: through, Partial: true})
		if silent != nil {
			err = fmt.Errorf("%s may have the missing runs: %w", node, silent)
		} else if a.Whole {
			return []string{node}, true, nil
		}
	}
	return nodes, false, err
}

// CanSpare reports whether the history would outlast the loss of a voter: there is none yet, or another voter has the whole archive.
func (h *History) CanSpare(ctx context.Context, node string) bool {
	q := &question{Through: h.lastBatch()}
	if q.Through == 0 {
		return true
	}
	for _, other := range append([]string{h.config.Node}, h.otherVoters()...) {
		if other == node {
			continue
		}
		if _, err := h.askNode(ctx, other, q); err == nil {
			return true
		}
	}
	return false
}

// salvage copies what can be read of the file that was put aside.
func (h *History) salvage(ctx context.Context, into *store, cluster string) error {
	old, err := openStore(h.path()+damagedSuffix, true)
	if err != nil {
		return nil // there is none, or nothing can be had from it
	}
	defer old.db.Close()
	p, err := old.progress()
	if err != nil || p.Cluster != cluster {
		return nil // as above
	}
	// A page that cannot be read ends a step, so the walk looks for the next that can, in growing strides.
	stride := model.RunID(1)
	return walk(position{}, func(at position) (next page, _ error) {
		err := old.view(func(t *tx) (err error) {
			next, err = t.step(0, at.After, func(error) error { return nil })
			return err
		})
		if err == nil {
			stride = 1
		} else if stride < 1<<62 {
			next, stride = page{Next: at.After + stride}, stride+stride/4+1
		}
		return next, ctx.Err()
	}, into.putAll)
}
