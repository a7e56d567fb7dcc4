package model

import (
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/workflow"
)

// TaskRef names a task by its run and its position in that run.
type TaskRef struct {
	Run  RunID `cbor:"1,keyasint"`
	Task int   `cbor:"2,keyasint,omitempty"`
}

// FencingToken is the identity of an attempt. Tokens only grow.
type FencingToken uint64

// Task is the progress of one task in one run.
type Task struct {
	State TaskState `cbor:"1,keyasint,omitempty"`
	Phase Phase     `cbor:"2,keyasint,omitempty"`
	// Flow is what the task has handed to the tasks that need it.
	Flow Flow `cbor:"3,keyasint,omitempty"`
	// Interruption is why the task stands in the way of the run's success.
	Interruption Interruption `cbor:"4,keyasint,omitempty"`
	// Held marks a failed task that suspends the run.
	Held bool `cbor:"5,keyasint,omitempty"`
	// Step grows with every change of phase, voiding older decisions about the task.
	Step  uint32 `cbor:"6,keyasint,omitempty"`
	Links Links  `cbor:"7,keyasint,omitzero"`
	// Bytes is the size that the state machine last counted for the task.
	Bytes int32 `cbor:"-"`

	// Attempts holds the newest attempts; Tried counts all, and Retried the retries used.
	Attempts []Attempt `cbor:"8,keyasint,omitempty"`
	Tried    int32     `cbor:"9,keyasint,omitempty"`
	Retried  int32     `cbor:"10,keyasint,omitempty"`
	// WakeAt ends a retry delay or a wait for a time; Deadline is when a timeout strikes.
	WakeAt   Time `cbor:"11,keyasint,omitempty"`
	Deadline Time `cbor:"12,keyasint,omitempty"`

	Outputs    map[string]string `cbor:"13,keyasint,omitempty"`
	Checkpoint string            `cbor:"14,keyasint,omitempty"`
	// KeptFrom is the run whose idempotency key a restart kept for this task.
	KeptFrom RunID `cbor:"15,keyasint,omitempty"`
	Child    RunID `cbor:"16,keyasint,omitempty"`
	// PassedOver is the tasks in the branches that a decision did not take, sorted.
	PassedOver []string `cbor:"17,keyasint,omitempty"`
	// Rejoining is the tasks in the branches that it took which those tasks need, sorted.
	Rejoining []string `cbor:"21,keyasint,omitempty"`
	// Subject is the event or the workflow that the task waits for, or the prompt that it shows.
	Subject string `cbor:"18,keyasint,omitempty"`
	// Awaits is the date for which it waits for the Subject.
	Awaits calendar.Date `cbor:"60,keyasint,omitempty" format:"2"`
	// Note says in plain words why the task was skipped, kept or passed.
	Note string `cbor:"19,keyasint,omitempty"`
	// Lock is the name of its lock, if that had to be filled in.
	Lock string `cbor:"90,keyasint,omitempty" format:"2"`
	// Arrival orders the ready tasks of one priority.
	Arrival uint64 `cbor:"91,keyasint,omitempty" format:"2"`
	// Repairs holds the latest actions of operators, oldest first. It is replaced, never changed.
	Repairs     []Repair    `cbor:"92,keyasint,omitempty" format:"2"`
	Instruction Instruction `cbor:"93,keyasint,omitempty" format:"2"`
	// Set is what a set task did, so that a restart can leave it out.
	Set *Assignment `cbor:"20,keyasint,omitempty"`

	Part Part `cbor:"30,keyasint,omitempty" format:"2"`

	Fan  *Fan  `cbor:"80,keyasint,omitempty" format:"2"`
	Item *Item `cbor:"81,keyasint,omitempty" format:"2"`
}

// Assignment is the values that one set task gave. It never changes.
type Assignment struct {
	// Order is greater for a later one.
	Order  uint64            `cbor:"1,keyasint"`
	Values map[string]string `cbor:"2,keyasint"`
}

// Last returns the newest attempt, or nil.
func (t *Task) Last() *Attempt {
	if len(t.Attempts) == 0 {
		return nil
	}
	return &t.Attempts[len(t.Attempts)-1]
}

// Polling reports whether a poll has had a try, and its attempt goes on.
func (t *Task) Polling() bool {
	last := t.Last()
	return last != nil && last.Polls > 0 && last.EndedAt == 0
}

// Links counts what a task's needs have handed to it.
type Links struct {
	Passed  int32 `cbor:"1,keyasint,omitempty"`
	Skipped int32 `cbor:"2,keyasint,omitempty"`
	Blocked int32 `cbor:"3,keyasint,omitempty"`
	// Unchosen counts the decisions, among Skipped, that took another branch.
	Unchosen int32 `cbor:"4,keyasint,omitempty"`
}

// Settled returns how many needs have handed something on.
func (l Links) Settled() int { return int(l.Passed + l.Skipped + l.Blocked) }

// Allow reports whether the needs let a task run that has no condition to judge them.
// Under join: all it is asked only once every need has settled.
func (l Links) Allow(join workflow.Join) bool {
	return l.Settled() == 0 || l.Passed > 0 && (join == workflow.JoinAny || l.Blocked == 0)
}

// Attempt is one try at a task. Tasks that need no node have attempts without one.
type Attempt struct {
	Number    int32        `cbor:"1,keyasint"`
	State     TaskState    `cbor:"2,keyasint"`
	StartedAt Time         `cbor:"3,keyasint"`
	EndedAt   Time         `cbor:"4,keyasint,omitempty"`
	Token     FencingToken `cbor:"5,keyasint,omitempty"`
	Node      string       `cbor:"6,keyasint,omitempty"`
	// Index is the log entry that assigned it. A node that never learnt of that entry
	// cannot have started it.
	Index uint64 `cbor:"7,keyasint,omitempty"`
	// Abort tells the node to stop it.
	Abort    bool   `cbor:"8,keyasint,omitempty"`
	ExitCode int32  `cbor:"9,keyasint,omitempty"`
	Message  string `cbor:"10,keyasint,omitempty"`
	Tail     string `cbor:"11,keyasint,omitempty"`
	// Killed makes it fail for good, unless it succeeds first.
	Killed bool `cbor:"90,keyasint,omitempty" format:"2"`
	// Printed is the length of its output, if it has reported that.
	Printed Length `cbor:"40,keyasint,omitempty" format:"2"`
	// Polls counts the tries of a poll that have ended, and PolledAt is when the latest was assigned.
	// Token, Node and the result are those of that try.
	Polls    int32 `cbor:"80,keyasint,omitempty" format:"2"`
	PolledAt Time  `cbor:"81,keyasint,omitempty" format:"2"`
}

// TaskState is where a task stands, as users see it.
type TaskState uint8

// The task states.
const (
	TaskPending TaskState = iota
	TaskRunning
	TaskWaiting
	TaskSucceeded
	TaskFailed
	TaskAborted
	TaskUnknown
	TaskSkipped
)

func (s TaskState) String() string {
	return nameOf([]string{"pending", "running", "waiting", "succeeded", "failed", "aborted", "unknown", "skipped"}, s)
}

// Phase is what an unfinished task is waiting on.
type Phase uint8

// The phases.
const (
	PhaseIdle           Phase = iota // its needs, or nothing because it has ended
	PhaseEvaluating                  // the leader's evaluation of its expressions
	PhaseReady                       // a node with a free slot
	PhaseExecuting                   // the result of an attempt on a node
	PhaseRetryDelay                  // WakeAt, to try again
	PhaseSleeping                    // WakeAt, to succeed
	PhaseListening                   // an event
	PhaseAsking                      // a person
	PhaseCalling                     // a child run
	PhaseChildSuspended              // the recovery of a child run
	PhaseAwaitingRoom                // room for a child run
	PhasePollDelay                   // WakeAt, for the next try of a poll
	PhaseOnHold                      // its release by an operator
	Phases
)

// HasAttempt reports whether a task in this phase must have an attempt.
func (p Phase) HasAttempt() bool {
	switch p {
	case PhaseExecuting, PhaseRetryDelay, PhaseSleeping, PhaseListening, PhaseAsking, PhaseCalling, PhaseChildSuspended, PhasePollDelay:
		return true
	case PhaseIdle, PhaseEvaluating, PhaseReady, PhaseOnHold, PhaseAwaitingRoom:
	}
	return false
}

// Part is what a task is to a run that was started from one of its tasks.
type Part uint8

// The parts.
const (
	PartOrdinary Part = iota
	PartFirst         // it runs whatever its needs and its condition say
	PartLeftOut
)

// Flow is what an ended task hands to the tasks that need it.
type Flow uint8

// The flows.
const (
	FlowNone  Flow = iota
	FlowPass       // carry on
	FlowSkip       // this path was not taken
	FlowBlock      // something on this path failed
)

// Interruption is a row of the interruption table.
type Interruption uint8

// The interruptions.
const (
	NotInterrupted Interruption = iota
	RecoverableError
	OtherError
	OperatorAbort
	OperatorCancel
	ServerStopped
	NodeLost
	Interruptions
)

// Lock is a lock as it stands.
type Lock struct {
	// Holder has no Run if the lock is free.
	Holder TaskRef
	// Waiters is the first of the Waiting tasks, in their order.
	Waiters []TaskRef
	Waiting int
}
