package drill

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

const (
	keptName = "proof"
	// writeKept and readKept end the commands of a canary that keeps a file.
	writeKept = `echo "$REPRISE_RUN_ID $REPRISE_FENCING_TOKEN" | tee "$REPRISE_RUN_DIR/` + keptName + `"`
	readKept  = `grep "^$REPRISE_RUN_ID " "$REPRISE_RUN_DIR/` + keptName + `"`
)

// keepingCanary leaves its pool idle for most of the time, so that the queue behind a lost holder drains between faults.
func keepingCanary(now time.Time) canary {
	c := every("kept-file", now.Truncate(time.Second), 2*time.Second, judge.SkipMissed)
	c.Pooled, c.Keeps = true, true
	c.tasks = []task{{"write", true, 200 * time.Millisecond}, {"read", true, 200 * time.Millisecond}}
	return c
}

// leftBehind is a task's kept file and its output. An error is part of the text, for the judge to show.
type leftBehind struct{ file, output string }

// addLeftBehind fetches those of each run once, since a long drill has hundreds.
func (t *trial) addLeftBehind(ctx context.Context, w *judge.Workflow, fetched map[string]leftBehind) {
	for i := range w.Runs {
		run := &w.Runs[i]
		if !w.Keeps || run.State != string(client.RunSucceeded) {
			continue
		}
		left, found := fetched[run.ID]
		if !found {
			left = t.readLeftBehind(ctx, client.RunID(run.ID), w.Tasks[0])
			fetched[run.ID] = left
		}
		run.KeptFile, run.Output = left.file, left.output
	}
}

func (t *trial) readLeftBehind(ctx context.Context, run client.RunID, task string) leftBehind {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var kept, printed strings.Builder
	if err := t.api.CopyFile(ctx, &kept, run, keptName); err != nil {
		fmt.Fprint(&kept, err)
	}
	if _, err := t.api.Logs(ctx, &printed, run, task, nil); err != nil {
		fmt.Fprint(&printed, err)
	}
	return leftBehind{kept.String(), printed.String()}
}
