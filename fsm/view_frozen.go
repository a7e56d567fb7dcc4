package fsm

import (
	"iter"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Frozen is the state as it was at one moment, to be read at leisure with no lock. It shares its
// records as a snapshot does, so the fields that a snapshot leaves out, such as Active, must not be read.
type Frozen struct {
	v View
	// Slots is how many attempts the nodes that take new runs can hold.
	Slots int
}

// Freeze takes a time that does not depend on the number of workflows or runs.
func (m *Machine) Freeze() *Frozen {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.state
	s.generation++
	frozen := &state{workflows: share(s.workflows), runs: share(s.runs), calendars: share(s.calendars), pools: share(s.pools)}
	frozen.paths, frozen.riskWatchers, frozen.datedEvents = share(s.paths), share(s.riskWatchers), share(s.datedEvents)
	frozen.runsOf, frozen.poolUsers, frozen.callers = s.runsOf.share(), s.poolUsers.share(), s.callers.share()
	f := &Frozen{v: View{frozen}}
	for _, node := range s.nodes.Values() {
		if takesNewRuns(node) {
			f.Slots += node.Profile.Slots
		}
	}
	return f
}

// Workflow is as in View.
func (f *Frozen) Workflow(path string) *model.Workflow { return f.v.Workflow(path) }

// WorkflowByID is as in View.
func (f *Frozen) WorkflowByID(id model.WorkflowID) *model.Workflow { return f.v.WorkflowByID(id) }

// Workflows yields those of a folder, or of all folders if it is empty.
func (f *Frozen) Workflows(folder string) iter.Seq[*model.Workflow] { return f.v.Workflows(folder, "") }

// HasFolder reports whether a folder has any workflow.
func (f *Frozen) HasFolder(folder string) bool {
	for range f.Workflows(folder) {
		return true
	}
	return false
}

// Callers is as in View.
func (f *Frozen) Callers(path string) iter.Seq[*model.Workflow] { return f.v.Callers(path) }

// RunsOf yields the runs of w that the state holds, newest first.
func (f *Frozen) RunsOf(w *model.Workflow) iter.Seq[*model.Run] { return f.v.RunsOf(w, 0) }

// Calendar is as in View.
func (f *Frozen) Calendar(name string) *workflow.Calendar { return f.v.Calendar(name) }

// Pool returns a pool, or nil.
func (f *Frozen) Pool(name string) *workflow.Pool {
	pool, _ := f.v.s.pools.Get(name)
	return pool
}

// PoolUsers yields the workflows with a task that names a pool.
func (f *Frozen) PoolUsers(name string) iter.Seq[model.WorkflowID] { return f.v.s.poolUsers.with(name) }

// RiskWatchers returns the workflows that ask for the notification at_risk.
func (f *Frozen) RiskWatchers() []model.WorkflowID { return f.v.s.riskWatchers.Values() }

// WasRaised reports whether an event has been raised for a date.
func (f *Frozen) WasRaised(folder, event string, date calendar.Date) bool {
	_, raised := f.v.s.datedEvents.Get(eventKey(folder, event, date))
	return raised
}
