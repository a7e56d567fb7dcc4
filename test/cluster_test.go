package test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	// Importing the program makes go test run again, not from its cache, when that changes.
	_ "github.com/reprise/reprise/internal/cli"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// patience bounds a whole test. Only one that fails waits so long.
const patience = 3 * time.Minute

// cluster is a local cluster whose helpers fail the test on any error.
type cluster struct {
	*localcluster.Cluster
	*witness
	t     *testing.T
	ctx   context.Context
	api   *client.Client
	token string
}

// startCluster starts three nodes with these flags and waits until they can run tasks.
func startCluster(t *testing.T, flags ...string) *cluster {
	t.Helper()
	c := newCluster(t, localcluster.Config{Flags: flags})
	c.startAll()
	return c
}

// newCluster starts no node. Each has the label node=ID, and a lease that no load can
// end unless the flags give another.
func newCluster(t *testing.T, config localcluster.Config) *cluster {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c := &cluster{t: t, ctx: ctx, witness: newWitness(t), token: config.Client.Token}
	config.Binary = binary
	config.Flags = append([]string{"--lease", "5m"}, config.Flags...)
	config.Env = append(c.environment(), config.Env...)
	config.Client.FailoverWait, config.Client.ConnectWait = time.Minute, time.Minute
	var err error
	c.Cluster, err = localcluster.New(config)
	c.must(err)
	for _, node := range c.Nodes {
		node.Flags = append(node.Flags, "--label", "node="+node.ID)
	}
	c.api = c.Client()
	t.Cleanup(func() {
		if t.Failed() {
			for _, node := range c.Nodes {
				t.Logf("the log of %s ends:\n%s", node.ID, node.LogTail())
			}
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// until polls a condition. The words complete "waiting until".
func (c *cluster) until(words string, condition func() bool) {
	c.t.Helper()
	for !condition() {
		select {
		case <-c.ctx.Done():
			c.t.Fatalf("gave up waiting until %s", words)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// startAll starts the nodes that are down, and waits until every node can run tasks.
func (c *cluster) startAll() {
	c.t.Helper()
	c.must(c.StartAll())
	c.must(c.WaitReady(c.ctx))
	c.until("every node holds a lease", func() bool {
		nodes := c.status().Nodes
		return len(nodes) == len(c.Nodes) && !slices.ContainsFunc(nodes, func(n client.Node) bool {
			return !n.Leased || !n.Reachable || n.Stopping
		})
	})
}

func (c *cluster) status() *client.Cluster {
	c.t.Helper()
	status, err := c.api.Cluster(c.ctx)
	c.must(err)
	return status
}

func (c *cluster) leader() *localcluster.Node {
	c.t.Helper()
	leader, err := c.Leader(c.ctx)
	c.must(err)
	return leader
}

// others returns every node but one.
func (c *cluster) others(node *localcluster.Node) []*localcluster.Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *localcluster.Node) bool { return n == node })
}

// apply stores a workflow file. With arguments, the text is a format.
func (c *cluster) apply(text string, args ...any) {
	c.t.Helper()
	if len(args) > 0 {
		text = fmt.Sprintf(text, args...)
	}
	_, err := c.api.Apply(c.ctx, []client.File{{Name: "test.yaml", Data: []byte(text)}}, nil)
	c.must(err)
}

func (c *cluster) start(workflow string) client.RunID {
	c.t.Helper()
	run, err := c.api.Start(c.ctx, workflow, nil)
	c.must(err)
	return run.ID
}

func (c *cluster) run(id client.RunID) *client.Run {
	c.t.Helper()
	run, err := c.api.Run(c.ctx, id)
	c.must(err)
	return run
}

// runs returns a workflow's runs, oldest first.
func (c *cluster) runs(workflow string) (runs []client.Run) {
	c.t.Helper()
	for run, err := range c.api.Runs(c.ctx, &client.RunsOptions{Workflow: workflow}) {
		c.must(err)
		runs = append(runs, run)
	}
	slices.Reverse(runs)
	return runs
}

// settles waits until a run has ended or is suspended, and checks its state.
func (c *cluster) settles(id client.RunID, want client.RunState) *client.Run {
	c.t.Helper()
	run, err := c.api.WaitRun(c.ctx, id, nil)
	c.must(err)
	if run.State != want {
		c.t.Fatalf("run %s of %s is %s (%s), want %s", id, run.Workflow, run.State, run.Cause, want)
	}
	return run
}

func (c *cluster) task(id client.RunID, name string) client.Task {
	c.t.Helper()
	tasks := c.run(id).Tasks
	i := slices.IndexFunc(tasks, func(task client.Task) bool { return task.Name == name })
	if i < 0 {
		c.t.Fatalf("run %s has no task %s", id, name)
	}
	return tasks[i]
}

func (c *cluster) untilTask(id client.RunID, name string, state client.TaskState) {
	c.t.Helper()
	c.until(fmt.Sprintf("task %s of run %s is %s", name, id, state), func() bool { return c.task(id, name).State == state })
}

// command prepares the command line, aimed at this cluster, and the buffer for all that it prints.
func (c *cluster) command(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, printed := exec.CommandContext(c.ctx, binary, args...), &bytes.Buffer{}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REPRISE_") })
	cmd.Env = append(cmd.Env, "REPRISE_SERVER="+strings.Join(c.URLs(), ","))
	cmd.Stdout, cmd.Stderr = printed, printed
	return cmd, printed
}

// reprise runs the command line, and returns what it printed and its exit code.
func (c *cluster) reprise(args ...string) (string, int) {
	c.t.Helper()
	cmd, printed := c.command(args...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.t.Fatal(err)
	}
	return printed.String(), cmd.ProcessState.ExitCode()
}
