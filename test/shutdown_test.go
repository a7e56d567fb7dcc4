package test

import (
	"slices"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestSIGTERMHandsOverAndWaitsForTasks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--shutdown-timeout", "5m")
	leader := c.leader()
	c.apply(`
name: long
tasks:
  - {name: first, command: hold go, run_on: {node: %s}}
  - {name: second, needs: first, command: note}
`, leader.ID)
	id := c.start("long")
	c.untilNotes("long first began", 1)

	c.must(leader.Signal(syscall.SIGTERM))
	c.until("another node leads, and knows of the stop", func() bool {
		status := c.status()
		return status.Leader != leader.ID && slices.ContainsFunc(status.Nodes, func(n client.Node) bool { return n.Stopping })
	})
	if !leader.Running() {
		t.Fatal("the node did not wait for its task")
	}
	c.open("go")
	c.settles(id, client.RunSucceeded)
	<-leader.Exited()
	c.wantStory("long", "first:began first:ended second:ran")
	if node := c.notes("long second")[0].node; node == leader.ID {
		t.Errorf("a new task went to %s as it stopped", node)
	}
}

func TestSIGTERMToAllKeepsEveryResult(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--shutdown-timeout", "5m")
	var ids []client.RunID
	for _, node := range c.Nodes {
		c.apply("{name: %s, run_on: {node: %[1]s}, tasks: [{name: t, command: hold %[1]s}]}", node.ID)
		ids = append(ids, c.start(node.ID))
		c.untilNotes(node.ID, 1)
	}
	for _, node := range c.Nodes {
		c.must(node.Signal(syscall.SIGTERM))
	}
	c.until("all are stopping", func() bool {
		return !slices.ContainsFunc(c.status().Nodes, func(n client.Node) bool { return !n.Stopping })
	})
	// One at a time, so that the last result needs nodes that have nothing left to do.
	for i, node := range c.Nodes {
		c.open(node.ID)
		if i < len(c.Nodes)-1 {
			c.until(node.ID+" has given up its lease", func() bool { return !c.status().Nodes[i].Leased })
		}
	}
	c.until("all have exited", func() bool { return !c.Nodes[0].Running() && !c.Nodes[1].Running() && !c.Nodes[2].Running() })
	c.startAll()
	for i, node := range c.Nodes {
		c.settles(ids[i], client.RunSucceeded)
		c.wantStory(node.ID, "t:began t:ended")
	}
}

func TestShutdownTimeoutInterruptsATask(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--shutdown-timeout", "200ms")
	c.apply("{name: long, tasks: [{name: t, command: hold go}]}")
	id := c.start("long")
	began := c.untilNotes("long t began", 1)[0]
	c.must(c.Node(began.node).Stop(c.ctx))
	if began.alive() {
		t.Error("the task outlived its server")
	}
	c.startAll()
	if run := c.settles(id, client.RunAborted); !run.Recoverable {
		t.Errorf("the run cannot be recovered: %s", run.Cause)
	}
}

func TestNodesStopOneAfterAnother(t *testing.T) {
	t.Parallel()
	// The last has no quorum, and must not wait for one until its lease ends.
	c := startCluster(t, "--lease", "1h")
	for _, node := range c.Nodes {
		c.must(node.Stop(c.ctx))
	}
}
