package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/nearest"
)

func taskPositions(tasks []Task) map[string]int {
	positions := make(map[string]int, len(tasks))
	for i := range slices.Backward(tasks) {
		positions[tasks[i].Name] = i
	}
	return positions
}

// A link leads from a task to one that needs it.
type link struct{ from, to int }

func (v *validator) checkGraph() {
	tasks := v.w.Tasks
	v.declared.Tasks = taskPositions(tasks)
	v.declared.FanOuts = map[string]bool{}
	v.prefixes = make(map[string]string, len(tasks))
	links := map[link]bool{}
	for i := 0; i < len(tasks) && !v.full(); i++ {
		v.checkTaskName(i)
		if tasks[i].ForEach != nil {
			v.declared.FanOuts[tasks[i].Name] = true
		}
		for j, need := range tasks[i].Needs {
			at := taskPlace(i).key("needs").item(j)
			if from, ok := v.findTask(at, need); ok {
				if links[link{from, i}] {
					v.failf(at, "%q is listed twice", need)
				}
				links[link{from, i}] = true
			}
		}
	}
	for i := range tasks {
		if decision := tasks[i].Decision; decision != nil {
			at := taskPlace(i).key("decision")
			for j, branch := range decision.Branches {
				v.checkTargets(at.key("branches").item(j).key("then"), i, branch.Then, links)
			}
			v.checkTargets(at.key("default"), i, decision.Default, links)
		}
	}
	if cycle := findCycle(tasks, v.declared.Tasks); cycle != nil {
		v.failf(taskPlace(v.declared.Tasks[cycle[0]]).key("needs"), "there is a cycle: %s", describeChain(cycle, " needs "))
	}
}

func (v *validator) checkTaskName(i int) {
	name, at := v.w.Tasks[i].Name, taskPlace(i).key("name")
	if !v.check(at, CheckName(name)) {
		return
	}
	prefix := envPrefix(name)
	switch other, taken := v.prefixes[prefix]; {
	case other == name:
		v.failf(at, "two tasks have this name")
	case taken:
		v.failf(at, "its outputs would collide with those of task %q: both become %s<key>", other, prefix)
	case isReserved(prefix):
		v.failf(at, "its outputs would become %s<key>, which is reserved", prefix)
	default:
		v.prefixes[prefix] = name
	}
}

func (v *validator) findTask(at place, name string) (int, bool) {
	position, ok := v.declared.Tasks[name]
	if !ok && !v.full() {
		hint := nearest.Hint(name, maps.Keys(v.declared.Tasks))
		if strings.ContainsAny(name, ", ") {
			hint = "; write several as a list: [a, b]"
		}
		v.failf(at, "unknown task %.130q%s", name, hint)
	}
	return position, ok
}

func (v *validator) checkTargets(at place, decision int, targets []string, links map[link]bool) {
	for i, target := range targets {
		if to, ok := v.findTask(at.item(i), target); ok && !links[link{decision, to}] {
			v.failf(at.item(i), "task %q must list %q in its needs", target, v.w.Tasks[decision].Name)
		}
	}
}

// findCycle returns names that each need the next, the last being the first again.
func findCycle(tasks []Task, positions map[string]int) []string {
	entered, cleared := make([]bool, len(tasks)), make([]bool, len(tasks))
	var trail []string
	var visit func(i int) bool
	visit = func(i int) bool {
		if cleared[i] {
			return false
		}
		trail = append(trail, tasks[i].Name)
		if entered[i] {
			return true
		}
		entered[i] = true
		for _, need := range tasks[i].Needs {
			if next, ok := positions[need]; ok && visit(next) {
				return true
			}
		}
		trail, cleared[i] = trail[:len(trail)-1], true
		return false
	}
	for i := range tasks {
		if positions[tasks[i].Name] == i && visit(i) {
			return trail[slices.Index(trail, trail[len(trail)-1]):]
		}
	}
	return nil
}

// describeChain joins names, leaving out the middle of a long chain.
func describeChain(names []string, verb string) string {
	const shown = 10
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"..."}, names[len(names)-shown:])
	}
	return strings.Join(names, verb)
}
