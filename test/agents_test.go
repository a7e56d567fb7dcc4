package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// copies counts the files in all the servers' stores that match a pattern.
func (c *cluster) copies(pattern string) (count int) {
	for _, node := range c.Nodes {
		count += len(c.blobs(node, pattern))
	}
	return count
}

func TestAnAgentRunsItsTasksUntilItsTokenIsRevoked(t *testing.T) {
	t.Parallel()
	const admin = "rpt_admin"
	c := newCluster(t, localcluster.Config{Client: client.Config{Token: admin}})
	c.startAll()
	c.must(c.Guard(t.Context()))
	token := "--token=" + admin
	agent, err := c.AddAgent(t.Context(), "db1", "sales")
	c.must(err)
	agent.Flags = []string{"--label", "role=db", "--reserved", "--lease", "10s", "--runner", `copy=echo 41 >> "$REPRISE_CHECKPOINT_FILE"; sleep 600`}
	c.must(agent.Start())
	c.must(agent.WaitReady(t.Context()))
	c.says(0, "role=db (reserved) (for sales)", "cluster", "status", token)
	c.says(1, "holds a lease", "cluster", "remove", "db1", token)
	c.says(1, "the id of a server", "agent", "--node-id", "n2", "--data-dir", t.TempDir(), "--token", strings.TrimPrefix(agent.Env[0], "REPRISE_TOKEN="))
	c.says(1, "the role agent", "agent", "--data-dir", t.TempDir(), token)

	c.apply(`
folder: sales
name: files
params: {word: hello}
env: {WHO: you}
tasks:
  - {name: make, run_on: {node: n1}, dir: "${REPRISE_RUN_DIR}", command: 'echo one > a; echo rows=3 > "$REPRISE_OUTPUT"', keep: [a]}
  - {name: load, needs: make, run_on: {role: db}, dir: "${REPRISE_RUN_DIR}", keep: [b],
     command: 'echo "$word $WHO $make_rows"; until [ -e %s/go ]; do sleep 0.02; done; cat a a | tee b'}
  - {name: use, needs: load, run_on: {node: n3}, command: 'cat "$REPRISE_RUN_DIR"/b'}
---
{folder: sales, name: long, tasks: [{name: a, run_on: {role: db}, mapping: {runner: copy}}]}`, agent.Dir)
	id := c.start("sales/files")
	reader, writer := io.Pipe()
	go func() {
		_, err := c.Client().Logs(t.Context(), writer, id, "load", &client.LogsOptions{Follow: true})
		writer.CloseWithError(err)
	}()
	followed := bufio.NewReader(reader)
	if line, err := followed.ReadString('\n'); line != "hello you 3\n" {
		t.Fatalf("the output begins with %q, %v", line, err)
	}
	c.writeFile(filepath.Join(agent.Dir, "go"), "")
	if rest, err := io.ReadAll(followed); string(rest) != "one\none\n" || err != nil {
		t.Fatalf("the output goes on with %q, %v", rest, err)
	}
	c.settles(id, client.RunSucceeded)
	c.says(0, "one\none\n", "logs", string(id), "use", token)
	c.until("the agent holds no blob", func() bool { return len(c.blobs(agent, "*")) == 0 })
	c.until("two servers have each output", func() bool {
		return c.copies("*.log.*") >= 4
	})

	aborted := c.start("sales/long")
	c.until("the checkpoint is stored", func() bool { return c.task(aborted, "a").Checkpoint == "41" })
	c.leader().Kill()
	c.says(0, "", "abort", string(aborted), token)
	c.settles(aborted, client.RunAborted)
	c.says(0, "hello you 3\none\none\n", "logs", string(id), "load", token)

	// What no server took before the agent stopped, it sends when it starts again.
	c.must(agent.Stop(t.Context()))
	c.writeFile(filepath.Join(agent.DataDir, "output", fmt.Sprint(c.task(aborted, "a").Attempts[0].Token, ".log")), "late\n")
	c.must(agent.Start())
	c.must(agent.WaitReady(t.Context()))
	c.until("the output is sent", func() bool {
		return len(c.blobs(agent, "*")) == 0 && c.copies("*.log.5.*") > 0
	})
	c.must(c.Client().RevokeToken(t.Context(), "db1"))
	<-agent.Exited()
	if log, _ := os.ReadFile(agent.LogFile); !strings.Contains(string(log), "revoked") {
		t.Errorf("the agent's log does not say why it ended:\n%s", log)
	}
}
