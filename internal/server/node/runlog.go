package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// runLog writes a line for each run that ends. It stands between the state machine and
// standard error, so that a slow reader of the log cannot hold up a schedule.
type runLog struct {
	logger *slog.Logger
	// speaks says whether this node is the one to log the runs of an entry.
	speaks func(index uint64) bool
	wake   chan struct{}

	mu      sync.Mutex
	waiting []model.RunEnd
	dropped int
}

func (l *runLog) add(index uint64, ends []model.RunEnd) {
	if len(ends) == 0 || !l.speaks(index) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := min(len(ends), limits.UnloggedRuns-len(l.waiting))
	l.waiting, l.dropped = append(l.waiting, ends[:kept]...), l.dropped+len(ends)-kept
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *runLog) run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-l.wake:
		case <-ctx.Done():
		}
		l.flush()
	}
}

func (l *runLog) flush() {
	l.mu.Lock()
	ends, dropped := l.waiting, l.dropped
	l.waiting, l.dropped = nil, 0
	l.mu.Unlock()
	for _, end := range ends {
		l.logger.Info("run ended", "run", end.Run.String(), "workflow", end.Path, "state", end.State.String(), "trigger", end.Trigger.String(),
			"scheduled_at", end.ScheduledAt.Std().UTC().Format(time.RFC3339), "seconds", end.Took.Seconds(), "recoverable", end.Recoverable, "cause", end.Cause)
	}
	if dropped > 0 {
		l.logger.Warn("the log is read too slowly, and lacks some runs", "runs", dropped)
	}
}

// logsRunsOf has only the leader log, and not the entries that it applies again after a start.
func (n *Node) logsRunsOf(index uint64) bool {
	select {
	case <-n.wired:
	default:
		return false
	}
	leader, _ := n.raft.Leader()
	replayed, _ := n.raft.LogEndAtOpen()
	return leader == n.config.ID && index > replayed
}
