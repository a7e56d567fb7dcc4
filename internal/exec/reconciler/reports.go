package reconciler

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	resultsPerBatch = 256
	// A Save carries the checkpoint that it replaces too.
	checkpointsPerBatch = limits.BatchBytes / (2 * limits.CheckpointBytes)

	gatheringPerStart = 5 * time.Millisecond
	longestGathering  = 100 * time.Millisecond
)

// reports holds results and checkpoints until the log does. Whatever ends during one
// commit goes into the next.
type reports struct {
	config  *Config
	pending chan struct{}

	mu          sync.Mutex
	results     []command.Command
	checkpoints map[model.FencingToken]command.Save
	// gathered runs while results wait for others.
	gathered *time.Timer
}

func newReports(config *Config) *reports {
	return &reports{config: config, pending: make(chan struct{}, 1), checkpoints: map[model.FencingToken]command.Save{}}
}

// gathering returns how long a command's result may wait for others. An entry of the log costs the cluster
// about as much processor time as a short command, and a node with commands still to start has no use for the slot yet.
func gathering(backlog int) time.Duration {
	return min(time.Duration(backlog)*gatheringPerStart, longestGathering)
}

func (r *reports) finish(result *command.Finish) { r.finishWithin(result, 0) }

// finishWithin lets a result join those that wait. One that cannot wait takes them along.
func (r *reports) finishWithin(result *command.Finish, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.checkpoints, result.Token) // the result carries the last one
	r.results = append(r.results, command.Command{Finish: result})
	if wait == 0 {
		r.stopGathering()
	} else if r.gathered == nil {
		r.gathered = time.AfterFunc(wait, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.stopGathering()
		})
	}
}

// stopGathering is called with mu held.
func (r *reports) stopGathering() {
	if r.gathered != nil {
		r.gathered.Stop()
		r.gathered = nil
	}
	signal(r.pending)
}

// save replaces any checkpoint of the same attempt that has not been sent.
func (r *reports) save(checkpoint command.Save) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkpoints[checkpoint.Token] = checkpoint
	signal(r.pending)
}

// batch returns the oldest results, up to about limits.BatchBytes. A much larger entry would
// hold back the leader's heartbeats, and be offered again to each leader that it had cost the leadership.
func (r *reports) batch() []command.Command {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for bytes := 0; count < min(len(r.results), resultsPerBatch) && bytes < limits.BatchBytes; count++ {
		bytes += resultBytes(r.results[count].Finish)
	}
	return slices.Clone(r.results[:count])
}

func resultBytes(result *command.Finish) int {
	bytes := len(result.Message) + len(result.Tail) + len(result.Checkpoint)
	for name, value := range result.Outputs {
		bytes += len(name) + len(value)
	}
	for _, file := range result.Files {
		bytes += len(file.Name) + len(file.Task) + len(file.Blob)
	}
	return bytes
}

func (r *reports) all() (results []command.Finish) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, result := range r.results {
		results = append(results, *result.Finish)
	}
	return results
}

func (r *reports) send(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.pending:
		}
		if err := r.sendOnce(ctx); err != nil {
			_ = sleep.For(ctx, retryPause)
			signal(r.pending)
		}
	}
}

func (r *reports) sendOnce(ctx context.Context) error {
	results := r.batch()
	saves := r.unsaved()
	if len(results)+len(saves) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	index, _, err := r.config.Log.Submit(ctx, append(results, saves...)...)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.results = slices.Delete(r.results, 0, len(results))
	more := len(r.results) > 0 && (r.gathered == nil || len(results) == resultsPerBatch) || len(r.checkpoints) > 0
	r.mu.Unlock()
	if len(saves) > 0 { // the replica tells which of them took effect
		err = r.config.Log.WaitApplied(ctx, index)
	}
	if more {
		signal(r.pending)
	}
	return err
}

// unsaved returns the checkpoints that the local replica does not show yet, and forgets the others.
func (r *reports) unsaved() (saves []command.Command) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.checkpoints) == 0 {
		return nil
	}
	r.config.Replica.Read(func(view View) {
		for token, save := range r.checkpoints {
			var live bool
			if node := view.Node(r.config.Node); node != nil {
				_, live = node.Attempts[token]
			}
			if live {
				_, save.Replaces = view.Progress(save.Task)
			}
			if !live || save.Replaces == save.Checkpoint {
				delete(r.checkpoints, token)
			} else if len(saves) < checkpointsPerBatch {
				saves = append(saves, command.Command{Save: &save})
			}
		}
	})
	return saves
}
