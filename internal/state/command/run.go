package command

import (
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
)

// Start makes a manual run.
type Start struct {
	Workflow string `cbor:"1,keyasint"`
	// Revision is the one that Params were checked against.
	Revision uint32            `cbor:"2,keyasint"`
	Params   map[string]string `cbor:"3,keyasint,omitempty"`
	// From is the task at which the run begins, if not at the start.
	From string    `cbor:"10,keyasint,omitempty" format:"2"`
	Day  model.Day `cbor:"60,keyasint,omitzero" format:"2"`
	// ForDate says that the operator chose the date, and At is the occurrence for which the run then stands, if any.
	ForDate bool       `cbor:"61,keyasint,omitempty" format:"2"`
	At      model.Time `cbor:"62,keyasint,omitempty" format:"2"`
}

// Stop cancels a run, letting its running tasks finish, or aborts it.
type Stop struct {
	Run   model.RunID `cbor:"1,keyasint"`
	Abort bool        `cbor:"2,keyasint,omitempty"`
}

// Recover continues a recoverable or suspended run.
type Recover struct {
	Run model.RunID `cbor:"1,keyasint"`
	// InTurn has the run wait where overlap would refuse it.
	InTurn bool `cbor:"90,keyasint,omitempty" format:"2"`
}

// Restart makes a new run from an ended or suspended one.
type Restart struct {
	Run  model.RunID `cbor:"1,keyasint"`
	From string      `cbor:"2,keyasint,omitempty"`
	Cold bool        `cbor:"3,keyasint,omitempty"`
	// InTurn has the new run wait where overlap would refuse it, and is refused for a run that was restarted before.
	InTurn bool `cbor:"90,keyasint,omitempty" format:"2"`
}

// Answer is a person's decision on a human task.
type Answer struct {
	Run     model.RunID       `cbor:"1,keyasint"`
	Task    string            `cbor:"2,keyasint"`
	Approve bool              `cbor:"3,keyasint,omitempty"`
	Comment string            `cbor:"4,keyasint,omitempty"`
	Inputs  map[string]string `cbor:"5,keyasint,omitempty"`
}

// Raise posts an event: to one run, which remembers it, or else to the tasks in a
// folder that are waiting for it now.
type Raise struct {
	Event  string            `cbor:"1,keyasint"`
	Folder string            `cbor:"2,keyasint,omitempty"`
	Run    model.RunID       `cbor:"3,keyasint,omitempty"`
	Data   map[string]string `cbor:"4,keyasint,omitempty"`
	// Date makes it a dated event, which the folder remembers.
	Date calendar.Date `cbor:"60,keyasint,omitempty" format:"2"`
}

// Proceed carries the leader's evaluation of a task's expressions and templates. It
// is void unless the task is still at Step.
type Proceed struct {
	Task    model.TaskRef `cbor:"1,keyasint"`
	Step    uint32        `cbor:"2,keyasint"`
	Verdict Verdict       `cbor:"3,keyasint,omitempty"`
	// Text is the event, prompt, lock or message of the task, or why it is skipped or in error.
	Text string `cbor:"4,keyasint,omitempty"`
	// Values is a set task's assignments or a child's parameters.
	Values     map[string]string `cbor:"5,keyasint,omitempty"`
	PassedOver []string          `cbor:"6,keyasint,omitempty"`
	Until      model.Time        `cbor:"7,keyasint,omitempty"`
	// Items is the list of a for_each task that has none yet.
	Items []string `cbor:"80,keyasint,omitempty" format:"2"`
	// Date is the one that the task waits for, or raises its event for.
	Date   calendar.Date `cbor:"60,keyasint,omitempty" format:"2"`
	NotDue *NotDue       `cbor:"61,keyasint,omitempty" format:"2"`
}

// Verdict is the result of an evaluation.
type Verdict uint8

// The verdicts.
const (
	VerdictGo     Verdict = iota
	VerdictSkip           // the condition is false
	VerdictNotYet         // false so far, under join: any with needs still open, or in a poll
	VerdictError          // a workflow error
)

// Wake lets the stored deadlines that have passed by the entry's time take effect.
type Wake struct{}

// Finish is the result of an attempt. The first for a token wins.
type Finish struct {
	Task       model.TaskRef      `cbor:"1,keyasint"`
	Token      model.FencingToken `cbor:"2,keyasint"`
	Result     Result             `cbor:"3,keyasint,omitempty"`
	ExitCode   int32              `cbor:"4,keyasint,omitempty"`
	Message    string             `cbor:"5,keyasint,omitempty"`
	Tail       string             `cbor:"6,keyasint,omitempty"`
	Outputs    map[string]string  `cbor:"7,keyasint,omitempty"`
	Checkpoint string             `cbor:"8,keyasint,omitempty"`
	Printed    model.Length       `cbor:"40,keyasint,omitempty" format:"2"`
	// Files are on two nodes by now.
	Files []model.File `cbor:"41,keyasint,omitempty" format:"2"`
}

// Result is how an attempt ended.
type Result uint8

// The results.
const (
	Succeeded Result = iota
	RecoverableError
	OtherError
	WorkflowError
	Aborted     // stopped because the attempt was marked Abort
	Interrupted // its server stopped or its lease ran out
	NotStarted
)

// Save stores the checkpoint of an attempt that is executing.
type Save struct {
	Task  model.TaskRef      `cbor:"1,keyasint"`
	Token model.FencingToken `cbor:"2,keyasint"`
	// Replaces is the checkpoint before it, so that a delayed copy cannot undo a newer one.
	Replaces   string `cbor:"3,keyasint,omitempty"`
	Checkpoint string `cbor:"4,keyasint"`
}
