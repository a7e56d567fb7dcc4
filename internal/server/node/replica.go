package node

import (
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/server/digest"
)

// replica gives the state machine the shape that raftnode asks for, and does what must
// happen between one entry and the next.
type replica struct {
	*fsm.Machine
	digests *digest.Recent
}

func (r replica) Apply(index uint64, entry []byte) (any, error) {
	outcomes, err := r.Machine.Apply(index, entry)
	if err != nil {
		return nil, err
	}
	var digestDue bool
	r.Read(func(view fsm.View) {
		calendar.UseZones(view.ParsedZones())
		digestDue = view.DigestDue()
	})
	if digestDue {
		r.digests.Take(index, r.Snapshot)
	}
	return outcomes, nil
}
