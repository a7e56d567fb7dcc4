//go:build drills

package test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/test/internal/built"
)

// untilCompacted waits until no log could bring the archive's batches again.
func (c *cluster) untilCompacted(nodes ...*localcluster.Node) {
	c.t.Helper()
	for _, node := range nodes {
		c.untilArchived(node)
	}
	end := c.metric(c.leader(), "reprise_raft_last_index")
	for _, node := range nodes {
		c.until(node.ID+" has dropped that part of its log", func() bool {
			c.says(0, "", "pause", "sales/load")
			c.says(0, "", "resume", "sales/load")
			return c.metric(node, "reprise_raft_snapshot_index") > end+20
		})
	}
}

func TestHistoryOutlivesEachOfItsNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--snapshot-entries", "8", "--lease", "3s")
	c.fillHistory(archivable)
	before := c.allRuns(c.api)
	c.untilCompacted(c.Nodes...)

	archiveOf := func(node *localcluster.Node) string { return filepath.Join(node.DataDir, history.FileName) }
	for i, harm := range []func(*localcluster.Node) error{
		func(node *localcluster.Node) error { return os.RemoveAll(node.DataDir) },
		func(node *localcluster.Node) error { return os.Truncate(archiveOf(node), 9000) },
		func(node *localcluster.Node) error { return os.Remove(archiveOf(node)) },
	} {
		node := c.Nodes[i]
		node.Kill()
		c.must(harm(node))
		c.startAll()
		c.wantRuns(node.Client(), before)
		c.untilArchived(node)
	}

	worker := c.newcomer()
	c.says(0, "", "cluster", "join", worker.ID, worker.RaftAddr, "--worker")
	c.must(worker.WaitReady(c.ctx))
	c.wantRuns(worker.Client(), before)
	if _, err := os.Stat(archiveOf(worker)); err == nil {
		t.Error("a node with no vote keeps an archive")
	}

	c.KillAll()
	survivor := c.Nodes[0]
	c.says(0, "4 runs", "cluster", "rebuild", "--node-id", survivor.ID, "--data-dir", survivor.DataDir, "--yes")
}

func TestASingleNodeThatIsReplacedAtOnceLeavesItsHistory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	c.fillHistory(archivable)
	before, old := c.allRuns(c.api), c.Nodes[0]
	c.untilArchived(old)

	second := c.newcomer()
	c.says(0, "", "cluster", "join", second.ID, second.RaftAddr)
	c.says(0, "", "cluster", "join", old.ID, old.RaftAddr, "--worker")
	c.wantRuns(second.Client(), before)

	third := c.newcomer()
	c.says(0, "", "cluster", "join", third.ID, third.RaftAddr)
	c.says(0, "", "cluster", "remove", second.ID)
	c.wantRuns(third.Client(), before)
}

func TestOnlyForceRemovesADeadVoterWithTheLastWholeArchive(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--snapshot-entries", "8", "--lease", "3s")
	c.fillHistory(archivable)
	c.untilCompacted(c.Nodes...)
	c.KillAll()
	dead, others := c.Nodes[2], c.Nodes[:2]
	for _, node := range others {
		c.must(os.Remove(filepath.Join(node.DataDir, history.FileName)))
		c.must(node.Start())
	}
	for _, node := range others {
		c.must(node.WaitReady(c.ctx))
	}
	c.says(1, "whole archive", "cluster", "remove", dead.ID)
	c.until("it is removed", func() bool {
		_, status := c.reprise("cluster", "remove", dead.ID, "--force")
		return status == 0
	})
}

func TestTheUpgradeKeepsAllHistory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{})
	for _, node := range c.Nodes {
		node.Binary = built.Release(t)
	}
	c.startAll()
	mend := c.fillHistory(strings.NewReplacer("tags: [nightly], ", "", ` | tee "$REPRISE_RUN_DIR/f"', keep: [f]`, "'").Replace(archivable))
	restartAll := func(flags ...string) {
		for _, node := range c.Nodes {
			c.must(node.Stop(c.ctx))
			node.Binary, node.Flags = binary, append(node.Flags, flags...)
			c.startAll()
		}
	}
	restartAll(holdFormat)
	before := c.allRuns(c.api)
	_, err := c.api.Apply(c.ctx, []client.File{{Name: "f", Data: []byte(`{name: w, tags: [x], tasks: [{name: a, command: note}]}`)}}, nil)
	if client.StatusOf(err) != http.StatusConflict || !strings.Contains(err.Error(), "tags") {
		t.Errorf("under format 1, tags give %v", err)
	}
	restartAll(holdFormat + "=false")
	before[1].Repairable = true // format 2 brings the actions on one task
	for _, node := range c.Nodes {
		c.untilArchived(node)
		c.wantRuns(node.Client(), before)
	}
	c.must(os.WriteFile(mend, nil, 0o600))
	c.says(0, "succeeded", "restart", "3", "--wait")
	if len(before) != 4 || len(c.notes("child")) != 1 {
		t.Errorf("there were %d runs, and the child's first task ran %d times", len(before), len(c.notes("child")))
	}
}

func TestAFullArchiveSaysSoEverywhere(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--history-size", "1MiB"}})
	c.startAll()
	c.apply(`
{name: nightly, tasks: [{name: a, command: "true"}]}
---
{name: busy, tasks: [{name: a, command: 'echo "v=$(head -c 45000 /dev/urandom | base64 | tr -d "\n")" >> "$REPRISE_OUTPUT"'}]}`)
	c.settles(c.start("nightly"), "succeeded")
	const runs = 30
	for range runs {
		c.settles(c.start("busy"), "succeeded")
	}
	node := c.Nodes[0]
	c.untilArchived(node)
	c.until("the archive is within its size", func() bool { return c.metric(node, "reprise_archive_bytes") <= 1<<20 })
	dropped, left := int(c.metric(node, "reprise_archive_dropped_total")), len(c.runs("busy"))
	if dropped == 0 || left == 0 || dropped+left != runs || len(c.runs("nightly")) != 1 {
		t.Errorf("%d runs were dropped, and %d of busy and %d of nightly are left", dropped, left, len(c.runs("nightly")))
	}
	c.says(0, "raise --history-size", "cluster", "status")
	c.until("the log says so", func() bool { return c.linesWith("raise --history-size", node) > 0 })
}
