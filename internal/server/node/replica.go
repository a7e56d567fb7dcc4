package node

import (
	"context"
	"io"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/server/digest"
	"github.com/reprise/reprise/internal/store/history"
)

// replica gives the state machine the shape that raftnode asks for, and does what must
// happen between one entry and the next.
type replica struct {
	*fsm.Machine
	digests *digest.Recent
	history *history.History
	runLog  *runLog
	// working ends the wait of a snapshot for the archive.
	working context.Context
}

func (r replica) Apply(index uint64, entry []byte) (any, error) {
	outcomes, err := r.Machine.Apply(index, entry)
	if err != nil {
		return nil, err
	}
	var digestDue bool
	r.Read(func(view fsm.View) {
		calendar.UseZones(view.ParsedZones())
		r.history.Follow(view)
		r.runLog.add(index, view.JustEnded())
		digestDue = view.DigestDue()
	})
	if digestDue {
		r.digests.Take(index, r.Machine.Snapshot)
	}
	return outcomes, nil
}

func (r replica) Snapshot() io.WriterTo { return r.history.Snapshot(r.working) }

func (r replica) Restore(snapshot io.Reader) error {
	defer r.Read(r.history.Follow)
	return r.Machine.Restore(snapshot)
}
