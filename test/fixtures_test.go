package test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/store/backup"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

var writeFixtures = flag.Bool("write-fixtures", false, "replace the stored data folder and backup of the present format")

// releasedFormat is the newest format that a release has written, and so the newest with fixtures.
const releasedFormat = 2

// fixtureTime is where the clock of the writing node begins, whatever the day.
var fixtureTime = time.Date(2025, time.March, 3, 9, 0, 0, 0, time.UTC)

func clockAt(now time.Time) string { return "--drill-clock-offset=" + time.Until(now).String() }

// fixture names a file of what a build of that format stored.
func fixture(format int, name string) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d", format), name)
}

// fixtureRuns is the state of each workflow's first run, by the format that added the workflow.
var fixtureRuns = map[int]map[string]client.RunState{
	1: {
		"once": "succeeded", "counted": "succeeded", "continuous": "succeeded", "failed": "failed", "recoverable": "aborted",
		"suspended": "suspended", "parent": "running", "approval": "running", "listener": "running", "sleeper": "running",
	},
	2: {
		"shop/remote": "succeeded", "answered": "succeeded", "keeper": "running", "orders": "succeeded", "stock": "failed",
		"waiter": "running", "mended": "succeeded", "inbox": "succeeded", "hooked": "succeeded", "held": "failed",
	},
}

func fixtureRunsOf(format int) map[string]client.RunState {
	states := map[string]client.RunState{}
	for since := 1; since <= format; since++ {
		maps.Copy(states, fixtureRuns[since])
	}
	return states
}

func (c *cluster) reachesFixtureState(workflows ...string) {
	for _, name := range workflows {
		want := fixtureRunsOf(command.Format)[name]
		c.until(name+" is "+string(want), func() bool {
			runs := c.runs(name)
			return len(runs) > 0 && runs[0].State == want
		})
	}
}

func (c *cluster) firstRun(workflow string) client.RunID { return c.runs(workflow)[0].ID }

func (c *cluster) applyFile(name string) {
	definitions, err := os.ReadFile(filepath.Join("testdata", name))
	c.must(err)
	c.apply(string(definitions))
}

// startServer does not wait for the fixture's agent, as startAll would.
func (c *cluster) startServer() {
	c.must(c.StartAll())
	c.must(c.WaitReady(c.ctx))
}

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("it runs with -write-fixtures")
	}
	began := time.Now()
	now := func() time.Time { return fixtureTime.Add(time.Since(began)) }
	c := newCluster(t, localcluster.Config{
		Nodes: 1, Flags: []string{"--snapshot-entries", "2", "--shutdown-timeout", "100ms", clockAt(now())}, Client: client.Config{Token: "rpt_writer"},
	})
	node := c.Nodes[0]
	c.startServer()
	c.must(errors.Join(c.Guard(c.ctx), node.Stop(c.ctx))) // with a provider, nobody could make the first token
	c.prepareFormat2()
	c.startAll()
	c.applyFile("fixture.yaml")
	c.apply(`{name: once, schedule: {at: %q}, tasks: [{name: a, command: "true"}]}`, now().Add(2*time.Second).Format(time.RFC3339))
	for _, name := range []string{"failed", "suspended", "parent", "sleeper"} {
		c.start(name)
	}
	c.reachesFixtureState("once", "failed", "suspended", "approval")
	c.until("the counts are made", func() bool { return len(c.runs("counted")) == 3 && len(c.runs("continuous")) == 2 })
	agentToken := c.storeFormat2()
	c.reachesFixtureState("counted", "continuous")
	c.untilArchived(node)
	c.must(node.Stop(c.ctx))

	// The rest stays in the log, behind the snapshot.
	node.Flags = append(node.Flags, "--snapshot-entries", "0")
	c.startServer()
	c.start("recoverable")
	c.start("listener")
	c.reachesFixtureState("recoverable")
	c.beginFanOut()
	_, err := c.api.Pause(c.ctx, "sales/nightly")
	c.must(err)
	_, err = c.api.SetSafeMode(c.ctx, true)
	c.must(err)
	token, err := c.api.CreateToken(c.ctx, client.TokenRequest{Name: "fixture", Role: "admin", ExpiresIn: "never"})
	c.must(err)
	c.must(os.MkdirAll(fixture(command.Format, ""), 0o750))
	c.says(0, "Saved", "backup", fixture(command.Format, "backup"), "--token", token.Text)
	c.must(node.Stop(c.ctx))

	c.must(os.WriteFile(fixture(command.Format, "made"), fmt.Appendln(nil, now().Format(time.RFC3339), token.Text, agentToken), 0o600))
	file, err := os.Create(fixture(command.Format, "data.tar.gz"))
	c.must(err)
	packed := gzip.NewWriter(file)
	archive := tar.NewWriter(packed)
	c.must(errors.Join(archive.AddFS(os.DirFS(node.DataDir)), archive.Close(), packed.Close(), file.Close()))
}

func (c *cluster) unpack(path, dir string) {
	file, err := os.Open(path)
	c.must(err)
	defer file.Close()
	packed, err := gzip.NewReader(file)
	c.must(err)
	for archive := tar.NewReader(packed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		c.must(err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			target := filepath.Join(dir, header.Name)
			c.must(errors.Join(err, os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, data, 0o600)))
		}
	}
}

func TestFixturesOfEveryFormatOpen(t *testing.T) {
	t.Parallel()
	for format := 1; format <= releasedFormat; format++ {
		for _, name := range []string{"data.tar.gz", "backup"} {
			t.Run(fmt.Sprintf("format %d %s", format, name), func(t *testing.T) {
				t.Parallel()
				openFixture(t, format, name)
			})
		}
	}
}

func openFixture(t *testing.T, format int, name string) {
	text, err := os.ReadFile(fixture(format, "made"))
	date, tokens, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	token, agentToken, _ := strings.Cut(tokens, " ")
	made, badDate := time.Parse(time.RFC3339, date)
	if err := errors.Join(err, badDate); err != nil {
		t.Fatal(err)
	}
	// The node lives an hour after the fixture was made, so no history has aged out.
	c := newCluster(t, localcluster.Config{
		Nodes: 1, Flags: []string{clockAt(made.Add(time.Hour))}, Env: []string{"OPENED=yes"}, Client: client.Config{Token: token},
	})
	if path, dir := fixture(format, name), c.Nodes[0].DataDir; name == "backup" {
		// The command would date the restore today, by when the history has aged out.
		founder := backup.Founder{ID: "n1", DataDir: dir, Peers: map[string]string{"n1": c.Nodes[0].RaftAddr}}
		_, err := backup.Restore(path, founder, made.Add(time.Hour))
		c.must(err)
	} else {
		c.unpack(path, dir)
	}
	c.giveHookSecret()
	c.startServer()
	c.wantFixtureContent(format)
	if format == command.FirstFormat {
		c.wantFixtureToGoOn()
		return
	}
	c.wantFormat2Content()
	c.wantFixtureToGoOn()
	if name != "backup" {
		c.wantFormat2Folder()
	}
	c.wantFormat2ToGoOn(agentToken)
}

func (c *cluster) wantFixtureContent(format int) {
	t := c.t
	for name, want := range fixtureRunsOf(format) {
		if runs := c.runs(name); len(runs) == 0 || runs[0].State != want || runs[0].Recoverable != (name == "recoverable") {
			t.Fatalf("the runs of %s are %+v, want one that is %s", name, runs, want)
		}
	}
	for name, want := range map[string]string{
		"once": "finished 1", "counted": "finished 3", "continuous": "finished 2", "sales/nightly": "paused 0", "weekly": "active 0", "excluded": "active 0",
	} {
		schedule, err := c.api.Schedule(c.ctx, name, nil)
		c.must(err)
		if got := fmt.Sprintf("%s %d", schedule.State, schedule.RunsMade); got != want {
			t.Errorf("the schedule of %s is %s, want %s", name, got, want)
		}
		if name == "excluded" && (len(schedule.Skipped) == 0 || schedule.Skipped[0].Reason != "excluded") {
			t.Errorf("the skips of %s are %+v", name, schedule.Skipped)
		}
	}
	calendar, badCalendar := c.api.Calendar(c.ctx, "closed")
	pool, badPool := c.api.Pool(c.ctx, "warehouse")
	counted, badWorkflow := c.api.Workflow(c.ctx, "counted")
	me, badToken := c.api.Me(c.ctx)
	c.must(errors.Join(badCalendar, badPool, badWorkflow, badToken))
	if len(calendar.Dates) != 1 || pool.Limit != 2 || counted.Saved["total"] != "3" || me.Name != "fixture" {
		t.Errorf("the catalog holds %+v, %+v, %+v and %+v", calendar, pool, counted.Saved, me)
	}
}

func (c *cluster) wantFixtureToGoOn() {
	_, err := c.api.SetSafeMode(c.ctx, false)
	c.must(err)
	_, approved := c.api.Approve(c.ctx, c.firstRun("approval"), "a", nil)
	_, resumed := c.api.Recover(c.ctx, c.firstRun("suspended"))
	_, recovered := c.api.Recover(c.ctx, c.firstRun("recoverable"))
	_, raised := c.api.Raise(c.ctx, client.RaiseRequest{Event: "arrived", Run: c.firstRun("listener")})
	c.must(errors.Join(approved, resumed, recovered, raised))
	for _, name := range []string{"parent", "suspended", "recoverable", "listener"} {
		c.settles(c.firstRun(name), "succeeded")
	}
}
