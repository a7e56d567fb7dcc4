package watch

import (
	"context"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// Interval is the time between two looks for a trigger's files.
const Interval = time.Second

// Log takes a node's commands to the leader. It tries once.
type Log interface {
	Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error)
}

// Serve looks for the files of whatever watches returns, until ctx ends. Each workflow has a
// goroutine of its own, which a mount that hangs may keep for longer.
func Serve(ctx context.Context, config Config, watches func() []model.Watch, log Log) {
	var turns map[model.WorkflowID]chan model.Watch
	endAll := func() {
		for _, turn := range turns {
			close(turn)
		}
	}
	defer endAll()
	for sleep.For(ctx, Interval) == nil {
		next := map[model.WorkflowID]chan model.Watch{}
		for _, watch := range watches() {
			turn := turns[watch.Workflow]
			if turn == nil {
				turn = make(chan model.Watch, 1)
				config.Disk = config.DiskOf(watch.Path)
				go NewWatcher(config).serve(ctx, turn, log)
			}
			select {
			case turn <- watch:
			default: // it is still busy
			}
			next[watch.Workflow] = turn
			delete(turns, watch.Workflow)
		}
		endAll()
		turns = next
	}
}

func (w *Watcher) serve(ctx context.Context, turns <-chan model.Watch, log Log) {
	for watch := range turns {
		if report := w.Look(watch); report != nil && ctx.Err() == nil {
			ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
			_, _, _ = log.Submit(ctx, command.Command{SeeFiles: report}) // the next look finds what was not taken
			cancel()
		}
	}
}
