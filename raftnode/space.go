package raftnode

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/limits"
)

// FreeBytes returns the room on the disk that holds dir, for a user who is not root.
func FreeBytes(dir string) (uint64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, fmt.Errorf("folder %s: %w", dir, err)
	}
	if stat.Blocks == 0 { // some network and virtual file systems report no size at all
		return math.MaxInt64, nil
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}

// keepRoom allocates space beyond the end of the log's file, and fails if that and the free space
// together are less than least. A spare file would not do: when it is deleted, whatever is
// filling the disk takes its space before the log can.
func (f *folder) keepRoom(least uint64) error {
	free, err := FreeBytes(f.dir)
	if err != nil {
		return err
	}
	var reserved uint64
	path := filepath.Join(f.dir, logFile)
	if info, err := os.Stat(path); err == nil {
		const blockBytes = 512
		reserved = uint64(max(info.Sys().(*syscall.Stat_t).Blocks*blockBytes-info.Size(), 0))
		if reserved < limits.LogReserveBytes && free > 2*(limits.LogReserveBytes-reserved) {
			_ = allocate(path, info.Size()+limits.LogReserveBytes) // where that cannot be done, the free space alone counts
		}
	}
	if free+reserved < least {
		return fmt.Errorf("the disk of data folder %s is full: the log has %d MiB of room and needs %d MiB", f.dir, (free+reserved)>>20, least>>20)
	}
	return nil
}
