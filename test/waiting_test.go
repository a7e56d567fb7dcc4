package test

import (
	"testing"

	"github.com/reprise/reprise/client"
)

const waitingWorkflows = `
name: branches
suspend_on_error: true
run_on: {node: %s}
tasks:
  - {name: broken, command: 'note; test -e "$WITNESS/mended.open"'}
  - {name: slow, command: gate slow}
  - {name: join, needs: [broken, slow], command: note}
---
name: retry
run_on: {node: %[1]s}
tasks: [{name: t, retries: 1, retry_delay: 8s, recoverable_exits: any, command: 'note; test "$REPRISE_ATTEMPT" = 2'}]
---
name: timer
recovery: off
run_on: {node: %[1]s}
tasks: [{name: w, wait: 8s}, {name: t, needs: w, command: note}]
---
name: review
recovery: off
tasks:
  - {name: ask, human: {prompt: Go on?, inputs: {word: none}}}
  - {name: t, needs: ask, command: note "$ask_word"}
---
name: parent
recovery: off
tasks: [{name: call, workflow: child}, {name: t, needs: call, command: note}]
---
name: child
recovery: off
tasks: [{name: w, wait: {event: ready}}, {name: t, needs: w, command: note}]
`

func TestWaitingRunsOutlastAFailoverAndARestartOfAll(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	leader := c.leader()
	c.apply(waitingWorkflows, c.others(leader)[0].ID)
	branches, review, parent := c.start("branches"), c.start("review"), c.start("parent")
	c.until("the run is suspending", func() bool { return c.run(branches).State == client.RunSuspending })
	leader.Kill()
	if state := c.run(branches).State; state != client.RunSuspending {
		t.Errorf("after the failover the run is %s", state)
	}
	c.open("slow")
	c.settles(branches, client.RunSuspended)
	c.startAll()

	retry, timer := c.start("retry"), c.start("timer")
	c.untilTask(retry, "t", client.TaskWaiting)
	c.untilTask(timer, "w", client.TaskWaiting)
	retryAt, wakeAt := c.task(retry, "t").WakeAt, c.task(timer, "w").WakeAt
	c.leader().Kill()
	c.leader()
	c.KillAll()
	c.startAll()

	c.settles(branches, client.RunSuspended)
	c.open("mended")
	_, err := c.api.Recover(c.ctx, branches)
	c.must(err)
	_, err = c.api.Approve(c.ctx, review, "ask", &client.AnswerOptions{Inputs: map[string]string{"word": "approved"}})
	c.must(err)
	_, err = c.api.Raise(c.ctx, client.RaiseRequest{Event: "ready", Run: parent})
	c.must(err)
	for _, id := range []client.RunID{branches, review, parent, retry, timer} {
		c.settles(id, client.RunSucceeded)
	}
	c.wantStory("branches", "broken:ran broken:ran join:ran")
	c.wantStory("review", "t:approved")
	c.wantStory("retry", "t:ran t:ran")
	for _, name := range []string{"child", "parent", "timer"} {
		c.wantStory(name, "t:ran")
	}
	if c.task(retry, "t").Attempts[1].StartedAt.Before(retryAt) || c.task(timer, "t").Attempts[0].StartedAt.Before(wakeAt) {
		t.Error("the restart cut a delay short")
	}
}

func TestStartWaitAndItsTaskOutlastAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	leader := c.leader()
	survivor := c.others(leader)[0]
	var waits []func()
	for name, code := range map[string]int{"good": 0, "bad": 1} {
		c.apply("{name: %s, run_on: {node: %s}, tasks: [{name: t, command: hold go; exit %d}]}", name, survivor.ID, 3*code)
		cmd, printed := c.command("start", name, "--wait", "--server", leader.URL+","+survivor.URL)
		c.must(cmd.Start())
		c.untilNotes(name, 1)
		waits = append(waits, func() {
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code {
				t.Errorf("%s: %v, want exit %d:\n%s", name, err, code, printed)
			}
			c.wantStory(name, "t:began t:ended")
		})
	}
	leader.Kill()
	c.leader()
	c.open("go")
	for _, wait := range waits {
		wait()
	}
}
