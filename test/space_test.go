package test

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestANodeWithNoRoomOrNoSlotsVotesAndRunsNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{})
	c.Nodes[0].Flags = append(c.Nodes[0].Flags, "--min-free", "1EiB")
	c.Nodes[1].Flags = append(c.Nodes[1].Flags, "--slots", "0")
	c.startAll()
	c.until("n1 is low on disk", func() bool { return c.status().Nodes[0].LowDisk })
	c.says(0, "low on disk", "cluster", "status")
	c.apply(`{name: w, spread: true, tasks: [{name: a, command: "true"}, {name: b, command: "true"}, {name: c, command: "true"}]}`)
	run := c.settles(c.start("w"), client.RunSucceeded)
	if slices.ContainsFunc(run.Tasks, func(task client.Task) bool { return task.Attempts[0].Node != "n3" }) {
		t.Errorf("not all of %+v ran on n3", run.Tasks)
	}
	c.Nodes[2].Kill()
	c.apply(hello)
}
