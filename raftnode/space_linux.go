package raftnode

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file the blocks for its first size bytes, and leaves its length and content as they are.
func allocate(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size), file.Close())
}
