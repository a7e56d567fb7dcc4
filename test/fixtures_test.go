package test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

var writeFixtures = flag.Bool("write-fixtures", false, "replace the stored data folder and backup of the present format")

// releasedFormat is the newest format that a release has written, and so the newest with fixtures.
const releasedFormat = 1

// fixture names a file of what a build of that format stored.
func fixture(format int, name string) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d", format), name)
}

// fixtureRuns is the state of each workflow's first run.
var fixtureRuns = map[string]client.RunState{
	"once": "succeeded", "counted": "succeeded", "continuous": "succeeded", "failed": "failed", "recoverable": "aborted",
	"suspended": "suspended", "parent": "running", "approval": "running", "listener": "running", "sleeper": "running",
}

func (c *cluster) reachesFixtureState(workflows ...string) {
	for _, name := range workflows {
		c.until(name+" is "+string(fixtureRuns[name]), func() bool {
			runs := c.runs(name)
			return len(runs) > 0 && runs[0].State == fixtureRuns[name]
		})
	}
}

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("it runs with -write-fixtures")
	}
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--snapshot-entries", "2"}, Client: client.Config{User: "fixture"}})
	node := c.Nodes[0]
	c.startAll()
	definitions, err := os.ReadFile(filepath.Join("testdata", "fixture.yaml"))
	c.must(err)
	c.apply(string(definitions))
	c.apply(`{name: once, schedule: {at: %q}, tasks: [{name: a, command: "true"}]}`, time.Now().Add(2*time.Second).Format(time.RFC3339))
	for _, name := range []string{"failed", "suspended", "parent", "sleeper"} {
		c.start(name)
	}
	c.reachesFixtureState("once", "failed", "suspended", "approval")
	c.until("the counts are made", func() bool { return len(c.runs("counted")) == 3 && len(c.runs("continuous")) == 2 })
	c.must(node.Stop(c.ctx))

	// The rest stays in the log, behind the snapshot.
	node.Flags = append(node.Flags, "--snapshot-entries", "0")
	c.startAll()
	c.start("recoverable")
	c.start("listener")
	c.reachesFixtureState("recoverable", "counted", "continuous")
	_, err = c.api.Pause(c.ctx, "sales/nightly")
	c.must(err)
	_, err = c.api.SetSafeMode(c.ctx, true)
	c.must(err)
	token, err := c.api.CreateToken(c.ctx, client.TokenRequest{Name: "fixture", Role: "admin", ExpiresIn: "never"})
	c.must(err)
	c.must(os.MkdirAll(fixture(command.Format, ""), 0o750))
	c.says(0, "Saved", "backup", fixture(command.Format, "backup"), "--token", token.Text)
	c.must(node.Stop(c.ctx))

	c.must(os.WriteFile(fixture(command.Format, "made"), fmt.Appendln(nil, time.Now().UTC().Format(time.RFC3339), token.Text), 0o600))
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
				text, err := os.ReadFile(fixture(format, "made"))
				date, token, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
				made, badDate := time.Parse(time.RFC3339, date)
				if err := errors.Join(err, badDate); err != nil {
					t.Fatal(err)
				}
				// The node lives an hour after the fixture was made, so no history has aged out.
				c := newCluster(t, localcluster.Config{
					Nodes: 1, Flags: []string{"--drill-clock-offset=" + time.Until(made.Add(time.Hour)).String()}, Client: client.Config{Token: token},
				})
				if path, dir := fixture(format, name), c.Nodes[0].DataDir; name == "backup" {
					c.says(0, "Start n1", "restore", path, "--data-dir", dir)
				} else {
					c.unpack(path, dir)
				}
				c.startAll()
				c.wantFixtureContent()
			})
		}
	}
}

func (c *cluster) wantFixtureContent() {
	t := c.t
	for name, want := range fixtureRuns {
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

	// What was under way goes on.
	_, err := c.api.SetSafeMode(c.ctx, false)
	c.must(err)
	first := func(name string) client.RunID { return c.runs(name)[0].ID }
	_, approved := c.api.Approve(c.ctx, first("approval"), "a", nil)
	_, resumed := c.api.Recover(c.ctx, first("suspended"))
	_, recovered := c.api.Recover(c.ctx, first("recoverable"))
	_, raised := c.api.Raise(c.ctx, client.RaiseRequest{Event: "arrived", Run: first("listener")})
	c.must(errors.Join(approved, resumed, recovered, raised))
	for _, name := range []string{"parent", "suspended", "recoverable", "listener"} {
		c.settles(first(name), "succeeded")
	}
}
