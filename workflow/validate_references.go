package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/limits"
)

// CheckAmong checks what a valid workflow asks of others: that its children and its
// trigger exist and form no cycle, that the children take its parameters, and that
// automatic recovery cannot rerun unsafe work under a human's review. The function find
// returns the workflow at "folder/name", or nil. The error is of type Problems.
func (w *Workflow) CheckAmong(find func(path string) *Workflow) error {
	return NewChecker(find).Check(w)
}

// A Checker does CheckAmong for many workflows, and reads a child that they share only once.
type Checker struct {
	find      func(path string) *Workflow
	summaries map[string]summary
	choices   map[paramOf]map[string]bool
	required  map[*Workflow][]string
	// chains holds the length of the longest chain of triggers that ends in each workflow.
	chains map[string]int
	groups groups
}

type paramOf struct {
	child *Workflow
	name  string
}

// NewChecker takes a function that always gives the same answers, and finds the workflows that are to be checked.
func NewChecker(find func(path string) *Workflow) *Checker {
	return &Checker{
		find: find, summaries: map[string]summary{}, choices: map[paramOf]map[string]bool{},
		required: map[*Workflow][]string{}, chains: map[string]int{},
	}
}

// Check is w.CheckAmong.
func (c *Checker) Check(w *Workflow) error {
	related := w.Trigger != nil
	for i := 0; i < len(w.Tasks) && !related; i++ {
		related = w.Tasks[i].Workflow != nil || w.Tasks[i].Human != nil || w.Tasks[i].Wait.IsForDate()
	}
	if !related {
		return nil
	}
	f := &family{report: report{tasks: w.Tasks}, root: w, Checker: c}
	// A summary names the tasks of the root without their workflow.
	delete(c.summaries, w.Path())
	defer delete(c.summaries, w.Path())
	f.checkFollowed()
	f.checkChildren()
	f.checkWaits()
	if w.Recovery == RecoveryAuto && len(f.faults) == 0 {
		if unsafe := f.summarize(w, nil).conflict; unsafe.work != "" {
			f.failf(placeOf("recovery"), "auto could rerun %s while a person reviews its data in %s; "+
				"mark it `idempotent: true` if a rerun is safe, or use `recovery: manual`", unsafe.work, unsafe.human)
		}
	}
	if len(f.faults) == 0 {
		return nil
	}
	clear(c.summaries) // a cycle or too long a chain leaves some unfinished
	return problemsOf(w.subject(), f.faults)
}

// A family is a workflow and those that it reaches.
type family struct {
	report
	*Checker
	root *Workflow
}

// A summary is what a parent needs to know of a workflow and all its descendants.
type summary struct {
	// depth is the length of the longest chain of children.
	depth int
	// recursion is a chain of paths that ends in one that is already running.
	recursion []string
	// work names a task that is not idempotent, and human a human task.
	work, human string
	// conflict names such work that comes before such a human task.
	conflict struct{ work, human string }
}

func (f *family) lookup(path string) *Workflow {
	if path == f.root.Path() {
		return f.root
	}
	return f.find(path)
}

func (f *family) checkChildren() {
	for i := 0; i < len(f.root.Tasks) && !f.full(); i++ {
		call := f.root.Tasks[i].Workflow
		if call == nil {
			continue
		}
		at, path := taskPlace(i).key("workflow"), f.root.Resolve(call.Name)
		child := f.lookup(path)
		if child == nil {
			f.failf(at, "%q does not exist; apply it first, or with this one", path)
			continue
		}
		f.checkParams(at.key("params"), call.Params, child)
		if below := f.summarize(child, []string{f.root.Path()}); below.recursion != nil {
			f.failf(at, "recursion: %s", describeChain(below.recursion, " runs "))
		} else if below.depth >= limits.ChildNesting {
			f.failf(at, "child workflows are nested more than %d deep", limits.ChildNesting)
		}
	}
}

func (f *family) checkParams(at place, given map[string]string, child *Workflow) {
	for _, name := range sortedKeys(given) {
		if f.full() {
			return
		}
		if param, ok := child.Params[name]; !ok {
			f.failf(at.key(name), "%s has no such parameter%s", child.subject(), nearest.Hint(name, maps.Keys(child.Params)))
		} else if !strings.Contains(given[name], "${") {
			key := paramOf{child, name}
			if f.choices[key] == nil && len(param.Choices) > 0 {
				f.choices[key] = param.choiceSet()
			}
			_, err := param.acceptAmong(f.choices[key], given[name])
			f.check(at.key(name), err)
		}
	}
	if _, known := f.required[child]; !known {
		f.required[child] = slices.DeleteFunc(sortedKeys(child.Params), func(name string) bool { return !child.Params[name].Required })
	}
	var missing []string
	for _, name := range f.required[child] {
		if _, ok := given[name]; !ok {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		f.failf(at, "%s requires %s", child.subject(), describeChain(missing, ", "))
	}
}

// summarize visits each workflow once, however many tasks run it.
func (f *family) summarize(w *Workflow, ancestors []string) summary {
	path := w.Path()
	if known, ok := f.summaries[path]; ok {
		return known
	}
	chain := append(slices.Clip(ancestors), path)
	if slices.Contains(ancestors, path) {
		return summary{recursion: chain}
	}
	if len(ancestors) > limits.ChildNesting {
		return summary{} // its ancestors are too deep already
	}
	var whole summary
	parts := make([]summary, len(w.Tasks))
	for i := range w.Tasks {
		parts[i] = f.summarizeTask(w, &w.Tasks[i], chain)
		whole.include(parts[i])
	}
	if whole.conflict.work == "" && whole.work != "" && whole.human != "" {
		whole.conflict.work, whole.conflict.human = workBeforeHuman(w.Tasks, parts)
	}
	f.summaries[path] = whole
	return whole
}

func (f *family) summarizeTask(w *Workflow, t *Task, chain []string) (part summary) {
	switch kind := t.Kind(); {
	case taskkind.Of(kind).HasEffects:
		if !t.Idempotent && !t.Disabled {
			part.work = f.describe(w, t)
		}
	case kind == KindHuman:
		if !t.Disabled {
			part.human = f.describe(w, t)
		}
	case kind == KindWorkflow:
		if child := f.lookup(w.Resolve(t.Workflow.Name)); child != nil {
			part = f.summarize(child, chain)
			part.depth++
		}
		if t.Disabled {
			part = summary{depth: part.depth, recursion: part.recursion}
		}
	}
	return part
}

func (f *family) describe(w *Workflow, t *Task) string {
	if w == f.root {
		return `task "` + t.Name + `"`
	}
	return `task "` + t.Name + `" of ` + w.Path()
}

func (s *summary) include(part summary) {
	s.depth = max(s.depth, part.depth)
	if s.recursion == nil {
		s.recursion = part.recursion
	}
	if s.work == "" {
		s.work = part.work
	}
	if s.human == "" {
		s.human = part.human
	}
	if s.conflict.work == "" {
		s.conflict = part.conflict
	}
}

// workBeforeHuman searches upstream from each human task. A task that one search has
// passed leads to no such work, so no other search need pass it again.
func workBeforeHuman(tasks []Task, parts []summary) (work, human string) {
	positions, passed := taskPositions(tasks), make([]bool, len(tasks))
	var search func(i int) string
	search = func(i int) string {
		for _, need := range tasks[i].Needs {
			if before, ok := positions[need]; ok && !passed[before] {
				passed[before] = true
				if parts[before].work != "" {
					return parts[before].work
				}
				if found := search(before); found != "" {
					return found
				}
			}
		}
		return ""
	}
	for i := range tasks {
		if parts[i].human != "" {
			if work := search(i); work != "" {
				return work, parts[i].human
			}
		}
	}
	return "", ""
}
