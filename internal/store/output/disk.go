package output

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/limits"
)

const (
	// tempPrefix begins the name of a file that is not whole. Open deletes those.
	tempPrefix = "incoming-"
	syncBytes  = 8 << 20
)

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// copyBytes is io.Copy without a new buffer for each small blob.
func copyBytes(to io.Writer, from io.Reader) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
	return err
}

// WriteGently copies to a file and syncs it every few megabytes. Gigabytes of unwritten pages
// would hold up the syncs of the Raft log on the same disk, and cost the leader its office.
func WriteGently(file *os.File, from io.Reader) error {
	for {
		step := &io.LimitedReader{R: from, N: syncBytes}
		if err := copyBytes(file, step); err != nil || step.N > 0 {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
	}
}

// checkRoom keeps copies and kept files from the space that the Raft log needs.
func (s *Store) checkRoom(bytes int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(s.dir, &disk); err != nil {
		return err
	}
	if free := int64(disk.Bavail) * int64(disk.Bsize); free-bytes < s.bounds.reserveBytes {
		return fmt.Errorf("the disk has %d MiB free, of which %d MiB are held back", free>>20, limits.BlobReserveBytes>>20)
	}
	return nil
}

// writeTemp stores content under a temporary name.
func (s *Store) writeTemp(content io.Reader, durably bool) (path string, err error) {
	file, err := os.CreateTemp(s.dir, tempPrefix)
	if err != nil {
		return "", err
	}
	err = WriteGently(file, content)
	if err == nil && durably {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// syncNames makes the folder's renames outlast a power cut.
func (s *Store) syncNames() error {
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
