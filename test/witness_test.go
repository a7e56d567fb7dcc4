package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
)

// scripts are on the PATH of every task.
var scripts = map[string]string{
	// note [WORD [PID]] records that the task got here.
	"note": `echo "${REPRISE_WORKFLOW#default/} $REPRISE_TASK ${1:-ran} $REPRISE_RUN_ID $REPRISE_NODE $REPRISE_ATTEMPT` +
		` $REPRISE_FENCING_TOKEN $REPRISE_IDEMPOTENCY_KEY $REPRISE_SCHEDULED_AT ${2:-$PPID}" >> "$WITNESS/notes"`,
	// gate NAME waits until the test opens that gate, or is over.
	"gate": `while [ -d "$WITNESS" ] && [ ! -e "$WITNESS/$1.open" ]; do sleep 0.2; done`,
	// hold NAME is a gate between the notes "began" and "ended".
	"hold": `note began; gate "$1"; note ended`,
}

// witness is a folder in which tasks write what they did, so that a test need not take
// the cluster's word for it.
type witness struct{ folder string }

// note is one line that a task wrote.
type note struct {
	workflow, task, word string
	run                  client.RunID
	node                 string
	attempt              int
	token                uint64
	key                  string
	scheduled            time.Time
	pid                  int
}

func newWitness(t *testing.T) *witness {
	t.Helper()
	w := &witness{folder: t.TempDir()}
	// A fork by another test would inherit a script that is open, and make it "busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := os.WriteFile(filepath.Join(w.folder, "notes"), nil, 0o600)
	for name, script := range scripts {
		err = errors.Join(err, os.WriteFile(filepath.Join(w.folder, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *witness) environment() []string {
	return []string{"WITNESS=" + w.folder, "PATH=" + w.folder + ":" + os.Getenv("PATH")}
}

// open lets every task through a gate, now and later.
func (c *cluster) open(gate string) {
	c.t.Helper()
	c.must(os.WriteFile(filepath.Join(c.folder, gate+".open"), nil, 0o600))
}

// notes returns, in the order of writing, the notes that begin with these words, which
// are a workflow, a task and the note's own word.
func (c *cluster) notes(words string) (notes []note) {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.folder, "notes"))
	c.must(err)
	for line := range strings.Lines(string(text)) {
		if words != "" && !strings.HasPrefix(line, words+" ") || !strings.HasSuffix(line, "\n") {
			continue
		}
		var n note
		var scheduled string
		_, err := fmt.Sscan(line, &n.workflow, &n.task, &n.word, &n.run, &n.node, &n.attempt, &n.token, &n.key, &scheduled, &n.pid)
		c.must(err)
		n.scheduled, err = time.Parse(time.RFC3339, scheduled)
		c.must(err)
		notes = append(notes, n)
	}
	return notes
}

// untilNotes waits for at least so many notes.
func (c *cluster) untilNotes(words string, count int) []note {
	c.t.Helper()
	c.until(fmt.Sprintf("there are %d notes of %q", count, words), func() bool { return len(c.notes(words)) >= count })
	return c.notes(words)
}

// wantStory checks all that a workflow's tasks wrote, given as "task:word task:word ...".
func (c *cluster) wantStory(workflow, want string) {
	c.t.Helper()
	var story []string
	for _, n := range c.notes(workflow) {
		story = append(story, n.task+":"+n.word)
	}
	if !slices.Equal(story, strings.Fields(want)) {
		c.t.Errorf("the tasks of %s wrote %q, want %q", workflow, strings.Join(story, " "), want)
	}
}

// alive reports whether the process that a note names still exists.
func (n note) alive() bool { return syscall.Kill(n.pid, 0) == nil }
