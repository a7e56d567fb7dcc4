package runner

import (
	"errors"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/workflow"
)

var errLeaseOver = errors.New("the node's lease ran out")

// inFlight admits attempts while the lease lasts, and cancels them when it ends.
type inFlight struct {
	running sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	lease    supervisor.Deadline
	expiry   *time.Timer
	attempts map[*execution]struct{}
}

// admit returns why the attempt may not start. If that is nil, release must follow.
func (f *inFlight) admit(e *execution) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return ErrShutdown
	case f.lease.Remaining() <= 0:
		return errLeaseOver
	}
	f.add(e)
	return nil
}

// adopt admits a command that has started already, and so is the supervisor's to end.
func (f *inFlight) adopt(e *execution) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.add(e)
}

func (f *inFlight) add(e *execution) {
	if f.attempts == nil {
		f.attempts = map[*execution]struct{}{}
	}
	f.attempts[e] = struct{}{}
	f.running.Add(1)
}

func (f *inFlight) release(e *execution) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.attempts, e)
	f.running.Done()
}

func (f *inFlight) extendLease(deadline supervisor.Deadline) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || deadline <= f.lease {
		return
	}
	// After a freeze, the renewal can get here before the timer does.
	f.enforceLease()
	f.lease = deadline
	if f.expiry != nil {
		f.expiry.Stop()
	}
	f.expiry = time.AfterFunc(deadline.Remaining(), f.expire)
}

func (f *inFlight) expire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The timer runs on another clock than the lease, and may be a moment early.
	if remaining := f.lease.Remaining(); remaining > 0 && !f.closed {
		f.expiry.Reset(remaining)
		return
	}
	f.enforceLease()
}

func (f *inFlight) enforceLease() {
	if f.lease.Remaining() > 0 {
		return
	}
	for e := range f.attempts {
		if e.Task.OnIsolation != workflow.IsolationContinue {
			e.cancel(errLeaseOver)
		}
	}
}

func (f *inFlight) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	if f.expiry != nil {
		f.expiry.Stop()
	}
	for e := range f.attempts {
		e.cancel(ErrShutdown)
	}
}
