package command

import "github.com/reprise/reprise/internal/state/model"

// Archive moves ended runs out of the state, with the children that only they kept there. A
// recoverable one ceases to be so. Runs that are gone, alive again or kept are passed over.
type Archive struct {
	Runs []model.RunID `cbor:"1,keyasint"`
}

// Archived marks a command that the leader planned with the archive, which the state machine cannot read.
type Archived struct {
	// Batch is the state's last when the leader began. The command is void once another has left.
	Batch uint64 `cbor:"1,keyasint"`
	// Runs return to the state before the command is judged.
	Runs []ArchivedRun `cbor:"2,keyasint,omitempty"`
}

// ArchivedRun is a run that has left the state.
type ArchivedRun struct {
	Run *model.Run `cbor:"1,keyasint"`
	// Revision is left out if an earlier run of the list has it.
	Revision *model.Revision `cbor:"2,keyasint,omitempty"`
}
