package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/internal/notify"
	"github.com/reprise/reprise/internal/sleep"
)

func (e *execution) notify(ctx context.Context) Result {
	spec := e.Task.Notify
	subject, err := e.expand("subject", spec.Subject, nil)
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	text, err := e.expand("message", spec.Message, nil)
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	if wait := e.runner.notifier.RetryAfter(e.IdempotencyKey); wait > 0 {
		if sleep.For(ctx, wait) != nil {
			return e.stoppedBeforeStart(context.Cause(ctx))
		}
	}
	err = e.runner.notifier.SendWith(ctx, spec.Destination, notify.Message{
		ID:       e.IdempotencyKey,
		Occasion: "task",
		Workflow: e.Workflow,
		RunID:    e.RunID,
		Subject:  cmp.Or(subject, e.Workflow+": "+e.Task.Name),
		Text:     text,
		Time:     time.Now(),
	}, e.lookup)
	switch {
	case err == nil:
		return Result{Outcome: Succeeded}
	case ctx.Err() != nil:
		return e.stopped(context.Cause(ctx))
	case errors.Is(err, notify.ErrDestination):
		return failed(WorkflowError, "%v", err)
	case notify.Temporary(err):
		return failed(RecoverableError, "%v", err)
	default:
		return failed(OtherError, "%v", err)
	}
}
