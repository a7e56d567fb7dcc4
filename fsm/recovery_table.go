package fsm

import (
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// cell is what an interruption leaves behind.
type cell struct {
	task        model.TaskState
	run         model.RunState
	recoverable bool
}

type row struct{ restart, skip, off cell }

const (
	recoverable = true
	final       = false
	// finishes stands where the task is left to end in its own way.
	finishes = model.TaskPending
)

// interruptionTable applies once retries, automatic recovery and suspension have had
// their turn. Its columns are the task's strategy under recovery on, and recovery off.
var interruptionTable = [model.Interruptions]row{
	model.RecoverableError: {
		restart: cell{model.TaskAborted, model.RunAborted, recoverable},
		skip:    cell{model.TaskFailed, model.RunFailed, final},
		off:     cell{model.TaskFailed, model.RunFailed, final},
	},
	model.OtherError: {
		restart: cell{model.TaskFailed, model.RunFailed, final},
		skip:    cell{model.TaskFailed, model.RunFailed, final},
		off:     cell{model.TaskFailed, model.RunFailed, final},
	},
	model.OperatorAbort: {
		restart: cell{model.TaskAborted, model.RunAborted, recoverable},
		skip:    cell{model.TaskFailed, model.RunAborted, recoverable},
		off:     cell{model.TaskAborted, model.RunAborted, final},
	},
	model.OperatorCancel: {
		restart: cell{finishes, model.RunCanceled, recoverable},
		skip:    cell{finishes, model.RunCanceled, recoverable},
		off:     cell{finishes, model.RunCanceled, final},
	},
	model.ServerStopped: {
		restart: cell{model.TaskAborted, model.RunAborted, recoverable},
		skip:    cell{model.TaskFailed, model.RunAborted, recoverable},
		off:     cell{model.TaskUnknown, model.RunUnknown, final},
	},
	model.NodeLost: {
		restart: cell{model.TaskAborted, model.RunCanceled, recoverable},
		skip:    cell{model.TaskFailed, model.RunCanceled, recoverable},
		off:     cell{model.TaskUnknown, model.RunUnknown, final},
	},
}

// finalStops are the rows that no setting changes and no recovery undoes.
var finalStops = map[model.Stop]model.RunState{
	model.StopReplace:       model.RunAborted,
	model.StopTerminate:     model.RunAborted,
	model.StopWorkflowError: model.RunFailed,
}

// changedTasks is what a recoverable run becomes when changed tasks are applied.
const changedTasks = model.RunUnknown

// severity decides between the cells of several tasks: the run takes the most severe.
var severity = [model.RunStates]int{
	model.RunCanceled: 1,
	model.RunAborted:  2,
	model.RunFailed:   3,
	model.RunUnknown:  4,
}

func lookUp(interruption model.Interruption, recovery workflow.Recovery, strategy workflow.Strategy) cell {
	row := &interruptionTable[interruption]
	switch {
	case recovery == workflow.RecoveryOff:
		return row.off
	case strategy == workflow.StrategySkip:
		return row.skip
	}
	return row.restart
}

func cellFor(r *model.Run, i int, interruption model.Interruption) cell {
	return lookUp(interruption, r.Definition().Recovery, r.Spec(i).Strategy)
}

func isTaskError(interruption model.Interruption) bool {
	return interruption == model.RecoverableError || interruption == model.OtherError
}
