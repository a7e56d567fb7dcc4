package reconciler

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func (r *rig) drain(e *Executor) (wait func()) {
	var draining sync.WaitGroup
	draining.Go(func() { e.Drain(r.t.Context()) })
	r.until("the node is known to be stopping", func() bool { return r.node().Profile.Stopping })
	return draining.Wait
}

func TestADrainLetsACommandFinishAndThenGivesUpTheLease(t *testing.T) {
	r := newRig(t)
	e := r.run()
	id, letGo := r.startHeld()
	wait := r.drain(e)
	if !r.node().Leased {
		t.Error("the lease was given up under a running command")
	}
	letGo()
	wait()
	r.wantState(id, model.TaskSucceeded)
	if r.node().Leased {
		t.Error("the lease was kept")
	}
}

func TestADrainNamesWhatItInterrupts(t *testing.T) {
	r := newRig(t)
	e := r.run()
	id, _ := r.startHeld()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	e.Drain(over)
	r.until("it is reported", func() bool { return r.task(id).Interruption == model.ServerStopped })
	if want := `msg="interrupting a task" workflow=default/held run=1 task=a`; !strings.Contains(r.logged.String(), want) {
		t.Errorf("the log has %q", r.logged.String())
	}
}

func TestADrainHandsAWaitBackAtOnce(t *testing.T) {
	r := newRig(t)
	e := r.run()
	id := r.start("waiting", "wait: {file: never}")
	r.until("the wait has begun", func() bool { return !e.idle() })
	e.Drain(t.Context())
	if task := r.task(id); task.Phase != model.PhaseReady || task.Tried != 0 {
		t.Errorf("the task is %+v", task)
	}
}

func TestADrainStaysUntilItsResultsAreCommitted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	e := r.run()
	id, letGo := r.startHeld()
	// For longer than any lastReportWait, since each failure is followed by a pause.
	r.disturb(func(c command.Command) bool { return isResult(c) && r.failures < int(lastReportWait/retryPause)+10 }, nil)
	wait := r.drain(e)
	letGo()
	wait()
	r.wantState(id, model.TaskSucceeded)
}

func TestAnAttemptThatArrivesDuringADrainDoesNotStart(t *testing.T) {
	r := newRig(t)
	e := r.run()
	e.close()
	// The node has not said that it is stopping, so it would be offered the task for ever.
	r.disturb(isResult, nil)
	r.start("late", "command: touch began")
	r.until("it is handed back", func() bool { return len(e.Unreported()) == 1 })
	if result := e.Unreported()[0].Finish.Result; result != command.NotStarted || r.exists("began") {
		t.Errorf("the result is %v", result)
	}
}
