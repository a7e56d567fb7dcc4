// Package sim runs the real state machine, scheduler, request service, leaseholder and
// reconciler as a three-node cluster over a fake log and a fake clock, in one goroutine.
//
// A Scenario drives that cluster by hand and Simulate drives it from a seed. Under both,
// a checker judges every log entry and every attempt that begins.
package sim

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/scheduler"
)

// Epoch is when every cluster starts: a Monday, at midnight.
var Epoch = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

// roundsToSettle is far more than any honest burst of work at one instant needs.
const roundsToSettle = 100_000

type cluster struct {
	// fail reports a violation and does not return.
	fail func(format string, args ...any)

	// latest is the furthest that the wall clock has been at any entry.
	wall, latest time.Time
	// uptime is the clock that never steps.
	uptime time.Duration
	log    [][]byte
	nodes  []*node
	agents []*node
	boots  uint32
	// replaced holds the servers whose ids others have taken.
	replaced []*node

	leader       *node
	electedAt    time.Duration
	scheduler    *scheduler.Scheduler
	requests     *requests.Service
	agentService *agents.Service
	sleep        time.Duration

	// archive stands for the nodes' archives, which hold the same.
	archive *archive
	checker *checker
	began   []Began
	// turns counts the attempts begun for each task of each workflow, which is its place in its script.
	turns map[string]int
	// arrivals is what has come from outside.
	arrivals arrivals

	// send carries commands to the log. An error leaves open whether they arrived.
	send func(commands ...command.Command) ([]command.Outcome, error)
	// meanwhile, if set, runs once between the planning of a request and its commit.
	meanwhile func()
}

func newCluster(lease time.Duration, slots int, format uint32, fail func(string, ...any)) *cluster {
	c := &cluster{fail: fail, wall: Epoch, checker: newChecker(fail), turns: map[string]int{}}
	c.archive = &archive{runs: map[model.RunID]*model.Run{}}
	c.arrivals = arrivals{files: map[string]*file{}, delivered: map[string]model.RunID{}}
	c.send = func(commands ...command.Command) ([]command.Outcome, error) { return c.commit(commands...), nil }
	for i := 1; i <= 3; i++ {
		id := fmt.Sprint("n", i)
		n := &node{cluster: c, id: id, machine: fsm.New(), profile: model.Profile{
			Labels: map[string]string{"name": id}, Runners: []string{"load"}, Slots: slots, Lease: lease, Format: format, Grants: grants[id],
		}}
		c.nodes = append(c.nodes, n)
		n.start()
	}
	c.elect(c.nodes[0])
	c.settle()
	return c
}

func (c *cluster) now() model.Time { return model.TimeOf(c.wall) }

// commit appends an entry and applies it on the leader.
func (c *cluster) commit(commands ...command.Command) []command.Outcome {
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		var err error
		if encoded[i], err = commands[i].Encode(); err != nil {
			c.fail("encoding a command: %v", err)
		}
	}
	entry, err := command.Join(c.leader.machine.NextFormat(c.nodes[0].profile.Format), c.now(), encoded)
	if err != nil {
		c.fail("encoding an entry: %v", err)
	}
	c.log = append(c.log, entry)
	if c.wall.After(c.latest) {
		c.latest = c.wall
	}
	outcomes := c.leader.applyThrough(len(c.log))
	c.leader.machine.Read(c.archive.follow)
	if c.checker != nil {
		c.leader.machine.Read(c.checkArrivals)
		c.checker.afterEntry(c.leader.machine, c.now())
		c.leader.machine.Read(func(view fsm.View) { c.checker.checkHistory(view, c.archive) })
	}
	return outcomes
}

// Propose implements requests.Log.
func (c *cluster) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	if meanwhile := c.meanwhile; meanwhile != nil {
		c.meanwhile = nil
		meanwhile()
	}
	return c.send(commands...)
}

// Sync implements requests.Log. The leader's replica is never behind.
func (c *cluster) Sync(context.Context) error { return nil }

// InContact implements scheduler.Peers.
func (c *cluster) InContact(id string) bool { return c.node(id).connected() }

// Unseen implements scheduler.Peers.
func (c *cluster) Unseen(id string) uint64 {
	if c.node(id).agent != nil {
		return c.agentService.Unseen(id)
	}
	return uint64(c.node(id).seen) + 1
}

func (c *cluster) serversAndAgents() []*node { return slices.Concat(c.nodes, c.agents) }

func (c *cluster) node(id string) *node {
	for _, n := range c.serversAndAgents() {
		if n.id == id {
			return n
		}
	}
	c.fail("there is no node %q", id)
	return nil
}

func (c *cluster) connected() (nodes []*node) {
	for _, n := range c.nodes {
		if n.connected() {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// elect opens a term, with the results that the nodes could not report.
func (c *cluster) elect(leader *node) {
	c.leader, c.electedAt = leader, c.uptime
	leader.applyThrough(len(c.log))
	c.scheduler = scheduler.New(leader.machine, c, slog.New(slog.DiscardHandler))
	c.requests = requests.New(leader.machine, c, func() time.Time { return c.wall })
	c.requests.Archive = c.archive
	c.requests.PartBytes = 512 // so that ordinary files are staged too
	begin := &command.BeginTerm{Leader: leader.id, Heard: map[string]model.Boot{}, ClusterID: "sim"}
	commands := []command.Command{{BeginTerm: begin}}
	for _, n := range c.connected() {
		begin.Heard[n.id] = n.boot
		commands = append(commands, n.reports...)
	}
	c.commit(commands...)
	c.serveAgents()
}

// keepQuorum deposes a leader that is gone or alone.
func (c *cluster) keepQuorum() {
	if c.leader != nil && (!c.leader.connected() || len(c.connected()) < 2) {
		c.leader = nil
	}
}

// electIfPossible elects a leader if there is none, and reports whether there is a leader.
func (c *cluster) electIfPossible() bool {
	if c.keepQuorum(); c.leader == nil {
		if voters := c.connected(); len(voters) >= 2 {
			c.elect(voters[0])
		}
	}
	return c.leader != nil
}

// settle does all that is due at this instant.
func (c *cluster) settle() {
	for range roundsToSettle {
		entries := len(c.log)
		c.sleep = time.Hour
		for _, n := range c.serversAndAgents() {
			n.work()
		}
		for _, n := range c.replaced {
			n.enforceLease()
			n.runProcesses()
		}
		if c.leader != nil {
			commands, sleep := c.scheduler.Pass(c.wall, c.uptime-c.electedAt)
			c.sleep = min(c.sleep, sleep)
			if len(commands) > 0 {
				_, _ = c.send(commands...) // what was lost is planned again
			}
		}
		if len(c.log) == entries {
			return
		}
	}
	c.fail("the cluster never comes to rest")
}

// advance lets time pass, stopping wherever something is due.
func (c *cluster) advance(d time.Duration) {
	for c.settle(); d > 0; c.settle() {
		step := min(d, max(c.sleep, time.Millisecond))
		c.pass(step)
		d -= step
	}
}

// pass moves both clocks while nothing runs.
func (c *cluster) pass(d time.Duration) { c.wall, c.uptime = c.wall.Add(d), c.uptime+d }

func (c *cluster) wakeAt(uptime time.Duration) {
	if uptime > c.uptime {
		c.sleep = min(c.sleep, uptime-c.uptime)
	}
}

func (c *cluster) read(read func(fsm.View)) {
	if c.leader == nil {
		c.fail("there is no leader to ask")
	}
	c.leader.machine.Read(read)
}

// impatient is the context of every request. The fake log ignores it, and nothing else may wait.
var impatient = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()
