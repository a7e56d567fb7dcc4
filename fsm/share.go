package fsm

import (
	"fmt"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// This file bounds the live runs, and what one workflow may take of the cluster.

// level is where a live run stands in its family.
type level struct {
	// owner is the workflow of the run at the top, whose share the whole family uses.
	owner model.WorkflowID
	depth int
}

func (l level) below() level { return level{l.owner, l.depth + 1} }

// shares is what the live runs hold.
type shares struct {
	liveRuns, liveBytes int
	bytesOf             map[model.WorkflowID]int
	// childBytes has a sum for each depth, so that callers never fill the room that their children need.
	childBytes map[level]int
	attemptsOf map[ownerOnNode]int
}

// ownerOnNode is one owner on one node, with or without a slot.
type ownerOnNode struct {
	owner model.WorkflowID
	node  string
	slot  bool
}

func newShares() shares {
	return shares{bytesOf: map[model.WorkflowID]int{}, childBytes: map[level]int{}, attemptsOf: map[ownerOnNode]int{}}
}

// listShare counts a run that has come alive, or releases one that has ended.
func (s *state) listShare(r *runRecord, present bool) {
	s.liveRuns += sign(present)
	if !present {
		s.charge(r.level, -r.bytes)
		r.level = level{}
		return
	}
	r.level = level{owner: r.Workflow}
	if parent, found := s.runs.Get(r.Parent); found && !parent.State.Ended() {
		r.level = parent.level.below()
	}
	s.charge(r.level, r.bytes)
}

func (s *state) charge(l level, bytes int) {
	s.liveBytes += bytes
	add(s.bytesOf, l.owner, bytes)
	if l.depth > 0 {
		add(s.childBytes, l, bytes)
	}
}

// resize records that r has grown or shrunk. If it has grown past the bounds, its review stops it.
func (s *state) resize(r *runRecord, bytes int) {
	r.bytes += bytes
	if r.level.owner == 0 {
		return // it is charged as a whole when it comes alive
	}
	s.charge(r.level, bytes)
	if bytes > 0 && !s.mayGrow(r.level.owner, 0, 0) {
		r.overgrown = true
		s.touch(r)
	}
}

// mayGrow reports whether an owner's live runs may grow by own bytes, and the cluster's by all.
func (s *state) mayGrow(owner model.WorkflowID, own, all int) bool {
	return !s.rules().boundsLiveBytes ||
		s.bytesOf[owner]+own <= limits.WorkflowMostBytes && s.liveBytes+all <= limits.LiveMostBytes
}

func (s *state) describeExcess(owner model.WorkflowID) string {
	return fmt.Sprintf("the live runs of %s and their children may hold %d MiB, and those of the cluster %d MiB",
		View{s}.WorkflowByID(owner).Path, limits.WorkflowMostBytes>>20, limits.LiveMostBytes>>20)
}

func (s *state) clusterFull() bool {
	return s.liveRuns+s.endings.Len() >= limits.LiveRuns || s.rules().boundsLiveBytes && s.liveBytes >= limits.LiveBytes
}

// backlogFull reports whether there is no room for another run of w.
func (s *state) backlogFull(w model.WorkflowID) bool {
	if !s.rules().boundsLiveBytes {
		return s.clusterFull() || s.readyTasks >= limits.TasksAwaitingSlot
	}
	return s.clusterFull() || s.bytesOf[w] >= limits.WorkflowLiveBytes
}

func (s *state) backlogRefusal(w *model.Workflow) command.Outcome {
	why := fmt.Sprintf("the live runs of %s hold %d MiB", w.Path, limits.WorkflowLiveBytes>>20)
	switch {
	case !s.rules().boundsLiveBytes:
		why = fmt.Sprintf("%d tasks waiting for a slot, or %d live runs", limits.TasksAwaitingSlot, limits.LiveRuns)
	case s.clusterFull():
		why = fmt.Sprintf("%d live runs, or %d MiB of them", limits.LiveRuns, limits.LiveBytes>>20)
	}
	return command.Refuse(command.Full, "the backlog is full (%s); try again later", why)
}

// levelFull reports whether there is no room for another child. Each depth has half the room of the one above.
func (s *state) levelFull(l level) bool {
	return s.childBytes[l] >= max(limits.ChildLiveBytes>>(l.depth-1), limits.LeastChildLiveBytes)
}

// hasItsShare reports whether the node's remaining slots, or waits for files, are for other workflows than owner.
func (s *state) hasItsShare(owner model.WorkflowID, node *model.Node, slot bool) bool {
	share := limits.FileWaits
	if slot {
		share = node.Profile.Slots - (node.Profile.Slots+limits.SlotsPerReserved/2)/limits.SlotsPerReserved
	}
	return s.rules().sharesNodes && s.attemptsOf[ownerOnNode{owner, node.ID, slot}] >= share
}
