package drill

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/judge"
)

const (
	inboxName       = "each-file"
	arrivalInterval = 400 * time.Millisecond
)

// watchInbox stores the canary with a file trigger.
func (t *trial) watchInbox(ctx context.Context) error {
	if err := os.Mkdir(t.inbox, 0o700); err != nil {
		return err
	}
	return t.load(ctx, []canary{{Spec: judge.Spec{Name: inboxName, Kind: judge.EachFile}, tasks: oneRequest}})
}

// fillInbox goes on through every fault, until ctx ends. The files stay, so each node finds them again after a restart.
func (t *trial) fillInbox(ctx context.Context) {
	for serial := 1; t.inbox != "" && sleep.For(ctx, arrivalInterval) == nil; serial++ {
		partial, path := filepath.Join(t.inbox, ".partial"), filepath.Join(t.inbox, fmt.Sprintf("order '%d'.csv", serial))
		// A file that could not be written is owed no run.
		if os.WriteFile(partial, []byte(path), 0o600) == nil && os.Rename(partial, path) == nil {
			t.mu.Lock()
			t.arrivals = append(t.arrivals, judge.Arrival{Path: path, At: time.Now()})
			t.mu.Unlock()
		}
	}
}
