package output

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Writer takes the output of one attempt.
type Writer struct {
	store *Store
	token uint64

	mu      sync.Mutex
	file    *os.File // nil until there is output
	length  int64
	err     error
	ended   bool
	changed chan struct{} // made only when a follower waits
}

// Begin notes that an attempt is running. It touches no file.
func (s *Store) Begin(token uint64) *Writer {
	w := &Writer{store: s, token: token}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[token] = w
	return w
}

// Append stores text. A full disk must not fail a task, so after an error the
// rest is dropped, and End reports it.
func (w *Writer) Append(text []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(text)
	w.wakeFollowers()
}

func (w *Writer) append(text []byte) {
	if len(text) == 0 || w.err != nil {
		return
	}
	if w.file == nil {
		if w.file, w.err = createFile(filepath.Join(w.store.dir, logName(w.token))); w.err != nil {
			return
		}
	}
	w.length, w.err = layout(w.store.bounds.attemptBytes).write(w.file, w.length, text)
}

// End stores the last text, which may be empty, and lets followers finish. If that
// is all the output and no longer than PackedBytes, it costs no file.
func (w *Writer) End(last []byte) error {
	s := w.store
	w.mu.Lock()
	if w.file == nil && w.err == nil && len(last) > 0 && len(last) <= PackedBytes {
		w.err = s.packs.add(w.token, last)
	} else {
		w.append(last)
	}
	if w.file != nil {
		w.err = errors.Join(w.err, w.file.Close())
		s.logs.add(shelved{logName(w.token), layout(s.bounds.attemptBytes).fileBytes(w.length), time.Now()})
	}
	w.ended = true
	w.wakeFollowers()
	w.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, w.token)
	return w.err
}

func (w *Writer) wakeFollowers() {
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// nextChange returns a channel that closes when there is news, or nil if the attempt has ended.
func (w *Writer) nextChange() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil && !w.ended {
		w.changed = make(chan struct{})
	}
	return w.changed
}
