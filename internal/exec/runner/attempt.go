package runner

import (
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/state/scope"
	"github.com/reprise/reprise/workflow"
)

// The causes with which to cancel an attempt's context. Any other counts as ErrShutdown.
var (
	// ErrAbort sends TERM, and KILL after the grace. The outcome is Aborted.
	ErrAbort = errors.New("aborted")
	// ErrShutdown sends TERM, and KILL after the grace. The outcome is Interrupted.
	ErrShutdown = errors.New("the server was stopped")
	// ErrRevoked sends KILL. The outcome is Interrupted.
	ErrRevoked = errors.New("the attempt was taken from this node")
)

// Attempt is one try at a task. Run changes neither Task nor Env. The names of its fields are part of the agents' protocol.
type Attempt struct {
	// Token is the fencing token, and the key of the attempt's output.
	Token           uint64
	Workflow, RunID string
	Task            *workflow.Task
	// Number counts from 1.
	Number int
	// ScheduledAt and PreviousAt are given to the task as empty text if they are zero.
	ScheduledAt, PreviousAt time.Time
	Date                    string
	IdempotencyKey          string
	// TriggerFile is the file whose arrival made the run, if one did.
	TriggerFile string
	// Env is the workflow's. The task's own Env and its secrets go on top, and Values below.
	Env    map[string]string
	Values *scope.Values
	// Files is what earlier tasks have kept.
	Files []model.File
	// NewFilesOnly trusts the files that this node has already laid in. Checking them for each
	// item of a fan-out would cost the square of their number.
	NewFilesOnly bool
	// MayList allows outputs that are long enough for the list of a fan-out.
	MayList bool
	// Checkpoint is the last one that an earlier attempt of a mapping saved.
	Checkpoint string
	// SaveCheckpoint, if set, gets a mapping's newest checkpoint, at most 20 times a
	// second, on Run's goroutine. It should not block.
	SaveCheckpoint func(string) `cbor:"-"`
	// Timeout bounds the attempt. Zero means no bound.
	Timeout time.Duration
}

// OutputBytes returns how long the attempt's outputs may be in all.
func (a *Attempt) OutputBytes() int {
	if a.MayList {
		return limits.ListBytes
	}
	return limits.OutputValuesBytes
}

// Outcome says how an attempt ended.
type Outcome int

// The outcomes. The zero value is none of them.
const (
	Succeeded Outcome = iota + 1
	// RecoverableError means that the same task could succeed unchanged.
	RecoverableError
	OtherError
	// WorkflowError means that a template gave no usable value.
	WorkflowError
	// Aborted means that ErrAbort reached the attempt before it ended, or began.
	Aborted
	// Interrupted means that the node, not the task, ended the attempt.
	Interrupted
	// NotStarted means that certainly nothing ran.
	NotStarted
)

func (o Outcome) String() string {
	names := [...]string{"succeeded", "recoverable error", "other error", "workflow error", "aborted", "interrupted", "not started"}
	if o < Succeeded || o > NotStarted {
		return fmt.Sprintf("outcome %d", int(o))
	}
	return names[o-Succeeded]
}

// Result is the end of an attempt. All its text is valid UTF-8, with secrets masked.
type Result struct {
	Outcome Outcome
	// ExitCode is a command's exit code, 128 plus the signal that killed it, or an HTTP status.
	ExitCode int
	// Message says in plain words what went wrong.
	Message string
	// Tail is the end of the output of an attempt that did not succeed.
	Tail string
	// Outputs is also set for an attempt that failed with an exit code or a status.
	Outputs map[string]string
	// Checkpoint is the newest one, which is the Attempt's if none was saved since.
	Checkpoint string
	// Printed counts the bytes of its output.
	Printed int64
	// Files is what an attempt that succeeded has kept.
	Files []model.File
	// Backlog counts the node's commands that were waiting to start when this one ended.
	Backlog int
	// Suspended is set, in place of an Outcome, for a command that Detach has left running.
	Suspended *Suspended
}

func failed(outcome Outcome, format string, args ...any) Result {
	return Result{Outcome: outcome, Message: fmt.Sprintf(format, args...)}
}
