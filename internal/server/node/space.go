package node

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/reprise/reprise/raftnode"
)

const spacePoll = 250 * time.Millisecond

// freeBytes returns the room on the fuller of the disks to which the node and its tasks write.
func (c *Config) freeBytes() uint64 {
	least := uint64(math.MaxInt64)
	for _, dir := range []string{c.DataDir, cmp.Or(c.WorkDir, ".")} {
		if free, err := raftnode.FreeBytes(dir); err == nil { // a task reports a folder that it cannot use
			least = min(least, free)
		}
	}
	return least
}

// watchSpace has the cluster give this node no task while it is below --min-free.
func (n *Node) watchSpace(ctx context.Context) {
	for low, tick := false, time.Tick(spacePoll); ; {
		free, was := n.config.freeBytes(), low
		low = free < uint64(n.config.MinFree)
		switch {
		case low && !was:
			n.logger.Warn("a disk is below --min-free, so this node takes no new task", "free_bytes", free)
		case was && !low:
			n.logger.Info("the disks have room again", "free_bytes", free)
		}
		n.executor.ReportLowDisk(low)
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
