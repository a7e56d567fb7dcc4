package workflow

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

func (v *validator) checkDayStarts(at place, text string) {
	_, err := calendar.NewDays(time.UTC, text)
	v.check(at, err)
}

func (v *validator) checkWaitForDate(at place, w *Wait) {
	if w.Dated && w.Event == "" {
		v.failf(at.key("dated"), "this is for an `event`; a wait for a `workflow` is always for a date")
	} else if w.Days != 0 && !w.IsForDate() {
		v.failf(at.key("days"), "this needs a `workflow`, or an `event` with `dated: true`")
	}
	v.between(at.key("days"), w.Days, -limits.WaitDays, limits.WaitDays)
	if w.Workflow == "" {
		return
	}
	if v.w.Resolve(w.Workflow) != v.w.Path() {
		v.checkOtherWorkflow(at.key("workflow"), w.Workflow, "wait for")
	} else if w.Days >= 0 {
		v.failf(at.key("workflow"), "a cycle: a workflow can wait for itself only on an earlier date, as with `days: -1`")
	}
}

func (v *validator) checkAll(at place, t *Trigger) {
	names := *t.All
	switch {
	case *t != Trigger{All: t.All}:
		v.failf(at, "`all` stands alone: it starts a run once each of its workflows has succeeded for a date")
	case len(names) == 0:
		v.failf(at.key("all"), "name the workflows that must all succeed")
	case !v.atMost(at.key("all"), len(names), limits.TriggerAll, "workflows"):
		return
	case len(v.w.FollowsAll()) > len(names):
		v.failf(at, "a list of triggers can hold only one `all`")
	}
	for i, name := range names {
		v.checkOtherWorkflow(at.key("all").item(i), name, "trigger")
		if slices.ContainsFunc(names[:i], func(earlier string) bool { return v.w.Resolve(earlier) == v.w.Resolve(name) }) {
			v.failf(at.key("all").item(i), "%.260q is named twice", name)
		}
	}
}

// A dependency is a workflow without whose success another cannot succeed.
type dependency struct {
	path string
	// verb is how the other depends on it, as in "a waits for b".
	verb string
	days int
}

const waitsFor = "waits for"

func dependenciesOf(w *Workflow) (all []dependency) {
	if w == nil {
		return nil
	}
	if !w.Schedule.HasTimes() {
		for _, path := range w.Follows() {
			all = append(all, dependency{path: path, verb: "follows"})
		}
	}
	for i := range w.Tasks {
		switch t := &w.Tasks[i]; {
		case t.Workflow != nil:
			all = append(all, dependency{path: w.Resolve(t.Workflow.Name), verb: "runs"})
		case t.Wait != nil && t.Wait.Workflow != "":
			all = append(all, dependency{w.Resolve(t.Wait.Workflow), waitsFor, t.Wait.Days})
		}
	}
	return all
}

// checkWaits checks that the workflows which the root waits for exist, and that none of its runs could wait for itself.
func (f *family) checkWaits() {
	at := placeOf("tasks")
	for i := range f.root.Tasks {
		if wait := f.root.Tasks[i].Wait; wait != nil && wait.Workflow != "" {
			at = taskPlace(i).key("wait").key("workflow")
			if path := f.root.Resolve(wait.Workflow); f.lookup(path) == nil {
				f.failf(at, "%q does not exist; apply it first, or with this one", path)
			}
		}
	}
	if len(f.faults) > 0 {
		return
	}
	if cycle := f.findCycle(); cycle != nil {
		f.failf(at, "the waits form a cycle that can come back to the same date: %s", describeChain(cycle, " "))
	}
}

// A route is a workflow that the root depends on, with the kinds of wait that lie between them.
type route struct {
	path                  string
	waits, earlier, later bool
}

// findCycle returns the steps of a cycle through the root that has a wait, and does not only go back in time.
func (f *family) findCycle() []string {
	type arrival struct {
		from route
		verb string
	}
	start := route{path: f.root.Path()}
	group, arrivals := f.groups.of(start.path, f.lookup), map[route]arrival{start: {}}
	for pending := []route{start}; len(pending) > 0; pending = pending[1:] {
		from := pending[0]
		if from.path == start.path && (from.later || from.waits && !from.earlier) {
			var steps []string
			for at := from; at != start; at = arrivals[at].from {
				steps = append(steps, arrivals[at].verb+" "+at.path)
			}
			steps = append(steps, start.path)
			slices.Reverse(steps)
			return steps
		}
		for _, d := range dependenciesOf(f.lookup(from.path)) {
			to := route{d.path, from.waits || d.verb == waitsFor, from.earlier || d.days < 0, from.later || d.days > 0}
			if _, seen := arrivals[to]; !seen && f.groups.of(d.path, f.lookup) == group {
				arrivals[to], pending = arrival{from, d.verb}, append(pending, to)
			}
		}
	}
	return nil
}

// groups finds the workflows that depend on each other, by Tarjan's method. No cycle leaves its
// group, so a long chain of waits is read once, and not once for each of its workflows.
type groups struct {
	order, group map[string]int
	unfinished   []string
}

func (g *groups) of(path string, find func(string) *Workflow) int {
	if g.order == nil {
		g.order, g.group = map[string]int{}, map[string]int{}
	}
	if g.order[path] == 0 {
		g.visit(path, find)
	}
	return g.group[path]
}

// visit returns the order of the earliest unfinished workflow that the one at path reaches.
func (g *groups) visit(path string, find func(string) *Workflow) (earliest int) {
	order, depth := len(g.order)+1, len(g.unfinished)
	g.order[path], g.unfinished, earliest = order, append(g.unfinished, path), order
	for _, d := range dependenciesOf(find(path)) {
		if g.order[d.path] == 0 {
			earliest = min(earliest, g.visit(d.path, find))
		} else if g.group[d.path] == 0 {
			earliest = min(earliest, g.order[d.path])
		}
	}
	if earliest == order {
		for _, member := range g.unfinished[depth:] {
			g.group[member] = order
		}
		g.unfinished = g.unfinished[:depth]
	}
	return earliest
}
