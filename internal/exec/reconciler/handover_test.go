package reconciler

import (
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func TestAHeldAttemptBeginsOnceTheReloadIsGivenUp(t *testing.T) {
	r := newRig(t)
	e := r.run()
	e.AwaitRequests(t.Context())
	held, free := r.start("held", "wait: {file: .}"), r.start("free", `command: "true"`)
	r.until("the command has run", func() bool { return r.task(free).State == model.TaskSucceeded })
	r.wantState(held, model.TaskWaiting)
	e.Release()
	r.until("the wait is over", func() bool { return r.task(held).State == model.TaskSucceeded })
}

func TestAnInheritedResultIsReportedAndItsAttemptNotBegunAgain(t *testing.T) {
	r, _, attempt := reporting(t)
	r.config.Inherited.Results = []command.Finish{{Task: attempt.Task, Token: attempt.Token, Result: command.Succeeded}}
	r.disturb(isResult, nil)
	e := r.run()
	r.start("later", `command: "true"`)
	r.until("a later attempt has ended, and nothing runs", func() bool { return len(e.Unreported()) > 1 && e.idle() })
	if results := e.Unreported(); len(results) != 2 || results[1].Finish.Token == attempt.Token {
		t.Errorf("there are %d results", len(results))
	}
	r.disturb(nil, nil)
	r.until("it is reported", func() bool { return r.task(attempt.Task.Run).State == model.TaskSucceeded })
}
