package test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/localcluster"
)

func TestCSVLoadResumesOnAnotherNode(t *testing.T) {
	t.Parallel()
	const rows = 2500
	dir := t.TempDir()
	runner, file, database := filepath.Join(dir, "csv-load"), filepath.Join(dir, "in.csv"), filepath.Join(dir, "out.db")
	if output, err := exec.Command("go", "build", "-o", runner, "../examples/csv-load").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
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
	db, err := sql.Open("sqlite", database)
	c.must(err)
	defer db.Close()
	var stored, distinct int
	c.must(db.QueryRow("SELECT count(*), count(DISTINCT id) FROM orders").Scan(&stored, &distinct))
	if stored != rows || distinct != rows {
		t.Errorf("the table has %d rows, %d of them distinct; want %d", stored, distinct, rows)
	}
}
