package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestAnImportedExportRunsDownBothPaths(t *testing.T) {
	t.Parallel()
	const runner = `powercenter=export "$@"; [ "$Mode" != fail ] && printf 'TgtSuccessRows=4\nOut=%s %s\n' "$REPRISE_MAPPING" "$1" >> "$REPRISE_OUTPUT"`
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--runner", runner}})
	c.startAll()
	imported, err := exec.CommandContext(c.ctx, binary, "import", "powercenter", "--timezone", "Europe/Berlin", "../internal/migrate/powercenter/testdata/stock.xml").Output()
	c.must(err)
	c.apply(string(imported))

	for _, path := range []struct {
		mode   string
		state  client.RunState
		files  string
		report string
	}{
		{"work", client.RunSucceeded, "after_rows either post pre regardless report rows", "m_Stock In=n 11\n"},
		{"fail", client.RunFailed, "alarm cleanup either pre regardless", ""},
		// The count goes on from the last run that succeeded.
		{"work", client.RunSucceeded, "after_rows either post pre regardless report rows", "m_Stock In=n 12\n"},
	} {
		root := t.TempDir()
		run, err := c.api.Start(c.ctx, "Depot_Nord/wf_Stock", &client.StartOptions{Params: map[string]string{"PMRootDir": root, "Load__s_Stock__Mode": path.mode}})
		c.must(err)
		c.settles(run.ID, path.state)
		if got := filesIn(t, root); got != path.files {
			t.Errorf("%s: the tasks left %q, want %q", path.mode, got, path.files)
		}
		if report, _ := os.ReadFile(filepath.Join(root, "report")); string(report) != path.report {
			t.Errorf("%s: the report is %q, want %q", path.mode, report, path.report)
		}
	}
}

func filesIn(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, entry := range entries {
		files = append(files, entry.Name())
	}
	return strings.Join(files, " ")
}

func TestNestedWorklets(t *testing.T) {
	t.Parallel()
	const runner = `powercenter=env "$@" sh -c 'echo "$REPRISE_TASK $Region" > "$PMRootDir/$InputFile"'`
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--runner", runner}})
	c.startAll()
	imported, err := exec.CommandContext(c.ctx, binary, "import", "powercenter", "--timezone", "UTC", "../internal/migrate/powercenter/testdata/nested.xml").Output()
	c.must(err)
	c.apply(string(imported))

	// Each session gets the value of its narrowest section, in its runner and in its commands.
	root, file := t.TempDir(), filepath.Join(t.TempDir(), "files.par")
	c.must(os.WriteFile(file, []byte(`[Global]
$PMRootDir=`+root+`
$$Region=global
[f.WF:wf_Files]
$InputFile=rest
[f.WF:wf_Files.ST:s_a]
$InputFile=a
$$Region=own
[f.s_b]
$InputFile=b
[f.WF:wf_Files.WT:outer.WT:inner]
$$Region=worklet
[f.WF:wf_Files.WT:outer.WT:inner.ST:s_c]
$InputFile=c
`), 0o600))
	if printed, code := c.reprise("pmcmd", "startworkflow", "-f", "f", "-paramfile", file, "-wait", "wf_Files"); code != 0 {
		t.Fatalf("exit %d:\n%s", code, printed)
	}
	for name, want := range map[string]string{"a": "s_a own", "b": "s_b global", "c": "s_c worklet", "rest": "s_a worklet"} {
		if got, err := os.ReadFile(filepath.Join(root, name)); string(got) != want+"\ndone\n" {
			t.Errorf("%s holds %q, %v; want %q and done", name, got, err, want)
		}
	}

	for _, control := range []struct {
		name  string
		state client.RunState
		files string
	}{
		{"none", client.RunSucceeded, "after_inner after_outer"},
		{"stop_parent", client.RunSucceeded, "after_inner after_outer inner_failed"},
		{"abort_parent", client.RunSucceeded, "after_inner after_outer inner_failed"},
		{"stop_top", client.RunAborted, ""},
		{"abort_top", client.RunAborted, ""},
	} {
		root := t.TempDir()
		run, err := c.api.Start(c.ctx, "f/wf_Control", &client.StartOptions{Params: map[string]string{"PMRootDir": root, "ParamControl": control.name}})
		c.must(err)
		c.settles(run.ID, control.state)
		if got := filesIn(t, root); got != control.files {
			t.Errorf("%s: the tasks left %q, want %q", control.name, got, control.files)
		}
	}
}
