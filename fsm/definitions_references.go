package fsm

import (
	"iter"
	"slices"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/workflow"
)

// references checks that what the workflows of an apply name exists, and forms no cycle. The
// leader has checked that with better messages, but perhaps before another entry was applied.
// The refusal is therefore stale, so that the leader plans again and gives its own reason.
type references struct {
	View
	// workflows holds those of the apply, with nil for one that it deletes.
	workflows map[string]*workflow.Workflow
	pools     map[string]bool
	// soundExcepts holds the apply's calendars, and the entries of except that have passed already.
	soundExcepts map[string]bool
}

func (s *state) checkReferences(c *command.Apply) command.Outcome {
	r := references{View{s}, make(map[string]*workflow.Workflow, len(c.Workflows)), map[string]bool{}, map[string]bool{}}
	for _, p := range c.Workflows {
		r.workflows[p.Definition.Path()] = p.Definition
	}
	if c.Prune != nil {
		for _, path := range c.Prune.Paths {
			r.workflows[path] = nil
		}
	}
	for _, calendar := range c.Calendars {
		r.soundExcepts[calendar.Name] = true
	}
	for _, pool := range c.Pools {
		r.pools[pool.Name] = true
	}
	triggers, children := map[*workflow.Workflow]visit{}, map[*workflow.Workflow]visit{}
	for _, p := range c.Workflows {
		w := p.Definition
		if !r.namesExist(w) || r.leadsToCycle(w, triggerOf, triggers) || r.leadsToCycle(w, childrenOf, children) {
			return stale
		}
	}
	return done
}

func (r references) definition(path string) *workflow.Workflow {
	if w, applied := r.workflows[path]; applied {
		return w
	}
	if w := r.Workflow(path); w != nil {
		return w.Definition()
	}
	return nil
}

func (r references) namesExist(w *workflow.Workflow) bool {
	for _, links := range []iter.Seq[string]{triggerOf(w), childrenOf(w), slices.Values(w.Awaits())} {
		for path := range links {
			if r.definition(path) == nil {
				return false
			}
		}
	}
	for i := range w.Tasks {
		name := w.Tasks[i].Pool
		if pool, _ := r.Pool(name); name != "" && pool == nil && !r.pools[name] {
			return false
		}
	}
	if s := w.Schedule; s != nil && s.Workdays != "" && !r.soundExcepts[s.Workdays] && r.Calendar(s.Workdays) == nil {
		return false
	}
	if w.Schedule.Kind() == workflow.OnDemand {
		return true
	}
	for _, entry := range w.Schedule.Except {
		if !r.soundExcepts[entry] && r.Calendar(entry) == nil && calendar.IsCalendarName(entry) {
			return false
		}
		r.soundExcepts[entry] = true
	}
	return true
}

type visit uint8

const (
	unvisited visit = iota
	onPath
	cleared
)

func (r references) leadsToCycle(w *workflow.Workflow, links func(*workflow.Workflow) iter.Seq[string], visits map[*workflow.Workflow]visit) bool {
	if visits[w] != unvisited {
		return visits[w] == onPath
	}
	visits[w] = onPath
	for path := range links(w) {
		if next := r.definition(path); next != nil && r.leadsToCycle(next, links, visits) {
			return true
		}
	}
	visits[w] = cleared
	return false
}

func triggerOf(w *workflow.Workflow) iter.Seq[string] {
	return slices.Values(w.Follows())
}

func childrenOf(w *workflow.Workflow) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range w.Tasks {
			if child := w.Tasks[i].Workflow; child != nil && !yield(w.Resolve(child.Name)) {
				return
			}
		}
	}
}
