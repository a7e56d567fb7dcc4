package model

import (
	"time"

	"github.com/reprise/reprise/workflow"
)

// Boot identifies one life of a server process. The upper half of an even Boot marks its
// data folder. An odd one comes from a build that knows only format 1, and is all random.
type Boot uint64

// NewBoot returns the Boot of one life on a folder. Life must not be zero, and its top bit is not used.
func NewBoot(folder, life uint32) Boot { return Boot(folder)<<32 | Boot(life<<1) }

// Folder returns the mark of the boot's data folder, if it has one.
func (b Boot) Folder() (mark uint32, known bool) { return uint32(b >> 32), b%2 == 0 }

// Profile is what a node says about itself.
type Profile struct {
	Labels  map[string]string `cbor:"1,keyasint,omitempty"`
	Runners []string          `cbor:"2,keyasint,omitempty"`
	Slots   int               `cbor:"3,keyasint"`
	Lease   time.Duration     `cbor:"4,keyasint"`
	// Format is the newest command format that the node understands.
	Format  uint32 `cbor:"5,keyasint"`
	Version string `cbor:"6,keyasint,omitempty"`
	// URL is the address of its API.
	URL string `cbor:"7,keyasint,omitempty"`
	// LowDisk says that it has less free space than --min-free.
	LowDisk  bool `cbor:"20,keyasint,omitempty" format:"2"`
	Stopping bool `cbor:"8,keyasint,omitempty"`
	// Reserved keeps it for the tasks that ask for one of its labels.
	Reserved bool `cbor:"125,keyasint,omitempty" format:"2"`
	// Grants says which users and containers it allows.
	Grants Grants `cbor:"135,keyasint,omitempty" format:"2"`
}

// Node is a server or an agent, as a place to run tasks.
type Node struct {
	ID      string  `cbor:"1,keyasint"`
	Boot    Boot    `cbor:"2,keyasint"`
	Profile Profile `cbor:"3,keyasint"`
	// Leased is true from a renewal until the leader expires the lease.
	Leased bool `cbor:"4,keyasint,omitempty"`
	// Renewals rises with each renewal, and so names the latest.
	Renewals  uint64 `cbor:"5,keyasint"`
	RenewedAt Time   `cbor:"6,keyasint"`
	// Reachable is the leader's latest word; only a reachable node is given work.
	Reachable bool `cbor:"7,keyasint,omitempty"`
	// Drained is an operator's order to give it no new runs.
	Drained bool `cbor:"8,keyasint,omitempty"`
	// Outage says that the whole cluster was down since the last renewal, so that an
	// expiry means a stopped server rather than a lost node.
	Outage bool `cbor:"9,keyasint,omitempty"`
	// LastToken breaks ties between equally loaded nodes in favour of the longest idle.
	LastToken FencingToken `cbor:"10,keyasint,omitempty"`
	// Agent is nil for a server.
	Agent *Agent `cbor:"125,keyasint,omitempty" format:"2"`

	Attempts  map[FencingToken]TaskRef `cbor:"-"`
	SlotsUsed int                      `cbor:"-"`
}

// Term is the time for which one node led, and what it restored.
type Term struct {
	Leader string `cbor:"1,keyasint"`
	Began  Time   `cbor:"2,keyasint"`
	// ColdStart says that every node had been down.
	ColdStart           bool  `cbor:"3,keyasint,omitempty"`
	LateRuns            int64 `cbor:"4,keyasint,omitempty"`
	CatchUpRuns         int64 `cbor:"5,keyasint,omitempty"`
	Missed              int64 `cbor:"6,keyasint,omitempty"`
	CountsKept          int64 `cbor:"7,keyasint,omitempty"`
	ContinuousRestarted int64 `cbor:"8,keyasint,omitempty"`
}

// Delivery is a notification that has not been sent yet.
type Delivery struct {
	ID          uint64               `cbor:"1,keyasint"`
	Destination workflow.Destination `cbor:"2,keyasint"`
	Occasion    workflow.Occasion    `cbor:"3,keyasint"`
	Workflow    string               `cbor:"4,keyasint"`
	Run         RunID                `cbor:"5,keyasint,omitempty"`
	State       RunState             `cbor:"6,keyasint,omitempty"`
	Text        string               `cbor:"7,keyasint,omitempty"`
	CreatedAt   Time                 `cbor:"8,keyasint"`
	DueAt       Time                 `cbor:"9,keyasint"`
	Attempts    int                  `cbor:"10,keyasint,omitempty"`
	LastError   string               `cbor:"11,keyasint,omitempty"`
	Owner       string               `cbor:"50,keyasint,omitempty" format:"2"`
	Tags        []string             `cbor:"51,keyasint,omitempty" format:"2"`
}

// Totals counts what has happened over the life of the cluster.
type Totals struct {
	RunsCreated int64        `cbor:"1,keyasint"`
	RunsEnded   ByRunState   `cbor:"2,keyasint"`
	Skipped     BySkipReason `cbor:"3,keyasint"`
	// LeasesExpired counts the nodes that were lost.
	LeasesExpired        int64 `cbor:"4,keyasint"`
	NotificationsSent    int64 `cbor:"5,keyasint"`
	NotificationsDropped int64 `cbor:"6,keyasint"`
}

// Change tells watchers that something changed. Seq is the same on every node.
type Change struct {
	Seq  uint64
	Time Time
	Kind ChangeKind
	// Subject is a workflow's path, or a node's id.
	Subject string
	Run     RunID
	Task    string
	// State is the new state, or a word for what happened.
	State string
}

// ChangeKind is the kind of thing that a Change is about.
type ChangeKind uint8

// The kinds.
const (
	ChangeWorkflow ChangeKind = iota
	ChangeSchedule
	ChangeRun
	ChangeTask
	ChangeNode
	ChangeLeader
)

func (k ChangeKind) String() string {
	return nameOf([]string{"workflow", "schedule", "run", "task", "node", "leader"}, k)
}

// Counts is the present size of the state.
type Counts struct {
	Workflows    int
	Schedules    [ScheduleStatuses]int
	Runs         [RunStates]int
	Recoverable  int
	Asking       int
	AwaitingSlot int
	Outbox       int
	HistoryBytes int
	LiveBytes    int
}
