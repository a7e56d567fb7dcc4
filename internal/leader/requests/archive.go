package requests

import (
	"context"
	"slices"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Archive reads the runs that have left the state, up to the moment of the call.
type Archive interface {
	// Archived returns a run, or nil.
	Archived(ctx context.Context, id model.RunID) (*model.Run, error)
	// Occurrences returns, in order, the times for which it holds a run of a workflow, in one of the states if any are given.
	Occurrences(ctx context.Context, workflow model.WorkflowID, states ...model.RunState) ([]model.Time, error)
	// RunsFor gives visit each of a workflow's runs for a date.
	RunsFor(ctx context.Context, workflow model.WorkflowID, date calendar.Date, visit func(*model.Run)) error
}

func lastBatch(view fsm.View) uint64 {
	number, _ := view.Batch()
	return number
}

// addArchived gives c what the state machine needs to know of the archive. Batch is the last from before c was planned.
func (s *Service) addArchived(ctx context.Context, c *command.Command, batch uint64) error {
	if read(s.stored, fsm.View.Format) == command.FirstFormat {
		return nil
	}
	archived := command.Archived{Batch: batch}
	switch id := runOf(c); {
	case id != 0:
		err := s.carryFamily(ctx, &archived, id)
		if c.Restart != nil || c.Repair != nil && !s.isAlive(id) || len(archived.Runs) > 0 { // an order to a live run must not have to fit between two batches
			c.Archived = &archived
		}
		return err
	case c.Backfill != nil:
		c.Archived = &archived
	case c.Apply != nil:
		for _, put := range c.Apply.Workflows {
			if path := put.Definition.Path(); s.mayHaveRun(path, put.Timing) {
				c.Archived = &archived
				if err := s.markTiming(ctx, path, put.Timing); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Service) isAlive(id model.RunID) bool {
	return read(s.stored, func(view fsm.View) bool { return view.Run(id) != nil && !view.Run(id).State.Ended() })
}

// runOf returns the run that an operator's command is about. All but a restart and a repair are refused for an
// archived run, which is carried so that the refusal is the one that it would meet in the state.
func runOf(c *command.Command) model.RunID {
	switch {
	case c.Restart != nil:
		return c.Restart.Run
	case c.Repair != nil:
		return c.Repair.Run
	case c.Recover != nil:
		return c.Recover.Run
	case c.Stop != nil:
		return c.Stop.Run
	case c.Answer != nil:
		return c.Answer.Run
	case c.Raise != nil:
		return c.Raise.Run
	}
	return 0
}

// mayHaveRun reports whether a move is to a single time for which there could be a run.
func (s *Service) mayHaveRun(path string, timing *command.Timing) bool {
	if timing == nil || timing.At == 0 {
		return false
	}
	w := s.workflow(path)
	return w != nil && timing.At <= max(w.Schedule.Furthest(), model.TimeOf(s.clock()))
}

func (s *Service) occurrences(ctx context.Context, path string, states ...model.RunState) ([]model.Time, error) {
	w := s.workflow(path)
	if w == nil || w.ArchivedUntil == 0 {
		return nil, nil
	}
	return s.Archive.Occurrences(ctx, w.ID, states...)
}

func (s *Service) markTiming(ctx context.Context, path string, timing *command.Timing) error {
	ran, err := s.occurrences(ctx, path)
	_, timing.Ran = slices.BinarySearch(ran, timing.At)
	return err
}

// carryFamily carries what a restart of a run reads: the run, the children that it would
// continue, and its callers, for whose sake the restart of a child is refused.
func (s *Service) carryFamily(ctx context.Context, into *command.Archived, id model.RunID) error {
	if into.Batch == 0 {
		return nil
	}
	f := family{Service: s, into: into, restarted: id, runs: map[model.RunID]*model.Run{}, revisions: map[revisionKey]bool{}}
	for caller := id; caller != 0; {
		var err error
		if caller, err = f.carry(ctx, caller); err != nil {
			return err
		}
	}
	return nil
}

type family struct {
	*Service
	into      *command.Archived
	restarted model.RunID
	runs      map[model.RunID]*model.Run
	revisions map[revisionKey]bool
	bytes     int
}

type revisionKey struct {
	workflow model.WorkflowID
	number   uint32
}

// carry adds a run unless it is in the state, which then holds its children too. It returns the run's parent.
func (f *family) carry(ctx context.Context, id model.RunID) (parent model.RunID, err error) {
	if r := f.runs[id]; r != nil {
		return r.Parent, nil
	}
	var present bool
	f.machine.Read(func(view fsm.View) {
		if r := view.Run(id); r != nil {
			parent, present = r.Parent, true
		}
	})
	if present {
		return parent, nil
	}
	r, err := f.Archive.Archived(ctx, id)
	if r == nil {
		return 0, err
	}
	if err := f.add(r); err != nil {
		return 0, err
	}
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Child != 0 && t.State != model.TaskSucceeded {
			if _, err := f.carry(ctx, t.Child); err != nil {
				return 0, err
			}
		}
	}
	return r.Parent, nil
}

func (f *family) add(r *model.Run) error {
	carried := command.ArchivedRun{Run: r}
	if key := (revisionKey{r.Workflow, r.RevisionNumber}); !f.revisions[key] {
		carried.Revision, f.revisions[key] = r.Revision, true
	}
	f.runs[r.ID], f.into.Runs = r, append(f.into.Runs, carried)
	var err error
	bytes := r.Bulk()
	if bytes <= limits.CarriedBytes { // or the encoding alone could stall the node
		var encoded []byte
		encoded, err = codec.Marshal(carried)
		bytes = len(encoded)
	}
	if f.bytes += bytes; f.bytes > limits.CarriedBytes {
		return refuse(command.Invalid, "run %s and its children are over the %d MiB that a request can take from the archive; start a new run",
			f.restarted, limits.CarriedBytes>>20)
	}
	return err
}
