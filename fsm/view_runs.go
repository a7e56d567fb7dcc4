package fsm

import (
	"fmt"
	"iter"
	"math"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Run returns a run, or nil.
func (v View) Run(id model.RunID) *model.Run {
	if r, found := v.s.runs.Get(id); found {
		return &r.Run
	}
	return nil
}

func (v View) root(r *model.Run) *model.Run {
	for parent := v.Run(r.Parent); parent != nil; parent = v.Run(r.Parent) {
		r = parent
	}
	return r
}

// newest turns the exclusive bound of a page, where zero is none, into an inclusive one.
func newest(before model.RunID) model.RunID {
	if before == 0 {
		return math.MaxUint64
	}
	return before - 1
}

// Runs yields the runs older than before, or all if it is zero, newest first.
func (v View) Runs(before model.RunID) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		v.s.runs.Descend(newest(before), func(_ model.RunID, r *runRecord) bool { return yield(&r.Run) })
	}
}

// RunsOf is like Runs, for one workflow.
func (v View) RunsOf(w *model.Workflow, before model.RunID) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		for owner, id := range v.s.runsOf.downFrom(w.ID, newest(before)) {
			if owner != w.ID || !yield(v.Run(id)) {
				return
			}
		}
	}
}

// RunsIn is like Runs, for one state.
func (v View) RunsIn(state model.RunState, before model.RunID) iter.Seq[*model.Run] {
	return v.newestFirst(v.s.runsIn[state], before)
}

// RecoverableRuns is like Runs, for the ended runs that can be recovered.
func (v View) RecoverableRuns(before model.RunID) iter.Seq[*model.Run] {
	return v.newestFirst(v.s.recoverable, before)
}

func (v View) newestFirst(ids sortedSet[model.RunID], before model.RunID) iter.Seq[*model.Run] {
	return func(yield func(*model.Run) bool) {
		ids.Descend(newest(before), func(id model.RunID) bool { return yield(v.Run(id)) })
	}
}

// Recoverable returns the runs of w that changed tasks would turn unknown, oldest first.
func (v View) Recoverable(w *model.Workflow) (ids []model.RunID) {
	for id := range v.s.runsOf.with(w.ID) {
		if v.s.recoverable.Contains(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// OccurrencesRun yields the occurrences of w for which the state holds a run.
func (v View) OccurrencesRun(w *model.Workflow) iter.Seq[model.Time] {
	return func(yield func(model.Time) bool) {
		for r := range v.RunsOf(w, 0) {
			if r.IsForOccurrence() && !yield(r.ScheduledAt) {
				return
			}
		}
	}
}

// RecordsCovered reports whether the cluster's format lets a backfill record the times that it passes over.
func (v View) RecordsCovered() bool { return v.s.rules().backfillsFailures }

// Covered returns the scheduled times of w that have a run which succeeded or is alive.
func (v View) Covered(w *model.Workflow) (times []model.Time) {
	for r := range v.RunsOf(w, 0) {
		if r.IsForOccurrence() && !endedBadly(r) {
			times = append(times, r.ScheduledAt)
		}
	}
	return times
}

// Evaluating yields the tasks that await the leader's evaluation, oldest run first,
// beginning with the run from.
func (v View) Evaluating(from model.RunID) iter.Seq2[*model.Run, int] {
	return v.tasks(v.s.evaluating, from)
}

// NextEvaluating returns the first task of a workflow that awaits evaluation, from the given
// one on, or else the first of a later workflow. The run is nil if there is none.
func (v View) NextEvaluating(workflow model.WorkflowID, from model.TaskRef) (r *model.Run, task int) {
	start := pair[model.WorkflowID, taskKey]{workflow, keyOf(from.Run, from.Task)}
	v.s.evaluatingIn.tree.Ascend(start, func(next pair[model.WorkflowID, taskKey]) bool {
		r, task = v.Run(next.b.ref().Run), next.b.ref().Task
		return false
	})
	return r, task
}

// Asking yields the human tasks that await a decision, oldest run first.
func (v View) Asking() iter.Seq2[*model.Run, int] { return v.tasks(v.s.asking, 0) }

func (v View) tasks(keys sortedSet[taskKey], from model.RunID) iter.Seq2[*model.Run, int] {
	return func(yield func(*model.Run, int) bool) {
		keys.Ascend(keyOf(from, 0), func(key taskKey) bool { return yield(v.Run(key.ref().Run), key.ref().Task) })
	}
}

// NextTimer returns the earliest deadline that a Wake command would act on, or zero.
// Work that was put off is long overdue.
func (v View) NextTimer() model.Time {
	if v.s.hasWorkPutOff() {
		return 1
	}
	at, _, _ := v.s.timers.first()
	return at
}

// Waiting says in plain words what task i of r is waiting for, if anything but its needs.
func (v View) Waiting(r *model.Run, i int) string {
	record, _ := v.s.runs.Get(r.ID)
	switch t := &r.Tasks[i]; t.Phase {
	case model.PhaseReady:
		return v.s.whyUnplaced(record, i)
	case model.PhaseAwaitingRoom:
		return v.s.whyCallIsHeld(record, i)
	case model.PhaseRetryDelay:
		return fmt.Sprintf("retry %d of %d is due at %s", t.Retried, r.Spec(i).Retries, t.WakeAt)
	case model.PhasePollDelay:
		return fmt.Sprintf("try %d is due at %s", t.Last().Polls+1, t.WakeAt)
	case model.PhaseSleeping:
		return "waiting until " + t.WakeAt.String()
	case model.PhaseListening:
		if t.Awaits != 0 {
			return v.describeDatedWait(r, i)
		}
		return "waiting for the event " + t.Subject
	case model.PhaseAsking:
		return "waiting for a person to approve or reject"
	case model.PhaseChildSuspended:
		return "child run " + t.Child.String() + " is suspended"
	case model.PhaseExecuting:
		if node := v.Node(t.Last().Node); !node.Reachable {
			return "node " + node.ID + " cannot be reached; the attempt ends when that node returns or its lease does"
		}
		if wait := r.Spec(i).Wait; wait != nil {
			return "waiting for the file " + wait.File
		}
	case model.PhaseIdle, model.PhaseEvaluating, model.PhaseCalling, model.PhaseOnHold:
	}
	return describeInstruction(r, i)
}

// Actions returns which of "cancel", "abort", "recover" and "restart" would be taken for r now.
func (v View) Actions(r *model.Run) []string {
	actions := []string{}
	if !r.State.Ended() && model.StopCancel.Overrides(r.Stop) {
		actions = append(actions, "cancel")
	}
	if !r.State.Ended() && model.StopAbort.Overrides(r.Stop) {
		actions = append(actions, "abort")
	}
	if v.s.checkRecover(r, false).Code == command.OK {
		actions = append(actions, "recover")
	}
	if v.s.checkRestart(r, &command.Restart{Cold: true}).Code == command.OK {
		actions = append(actions, "restart")
	}
	return actions
}
