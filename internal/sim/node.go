package sim

import (
	"bytes"
	"io"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/executor"
	"github.com/reprise/reprise/internal/model"
)

// node is a replica and an executor. It keeps its lease and reports as the real one does.
type node struct {
	cluster *cluster
	id      string
	profile model.Profile
	up, cut bool
	// lagging nodes can reach the leader but apply the log only when they renew.
	lagging bool

	machine *fsm.Machine
	// applied is the replica's position, and seen the furthest that any boot reached.
	applied, seen int
	// stored is the snapshot on disk, taken at storedAt.
	stored   []byte
	storedAt int

	boot                model.Boot
	unseen              uint64
	reconciler          *executor.Reconciler
	leasedTill, renewAt time.Duration
	running             []*process
	reports             []command.Command
}

func (n *node) connected() bool { return n.up && !n.cut }

func (n *node) start() {
	n.cluster.boots++
	n.up, n.boot, n.unseen = true, n.cluster.boots, uint64(n.seen)+1
	n.reconciler, n.leasedTill, n.renewAt = executor.NewReconciler(n.id, n.boot), 0, 0
	if n.stored != nil {
		n.restore(n.stored, n.storedAt)
	}
}

// crash takes the node's processes with it, as its supervisor does.
func (n *node) crash() {
	n.up, n.running, n.reports = false, nil, nil
	n.cluster.keepQuorum()
}

// applyThrough returns the outcomes of the last entry that it applies.
func (n *node) applyThrough(index int) (outcomes []command.Outcome) {
	for ; n.applied < index; n.applied++ {
		var err error
		if outcomes, err = n.machine.Apply(uint64(n.applied)+1, n.cluster.log[n.applied]); err != nil {
			n.cluster.fail("%s cannot apply entry %d: %v", n.id, n.applied+1, err)
		}
	}
	n.seen = max(n.seen, n.applied)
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
	if n.leasedTill <= c.uptime {
		n.endAll(func(*process) bool { return true }, command.Interrupted, "the lease ran out")
	}
	if online {
		if !n.lagging {
			n.applyThrough(len(c.log))
		}
		n.renew()
	}
	n.reconcile()
	n.runProcesses()
	if online && len(n.reports) > 0 {
		if _, err := c.send(n.reports...); err == nil {
			n.reports = nil
		}
	}
	c.wakeAt(n.leasedTill)
	c.wakeAt(n.renewAt)
}

func (n *node) renew() {
	c, givenUp := n.cluster, false
	var replaces model.Boot
	var renewals uint64
	n.machine.Read(func(view fsm.View) {
		if record := view.Node(n.id); record != nil {
			replaces, renewals, givenUp = record.Boot, record.Renewals, !record.Reachable
		}
	})
	if c.uptime < n.renewAt && !givenUp {
		return
	}
	outcomes, err := c.send(command.Command{Renew: &command.Renew{
		Node: n.id, Boot: n.boot, Profile: n.profile, Unseen: n.unseen, Replaces: replaces, Renewals: renewals,
	}})
	if err != nil {
		return
	}
	if n.applyThrough(len(c.log)); outcomes[0].Code == command.OK {
		n.leasedTill, n.renewAt = c.uptime+n.profile.Lease, c.uptime+n.profile.Lease/3
	}
}

func (n *node) reconcile() {
	var orders executor.Orders
	n.machine.Read(func(view fsm.View) { orders = n.reconciler.Reconcile(view, n.cluster.uptime < n.leasedTill) })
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
		if n.cluster.wakeAt(p.endsAt); ended {
			n.reports = append(n.reports, command.Command{Finish: &p.finish})
		}
		return ended
	})
}
