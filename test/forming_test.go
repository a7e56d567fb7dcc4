package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const hello = `
name: hello
tasks: [{name: t, command: note}]
`

func TestFormsInAnyOrderAndAgainFromSnapshots(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Flags: []string{"--snapshot-entries", "16"}})
	for _, id := range []string{"n3", "n1", "n2"} {
		node := c.Node(id)
		c.must(node.Start())
		c.until(id+" answers", func() bool {
			response, err := http.Get(node.URL + "/healthz")
			return err == nil && response.Body.Close() == nil
		})
	}
	c.startAll()
	id := c.status().ID
	c.apply(hello)
	first := c.settles(c.start("hello"), client.RunSucceeded)

	behind := c.others(c.leader())[0]
	behind.Kill()
	applied := 0
	hasSnapshot := func(node *localcluster.Node) bool {
		found, err := filepath.Glob(filepath.Join(node.DataDir, "snapshots", "*[0-9]", "meta.json"))
		c.must(err)
		return len(found) > 0
	}
	grow := func() { applied++; c.apply("{name: w%d, tasks: [{name: t, command: note}]}", applied) }
	for range 80 {
		grow()
	}
	for _, node := range c.others(behind) {
		c.until(node.ID+" has a snapshot", func() bool { grow(); return hasSnapshot(node) })
	}
	c.startAll()

	c.KillAll()
	c.startAll()
	for _, node := range c.Nodes {
		own := node.Client().Stale()
		c.until(node.ID+" holds the last workflow", func() bool {
			_, err := own.Workflow(c.ctx, fmt.Sprint("w", applied))
			return err == nil
		})
		page, err := own.ListWorkflows(c.ctx, &client.WorkflowsOptions{PageOptions: client.PageOptions{Limit: 1000}})
		c.must(err)
		run, err := own.Run(c.ctx, first.ID)
		c.must(err)
		if len(page.Items) != applied+1 || run.State != client.RunSucceeded {
			t.Errorf("%s holds %d workflows of %d, and the first run is %s", node.ID, len(page.Items), applied+1, run.State)
		}
	}
	if again := c.status().ID; again != id {
		t.Errorf("cluster %s came back as %s", id, again)
	}
	c.settles(c.start("hello"), client.RunSucceeded)
	c.wantStory("hello", "t:ran t:ran") // replaying the log ran nothing
}

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	c.apply("{name: long, tasks: [{name: t, command: hold go}]}")
	id := c.start("long")
	c.untilNotes("long t began", 1)

	folder := c.Nodes[0].DataDir
	printed, code := c.reprise("server", "--data-dir", folder, "--http-addr", "127.0.0.1:0")
	if code != 1 || !strings.Contains(printed, folder) || !strings.Contains(printed, "in use") {
		t.Errorf("exit %d: %s", code, printed)
	}
	c.open("go")
	c.settles(id, client.RunSucceeded)
	c.wantStory("long", "t:began t:ended")
}

func TestWriteWithoutQuorumFailsAndSaysSo(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	survivor := c.leader()
	for _, node := range c.others(survivor) {
		node.Kill()
	}
	c.until("the survivor has stepped down", func() bool {
		status, err := survivor.Client().Stale().Cluster(c.ctx)
		return err == nil && status.Leader == ""
	})
	file := filepath.Join(t.TempDir(), "hello.yaml")
	c.must(os.WriteFile(file, []byte(hello), 0o600))
	if printed, code := c.reprise("apply", "-f", file); code != 1 || !strings.Contains(printed, "quorum") {
		t.Errorf("exit %d: %s", code, printed)
	}
	if printed := c.says(1, "last knew", "cluster", "status"); strings.Count(printed, "unknown") != 2 {
		t.Errorf("the dead nodes must not pass for ready:\n%s", printed)
	}
	c.startAll()
	if _, err := c.api.Workflow(c.ctx, "hello"); client.StatusOf(err) != http.StatusNotFound {
		t.Errorf("reading the refused workflow: %v, want 404", err)
	}
}
