package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/state/model"
)

// decide records the tasks that decision i passed over.
func (s *state) decide(r *runRecord, i int, passedOver []string) {
	t := &r.Tasks[i]
	t.PassedOver = slices.Sorted(slices.Values(passedOver))
	if !s.rules().rejoinsBranches {
		return
	}
	var otherNeeds []int
	for _, next := range r.Revision.Next(i) {
		if needs := r.Revision.Needs(next); len(needs) > 1 && holds(t.PassedOver, r.Spec(next).Name) {
			otherNeeds = append(otherNeeds, needs...)
		}
	}
	if len(otherNeeds) == 0 {
		return
	}
	s.spendOnRun(r)
	taken := takenBranches(&r.Run, i)
	var rejoining []string
	for _, need := range otherNeeds {
		if taken[need] {
			rejoining = append(rejoining, r.Spec(need).Name)
		}
	}
	slices.Sort(rejoining)
	t.Rejoining = slices.Compact(rejoining)
}

// takenBranches marks the tasks that decision i chose, and all that follow them.
func takenBranches(r *model.Run, i int) []bool {
	decision := r.Spec(i).Decision
	targets := slices.Clone(decision.Default)
	for _, branch := range decision.Branches {
		targets = append(targets, branch.Then...)
	}
	var chosen []int
	for _, name := range targets {
		if target, found := r.Revision.Find(name); found && !holds(r.Tasks[i].PassedOver, name) {
			chosen = append(chosen, target)
		}
	}
	taken := descendants(r.Revision, chosen, func(int) bool { return true })
	for _, target := range chosen {
		taken[target] = true
	}
	return taken
}

// isRejoined reports whether each decision that passed over task i took a branch that has led to it after all.
func isRejoined(r *model.Run, i int) bool {
	needs := r.Revision.Needs(i)
	for _, need := range needs {
		decision := &r.Tasks[need]
		leadsHere := func(other int) bool {
			return r.Tasks[other].Flow != model.FlowSkip && holds(decision.Rejoining, r.Spec(other).Name)
		}
		if holds(decision.PassedOver, r.Spec(i).Name) && !slices.ContainsFunc(needs, leadsHere) {
			return false
		}
	}
	return true
}

func holds(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
