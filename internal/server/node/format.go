package node

import (
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/raftnode"
)

const formatPoll = 250 * time.Millisecond

// reportedFormat is the newest format to which this node lets the cluster go.
func (c *Config) reportedFormat() uint32 {
	if c.HoldFormat {
		return command.FirstFormat
	}
	return command.Format
}

// raiseFormat is the leader's duty: it raises the cluster's format once every member is ready.
func (n *Node) raiseFormat(ctx context.Context) {
	for {
		raise := &command.RaiseFormat{To: command.Format, Members: n.memberIDs()}
		var raised, ready bool
		n.machine.Read(func(view fsm.View) {
			raised, ready = view.Format() == raise.To, len(view.NotReadyFor(raise.To, raise.Members)) == 0
		})
		if raised {
			return
		}
		if ready {
			if outcomes, err := n.proposer.Propose(ctx, command.Command{RaiseFormat: raise}); err == nil && outcomes[0].Code == command.OK {
				n.logger.Info("the cluster's format is raised; older builds can no longer join it", "format", raise.To)
			}
		}
		if sleep.For(ctx, formatPoll) != nil {
			return
		}
	}
}

func (n *Node) memberIDs() (ids []string) {
	for _, member := range n.raft.Members() {
		ids = append(ids, member.ID)
	}
	return ids
}

// shutOutOlderBuilds marks the data folder and the peers' port once the state has the newest format.
func (n *Node) shutOutOlderBuilds(ctx context.Context) {
	if !n.awaitState(ctx, func(view fsm.View) bool { return view.Format() == command.Format }) {
		return
	}
	if err := n.raft.RequireFormat(command.Format); err != nil && !errors.Is(err, raftnode.ErrClosed) {
		n.logger.Error("the data folder could not be marked with its format; an older build would start, and then halt", "error", err)
	}
}
