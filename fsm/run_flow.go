package fsm

import (
	"slices"

	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// relink recounts every task's links and moves on whatever can move. It begins a run,
// and continues one after a recovery or after its flow was put off.
func (s *state) relink(r *runRecord) {
	if s.putOffFlow(r) {
		return
	}
	links := 0
	for i := range r.Defined() {
		r.Tasks[i].Links = model.Links{}
		links += len(r.Revision.Needs(i))
		for _, need := range r.Revision.Needs(i) {
			countLink(&r.Run, need, i)
		}
	}
	s.spendOnRun(r)
	s.spend(r.level.owner, links/looksPerStep)
	for i := range r.Defined() {
		s.consider(r, i)
		if isUnderWay(&r.Tasks[i]) {
			r.reviewFanOut(i)
		}
	}
	s.touch(r)
}

// followInTurn is follow, unless that must be put off. Even the last task of a run waits
// its turn, since the end of the run follows from it.
func (s *state) followInTurn(r *runRecord, i int) {
	if !s.putOffFlow(r) {
		s.follow(r, i)
	}
}

// follow hands the flow of an ended task to the tasks that need it.
func (s *state) follow(r *runRecord, i int) {
	for _, next := range r.Revision.Next(i) {
		countLink(&r.Run, i, next)
		s.consider(r, next)
	}
}

func countLink(r *model.Run, from, to int) {
	need, links := &r.Tasks[from], &r.Tasks[to].Links
	switch need.Flow {
	case model.FlowBlock:
		links.Blocked++
	case model.FlowSkip:
		links.Skipped++
	case model.FlowPass:
		if holds(need.PassedOver, r.Spec(to).Name) {
			links.Skipped++
			links.Unchosen++
		} else {
			links.Passed++
		}
	case model.FlowNone:
	}
}

// consider starts or skips a task whose needs allow it.
//
// A need that was skipped because its path was not taken does not hold back a join, so
// the branches of a decision can merge again. A need that failed does.
func (s *state) consider(r *runRecord, i int) {
	t, spec := &r.Tasks[i], r.Spec(i)
	forLeader := t.Phase == model.PhaseEvaluating || t.Phase == model.PhaseAwaitingRoom || t.Phase == model.PhaseOnHold
	undecided := t.State == model.TaskPending && (t.Phase == model.PhaseIdle || forLeader)
	if !undecided || r.Stop != model.StopNone {
		return
	}
	links, needs := t.Links, len(r.Revision.Needs(i))
	allSettled, joinAny := links.Settled() >= needs, spec.Join == workflow.JoinAny
	switch {
	case t.Part != model.PartOrdinary && !allSettled: // so that the first task follows the opening set tasks
	case t.Part == model.PartLeftOut:
		s.skip(r, i, model.FlowSkip, "the run was started from another task")
	case t.Part == model.PartFirst:
		s.prepare(r, i)
	case !allSettled && (!joinAny || links.Settled() == 0):
		if forLeader { // a recovery has reopened one of its needs
			s.rest(r, i)
		}
	case links.Unchosen > 0 && (!joinAny || int(links.Unchosen) == needs) && !isRejoined(&r.Run, i):
		s.skip(r, i, model.FlowSkip, "the decision took another branch")
	case spec.When != "":
		s.enterPhase(r, i, model.PhaseEvaluating)
	case links.Allow(spec.Join):
		s.prepare(r, i)
	case allSettled && links.Blocked > 0:
		s.skip(r, i, model.FlowBlock, "a task that it needs failed")
	case allSettled:
		s.skip(r, i, model.FlowSkip, "the tasks that it needs were skipped")
	}
}

// prepare sends a task that is to run to its first phase.
func (s *state) prepare(r *runRecord, i int) {
	switch spec := r.Spec(i); {
	case r.Tasks[i].Instruction == model.ToSkip:
		s.skip(r, i, model.FlowPass, describeRepair(&r.Run, i, model.RepairSkip))
	case spec.Disabled:
		s.skip(r, i, model.FlowPass, "it is disabled")
	case needsNode(spec) && !computesLock(spec) && !fansOut(&r.Run, i):
		s.enterPhase(r, i, model.PhaseReady)
	default:
		s.enterPhase(r, i, model.PhaseEvaluating)
	}
}

// enterPhase is the way to every start of a task, and so the place where a hold stops it.
func (s *state) enterPhase(r *runRecord, i int, phase model.Phase) {
	if r.Tasks[i].Instruction == model.ToHold && phase != model.PhaseIdle {
		phase = model.PhaseOnHold
	}
	s.changeTask(r, i, func(t *model.Task) {
		t.Phase, t.WakeAt = phase, 0
		if !t.Polling() {
			t.State, t.Deadline = model.TaskPending, 0
		}
	})
}

// rest puts a task back to waiting for its needs.
func (s *state) rest(r *runRecord, i int) { s.enterPhase(r, i, model.PhaseIdle) }

func (s *state) skip(r *runRecord, i int, flow model.Flow, why string) {
	s.changeTask(r, i, func(t *model.Task) {
		t.State, t.Phase, t.Flow, t.Note = model.TaskSkipped, model.PhaseIdle, flow, why
	})
	s.follow(r, i)
}

// descendants marks the tasks that follow the given ones, going on only through those
// that the filter accepts.
func descendants(revision *model.Revision, from []int, through func(i int) bool) []bool {
	reached := make([]bool, len(revision.Definition.Tasks))
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		for _, next := range revision.Next(pending[0]) {
			if !reached[next] && through(next) {
				reached[next] = true
				pending = append(pending, next)
			}
		}
	}
	return reached
}
