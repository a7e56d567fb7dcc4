package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Copy writes an attempt's output to w. With follow it goes on until the attempt
// ends. A token that the store does not know has empty output.
//
// The offset counts what the attempt printed, including any part that was left out.
// A reader that resumes by counting bytes after such a gap sees some text again,
// and misses none that is kept.
func (s *Store) Copy(ctx context.Context, w io.Writer, token uint64, offset int64, follow bool) error {
	if offset < 0 {
		return fmt.Errorf("offset %d is negative", offset)
	}
	live := s.writerOf(logName(token))
	r := reader{store: s, token: token, live: live, position: offset}
	defer func() {
		if r.file != nil {
			r.file.Close()
		}
	}()
	for {
		var changed <-chan struct{}
		if follow && live != nil {
			changed = live.nextChange()
		}
		if err := r.catchUp(ctx, w); err != nil || changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// held returns how much of an attempt's output this node can give.
func (s *Store) held(token uint64) (int64, error) {
	file, err := s.openSound(logName(token))
	if errors.Is(err, fs.ErrNotExist) {
		text, err := s.findPacked(token)
		return int64(len(text)), err
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	return layout(s.bounds.attemptBytes).length(file)
}

type reader struct {
	store    *Store
	token    uint64
	live     *Writer // nil if the attempt had ended
	file     *os.File
	position int64
	buffer   []byte
}

// catchUp copies as far as the output went when it was called.
func (r *reader) catchUp(ctx context.Context, w io.Writer) error {
	if r.file == nil {
		file, err := r.store.openSound(logName(r.token))
		if errors.Is(err, fs.ErrNotExist) {
			return r.copyPacked(w)
		} else if err != nil {
			return err
		}
		r.file = file
	}
	if r.buffer == nil {
		r.buffer = make([]byte, 64<<10)
	}
	for goal := int64(-1); ctx.Err() == nil; {
		text, skipped, length, err := r.read()
		if err != nil || len(text) == 0 {
			return err
		}
		if skipped > 0 {
			text = append(fmt.Appendf(nil, "\n[... %d bytes left out ...]\n", skipped), text...)
		}
		if goal < 0 {
			goal = length
		}
		if _, err := w.Write(text); err != nil || r.position >= goal {
			return err
		}
	}
	return ctx.Err()
}

// read returns the next stretch of text, how much was lost before it, and the output's full length.
func (r *reader) read() (text []byte, skipped, length int64, err error) {
	if r.live != nil {
		// The ring must not move between learning its length and reading from it.
		r.live.mu.Lock()
		defer r.live.mu.Unlock()
	}
	l := layout(r.store.bounds.attemptBytes)
	length, err = l.length(r.file)
	if err != nil || r.position >= length {
		return nil, 0, length, err
	}
	start := l.nextKept(r.position, length)
	at, room := l.locate(start)
	n, err := r.file.ReadAt(r.buffer[:min(room, length-start, int64(len(r.buffer)))], at)
	skipped, r.position = start-r.position, start+int64(n)
	return r.buffer[:n], skipped, length, err
}

func (r *reader) copyPacked(w io.Writer) error {
	text, err := r.store.findPacked(r.token)
	if err != nil || r.position >= int64(len(text)) {
		return err
	}
	_, err = w.Write(text[r.position:])
	r.position = int64(len(text))
	return err
}
