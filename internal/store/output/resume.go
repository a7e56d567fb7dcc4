package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Suspend lets go of an output that the next server goes on with. Followers are not told of an end.
func (w *Writer) Suspend() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return w.err
	}
	return errors.Join(w.err, w.file.Close())
}

// Resume is Begin for an attempt whose Writer was suspended, and that Open was told of.
func (s *Store) Resume(token uint64) *Writer {
	w := s.Begin(token)
	w.mu.Lock()
	defer w.mu.Unlock()
	file, err := os.OpenFile(filepath.Join(s.dir, logName(token)), os.O_RDWR, 0)
	if err == nil {
		w.file = file
		w.length, w.err = layout(s.bounds.attemptBytes).length(file)
	} else if !errors.Is(err, fs.ErrNotExist) {
		w.err = err
	}
	return w
}
