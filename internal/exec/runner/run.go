package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

var errTimeout = errors.New("timed out")

// execution is an attempt under way.
type execution struct {
	Attempt
	runner *Runner
	// expandedBytes counts what its templates have given.
	expandedBytes int
	// caller ends only at the caller's wish; cancel also serves the timeout and the lease.
	caller  context.Context
	cancel  context.CancelCauseFunc
	facts   facts
	user    *taskUser
	base    map[string]string
	secrets map[string]string
	masker  *secrets.Masker
	printed transcript
	// folder is set for a command or a mapping.
	folder *runFolder

	timesOutAt supervisor.Deadline
	program    program
	process    *supervisor.Process
	backlog    int
	// stoppedBy is why the server before this one told the command to stop, if it did.
	stoppedBy error
}

// Run performs the attempt, and returns when nothing of it is left running.
// Cancelling ctx stops it; see ErrAbort.
func (r *Runner) Run(ctx context.Context, attempt Attempt) Result {
	e := &execution{Attempt: attempt, runner: r}
	if attempt.Timeout > 0 {
		e.timesOutAt = supervisor.DeadlineAt(time.Now().Add(attempt.Timeout))
	}
	return e.live(ctx, e.run)
}

// live does the steps under the attempt's timeout, and tidies up after them.
func (e *execution) live(ctx context.Context, steps func(context.Context) Result) Result {
	e.caller = ctx
	ctx, e.cancel = context.WithCancelCause(ctx)
	defer e.cancel(nil)
	if e.Timeout > 0 {
		defer time.AfterFunc(e.timesOutAt.Remaining(), func() { e.cancel(errTimeout) }).Stop()
	}
	result := steps(ctx)
	if result.Suspended != nil {
		return result
	}
	e.program.removeFiles()
	if result.Message != "" {
		message := e.masker.Mask(result.Message)
		result.Message = strings.ToValidUTF8(message[:min(len(message), limits.TailBytes)], "?")
	}
	result.Checkpoint, result.Backlog = e.Checkpoint, e.backlog
	return result
}

func (e *execution) run(ctx context.Context) Result {
	w := e.runner
	refusal := context.Cause(ctx)
	if refusal == nil {
		refusal = w.inFlight.admit(e)
	}
	if refusal != nil {
		return e.stoppedBeforeStart(refusal)
	}
	defer w.inFlight.release(e)
	// The cluster goes by the node's last renewal, and a reload may have come since.
	if claim := model.ClaimOf(e.Workflow, e.Task); !w.grants.Allow(claim) {
		return failed(RecoverableError, "node %s does not have %s", w.config.NodeID, claim)
	}
	e.user = w.userOf(e.Workflow, e.Task.User)
	e.program.User, e.base = e.user.credential(), e.baseEnvironment()
	names := e.Task.Secrets
	if e.Task.Notify != nil {
		names = slices.Concat(names, e.Task.Notify.Secrets)
	}
	var err error
	if e.secrets, e.masker, err = secrets.Folder(w.config.SecretsDir).Load(e.Workflow, names); err != nil {
		return failed(OtherError, "%v", err)
	}
	e.facts = e.describe()
	e.printed = transcript{writer: w.outputs.Begin(e.Token), mask: e.masker.Stream()}
	return e.endTranscript(e.perform(ctx))
}

func (e *execution) endTranscript(result Result) Result {
	end := e.printed.end
	if result.Suspended != nil {
		end = e.printed.writer.Suspend
	}
	if err := end(); err != nil {
		e.runner.config.Logger.Warn("some of a task's output could not be stored", "run", e.RunID, "task", e.Task.Name, "error", err)
	}
	result.Printed = e.printed.writer.Printed()
	if result.Outcome != Succeeded && result.Suspended == nil {
		result.Tail = e.printed.tail()
	}
	return result
}

func (e *execution) perform(ctx context.Context) Result {
	kind := e.Task.Kind()
	switch kind {
	case workflow.KindCommand:
		return e.inRunFolder(ctx, e.runCommand)
	case workflow.KindMapping:
		return e.inRunFolder(ctx, e.runMapping)
	case workflow.KindHTTP:
		return e.request(ctx)
	case workflow.KindNotify:
		return e.notify(ctx)
	case workflow.KindWait:
		if e.Task.Wait.File != "" {
			return e.awaitFile(ctx)
		}
	case workflow.KindSet, workflow.KindDecision, workflow.KindRaise, workflow.KindHuman, workflow.KindWorkflow, workflow.KindTerminate:
		// The state machine performs these.
	}
	return failed(WorkflowError, "a node cannot perform this %q task", kind)
}

// stopped returns the result of an attempt that was cut short for the given cause.
func (e *execution) stopped(cause error) Result {
	switch {
	case errors.Is(cause, errTimeout):
		return failed(RecoverableError, "timed out after %s", workflow.Duration(e.Timeout))
	case errors.Is(cause, ErrAbort):
		return failed(Aborted, "%v", cause)
	case errors.Is(cause, context.Canceled):
		return failed(Interrupted, "%v", ErrShutdown)
	default:
		return failed(Interrupted, "%v", cause)
	}
}

func (e *execution) stoppedBeforeStart(cause error) Result {
	result := e.stopped(cause)
	if result.Outcome == Interrupted {
		result.Outcome = NotStarted
	}
	return result
}

// errorOutcome classifies an exit code or status; usually says whether it is recoverable for any task.
func (e *execution) errorOutcome(code int, usually bool) Outcome {
	listed := e.Task.RecoverableExits
	if usually || listed != nil && (listed.Any || slices.Contains(listed.Codes, code)) {
		return RecoverableError
	}
	return OtherError
}
