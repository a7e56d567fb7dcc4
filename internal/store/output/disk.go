package output

import (
	"errors"
	"io"
	"os"

	"github.com/reprise/reprise/internal/store/disk"
)

// tempPrefix begins the name of a file that is not whole. Open deletes those.
const tempPrefix = "incoming-"

func (s *Store) checkRoom(bytes int64) error { return disk.CheckRoom(s.dir, bytes, s.bounds.minFree) }

// writeTemp stores content under a temporary name.
func (s *Store) writeTemp(content io.Reader, durably bool) (path string, err error) {
	file, err := os.CreateTemp(s.dir, tempPrefix)
	if err != nil {
		return "", err
	}
	err = disk.Write(file, content, s.bounds.minFree)
	if err == nil && durably {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
