package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
)

// Capture is the state and its archive at one moment, for a backup.
type Capture struct {
	State io.WriterTo

	history *History
	batch   uint64
	lastRun model.RunID
}

// Capture takes no time that depends on the number of runs.
func (h *History) Capture() *Capture {
	for {
		c := &Capture{history: h}
		h.config.Machine.Read(func(view fsm.View) {
			c.batch, _ = view.Batch()
			c.lastRun = view.LastRun()
		})
		c.State = h.config.Machine.Snapshot()
		if h.lastBatch() == c.batch {
			return c
		}
	}
}

// HasArchive reports whether any run had left the state.
func (c *Capture) HasArchive() bool { return c.batch > 0 }

// WriteArchive writes the archived runs: a sequence of CBOR lists of records, each followed by its parts. The last is empty.
func (c *Capture) WriteArchive(ctx context.Context, w io.Writer) error {
	encoder := codec.NewEncoder(w)
	err := walk(position{}, func(at position) (page, error) {
		a, err := c.history.ask(ctx, question{Step: &at})
		if err != nil {
			return page{}, err
		}
		return a.Pages[0], nil
	}, func(records []record) error {
		if records = c.trim(records); len(records) == 0 {
			return nil
		}
		if err := encoder.Encode(records); err != nil {
			return err
		}
		return writeParts(encoder, records)
	})
	if err != nil {
		return err
	}
	return encoder.Encode([]record{})
}

// trim leaves out the runs that have been archived since the capture. One that was restarted
// meanwhile stays, since it may have taken the place of an earlier record.
func (c *Capture) trim(records []record) []record {
	revisions := map[revisionKey][]byte{}
	for _, r := range records {
		if r.Revision != nil {
			revisions[r.Summary.revision()] = r.Revision
		}
	}
	records = slices.DeleteFunc(records, func(r record) bool {
		return r.Summary.Batch > c.batch && (!r.Summary.Restarted || r.Summary.ID > c.lastRun)
	})
	for i := range records {
		r := &records[i]
		r.Summary.Batch, r.Revision = min(r.Summary.Batch, c.batch), revisions[r.Summary.revision()]
		delete(revisions, r.Summary.revision())
	}
	return records
}

// Check reads what WriteArchive wrote, and returns the number of its runs that the state lacks.
func Check(r io.Reader, state *fsm.Machine) (runs int, err error) {
	err = readArchive(r, func(records []record) error {
		u := unpacker{}
		for i := range records {
			run, err := u.run(&records[i])
			if err != nil {
				return err
			}
			if err := records[i].Summary.check(run); err != nil {
				return err
			}
			state.Read(func(view fsm.View) {
				if view.Run(run.ID) == nil {
					runs++
				}
			})
		}
		return nil
	})
	return runs, err
}

// Restore makes the archive of a new data folder from what WriteArchive wrote for the given state.
func Restore(r io.Reader, state *fsm.Machine, dir string) error {
	s, err := openStore(filepath.Join(dir, FileName), false)
	if err != nil {
		return err
	}
	err = readArchive(r, s.putAll)
	if err == nil {
		err = s.update(func(t *tx) error {
			state.Read(func(view fsm.View) { t.progress.Last, _ = view.Batch() })
			return nil
		})
	}
	return errors.Join(err, s.db.Close())
}

func readArchive(r io.Reader, visit func([]record) error) error {
	for decoder := codec.NewDecoder(r); ; {
		var records []record
		err := decoder.Decode(&records)
		if err == nil {
			err = readParts(decoder, records)
		}
		if err != nil {
			return fmt.Errorf("reading the archive of runs: %w", err)
		}
		if len(records) == 0 {
			return nil
		}
		if err := visit(records); err != nil {
			return err
		}
	}
}
