package sim

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// node is a replica and an executor. Its leaseholder and reconciler are the real ones.
type node struct {
	cluster *cluster
	id      string
	profile model.Profile
	up, cut bool
	// lagging nodes can reach the leader but apply the log only when they renew.
	lagging bool

	// An agent does not use its machine, which stays empty.
	agent   *agent
	machine *fsm.Machine
	// folder numbers the node's data folders.
	folder uint32
	// applied is the replica's position, logEnd the furthest that a boot on this folder
	// reached, and seen the furthest that any did.
	applied, logEnd, seen int
	// stored is the snapshot on disk, taken at storedAt.
	stored   []byte
	storedAt int

	boot       model.Boot
	replica    reconciler.Replica
	lease      *reconciler.Leaseholder
	reconciler *reconciler.Reconciler
	// leasedTill is when its processes are killed, as the leaseholder has ordered.
	leasedTill, renewAt time.Duration
	running             []*process
	reports             []command.Command

	watchers map[model.WorkflowID]*watch.Watcher
	lookAt   time.Duration
}

func (n *node) connected() bool { return n.up && !n.cut }

func (n *node) start() {
	c := n.cluster
	c.boots++
	n.up, n.boot, n.leasedTill, n.renewAt = true, model.NewBoot(n.folder, c.boots), 0, 0
	n.replica = reconciler.ReplicaOf(n.machine)
	if n.agent != nil {
		n.agent.replica = protocol.NewReplica(n.boot)
		n.replica = n.agent.replica
	}
	config := &reconciler.Config{Node: n.id, Boot: n.boot, Profile: n.profile, Replica: n.replica, Log: n}
	if n.logEnd > 0 {
		config.Unseen = uint64(n.logEnd) + 1
	}
	n.lease = reconciler.NewLeaseholder(config,
		func() time.Time { return Epoch.Add(c.uptime) },
		func(until time.Time) { n.leasedTill = until.Sub(Epoch) })
	n.reconciler = reconciler.NewReconciler(n.id, n.boot)
	if n.stored != nil {
		n.restore(n.stored, n.storedAt)
	}
}

// replace starts a server with an empty folder under the node's id. The old one, if it is
// up, runs on and never reaches the cluster again.
func (n *node) replace() {
	c, old := n.cluster, *n
	old.cut = true
	if old.up {
		c.replaced = append(c.replaced, &old)
	}
	n.crash()
	*n = node{cluster: c, id: n.id, profile: n.profile, agent: n.agent, machine: fsm.New(), folder: n.folder + 1, seen: n.seen}
	n.start()
}

func (n *node) heal() {
	n.cut, n.lagging = false, false
	if !n.up {
		n.start()
	}
}

// crash takes the node's processes with it, as its supervisor does.
func (n *node) crash() {
	n.up, n.running, n.reports, n.watchers = false, nil, nil, nil
	n.cluster.keepQuorum()
}

// applyThrough returns the outcomes of the last entry that it applies.
func (n *node) applyThrough(index int) (outcomes []command.Outcome) {
	for ; n.applied < index; n.applied++ {
		var err error
		outcomes, err = n.machine.Apply(uint64(n.applied)+1, n.cluster.log[n.applied])
		if err != nil {
			n.cluster.fail("%s cannot apply entry %d: %v", n.id, n.applied+1, err)
		}
	}
	n.logEnd, n.seen = max(n.logEnd, n.applied), max(n.seen, n.applied)
	return outcomes
}

func (c *cluster) bytesOf(snapshot io.WriterTo) []byte {
	var buffer bytes.Buffer
	if _, err := snapshot.WriteTo(&buffer); err != nil {
		c.fail("writing a snapshot: %v", err)
	}
	return buffer.Bytes()
}

func (n *node) snapshot() []byte { return n.cluster.bytesOf(n.machine.Snapshot()) }

func (n *node) restore(snapshot []byte, index int) {
	if err := n.machine.Restore(bytes.NewReader(snapshot)); err != nil {
		n.cluster.fail("%s cannot restore its snapshot of index %d: %v", n.id, index, err)
	}
	n.applied = index
}

func (n *node) work() {
	if !n.up {
		return
	}
	c := n.cluster
	online := !n.cut && c.leader != nil
	n.enforceLease()
	if online {
		if !n.lagging {
			n.catchUp()
		}
		n.renew()
	}
	n.watchFiles(online)
	n.reconcile()
	n.runProcesses()
	if online && len(n.reports) > 0 {
		if _, _, err := n.Submit(impatient, n.reports...); err == nil {
			n.reports = nil
		}
	}
	c.wakeAt(n.leasedTill)
	c.wakeAt(n.renewAt)
}

func (n *node) catchUp() {
	if n.agent != nil {
		n.poll()
	} else {
		n.applyThrough(len(n.cluster.log))
	}
}

func (n *node) enforceLease() {
	if n.leasedTill <= n.cluster.uptime {
		n.endAll(func(*process) bool { return true }, command.Interrupted, "the lease ran out")
	}
}

func (n *node) renew() {
	due := n.cluster.uptime >= n.renewAt
	n.replica.Read(func(view reconciler.View) { due = due || n.lease.Urgent(view) })
	if due && n.lease.Renew(impatient) == nil {
		n.renewAt = n.cluster.uptime + n.lease.Interval()
	} else if due && n.agent != nil {
		n.renewAt = n.cluster.uptime + 500*time.Millisecond // as its link pauses
	}
}

// Submit implements reconciler.Log.
func (n *node) Submit(_ context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	if n.agent != nil {
		return n.report(commands)
	}
	outcomes, err := n.cluster.send(commands...)
	return uint64(len(n.cluster.log)), outcomes, err
}

// WaitApplied implements reconciler.Log.
func (n *node) WaitApplied(_ context.Context, index uint64) error {
	if n.agent == nil {
		n.applyThrough(int(index))
	}
	return nil
}

// Sync implements reconciler.Log.
func (n *node) Sync(context.Context) error {
	n.catchUp()
	return nil
}

func (n *node) reconcile() {
	var orders reconciler.Orders
	n.replica.Read(func(view reconciler.View) { orders = n.reconciler.Reconcile(view, n.lease.Valid()) })
	if k := n.cluster.checker; k != nil {
		k.beforeRevoking(n, orders.Gone)
	}
	n.endAll(func(p *process) bool { return slices.Contains(orders.Gone, p.finish.Token) }, command.Interrupted, "it was taken away")
	for _, assignment := range orders.Begin {
		n.begin(assignment)
	}
	n.endAll(func(p *process) bool { return slices.Contains(orders.Abort, p.finish.Token) }, command.Aborted, "it was aborted")
}

func (n *node) endAll(which func(*process) bool, result command.Result, message string) {
	for _, p := range n.running {
		if which(p) {
			p.endsAt, p.finish.Result, p.finish.Message, p.finish.Outputs = 0, result, message, nil
		}
	}
	n.runProcesses()
}

func (n *node) runProcesses() {
	n.running = slices.DeleteFunc(n.running, func(p *process) bool {
		ended := p.endsAt <= n.cluster.uptime
		n.cluster.wakeAt(p.endsAt)
		if ended {
			n.reports = append(n.reports, command.Command{Finish: &p.finish})
		}
		return ended
	})
}
