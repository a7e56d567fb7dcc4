package client

import (
	"time"

	"github.com/reprise/reprise/workflow"
)

// ScheduleState is what a schedule is doing.
type ScheduleState string

// The schedule states. A held schedule was paused by a failed run.
const (
	ScheduleOnDemand ScheduleState = "on_demand"
	ScheduleActive   ScheduleState = "active"
	SchedulePaused   ScheduleState = "paused"
	ScheduleHeld     ScheduleState = "held"
	ScheduleFinished ScheduleState = "finished"
)

// WorkflowSummary is how a workflow stands. Its tasks are in its definition.
type WorkflowSummary struct {
	// Path is "folder/name".
	Path        string    `json:"path"`
	Folder      string    `json:"folder"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Owner       string    `json:"owner,omitempty"`
	Tags        []string  `json:"tags,omitempty"`
	Revision    uint32    `json:"revision"`
	AppliedAt   time.Time `json:"applied_at"`
	TaskCount   int       `json:"task_count"`

	// Words is the schedule for people to read.
	Words    string        `json:"schedule_words"`
	Timezone string        `json:"timezone"`
	State    ScheduleState `json:"state"`
	// Next is nil if no run is planned, and Remaining if the schedule has no times.
	Next      *time.Time `json:"next"`
	RunsMade  int64      `json:"runs_made"`
	Remaining *int64     `json:"remaining"`
	HeldBy    RunID      `json:"held_by,omitempty"`
	// MissedAt is when an occurrence was last recorded as missed or overlapping.
	MissedAt time.Time `json:"missed_at,omitzero"`

	// Active and Queued count the live runs that have and have not begun.
	Active int `json:"active"`
	Queued int `json:"queued"`
	// Recent is the latest runs, newest first.
	Recent []RunOutcome     `json:"recent"`
	Params map[string]Param `json:"params,omitempty"`
	// Saved holds the persistent variables. Lists leave it out.
	Saved map[string]string `json:"saved,omitempty"`
}

// RunOutcome is a run in brief.
type RunOutcome struct {
	ID          RunID     `json:"id"`
	State       RunState  `json:"state"`
	ScheduledAt time.Time `json:"scheduled_at"`
	StartedAt   time.Time `json:"started_at,omitzero"`
	EndedAt     time.Time `json:"ended_at,omitzero"`
}

// Schedule is how far a workflow has come through its occurrences.
type Schedule struct {
	Workflow string                `json:"workflow"`
	Kind     workflow.ScheduleKind `json:"kind"`
	// Words is the schedule for people to read.
	Words    string        `json:"words"`
	Timezone string        `json:"timezone"`
	State    ScheduleState `json:"state"`
	// Next is nil if no run is planned, and Remaining if the schedule has no times.
	Next      *time.Time `json:"next"`
	RunsMade  int64      `json:"runs_made"`
	Remaining *int64     `json:"remaining"`
	// Upcoming begins with Next.
	Upcoming []time.Time `json:"upcoming"`
	// Skipped is the newest records of what did not run, oldest first.
	Skipped []Skip `json:"skipped"`
	// Owed is the catch-up and backfill that waits its turn.
	Owed []Owed `json:"owed"`
	// HeldBy is the run whose failure holds the schedule; Reason says so in words.
	HeldBy RunID  `json:"held_by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Watchers is the nodes that look for the files of the workflow's triggers.
	Watchers []Watcher `json:"watchers,omitempty"`
	// Warning is set if a wrong clock has moved the schedule into the future, or if no file can start a run.
	Warning string `json:"warning,omitempty"`
}

// Skip records consecutive occurrences that did not run.
type Skip struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Count int64     `json:"count"`
	// Reason is missed, overlap, excluded or paused.
	Reason string `json:"reason"`
}

// Owed is consecutive occurrences that will still run.
type Owed struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	Count int64     `json:"count"`
	// Kind is catch_up, backfill or rerun.
	Kind string `json:"kind"`
	// HeldBy is the run whose failure stopped a backfill.
	HeldBy RunID `json:"held_by,omitempty"`
}

// ChangeResult is what an apply does to one document.
type ChangeResult string

// The results.
const (
	Created   ChangeResult = "created"
	Updated   ChangeResult = "updated"
	Unchanged ChangeResult = "unchanged"
	Deleted   ChangeResult = "deleted"
)

// ApplyReport is what an apply did or, in a dry run, would do.
type ApplyReport struct {
	DryRun  bool     `json:"dry_run"`
	Changes []Change `json:"changes"`
	// UnknownRuns were recoverable, and turn unknown because their tasks changed.
	UnknownRuns []RunID `json:"unknown_runs"`
	// Warnings name what is valid, but unlikely to do what its author meant.
	Warnings []string `json:"warnings,omitempty"`
}

// Change is the fate of one document.
type Change struct {
	// Kind is workflow, calendar, pool or folder.
	Kind string `json:"kind"`
	// Name is "folder/name" for a workflow.
	Name   string       `json:"name"`
	Result ChangeResult `json:"result"`
	// Revision is the workflow's revision afterwards.
	Revision uint32 `json:"revision,omitempty"`
}

// Preview is the schedules of a file that has not been applied.
type Preview struct {
	Workflows []SchedulePreview `json:"workflows"`
}

// SchedulePreview is when a workflow would run if it were applied now.
type SchedulePreview struct {
	Workflow string      `json:"workflow"`
	Words    string      `json:"words"`
	Timezone string      `json:"timezone"`
	Upcoming []time.Time `json:"upcoming"`
}

// BackfillRequest names past occurrences to run.
type BackfillRequest struct {
	// From and To are inclusive. Each is an RFC 3339 time, or a date or time with no
	// offset, which is read in the schedule's zone.
	From string `json:"from"`
	To   string `json:"to"`
	// Force also runs the occurrences that have succeeded or are running.
	Force bool `json:"force,omitempty"`
	// Params is given to each run. It is a pointer so that requests can be compared.
	Params *Values `json:"params,omitempty"`
	// NoTriggers keeps the ends of the runs from starting other workflows. Tasks that wait for them still pass.
	NoTriggers bool `json:"no_triggers,omitempty"`
	// DryRun reports what would run, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// BackfillResult is what a backfill queued.
type BackfillResult struct {
	Workflow string `json:"workflow"`
	// Count is the occurrences that will run.
	Count int64 `json:"count"`
	// AskedAt is the leader's time. No run of the backfill is made before it.
	AskedAt time.Time `json:"asked_at,omitzero"`
	DryRun  bool      `json:"dry_run,omitempty"`
	// Times holds the first 1,000 occurrences, in a dry run.
	Times *[]time.Time `json:"times,omitempty"`
}

// Folder is a group of workflows. It exists while it holds one.
type Folder struct {
	Name      string `json:"name"`
	Workflows int    `json:"workflows"`
}

// CopyFolderRequest says where a folder's workflows are copied.
type CopyFolderRequest struct {
	To string `json:"to"`
}

// Calendar is a named list of days that schedules leave out.
type Calendar struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Dates       []string `json:"dates"`
	// Weekend is empty for the default, Saturday and Sunday, and ["none"] for no weekend.
	Weekend []string `json:"weekend,omitempty"`
	// Through is the last day for which the dates are known.
	Through string `json:"through,omitempty"`
}

// CalendarDay is what a calendar says of one day, in UTC.
type CalendarDay struct {
	Date    string `json:"date"`
	Weekend bool   `json:"weekend,omitempty"`
	// Listed says that the calendar's dates cover the whole day, and PartlyListed that they cover some of it.
	Listed       bool `json:"listed,omitempty"`
	PartlyListed bool `json:"partly_listed,omitempty"`
	// Unknown marks a day after the calendar's Through.
	Unknown bool `json:"unknown,omitempty"`
}

// Pool limits how many tasks that name it execute at once.
type Pool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Limit       int    `json:"limit"`
	// Used counts the tasks that hold a place now.
	Used int `json:"used"`
}
