package test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// blobs returns the files in a node's store that match a pattern.
func (c *cluster) blobs(node *localcluster.Node, pattern string) []string {
	c.t.Helper()
	paths, err := filepath.Glob(filepath.Join(node.DataDir, "output", pattern))
	c.must(err)
	return paths
}

func TestKeptFilesAndOutputAreReadFromOtherNodes(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(`
name: w
tasks:
  - {name: quiet, run_on: {node: n1}, command: "true"}
  - {name: make, run_on: {node: n1}, dir: "${REPRISE_RUN_DIR}", command: "mkdir parts; echo one > 'parts/a b'; echo made", keep: [parts/*]}
  - {name: use, needs: make, run_on: {node: n3}, command: 'cat "$REPRISE_RUN_DIR"/parts/*'}`)
	id := c.start("w")
	c.settles(id, client.RunSucceeded)
	run, n1, n2 := string(id), c.Node("n1"), c.Node("n2")
	c.says(0, "one\n", "logs", run, "use")
	c.says(0, "parts/a b  4      make", "files", run)
	c.says(1, `did you mean "parts/a b"`, "files", run, "parts/a_b")
	c.until("the run's folder is gone", func() bool {
		_, err := os.Stat(filepath.Join(n1.DataDir, "runs", run))
		return err != nil
	})

	c.until("n2 has the copies", func() bool { return len(c.blobs(n2, "*.log.*")) == 1 })
	copies := c.blobs(n2, "*")
	n1.Kill()
	c.says(0, "made\n", "logs", run, "make")
	c.says(0, "one\n", "files", run, "parts/a b")

	for _, path := range copies {
		second := func() []string { return c.blobs(c.Node("n3"), filepath.Base(path)) }
		c.until("n3 has taken the place of n1", func() bool { return len(second()) == 1 })
		copies = append(copies, second()...)
	}
	for _, path := range copies {
		c.must(os.WriteFile(path, []byte("junk"), 0o600))
	}
	c.says(1, "is damaged, and no sound copy was found", "logs", run, "make")
	c.says(1, "use     | one", "logs", run)
	c.says(0, "", "logs", run, "quiet")
	c.says(1, `"parts/a b" cannot be read`, "files", run, "parts/a b")
}
