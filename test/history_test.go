package test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const archivable = `
{name: load, folder: sales, tags: [nightly], params: {region: eu}, tasks: [{name: a, command: 'echo "loaded $region" | tee "$REPRISE_RUN_DIR/f"', keep: [f]}]}
---
{name: parent, tasks: [{name: call, workflow: child}]}
---
{name: child, tasks: [{name: a, command: note}, {name: b, needs: [a], command: 'test -e %s'}]}`

// fillHistory makes four runs: 1 and 2 of sales/load, and 3 whose child 4 fails until the returned file exists.
func (c *cluster) fillHistory(file string) (mend string) {
	c.t.Helper()
	mend = filepath.Join(c.t.TempDir(), "mended")
	c.apply(file, mend)
	c.says(0, "", "start", "sales/load", "--wait")
	c.says(0, "", "start", "sales/load", "--wait", "--param", "region=us;=1+1")
	c.settles(c.start("parent"), "failed")
	return mend
}

func (c *cluster) untilArchived(node *localcluster.Node) {
	c.t.Helper()
	c.until(node.ID+" holds every ended run in its archive", func() bool {
		metrics := c.scrape(node)
		return strings.Contains(metrics, "reprise_history_bytes 0\n") && strings.Contains(metrics, "reprise_archive_incomplete 0\n") &&
			!strings.Contains(metrics, "reprise_archive_bytes 0\n")
	})
}

func (c *cluster) allRuns(api *client.Client) (runs []client.Run) {
	c.t.Helper()
	for run, err := range api.Runs(c.ctx, &client.RunsOptions{PageOptions: client.PageOptions{Limit: 3}}) {
		c.must(err)
		runs = append(runs, run)
	}
	return runs
}

func (c *cluster) wantRuns(api *client.Client, want []client.Run) {
	c.t.Helper()
	if diff := cmp.Diff(want, c.allRuns(api)); diff != "" || len(want) == 0 {
		c.t.Fatalf("the history of %d runs has changed:\n%s", len(want), diff)
	}
}

func TestArchivedRunsWorkAsBeforeAndSurviveABackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	mend := c.fillHistory(archivable)
	before, child := c.allRuns(c.api), c.run("4")
	workflow, err := c.api.Workflow(c.ctx, "sales/load")
	c.must(err)
	overview, err := c.api.Overview(c.ctx)
	c.must(err)
	wantFilters := func() {
		for flags, want := range map[string]string{
			"--folder sales": "2 1", "--tag nightly --param region=eu": "1", "--trigger parent,schedule": "4", "--state failed -n 1": "4",
			"--since 1h --folder default": "4 3", "--until 1h": "", "sales/load --date " + before[2].Date + " -n 1": "2", "--date 2001-01-01": "",
		} {
			printed, _ := c.reprise(append([]string{"runs", "-o", "csv"}, strings.Fields(flags)...)...)
			rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
			c.must(err)
			var ids []string
			for _, row := range rows[1:] {
				ids = append(ids, row[0])
			}
			if got := strings.Join(ids, " "); got != want || rows[0][0] != "run" {
				t.Errorf("runs %s lists %q, want %q:\n%s", flags, got, want, printed)
			}
		}
	}
	wantFilters()

	c.untilArchived(c.Nodes[0])
	wantFilters()
	c.wantRuns(c.api, before)
	later, err := c.api.Workflow(c.ctx, "sales/load")
	c.must(err)
	laterOverview, err := c.api.Overview(c.ctx)
	c.must(err)
	overview.Now = laterOverview.Now
	if diff := cmp.Diff(child, c.run("4")) + cmp.Diff(workflow, later) + cmp.Diff(overview, laterOverview); diff != "" {
		t.Errorf("archiving changed an answer:\n%s", diff)
	}
	c.says(0, "loaded eu", "logs", "1")
	c.says(0, "region=us;'=1+1", "runs", "-o", "csv")
	c.says(0, "loaded eu", "files", "1", "f")
	c.says(1, "is a child", "restart", "4")
	file := filepath.Join(t.TempDir(), "backup")
	c.says(0, "3 workflows and 4 runs", "backup", file)

	node := c.Nodes[0]
	node.Kill()
	c.must(os.RemoveAll(node.DataDir))
	c.says(0, "4 runs", "restore", file, "--node-id", node.ID, "--data-dir", node.DataDir)
	c.startAll()
	c.wantRuns(c.api, before)
	c.says(0, "is off", "cluster", "safe-mode", "off")
	c.must(os.WriteFile(mend, nil, 0o600))
	c.says(0, "succeeded", "restart", "3", "--wait")
	if notes := c.notes("child"); len(notes) != 1 {
		t.Errorf("the child's first task ran again: %s", fmt.Sprint(notes))
	}
}
