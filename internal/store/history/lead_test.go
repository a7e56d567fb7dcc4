package history

import (
	"context"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
)

// Propose makes a node the leader of its group.
func (n *node) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	for _, c := range commands {
		n.group.Do(c)
	}
	n.catchUp()
	return nil, nil
}

func TestFullBatchesLeaveEarlyUnlessARequestHasReadTheArchive(t *testing.T) {
	t.Parallel()
	g := newGroup(t, "n1")
	g.Apply(`{name: w, history: {runs: 5000}, tasks: [{name: a, command: ok}]}`)
	n := g.follower("n1")
	batchesAfter := func(turn, runs int) uint64 {
		for range runs {
			g.Start("w")
		}
		n.catchUp().takeTurn(t.Context(), n, turn, time.Now().AddDate(100, 0, 0))
		return n.lastBatch()
	}
	g.Is(batchesAfter(1, limits.ArchiveBatchRuns-1), "0")
	g.Is(batchesAfter(2, 2), "1")
	_, err := n.Archived(t.Context(), 1)
	must(t, err)
	g.Is(batchesAfter(3, limits.ArchiveBatchRuns), "1")
	g.Is(batchesAfter(5, 0), "3")
	g.Is(batchesAfter(6, limits.ArchiveBatchRuns), "4")
	n.holds(3*limits.ArchiveBatchRuns + 1)
}
