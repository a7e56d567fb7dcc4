package command

import "github.com/reprise/reprise/internal/state/model"

// SeeFiles is what a node has found for a workflow's file triggers. It is void unless the
// workflow is still at Revision and Round. The state machine may take only the first of
// New, and the node learns which from its next Watch.
type SeeFiles struct {
	Workflow model.WorkflowID `cbor:"1,keyasint"`
	Revision uint32           `cbor:"2,keyasint"`
	Round    uint32           `cbor:"3,keyasint,omitempty"`
	Node     string           `cbor:"4,keyasint"`
	// New each get a run, unless they have had one.
	New []SeenFile `cbor:"5,keyasint,omitempty"`
	// Old are to be remembered without a run: they are older than the trigger, or of an earlier round.
	Old []model.Mark `cbor:"6,keyasint,omitempty"`
	// Adopt is the stranded runs whose files the node sees.
	Adopt []model.RunID      `cbor:"7,keyasint,omitempty"`
	State model.WatcherState `cbor:"8,keyasint"`
}

// SeenFile is one version of a file.
type SeenFile struct {
	Path string     `cbor:"1,keyasint"`
	Mark model.Mark `cbor:"2,keyasint"`
}

// Webhook is a delivery whose signature a node has checked. A repeated one is a Conflict.
type Webhook struct {
	Workflow string `cbor:"1,keyasint"`
	// Revision is the one that the signature and Params were checked against.
	Revision uint32            `cbor:"2,keyasint"`
	Mark     model.Mark        `cbor:"3,keyasint"`
	Params   map[string]string `cbor:"4,keyasint,omitempty"`
}
