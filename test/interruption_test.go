package test

import (
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// shortLease is for nodes whose lease must end in a test.
const shortLease = 3 * time.Second

// row is one run for each column of the interruption table, and one that recovers by itself.
type row map[string]client.RunID

// beginRow brings each run of a row to its middle task, on the nodes with this label.
func (c *cluster) beginRow(label string) row {
	c.t.Helper()
	r := row{}
	for name, settings := range map[string][2]string{
		"restart": {"manual", "restart"}, "skip": {"manual", "skip"}, "none": {"off", "restart"}, "auto": {"auto", "restart"},
	} {
		c.apply(`
name: %s
recovery: %s
recovery_delay: 100ms
run_on: {%s}
tasks:
  - {name: a, command: note}
  - {name: b, needs: a, strategy: %s, command: hold go}
  - {name: c, needs: b, command: note}
`, name, settings[0], label, settings[1])
		r[name] = c.start(name)
	}
	for name := range r {
		c.untilNotes(name+" b began", 1)
	}
	return r
}

// wantRow checks the cells, in which recoverable runs end as given.
func (c *cluster) wantRow(r row, recoverable client.RunState) {
	c.t.Helper()
	for name, want := range map[string]struct {
		task client.TaskState
		run  client.RunState
	}{
		"restart": {client.TaskAborted, recoverable},
		"skip":    {client.TaskFailed, recoverable},
		"none":    {client.TaskUnknown, client.RunUnknown},
	} {
		run := c.settles(r[name], want.run)
		if got := run.Tasks[1].State; got != want.task || run.Recoverable != (name != "none") {
			c.t.Errorf("%s: the task is %s, want %s; recoverable is %t", name, got, want.task, run.Recoverable)
		}
		if c.notes(name + " b began")[0].alive() {
			c.t.Errorf("%s: the interrupted process is still there", name)
		}
	}
}

// recoverRow recovers what can be, and checks that only what was interrupted runs again.
func (c *cluster) recoverRow(r row) {
	c.t.Helper()
	c.untilNotes("auto b began", 2)
	c.open("go")
	for _, name := range []string{"restart", "skip"} {
		_, err := c.api.Recover(c.ctx, r[name])
		c.must(err)
	}
	if _, err := c.api.Recover(c.ctx, r["none"]); client.StatusOf(err) != http.StatusConflict {
		c.t.Errorf("recovering with recovery off: %v, want 409", err)
	}
	for _, name := range []string{"restart", "skip", "auto"} {
		c.settles(r[name], client.RunSucceeded)
	}
	c.wantStory("skip", "a:ran b:began c:ran")
	c.wantStory("none", "a:ran b:began")
	for _, name := range []string{"restart", "auto"} {
		c.wantStory(name, "a:ran b:began b:began b:ended c:ran")
		began := c.notes(name + " b began")
		if first, second := began[0], began[1]; second.key != first.key || second.token <= first.token || second.attempt != 2 {
			c.t.Errorf("%s: want the same key and a higher token in attempt 2: %+v", name, began)
		}
	}
}

// startWithVictim gives n1 a short lease and the label "role=victim". The other leases are
// long, and enlist gives that label to another node.
func startWithVictim(t *testing.T) (*cluster, *localcluster.Node) {
	t.Helper()
	c := newCluster(t, localcluster.Config{})
	victim := c.Nodes[0]
	victim.Flags = append(victim.Flags, "--lease", shortLease.String(), "--label", "role=victim")
	c.startAll()
	return c, victim
}

// enlist restarts n2 with the victim's label and a long lease, so that it can take over.
func (c *cluster) enlist() *localcluster.Node {
	c.t.Helper()
	heir := c.Nodes[1]
	heir.Kill()
	heir.Flags = append(heir.Flags, "--label", "role=victim")
	c.must(heir.Start())
	return heir
}

// revive starts the victim again, with a lease that load cannot end.
func (c *cluster) revive(victim *localcluster.Node) {
	c.t.Helper()
	victim.Flags = append(victim.Flags, "--lease", "5m")
	c.startAll()
}

func TestServerCrashesAndComesBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	r := c.beginRow("node: n1")
	c.Nodes[0].Kill()
	for name := range r {
		c.until("the killed server's tasks are gone", func() bool { return !c.notes(name + " b began")[0].alive() })
	}
	c.startAll()
	c.wantRow(r, client.RunAborted)
	c.recoverRow(r)
}

func TestWholeClusterWasDownAndOneNodeStaysAway(t *testing.T) {
	t.Parallel()
	c, _ := startWithVictim(t)
	r := c.beginRow("role: victim")
	c.KillAll()
	c.enlist()
	c.must(c.Nodes[2].Start())
	c.wantRow(r, client.RunAborted)
	c.recoverRow(r)
}

func TestQuorumIsLostForLongerThanALease(t *testing.T) {
	t.Parallel()
	c, victim := startWithVictim(t)
	r := c.beginRow("role: victim")
	c.apply("{name: hardy, run_on: {role: victim}, tasks: [{name: t, on_isolation: continue, command: hold go}]}")
	hardy := c.start("hardy")
	survivor := c.untilNotes("hardy t began", 1)[0]
	for _, node := range c.others(victim) {
		node.Kill()
	}
	for name := range r {
		c.until("the isolated node has killed its tasks", func() bool { return !c.notes(name + " b began")[0].alive() })
	}
	if !survivor.alive() {
		t.Error("on_isolation: continue was killed with the others")
	}
	c.startAll()
	c.wantRow(r, client.RunAborted)
	c.recoverRow(r)
	c.settles(hardy, client.RunSucceeded)
	c.wantStory("hardy", "t:began t:ended")
}

func TestNodeIsLost(t *testing.T) {
	t.Parallel()
	c, victim := startWithVictim(t)
	r := c.beginRow("role: victim")
	c.apply("{name: unwanted, run_on: {role: victim}, recovery: auto, tasks: [{name: a, command: hold go}, {name: b, needs: a, command: note}]}")
	unwanted := c.start("unwanted")
	c.untilNotes("unwanted a began", 1)

	victim.Kill()
	_, err := c.api.Cancel(c.ctx, unwanted)
	c.must(err)
	c.wantRow(r, client.RunCanceled)
	c.settles(unwanted, client.RunCanceled)
	c.revive(victim)
	c.recoverRow(r)
	c.wantStory("unwanted", "a:began")
}

func TestFrozenServerLeavesNoProcess(t *testing.T) {
	t.Parallel()
	c, victim := startWithVictim(t)
	r := c.beginRow("role: victim")
	c.must(victim.Freeze())
	c.api = c.Nodes[1].Client()
	c.wantRow(r, client.RunCanceled)
	c.must(victim.Thaw())
	c.recoverRow(r)
}

func TestWaitForAFileMovesToAnotherNode(t *testing.T) {
	t.Parallel()
	c, victim := startWithVictim(t)
	inbox := t.TempDir()
	c.apply(`
name: watch
recovery: off
tasks:
  - {name: w, wait: {file: %s/ready, delete: true}, run_on: {role: victim}}
  - {name: t, needs: w, command: note}
`, inbox)
	watch := c.start("watch")
	c.untilTask(watch, "w", client.TaskWaiting)
	heir := c.enlist()
	c.startAll()
	victim.Kill()
	c.until("the wait has moved", func() bool {
		return slices.ContainsFunc(c.task(watch, "w").Attempts, func(a client.Attempt) bool { return a.Node == heir.ID })
	})
	c.apply("{name: deliver, tasks: [{name: t, command: touch %s/ready}]}", inbox)
	c.settles(c.start("deliver"), client.RunSucceeded)
	c.settles(watch, client.RunSucceeded)
	c.wantStory("watch", "t:ran")
	if files, err := os.ReadDir(inbox); err != nil || len(files) > 0 {
		t.Errorf("the wait left %v, %v", files, err)
	}
}

func TestAttemptThatNeverStartedIsAssignedAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	// The leader learns of a frozen node's silence only after a while, and assigns to it until
	// then. A frozen node stores nothing, so its next boot can prove that it began nothing.
	for assigned := false; !assigned; {
		victim := c.others(c.leader())[0]
		c.api = c.leader().Client()
		c.apply("{name: pinned, recovery: off, run_on: {node: %s}, tasks: [{name: t, command: note}]}", victim.ID)
		c.must(victim.Freeze())
		id := c.start("pinned")
		assigned = c.task(id, "t").State == client.TaskRunning
		victim.Kill()
		c.startAll()
		run := c.settles(id, client.RunSucceeded)
		written := slices.DeleteFunc(c.notes("pinned"), func(n note) bool { return n.run != id })
		if len(written) != 1 || written[0].attempt != 1 || len(run.Tasks[0].Attempts) != 1 {
			t.Errorf("want one first attempt; it wrote %+v, and the cluster shows %+v", written, run.Tasks[0].Attempts)
		}
	}
}
