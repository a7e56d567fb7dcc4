package fsm

import (
	"iter"
	"math"
	"strings"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// View reads the state, inside Machine.Read.
type View struct{ s *state }

// Workflow returns the workflow at "folder/name", or nil.
func (v View) Workflow(path string) *model.Workflow {
	id, found := v.s.paths.Get(path)
	if !found {
		return nil
	}
	return v.WorkflowByID(id)
}

// WorkflowOrDeleted is like Workflow, but also finds a deleted one that still has runs.
func (v View) WorkflowOrDeleted(path string) *model.Workflow {
	if id, found := v.s.deleted[path]; found {
		return v.WorkflowByID(id)
	}
	return v.Workflow(path)
}

// WorkflowByID returns a workflow, which may be a deleted one, or nil.
func (v View) WorkflowByID(id model.WorkflowID) *model.Workflow {
	if w, found := v.s.workflows.Get(id); found {
		return &w.Workflow
	}
	return nil
}

// Workflows yields, in the order of their paths, those that come after the path after.
// An empty folder means all folders.
func (v View) Workflows(folder, after string) iter.Seq[*model.Workflow] {
	return v.inFolder(folder, after, func(from string, visit func(string) bool) {
		v.s.paths.Ascend(from, func(path string, _ model.WorkflowID) bool { return visit(path) })
	})
}

// WorkflowsIn is like Workflows, for the schedules that have one status.
func (v View) WorkflowsIn(status model.ScheduleStatus, folder, after string) iter.Seq[*model.Workflow] {
	return v.inFolder(folder, after, v.s.byStatus[status].Ascend)
}

func (v View) inFolder(folder, after string, ascend func(from string, visit func(path string) bool)) iter.Seq[*model.Workflow] {
	if folder != "" {
		folder += "/"
	}
	return func(yield func(*model.Workflow) bool) {
		ascend(max(folder, after), func(path string) bool {
			return path == after || strings.HasPrefix(path, folder) && yield(v.Workflow(path))
		})
	}
}

// Folders yields the folders after the given one, each with its number of workflows.
func (v View) Folders(after string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		v.s.folders.Ascend(after, func(folder string, size int) bool { return folder == after || yield(folder, size) })
	}
}

// Due yields the schedules that may fire, by the time at which each needs the planner,
// beginning with the time from.
func (v View) Due(from model.Time) iter.Seq[*model.Workflow] { return v.byTime(v.s.due.from(from)) }

// RecentlyMissed yields the workflows that have missed a run, the latest first.
func (v View) RecentlyMissed() iter.Seq[*model.Workflow] {
	return v.byTime(v.s.missed.downFrom(math.MaxInt64, 0))
}

func (v View) byTime(ids iter.Seq2[model.Time, model.WorkflowID]) iter.Seq[*model.Workflow] {
	return func(yield func(*model.Workflow) bool) {
		for _, id := range ids {
			if !yield(v.WorkflowByID(id)) {
				return
			}
		}
	}
}

// CatchingUp yields the workflows from the given id on that may start an owed run now,
// each with the span whose turn it is.
func (v View) CatchingUp(from model.WorkflowID) iter.Seq2[*model.Workflow, model.Span] {
	return func(yield func(*model.Workflow, model.Span) bool) {
		v.s.catchingUp.Ascend(from, func(id model.WorkflowID) bool {
			w := v.WorkflowByID(id)
			return yield(w, w.Schedule.Owed[nextSpan(w)])
		})
	}
}

// Callers yields the workflows that run the one at path as a child.
func (v View) Callers(path string) iter.Seq[*model.Workflow] {
	return func(yield func(*model.Workflow) bool) {
		for id := range v.s.callers.with(path) {
			if !yield(v.WorkflowByID(id)) {
				return
			}
		}
	}
}

// Calendar returns a named calendar, or nil.
func (v View) Calendar(name string) *workflow.Calendar {
	calendar, _ := v.s.calendars.Get(name)
	return calendar
}

// Calendars returns the calendars by name.
func (v View) Calendars() []*workflow.Calendar { return v.s.calendars.Values() }

// Pool returns a pool, or nil, and how many of its slots are taken.
func (v View) Pool(name string) (pool *workflow.Pool, used int) {
	pool, _ = v.s.pools.Get(name)
	return pool, v.s.poolUse[name]
}

// Pools returns the pools by name.
func (v View) Pools() []*workflow.Pool { return v.s.pools.Values() }

// CalendarsAfter yields the calendars with later names.
func (v View) CalendarsAfter(name string) iter.Seq[*workflow.Calendar] {
	return valuesAfter(v.s.calendars, name)
}

// PoolsAfter yields the pools with later names.
func (v View) PoolsAfter(name string) iter.Seq[*workflow.Pool] { return valuesAfter(v.s.pools, name) }
