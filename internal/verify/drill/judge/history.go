// Package judge decides whether a cluster kept its promises.
//
// It imports nothing of the product, so that it cannot share a mistake with it. What was
// due comes from its own arithmetic and what ran from the witness. The cluster's records
// are only claims, which must agree with both.
package judge

import (
	"slices"
	"time"
)

// History is everything that is known about one drill.
type History struct {
	// Horizon ends the period that is judged. Schedules without a count go on past it.
	Horizon    time.Time
	Workflows  []Workflow
	Executions []Execution
	Writes     []Write
	Arrivals   []Arrival
	Deliveries []Arrival
	// Outages are periods in which no node can have led.
	Outages []Period
	// Punctual are periods in which nothing excuses a missed occurrence.
	Punctual []Period
	// Unbroken are periods in which nothing excuses the loss of a lease, or any other
	// interruption of a command.
	Unbroken []Period
	// Differing holds, by node, when the cluster first said that its state was not the others'.
	Differing map[string]time.Time
	// DisksIntact says that no fault took anything from a disk, which could excuse a loss of output.
	DisksIntact bool
	// Healed is when the last fault was repaired.
	Healed time.Time
}

// Period is a stretch of the drill's own clock.
type Period struct{ From, To time.Time }

// touches reports whether any of the periods has a moment between from and to.
func touches(periods []Period, from, to time.Time) bool {
	return slices.ContainsFunc(periods, func(p Period) bool { return !from.After(p.To) && !to.Before(p.From) })
}

// Kind is the way in which a workflow is started.
type Kind int

// The kinds. A cron schedule is Repeating: the drill uses only those that fire evenly.
const (
	OnDemand Kind = iota
	Once
	Repeating
	Continuous
	EachFile
	EachDelivery
)

// MissedPolicy is what a schedule does about occurrences that fell due with no leader.
type MissedPolicy string

// The policies, as a workflow file spells them.
const (
	SkipMissed MissedPolicy = "skip"
	RunLatest  MissedPolicy = "latest"
	RunAll     MissedPolicy = "all"
)

// Spec is what the drill asked for.
type Spec struct {
	Name string
	Kind Kind
	// First is the first occurrence, and Interval the gap between two, which is under the grace.
	First    time.Time
	Interval time.Duration
	// Times is the repeat count, or zero.
	Times  int
	Missed MissedPolicy
	// Exclusive says that a run may not begin while another is alive.
	Exclusive bool
	// Pooled says that runs may be alive together, and that all their tasks share a pool of one.
	Pooled bool
	// Keeps says that the first task keeps a file, without which the others fail.
	Keeps bool
	// Tasks run one after another.
	Tasks []string
	// Items are those of a fan-out that the first of Tasks needs. They may run side by side.
	Items []string
	// Needs holds the workflows that must first succeed for a run's date. With Gathers, their success starts the run.
	Needs   []string
	Gathers bool
	// Stored is when the cluster certainly had the definition. Nothing earlier is owed.
	Stored time.Time
}

// Workflow is a Spec and what the cluster says became of it.
type Workflow struct {
	Spec
	// Gone says that the cluster does not know the workflow.
	Gone     bool
	Finished bool
	RunsMade int
	Runs     []Run
	Skips    []Skip
	// Copies holds, by node and run, the states that each node gave after Runs was read.
	Copies map[string]map[string]string
}

// Run is the cluster's record of a run.
type Run struct {
	ID          string
	Date        string
	ScheduledAt time.Time
	State       string
	Ended       bool
	CatchUp     bool
	// Serial is that of the Write or the delivery that started it, or zero.
	Serial int
	// File is the one that it was made for, if any.
	File string
	// KeptFile and Output are what the cluster gives of the first task of a workflow that Keeps, or why it cannot.
	KeptFile, Output string
	// Successes holds, by task, the fencing token of the first attempt that succeeded.
	Successes map[string]uint64
}

// Skip is the cluster's record of consecutive occurrences that did not run.
type Skip struct {
	First, Last time.Time
	Count       int
	Reason      string
}

// Execution is one start of a task, as the task itself reported it.
type Execution struct {
	Workflow, Run, Task, Node, Key string
	Attempt                        int
	Token                          uint64
	ScheduledAt                    time.Time
	Date                           string
	// Started is when the witness first heard of it, and AliveAt the last moment at which
	// it was certainly alive. Both are on the witness's clock.
	Started, AliveAt time.Time
	// Finished says that it did all its work.
	Finished bool
}

// Write is a request to start a run.
type Write struct {
	Workflow string
	Serial   int
	Sent     time.Time
	// Acknowledged is zero, and Run empty, if no answer came.
	Acknowledged time.Time
	Run          string
}
