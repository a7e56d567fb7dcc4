package raftnode

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/sleep"
)

// watch notices what no event announces: a peer that fell silent, and a disk that hangs.
func (n *Node) watch() {
	n.loops.Go(n.watchFreeSpace)
	for sleep.AtMost(n.ctx, n.untilTickAfter(time.Now()), nil) {
		for _, l := range n.leading().allLinks() {
			if _, isMember := n.serverOf(l.peer); isMember {
				l.review()
			}
		}
		n.checkDiskProgress()
	}
}

// checkDiskProgress halts a node whose write stays stuck. It looks twice, because a process
// that was frozen in the middle of a write also finds that write old when it thaws.
func (n *Node) checkDiskProgress() {
	logs, timing := n.folder.logs, n.cfg.Timing
	stalled := logs.stalledFor()
	if stalled > timing.diskSlow() {
		n.throttled.warn("a write to the log is stalled", "file", logs.path, "for", stalled)
		n.resign()
	}
	if stalled > timing.diskHung() && sleep.AtMost(n.ctx, timing.diskSlow(), nil) && logs.stalledFor() > stalled {
		n.fail(fmt.Errorf("the disk hangs: a write to %s has not ended after %s", logs.path, stalled.Round(time.Second)))
	}
}

// resign ends the term without Raft's main loop, which is stuck on the disk while heartbeats keep the node the leader.
// The links fall silent, so the others elect, and Raft steps down for lack of contact when it runs again.
func (n *Node) resign() {
	if lead := n.leading(); lead != nil && len(votersOf(n.servers())) > 1 {
		lead.leave()
		n.leader.forget(n.cfg.ID)
		n.contactChanged.raise()
	}
}

// watchFreeSpace has a goroutine of its own because asking a hung disk can hang.
func (n *Node) watchFreeSpace() {
	for sleep.AtMost(n.ctx, n.untilTickAfter(time.Now().Add(n.cfg.Timing.quickRPC())), nil) {
		if err := n.folder.keepRoom(n.cfg.disk.reserveBytes); err != nil {
			n.fail(err)
		}
	}
}

// refusals is an unbroken run of proposals that Raft turned down because of a handover.
type refusals struct {
	mu          sync.Mutex
	first, last time.Time
}

// noteRefusal halts a node on which Raft never finished a handover: it would refuse every write of every later term.
func (n *Node) noteRefusal(err error) {
	r, now := &n.refusals, time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		r.last = time.Time{}
		return
	}
	if now.Sub(r.last) > n.cfg.Timing.quickRPC() {
		r.first = now
	}
	r.last = now
	if now.Sub(r.first) > n.cfg.Timing.stuck() {
		n.fail(errors.New("a handover of leadership is stuck: restart the node"))
	}
}
