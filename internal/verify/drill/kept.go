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

// readLeftBehind returns a task's kept file and its output. An error becomes part of the text, for the judge to show.
func (t *trial) readLeftBehind(ctx context.Context, run client.RunID, task string) (file, output string) {
	var kept, printed strings.Builder
	if err := t.api.CopyFile(ctx, &kept, run, keptName); err != nil {
		fmt.Fprint(&kept, err)
	}
	if _, err := t.api.Logs(ctx, &printed, run, task, nil); err != nil {
		fmt.Fprint(&printed, err)
	}
	return kept.String(), printed.String()
}
