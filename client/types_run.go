package client

import (
	"time"

	"github.com/reprise/reprise/workflow"
)

// RunID identifies a run within a cluster.
type RunID string

// RunState is where a run stands.
type RunState string

// The run states.
const (
	RunQueued     RunState = "queued"
	RunRunning    RunState = "running"
	RunSuspending RunState = "suspending"
	RunSuspended  RunState = "suspended"
	RunRecovering RunState = "recovering"
	RunCanceling  RunState = "canceling"
	RunAborting   RunState = "aborting"
	RunSucceeded  RunState = "succeeded"
	RunFailed     RunState = "failed"
	RunAborted    RunState = "aborted"
	RunCanceled   RunState = "canceled"
	RunUnknown    RunState = "unknown"
)

// Ended reports whether s is a final state. An operator may still recover the run.
func (s RunState) Ended() bool {
	return s == RunSucceeded || s == RunFailed || s == RunAborted || s == RunCanceled || s == RunUnknown
}

// Settled reports whether a run in this state has ended or is suspended.
func (s RunState) Settled() bool { return s.Ended() || s == RunSuspended }

// TaskState is where a task or an attempt stands.
type TaskState string

// The task states.
const (
	TaskPending   TaskState = "pending"
	TaskRunning   TaskState = "running"
	TaskWaiting   TaskState = "waiting"
	TaskSucceeded TaskState = "succeeded"
	TaskFailed    TaskState = "failed"
	TaskAborted   TaskState = "aborted"
	TaskUnknown   TaskState = "unknown"
	TaskSkipped   TaskState = "skipped"
)

// Action is something that an operator can do to a run or a task.
type Action string

// The actions. The last two apply to a task.
const (
	ActionCancel  Action = "cancel"
	ActionAbort   Action = "abort"
	ActionRecover Action = "recover"
	ActionRestart Action = "restart"
	ActionApprove Action = "approve"
	ActionReject  Action = "reject"
)

// Run is one pass through a workflow's tasks. A time that has not come is zero.
type Run struct {
	ID RunID `json:"id"`
	// Workflow is "folder/name".
	Workflow    string   `json:"workflow"`
	State       RunState `json:"state"`
	Recoverable bool     `json:"recoverable"`
	// Cause says in plain words why the run is in its state.
	Cause string `json:"cause"`
	// ErrorLine is the last line that the first of its failed tasks printed. A list leaves it out for a very large archived run.
	ErrorLine string `json:"error_line,omitempty"`
	// Trigger is schedule, catch_up, backfill, rerun, manual, restart, on_start, workflow, parent, file or webhook.
	Trigger string `json:"trigger"`
	// File is the file for which the run was made. Bytes that are not UTF-8 are shown as U+FFFD.
	File string `json:"file,omitempty"`
	// By is who started a manual run or a restart.
	By       string `json:"by,omitempty"`
	Revision uint32 `json:"revision"`
	// Outdated says in plain words which workflow has been changed since the run, or a child that it would
	// continue, began. Only a restart takes the change. A run that succeeded leaves it out.
	Outdated string `json:"outdated,omitempty"`

	// Date is the day that the run is for, as in 2027-03-01, and Tags are those of its revision.
	Date string   `json:"date"`
	Tags []string `json:"tags,omitempty"`

	// PreviousAt is the occurrence before ScheduledAt, if there is one.
	PreviousAt  time.Time `json:"previous_at,omitzero"`
	ScheduledAt time.Time `json:"scheduled_at"`
	CreatedAt   time.Time `json:"created_at"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
	DeadlineAt  time.Time `json:"deadline_at,omitzero"`
	Overrun     bool      `json:"overrun,omitempty"`
	// Recoveries counts the automatic recoveries; RecoverAt is when the next is due.
	Recoveries int       `json:"recoveries,omitempty"`
	RecoverAt  time.Time `json:"recover_at,omitzero"`

	// Node is where the run's tasks stay.
	Node string `json:"node,omitempty"`
	// Parent is the run whose task ParentTask started this one.
	Parent     RunID  `json:"parent,omitempty"`
	ParentTask string `json:"parent_task,omitempty"`
	// Source is the run that this one restarts, or whose end triggered it.
	Source      RunID `json:"source,omitempty"`
	RestartedAs RunID `json:"restarted_as,omitempty"`

	Params    map[string]string `json:"params,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
	// Actions lists what the run's state allows now.
	Actions []Action `json:"actions"`
	// Repairable says that the run would go on now if a failed task were retried, skipped or marked as succeeded.
	// It is left out for a child that has ended.
	Repairable bool `json:"repairable,omitempty"`
	// TaskCounts counts the tasks in each state, also where Tasks is left out. It counts no items.
	TaskCounts map[TaskState]int `json:"task_counts"`
	// Tasks is in the order of the definition.
	Tasks []Task `json:"tasks,omitempty"`
	// Version changes whenever anything else in the run does. Lists leave it out.
	Version string `json:"version,omitempty"`
}

// Task is the progress of one task in one run.
type Task struct {
	Name        string            `json:"name"`
	Kind        workflow.TaskKind `json:"kind"`
	Description string            `json:"description,omitempty"`
	State       TaskState         `json:"state"`
	Needs       []string          `json:"needs,omitempty"`
	// Reason says in plain words what the task waits for, or why it was skipped, kept or passed.
	Reason       string `json:"reason,omitempty"`
	AllowFailure bool   `json:"allow_failure,omitempty"`
	// LeftOut marks a task that will not run because the run was started from another.
	LeftOut bool `json:"left_out,omitempty"`
	// WakeAt ends a retry delay or a wait for a time; TimeoutAt is when a timeout strikes.
	WakeAt    time.Time `json:"wake_at,omitzero"`
	TimeoutAt time.Time `json:"timeout_at,omitzero"`

	// Command is the command, mapping or request as the run's revision has it, with no value filled in.
	// It is given only for a task that is asked for by name.
	Command string `json:"command,omitempty"`

	Outputs    map[string]string `json:"outputs,omitempty"`
	Checkpoint string            `json:"checkpoint,omitempty"`
	// Child is the run that a workflow task started.
	Child RunID `json:"child,omitempty"`
	// Chosen is the tasks that a decision let go on.
	Chosen []string `json:"chosen,omitempty"`
	// Event is what a wait task listens for.
	Event string `json:"event,omitempty"`
	// Awaits is the workflow that a wait task waits for, and Date the date for which it waits, once it has begun.
	Awaits string `json:"awaits,omitempty"`
	Date   string `json:"date,omitempty"`
	// Prompt and Inputs are what a human task asks.
	Prompt string           `json:"prompt,omitempty"`
	Inputs map[string]Param `json:"inputs,omitempty"`
	// Actions holds approve and reject while the task waits for a person.
	Actions []Action `json:"actions,omitempty"`
	// RepairActions holds those of [Client.RepairTask] that suit the task's state. It is set only when the task is read alone.
	RepairActions []Action `json:"repair_actions,omitempty"`
	// Items is set for a for_each task that has its list, and Item for one of its items.
	Items *ItemSummary `json:"items,omitempty"`
	Item  *Item        `json:"item,omitempty"`
	// Repairs is the latest 20 actions of operators on the task, oldest first.
	Repairs []Repair `json:"repairs,omitempty"`
	// Attempts is oldest first.
	Attempts []Attempt `json:"attempts"`
}

// Param describes a value that a person gives: a parameter, or an input of a human task.
type Param struct {
	Type        workflow.ValueType `json:"type"`
	Default     string             `json:"default,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Choices     []string           `json:"choices,omitempty"`
	Description string             `json:"description,omitempty"`
}

// Attempt is one try at a task.
type Attempt struct {
	// Number counts from 1.
	Number int       `json:"number"`
	State  TaskState `json:"state"`
	// Node is empty for a task that needs none. Only an attempt with a node has output.
	Node      string    `json:"node"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Token is the fencing token.
	Token uint64 `json:"token,omitempty"`
	// ExitCode is nil unless a process ran to its end.
	ExitCode *int   `json:"exit_code,omitempty"`
	Message  string `json:"message,omitempty"`
	// Tail is the end of a failed attempt's output. It outlives the node.
	Tail string `json:"tail,omitempty"`
	// Polls counts the tries of a poll that have ended. Node, Token and the output are the latest's.
	Polls int `json:"polls,omitempty"`
}

// StartOptions are the choices for a manual run.
type StartOptions struct {
	// Params overrides the defaults of the workflow's parameters.
	Params Values `json:"params,omitempty"`
	// From begins the run at this task. It leaves out those that need anything before or beside it.
	From string `json:"from,omitempty"`
	// Date is the day that the run is for, or today or yesterday. If that has exactly one scheduled time, the run stands for it.
	Date string `json:"date,omitempty"`
}

// RestartOptions choose what a restart runs again. By default it keeps what succeeded.
type RestartOptions struct {
	// From runs this task and all after it.
	From string `json:"from,omitempty"`
	// Cold runs everything.
	Cold bool `json:"cold,omitempty"`
}

// AnswerOptions go with an approval or a rejection.
type AnswerOptions struct {
	Comment string `json:"comment,omitempty"`
	// Inputs become the task's outputs.
	Inputs Values `json:"inputs,omitempty"`
}

// RaiseRequest is an event for wait tasks.
type RaiseRequest struct {
	Event string `json:"event"`
	// Folder wakes the tasks there that are waiting now. The default is the default folder.
	Folder string `json:"folder,omitempty"`
	// Run sends the event to one run instead, which remembers it for later waits.
	Run RunID `json:"run,omitempty"`
	// Data becomes the outputs of the tasks that it wakes.
	Data Values `json:"data,omitempty"`
	// Date makes it a dated event, which the folder remembers for the waits for that date.
	Date string `json:"date,omitempty"`
}

// RaiseResult is what an event did.
type RaiseResult struct {
	// Woken counts the tasks that were waiting for it.
	Woken int64 `json:"woken"`
}
