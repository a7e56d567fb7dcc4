package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/localcluster"
)

func TestAnImportedExportRunsDownBothPaths(t *testing.T) {
	t.Parallel()
	const runner = `powercenter=[ "$Mode" != fail ] && printf 'TgtSuccessRows=4\nOut=%s %s\n' "$REPRISE_MAPPING" "$1" >> "$REPRISE_OUTPUT"`
	c := newCluster(t, localcluster.Config{Nodes: 1, Flags: []string{"--runner", runner}})
	c.startAll()
	imported, err := exec.CommandContext(c.ctx, binary, "import", "powercenter", "--timezone", "Europe/Berlin", "../internal/powercenter/testdata/stock.xml").Output()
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
		run, err := c.api.Start(c.ctx, "Depot_Nord/wf_Stock", &client.StartOptions{Params: map[string]string{"PMRootDir": root, "Mode": path.mode}})
		c.must(err)
		c.settles(run.ID, path.state)
		entries, err := os.ReadDir(root)
		c.must(err)
		var files []string
		for _, entry := range entries {
			files = append(files, entry.Name())
		}
		if got := strings.Join(files, " "); got != path.files {
			t.Errorf("%s: the tasks left %q, want %q", path.mode, got, path.files)
		}
		if report, _ := os.ReadFile(filepath.Join(root, "report")); string(report) != path.report {
			t.Errorf("%s: the report is %q, want %q", path.mode, report, path.report)
		}
	}
}
