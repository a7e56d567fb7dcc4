package workflow

import (
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// triggerPlace is where the trigger with that position in Triggers was written.
func (w *Workflow) triggerPlace(index int) place {
	if w.Trigger.List == nil {
		return placeOf("trigger")
	}
	return placeOf("trigger").item(index)
}

func (v *validator) checkTriggers() {
	at, triggers := placeOf("trigger"), v.w.Triggers()
	switch whole := v.w.Trigger; {
	case whole == nil || !v.atMost(at, len(triggers), limits.Triggers, "triggers"):
		return
	case len(triggers) == 0:
		v.failf(at, "the list is empty; give a trigger, or leave the key out")
	case whole.List != nil && *whole != Trigger{List: whole.List}:
		v.failf(at, "give either one trigger or a list")
	}
	for i := range triggers {
		v.checkTrigger(v.w.triggerPlace(i), &triggers[i])
	}
}

func (v *validator) checkTrigger(at place, t *Trigger) {
	if t.List != nil {
		v.failf(at, "a list of triggers cannot hold a list")
		return
	}
	if t.All != nil {
		v.checkAll(at, t)
		return
	}
	v.checkOtherWorkflow(at.key("workflow"), t.Workflow, "trigger")
}

// checkFollowed checks that the workflows which trigger the root exist, and lead to no cycle.
func (f *family) checkFollowed() {
	for _, path := range f.root.Follows() {
		at := f.root.triggerPlace(0)
		if i := slices.IndexFunc(f.root.Triggers(), func(t Trigger) bool { return f.root.Resolve(t.Workflow) == path }); i >= 0 {
			at = f.root.triggerPlace(i).key("workflow")
		}
		if f.lookup(path) == nil {
			f.failf(at, "%q does not exist; apply it first, or with this one", path)
		} else if _, ok := f.chainAbove(at, []string{f.root.Path()}, path); !ok {
			return
		}
	}
}

// chainAbove returns the number of triggers in the longest chain that ends in the workflow at
// path, which those of the given chain follow. It visits each workflow once, unless it finds a fault.
func (f *family) chainAbove(at place, chain []string, path string) (length int, ok bool) {
	if slices.Contains(chain, path) {
		f.failf(at, "the triggers form a cycle: %s", describeChain(append(chain, path), " follows "))
		return 0, false
	}
	length, known := f.chains[path]
	if !f.atMost(at, min(len(chain)+length, limits.TriggerChain+1), limits.TriggerChain, "or more triggers in a chain") {
		return 0, false
	}
	w := f.lookup(path)
	if known || w == nil {
		return length, true
	}
	for _, followed := range w.Follows() {
		above, ok := f.chainAbove(at, append(chain, path), followed)
		if !ok {
			return 0, false
		}
		length = max(length, above+1)
	}
	f.chains[path] = length
	return length, true
}
