package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/drill/links"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const (
	// outageLength outlasts the grace of every canary.
	outageLength = 2500 * time.Millisecond
	// overlapWatch is how long a task that should be dead is given to betray itself.
	overlapWatch = 400 * time.Millisecond
	// placementTries bounds the long tasks that are started in the hope of one on the victim.
	// It must outnumber those that the last fault has left there, which send new ones elsewhere.
	placementTries = 30
)

// Rig is the cluster as a scenario sees it.
type Rig struct {
	Cluster *localcluster.Cluster
	// Leader is the node that led before the fault.
	Leader *localcluster.Node

	network *links.Network
	trial   *trial
	random  *rand.Rand
	// token is the admin's, once an agent has closed the cluster.
	token string

	fault *Fault
	// repairAfter, unless zero, ends the fault after that long, recovered or not.
	repairAfter time.Duration
	// held is the long task that was at work on a victim, if one was.
	held *judge.Execution
	// holder is the process id of that victim.
	holder int
	// timedFrom is when recovery became possible.
	timedFrom time.Time
	election  *election
}

// inject takes a healthy cluster through one fault and back to health.
func (r *Rig) inject(ctx context.Context, scenario Scenario, fault *Fault) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	release := r.trial.witness.Hold()
	defer release()
	r.fault, r.repairAfter, r.held = fault, 0, nil
	if err := r.findLeader(ctx); err != nil {
		return err
	}
	if err := scenario.Inject(ctx, r); err != nil {
		return err
	}
	if err := r.repair(ctx); err != nil {
		return err
	}
	fired, err := r.trial.awaitFiring(ctx, r.timedFrom)
	if err != nil {
		return err
	}
	fault.NextFiring = latency(r.timedFrom, fired)
	if _, err := r.trial.awaitFiring(ctx, fault.Repaired); err != nil {
		return err
	}
	if r.held != nil && r.Cluster.Node(r.held.Node).PID() != r.holder {
		if err := r.awaitTakeover(ctx); err != nil {
			return err
		}
	}
	if node, at := r.election.result(); node != "" {
		fault.Successor, fault.NewLeader = node, latency(r.timedFrom, at)
	}
	if at, found := r.takeover(); found {
		fault.Takeover = latency(r.timedFrom, at)
	}
	return nil
}

func (r *Rig) findLeader(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	r.Leader, err = r.Cluster.Leader(ctx)
	return err
}

// Begin prepares the canaries, puts a long task on a victim, and starts the clock. A
// scenario calls it once, just before it strikes.
func (r *Rig) Begin(ctx context.Context, victims ...*localcluster.Node) {
	for _, n := range victims {
		r.fault.Nodes = append(r.fault.Nodes, n.ID)
	}
	began := time.Now()
	r.fault.failure = r.trial.load(ctx, faultCanaries(r.fault.Number, began))
	if r.fault.failure == nil {
		r.held, r.fault.failure = r.placeLongTask(ctx, r.fault.Nodes...)
	}
	if r.held != nil {
		r.holder = r.Cluster.Node(r.held.Node).PID()
	}
	_ = sleep.For(ctx, time.Until(began.Add(leadIn))) // the next wait reports an interruption
	r.startClock(ctx)
}

// startClock times the recovery from now.
func (r *Rig) startClock(ctx context.Context) {
	r.fault.Began = time.Now()
	r.timedFrom, r.election = r.fault.Began, watchElection(ctx, r.others(r.Leader))
}

// beginAtWork is Begin for a scenario that proves nothing unless every victim has a long task.
func (r *Rig) beginAtWork(ctx context.Context, victims ...*localcluster.Node) error {
	r.Begin(ctx, victims...)
	if r.repairAfter > 0 { // one fault of a mix need not prove anything
		return nil
	}
	for _, n := range victims {
		if r.held != nil && r.held.Node == n.ID {
			continue
		}
		placed, err := r.placeLongTask(ctx, n.ID)
		if placed == nil {
			return errors.Join(fmt.Errorf("no long task began on %s", n.ID), err)
		}
		if r.held == nil {
			r.held, r.holder = placed, n.PID()
		}
	}
	return nil
}

// placeLongTask starts long tasks until one is at work on one of the nodes. It returns nil
// if they all went elsewhere.
func (r *Rig) placeLongTask(ctx context.Context, nodes ...string) (placed *judge.Execution, err error) {
	for tries := 0; tries < placementTries && placed == nil && err == nil; tries++ {
		asked := time.Now()
		run := r.trial.start(ctx, longName)
		err = until(ctx, "a long task to begin", func(context.Context) bool {
			for _, e := range r.trial.witness.Executions(asked) {
				if e.Run == run {
					if slices.Contains(nodes, e.Node) {
						placed = &e
					}
					return true
				}
			}
			return run == ""
		})
	}
	return placed, err
}

// MakeLeader transfers leadership to a node.
func (r *Rig) MakeLeader(ctx context.Context, n *localcluster.Node) error {
	// A busy cluster may turn a transfer down, which is no breach.
	return until(ctx, "leadership to pass to "+n.ID, func(ctx context.Context) bool {
		status, err := r.trial.api.Transfer(ctx, &client.TransferOptions{To: n.ID})
		return err == nil && status.Leader == n.ID
	})
}

// AwaitSuccessor waits until another node than Leader leads.
func (r *Rig) AwaitSuccessor(ctx context.Context) error {
	return until(ctx, "a new leader", func(context.Context) bool {
		node, _ := r.election.result()
		return node != ""
	})
}

// endure lets a fault of one node last until the others have taken over all its work.
func (r *Rig) endure(ctx context.Context) error {
	if r.repairAfter > 0 {
		return sleep.For(ctx, r.repairAfter)
	}
	if slices.Contains(r.fault.Nodes, r.Leader.ID) {
		if err := r.AwaitSuccessor(ctx); err != nil {
			return err
		}
	}
	if err := r.awaitTakeover(ctx); err != nil {
		return err
	}
	return sleep.For(ctx, overlapWatch)
}

func (r *Rig) awaitTakeover(ctx context.Context) error {
	return until(ctx, "the victim's task to be started again", func(context.Context) bool {
		_, found := r.takeover()
		return found || r.held == nil
	})
}

// takeover returns when the held task was started again.
func (r *Rig) takeover() (time.Time, bool) {
	if r.held != nil {
		for _, e := range r.trial.witness.Executions(r.held.Started) {
			if e.Run == r.held.Run && e.Token > r.held.Token {
				return e.Started, true
			}
		}
	}
	return time.Time{}, false
}

// Outage lets a fault last during which no node can lead, and times recovery from its end.
func (r *Rig) Outage(ctx context.Context) error {
	from := time.Now()
	if err := sleep.For(ctx, cmp.Or(r.repairAfter, outageLength)); err != nil {
		return err
	}
	r.timedFrom, r.fault.Outage = time.Now(), true
	r.trial.outages = append(r.trial.outages, judge.Period{From: from, To: r.timedFrom})
	r.election.stop()
	r.election = watchElection(ctx, r.Cluster.Nodes)
	return nil
}

func (r *Rig) repair(ctx context.Context) error {
	r.fault.Repaired = time.Now()
	r.network.Heal()
	for _, n := range slices.Concat(r.Cluster.Nodes, r.Cluster.Agents) {
		if n.Running() {
			r.fault.failure = errors.Join(r.fault.failure, n.Thaw())
		} else if !slices.Contains(r.fault.Nodes, n.ID) {
			r.fault.failure = errors.Join(r.fault.failure, fmt.Errorf("%s ended by itself; its log ends:\n%s", n.ID, n.LogTail()))
		}
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return errors.Join(r.Cluster.StartAll(), r.Cluster.WaitReady(limited), r.repairAgents(limited), r.fault.failure)
}

// election notes which of some nodes is the first to say that it leads.
type election struct {
	stop context.CancelFunc

	mu     sync.Mutex
	winner string
	at     time.Time
}

func watchElection(ctx context.Context, candidates []*localcluster.Node) *election {
	ctx, stop := context.WithCancel(ctx)
	e := &election{stop: stop}
	for _, n := range candidates {
		go func() {
			for sleep.For(ctx, pollInterval) == nil {
				if leading, _ := claimsLead(ctx, n); leading { // a node that is down does not lead
					e.declare(n.ID)
				}
			}
		}()
	}
	return e
}

func (e *election) declare(winner string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.winner == "" {
		e.winner, e.at = winner, time.Now()
	}
	e.stop()
}

func (e *election) result() (winner string, at time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.winner, e.at
}

func claimsLead(ctx context.Context, n *localcluster.Node) (bool, error) {
	// The timeout cuts the client's own growing pauses short.
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	cluster, err := n.Client().Stale().Cluster(ctx)
	return err == nil && cluster.Leader == n.ID, err
}
