package fsm

// rules holds everything that one format decides differently from another. A log must replay
// to the same state for ever, so the row of a released format never changes, and no other
// file asks which format the state has.
type rules struct {
	// refusesCycles makes an apply fail here, and not only on the leader, if it closes a cycle of triggers or children.
	refusesCycles bool
}

var rulesOfFormat = [...]rules{
	1: {},
	2: {
		refusesCycles: true,
	},
}

func (s *state) rules() *rules { return &rulesOfFormat[View{s}.Format()] }

// adoptFormat moves the state to a newer format. What the new rules count differently is counted again here.
func (s *state) adoptFormat(format uint32) {
	s.Format = format
}
