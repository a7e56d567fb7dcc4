package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/state/model"
)

// A cluster may have gone on after a copy of its state was taken. Each counter therefore
// jumps as if the cluster had worked ever since at these rates, which are beyond any that it
// can keep up.
const (
	runsPerMillisecond    = 20
	tokensPerMillisecond  = 200
	changesPerMillisecond = 1_000
	// reseedMargin covers the difference between two machines' clocks.
	reseedMargin = time.Minute

	// mostRuns leaves room for the task in a taskKey, and mostTokens is exact in JSON.
	mostRuns   = 1 << (63 - taskBits)
	mostTokens = 1 << 53
)

// Reseed makes this replica the first state of a new cluster, and returns how many attempts
// it interrupted. The cluster will start in safe mode, with no nodes and an empty outbox, and
// will repeat no run id, fencing token or event number that the old one gave out before now.
//
// It is no log entry, so it must not be called on a replica that is part of a cluster.
func (m *Machine) Reseed(now time.Time) (interrupted int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.state
	gap := uint64(max(model.TimeOf(now)-s.Now, 0)) + uint64(reseedMargin.Milliseconds())
	lastRun := s.LastRun + model.RunID(gap*runsPerMillisecond)
	lastToken := s.LastToken + model.FencingToken(gap*tokensPerMillisecond)
	lastChange := s.LastChange + gap*changesPerMillisecond
	if lastRun >= mostRuns || lastToken >= mostTokens || lastChange >= mostTokens {
		return 0, fmt.Errorf("the state is from %s and this machine's clock says %s, which would use up the ids; set the clock",
			s.Now, model.TimeOf(now))
	}
	s.LastRun, s.LastToken, s.LastDelivery = lastRun, lastToken, s.LastDelivery+gap*tokensPerMillisecond
	s.LastChange, s.recent = lastChange, changeRing{base: lastChange}
	s.Now, s.SafeMode, s.Cold = max(s.Now, model.TimeOf(now)), true, false

	// The old cluster may well have finished these runs, so their end here triggers nothing.
	followers := s.followers
	s.followers = newPairs[string, model.WorkflowID]()
	for _, node := range s.nodes.Values() {
		interrupted += node.SlotsUsed
		s.release(node, model.ServerStopped, 0, "the cluster was restored while this ran on node "+node.ID)
	}
	s.reviewTouched()
	s.followers = followers

	// With no nodes on record the first term is no cold start, so on_start does not fire.
	for _, node := range slices.Clone(s.nodes.Values()) {
		s.nodes.Delete(node.ID)
	}
	for _, d := range s.outbox.Values() {
		s.listDelivery(d, false)
		s.Totals.NotificationsDropped++
	}
	return interrupted, nil
}

// LastEntryAt returns the leader's clock at the last entry.
func (v View) LastEntryAt() time.Time { return v.s.Now.Std() }
