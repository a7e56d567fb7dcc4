package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// This file runs a for_each task. Its items are tasks, to which all other rules apply as they are.
// The task itself does no work: each review starts its next items, or sums them up.

// fansOut reports whether task i is a for_each task, and not one of its items.
func fansOut(r *model.Run, i int) bool { return r.Spec(i).ForEach != nil && r.Tasks[i].Item == nil }

// beginFanOut commits the list, unless the task has one from before a recovery or a restart.
func (s *state) beginFanOut(r *runRecord, i int, list []string) {
	if r.Tasks[i].Fan == nil {
		if count := len(r.Tasks) - len(r.Defined()) + len(list); count > limits.ItemsPerRun {
			s.workflowError(r, i, fmt.Sprintf("for_each: the run would have %d items; the limit is %d", count, limits.ItemsPerRun))
			return
		}
		addItems(&r.Run, i, list)
		for item := range r.Items(i) {
			s.measureTask(r, item)
		}
		s.spend(r.level.owner, len(list)/itemsPerStep)
	}
	s.openFanOut(r, i)
}

func addItems(r *model.Run, i int, list []string) {
	r.Tasks[i].Fan = &model.Fan{First: len(r.Tasks), Count: len(list)}
	r.Tasks = slices.Grow(r.Tasks, len(list))
	for number, value := range list {
		r.Tasks = append(r.Tasks, model.Task{Item: &model.Item{Of: i, Number: number, Value: value}})
	}
}

// openFanOut gives the task an attempt, which lasts while any item is under way. The timeout is each item's.
func (s *state) openFanOut(r *runRecord, i int) {
	setOutputs(r, i, nil)
	s.changeTask(r, i, func(t *model.Task) {
		s.open(t, r.Spec(i), model.PhaseIdle, model.TaskRunning)
		t.Flow, t.Deadline, t.Fan.Outputs = model.FlowNone, 0, nil
	})
	r.reviewFanOut(i)
}

func (r *runRecord) reviewFanOut(i int) {
	if at, listed := slices.BinarySearch(r.fanOuts, i); !listed {
		r.fanOuts = slices.Insert(r.fanOuts, at, i)
	}
}

func isOpen(t *model.Task) bool { return t.Last() != nil && t.Last().EndedAt == 0 }

// isUnderWay reports whether a for_each task has had its turn, and has yet to hand on its flow.
func isUnderWay(t *model.Task) bool {
	return t.Fan != nil && t.State != model.TaskPending && t.Flow == model.FlowNone && t.Interruption == model.NotInterrupted
}

func awaitsTurn(item *model.Task) bool {
	return item.State == model.TaskPending && item.Phase == model.PhaseIdle
}

// listItem keeps the counts of an item's task.
func listItem(r *runRecord, item *model.Task, present bool) {
	fan := r.Tasks[item.Item.Of].Fan
	if item.Phase != model.PhaseIdle {
		fan.Open += sign(present)
	}
	if item.Phase != model.PhaseIdle && item.Phase != model.PhaseChildSuspended {
		fan.Busy += sign(present)
	}
	if item.Phase == model.PhaseOnHold {
		fan.OnHold += sign(present)
	}
	if awaitsTurn(item) {
		fan.Next = min(fan.Next, item.Item.Number)
	}
}

// itemChanged follows a change to an item's state, phase or flow. If that takes back
// the flow of its task, the caller relinks the run.
func (s *state) itemChanged(r *runRecord, item *model.Item) {
	t := &r.Tasks[item.Of]
	if !isOpen(t) && t.State != model.TaskPending && t.State != model.TaskSkipped && t.Interruption == model.NotInterrupted {
		s.openFanOut(r, item.Of)
	}
	r.reviewFanOut(item.Of)
}

// advanceFanOuts moves on at least one task before it puts the rest off, as the relink that
// would come back to them may itself use up the steps of an entry.
func (s *state) advanceFanOuts(r *runRecord) {
	for len(r.fanOuts) > 0 && !r.Unlinked {
		i := r.fanOuts[0]
		step := r.Tasks[i].Step
		started := s.startItems(r, i)
		s.sumUpItems(r, i)
		r.fanOuts = slices.DeleteFunc(r.fanOuts, func(listed int) bool { return listed == i })
		if (started || r.Tasks[i].Step != step) && len(r.fanOuts) > 0 {
			s.putOffFlow(r)
		}
	}
	r.fanOuts = nil
}

// startItems starts the items whose turn it is, in order.
func (s *state) startItems(r *runRecord, i int) (started bool) {
	if !isUnderWay(&r.Tasks[i]) || r.Stop != model.StopNone {
		return false
	}
	for fan := r.Tasks[i].Fan; hasRoomForItem(&r.Run, i) && fan.Next < fan.Count; fan.Next++ {
		if item := fan.First + fan.Next; awaitsTurn(&r.Tasks[item]) {
			s.prepare(r, item)
			started = true
		}
	}
	return started
}

func hasRoomForItem(r *model.Run, i int) bool {
	fan := r.Tasks[i].Fan
	return fan.Open-fan.OnHold < cmp.Or(r.Spec(i).ForEach.Limit, limits.ItemsAtOnce)
}

// sumUpItems gives the task the state of its items, and ends it when none is under way.
func (s *state) sumUpItems(r *runRecord, i int) {
	switch t := &r.Tasks[i]; {
	case !isUnderWay(t) || !isOpen(t):
	case t.Fan.Busy > 0:
		s.showFanOut(r, i, model.TaskRunning)
	case t.Fan.Open > 0:
		s.showFanOut(r, i, model.TaskWaiting)
	default:
		s.endFanOut(r, i)
		if t.Flow != model.FlowNone {
			s.followInTurn(r, i)
		}
	}
}

func (s *state) showFanOut(r *runRecord, i int, state model.TaskState) {
	if r.Tasks[i].State != state {
		s.changeTask(r, i, func(t *model.Task) { t.State = state })
	}
}

// itemSeverity decides between the states of a task's items: it takes the most severe.
var itemSeverity = map[model.TaskState]int{model.TaskPending: 1, model.TaskAborted: 2, model.TaskFailed: 3, model.TaskUnknown: 4}

// endFanOut hands on a flow only if every item has: one that awaits a recovery holds back what follows.
func (s *state) endFanOut(r *runRecord, i int) {
	count := r.Tasks[i].Fan.Count
	state, flow, unsuccessful := model.TaskSucceeded, model.FlowPass, 0
	for n := range r.Items(i) {
		item := &r.Tasks[n]
		if itemSeverity[item.State] > itemSeverity[state] {
			state = item.State
		}
		if item.Flow == model.FlowNone || item.Flow == model.FlowBlock && flow == model.FlowPass {
			flow = item.Flow
		}
		if itemSeverity[item.State] > 0 {
			unsuccessful++
		}
	}
	s.spend(r.level.owner, count/looksPerStep)
	if flow != model.FlowNone {
		setOutputs(r, i, map[string]string{"count": strconv.Itoa(count)})
		gatherOutputs(&r.Run, i)
	}
	s.changeTask(r, i, func(t *model.Task) {
		message := ""
		if unsuccessful > 0 {
			message = fmt.Sprintf("%d of %d items did not succeed", unsuccessful, count)
		}
		s.closeAttempt(t, cmp.Or(state, model.TaskAborted), message) // only a stop leaves items pending
		t.State, t.Flow = state, flow
	})
}

// gatherOutputs lists the items' outputs once, rather than for each attempt that may read them.
func gatherOutputs(r *model.Run, i int) {
	t := &r.Tasks[i]
	if t.Fan == nil || len(t.Outputs) == 0 {
		return
	}
	none := map[string]string{}
	t.Fan.Outputs = slices.Repeat([]map[string]string{none}, t.Fan.Count)
	for item := range r.Items(i) {
		if outputs := r.Tasks[item].Outputs; len(outputs) > 0 {
			t.Fan.Outputs[item-t.Fan.First] = outputs
		}
	}
}

// carryItems gives task i of r the list that task j had in old, and what its items achieved.
// The item at position afresh in old, if any, is to run again.
func carryItems(old, r *runRecord, j, i, afresh int) {
	fan := old.Tasks[j].Fan
	if fan == nil || r.Spec(i).ForEach == nil {
		return
	}
	list := make([]string, fan.Count)
	for n := range list {
		list[n] = old.Tasks[fan.First+n].Item.Value
	}
	addItems(&r.Run, i, list)
	for n := range list {
		from, to := fan.First+n, r.Tasks[i].Fan.First+n
		switch was := &old.Tasks[from]; {
		case from == afresh:
		case was.State == model.TaskSkipped && was.Flow == model.FlowPass:
			carryTask(old, r, from, to)
			r.Tasks[to].State, r.Tasks[to].Flow, r.Tasks[to].Note = was.State, was.Flow, was.Note
		default:
			carryTask(old, r, from, to)
		}
	}
}

// skipUnreachedItems settles the items that a restart carried over for a task which was then skipped.
func skipUnreachedItems(r *model.Run) {
	for i := len(r.Defined()); i < len(r.Tasks); i++ {
		if item := &r.Tasks[i]; item.State == model.TaskPending {
			item.State, item.Flow, item.Note = model.TaskSkipped, model.FlowSkip, "its task was skipped"
		}
	}
}

// soundItems reports whether the items of a stored run and their tasks point to each other.
func soundItems(r *model.Run) bool {
	defined, items := len(r.Definition().Tasks), 0
	if len(r.Tasks) < defined || len(r.Tasks) > defined+limits.ItemsPerRun {
		return false
	}
	for i := range defined {
		fan := r.Tasks[i].Fan
		if r.Tasks[i].Item != nil {
			return false
		} else if fan == nil {
			continue
		}
		if r.Spec(i).ForEach == nil || fan.First < defined || fan.Count < 0 || fan.Count > len(r.Tasks)-fan.First {
			return false
		}
		for n := range r.Items(i) {
			if t := &r.Tasks[n]; t.Item == nil || t.Fan != nil || t.Item.Of != i || t.Item.Number != n-fan.First {
				return false
			}
		}
		items += fan.Count
	}
	return len(r.Tasks) == defined+items
}
