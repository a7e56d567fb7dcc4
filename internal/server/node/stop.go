package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// lastRequests is how long the requests under way may take once the node has stopped working.
	lastRequests = time.Second
	// handoverHeartbeats covers the round trips in which a distant successor is asked and then told to stand.
	handoverHeartbeats = 5
)

// Shutdown hands over leadership, gives the node's tasks the shutdown timeout to finish,
// and closes the node.
func (n *Node) Shutdown() error {
	ctx, cancel := context.WithTimeout(context.Background(), n.config.ShutdownTimeout)
	defer cancel()
	n.stopServing()
	n.executor.Drain(ctx)
	n.sendLastOutput()
	n.stayForOthers(ctx)
	n.withdraw()
	return n.Close()
}

func (n *Node) sendLastOutput() {
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	n.runner.Outputs().Flush(ctx)
}

// withdraw gives up leadership, and lets the requests under way finish.
func (n *Node) withdraw() {
	// This is a second chance, for a node that had no tasks to keep it until the handover was done.
	if leader, _ := n.raft.Leader(); leader == n.config.ID {
		ctx, cancel := context.WithTimeout(context.Background(), max(lastRequests, handoverHeartbeats*n.raft.Timing().Heartbeat))
		defer cancel()
		n.handOver(ctx)
	}
	n.api.Close()
	last, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	_ = n.http.Shutdown(last) // Close cuts off what is left
}

// stayForOthers keeps the quorum alive for nodes that were stopped at the same time and
// still have results to commit.
func (n *Node) stayForOthers(ctx context.Context) {
	// A busy node that had its signal with this one may not have announced its stop yet.
	announcements := time.After(lastRequests)
	for {
		leader, deposed := n.raft.Leader()
		changed, needed := n.machine.Changed(), false
		n.machine.Read(func(view fsm.View) {
			nodes := slices.DeleteFunc(view.Nodes(), func(node *model.Node) bool { return node.Agent != nil })
			staying := 0
			for _, node := range nodes {
				if node.Reachable && !node.Profile.Stopping {
					staying++
				}
			}
			needed = staying <= len(nodes)/2 && slices.ContainsFunc(nodes, func(node *model.Node) bool {
				return node.ID != n.config.ID && node.Reachable &&
					(node.Profile.Stopping || announcements != nil && len(node.Attempts) > 0)
			})
		})
		if !needed {
			return
		}
		var leaderless <-chan time.Time
		if leader == "" {
			leaderless = time.After(lastRequests)
		}
		select {
		case <-changed:
		case <-deposed:
		case <-announcements:
			announcements = nil
		case <-leaderless:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Close stops the node at once, killing its tasks.
func (n *Node) Close() error {
	n.stopWorking()
	n.api.Close()
	err := errors.Join(n.http.Close(), n.runner.Close(), n.raft.Close())
	n.loops.Wait()
	return err
}
