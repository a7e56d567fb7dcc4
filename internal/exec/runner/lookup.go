package runner

import (
	"context"
	"io/fs"
	"os"

	"github.com/reprise/reprise/internal/limits"
)

// lookups asks file systems that may hang. No such call can be interrupted, so an attempt
// that is stopped leaves it behind.
type lookups struct {
	// stat is os.Stat, but for tests, which cannot make a mount hang.
	stat func(string) (fs.FileInfo, error)
	// abandoned has an item for each call that is left behind, as each holds a thread.
	abandoned chan struct{}
}

func newLookups() lookups {
	return lookups{stat: os.Stat, abandoned: make(chan struct{}, limits.HungLookups)}
}

// do reports whether look has returned. If not, ctx has ended, and what look writes must not be read.
func (l *lookups) do(ctx context.Context, look func()) (returned bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		look()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	}
	select {
	case <-done:
		return true
	case l.abandoned <- struct{}{}:
	}
	go func() {
		<-done
		<-l.abandoned
	}()
	return false
}
