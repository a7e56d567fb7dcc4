package test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

// drillWith runs a drill of one fault. Its judge checks every promise around that fault.
func drillWith(t *testing.T, inject func(context.Context, *drill.Rig) error) *drill.Report {
	t.Helper()
	return drillOf(t, binary, drill.Scenario{Name: t.Name(), Inject: inject})
}

// drillOf runs each scenario once on nodes that start with that binary.
func drillOf(t *testing.T, binary string, scenarios ...drill.Scenario) *drill.Report {
	t.Helper()
	report, err := drill.Run(t.Context(), drill.Options{Binary: binary, Scenarios: scenarios})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the nodes' logs are in %q", report.Folder)
		} else if err := os.RemoveAll(report.Folder); err != nil {
			t.Error(err)
		}
	})
	return report
}

func passesDrill(t *testing.T, inject func(context.Context, *drill.Rig) error) {
	t.Helper()
	wantPassed(t, drillWith(t, inject))
}

func wantPassed(t *testing.T, report *drill.Report) {
	t.Helper()
	if !report.Passed || report.Runs.Made == 0 {
		t.Errorf("%s\n%v", report.Summary(), report.Violations)
	}
}

// drillCommand prepares a drill whose temporary files go into the returned folder.
func drillCommand(t *testing.T, args ...string) (*exec.Cmd, string) {
	cmd, temporary := exec.CommandContext(t.Context(), binary, append([]string{"drill"}, args...)...), t.TempDir()
	cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
	return cmd, temporary
}

func wantEmptyFolder(t *testing.T, folder string) {
	t.Helper()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestDrillPassesEveryPlainScenario(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{
		{"leader-kill", "handover", "leader-deaf", "quorum-loss", "rolling-restart"},
		{"leader-freeze", "follower-kill", "leader-cut", "leader-mute", "all-kill"},
	} {
		t.Run(names[0], func(t *testing.T) {
			t.Parallel()
			page := filepath.Join(t.TempDir(), "drill.html")
			cmd, temporary := drillCommand(t, "--scenario", strings.Join(names, ","), "-o", "json", "--html", page)
			cmd.Env = append(cmd.Env, "REPRISE_SERVER=not a URL") // the variable must not make the drill live
			printed, err := cmd.Output()
			var report drill.Report
			err = errors.Join(err, json.Unmarshal(printed, &report))
			if err != nil {
				t.Fatalf("%v\n%s", err, printed)
			}
			if !report.Passed || len(report.Faults) != len(names) || report.Runs.Made == 0 || report.Runs.Missed == 0 || report.Writes == 0 || report.Files == 0 || report.Deliveries == 0 {
				t.Fatalf("%s", printed)
			}
			if first := report.Faults[0]; first.NewLeader == nil || first.NextFiring == nil || first.Takeover == nil {
				t.Errorf("a figure is missing from %+v", first)
			}
			if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "5 "+names[4]) {
				t.Errorf("the timeline lacks the last fault: %v", err)
			}
			wantEmptyFolder(t, temporary)
		})
	}
}

func TestDrillFailsAClusterThatBreaksItsWord(t *testing.T) {
	t.Parallel()
	report := drillWith(t, func(ctx context.Context, r *drill.Rig) error {
		r.Begin(ctx, r.Leader)
		api := r.Cluster.Client()
		// To the judge, which knows of no backfill, this is a second run of one occurrence.
		for {
			runs, err := api.ListRuns(ctx, &client.RunsOptions{Workflow: "drill/cron-missed-all"})
			if err == nil && len(runs.Items) > 0 {
				at := runs.Items[0].ScheduledAt.Format(time.RFC3339)
				_, err = api.Backfill(ctx, "drill/cron-missed-all", client.BackfillRequest{From: at, To: at, Force: true})
				if err == nil {
					return nil
				}
			}
			if err := breathe(ctx); err != nil {
				return err
			}
		}
	})
	if report.Passed || report.Runs.Doubled == 0 || !slices.ContainsFunc(report.Violations, func(v judge.Violation) bool { return v.Rule == judge.Doubled }) {
		t.Errorf("%s\n%v", report.Summary(), report.Violations)
	}
	if _, err := os.Stat(filepath.Join(report.Folder, "n1", "server.log")); err != nil {
		t.Errorf("the evidence was not kept: %v", err)
	}
}

// breathe paces a loop that polls.
func breathe(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(20 * time.Millisecond):
		return nil
	}
}

func TestInterruptedDrillLeavesNothing(t *testing.T) {
	t.Parallel()
	cmd, temporary := drillCommand(t, "--scenario", "handover,leader-freeze", "--duration", "1h")
	progress, err := cmd.StderrPipe()
	err = errors.Join(err, cmd.Start())
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan() && !strings.Contains(lines.Text(), "handover"); {
		t.Log(lines.Text())
	}
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("the drill ended with %v", err)
	}
	// A node's arguments name its folder. Only Linux shows them here.
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	for _, process := range processes {
		if arguments, err := os.ReadFile(process); err == nil && strings.Contains(string(arguments), temporary) {
			t.Errorf("still running: %q", arguments)
		}
	}
	wantEmptyFolder(t, temporary)
}

func (c *cluster) workflowPaths() (paths []string) {
	c.t.Helper()
	for w, err := range c.api.Workflows(c.ctx, nil) {
		c.must(err)
		paths = append(paths, w.Path)
	}
	return paths
}

func TestLiveDrillAsksTransfersAndCleansUp(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply("name: ours\ntasks: [{name: a, command: 'true'}]")
	live := []string{"drill", "--server", strings.Join(c.URLs(), ",")}
	wantUntouched := func() {
		t.Helper()
		if paths := c.workflowPaths(); !slices.Equal(paths, []string{"default/ours"}) {
			t.Errorf("the cluster holds %v", paths)
		}
	}

	if printed, code := c.reprise(live...); code != 1 || !strings.Contains(printed, "not confirmed") {
		t.Errorf("with no answer it exited with %d:\n%s", code, printed)
	}
	if printed, code := c.reprise(append(live, "--yes", "--scenario", "all-kill")...); code != 2 {
		t.Errorf("with a scenario it exited with %d:\n%s", code, printed)
	}
	wantUntouched()

	cmd, printed := c.command(append(live, "--yes")...)
	c.must(cmd.Start())
	c.until("the canaries are stored", func() bool { return len(c.workflowPaths()) > 2 })
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("an interrupted drill ended with %v:\n%s", err, printed)
	}
	wantUntouched()

	terms := len(c.status().Terms)
	cmd, printed = c.command(live...)
	cmd.Stdin = strings.NewReader("Y\r\n")
	if err := cmd.Run(); err != nil || !strings.Contains(printed.String(), "PASSED") || len(c.status().Terms) == terms {
		t.Errorf("a confirmed drill ended with %v:\n%s", err, printed)
	}
	wantUntouched()
}
