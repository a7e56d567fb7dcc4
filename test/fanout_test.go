package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func (c *cluster) items(id client.RunID, task string) (items []client.Task) {
	c.t.Helper()
	for item, err := range c.api.Items(c.ctx, id, task, nil) {
		c.must(err)
		items = append(items, item)
	}
	return items
}

// mostAtOnce returns how many attempts of the items were ever open together.
func mostAtOnce(items []client.Task) (most int) {
	var attempts []client.Attempt
	for _, item := range items {
		attempts = append(attempts, item.Attempts...)
	}
	for _, a := range attempts {
		open := 0
		for _, other := range attempts {
			if !other.StartedAt.After(a.StartedAt) && other.EndedAt.After(a.StartedAt) {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

func TestLoadFilesLoadsEachFileOnceThroughACrashAndARepair(t *testing.T) {
	t.Parallel()
	const files, stuck, bad = 300, 100, 217
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	inbox, target := t.TempDir(), t.TempDir()
	path := func(n int) string { return filepath.Join(inbox, fmt.Sprintf("%03d it's $HOME.csv", n)) }
	deliver := func(n int, amount string) {
		c.writeFile(path(n), fmt.Sprintf("order,amount\r\n%03d,%s\r\n", n, amount))
	}
	c.says(0, "load-files", "apply", "-f", "../examples/load-files/workflow.yaml")
	run, err := c.api.Start(c.ctx, "load-files", &client.StartOptions{Params: map[string]string{"inbox": inbox, "target": target, "pause": "0"}})
	c.must(err)
	id := string(run.ID)

	var want []string
	for n := range files {
		want = append(want, fmt.Sprintf("%03d,10", n))
		switch n {
		case stuck: // its load waits for a writer, so the crash is sure to cut an item off
			c.must(syscall.Mkfifo(path(n), 0o600))
		case bad:
			deliver(n, "ten")
		default:
			deliver(n, "10")
		}
	}
	c.writeFile(filepath.Join(inbox, "READY"), "")
	c.until("half are loaded", func() bool {
		items := c.task(run.ID, "load").Items
		return items != nil && items.Counts[client.TaskSucceeded] >= files/2
	})
	c.Nodes[0].Kill()
	c.must(os.Remove(path(stuck)))
	deliver(stuck, "10")
	deliver(files, "10") // too late for the list
	c.startAll()

	c.settles(run.ID, client.RunFailed)
	status, _ := c.reprise("status", id)
	for _, part := range []string{"300 items: 299 succeeded, 1 failed", "load[217]", "line 2 is not an order and an amount: 217,ten"} {
		if !strings.Contains(status, part) {
			t.Errorf("status does not say %q:\n%s", part, status)
		}
	}
	before := c.items(run.ID, "load")
	if cut, most := len(before[stuck].Attempts), mostAtOnce(before); cut != 2 || most != 5 {
		t.Errorf("the item that was cut off has %d attempts, and %d ran at once; want 2 and 5", cut, most)
	}

	deliver(bad, "10")
	c.says(0, "", "task", "retry", id, "load[217]")
	if rows := c.settles(run.ID, client.RunSucceeded).Variables["rows"]; rows != "300" {
		t.Errorf("the items' outputs add up to %s rows", rows)
	}
	for n, item := range c.items(run.ID, "load") {
		if ranAgain := len(item.Attempts) > len(before[n].Attempts); ranAgain != (n == bad) {
			t.Errorf("%s had %d attempts before the repair, and has %d", item.Name, len(before[n].Attempts), len(item.Attempts))
		}
	}
	var loaded []string
	parts, err := filepath.Glob(filepath.Join(target, "*")) // with any that are half written
	c.must(err)
	for _, part := range parts {
		rows, err := os.ReadFile(part)
		c.must(err)
		loaded = append(loaded, strings.Fields(string(rows))...)
	}
	if slices.Sort(loaded); !slices.Equal(loaded, want) {
		t.Errorf("the target has %d rows: %v", len(loaded), loaded)
	}
}

func TestItemsAndPollsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	c.apply(`
name: w
tasks:
  - name: each
    for_each: {items: [eu, "two\nlines; false"]}
    poll: {every: 100ms, until: self.outputs.tries == 2}
    command: |
      printf '<%s>' "$item"; echo >> "$REPRISE_RUN_DIR/$REPRISE_TASK"
      echo "tries=$(($(wc -l < "$REPRISE_RUN_DIR/$REPRISE_TASK")))" >> "$REPRISE_OUTPUT"
  - {name: after, needs: each, command: 'cat "$REPRISE_INPUTS/each.json"'}`)
	run := c.settles(c.start("w"), client.RunSucceeded)
	id := string(run.ID)
	if attempts := c.items(run.ID, "each")[1].Attempts; len(attempts) != 1 || attempts[0].Polls != 2 {
		t.Errorf("want one attempt of two tries, got %+v", attempts)
	}
	c.says(0, `"two\nlines; false"`, "items", id, "each")
	c.says(0, "No items.", "items", id, "each", "--state", "failed")
	c.says(1, "has no for_each", "items", id, "after")
	c.says(0, "<two\nlines; false>", "logs", id, "each[1]")
	c.says(0, "<eu>", "logs", id, "each")
	c.says(1, "each has 2 items, counted from 0", "logs", id, "each[2]")
	c.says(0, `{"count":"2","items":[{"tries":"2"},{"tries":"2"}]}`, "logs", id, "after")
}
