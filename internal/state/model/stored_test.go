package model

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/internal/state/codec"
)

func numberedInOrder[E ~uint8](t *testing.T, constants ...E) {
	t.Helper()
	for stored, constant := range constants {
		if int(constant) != stored {
			t.Errorf("the %T stored as %d has become %d: add a new constant after the others", constant, stored, constant)
		}
	}
}

func TestStoredNumbersKeepTheirMeaning(t *testing.T) {
	numberedInOrder(t, RunQueued, RunRunning, RunSuspending, RunSuspended, RunRecovering, RunCanceling, RunAborting,
		RunSucceeded, RunFailed, RunAborted, RunCanceled, RunUnknown)
	numberedInOrder(t, TriggerSchedule, TriggerCatchUp, TriggerBackfill, TriggerManual, TriggerRestart, TriggerClusterStart, TriggerWorkflow, TriggerParent)
	numberedInOrder(t, StopNone, StopCancel, StopAbort, StopReplace, StopTerminate, StopWorkflowError)
	numberedInOrder(t, TaskPending, TaskRunning, TaskWaiting, TaskSucceeded, TaskFailed, TaskAborted, TaskUnknown, TaskSkipped)
	numberedInOrder(t, PhaseIdle, PhaseEvaluating, PhaseReady, PhaseExecuting, PhaseRetryDelay, PhaseSleeping, PhaseListening,
		PhaseAsking, PhaseCalling, PhaseChildSuspended, PhaseAwaitingRoom, PhasePollDelay)
	numberedInOrder(t, FlowNone, FlowPass, FlowSkip, FlowBlock)
	numberedInOrder(t, NotInterrupted, RecoverableError, OtherError, OperatorAbort, OperatorCancel, ServerStopped, NodeLost)
	numberedInOrder(t, SkipMissed, SkipOverlap, SkipExcluded, SkipPaused)
}

func TestEachStopOverridesTheWeakerOnes(t *testing.T) {
	weakestFirst := []Stop{StopNone, StopCancel, StopAbort, StopReplace, StopTerminate, StopWorkflowError}
	for i, stop := range weakestFirst {
		for j, other := range weakestFirst {
			if stop.Overrides(other) != (i > j) || stop.AtMost(other) != weakestFirst[min(i, j)] {
				t.Errorf("stop %d is out of order with stop %d", stop, other)
			}
		}
	}
}

func TestANewStateTakesRoomOnlyOnceItIsCounted(t *testing.T) {
	const statesBefore = 2
	for _, c := range []struct {
		counts [4]int64
		stored []int64
	}{
		{[4]int64{7}, []int64{7, 0}},
		{[4]int64{7, 0, 1}, []int64{7, 0, 1}},
		{[4]int64{0, 0, 0, 1}, []int64{0, 0, 0, 1}},
	} {
		data, err := marshalCounts(c.counts[:], statesBefore)
		if err != nil {
			t.Fatal(err)
		}
		var stored []int64
		if err := codec.Unmarshal(data, &stored); err != nil || !slices.Equal(stored, c.stored) {
			t.Errorf("%v is stored as %v (%v), want %v", c.counts, stored, err, c.stored)
		}
		read := [4]int64{9, 9, 9, 9}
		if err := codec.Unmarshal(data, &read); err != nil || read != c.counts {
			t.Errorf("%v is read back as %v (%v)", c.counts, read, err)
		}
	}
}
