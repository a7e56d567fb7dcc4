package api

import (
	"context"
	"net/http"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// watch calls done now and after each change of the state, until it reports true or the
// wait is over.
func (s *Server) watch(ctx context.Context, wait time.Duration, done func() bool) {
	ctx, cancel := s.untilClose(ctx)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, wait)
	defer cancel()
	for {
		changed, began := s.machine.Changed(), time.Now()
		if done() || ctx.Err() != nil {
			return
		}
		// A busy cluster changes all the time, so a watcher rests in proportion to what it costs.
		sleep.AtMost(ctx, min(5*time.Millisecond+20*time.Since(began), time.Second), nil)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// flushingWriter sends each write at once, and gives up on a client that does not read.
type flushingWriter struct {
	w http.ResponseWriter
	// silence, if set, is stopped by the first write.
	silence *time.Timer
	written int64
}

func (f *flushingWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if f.silence != nil {
		f.silence.Stop()
	}
	control := http.NewResponseController(f.w)
	_ = control.SetWriteDeadline(time.Now().Add(limits.StreamWriteWait))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	n, err := f.w.Write(p)
	f.written += int64(n)
	if err != nil {
		return n, err
	}
	return n, control.Flush()
}
