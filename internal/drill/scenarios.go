package drill

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/localcluster"
)

// Scenario is a kind of fault.
type Scenario struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Inject causes the fault and returns when it should end. The rig then heals the network,
	// and thaws or starts every node.
	Inject func(context.Context, *Rig) error `json:"-"`
}

// RandomName is that of the mix.
const RandomName = "random"

// Scenarios returns every kind of fault, and last the mix of them.
func Scenarios() []Scenario {
	return append(singleFaults(), Scenario{RandomName, "A seeded mix of the others, each repaired at a random moment", injectRandom})
}

func singleFaults() []Scenario {
	return []Scenario{
		{"leader-kill", "The leader is killed with SIGKILL", againstLeader(kill)},
		{"leader-freeze", "The leader is frozen with SIGSTOP, then thawed", againstLeader(func(_ *Rig, n *localcluster.Node) error { return n.Freeze() })},
		{"handover", "Leadership is transferred gracefully", handOver},
		{"follower-kill", "A follower is killed in the middle of a task", killFollower},
		{"leader-cut", "The leader is cut off from the others", againstLeader(cutOff(true, true))},
		{"leader-deaf", "The leader is heard, and hears nothing", againstLeader(cutOff(false, true))},
		{"leader-mute", "The leader hears, and is not heard", againstLeader(cutOff(true, false))},
		{"quorum-loss", "Two nodes of three are killed, then started again", loseQuorum},
		{"all-kill", "Every node is killed at once, then started again", killAll},
		{"rolling-restart", "Each node in turn is stopped with SIGTERM and started again", restartEach},
	}
}

type strike func(*Rig, *localcluster.Node) error

func kill(_ *Rig, n *localcluster.Node) error {
	n.Kill()
	return nil
}

func cutOff(outbound, inbound bool) strike {
	return func(r *Rig, n *localcluster.Node) error {
		for _, other := range r.others(n) {
			if outbound {
				r.network.Cut(n.ID, other.ID)
			}
			if inbound {
				r.network.Cut(other.ID, n.ID)
			}
		}
		return nil
	}
}

func againstLeader(strike strike) func(context.Context, *Rig) error {
	return func(ctx context.Context, r *Rig) error {
		r.Begin(ctx, r.Leader)
		if err := strike(r, r.Leader); err != nil {
			return err
		}
		return r.endure(ctx)
	}
}

func killFollower(ctx context.Context, r *Rig) error {
	follower := r.others(r.Leader)[r.random.IntN(2)]
	r.Begin(ctx, follower)
	follower.Kill()
	return r.endure(ctx)
}

func handOver(ctx context.Context, r *Rig) error {
	to := r.others(r.Leader)[r.random.IntN(2)]
	r.Begin(ctx, r.Leader)
	// A busy cluster may turn a transfer down, which is no breach.
	return until(ctx, "leadership to pass to "+to.ID, func(ctx context.Context) bool {
		_, err := r.trial.api.Transfer(ctx, &client.TransferOptions{To: to.ID})
		return err == nil
	})
}

func loseQuorum(ctx context.Context, r *Rig) error {
	survivor := r.Cluster.Nodes[r.random.IntN(3)]
	victims := r.others(survivor)
	r.Begin(ctx, victims...)
	for _, n := range victims {
		n.Kill()
	}
	// Until it steps down, the survivor can log firings that a later quorum commits.
	if err := until(ctx, survivor.ID+" to step down", func(ctx context.Context) bool {
		leading, err := claimsLead(ctx, survivor)
		return err == nil && !leading
	}); err != nil {
		return err
	}
	return r.outage(ctx)
}

func killAll(ctx context.Context, r *Rig) error {
	r.Begin(ctx, r.Cluster.Nodes...)
	r.Cluster.KillAll()
	return r.outage(ctx)
}

func restartEach(ctx context.Context, r *Rig) error {
	order := append([]*localcluster.Node{r.Leader}, r.others(r.Leader)...)
	r.Begin(ctx, order...)
	for _, n := range order {
		limited, cancel := context.WithTimeout(ctx, patience)
		err := errors.Join(n.Stop(limited), n.Start(), n.WaitReady(limited))
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

func injectRandom(ctx context.Context, r *Rig) error {
	choices := singleFaults()
	chosen := choices[r.random.IntN(len(choices))]
	// Squaring favours short faults, whose repair races with the election.
	share := r.random.Float64()
	r.fault.Scenario, r.repairAfter = chosen.Name, time.Millisecond+time.Duration(share*share*1.5*float64(lease))
	return chosen.Inject(ctx, r)
}

func (r *Rig) others(n *localcluster.Node) []*localcluster.Node {
	return slices.DeleteFunc(slices.Clone(r.Cluster.Nodes), func(other *localcluster.Node) bool { return other == n })
}
