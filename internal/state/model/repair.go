package model

// Repair is something that an operator did to a task. It never changes.
type Repair struct {
	Action  RepairAction `cbor:"1,keyasint,omitempty"`
	At      Time         `cbor:"2,keyasint"`
	By      string       `cbor:"3,keyasint,omitempty"`
	Comment string       `cbor:"4,keyasint,omitempty"`
}

// RepairAction is what an operator can do to one task.
type RepairAction uint8

// The actions.
const (
	RepairSucceed RepairAction = iota
	RepairSkip
	RepairRetry
	RepairKill
	RepairHold
	RepairRelease
	RepairActions
)

func (a RepairAction) String() string {
	return nameOf([]string{"succeed", "skip", "retry", "kill", "hold", "release"}, a)
}

// Instruction is what an operator wants done with a task in place of starting it.
type Instruction uint8

// The instructions.
const (
	NoInstruction Instruction = iota
	ToHold
	ToSkip
)

// Killed reports whether an operator has killed the attempt that is open.
func (t *Task) Killed() bool {
	last := t.Last()
	return last != nil && last.Killed && last.EndedAt == 0
}
