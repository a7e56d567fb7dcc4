package supervisor

import (
	"errors"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// Nothing announces that a process group is empty, so it is polled for.
const (
	firstPoll   = 200 * time.Microsecond
	longestPoll = 20 * time.Millisecond
)

type waiter struct {
	condition func() bool
	met       chan struct{}
}

// await returns once a condition holds. It is asked under mu, just after a sweep.
func (k *keeper) await(condition func() bool) {
	w := waiter{condition, make(chan struct{})}
	k.mu.Lock()
	k.waiters = append(k.waiters, w)
	k.mu.Unlock()
	select {
	case k.news <- syscall.SIGCHLD:
	default:
	}
	<-w.met
}

// startWatching looks at the processes whenever one dies, and for as long as anyone waits.
// One look serves all waiters, so that many of them cannot keep mu from the lease.
func (k *keeper) startWatching() {
	signal.Notify(k.news, syscall.SIGCHLD)
	go func() {
		var again <-chan time.Time
		for pause := firstPoll; ; pause = min(2*pause, longestPoll) {
			select {
			case <-k.news:
				pause = firstPoll
			case <-again:
			}
			again = nil
			if k.look() {
				again = time.After(pause)
			}
		}
	}()
}

func (k *keeper) look() (awaited bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.reap()
	if len(k.waiters) == 0 {
		return false
	}
	k.sweepStrays()
	k.waiters = slices.DeleteFunc(k.waiters, func(w waiter) bool {
		met := w.condition()
		if met {
			close(w.met)
		}
		return met
	})
	return len(k.waiters) > 0
}

// reap is the only place that waits for children, so no status can be stolen.
func (k *keeper) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			return
		}
		delete(k.strays, pid)
		if j := k.leaders[pid]; j != nil {
			k.noteLeaderGone(j, status)
			continue
		}
		// It may be a command that ended before its fork returned.
		for j := range k.starting {
			j.reapedMeanwhile = append(j.reapedMeanwhile, death{pid, status})
		}
	}
}
