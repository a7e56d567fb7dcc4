package drill

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/verify/localcluster"
)

// Scenario is a kind of fault.
type Scenario struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Setup, if there is one, gives each such fault a new cluster of its own. Only the faults of an agent share one.
	Setup *Setup `json:"-"`
	// Inject causes the fault and returns when it should end. The rig then heals the network,
	// and thaws or starts every node.
	Inject func(context.Context, *Rig) error `json:"-"`
}

const (
	// RandomName is that of the mix.
	RandomName = "random"
	// RandomFaults is how many faults the mix makes when it is alone, since one is no mix.
	RandomFaults = 11
)

// Scenarios returns every kind of fault, and last the mix.
func Scenarios() []Scenario {
	mix := Scenario{RandomName, "A seeded mix of the faults that strike in one step, each repaired at a random moment", nil, injectRandom}
	return slices.Concat(plainFaults(), stagedFaults(), supervisorFaults(), agentFaults(), []Scenario{mix})
}

// stagedFaults take several steps, which a repair must not cut short.
func stagedFaults() []Scenario {
	return []Scenario{
		{"snapshot-freeze", "The leader is frozen while it sends a snapshot", &Setup{}, freezeDuringSnapshot},
		{"replaced-node", "A node is cut off in the middle of a task, and a new one takes its id", &Setup{Lease: roomyLease}, replaceNode},
		{"wiped-node", "The founder's folder is damaged, and wiped as the node advises", &Setup{Grown: true, FewSnapshots: true}, wipeFounder},
		{"grown-cluster", "The founder of a grown cluster is wiped, and cut off as it catches up", &Setup{Grown: true, FewSnapshots: true}, cutFounderCatchingUp},
		{"reload", "Each node in turn gets SIGHUP in the middle of a task", &Setup{Lease: roomyLease}, reloadEach},
		{"hostile-workflow", "Valid workflows that cost far too much run beside the canaries", &Setup{FewSnapshots: true}, runHostileWorkflows},
	}
}

func supervisorFaults() []Scenario {
	if runtime.GOOS != "linux" { // no other kernel ends the commands
		return nil
	}
	return []Scenario{{"supervisor-kill", "A server and its supervisor are killed together", nil, killWithSupervisor}}
}

// plainFaults strike in one step, and may be repaired at any moment.
func plainFaults() []Scenario {
	return []Scenario{
		{"leader-kill", "The leader is killed with SIGKILL", nil, againstLeader(kill)},
		{"leader-freeze", "The leader is frozen with SIGSTOP, then thawed", nil, againstLeader(freeze)},
		{"handover", "Leadership is transferred gracefully", nil, handOver},
		{"follower-kill", "A follower is killed in the middle of a task", nil, killFollower},
		{"leader-cut", "The leader is cut off from the others", nil, againstLeader(cutOff(true, true))},
		{"leader-deaf", "The leader is heard, and hears nothing", nil, againstLeader(cutOff(false, true))},
		{"leader-mute", "The leader hears, and is not heard", nil, againstLeader(cutOff(true, false))},
		{"quorum-loss", "Two nodes of three are killed, then started again", nil, loseQuorum},
		{"all-kill", "Every node is killed at once, then started again", nil, killAll},
		{"rolling-restart", "Each node in turn is stopped with SIGTERM and started again", nil, restartEach},
	}
}

type strike func(*Rig, *localcluster.Node) error

func kill(_ *Rig, n *localcluster.Node) error {
	n.Kill()
	return nil
}

func freeze(_ *Rig, n *localcluster.Node) error { return n.Freeze() }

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
	return r.MakeLeader(ctx, to)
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
	return r.Outage(ctx)
}

func killAll(ctx context.Context, r *Rig) error {
	r.Begin(ctx, r.Cluster.Nodes...)
	r.Cluster.KillAll()
	return r.Outage(ctx)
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
	r.trial.disksIntact = true
	choices := plainFaults()
	if r.trial.sinceFormat2 {
		choices = slices.Concat(choices, supervisorFaults(), agentFaults(), []Scenario{{Name: "reload", Inject: reloadOne}})
		// That one promises an agent's lease, which takes a fault of a set length.
		choices = slices.DeleteFunc(choices, func(s Scenario) bool { return s.Name == agentFailover })
		if len(r.Cluster.Agents) == 0 {
			if err := r.startAgent(ctx); err != nil {
				return err
			}
		}
	}
	chosen, victimsLease := choices[r.random.IntN(len(choices))], lease
	if chosen.Setup == withAgent {
		victimsLease = agentLease
	}
	// Squaring favours short faults, whose repair races with the election.
	share := r.random.Float64()
	r.fault.Scenario, r.repairAfter = chosen.Name, time.Millisecond+time.Duration(share*share*1.5*float64(victimsLease))
	return chosen.Inject(ctx, r)
}

func (r *Rig) others(n *localcluster.Node) []*localcluster.Node {
	return slices.DeleteFunc(slices.Clone(r.Cluster.Nodes), func(other *localcluster.Node) bool { return other == n })
}
