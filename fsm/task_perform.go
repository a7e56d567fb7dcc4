package fsm

import (
	"cmp"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// proceed acts on the leader's evaluation of a task.
func (s *state) proceed(c *command.Proceed) command.Outcome {
	r, i := s.editTask(c.Task), c.Task.Task
	if r == nil || r.Tasks[i].Phase != model.PhaseEvaluating || r.Tasks[i].Step != c.Step {
		return stale
	}
	if r.Unlinked || !s.hasSteps(r.level.owner) || !s.stillNotDue(c.NotDue) {
		return stale // the leader evaluates it again
	}
	switch spec := r.Spec(i); {
	case r.Tasks[i].Polling():
		s.judgeTry(r, i, c)
	case c.Verdict == command.VerdictNotYet:
		s.rest(r, i)
	case c.Verdict == command.VerdictSkip && r.Tasks[i].Links.Blocked > 0:
		s.skip(r, i, model.FlowBlock, c.Text)
	case c.Verdict == command.VerdictSkip:
		s.skip(r, i, model.FlowSkip, c.Text)
	case c.Verdict != command.VerdictGo:
		s.workflowError(r, i, c.Text)
	case r.Tasks[i].Instruction == model.ToSkip:
		s.prepare(r, i)
	case !spec.Disabled && fansOut(&r.Run, i):
		s.beginFanOut(r, i, c.Items)
	case !spec.Disabled && computesLock(spec):
		r.Tasks[i].Lock = c.Text
		s.enterPhase(r, i, model.PhaseReady)
	case spec.Disabled || needsNode(spec):
		s.prepare(r, i)
	case spec.Workflow != nil && s.holdCall(r, i):
	default:
		s.perform(r, i, c)
	}
	return done
}

// perform carries out a task that needs no node.
func (s *state) perform(r *runRecord, i int, c *command.Proceed) {
	spec := r.Spec(i)
	switch spec.Kind() {
	case workflow.KindSet:
		s.openInstant(r, i)
		assigned := merged(r.Assigned, c.Values)
		s.resize(r, valueBytes(assigned)-valueBytes(r.Assigned))
		r.Assigned, r.Tasks[i].Set = assigned, &model.Assignment{Order: s.LastChange, Values: c.Values}
		s.succeed(r, i, "", nil)
	case workflow.KindDecision:
		s.openInstant(r, i)
		s.decide(r, i, c.PassedOver)
		s.succeed(r, i, c.Text, nil)
	case workflow.KindRaise:
		s.openInstant(r, i)
		if spec.Raise.Dated {
			s.raiseDatedFromTask(r, i, c)
		} else {
			s.raiseFromTask(r, i, c.Text)
		}
	case workflow.KindWait:
		s.beginWait(r, i, c)
	case workflow.KindHuman:
		s.changeTask(r, i, func(t *model.Task) {
			s.open(t, spec, model.PhaseAsking, model.TaskWaiting)
			t.Subject = c.Text
		})
	case workflow.KindWorkflow:
		s.changeTask(r, i, func(t *model.Task) { s.open(t, spec, model.PhaseCalling, model.TaskRunning) })
		s.call(r, i, c.Values)
	case workflow.KindTerminate:
		s.openInstant(r, i)
		s.stop(r, model.StopTerminate, withReason("terminated by task "+spec.Name, c.Text))
		s.succeed(r, i, c.Text, nil)
	case workflow.KindCommand, workflow.KindHTTP, workflow.KindMapping, workflow.KindNotify:
		fallthrough // a node performs these
	default:
		s.openInstant(r, i)
		s.workflowError(r, i, "the task is of no known kind")
	}
}

// openInstant opens an attempt that ends within the same command.
func (s *state) openInstant(r *runRecord, i int) {
	s.changeTask(r, i, func(t *model.Task) { s.open(t, r.Spec(i), model.PhaseIdle, model.TaskPending) })
}

func (s *state) beginWait(r *runRecord, i int, c *command.Proceed) {
	spec := r.Spec(i)
	if spec.Wait.IsForDate() {
		s.beginDatedWait(r, i, c)
		return
	}
	if spec.Wait.Event == "" {
		s.changeTask(r, i, func(t *model.Task) {
			s.open(t, spec, model.PhaseSleeping, model.TaskWaiting)
			t.WakeAt = max(c.Until, s.Now, s.Now.After(spec.Wait.Duration))
		})
		return
	}
	s.changeTask(r, i, func(t *model.Task) {
		s.open(t, spec, model.PhaseListening, model.TaskWaiting)
		t.Subject = c.Text
	})
	if data, raised := s.rootOf(r).Events[c.Text]; raised {
		s.succeed(r, i, "", data)
	}
}

func withReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + ": " + reason
}

func (s *state) answer(c *command.Answer, by string) command.Outcome {
	r := s.editRun(c.Run)
	if r == nil {
		return noSuchRun(c.Run)
	}
	i, found := r.Revision.Find(c.Task)
	if !found {
		return command.Refuse(command.NotFound, "run %s has no task %s", c.Run, c.Task)
	}
	if r.Tasks[i].Phase != model.PhaseAsking {
		return command.Refuse(command.Conflict, "task %s is not waiting for a decision: it is %s", c.Task, r.Tasks[i].State)
	}
	decision := "rejected"
	if c.Approve {
		decision = "approved"
	}
	by = cmp.Or(by, "an operator")
	outputs := merged(c.Inputs, map[string]string{"decision": decision, "decided_by": by, "comment": c.Comment})
	message := withReason(decision+" by "+by, c.Comment)
	if c.Approve {
		s.succeed(r, i, message, outputs)
	} else {
		setOutputs(r, i, outputs)
		s.interrupt(r, i, model.OtherError, message) // a retry would only ask again
	}
	return command.Outcome{Run: r.ID}
}
