package test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
)

// everySecond loses nothing, so its notes must be every second in turn.
const everySecond = `
name: tick
schedule: {every: 1s, missed: all, overlap: allow}
tasks: [{name: t, command: note}]
`

// finishTicks pauses the workflow tick once it owes nothing, and returns its runs by scheduled time.
func (c *cluster) finishTicks() []client.Run {
	c.t.Helper()
	c.until("nothing is owed", func() bool {
		schedule, err := c.api.Schedule(c.ctx, "tick", nil)
		c.must(err)
		return len(schedule.Owed) == 0
	})
	_, err := c.api.Pause(c.ctx, "tick")
	c.must(err)
	runs := c.runs("tick")
	slices.SortFunc(runs, func(a, b client.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	return runs
}

// wantEverySecondOnce pauses everySecond and checks that no occurrence was doubled or
// lost. Only on a node that was killed may one have been cut off before its note.
func (c *cluster) wantEverySecondOnce(killed ...string) {
	c.t.Helper()
	runs := c.finishTicks()
	for i := range runs {
		run, err := c.api.WaitRun(c.ctx, runs[i].ID, nil)
		c.must(err)
		if want := runs[0].ScheduledAt.Add(time.Duration(i) * time.Second); !run.ScheduledAt.Equal(want) {
			c.t.Fatalf("run number %d is for %s, want %s", i+1, run.ScheduledAt, want)
		}
		written := len(slices.DeleteFunc(c.notes("tick"), func(n note) bool { return !n.scheduled.Equal(run.ScheduledAt) }))
		cutOff := run.State != client.RunSucceeded && slices.Contains(killed, run.Node)
		if written > 1 || !cutOff && (written == 0 || run.State != client.RunSucceeded) {
			c.t.Errorf("the occurrence at %s ran %d times; its run is %s (%s)", run.ScheduledAt, written, run.State, run.Cause)
		}
	}
}

func (c *cluster) untilTicksGoOn() {
	c.t.Helper()
	now := time.Now()
	c.until("a later occurrence has run", func() bool {
		return slices.ContainsFunc(c.notes("tick"), func(n note) bool { return n.scheduled.After(now) })
	})
}

// alone fails a run, and says so, if the process of the run before it is still there.
const alone = `
name: alone
schedule: {continuous: true}
tasks:
  - name: t
    command: |
      if [ -s "$WITNESS/last" ] && kill -0 "$(cat "$WITNESS/last")" 2>/dev/null; then note overlapped; fi
      echo $$ > "$WITNESS/last"
      note began
      gate never
`

func TestKillingTheLeaderDoublesAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(everySecond + "---" + alone + `---
name: boot
schedule: {on_start: true}
tasks: [{name: t, command: note}]
`)
	c.untilNotes("alone t began", 1)
	var killed []string
	for range 3 {
		c.untilTicksGoOn()
		leader, began := c.leader(), c.notes("alone t began")
		leader.Kill()
		killed = append(killed, leader.ID)
		c.untilTicksGoOn()
		c.startAll()
		if last := began[len(began)-1]; last.node == leader.ID {
			c.untilNotes("alone t began", len(began)+1)
		} else if !last.alive() || len(c.notes("alone t began")) != len(began) {
			t.Errorf("the death of %s disturbed the continuous run on %s", leader.ID, last.node)
		}
	}
	c.wantEverySecondOnce(killed...)
	if overlaps := c.notes("alone t overlapped"); len(overlaps) > 0 {
		t.Errorf("the continuous workflow ran twice at once: %+v", overlaps)
	}
	if runs := c.runs("boot"); len(runs) > 0 {
		t.Errorf("on_start made %d runs at failovers", len(runs))
	}
}

func TestLeadershipMovesTenTimes(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(everySecond)
	for i := range 10 {
		next := c.others(c.leader())[i%2]
		c.until(next.ID+" leads", func() bool {
			status, err := c.api.Transfer(c.ctx, &client.TransferOptions{To: next.ID})
			return err == nil && status.Leader == next.ID
		})
		if i%2 == 0 {
			c.untilTicksGoOn()
		}
	}
	c.untilTicksGoOn()
	c.wantEverySecondOnce()
}

func TestSchedulesAreRestoredAfterAllNodesDie(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	const interval = 2 * time.Second
	c.apply(alone + `---
name: boot
schedule: {on_start: true}
tasks: [{name: t, command: note}]
---
name: paused
schedule: {every: 1s, start: 2020-01-01, paused: true}
tasks: [{name: t, command: note}]
`)
	c.untilNotes("alone t began", 1)
	c.apply(`
name: five
schedule: {every: %s, times: 5, overlap: allow}
tasks: [{name: t, command: note}]
`, interval)
	c.until("two runs have succeeded", func() bool {
		return len(slices.DeleteFunc(c.runs("five"), func(r client.Run) bool { return r.State != client.RunSucceeded })) >= 2
	})
	at := time.Now().Add(2 * interval).Truncate(time.Second)
	c.apply(`
name: once
schedule: {at: %s}
tasks: [{name: t, command: note}]
`, at.UTC().Format(time.RFC3339))
	c.KillAll()
	died := time.Now()
	if !died.Before(at) {
		t.Skip("the machine is too slow to kill the nodes before the time that they must miss")
	}
	time.Sleep(2*interval + interval/4) // the outage itself
	back := time.Now()
	c.startAll()

	once := c.untilNotes("once", 1)[0]
	if !once.scheduled.Equal(at) {
		t.Errorf("the one-off ran for %s, want %s", once.scheduled, at)
	}
	c.untilNotes("alone t began", 2)
	c.untilNotes("boot", 1)
	var schedule *client.Schedule
	c.until("the counted schedule has finished", func() bool {
		var err error
		schedule, err = c.api.Schedule(c.ctx, "five", nil)
		c.must(err)
		return schedule.State == client.ScheduleFinished
	})
	if len(schedule.Skipped) == 0 || schedule.Skipped[0].Reason != "missed" {
		t.Errorf("the outage is recorded as %+v", schedule.Skipped)
	}
	runs := c.runs("five")
	if len(runs) != 5 {
		t.Fatalf("times: 5 made %d runs", len(runs))
	}
	for _, run := range runs {
		if run.ScheduledAt.Sub(runs[0].ScheduledAt)%interval != 0 || run.ScheduledAt.After(died) && run.ScheduledAt.Before(back) {
			t.Errorf("a run for %s is off the grid, or in the outage from %s to %s", run.ScheduledAt, died, back)
		}
		// A slow machine may have begun a third run before the kill.
		if run.CreatedAt.After(died) {
			c.settles(run.ID, client.RunSucceeded)
		}
		written := slices.DeleteFunc(c.notes("five"), func(n note) bool { return n.run != run.ID })
		if len(written) > 1 || len(written) == 0 && c.run(run.ID).State == client.RunSucceeded {
			t.Errorf("run %s executed %d times", run.ID, len(written))
		}
	}
	c.wantStory("once", "t:ran")
	c.wantStory("boot", "t:ran")
	c.wantStory("paused", "")
	c.wantStory("alone", strings.Repeat("t:began ", 2))
}
