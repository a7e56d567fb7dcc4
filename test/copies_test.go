//go:build drills

package test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/test/internal/built"
)

func (c *cluster) wipe(node *localcluster.Node) {
	c.t.Helper()
	node.Kill()
	c.must(os.RemoveAll(node.DataDir))
}

// holders returns the nodes with a blob that matches a pattern.
func (c *cluster) holders(pattern string) []*localcluster.Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(node *localcluster.Node) bool { return len(c.blobs(node, pattern)) == 0 })
}

func TestOutputAndKeptFilesOutliveTwoNodesInTurn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--lease", "5s")
	c.apply(`
name: w
recovery: auto
tasks:
  - {name: extract, command: 'seq 300000 > "$REPRISE_RUN_DIR/orders.csv"; echo extracted', keep: orders.csv}
  - {name: load, needs: extract, idempotent: true, command: 'echo "began on $REPRISE_NODE"; hold load; wc -l < "$REPRISE_RUN_DIR/orders.csv"'}`)
	id := c.start("w")
	run, home := string(id), c.Node(c.untilNotes("w load began", 1)[0].node)
	follower, followed := c.command("logs", run, "load", "--attempt", "1", "-f")
	c.must(follower.Start())
	soFar := "began on " + home.ID + "\n"
	c.until("the running task's output is on a second node", func() bool {
		return slices.ContainsFunc(c.others(home), func(node *localcluster.Node) bool {
			return slices.ContainsFunc(c.blobs(node, "*.log"), func(path string) bool {
				text, _ := os.ReadFile(path) // the file of a task that has ended is renamed
				return strings.Contains(string(text), soFar)
			})
		})
	})
	second := slices.DeleteFunc(c.holders("*.file.*"), func(node *localcluster.Node) bool { return node == home })[0]

	c.wipe(home)
	c.says(0, soFar, "logs", run, "load", "--attempt", "1")
	c.open("load")
	c.settles(id, client.RunSucceeded)
	c.says(0, "300000\n", "logs", run, "load")
	if err := follower.Wait(); err != nil || followed.String() != soFar {
		t.Errorf("a follower got %q, %v", followed, err)
	}

	c.until("both survivors have everything", func() bool {
		return !slices.ContainsFunc(c.others(home), func(node *localcluster.Node) bool { return len(c.blobs(node, "*.*.*.*")) < 4 })
	})
	c.startAll() // for a quorum, with an empty folder
	c.wipe(second)
	c.says(0, "extracted\n", "logs", run, "extract")
	c.says(0, soFar, "logs", run, "load", "--attempt", "1")
	c.says(0, "\n299999\n300000\n", "files", run, "orders.csv")
	again, err := c.api.Restart(c.ctx, id, &client.RestartOptions{From: "load"})
	c.must(err)
	c.settles(again.ID, client.RunSucceeded)
	c.says(0, "300000\n", "logs", string(again.ID), "load")
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(`{name: w, run_on: {node: n1}, tasks: [{name: a, command: 'echo sound | tee "$REPRISE_RUN_DIR/f"', keep: f}]}`)
	id := c.start("w")
	c.settles(id, client.RunSucceeded)
	c.until("the output is sealed on two nodes", func() bool { return len(c.holders("*.log.*")) == 2 })
	n1 := c.Node("n1")
	paths := c.blobs(n1, "*")
	for _, path := range paths {
		c.must(os.WriteFile(path, []byte("sounD\n"), 0o600))
	}
	var got strings.Builder
	_, err := n1.Client().Logs(c.ctx, &got, id, "a", nil)
	c.must(err)
	c.must(n1.Client().CopyFile(c.ctx, &got, id, "f"))
	if got.String() != "sound\nsound\n" {
		t.Errorf("got %q", &got)
	}
	c.until("both are mended", func() bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			content, _ := os.ReadFile(path)
			return string(content) != "sound\n"
		})
	})
}

func TestOutputOfTheReleaseIsReadBesideItAndCopiedAfterIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{})
	n1 := c.Node("n1")
	n1.Binary = built.Release(t)
	c.startAll()
	c.apply(`{name: w, tasks: [{name: old, run_on: {node: n1}, command: echo by the release}, {name: new, run_on: {node: n2}, command: echo by this build},
		{name: call, run_on: {node: n1}, http: %q}]}`, n1.URL+"/openapi.json")
	id := c.start("w")
	c.settles(id, client.RunSucceeded)
	for _, node := range c.Nodes {
		for task, want := range map[string]string{"old": "by the release\n", "new": "by this build\n"} {
			var got strings.Builder
			_, err := node.Client().Logs(c.ctx, &got, id, task, nil)
			if err != nil || got.String() != want {
				t.Errorf("%s gave %q, %v", node.ID, &got, err)
			}
		}
	}
	_, err := c.Node("n2").Client().Apply(c.ctx, []client.File{{Name: "k.yaml", Data: []byte(`{name: k, tasks: [{name: a, command: x, keep: f}]}`)}}, nil)
	if err == nil || !strings.Contains(err.Error(), "keep") {
		t.Errorf("keep in format 1: %v", err)
	}
	if sealed := c.holders("*.log.*"); len(sealed) > 0 {
		t.Errorf("%s has sealed an output in format 1", sealed[0].ID)
	}

	n1.Kill()
	n1.Binary = binary
	c.startAll()
	c.until("n2 has the release's two outputs beside its own", func() bool { return len(c.blobs(c.Node("n2"), "*.*.*.*")) == 3 })
	n1.Kill()
	c.says(0, "by the release\n", "logs", string(id), "old")
	c.says(0, "openapi", "logs", string(id), "call")
}
