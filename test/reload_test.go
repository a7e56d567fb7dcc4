package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// reloadable is a cluster whose nodes share a link to the binary, a file of settings and a secret.
type reloadable struct {
	*cluster
	link, settings, secret string
}

func startReloadable(t *testing.T, nodes int, flags ...string) *reloadable {
	t.Helper()
	dir, secrets := t.TempDir(), t.TempDir()
	c := &reloadable{link: filepath.Join(dir, "reprise"), settings: filepath.Join(dir, "reprise.yaml"), secret: filepath.Join(secrets, "KEY")}
	flags = append(flags, "--config", c.settings, "--secrets-dir", secrets)
	c.cluster = newCluster(t, localcluster.Config{Nodes: nodes, Flags: flags, Prepare: func(n *localcluster.Node) { n.Binary = c.link }})
	c.install(binary)
	c.write(c.settings, "slots: 10")
	c.write(c.secret, "open-sesame")
	c.startAll()
	return c
}

func (c *reloadable) install(program string) {
	c.t.Helper()
	c.must(os.Symlink(program, c.link+".new"))
	c.must(os.Rename(c.link+".new", c.link))
}

func (c *reloadable) write(path, text string) {
	c.t.Helper()
	c.must(os.WriteFile(path, []byte(text), 0o600))
}

// hangUp sends SIGHUP, and waits until the node's log has the text once more.
func (c *reloadable) hangUp(node *localcluster.Node, text string) {
	c.t.Helper()
	before := c.linesWith(text, node)
	c.must(node.Signal(syscall.SIGHUP))
	c.until(node.ID+" logs "+text, func() bool { return c.linesWith(text, node) > before || !node.Running() })
	c.must(node.WaitReady(c.ctx))
}

func (c *reloadable) reload(node *localcluster.Node) {
	c.t.Helper()
	c.hangUp(node, "reloaded=true")
}

func (c *reloadable) printed(id client.RunID, task string) string {
	c.t.Helper()
	var text strings.Builder
	_, err := c.api.Logs(c.ctx, &text, id, task, nil)
	c.must(err)
	return text.String()
}

func TestCommandsRunOnThroughAReloadOfEveryNode(t *testing.T) {
	t.Parallel()
	c := startReloadable(t, 3, "--hold-format")
	c.apply(`
name: long
tasks:
  - name: first
    secrets: [KEY]
    command: |
      printf 'key open-'; note began
      i=0; until [ -e "$WITNESS/go.open" ]; do i=$((i+1)); printf 'sesame %d\nkey open-' $i; sleep 0.01; done
      echo sesame done; echo "lines=$i" >> "$REPRISE_OUTPUT"; note ended
  - {name: second, needs: first, command: note}
`)
	c.apply("{name: doomed, tasks: [{name: t, command: hold never}]}")
	long, doomed := c.start("long"), c.start("doomed")
	home := c.Node(c.untilNotes("long first began", 1)[0].node)
	c.untilNotes("doomed t began", 1)

	var followed strings.Builder
	following := make(chan error, 1)
	go func() {
		_, err := c.api.Logs(c.ctx, &followed, long, "first", &client.LogsOptions{Follow: true})
		following <- err
	}()

	c.write(c.secret, "rotated")
	c.write(c.settings, "slots: 20")
	for _, node := range append(c.Nodes, home) {
		c.reload(node)
	}
	for _, node := range c.status().Nodes {
		if node.Slots != 20 {
			t.Errorf("%s has %d slots", node.ID, node.Slots)
		}
	}

	_, err := c.api.Abort(c.ctx, doomed)
	c.must(err)
	c.settles(doomed, client.RunAborted)
	c.open("go")
	c.settles(long, client.RunSucceeded)
	c.wantStory("doomed", "t:began")
	c.wantStory("long", "first:began first:ended second:ran")
	var lines int
	_, err = fmt.Sscan(c.task(long, "first").Outputs["lines"], &lines)
	c.must(err)
	var want strings.Builder
	for i := range lines {
		fmt.Fprintf(&want, "key *** %d\n", i+1)
	}
	c.must(<-following)
	for reader, got := range map[string]string{"a later reader": c.printed(long, "first"), "a follower": followed.String()} {
		if got != want.String()+"key *** done\n" {
			t.Errorf("for %d lines %s got\n%s", lines, reader, got)
		}
	}
}

func TestAFailedCheckLeavesTheServerRunning(t *testing.T) {
	t.Parallel()
	c := startReloadable(t, 1)
	node := c.Nodes[0]
	c.apply("{name: long, tasks: [{name: t, command: hold go}]}")
	id := c.start("long")
	c.untilNotes("long t began", 1)

	for settings, cause := range map[string]string{
		"solts: 3":                    "did you mean",
		"heartbeat: 1ms":              "heartbeat 1ms is too short",
		"task-nice: 99":               "niceness",
		"task-user: '54321'":          "takes a restart",
		"cluster-secret-file: absent": "--cluster-secret-file",
		"work-dir: /dev/null/work":    "create the work folder",
	} {
		c.write(c.settings, settings)
		c.hangUp(node, cause)
	}
	c.write(c.settings, "")
	for program, cause := range map[string]string{"/usr/bin/true": "as a server does", "/usr/bin/false": "exit status 1", "/absent": "no such file"} {
		c.install(program)
		c.hangUp(node, cause)
	}
	if c.linesWith("reloaded=true", node) > 0 {
		t.Error("the server was replaced")
	}
	c.open("go")
	c.settles(id, client.RunSucceeded)
	c.wantStory("long", "t:began t:ended")
}

// startSlowTarget counts requests by path, and answers /slow only once it is let go.
func startSlowTarget(t *testing.T) (url string, slow, quick *atomic.Int32, letGo chan struct{}) {
	slow, quick, letGo = &atomic.Int32{}, &atomic.Int32{}, make(chan struct{})
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/slow" {
			quick.Add(1)
			return
		}
		slow.Add(1)
		select {
		case <-letGo:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(target.Close)
	return target.URL, slow, quick, letGo
}

func TestAReloadWaitsForRequestsAndKeepsWaits(t *testing.T) {
	t.Parallel()
	url, slow, quick, letGo := startSlowTarget(t)
	c := startReloadable(t, 1, "--shutdown-timeout", "5m")
	node := c.Nodes[0]
	c.apply("{name: slow, tasks: [{name: t, http: {url: %s/slow}}]}", url)
	c.apply("{name: quick, tasks: [{name: t, http: {url: %s/quick}}]}", url)
	c.apply("{name: file, tasks: [{name: t, wait: {file: %s/file.open}}]}", c.folder)
	c.apply("{name: command, tasks: [{name: t, command: note}]}")
	runs := []client.RunID{c.start("slow"), c.start("file")}
	c.until("the request has arrived", func() bool { return slow.Load() == 1 })

	c.hangUp(node, "reloading")
	c.settles(c.start("command"), client.RunSucceeded)
	runs = append(runs, c.start("quick"))
	if c.linesWith("reloaded=true", node) > 0 {
		t.Error("the reload did not wait for the request")
	}
	close(letGo)
	c.until("the node has reloaded", func() bool { return c.linesWith("reloaded=true", node) > 0 })
	c.open("file")
	for _, id := range runs {
		c.settles(id, client.RunSucceeded)
	}
	if slow.Load() != 1 || quick.Load() != 1 {
		t.Errorf("the target got %d slow and %d quick requests", slow.Load(), quick.Load())
	}
}

func TestAReloadAnnouncesTheRequestThatItInterrupts(t *testing.T) {
	t.Parallel()
	url, slow, _, _ := startSlowTarget(t)
	c := startReloadable(t, 1, "--shutdown-timeout", "10ms")
	c.apply("{name: slow, tasks: [{name: t, http: {url: %s/slow}}]}", url)
	id := c.start("slow")
	c.until("the request has arrived", func() bool { return slow.Load() == 1 })
	c.reload(c.Nodes[0])
	if run := c.settles(id, client.RunAborted); !strings.Contains(run.Cause, "the server was reloaded") || slow.Load() != 1 {
		t.Errorf("after %d requests the cause is %q", slow.Load(), run.Cause)
	}
	if c.linesWith(`msg="interrupting a task" workflow=default/slow run=`+string(id), c.Nodes[0]) != 1 {
		t.Error("the log does not name the task")
	}
}

func TestHangUpsAtAnyMomentEndNothing(t *testing.T) {
	t.Parallel()
	c := startReloadable(t, 1, "--shutdown-timeout", "5m")
	node := c.Nodes[0]
	c.apply("{name: long, tasks: [{name: t, command: hold go}]}")
	id := c.start("long")
	c.untilNotes("long t began", 1)
	hangUpUntil := func(text string, times int) {
		c.until("the node logs "+text, func() bool {
			for range 200 {
				c.must(node.Signal(syscall.SIGHUP))
			}
			return c.linesWith(text, node) >= times
		})
	}
	hangUpUntil("reloaded=true", 3)
	c.must(node.WaitReady(c.ctx))
	c.open("go")
	c.settles(id, client.RunSucceeded)
	c.wantStory("long", "t:began t:ended")
}

func TestAStopCallsOffAReloadAndIgnoresTheNext(t *testing.T) {
	t.Parallel()
	url, slow, _, letGo := startSlowTarget(t)
	c := startReloadable(t, 1, "--shutdown-timeout", "5m")
	node := c.Nodes[0]
	c.apply("{name: slow, tasks: [{name: t, http: {url: %s/slow}}]}", url)
	id := c.start("slow")
	c.until("the request has arrived", func() bool { return slow.Load() == 1 })
	c.hangUp(node, "reloading")
	c.must(node.Signal(syscall.SIGTERM))
	c.until("the node is stopping", func() bool { return c.linesWith("stopping", node) > 0 })
	c.must(node.Signal(syscall.SIGHUP))
	close(letGo)
	<-node.Exited()
	c.startAll()
	c.settles(id, client.RunSucceeded)
	if c.linesWith("reloaded=true", node) > 0 {
		t.Error("the server was replaced")
	}
}
