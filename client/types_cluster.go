package client

import (
	"time"

	"github.com/reprise/reprise/workflow"
)

// Cluster is the nodes and their leaders.
type Cluster struct {
	ID string `json:"id"`
	// Leader is empty while there is none.
	Leader string `json:"leader"`
	// Node is the one that answered.
	Node string `json:"node"`
	// SafeMode keeps every schedule but starts nothing.
	SafeMode bool   `json:"safe_mode,omitempty"`
	Nodes    []Node `json:"nodes"`
	// Format is the format in which the cluster stores its data. It rises once every member reports a newer one.
	Format uint32 `json:"format"`
	// Terms is the latest changes of leader, newest first.
	Terms []Term `json:"terms"`
}

// Node is one server or agent.
type Node struct {
	ID string `json:"id"`
	// Role is leader, follower, worker (it has no vote), agent or removed.
	Role string `json:"role"`
	// URL is its API, and Address its node-to-node port.
	URL       string `json:"url,omitempty"`
	Address   string `json:"address,omitempty"`
	Version   string `json:"version,omitempty"`
	Reachable bool   `json:"reachable"`
	Drained   bool   `json:"drained,omitempty"`
	Stopping  bool   `json:"stopping,omitempty"`
	// LowDisk says that it takes no new task, since it has less free space than --min-free.
	LowDisk bool `json:"low_disk,omitempty"`
	// Leased says that it may run tasks. A renewal lasts for Lease.
	Leased    bool              `json:"leased"`
	Lease     workflow.Duration `json:"lease,omitempty"`
	RenewedAt time.Time         `json:"renewed_at,omitzero"`
	Labels    map[string]string `json:"labels,omitempty"`
	Runners   []string          `json:"runners,omitempty"`
	Slots     int               `json:"slots"`
	// Reserved says that it takes only tasks whose run_on names one of its labels.
	Reserved bool `json:"reserved,omitempty"`
	// Token names an agent's API token. Folders, if there are any, are the only ones whose tasks it takes.
	Token   string   `json:"token,omitempty"`
	Folders []string `json:"folders,omitempty"`
	// TokenExpiresAt is when an agent's token ends, and the agent with it.
	TokenExpiresAt time.Time `json:"token_expires_at,omitzero"`
	// Running counts the attempts on it.
	Running int `json:"running"`
	// SlotsUsed counts those of them that execute, rather than wait for a file.
	SlotsUsed int `json:"slots_used"`
	// Runs counts, for a drained node, the runs that have not ended and whose later tasks go to it.
	Runs int `json:"runs,omitempty"`
	// Format is the newest format that it reads, or 1 under --hold-format, or zero if it has not said.
	Format uint32 `json:"format,omitempty"`
	// Differs says that its state was not that of the other nodes after the same log entry.
	Differs bool `json:"differs,omitempty"`
	// HistoryNotice says that its archive of runs is full, incomplete or cannot be written.
	HistoryNotice string `json:"history_notice,omitempty"`
	// Lag is how many log entries it is behind the leader, or nil if that is not known.
	Lag *uint64 `json:"lag"`
}

// ZoneUpdate is what came of replacing the cluster's time zone rules.
type ZoneUpdate struct {
	// Node is the leader, on whose host the rules were read.
	Node string `json:"node"`
	// Updated is the zones whose rules changed.
	Updated []string `json:"updated"`
}

// Term is the time for which one node led, and what it restored.
type Term struct {
	Leader string    `json:"leader"`
	Began  time.Time `json:"began"`
	// ColdStart says that every node had been down.
	ColdStart           bool  `json:"cold_start"`
	LateRuns            int64 `json:"late_runs"`
	CatchUpRuns         int64 `json:"catch_up_runs"`
	Missed              int64 `json:"missed"`
	CountsKept          int64 `json:"counts_kept"`
	ContinuousRestarted int64 `json:"continuous_restarted"`
}

// TransferOptions choose the next leader.
type TransferOptions struct {
	// To is a node's id. The default is the first to answer of the voters that have caught up.
	To string `json:"to,omitempty"`
}

// Overview is what needs attention, what is running and what is next. Each list holds
// its first few entries, and its runs have no tasks.
type Overview struct {
	// Now is the clock of the node that answered.
	Now time.Time `json:"now"`
	// Workflows and Runs count what the cluster holds in each state.
	Workflows map[ScheduleState]int `json:"workflows"`
	Runs      map[RunState]int      `json:"runs"`

	Suspended   []Run `json:"suspended"`
	Recoverable []Run `json:"recoverable"`
	// Failed holds failed, unknown and terminated runs, unless a restart, a rerun or a backfill has taken over their work.
	Failed    []Run             `json:"failed"`
	Approvals []Approval        `json:"approvals"`
	Held      []WorkflowSummary `json:"held"`
	// Missed holds the workflows that missed an occurrence in the last day.
	Missed  []WorkflowSummary `json:"missed"`
	Running []Run             `json:"running"`
	Next    []WorkflowSummary `json:"next"`
	// EndingCalendars are in use, and known for less than 30 days more.
	EndingCalendars []EndingCalendar `json:"ending_calendars,omitempty"`
	// Overrun holds the live runs that are past a deadline, and Undelivered the notifications whose last try failed.
	Overrun     []Run             `json:"overrun,omitempty"`
	Unplaceable []UnplaceableTask `json:"unplaceable,omitempty"`
	Undelivered []Notification    `json:"undelivered,omitempty"`
}

// UnplaceableTask is ready to run, and no node can take it.
type UnplaceableTask struct {
	Run      RunID  `json:"run"`
	Workflow string `json:"workflow"`
	Task     string `json:"task"`
	Reason   string `json:"reason"`
}

// EndingCalendar is a calendar that needs more dates.
type EndingCalendar struct {
	Name    string `json:"name"`
	Through string `json:"through"`
}

// Approval is a human task that waits for a person.
type Approval struct {
	Run      RunID     `json:"run"`
	Workflow string    `json:"workflow"`
	Task     string    `json:"task"`
	Prompt   string    `json:"prompt"`
	Since    time.Time `json:"since,omitzero"`
}

// Notification is a message that has not been delivered yet.
type Notification struct {
	ID       string            `json:"id"`
	Occasion workflow.Occasion `json:"occasion"`
	Workflow string            `json:"workflow"`
	Run      RunID             `json:"run,omitempty"`
	// Channel is email, webhook or slack.
	Channel   string    `json:"channel"`
	Text      string    `json:"text,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	DueAt     time.Time `json:"due_at"`
	Attempts  int       `json:"attempts"`
	LastError string    `json:"last_error,omitempty"`
}

// EventKind is what an Event is about.
type EventKind string

// The kinds of event. EventReset says that events were lost: read the state again.
const (
	EventWorkflow EventKind = "workflow"
	EventSchedule EventKind = "schedule"
	EventRun      EventKind = "run"
	EventTask     EventKind = "task"
	EventNode     EventKind = "node"
	EventLeader   EventKind = "leader"
	EventReset    EventKind = "reset"
)

// Event says that something changed.
type Event struct {
	// ID is the same on every node. A stream can be resumed after it.
	ID       string    `json:"id"`
	Kind     EventKind `json:"kind"`
	Time     time.Time `json:"time,omitzero"`
	Workflow string    `json:"workflow,omitempty"`
	Run      RunID     `json:"run,omitempty"`
	Task     string    `json:"task,omitempty"`
	Node     string    `json:"node,omitempty"`
	// State is the new state, or a word for what happened.
	State string `json:"state,omitempty"`
}
