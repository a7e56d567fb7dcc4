package host

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/reprise/reprise/internal/store/disk"
)

const spacePoll = 250 * time.Millisecond

// freeBytes returns the room on the fullest of the disks to which the node and its tasks write.
func (s *Settings) freeBytes() uint64 {
	least := uint64(math.MaxInt64)
	for _, dir := range []string{s.DataDir, cmp.Or(s.WorkDir, "."), cmp.Or(s.Isolation.ScratchDir, s.DataDir)} {
		if free, err := disk.FreeBytes(dir); err == nil { // a task reports a folder that it cannot use
			least = min(least, free)
		}
	}
	return least
}

// WatchSpace keeps reporting whether the node is below --min-free, until ctx ends.
func (s *Settings) WatchSpace(ctx context.Context, logger *slog.Logger, report func(low bool)) {
	for low, tick := false, time.Tick(spacePoll); ; {
		free, was := s.freeBytes(), low
		low = free < uint64(s.MinFree)
		switch {
		case low && !was:
			logger.Warn("a disk is below --min-free, so this node takes no new task", "free_bytes", free)
		case was && !low:
			logger.Info("the disks have room again", "free_bytes", free)
		}
		report(low)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
