package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// RunID numbers the runs of a cluster in the order of their creation.
type RunID uint64

func (id RunID) String() string { return strconv.FormatUint(uint64(id), 10) }

// Run is one pass through a workflow's tasks.
//
// The maps in a run and in its tasks are replaced, never changed, so they may be shared.
type Run struct {
	ID             RunID      `cbor:"1,keyasint"`
	Workflow       WorkflowID `cbor:"2,keyasint"`
	RevisionNumber uint32     `cbor:"3,keyasint"`
	Trigger        Trigger    `cbor:"4,keyasint,omitempty"`
	State          RunState   `cbor:"5,keyasint,omitempty"`
	Recoverable    bool       `cbor:"6,keyasint,omitempty"`
	Cause          string     `cbor:"7,keyasint,omitempty"`

	ScheduledAt Time `cbor:"8,keyasint"`
	CreatedAt   Time `cbor:"9,keyasint"`
	StartedAt   Time `cbor:"10,keyasint,omitempty"`
	EndedAt     Time `cbor:"11,keyasint,omitempty"`

	// Params holds the values that were given; the others have their defaults.
	Params map[string]string `cbor:"12,keyasint,omitempty"`
	// Inherited holds the persistent variables as the run found them, and Assigned
	// what its set tasks wrote.
	Inherited map[string]string `cbor:"13,keyasint,omitempty"`
	Assigned  map[string]string `cbor:"14,keyasint,omitempty"`
	// Tasks is parallel to the tasks of the revision, and then has their items.
	Tasks []Task `cbor:"15,keyasint"`
	// Home is the node on which the run's tasks stay.
	Home string `cbor:"16,keyasint,omitempty"`
	By   string `cbor:"17,keyasint,omitempty"`

	Parent     RunID `cbor:"18,keyasint,omitempty"`
	ParentTask int   `cbor:"19,keyasint,omitempty"`
	// Source is the run that this one restarts, or whose end triggered it.
	Source      RunID `cbor:"20,keyasint,omitempty"`
	RestartedAs RunID `cbor:"21,keyasint,omitempty"`

	Stop Stop `cbor:"22,keyasint,omitempty"`
	// Interruption is what decided an ended run's state.
	Interruption Interruption `cbor:"23,keyasint,omitempty"`
	// Recoveries counts the automatic ones; RecoverAt is when the next is due.
	Recoveries int  `cbor:"24,keyasint,omitempty"`
	RecoverAt  Time `cbor:"25,keyasint,omitempty"`
	DeadlineAt Time `cbor:"26,keyasint,omitempty"`
	Overrun    bool `cbor:"27,keyasint,omitempty"`
	// Events holds the data of the events raised so far, in a run that has no parent.
	Events map[string]map[string]string `cbor:"28,keyasint,omitempty"`
	// Producers lists the tasks that have outputs, in the order in which they ended.
	Producers []int `cbor:"29,keyasint,omitempty"`
	// InTurn marks a run that an operator asked for among others. It waits until overlap lets it
	// begin, replaces nothing, and lets the runs that are on time go first.
	InTurn bool `cbor:"90,keyasint,omitempty" format:"2"`
	// Priority is that of the task that called the run.
	Priority int `cbor:"91,keyasint,omitempty" format:"2"`
	// Chain counts the triggers that led to this run, one after the other.
	Chain uint64 `cbor:"30,keyasint,omitempty"`
	// Unlinked and Order are work that an entry had no time for. While a run is unlinked,
	// the Links of its tasks are out of date.
	Unlinked bool       `cbor:"31,keyasint,omitempty"`
	Order    *StopOrder `cbor:"32,keyasint,omitempty"`
	// Files lists what the tasks have kept, in the order in which they ended. It is only appended to.
	Files []File `cbor:"40,keyasint,omitempty" format:"2"`
	// TriggerFile is the file for which the run was made. Its Home is then a node that sees the file.
	TriggerFile string `cbor:"100,keyasint,omitempty" format:"2"`

	Day Day `cbor:"60,keyasint,omitzero" format:"2"`
	// NoTriggers keeps the run's end from starting other workflows.
	NoTriggers bool `cbor:"61,keyasint,omitempty" format:"2"`
	// Repeats marks a run whose date is being done again. Its success starts no workflow a second time for that date.
	Repeats bool `cbor:"62,keyasint,omitempty" format:"2"`
	// Overtaken marks a run that was alive when a rerun of its time was ordered. It no longer counts for its date.
	Overtaken bool `cbor:"63,keyasint,omitempty" format:"2"`

	Revision *Revision `cbor:"-"`
	Path     string    `cbor:"-"`
	// Busy counts the tasks that will move on without an operator, and Held those
	// that keep the run suspended.
	Busy int32 `cbor:"-"`
	Held int32 `cbor:"-"`
}

// Definition returns the definition that the run is pinned to.
func (r *Run) Definition() *workflow.Workflow { return r.Revision.Definition }

// Spec returns the definition of task i, which its items share.
func (r *Run) Spec(i int) *workflow.Task {
	tasks := r.Revision.Definition.Tasks
	if i >= len(tasks) {
		i = r.Origin(i)
	}
	return &tasks[i]
}

// ExpiresAt returns when an ended run leaves the history by its age.
func (r *Run) ExpiresAt() Time {
	if h := r.Definition().History; h != nil && h.Age > 0 {
		return r.EndedAt.After(h.Age)
	}
	return r.EndedAt.Add(limits.DefaultHistoryAge)
}

// IsForOccurrence reports whether the run stands for the occurrence at ScheduledAt.
func (r *Run) IsForOccurrence() bool {
	switch r.Trigger {
	case TriggerSchedule, TriggerCatchUp, TriggerBackfill, TriggerRestart:
		return true
	case TriggerManual, TriggerRerun:
		return r.Day.Occurrence
	case TriggerClusterStart, TriggerWorkflow, TriggerParent, TriggerFile, TriggerWebhook:
	}
	return false
}

// PriorityOf returns the priority of task i: its own, or else its workflow's, or else its caller's.
func (r *Run) PriorityOf(i int) int {
	if own := r.Spec(i).Priority; own != nil {
		return *own
	}
	return cmp.Or(r.Definition().Priority, r.Priority)
}

// Param returns the value of a declared parameter.
func (r *Run) Param(name string) string {
	if value, ok := r.Params[name]; ok {
		return value
	}
	return r.Definition().Params[name].Default
}

// Variable returns the present value of a declared variable.
func (r *Run) Variable(name string) string {
	if value, ok := r.Assigned[name]; ok {
		return value
	}
	if value, ok := r.Inherited[name]; ok {
		return value
	}
	return r.Definition().Variables[name].Default
}

// Clone returns a copy that can be changed while a snapshot still reads r.
func (r *Run) Clone() Run {
	c := *r
	c.Events = maps.Clone(r.Events)
	c.Producers = slices.Clone(r.Producers)
	c.Tasks = slices.Clone(r.Tasks)
	for i := range c.Tasks {
		c.Tasks[i].Attempts = slices.Clone(c.Tasks[i].Attempts)
		if fan := c.Tasks[i].Fan; fan != nil {
			c.Tasks[i].Fan = new(*fan)
		}
	}
	return c
}

// RunState is where a run stands.
type RunState uint8

// The run states. Their numbers are stored, so a new one goes last, before RunStates.
const (
	RunQueued RunState = iota
	RunRunning
	RunSuspending
	RunSuspended
	RunRecovering
	RunCanceling
	RunAborting
	RunSucceeded
	RunFailed
	RunAborted
	RunCanceled
	RunUnknown
	RunStates
)

var runStateNames = []string{
	"queued", "running", "suspending", "suspended", "recovering", "canceling", "aborting",
	"succeeded", "failed", "aborted", "canceled", "unknown",
}

func (s RunState) String() string { return nameOf(runStateNames, s) }

// Ended reports whether nothing more happens to a run in this state by itself.
func (s RunState) Ended() bool {
	switch s {
	case RunSucceeded, RunFailed, RunAborted, RunCanceled, RunUnknown:
		return true
	case RunQueued, RunRunning, RunSuspending, RunSuspended, RunRecovering, RunCanceling, RunAborting:
	}
	return false
}

// Trigger is what made a run.
type Trigger uint8

// The triggers. Only TriggerSchedule and TriggerCatchUp count towards times.
const (
	TriggerSchedule Trigger = iota
	TriggerCatchUp
	TriggerBackfill
	TriggerManual
	TriggerRestart
	TriggerClusterStart
	TriggerWorkflow
	TriggerParent
	TriggerFile
	TriggerWebhook
	TriggerRerun
	Triggers
)

func (t Trigger) String() string {
	return nameOf([]string{"schedule", "catch_up", "backfill", "manual", "restart", "on_start", "workflow", "parent", "file", "webhook", "rerun"}, t)
}

// Stop is an order to end a run early.
type Stop uint8

// The stops.
const (
	StopNone Stop = iota
	StopCancel
	StopAbort
	StopReplace
	StopTerminate
	StopWorkflowError
)

// Overrides reports whether s takes the place of a stop that a run already has.
func (s Stop) Overrides(other Stop) bool { return s.force() > other.force() }

// AtMost returns s, or limit if s overrides that.
func (s Stop) AtMost(limit Stop) Stop {
	if s.Overrides(limit) {
		return limit
	}
	return s
}

// force is not stored, so a new stop can go between two others.
func (s Stop) force() int {
	switch s {
	case StopNone:
	case StopCancel:
		return 1
	case StopAbort:
		return 2
	case StopReplace:
		return 3
	case StopTerminate:
		return 4
	case StopWorkflowError:
		return 5
	}
	return 0
}

// StopOrder is a stop that has yet to reach its run. It never changes.
type StopOrder struct {
	Stop  Stop   `cbor:"1,keyasint"`
	Cause string `cbor:"2,keyasint,omitempty"`
}
