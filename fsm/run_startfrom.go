package fsm

import (
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// beginAt leaves out of r the tasks that would need anything but first and what follows it.
// A set task that needs nothing stays if it leads to first, since it gives the variables
// their start values.
func beginAt(r *runRecord, first int) {
	taking := make([]int, len(r.Tasks)) // how many of each task's needs take part
	for i := range r.Defined() {
		r.Tasks[i].Part = model.PartLeftOut
	}
	for _, i := range openingSets(r.Revision, first) {
		r.Tasks[i].Part = model.PartOrdinary
		for _, next := range r.Revision.Next(i) {
			taking[next]++
		}
	}
	r.Tasks[first].Part = model.PartFirst
	for pending := []int{first}; len(pending) > 0; pending = pending[1:] {
		for _, next := range r.Revision.Next(pending[0]) {
			taking[next]++
			enough := taking[next] == len(r.Revision.Needs(next)) || r.Spec(next).Join == workflow.JoinAny
			if enough && r.Tasks[next].Part == model.PartLeftOut {
				r.Tasks[next].Part = model.PartOrdinary
				pending = append(pending, next)
			}
		}
	}
}

// openingSets returns the set tasks that need nothing and that lead to the given task.
func openingSets(revision *model.Revision, to int) (sets []int) {
	seen := make([]bool, len(revision.Definition.Tasks))
	for pending := []int{to}; len(pending) > 0; pending = pending[1:] {
		for _, need := range revision.Needs(pending[0]) {
			if seen[need] {
				continue
			}
			seen[need], pending = true, append(pending, need)
			if len(revision.Needs(need)) == 0 && revision.Definition.Tasks[need].Kind() == workflow.KindSet {
				sets = append(sets, need)
			}
		}
	}
	return sets
}

// keepParts makes a restart leave out what old did, unless it is from a task that old left out.
func keepParts(old, r *runRecord, from int) {
	for i := range r.Defined() {
		if j, found := old.Revision.Find(r.Spec(i).Name); found {
			r.Tasks[i].Part = old.Tasks[j].Part
		}
	}
	if from >= 0 && r.Tasks[from].Part == model.PartLeftOut {
		beginAt(r, from)
	}
}
