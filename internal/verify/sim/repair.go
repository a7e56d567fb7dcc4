package sim

import (
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Repair returns the command that takes an action on a task.
func Repair(action model.RepairAction, id model.RunID, task string) command.Command {
	return command.Command{Repair: &command.Repair{Run: id, Task: task, Action: action}}
}

// InTurn returns a recovery or a restart as it is given in bulk.
func InTurn(c command.Command) command.Command {
	if c.Recover != nil {
		c.Recover.InTurn = true
	} else {
		c.Restart.InTurn = true
	}
	return c
}

func everywhere(string) bool { return true }

// Bulk gives orders in one request, under an idempotency key if that is not empty.
func (s *Scenario) Bulk(key string, orders ...command.Command) []client.BulkItem {
	s.t.Helper()
	items, err := s.c.requests.Bulk(impatient, requests.Caller{Key: key, By: operator.By}, requests.Bulk{Orders: orders, Reaches: everywhere})
	s.Must(err)
	s.rest()
	return items
}

// repairSomething takes a random action on a task or an item, or on many runs.
func (s *simulation) repairSomething() {
	if s.inFormat2("yes") == "" {
		return
	}
	var candidates []*model.Run
	s.read(func(view fsm.View) {
		for r := range view.Runs(0) {
			if r.State != model.RunSucceeded && r.RestartedAs == 0 && len(candidates) < 6 {
				candidates = append(candidates, r)
			}
		}
	})
	for _, id := range s.archive.newest(2) {
		candidates = append(candidates, s.archive.runs[id])
	}
	if len(candidates) == 0 {
		return
	}
	if s.random.IntN(5) > 0 {
		r := pick(s, candidates...)
		task := r.TaskName(s.random.IntN(len(r.Tasks)))
		for range 1 + s.random.IntN(3) { // most actions do not suit the task's state
			if s.leader != nil {
				s.do(Repair(model.RepairAction(s.random.IntN(int(model.RepairActions))), r.ID, task))
			}
		}
		return
	}
	restart := func(id model.RunID) command.Command { return InTurn(Restart(id, "")) }
	order := pick(s, Cancel, Abort, restart, restart, func(id model.RunID) command.Command { return InTurn(Recover(id)) })
	bulk := requests.Bulk{Reaches: everywhere}
	for _, r := range candidates {
		bulk.Orders = append(bulk.Orders, order(r.ID))
	}
	_, err := s.requests.Bulk(impatient, s.caller(), bulk)
	s.tolerate(err)
}

// checkRepairs requires that no task starts against an instruction, and that a kill is not undone by a retry or a recovery.
func (k *checker) checkRepairs(r *model.Run, i int) {
	t := &r.Tasks[i]
	if t.Instruction != model.NoInstruction && (t.State == model.TaskRunning || t.State == model.TaskWaiting) {
		k.fail("repair: task %s of run %s is %s, though it was held or skipped", r.TaskName(i), r.ID, t.State)
	}
	for _, attempt := range t.Attempts {
		// A wait for a file does no work, so an operator may skip it before its node has heard of the kill.
		skippedWait := attempt.State == model.TaskSkipped && r.Spec(i).Wait != nil
		if attempt.Killed && attempt.EndedAt != 0 && attempt.State != model.TaskFailed && attempt.State != model.TaskSucceeded && !skippedWait {
			k.fail("repair: a killed attempt at task %s of run %s ended as %s", r.TaskName(i), r.ID, attempt.State)
		}
	}
}

// succeededByHand reports whether an operator said so of task i, or of the task whose item it is.
func succeededByHand(r *model.Run, i int) bool {
	for _, t := range []*model.Task{&r.Tasks[i], &r.Tasks[r.Origin(i)]} {
		for _, repair := range t.Repairs {
			if repair.Action == model.RepairSucceed {
				return true
			}
		}
	}
	return false
}
