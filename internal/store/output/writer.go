package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Writer takes the output of one attempt.
type Writer struct {
	store *Store
	name  string
	token uint64

	mu   sync.Mutex
	file *os.File // nil until there is output
	// length is what was stored, and printed what was given.
	length, printed int64
	err             error
	ended           bool
	changed         chan struct{} // made only when a follower waits
}

// Begin notes that an attempt is running. It touches no file.
func (s *Store) Begin(token uint64) *Writer { return s.begin(logName(token), token) }

func (s *Store) begin(name string, token uint64) *Writer {
	w := &Writer{store: s, name: name, token: token}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[name] = w
	return w
}

// Resume is Begin for an attempt whose Writer was suspended, and that Open was told of.
func (s *Store) Resume(token uint64) *Writer {
	w := s.Begin(token)
	w.mu.Lock()
	defer w.mu.Unlock()
	file, err := os.OpenFile(w.path(), os.O_RDWR, 0)
	if err == nil {
		w.file = file
		w.length, w.err = s.layoutOf(w.name).length(file)
		w.printed = w.length
	} else if !errors.Is(err, fs.ErrNotExist) {
		w.err = err
	}
	return w
}

func (w *Writer) path() string { return filepath.Join(w.store.dir, w.name) }

// Append stores text. A full disk must not fail a task, so after an error the
// rest is dropped, and End reports it.
func (w *Writer) Append(text []byte) { _ = w.write(text) }

func (w *Writer) write(text []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(text)
	w.wakeFollowers()
	return w.err
}

func (w *Writer) append(text []byte) {
	w.printed += int64(len(text))
	if len(text) == 0 || w.err != nil {
		return
	}
	if w.file == nil {
		w.file, w.err = os.OpenFile(w.path(), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	}
	if w.err == nil {
		w.length, w.err = w.store.layoutOf(w.name).write(w.file, w.length, text)
	}
}

// Printed returns how many bytes the Writer was given, whether or not they could be stored.
func (w *Writer) Printed() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.printed
}

// End stores the last text, which may be empty, and lets followers finish. If that
// is all the output and no longer than PackedBytes, it costs no file.
func (w *Writer) End(last []byte) error {
	s := w.store
	w.mu.Lock()
	if w.file == nil && w.err == nil && len(last) > 0 && len(last) <= PackedBytes && !s.forwards {
		w.printed, w.err = int64(len(last)), s.packer.add(s, w.token, last)
	} else {
		w.append(last)
	}
	if w.file != nil {
		whole := entry{Blob: Blob{Name: w.name, Length: w.length}, bytes: s.layoutOf(w.name).fileBytes(w.length), written: time.Now()}
		w.err = errors.Join(w.err, w.file.Close(), s.shelve(whole, w.path()))
	}
	w.ended = true
	w.wakeFollowers()
	w.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, w.name)
	if w.file != nil && s.cluster != nil {
		s.ended = append(s.ended, w.name)
	}
	return w.err
}

// Suspend lets go of an output that the next server goes on with. Followers are not told of an end.
func (w *Writer) Suspend() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == nil {
		return w.err
	}
	return errors.Join(w.err, w.file.Close())
}

// stored returns the length so far, which is zero once the output has ended and is on its shelf.
func (w *Writer) stored() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return 0
	}
	return w.length
}

// piece is a stretch of a blob that is still growing.
type piece struct {
	position int64
	text     []byte
}

// since returns what the file holds of the output from a position on: the rest of the head, and then
// the ring or the newest part of it. It returns nothing once the output has ended.
func (w *Writer) since(position int64) (pieces []piece, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.store.layoutOf(w.name)
	for position < w.length && !w.ended {
		start, end := l.nextKept(position, w.length), w.length
		if start < l.head() {
			end = min(end, l.head())
		}
		p := piece{start, make([]byte, end-start)}
		if err := l.read(w.file, start, p.text); err != nil {
			return nil, err
		}
		pieces, position = append(pieces, p), end
	}
	return pieces, nil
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
