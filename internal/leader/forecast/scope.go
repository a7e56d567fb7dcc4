package forecast

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// night is one forecast in the making.
type night struct {
	state *fsm.Frozen
	now   model.Time
	flows map[string]*flow
	order []*flow
	// first and last are the dates whose occurrences are planned. Earlier ones that are still to come are taken to succeed.
	first, last calendar.Date

	runs  []*run
	live  map[model.RunID]*run
	tasks int

	slots        *resource
	pools, locks map[string]*resource
	// raisers holds, for a folder that has been searched, the workflow that raises each dated event.
	raisers map[string]map[string]*model.Workflow
	events  map[datedEvent]*milestone
	clock
}

// flow is a workflow in a forecast.
type flow struct {
	*model.Workflow
	series *catchup.Series
	// wanted says that it was asked for, and called that another workflow runs it as a child.
	wanted, called bool
	followers      []*flow
	// all holds the workflows of its trigger all.
	all  []string
	days map[calendar.Date]*day
	// runs holds the latest run for each duty.
	runs           map[catchup.Duty]*run
	active, queued []*run
}

func newNight(state *fsm.Frozen, now model.Time) *night {
	n := &night{
		state: state, now: now, clock: clock{time: now}, flows: map[string]*flow{}, live: map[model.RunID]*run{},
		pools: map[string]*resource{}, locks: map[string]*resource{},
		raisers: map[string]map[string]*model.Workflow{}, events: map[datedEvent]*milestone{},
	}
	if state.Slots > 0 { // a cluster with none is between leases
		n.slots = &resource{free: state.Slots}
	}
	return n
}

func (n *night) tooLarge() bool {
	return len(n.order) > limits.ForecastWorkflows || n.tasks > limits.ForecastTasks
}

// include adds a workflow, unless it is nil.
func (n *night) include(w *model.Workflow) *flow {
	if w == nil {
		return nil
	}
	f := n.flows[w.Path]
	if f != nil {
		return f
	}
	f = &flow{Workflow: w, all: w.Definition().FollowsAll(), days: map[calendar.Date]*day{}, runs: map[catchup.Duty]*run{}}
	var err error
	f.series, err = catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, n.state.Calendar)
	if err != nil { // the leader cannot read it either, and fires nothing
		f.series, _ = catchup.NewSeries(w.Path, &workflow.Schedule{}, 0, nil)
	}
	n.flows[w.Path], n.order = f, append(n.order, f)
	return f
}

// includeUpstreams adds whatever can hold up a workflow that is included.
func (n *night) includeUpstreams() {
	for i := 0; i < len(n.order) && !n.tooLarge(); i++ {
		f := n.order[i]
		for _, path := range f.Definition().Follows() {
			if followed := n.include(n.state.Workflow(path)); followed != nil {
				followed.followers = append(followed.followers, f)
			}
		}
		for caller := range n.state.Callers(f.Path) {
			f.called = true
			n.include(caller)
		}
		for j := range f.Definition().Tasks {
			n.includeFor(f.Definition(), &f.Definition().Tasks[j])
		}
	}
	if n.tooLarge() {
		return
	}
	// As in the state machine, the older workflow goes first.
	byID := func(a, b *flow) int { return cmp.Compare(a.ID, b.ID) }
	slices.SortFunc(n.order, byID)
	for _, f := range n.order {
		slices.SortFunc(f.followers, byID)
	}
}

func (n *night) includeFor(w *workflow.Workflow, t *workflow.Task) {
	for _, name := range []string{t.Pool, workflow.FolderLimit(folderOf(w))} {
		if pool := n.state.Pool(name); pool != nil && n.pools[name] == nil {
			n.pools[name] = &resource{free: pool.Limit}
			for id := range n.state.PoolUsers(name) {
				n.include(n.state.WorkflowByID(id))
			}
		}
	}
	switch {
	case t.Workflow != nil:
		n.include(n.state.Workflow(w.Resolve(t.Workflow.Name)))
	case !t.Wait.IsForDate():
	case t.Wait.Workflow != "":
		n.include(n.state.Workflow(w.Resolve(t.Wait.Workflow)))
	default:
		n.include(n.raiserOf(folderOf(w), t.Wait.Event))
	}
}

// raiserOf returns a workflow that raises a dated event of that very name, or nil.
func (n *night) raiserOf(folder, event string) *model.Workflow {
	if n.raisers[folder] == nil {
		n.raisers[folder] = map[string]*model.Workflow{}
		for w := range n.state.Workflows(folder) {
			for i := range w.Definition().Tasks {
				if raise := w.Definition().Tasks[i].Raise; raise != nil && raise.Dated {
					n.raisers[folder][raise.Event] = w
				}
			}
		}
	}
	return n.raisers[folder][event]
}

func folderOf(w *workflow.Workflow) string { return cmp.Or(w.Folder, workflow.DefaultFolder) }
