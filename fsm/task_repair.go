package fsm

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file carries out an operator's action on one task. Which are allowed is in task_repair_check.go.

func (s *state) repair(c *command.Repair, by string) command.Outcome {
	r := s.editRun(c.Run)
	if r == nil {
		return noSuchRun(c.Run)
	}
	i, found := r.Find(c.Task)
	if !found {
		return command.Refuse(command.NotFound, "run %s has no task %.200s", r.ID, c.Task)
	}
	if refusal := s.checkRepair(&r.Run, i, c.Action); refusal.Code != command.OK {
		return refusal
	}
	record := model.Repair{Action: c.Action, At: s.Now, By: by, Comment: c.Comment}
	switch {
	case c.Action == model.RepairKill:
		s.recordRepair(r, i, record)
		s.kill(r, i)
	case actsAtOnce(&r.Run, i, c.Action):
		s.reopenForRepair(r)
		s.recordRepair(r, i, record)
		s.override(r, i, c)
		s.goOnAfterRepair(r, i)
	default:
		s.changeRun(r, func() { // an ended run is listed by its size
			s.recordRepair(r, i, record)
			s.instruct(r, i, instructionOf[c.Action])
		})
		s.relinkIfBegun(r)
	}
	return command.Outcome{Run: r.ID}
}

var instructionOf = map[model.RepairAction]model.Instruction{model.RepairHold: model.ToHold, model.RepairSkip: model.ToSkip}

// actsAtOnce reports whether an action moves the flow on now. A task that is skipped before its
// turn keeps its place, as a disabled one does, so that what follows it still waits for its needs.
func actsAtOnce(r *model.Run, i int, action model.RepairAction) bool {
	return action == model.RepairSucceed || action == model.RepairRetry || action == model.RepairSkip && hasHadItsTurn(r, i)
}

func hasHadItsTurn(r *model.Run, i int) bool {
	t, spec := &r.Tasks[i], r.Spec(i)
	if t.Item != nil || t.Tried > 0 || t.Phase == model.PhaseReady || t.Phase == model.PhaseAwaitingRoom {
		return true
	}
	// In a live run the flow finds it by itself, and judges its condition.
	return r.State.Ended() && t.Flow != model.FlowSkip && spec.When == "" &&
		!slices.ContainsFunc(r.Revision.Needs(i), func(need int) bool { return r.Tasks[need].Flow != model.FlowPass })
}

func (s *state) recordRepair(r *runRecord, i int, record model.Repair) {
	t := &r.Tasks[i]
	t.Repairs = slices.Concat(t.Repairs[max(0, len(t.Repairs)-limits.RepairsKept+1):], []model.Repair{record})
	s.measureTask(r, i)
}

func wasRepaired(r *model.Run) bool {
	return slices.ContainsFunc(r.Tasks, func(t model.Task) bool { return len(t.Repairs) > 0 })
}

var repairVerbs = [model.RepairActions]string{
	model.RepairSucceed: "marked as succeeded", model.RepairSkip: "skipped", model.RepairRetry: "retried",
	model.RepairKill: "killed", model.RepairHold: "held", model.RepairRelease: "released",
}

// describeRepair says who last did an action to task i, or else to the task whose item it is, and why.
func describeRepair(r *model.Run, i int, action model.RepairAction) string {
	var latest model.Repair
	for _, record := range slices.Concat(r.Tasks[r.Origin(i)].Repairs, r.Tasks[i].Repairs) {
		if record.Action == action && record.At >= latest.At {
			latest = record
		}
	}
	return withReason(repairVerbs[action]+" by "+cmp.Or(latest.By, "an operator"), latest.Comment)
}

// instruct sends a task that was about to start back to its needs, from where it meets the instruction.
func (s *state) instruct(r *runRecord, i int, instruction model.Instruction) {
	t := &r.Tasks[i]
	t.Instruction = instruction
	if t.Phase != model.PhaseIdle {
		s.rest(r, i)
	}
}

// describeInstruction returns "" unless task i has yet to meet an instruction, or is held by one.
func describeInstruction(r *model.Run, i int) string {
	switch t := &r.Tasks[i]; {
	case t.Instruction == model.ToHold && t.State == model.TaskPending:
		return describeRepair(r, i, model.RepairHold)
	case t.Instruction == model.ToSkip && t.State == model.TaskPending:
		return "to be " + describeRepair(r, i, model.RepairSkip)
	}
	return ""
}

func (s *state) relinkIfBegun(r *runRecord) {
	if !r.State.Ended() && r.State != model.RunQueued {
		s.relink(r)
	}
}

// kill makes task i fail, at once if nothing executes for it, and otherwise when that has stopped.
func (s *state) kill(r *runRecord, i int) {
	t, message := &r.Tasks[i], describeRepair(&r.Run, i, model.RepairKill)
	switch {
	case fansOut(&r.Run, i):
		for item := range r.Items(i) {
			if t := &r.Tasks[item]; t.Phase != model.PhaseIdle || t.State == model.TaskPending {
				s.kill(r, item)
			}
		}
	case t.Phase == model.PhaseExecuting:
		t.Last().Abort, t.Last().Killed = true, true
	case awaitsChild(t):
		s.changeTask(r, i, func(t *model.Task) {
			t.Phase, t.Held, t.Deadline, t.Last().Abort, t.Last().Killed = model.PhaseCalling, false, 0, true, true
		})
		s.stopInTurn(s.editRun(t.Child), model.StopAbort, "the task that called it was "+message)
	default:
		if !isOpen(t) {
			t.Note = message // it has no attempt to say so
		}
		s.interrupt(r, i, model.OtherError, message)
	}
}

// override gives task i the end that the operator asks for, or another turn. For a for_each task that is done to
// the items first. Nothing executes for any of them.
func (s *state) override(r *runRecord, i int, c *command.Repair) {
	if c.Action == model.RepairRetry && r.Tasks[i].Fan != nil && r.Tasks[i].Interruption == model.NotInterrupted {
		for item := range r.Items(i) {
			if mayBeRetried(&r.Tasks[item]) {
				s.retry(r, item)
			}
		}
		return
	}
	if c.Action == model.RepairRetry {
		s.retry(r, i)
		return
	}
	outputs := c.Outputs
	if fan := r.Tasks[i].Fan; fan != nil {
		message := repairVerbs[c.Action] + " with its task"
		for item := range r.Items(i) {
			if t := &r.Tasks[item]; t.State != model.TaskSucceeded && !wasPassed(t) {
				s.endByHand(r, item, c.Action, message, nil)
			}
		}
		outputs = merged(map[string]string{"count": strconv.Itoa(fan.Count)}, outputs)
	}
	s.endByHand(r, i, c.Action, describeRepair(&r.Run, i, c.Action), outputs)
	gatherOutputs(&r.Run, i)
}

func (s *state) retry(r *runRecord, i int) {
	s.changeTask(r, i, func(t *model.Task) {
		t.State, t.Phase, t.WakeAt = model.TaskPending, model.PhaseIdle, 0
		t.Flow, t.Interruption, t.Held, t.Retried, t.Note = model.FlowNone, model.NotInterrupted, false, 0, ""
	})
}

func (s *state) endByHand(r *runRecord, i int, action model.RepairAction, message string, outputs map[string]string) {
	state, instruction := model.TaskSucceeded, model.NoInstruction
	if action == model.RepairSkip {
		state, instruction = model.TaskSkipped, model.ToSkip // which a restart keeps
	}
	setOutputs(r, i, outputs)
	s.changeTask(r, i, func(t *model.Task) {
		s.closeAttempt(t, state, message)
		t.Flow, t.Interruption, t.Instruction, t.Note = model.FlowPass, model.NotInterrupted, instruction, message
	})
}

// reopenForRepair makes an ended run live, and its callers. Unlike a recovery, it leaves their other interrupted tasks as they are.
func (s *state) reopenForRepair(r *runRecord) {
	if !r.State.Ended() {
		return
	}
	if parent := s.editRun(r.Parent); parent != nil {
		s.reopenForRepair(parent)
		s.changeTask(parent, r.ParentTask, func(t *model.Task) {
			s.open(t, parent.Spec(r.ParentTask), model.PhaseCalling, model.TaskRunning)
			t.Flow, t.Interruption, t.Held = model.FlowNone, model.NotInterrupted, false
		})
		s.goOnAfterRepair(parent, r.ParentTask)
	}
	s.revive(r, model.RunRunning, false)
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.State == model.TaskSkipped && t.Flow == model.FlowBlock {
			s.unskip(r, i)
		}
	}
	s.liftHold(s.editWorkflow(r.Workflow), r.ID)
}

// goOnAfterRepair works out the flow again, now that task i hands on something else.
func (s *state) goOnAfterRepair(r *runRecord, i int) {
	s.judgeAgain(r, []int{r.Origin(i)})
	awaitsRecovery := false
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Interruption != model.NotInterrupted && t.Interruption != model.OperatorAbort && !t.Held {
			awaitsRecovery = awaitsRecovery || cellFor(&r.Run, i, t.Interruption).recoverable
		}
	}
	s.changeRun(r, func() {
		if !awaitsRecovery {
			r.RecoverAt = 0
		}
		if r.State != model.RunQueued {
			r.Cause = liveCause(&r.Run)
		}
	})
	s.relinkIfBegun(r)
}
