package fsm

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const (
	defaultMaxRecoveries = 5
	defaultRecoveryDelay = time.Second
)

// open begins an attempt, or the next try of a poll, inside changeTask.
func (s *state) open(t *model.Task, spec *workflow.Task, phase model.Phase, state model.TaskState) *model.Attempt {
	if t.Polling() {
		t.State, t.Phase, t.Last().PolledAt, t.Last().Printed = state, phase, s.Now, 0
		return t.Last()
	}
	if len(t.Attempts) >= limits.AttemptsKept {
		t.Attempts = slices.Delete(t.Attempts, 0, 1)
	}
	t.Tried++
	t.State, t.Phase, t.Deadline, t.Note = state, phase, s.Now.After(spec.Timeout), ""
	t.Attempts = append(t.Attempts, model.Attempt{Number: t.Tried, State: state, StartedAt: s.Now})
	return t.Last()
}

// closeAttempt ends the open attempt, inside changeTask, and leaves the task idle in the same state.
func (s *state) closeAttempt(t *model.Task, state model.TaskState, message string) {
	if attempt := t.Last(); attempt != nil && attempt.EndedAt == 0 {
		attempt.State, attempt.EndedAt, attempt.Message, attempt.Abort = state, s.Now, s.clip(message), false
	}
	t.State, t.Phase, t.WakeAt, t.Deadline, t.Held = state, model.PhaseIdle, 0, 0, false
}

// executing returns the run in which token is the live attempt of ref, or nil.
func (s *state) executing(ref model.TaskRef, token model.FencingToken) *runRecord {
	r := s.editTask(ref)
	if r == nil || r.Tasks[ref.Task].Phase != model.PhaseExecuting || r.Tasks[ref.Task].Last().Token != token {
		return nil
	}
	return r
}

func (s *state) saveCheckpoint(c *command.Save) command.Outcome {
	r := s.executing(c.Task, c.Token)
	if r == nil || r.Tasks[c.Task.Task].Checkpoint != c.Replaces {
		return stale
	}
	r.Tasks[c.Task.Task].Checkpoint = c.Checkpoint
	s.measureTask(r, c.Task.Task)
	return done
}

func (s *state) finish(c *command.Finish) command.Outcome {
	r, i := s.executing(c.Task, c.Token), c.Task.Task
	if r == nil {
		return stale
	}
	t := &r.Tasks[i]
	t.Last().ExitCode, t.Last().Tail, t.Last().Printed = c.ExitCode, c.Tail, c.Printed
	if c.Checkpoint != "" {
		t.Checkpoint = c.Checkpoint
	}
	if s.goesOnPolling(r, i, c) {
		return done
	}
	switch c.Result {
	case command.Succeeded:
		s.succeedKeeping(r, i, c)
	case command.RecoverableError:
		setOutputs(r, i, c.Outputs)
		s.fail(r, i, model.RecoverableError, c.Message)
	case command.WorkflowError:
		s.workflowError(r, i, c.Message)
	case command.Aborted:
		s.abortTask(r, i)
	case command.Interrupted:
		s.cutOff(r, i, model.ServerStopped, c.Message)
	case command.NotStarted:
		s.withdraw(r, i)
	case command.OtherError:
		fallthrough
	default:
		setOutputs(r, i, c.Outputs)
		s.fail(r, i, model.OtherError, c.Message)
	}
	return done
}

func setOutputs(r *runRecord, i int, outputs map[string]string) {
	t := &r.Tasks[i]
	if t.Item != nil { // later tasks read them through its for_each task
		t.Outputs = outputs
		return
	}
	if len(t.Outputs) > 0 {
		r.Producers = slices.DeleteFunc(r.Producers, func(producer int) bool { return producer == i })
	}
	if t.Outputs = outputs; len(outputs) > 0 && len(r.Defined()) > 1 {
		r.Producers = append(r.Producers, i)
	}
}

func (s *state) succeed(r *runRecord, i int, message string, outputs map[string]string) {
	setOutputs(r, i, outputs)
	s.changeTask(r, i, func(t *model.Task) {
		s.closeAttempt(t, model.TaskSucceeded, message)
		t.Flow = model.FlowPass
	})
	s.followInTurn(r, i)
}

// fail handles a task error: first the retries, then whatever interrupt decides.
func (s *state) fail(r *runRecord, i int, interruption model.Interruption, message string) {
	spec := r.Spec(i)
	if r.Stop != model.StopNone || int(r.Tasks[i].Retried) >= spec.Retries || r.Tasks[i].Killed() {
		s.interrupt(r, i, interruption, message)
		return
	}
	s.changeTask(r, i, func(t *model.Task) {
		s.closeAttempt(t, model.TaskFailed, message)
		t.Retried++
		if spec.RetryDelay > 0 {
			t.State, t.Phase, t.WakeAt = model.TaskWaiting, model.PhaseRetryDelay, s.Now.After(spec.RetryDelay)
		}
	})
	if spec.RetryDelay <= 0 {
		s.prepare(r, i)
	}
}

// interrupt ends a task that did not succeed. In order of precedence the failure is
// allowed, recovered automatically, made a suspension, or looked up in the table.
func (s *state) interrupt(r *runRecord, i int, interruption model.Interruption, message string) {
	if r.Tasks[i].Killed() {
		interruption, message = model.OtherError, describeRepair(&r.Run, i, model.RepairKill)
	}
	cell, taskError := cellFor(&r.Run, i, interruption), isTaskError(interruption)
	state, flow, held := cell.task, model.FlowNone, false
	switch {
	case taskError && r.Spec(i).AllowFailure:
		state, flow, interruption = model.TaskFailed, model.FlowPass, model.NotInterrupted
	case cell.recoverable && interruption != model.OperatorAbort && s.planRecovery(r):
	case taskError && r.Definition().SuspendOnError:
		state, held = model.TaskFailed, true
	case taskError:
		flow = model.FlowBlock
	}
	s.changeTask(r, i, func(t *model.Task) {
		s.closeAttempt(t, state, message)
		t.Flow, t.Interruption, t.Held = flow, interruption, held
	})
	if flow != model.FlowNone {
		s.followInTurn(r, i)
	}
}

// planRecovery reports whether an automatic recovery will come, and sets its time if need be.
func (s *state) planRecovery(r *runRecord) bool {
	definition := r.Definition()
	if definition.Recovery != workflow.RecoveryAuto || r.Stop != model.StopNone {
		return false
	}
	if r.RecoverAt != 0 {
		return true
	}
	most, delay := defaultMaxRecoveries, defaultRecoveryDelay
	if definition.MaxRecoveries != nil {
		most = *definition.MaxRecoveries
	}
	if definition.RecoveryDelay > 0 {
		delay = time.Duration(definition.RecoveryDelay)
	}
	if r.Recoveries >= most {
		return false
	}
	s.changeRun(r, func() {
		r.RecoverAt = s.Now.Add(backoff(delay, r.Recoveries))
		r.Recoveries++
	})
	return true
}

// cutOff ends an attempt whose node failed it. A wait for a file has done nothing that
// could be half done, so it only moves.
func (s *state) cutOff(r *runRecord, i int, interruption model.Interruption, message string) {
	if r.Spec(i).Poll != nil {
		s.tryFailed(r, i, message)
		return
	}
	if !onlyWaits(r.Spec(i)) {
		s.interrupt(r, i, interruption, message)
		return
	}
	s.withdraw(r, i)
}

// withdraw forgets an attempt that did nothing, and offers the task again.
func (s *state) withdraw(r *runRecord, i int) {
	if r.Tasks[i].Killed() {
		s.abortTask(r, i)
		return
	}
	if t := &r.Tasks[i]; t.Polling() {
		s.pollLater(r, i, t.Last().Message)
		return
	}
	s.changeTask(r, i, func(t *model.Task) {
		t.Attempts, t.Tried = t.Attempts[:len(t.Attempts)-1], t.Tried-1
		t.State, t.Phase = model.TaskPending, model.PhaseReady
		if !onlyWaits(r.Spec(i)) || r.Stop != model.StopNone {
			t.Deadline = 0 // a wait that moves keeps its timeout
		}
		if r.Stop != model.StopNone {
			t.Phase = model.PhaseIdle
		}
	})
}

func (s *state) workflowError(r *runRecord, i int, message string) {
	s.changeTask(r, i, func(t *model.Task) {
		if attempt := t.Last(); attempt == nil || attempt.EndedAt != 0 {
			s.open(t, r.Spec(i), model.PhaseIdle, model.TaskRunning)
		}
		s.closeAttempt(t, model.TaskFailed, message)
		t.Interruption = model.OtherError
	})
	s.stop(r, model.StopWorkflowError, "workflow error in task "+r.TaskName(i)+": "+message)
}
