package model

import (
	"maps"
	"slices"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// WorkflowID identifies a workflow for as long as the cluster holds any trace of it.
type WorkflowID uint64

// Workflow is a definition together with the state of its schedule.
type Workflow struct {
	ID       WorkflowID `cbor:"1,keyasint"`
	Revision *Revision  `cbor:"2,keyasint"`
	Schedule Schedule   `cbor:"3,keyasint"`
	// Deleted marks a workflow that is kept only for its runs. If it is applied
	// again, runs that are still alive count for its overlap rule.
	Deleted bool                     `cbor:"4,keyasint,omitempty"`
	Saved   map[string]SavedVariable `cbor:"5,keyasint,omitempty"`
	Dates   *Dates                   `cbor:"60,keyasint,omitempty" format:"2"`
	// TimesSince is when the workflow got its times. Those before are owed only if someone asks for them.
	TimesSince Time `cbor:"61,keyasint,omitempty" format:"2"`
	// ArchivedUntil is when the last of its archived runs expires.
	ArchivedUntil Time `cbor:"70,keyasint,omitempty"`
	// Arrivals is nil until the workflow has had a file trigger or a delivery.
	Arrivals *Arrivals `cbor:"100,keyasint,omitempty" format:"2"`
	// Deadlines is nil unless the definition has some.
	Deadlines *DeadlineState `cbor:"71,keyasint,omitempty"`
	// Results is nil until a run has ended.
	Results *Results `cbor:"145,keyasint,omitempty" format:"2"`
	// Took is empty or parallel to the tasks of the revision. It is replaced, never changed.
	Took []Durations `cbor:"72,keyasint,omitempty"`

	Path string `cbor:"-"`
	// Active and Queued are the live runs that have and have not begun, oldest first.
	Active    []RunID `cbor:"-"`
	Queued    []RunID `cbor:"-"`
	EndedRuns int     `cbor:"-"`
}

// Definition returns the current definition, which must not be changed.
func (w *Workflow) Definition() *workflow.Workflow { return w.Revision.Definition }

// Rules returns the schedule's keys, with every default for a workflow that has none.
func (w *Workflow) Rules() *workflow.Schedule {
	if rules := w.Definition().Schedule; rules != nil {
		return rules
	}
	return &onDemand
}

var onDemand workflow.Schedule

// HistoryRuns returns how many ended runs the workflow keeps.
func (w *Workflow) HistoryRuns() int {
	if h := w.Definition().History; h != nil && h.Runs > 0 {
		return h.Runs
	}
	return limits.DefaultHistoryRuns
}

// Remaining returns how many more runs the schedule may promise, and whether it has a limit.
func (w *Workflow) Remaining() (runs int64, limited bool) {
	times := int64(w.Rules().Times)
	if times == 0 {
		return 0, false
	}
	runs = times - w.Schedule.Made
	for _, span := range w.Schedule.Owed {
		if !span.Backfill {
			runs -= span.Count
		}
	}
	return max(runs, 0), true
}

// Spent reports whether no further occurrence can become a run.
func (w *Workflow) Spent() bool {
	remaining, limited := w.Remaining()
	return w.Schedule.Due == 0 || limited && remaining == 0
}

// Status sums up the schedule in one word.
func (w *Workflow) Status() ScheduleStatus {
	switch {
	case w.Schedule.Paused && w.Schedule.HeldBy != 0:
		return ScheduleHeld
	case w.Schedule.Paused:
		return SchedulePaused
	case w.Rules().Kind() == workflow.OnDemand:
		return ScheduleOnDemand
	case w.Spent() && !slices.ContainsFunc(w.Schedule.Owed, func(s Span) bool { return !s.Backfill }):
		return ScheduleFinished
	}
	return ScheduleActive
}

// Clone returns a copy that can be changed while a snapshot still reads w.
func (w *Workflow) Clone() Workflow {
	c := *w
	c.Saved, c.Dates = maps.Clone(w.Saved), w.Dates.Clone()
	c.Schedule.Skipped = slices.Clone(w.Schedule.Skipped)
	c.Schedule.Owed = slices.Clone(w.Schedule.Owed)
	return c
}

// SavedVariable is the value that a successful run left for later ones.
type SavedVariable struct {
	Value string `cbor:"1,keyasint"`
	// ScheduledAt is that of the run that saved it; a run for an earlier time cannot replace it.
	ScheduledAt Time  `cbor:"2,keyasint"`
	Run         RunID `cbor:"3,keyasint"`
}

// ScheduleStatus is what a schedule is doing.
type ScheduleStatus uint8

// The statuses.
const (
	ScheduleOnDemand ScheduleStatus = iota
	ScheduleActive
	SchedulePaused
	ScheduleHeld
	ScheduleFinished
	ScheduleStatuses
)

func (s ScheduleStatus) String() string {
	return nameOf([]string{"on_demand", "active", "paused", "held", "finished"}, s)
}

// Schedule is how far a workflow has come through its occurrences.
type Schedule struct {
	// Epoch grows with every edit, pause, resume and reset, voiding older plans.
	Epoch uint64 `cbor:"1,keyasint"`
	// Anchor is when the timing was applied; intervals without a start count from it.
	Anchor Time `cbor:"2,keyasint"`
	// Cursor is the truth: every occurrence up to it has been run, recorded or owed.
	Cursor Time `cbor:"3,keyasint"`
	// Due is when the planner should look next. Zero means never.
	Due  Time  `cbor:"4,keyasint,omitempty"`
	Made int64 `cbor:"5,keyasint,omitempty"`

	Paused    bool  `cbor:"6,keyasint,omitempty"`
	HeldBy    RunID `cbor:"7,keyasint,omitempty"`
	ResumedAt Time  `cbor:"8,keyasint,omitempty"`

	// Skipped holds the newest records, oldest first. The last may still grow while SkipOpen.
	Skipped  []Skip `cbor:"9,keyasint,omitempty"`
	SkipOpen bool   `cbor:"10,keyasint,omitempty"`
	Owed     []Span `cbor:"11,keyasint,omitempty"`

	// Failures counts the failed runs in a row of a continuous workflow.
	Failures int32 `cbor:"12,keyasint,omitempty"`
	// Interrupted says that a crash or a lost node ended a continuous workflow's last run.
	Interrupted bool `cbor:"13,keyasint,omitempty"`
	// MissedAt is when an occurrence was last recorded as missed or overlapping.
	MissedAt Time `cbor:"14,keyasint,omitempty"`
	// RewoundFrom is where the cursor stood before an at in the past took it back.
	RewoundFrom Time `cbor:"15,keyasint,omitempty"`
}

// Furthest returns the latest time that may have had a run.
func (s *Schedule) Furthest() Time { return max(s.Cursor, s.RewoundFrom) }

// Skip records consecutive occurrences that did not run.
type Skip struct {
	First  Time       `cbor:"1,keyasint"`
	Last   Time       `cbor:"2,keyasint"`
	Count  int64      `cbor:"3,keyasint"`
	Reason SkipReason `cbor:"4,keyasint"`
}

// SkipReason says why occurrences did not run.
type SkipReason uint8

// The reasons.
const (
	SkipMissed SkipReason = iota
	SkipOverlap
	SkipExcluded
	SkipPaused
	SkipReasons
)

func (r SkipReason) String() string {
	return nameOf([]string{"missed", "overlap", "excluded", "paused"}, r)
}

// Span is consecutive occurrences that wait their turn to run.
type Span struct {
	First Time  `cbor:"1,keyasint"`
	Last  Time  `cbor:"2,keyasint"`
	Count int64 `cbor:"3,keyasint"`
	// Timing and Anchor give the occurrences, so that a later edit cannot lose them.
	Timing   *workflow.Schedule `cbor:"4,keyasint"`
	Anchor   Time               `cbor:"5,keyasint"`
	Backfill bool               `cbor:"6,keyasint,omitempty"`
	// Force runs a backfill's occurrences even where history shows a run.
	Force bool   `cbor:"7,keyasint,omitempty"`
	ID    uint64 `cbor:"8,keyasint,omitempty"`
	// Covered holds, in order, the occurrences that needed no run when the backfill was asked for,
	// or whose success has been archived since. The state may lack their runs when their turn comes.
	Covered []Time `cbor:"9,keyasint,omitempty" format:"2"`
	// HeldBy is the run whose failure stopped the backfill.
	HeldBy RunID `cbor:"10,keyasint,omitempty" format:"2"`
	// Workdays is the calendar as it was then, if the occurrences move with it.
	Workdays *workflow.Calendar `cbor:"70,keyasint,omitempty" format:"2"`
	// Params and NoTriggers are for each run of a backfill.
	Params     map[string]string `cbor:"60,keyasint,omitempty" format:"2"`
	NoTriggers bool              `cbor:"61,keyasint,omitempty" format:"2"`
	Rerun      *Rerun            `cbor:"62,keyasint,omitempty" format:"2"`
}

// ToRun returns how many of the span's occurrences are still to run.
func (s *Span) ToRun() int64 {
	passed, _ := slices.BinarySearch(s.Covered, s.First)
	return max(s.Count-int64(len(s.Covered)-passed), 0)
}

// GoesOn reports whether an owed span runs when its turn comes. A pause holds
// catch-up back, but not a backfill, which an operator asked for.
func (s *Schedule) GoesOn(span Span) bool {
	return span.HeldBy == 0 && (span.Backfill || !s.Paused) && (span.Rerun == nil || len(span.Rerun.After) == 0)
}
