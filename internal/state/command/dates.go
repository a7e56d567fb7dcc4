package command

import (
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
)

// NotDue is the leader's finding that a workflow owes nothing on a date. It is void unless the schedule is still at Epoch.
type NotDue struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Epoch    uint64           `cbor:"2,keyasint"`
}

// Gather starts the one run of a trigger all, if each of its workflows has succeeded for the date or is not due.
type Gather struct {
	For    model.WorkflowDate `cbor:"1,keyasint"`
	NotDue []NotDue           `cbor:"2,keyasint,omitempty"`
	// Lacks is a workflow that is due and has not succeeded, at which the leader stopped looking.
	Lacks model.WorkflowID `cbor:"3,keyasint,omitempty"`
}

// Today tells a move of a schedule about the date on which it happens.
type Today struct {
	Date  calendar.Date `cbor:"1,keyasint"`
	Began model.Time    `cbor:"2,keyasint"`
	// Over says that the date has no occurrence left.
	Over bool `cbor:"3,keyasint,omitempty"`
}

// Rerun does a date again, in one workflow or in several.
type Rerun struct {
	Steps []RerunStep `cbor:"1,keyasint"`
}

// RerunStep is one date of one workflow. With neither Spans nor Keeps, a trigger is yet to start its run.
type RerunStep struct {
	For model.WorkflowDate `cbor:"1,keyasint"`
	// Epoch is the schedule's when the step was planned.
	Epoch uint64 `cbor:"2,keyasint"`
	// After holds the steps that must succeed first.
	After []model.WorkflowDate `cbor:"3,keyasint,omitempty"`
	Spans []model.Span         `cbor:"4,keyasint,omitempty"`
	// Keeps holds the live runs that still wait for all of After, and so need no repeat.
	Keeps []model.RunID `cbor:"5,keyasint,omitempty"`
}

// CancelBackfill drops the backfills and reruns of a workflow that have not become runs.
type CancelBackfill struct {
	Workflow string `cbor:"1,keyasint"`
}

// SetVariables replaces saved values of persistent variables.
type SetVariables struct {
	Workflow string `cbor:"1,keyasint"`
	// Revision is the one that Values were checked against.
	Revision uint32            `cbor:"2,keyasint"`
	Values   map[string]string `cbor:"3,keyasint"`
}

// FitDates takes from c the dates that a planner adds unasked, if the format has no place for them.
func (c *Command) FitDates(format uint32) {
	if format > FirstFormat {
		return
	}
	switch {
	case c.Fire != nil:
		c.Fire.dropDates()
	case c.CatchUp != nil:
		c.CatchUp.Days = nil
	case c.Start != nil && !c.Start.ForDate:
		c.Start.Day = model.Day{}
	case c.Reset != nil:
		c.Reset.Timing.dropDates()
	case c.Apply != nil:
		for _, put := range c.Apply.Workflows {
			put.Timing.dropDates()
		}
	}
}

func (f *Fire) dropDates() {
	for i := range f.Steps {
		f.Steps[i].Day = model.Day{}
	}
}

func (t *Timing) dropDates() {
	if t == nil {
		return
	}
	if t.Today = nil; t.Closing != nil {
		t.Closing.dropDates()
	}
}
