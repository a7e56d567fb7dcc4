package command

import "github.com/reprise/reprise/internal/state/model"

// Repair is an operator's action on one task, or on one item.
type Repair struct {
	Run     model.RunID        `cbor:"1,keyasint"`
	Task    string             `cbor:"2,keyasint"`
	Action  model.RepairAction `cbor:"3,keyasint,omitempty"`
	Comment string             `cbor:"4,keyasint,omitempty"`
	// Outputs are those of a task that is to count as succeeded.
	Outputs map[string]string `cbor:"5,keyasint,omitempty"`
}
