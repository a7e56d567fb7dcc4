package command

import "github.com/reprise/reprise/internal/state/model"

// CheckDeadlines judges a workflow's deadlines after From and up to Through. It is
// void unless the schedule is still at Epoch, and its deadlines at From.
type CheckDeadlines struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Epoch    uint64           `cbor:"2,keyasint"`
	From     model.Time       `cbor:"3,keyasint"`
	Through  model.Time       `cbor:"4,keyasint"`
	Due      model.Time       `cbor:"5,keyasint,omitempty"`
	Missed   []Notice         `cbor:"6,keyasint,omitempty"`
}

// AtRisk warns that a finish_by is expected to be missed. It is void unless the
// schedule is still at Epoch, and that deadline lies ahead and has had no warning.
type AtRisk struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Epoch    uint64           `cbor:"2,keyasint"`
	Deadline model.Time       `cbor:"3,keyasint"`
	Notice   Notice           `cbor:"4,keyasint"`
}

// Notice is what to say of a deadline, and the run that it concerns, if there is one.
type Notice struct {
	Text  string         `cbor:"1,keyasint"`
	Run   model.RunID    `cbor:"2,keyasint,omitempty"`
	State model.RunState `cbor:"3,keyasint,omitempty"`
}
