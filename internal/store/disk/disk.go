// Package disk writes large files without harm to a Raft log on the same disk.
package disk

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/reprise/reprise/raftnode"
)

const syncBytes = 8 << 20

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// Copy is io.Copy without a new buffer for each small file.
func Copy(to io.Writer, from io.Reader) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
	return err
}

// Write copies to a file and syncs it every few megabytes. Gigabytes of unwritten pages would hold up
// the syncs of the log, and cost the leader its term. It stops once the disk has less than minFree,
// as others may have taken the room that was there at the start.
func Write(file *os.File, from io.Reader, minFree int64) error {
	for {
		step := &io.LimitedReader{R: from, N: syncBytes}
		if err := Copy(file, step); err != nil || step.N > 0 {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
		if err := CheckRoom(filepath.Dir(file.Name()), 0, minFree); err != nil {
			return err
		}
	}
}

// FreeBytes returns the room on the disk that holds dir.
func FreeBytes(dir string) (uint64, error) { return raftnode.FreeBytes(dir) }

// CheckRoom fails if so many more bytes in dir would leave less than minFree.
func CheckRoom(dir string, bytes, minFree int64) error {
	free, err := FreeBytes(dir)
	if err == nil && free < uint64(bytes)+uint64(minFree) {
		return fmt.Errorf("the disk has %s free, and --min-free holds back %s", humanize.IBytes(free), humanize.IBytes(uint64(minFree)))
	}
	return err
}

// SyncNames makes the renames in a folder outlast a power cut.
func SyncNames(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
