package drill

// The scenarios in which a node must copy the state from the others.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

// usurpWatch is how long a node is given to elect itself: several election timeouts.
const usurpWatch = 4 * time.Second

func freezeDuringSnapshot(ctx context.Context, r *Rig) error {
	if err := r.trial.storeBallast(ctx); err != nil {
		return err
	}
	// Once the follower has the ballast, only a snapshot can bring it again.
	follower := r.others(r.Leader)[r.random.IntN(2)]
	if err := untilAnswered(ctx, follower.ID+" to have the ballast", func(ctx context.Context) error {
		_, err := follower.Client().Workflow(ctx, r.trial.path("ballast"))
		return err
	}); err != nil {
		return err
	}
	follower.Kill()
	if err := r.trial.lengthenLog(ctx, 3*snapshotEntries); err != nil {
		return err
	}
	if err := r.findLeader(ctx); err != nil {
		return err
	}
	r.Begin(ctx, r.Leader)
	sender, err := r.startAndCutInBallast(ctx, follower)
	if err != nil {
		return err
	}
	if sender != r.Leader { // a busy machine can cause an election at any time
		r.Leader, r.held, r.fault.Nodes = sender, nil, []string{sender.ID}
	}
	r.startClock(ctx)
	if err := sender.Freeze(); err != nil {
		return err
	}
	return r.endure(ctx)
}

// startAndCutInBallast starts a node, lets it receive half the ballast, and holds back the
// rest. It returns the node that was sending.
func (r *Rig) startAndCutInBallast(ctx context.Context, n *localcluster.Node) (sender *localcluster.Node, err error) {
	cuts := map[*localcluster.Node]<-chan struct{}{}
	for _, other := range r.others(n) {
		cuts[other] = r.network.CutAfter(other.ID, n.ID, ballastBytes/2)
	}
	if err := n.Start(); err != nil {
		return nil, err
	}
	err = until(ctx, "the state to be on its way to "+n.ID, func(context.Context) bool {
		for other, made := range cuts {
			select {
			case <-made:
				sender = other
			default:
			}
		}
		return sender != nil
	})
	r.network.CallOffCuts()
	return sender, err
}

func replaceNode(ctx context.Context, r *Rig) error {
	old := r.others(r.Leader)[r.random.IntN(2)]
	if err := r.beginAtWork(ctx, old); err != nil {
		return err
	}
	defer old.Kill()
	replacement, err := r.Cluster.Replace(old) // the network cuts the old one off
	if err != nil {
		return err
	}
	if err := replacement.Start(); err != nil {
		return err
	}
	return r.endure(ctx)
}

// wipeFounder does as an operator would: what the node's refusal says, and no more.
func wipeFounder(ctx context.Context, r *Rig) error {
	founder := r.Cluster.Nodes[0]
	r.Begin(ctx, founder)
	founder.Kill()
	if err := errors.Join(os.WriteFile(filepath.Join(founder.DataDir, "raft.db"), []byte(noise(64<<10)), 0o600), founder.Start()); err != nil {
		return err
	}
	if err := until(ctx, founder.ID+" to refuse its damaged folder", func(context.Context) bool { return !founder.Running() }); err != nil {
		return err
	}
	_, advice, found := strings.Cut(founder.LogTail(), "is damaged")
	if !found {
		return fmt.Errorf("%s did not say that its folder is damaged:\n%s", founder.ID, founder.LogTail())
	}
	if strings.Contains(advice, "--join") {
		founder.Flags = append(founder.Flags, "--join")
	}
	if err := errors.Join(wipe(founder), startAndWait(ctx, founder)); err != nil {
		return err
	}
	return r.checkRejoins(ctx, founder)
}

// cutFounderCatchingUp leaves the founder with the part of the log in which it is the only voter.
func cutFounderCatchingUp(ctx context.Context, r *Rig) error {
	founder := r.Cluster.Nodes[0]
	r.Begin(ctx, founder)
	founder.Kill()
	founder.Flags = append(founder.Flags, "--join")
	if err := wipe(founder); err != nil {
		return err
	}
	if _, err := r.startAndCutInBallast(ctx, founder); err != nil {
		return err
	}
	if err := cutOff(true, true)(r, founder); err != nil {
		return err
	}
	return r.checkRejoins(ctx, founder)
}

func wipe(n *localcluster.Node) error { return os.Rename(n.DataDir, n.DataDir+".aside") }

// checkRejoins checks that a wiped node is no cluster of its own. It then makes it lead, so
// that the judge is answered from the state that it copied.
func (r *Rig) checkRejoins(ctx context.Context, n *localcluster.Node) error {
	const pool = "through-the-wiped-node"
	if acceptsPool(ctx, n, pool) {
		other := r.others(n)[0]
		err := untilAnswered(ctx, "a read from "+other.ID, func(ctx context.Context) error {
			_, err := other.Client().Pool(ctx, pool)
			return err
		})
		if client.StatusOf(err) == http.StatusNotFound {
			return breach{judge.LostWrite, fmt.Errorf("there are two leaders: %s acknowledged a write that %s does not have", n.ID, other.ID)}
		} else if err != nil {
			return err
		}
	}
	if err := r.repair(ctx); err != nil {
		return err
	}
	return r.MakeLeader(ctx, n)
}

// acceptsPool reports whether a node acknowledges a write within usurpWatch.
func acceptsPool(ctx context.Context, n *localcluster.Node, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, usurpWatch)
	defer cancel()
	return untilAnswered(ctx, "a write", func(ctx context.Context) error {
		_, err := n.Client().PutPool(ctx, workflow.Pool{Name: name, Limit: 1})
		return err
	}) == nil
}
