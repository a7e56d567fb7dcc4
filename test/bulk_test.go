//go:build drills

package test

import (
	"flag"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
)

var bulkRuns = flag.Int("bulk-runs", 800, "how many runs the test of bulk actions takes")

// throughAFailover acts on every run of w, and kills the leader when half are done.
func (c *cluster) throughAFailover(action client.Action) *client.BulkResult {
	c.t.Helper()
	leader, began := c.leader(), time.Now()
	var killing sync.WaitGroup
	kill := sync.OnceFunc(func() { killing.Go(leader.Kill) })
	result, err := c.api.ActOnRuns(c.ctx, action, client.RunsOptions{Workflow: "w"}, &client.BulkOptions{Progress: func(tried, all int) {
		if tried >= all/2 {
			kill()
		}
	}})
	killing.Wait()
	c.must(err)
	c.t.Logf("%s of %d runs took %s", action, len(result.Items), time.Since(began))
	if done := result.Count(client.BulkDone); done != *bulkRuns || done != len(result.Items) {
		c.t.Fatalf("%s: %d done of %d, want %d", action, done, len(result.Items), *bulkRuns)
	}
	c.startAll()
	return result
}

func TestBulkActionsOutlastAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(`{name: w, history: {runs: 100000}, schedule: {overlap: allow}, tasks: [{name: t, wait: {event: never}}]}`)
	const starters = 100
	var starting sync.WaitGroup
	for first := range starters {
		starting.Go(func() {
			for i := first; i < *bulkRuns; i += starters {
				if _, err := c.api.Start(c.ctx, "w", nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	starting.Wait()
	c.throughAFailover(client.ActionAbort)

	c.apply(`{name: w, history: {runs: 100000}, variables: {v: ""}, tasks: [{name: t, set: {v: '"x"'}}]}`)
	c.untilArchived(c.leader())
	restarts := c.throughAFailover(client.ActionRestart).Items
	again, err := c.api.ActOnRuns(c.ctx, client.ActionRestart, client.RunsOptions{Workflow: "w"}, nil)
	if c.must(err); again.Count(client.BulkNeedless) != len(again.Items) {
		t.Errorf("a repeat finds %d of %d needless", again.Count(client.BulkNeedless), len(again.Items))
	}

	c.settles(restarts[len(restarts)-1].RestartedAs, client.RunSucceeded)
	var made []client.Run
	for run, err := range c.api.Runs(c.ctx, &client.RunsOptions{PageOptions: client.PageOptions{Limit: 1000}, Triggers: []string{"restart"}, WithoutTasks: true}) {
		c.must(err)
		made = append(made, run)
	}
	slices.Reverse(made)
	if len(made) != *bulkRuns {
		t.Fatalf("%d runs were restarted as %d", *bulkRuns, len(made))
	}
	for i, run := range made {
		if run.State != client.RunSucceeded || run.ID != restarts[i].RestartedAs || run.Source != restarts[i].Run {
			t.Fatalf("run %s, after %s, is %s; the answer had %+v", run.ID, run.Source, run.State, restarts[i])
		}
		if i > 0 && (run.StartedAt.Before(made[i-1].EndedAt) || run.ScheduledAt.Before(made[i-1].ScheduledAt)) {
			t.Fatalf("run %s went out of turn", run.ID)
		}
	}
}
