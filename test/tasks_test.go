package test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/reprise/reprise/client"
)

func TestTasksOnAHealthyCluster(t *testing.T) {
	t.Parallel()
	shared := startCluster(t, "--kill-grace", "2s")
	for name, check := range map[string]func(*cluster){
		"a timeout leaves no process": timeoutLeavesNoProcess,
		"abort sends TERM, then KILL": abortSendsTermThenKill,
		"pools and labels":            poolsAndLabels,
		"logs through another node":   logsThroughAnotherNode,
		"a thousand tasks":            thousandTasks,
	} {
		t.Run(name, func(t *testing.T) {
			c := *shared
			c.t = t
			check(&c)
		})
	}
}

func timeoutLeavesNoProcess(c *cluster) {
	c.apply(`{name: slow, tasks: [{name: t, timeout: 2s, command: 'sleep 300 & note child $!; note shell $$; wait'}]}`)
	if run := c.settles(c.start("slow"), client.RunAborted); !strings.Contains(run.Cause, "timed out") {
		c.t.Errorf("the cause is %q", run.Cause)
	}
	c.wantStory("slow", "t:child t:shell")
	for _, n := range c.notes("slow") {
		if n.alive() {
			c.t.Errorf("the %s outlived the timeout", n.word)
		}
	}
}

func abortSendsTermThenKill(c *cluster) {
	c.apply(`{name: stubborn, tasks: [{name: t, command: 'trap "note term" TERM; note began $$; while :; do sleep 1 & wait; done'}]}`)
	id := c.start("stubborn")
	began := c.untilNotes("stubborn", 1)[0]
	_, err := c.others(c.Node(began.node))[0].Client().Abort(c.ctx, id)
	c.must(err)
	c.settles(id, client.RunAborted)
	c.wantStory("stubborn", "t:began t:term")
	if began.alive() {
		c.t.Error("the task was never killed")
	}
}

func poolsAndLabels(c *cluster) {
	c.apply(`
{kind: pool, name: one, limit: 1}
---
name: pooled
tasks:
  - {name: n1, pool: one, run_on: {node: n1}, command: hold pool}
  - {name: n2, pool: one, run_on: {node: n2}, command: hold pool}
  - {name: n3, pool: one, run_on: {node: n3}, command: hold pool}
---
{name: nowhere, tasks: [{name: t, run_on: {gpu: big}, command: note}]}
`)
	id, nowhere := c.start("pooled"), c.start("nowhere")
	c.untilNotes("pooled", 1)
	if pool, label := c.task(id, "n3").Reason, c.task(nowhere, "t").Reason; !strings.Contains(pool, "pool one is full") || !strings.Contains(label, "gpu") {
		c.t.Errorf("the reasons are %q and %q", pool, label)
	}
	c.open("pool")
	c.settles(id, client.RunSucceeded)
	c.wantStory("pooled", "n1:began n1:ended n2:began n2:ended n3:began n3:ended")
	c.wantStory("nowhere", "")
	for _, n := range c.notes("pooled") {
		if n.node != n.task {
			c.t.Errorf("the task for %s ran on %s", n.task, n.node)
		}
	}
}

func logsThroughAnotherNode(c *cluster) {
	c.apply(`{name: talker, run_on: {node: n1}, tasks: [{name: t, command: 'echo one; gate talk; echo two >&2'}]}`)
	id := c.start("talker")
	reader, writer := io.Pipe()
	go func() {
		_, err := c.Node("n2").Client().Logs(c.ctx, writer, id, "t", &client.LogsOptions{Follow: true})
		writer.CloseWithError(err)
	}()
	followed := bufio.NewReader(reader)
	first, err := followed.ReadString('\n')
	c.must(err)
	c.open("talk")
	rest, err := io.ReadAll(followed)
	c.must(err)
	var read strings.Builder
	_, err = c.Node("n3").Client().Logs(c.ctx, &read, id, "t", nil)
	c.must(err)
	if first != "one\n" || string(rest) != "two\n" || read.String() != "one\ntwo\n" {
		c.t.Errorf("followed %q then %q, and read %q", first, rest, read.String())
	}
}

func thousandTasks(c *cluster) {
	const tasks, width = 1000, 50
	needs := func(i int) (int, int) { return i - width, (i/width-1)*width + (i+1)%width }
	var mu sync.Mutex
	calls := map[int]int{}
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var i int
		_, err := fmt.Sscanf(r.Header.Get("Reprise-Task"), "t%d", &i)
		calls[i]++
		if a, b := needs(i); err != nil || calls[i] > 1 || i >= width && (calls[a] == 0 || calls[b] == 0) {
			c.t.Errorf("task %d ran twice, or before its needs (%v)", i, err)
		}
	}))
	defer target.Close()
	text := []byte("name: large\nspread: true\ntasks:\n")
	for i := range tasks {
		text = fmt.Appendf(text, "- name: t%d\n  http: %s\n", i, target.URL)
		if a, b := needs(i); i >= width {
			text = fmt.Appendf(text, "  needs: [t%d, t%d]\n", a, b)
		}
	}
	c.apply(string(text))
	c.settles(c.start("large"), client.RunSucceeded)
	mu.Lock()
	defer mu.Unlock()
	if len(calls) != tasks {
		c.t.Errorf("%d tasks ran", len(calls))
	}
}
