package command

import (
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Fire settles a schedule's occurrences after From and up to Cursor. It is void
// unless the schedule is still at Epoch and From.
type Fire struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Epoch    uint64           `cbor:"2,keyasint"`
	From     model.Time       `cbor:"3,keyasint"`
	Cursor   model.Time       `cbor:"4,keyasint"`
	Due      model.Time       `cbor:"5,keyasint,omitempty"`
	Steps    []Step           `cbor:"6,keyasint,omitempty"`
}

// Step is the fate of consecutive occurrences.
type Step struct {
	Action Action     `cbor:"1,keyasint,omitempty"`
	First  model.Time `cbor:"2,keyasint"`
	// Last and Count are set for ActionOwe and ActionSkip, and Reason for ActionSkip.
	Last   model.Time       `cbor:"3,keyasint,omitempty"`
	Count  int64            `cbor:"4,keyasint,omitempty"`
	Reason model.SkipReason `cbor:"5,keyasint,omitempty"`
	// Day is set for a run.
	Day model.Day `cbor:"60,keyasint,omitzero" format:"2"`
}

// Action is what a Step does.
type Action uint8

// The actions.
const (
	ActionRun     Action = iota // make a run, if the overlap rule allows
	ActionRunLate               // the same, for one that fell due while no leader watched
	ActionOwe                   // run them when their turn comes
	ActionSkip                  // record them
)

// CatchUp runs the first occurrences of a span, as many as may start now.
type CatchUp struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Span     uint64           `cbor:"2,keyasint"`
	// Times begins with the span's First. The last is run only if it ends the span;
	// otherwise it tells where the span goes on.
	Times []model.Time `cbor:"3,keyasint"`
	// Days is parallel to Times, or empty.
	Days []model.Day `cbor:"60,keyasint,omitempty" format:"2"`
}

// Apply stores definitions, all or none.
type Apply struct {
	Workflows []Put                `cbor:"1,keyasint,omitempty"`
	Calendars []*workflow.Calendar `cbor:"2,keyasint,omitempty"`
	Pools     []*workflow.Pool     `cbor:"3,keyasint,omitempty"`
	// Place, if set, makes this the last part of a large apply. It is void unless those before it are staged.
	Place   *Place      `cbor:"4,keyasint,omitempty" format:"2"`
	Folders []PutFolder `cbor:"110,keyasint,omitempty" format:"2"`
	Prune   *Prune      `cbor:"111,keyasint,omitempty" format:"2"`
}

// Stage holds a part of a large apply in the state, where it has no effect until the last part comes.
type Stage struct {
	Place     Place `cbor:"1,keyasint"`
	Documents Apply `cbor:"2,keyasint"`
}

// Place tells which part of which large apply a command is, counting from zero.
type Place struct {
	// Hash is that of the whole apply.
	Hash uint64 `cbor:"1,keyasint"`
	Part int    `cbor:"2,keyasint,omitempty"`
}

// Put is one new or changed workflow in an Apply.
type Put struct {
	Definition *workflow.Workflow `cbor:"1,keyasint"`
	// Replaces is the revision that it was compared with, or zero if it is new.
	Replaces     uint32 `cbor:"2,keyasint,omitempty"`
	TasksChanged bool   `cbor:"3,keyasint,omitempty"`
	// Timing is nil if the next time does not move.
	Timing *Timing `cbor:"4,keyasint,omitempty"`
	// Paused applies to a new workflow.
	Paused bool `cbor:"5,keyasint,omitempty"`
	// Note says how the revision came about, if not by an edit of the workflow.
	Note string `cbor:"110,keyasint,omitempty" format:"2"`
	// Source is the workflow as it was written, if that differs from Definition.
	Source *workflow.Workflow `cbor:"111,keyasint,omitempty" format:"2"`
	// FolderVersion is the version that its folder had when Definition was made, before this apply.
	FolderVersion uint64 `cbor:"112,keyasint,omitempty" format:"2"`
}

// Timing moves a schedule to a new position.
type Timing struct {
	// Closing settles what was due before the move.
	Closing *Fire      `cbor:"1,keyasint,omitempty"`
	Anchor  model.Time `cbor:"2,keyasint"`
	Cursor  model.Time `cbor:"3,keyasint"`
	Due     model.Time `cbor:"4,keyasint,omitempty"`
	// Afresh clears the count.
	Afresh bool `cbor:"5,keyasint,omitempty"`
	// At is a new at, the only occurrence that may lie behind the cursor and still run.
	At model.Time `cbor:"6,keyasint,omitempty"`
	// Ran says that the archive holds a run for At.
	Ran   bool   `cbor:"70,keyasint,omitempty" format:"2"`
	Today *Today `cbor:"60,keyasint,omitempty" format:"2"`
}

// Delete removes one workflow, calendar or pool.
type Delete struct {
	Workflow string `cbor:"1,keyasint,omitempty"`
	Calendar string `cbor:"2,keyasint,omitempty"`
	Pool     string `cbor:"3,keyasint,omitempty"`
}

// Pause stops a schedule from firing.
type Pause struct {
	Workflow string `cbor:"1,keyasint"`
}

// Resume ends a pause or a hold. The planner records what fell inside it.
type Resume struct {
	Workflow string `cbor:"1,keyasint"`
}

// Reset forgets a schedule's count and starts it from its next time. It is also the
// repair for a cursor that a wrong clock has pushed into the future.
type Reset struct {
	Workflow string `cbor:"1,keyasint"`
	Epoch    uint64 `cbor:"2,keyasint"`
	Timing   Timing `cbor:"3,keyasint"`
}

// Backfill queues past occurrences.
type Backfill struct {
	Workflow string       `cbor:"1,keyasint"`
	Spans    []model.Span `cbor:"2,keyasint"`
}

// StoreZones gives the cluster the rules of time zones.
type StoreZones struct {
	Zones []model.Zone `cbor:"1,keyasint,omitempty"`
	// Replace is an operator's order. Without it, the rules that a zone already has stay.
	Replace bool `cbor:"2,keyasint,omitempty"`
}
