package history

import (
	"context"
	"math"
	"slices"
	"weak"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// Every read holds the batches that had left the state when it was called. A caller that
// looks in the state first, and here second, therefore misses no run.

// Archived returns a run from the archive, or nil. The caller must not change it.
func (h *History) Archived(ctx context.Context, id model.RunID) (*model.Run, error) {
	h.consulted.Store(true)
	return h.Read(ctx, id, Whole)
}

// Read is Archived for a caller that may need less.
func (h *History) Read(ctx context.Context, id model.RunID, detail Detail) (*model.Run, error) {
	if r, batch := h.lastLarge.Load().of(id); r != nil {
		stored, err := h.lookUp(ctx, id, summaryOnly)
		if stored == nil {
			return nil, err
		}
		if stored.Summary.Batch == batch { // or else it has been back in the state since
			return r, nil
		}
	}
	stored, err := h.lookUp(ctx, id, detail)
	if stored == nil {
		return nil, err
	}
	r, err := h.unpackerFor([]record{*stored}).run(stored)
	if err == nil && detail == Whole && len(r.Tasks) >= worthRemembering {
		h.lastLarge.Store(&unpackedRun{weak.Make(r), stored.Summary.Batch})
	}
	return r, err
}

func (h *History) lookUp(ctx context.Context, id model.RunID, detail Detail) (*record, error) {
	a, err := h.ask(ctx, question{Queries: []query{{IDs: []model.RunID{id}, Detail: detail}}})
	if err != nil || len(a.Pages[0].Records) == 0 {
		return nil, err
	}
	return &a.Pages[0].Records[0], nil
}

// worthRemembering is the number of tasks from which a run should not be unpacked again for the log of each.
const worthRemembering = 100

// unpackedRun lasts until the next garbage collection that finds it unused.
type unpackedRun struct {
	run   weak.Pointer[model.Run]
	batch uint64
}

func (u *unpackedRun) of(id model.RunID) (_ *model.Run, batch uint64) {
	if u != nil {
		if r := u.run.Value(); r != nil && r.ID == id {
			return r, u.batch
		}
	}
	return nil, 0
}

// pageBulk ends a page of unpacked runs early.
const pageBulk = 32 << 20

// Find returns up to limit archived runs that match and are older than before, or all if that is
// zero, newest first. Next is the before of the following page, or zero.
func (h *History) Find(ctx context.Context, f Filter, before model.RunID, limit int, detail Detail) (runs []*model.Run, next model.RunID, err error) {
	a, err := h.ask(ctx, question{Queries: []query{{Filter: f, Before: before, Limit: limit, Detail: detail}}})
	if err != nil {
		return nil, 0, err
	}
	u, tasks, bulk := h.unpackerFor(a.Pages[0].Records), 0, 0
	for i := range a.Pages[0].Records {
		if tasks >= 5*limits.PageParts || bulk >= pageBulk { // they pack so well that pageBytes does not bound their memory
			return runs, runs[i-1].ID, nil
		}
		r, err := u.run(&a.Pages[0].Records[i])
		if err != nil {
			return nil, 0, err
		}
		if runs, tasks = append(runs, r), tasks+len(r.Tasks); detail == Whole || a.Pages[0].Records[i].Summary.Parts == 0 {
			bulk += a.Pages[0].Records[i].Summary.Bulk
		}
	}
	return runs, a.Pages[0].Next, nil
}

// unpackerFor takes from the state the revisions that are still current, so that they need no unpacking.
func (h *History) unpackerFor(records []record) unpacker {
	u := unpacker{}
	h.config.Machine.Read(func(view fsm.View) {
		for i := range records {
			if w := view.WorkflowByID(records[i].Summary.Workflow); w != nil {
				u[revisionKey{w.ID, w.Revision.Number}] = w.Revision
			}
		}
	})
	return u
}

// RunsFor gives visit each of a workflow's archived runs for a date.
func (h *History) RunsFor(ctx context.Context, workflow model.WorkflowID, date calendar.Date, visit func(*model.Run)) error {
	h.consulted.Store(true)
	for before := model.RunID(math.MaxInt64); before != 0; {
		runs, next, err := h.Find(ctx, Filter{Workflow: workflow, Date: date.String()}, before, limits.PageItems, Outline)
		if err != nil {
			return err
		}
		for _, r := range runs {
			visit(r)
		}
		before = next
	}
	return nil
}

// Recent returns for each workflow its newest archived runs, for one date unless that is zero.
func (h *History) Recent(ctx context.Context, workflows []model.WorkflowID, date calendar.Date, limit int) ([][]Summary, error) {
	queries, recent := make([]query, len(workflows)), make([][]Summary, len(workflows))
	for i, id := range workflows {
		queries[i] = query{Filter: Filter{Workflow: id, Date: date.String()}, Limit: limit}
	}
	a, err := h.ask(ctx, question{Queries: queries})
	if err != nil {
		return nil, err
	}
	for i := range recent {
		for _, r := range a.Pages[i].Records {
			recent[i] = append(recent[i], r.Summary)
		}
	}
	return recent, nil
}

// Occurrences returns, in order, the scheduled times for which a workflow has an archived run, in one of the states if any are given.
func (h *History) Occurrences(ctx context.Context, workflow model.WorkflowID, states ...model.RunState) (times []model.Time, err error) {
	h.consulted.Store(true)
	for q := (query{Filter: Filter{Workflow: workflow, States: states}, Limit: 10 * runsPerStep, Before: math.MaxInt64}); q.Before != 0; {
		a, err := h.ask(ctx, question{Queries: []query{q}})
		if err != nil {
			return nil, err
		}
		for _, r := range a.Pages[0].Records {
			if r.Summary.Occurrence {
				times = append(times, r.Summary.ScheduledAt)
			}
		}
		q.Before = a.Pages[0].Next
	}
	slices.Sort(times)
	return slices.Compact(times), nil
}

// Kept reports which of some runs are in the state or in the archive.
func (h *History) Kept(ctx context.Context, ids []model.RunID) (map[model.RunID]bool, error) {
	kept := map[model.RunID]bool{}
	for part := range slices.Chunk(ids, runsPerStep) {
		h.config.Machine.Read(func(view fsm.View) {
			for _, id := range part {
				kept[id] = view.Run(id) != nil || id > view.LastRun() // this replica may be behind
			}
		})
		a, err := h.ask(ctx, question{Queries: []query{{IDs: part}}})
		if err != nil {
			return nil, err
		}
		for _, r := range a.Pages[0].Records {
			kept[r.Summary.ID] = true
		}
	}
	return kept, nil
}

// TakenOver reports, for the blob of each kept file, whether an archived restart has it from the run that it continued.
func (h *History) TakenOver(ctx context.Context, blobs []string) (taken []bool, _ error) {
	for part := range slices.Chunk(blobs, runsPerStep) {
		queries := make([]query, len(part))
		for i, blob := range part {
			queries[i] = query{Blob: blob, Limit: 1}
		}
		a, err := h.ask(ctx, question{Queries: queries})
		if err != nil {
			return nil, err
		}
		for _, p := range a.Pages {
			taken = append(taken, len(p.Records) > 0)
		}
	}
	return taken, nil
}

// Counts returns how many archived runs of some folders, or of all, are in each state.
func (h *History) Counts(ctx context.Context, folders []string) (runs [model.RunStates]int, err error) {
	a, err := h.ask(ctx, question{Counts: true})
	if err != nil {
		return runs, err
	}
	for folder, sum := range a.Counts {
		if allows(folders, folder) {
			for i, n := range sum.Runs {
				runs[int(model.RunSucceeded)+i] += n
			}
		}
	}
	return runs, nil
}
