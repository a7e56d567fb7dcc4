package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func TestCSVLoadResumesOnAnotherNode(t *testing.T) {
	t.Parallel()
	const rows = 2500
	dir := t.TempDir()
	runner, file, database := filepath.Join(dir, "csv-load"), filepath.Join(dir, "in.csv"), filepath.Join(dir, "out.db")
	goInCSVLoad(t, "build", "-o", runner)
	c := newCluster(t, localcluster.Config{})
	text := []byte("id,item\n")
	for i := range rows {
		text = fmt.Appendf(text, "%d,\"two\nlines\"\n", i)
	}
	c.must(os.WriteFile(file, text, 0o600))
	victim, heir := c.Nodes[0], c.Nodes[1]
	victim.Flags = append(victim.Flags, "--lease", shortLease.String(), "--runner", "csv-load="+runner+" --pause 1h")
	c.startAll()
	definition, err := os.ReadFile("../examples/csv-load/workflow.yaml")
	c.must(err)
	c.apply(string(definition))
	run, err := c.api.Start(c.ctx, "csv-load", &client.StartOptions{Params: map[string]string{"file": file, "database": database}})
	c.must(err)
	c.until("the first checkpoint is replicated", func() bool { return c.task(run.ID, "load").Checkpoint == "1000" })

	victim.Kill()
	heir.Kill()
	heir.Flags = append(heir.Flags, "--runner", `csv-load=note "from-$REPRISE_CHECKPOINT"; `+runner)
	c.must(heir.Start())
	load := c.settles(run.ID, client.RunSucceeded).Tasks[0]
	c.wantStory("csv-load", "load:from-1000")
	if load.Outputs["rows"] != fmt.Sprint(rows) || load.Outputs["resumed_at"] != "1000" {
		t.Errorf("the outputs are %v", load.Outputs)
	}
	stored := goInCSVLoad(t, "run", "testdata/count.go", database)
	if want := fmt.Sprintf("%d rows, %[1]d distinct", rows); stored != want {
		t.Errorf("the table has %s; want %s", stored, want)
	}
}

// goInCSVLoad runs the go command in the example, which is a module of its own.
func goInCSVLoad(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = "../examples/csv-load"
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}
