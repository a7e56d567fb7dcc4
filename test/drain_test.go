package test

import (
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestADrainWaitsForARunThatIsBetweenTasks(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	c.apply(`
name: paused
tasks:
  - {name: first, command: note}
  - {name: pause, needs: first, wait: {event: go}}
  - {name: last, needs: pause, command: note}
`)
	id := c.start("paused")
	c.untilTask(id, "pause", client.TaskWaiting)
	drain, printed := c.command("cluster", "drain", "n1", "--wait")
	c.must(drain.Start())
	c.until("n1 is drained", func() bool { return c.status().Nodes[0].Drained })
	if said, _ := c.reprise("cluster", "drain", "n1"); !strings.Contains(said, "0 tasks and 1 unfinished run left") {
		t.Errorf("drain says %q", said)
	}
	c.says(0, "", "raise", "go")
	c.must(drain.Wait())
	if state := c.run(id).State; state != client.RunSucceeded {
		t.Errorf("it returned with the run %s, and said %q", state, printed)
	}
}
