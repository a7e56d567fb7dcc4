package history

import (
	"context"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// linger keeps a run in memory while those who waited for its end look at it.
	linger = 2 * time.Second
	// batchPeriod gathers runs into batches. A request that reads the archive must fit between two.
	batchPeriod = 5 * time.Second
	// turnOffset is how long after each whole second the leader looks for ended runs. Schedules mostly fall due at the whole second.
	turnOffset = 500 * time.Millisecond
	// batchesAhead bounds the batches that have left the state and are not on the leader's disk.
	batchesAhead = 50
	noticePeriod = 2 * time.Second
)

// Log is the leader's way into the Raft log.
type Log interface {
	Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error)
}

// Lead is the leader's duty: it moves ended runs to the archive, and hears how the voters' archives stand.
func (h *History) Lead(ctx context.Context, log Log, now func() time.Time) {
	var duties sync.WaitGroup
	duties.Go(func() { h.keepMoving(ctx, log, now) })
	every(ctx, noticePeriod, func() { h.gatherNotices(ctx) })
	duties.Wait()
	h.setNotices(nil)
}

func every(ctx context.Context, period time.Duration, do func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
			do()
		}
	}
}

func (h *History) keepMoving(ctx context.Context, log Log, now func() time.Time) {
	for turn := 1; ; turn++ {
		at := now()
		if sleep.For(ctx, at.Add(-turnOffset).Truncate(time.Second).Add(time.Second+turnOffset).Sub(at)) != nil {
			return
		}
		h.takeTurn(ctx, log, turn, now())
	}
}

// takeTurn moves all that has ended once in a batchPeriod. In the seconds between it moves only full batches, since a
// busy cluster would otherwise have so much to write at once that it delayed firings. Those give way to requests.
func (h *History) takeTurn(ctx context.Context, log Log, turn int, now time.Time) {
	endedBy := model.TimeOf(now.Add(-linger))
	if turn%int(batchPeriod/time.Second) == 0 {
		h.consulted.Store(false)
		h.moveEnded(ctx, log, endedBy, 1)
	} else if !h.consulted.Load() {
		h.moveEnded(ctx, log, endedBy, limits.ArchiveBatchRuns)
	}
}

func (h *History) moveEnded(ctx context.Context, log Log, endedBy model.Time, leastRuns int) {
	for sent := 0; sent%batchesAhead != 0 || h.await(ctx, h.lastBatch()) == nil; sent++ {
		var ids []model.RunID
		h.config.Machine.Read(func(view fsm.View) { ids = view.Archivable(endedBy) })
		if len(ids) < leastRuns {
			return
		}
		if _, err := log.Propose(ctx, command.Command{Archive: &command.Archive{Runs: ids}}); err != nil {
			return // the next turn, or the next leader, goes on
		}
	}
}

func (h *History) gatherNotices(ctx context.Context) {
	if h.lastBatch() == 0 {
		return // older builds may be among the peers
	}
	notices := map[string]string{}
	for _, node := range h.otherVoters() {
		var notice string
		if post(ctx, h.config.Peers, "http://"+node+noticePath, &question{}, func(from *cbor.Decoder) error { return from.Decode(&notice) }) == nil {
			notices[node] = notice
		}
	}
	h.setNotices(notices)
}

func (h *History) setNotices(notices map[string]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notices = notices
}
