package reconciler

import (
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func TestAResultIsKeptAndResentUntilItIsAcknowledged(t *testing.T) {
	r := newRig(t)
	e := r.run()
	r.disturb(isResult, nil)
	id := r.start("once", `command: "true"`)
	r.until("it has been refused twice", r.failedTwice)
	r.wantState(id, model.TaskRunning)

	r.disturb(nil, isResult)
	r.until("two answers have been lost", r.failedTwice)
	if len(e.Unreported()) != 1 {
		t.Error("a new leader would not be given the result")
	}
	r.disturb(nil, nil)
	r.until("it is acknowledged", func() bool { return len(e.Unreported()) == 0 })
	r.wantState(id, model.TaskSucceeded)
	if r.task(id).Tried != 1 {
		t.Errorf("the task is %+v", r.task(id))
	}
}

// reporting returns reports that only the test sends, and a checkpoint for a live attempt.
func reporting(t *testing.T) (*rig, *reports, command.Save) {
	r := newRig(t)
	r.do(command.Command{Renew: &command.Renew{Node: "n1", Boot: r.config.Boot, Profile: r.config.Profile}})
	return r, newReports(&r.config), command.Save{Task: model.TaskRef{Run: r.start("w", "command: work")}, Token: 1}
}

func TestOnlyTheNewestCheckpointIsSentAndOnlyUntilItIsSaved(t *testing.T) {
	r, reports, save := reporting(t)
	for _, checkpoints := range [][]string{{"a", "b"}, {"c"}} {
		for _, save.Checkpoint = range checkpoints {
			reports.save(save)
		}
		before := r.index
		r.must(reports.sendOnce(t.Context()))
		r.must(reports.sendOnce(t.Context()))
		if got := r.task(1).Checkpoint; got != save.Checkpoint || r.index != before+1 {
			t.Errorf("%q is saved after %d entries, want %q after one", got, r.index-before, save.Checkpoint)
		}
	}
}

func TestACheckpointIsDroppedOnceItsAttemptIsOver(t *testing.T) {
	r, reports, save := reporting(t)
	save.Checkpoint = "late"
	reports.save(save)
	reports.finish(&command.Finish{Task: save.Task, Token: save.Token})
	if len(reports.unsaved()) > 0 {
		t.Error("it is sent beside the result, which carries it")
	}
	r.must(reports.sendOnce(t.Context()))
	reports.save(save)
	if len(reports.unsaved()) > 0 || len(reports.checkpoints) > 0 {
		t.Error("it is kept for an attempt that has ended")
	}
}

func TestResultsGoInOrderAndWhatABatchLeavesFollows(t *testing.T) {
	r, reports, save := reporting(t)
	for token := range model.FencingToken(resultsPerBatch + 1) {
		reports.finish(&command.Finish{Task: save.Task, Token: 100 + token})
	}
	<-reports.pending
	r.must(reports.sendOnce(t.Context()))
	if left := reports.batch(); len(left) != 1 || left[0].Finish.Token != 100+resultsPerBatch || len(reports.pending) == 0 {
		t.Errorf("%d results are left, with %d signals to send them", len(left), len(reports.pending))
	}
}

func TestResultsThatWaitGoWithTheFirstThatCannot(t *testing.T) {
	r := newReports(&Config{})
	r.finishWithin(&command.Finish{Token: 1}, time.Hour)
	r.finishWithin(&command.Finish{Token: 2}, time.Hour)
	if len(r.pending) > 0 || len(r.all()) != 2 {
		t.Errorf("%d results are held, with %d signals to send them", len(r.all()), len(r.pending))
	}
	r.finishWithin(&command.Finish{Token: 3}, gathering(0))
	if len(r.pending) == 0 || len(r.batch()) != 3 {
		t.Errorf("a batch has %d results, with %d signals to send it", len(r.batch()), len(r.pending))
	}
}

func TestAResultThatWaitsIsSentThoughNoOtherFollows(t *testing.T) {
	r, reports, save := reporting(t)
	for range 2 {
		reports.finishWithin(&command.Finish{Task: save.Task, Token: save.Token}, gathering(1_000_000))
		r.until("it is due", func() bool { return len(reports.pending) > 0 })
		<-reports.pending
		r.must(reports.sendOnce(t.Context()))
	}
}

func TestABatchOfResultsIsBoundedInBytes(t *testing.T) {
	for size, want := range map[int]int{1: resultsPerBatch, limits.OutputValuesBytes: limits.BatchBytes / limits.OutputValuesBytes} {
		r := newReports(&Config{})
		for range 2 * resultsPerBatch {
			r.finish(&command.Finish{Outputs: map[string]string{"v": strings.Repeat("x", size)}})
		}
		if got := len(r.batch()); got != want {
			t.Errorf("a batch holds %d results of %d bytes, want %d", got, size, want)
		}
	}
}
