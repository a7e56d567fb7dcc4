package supervisor

import (
	"encoding/gob"
	"os"
	"sync"
	"time"
)

// patrolEvery bounds how late the lease is enforced after the machine has slept,
// which timers do not count.
const patrolEvery = 100 * time.Millisecond

// keeper is the state of the supervisor process.
type keeper struct {
	claim   *claim
	devNull *os.File
	forks   *forks
	// news wakes the watcher.
	news chan os.Signal
	// unreported counts the commands whose Exit is still to be sent.
	unreported sync.WaitGroup

	// A frozen server blocks sending, so nothing sends while it holds mu.
	sending sync.Mutex
	events  *gob.Encoder

	mu       sync.Mutex
	lease    Deadline
	patrol   *time.Timer
	lastID   uint64
	jobs     map[uint64]*job // until nothing of them is left
	leaders  map[int]*job    // by process ID, until reaped
	starting map[*job]int    // to the thread that forks it
	strays   map[int]*stray
	waiters  []waiter
}

func newKeeper(config Config, events *gob.Encoder) (*keeper, error) {
	claim, err := takeOver(config.Dir)
	if err != nil {
		return nil, err
	}
	devNull, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	if err := adoptOrphans(); err != nil {
		return nil, err
	}
	k := &keeper{
		claim:    claim,
		devNull:  devNull,
		forks:    newForks(),
		events:   events,
		news:     make(chan os.Signal, 1),
		jobs:     map[uint64]*job{},
		leaders:  map[int]*job{},
		starting: map[*job]int{},
		strays:   map[int]*stray{},
	}
	k.startWatching()
	return k, nil
}

func (k *keeper) handle(batch []request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A renewal that comes too late must not save what the old lease covered.
	k.enforceLease()
	for _, r := range batch {
		switch {
		case r.Start != nil:
			j := &job{id: r.ID, command: *r.Start, leaderGone: make(chan struct{})}
			k.jobs[j.id], k.lastID = j, j.id
			k.unreported.Add(1)
			go k.run(j)
		case r.ID == 0:
			k.lease = max(k.lease, r.Lease)
		case k.jobs[r.ID] != nil:
			k.stop(k.jobs[r.ID], Stopped, r.Grace)
		}
	}
	k.schedulePatrol()
	k.forks.considerCollection()
}

func (k *keeper) enforceLease() {
	if k.lease.Remaining() > 0 {
		return
	}
	for _, j := range k.jobs {
		if !j.command.OutlivesLease {
			k.stop(j, LeaseOver, 0)
		}
	}
}

// schedulePatrol keeps a timer going for as long as there is anything to watch.
func (k *keeper) schedulePatrol() {
	if k.patrol != nil || len(k.jobs) == 0 && len(k.strays) == 0 {
		return
	}
	delay := patrolEvery
	if remaining := k.lease.Remaining(); remaining > 0 {
		delay = min(delay, remaining)
	}
	k.patrol = time.AfterFunc(delay, func() {
		k.mu.Lock()
		k.enforceLease()
		k.findSlowStarts()
		k.sweepStrays()
		k.patrol = nil
		k.schedulePatrol()
		k.mu.Unlock()
		k.forks.considerCollection()
		_ = k.claim.noteAlive() // an older note only proves less
	})
}

func (k *keeper) send(e event) {
	k.sending.Lock()
	defer k.sending.Unlock()
	_ = k.events.Encode(e) // it fails when the server is gone, which ends the requests too
}

// shutDown kills everything and waits until it is gone.
func (k *keeper) shutDown() {
	k.mu.Lock()
	for _, j := range k.jobs {
		k.stop(j, Lost, 0)
	}
	k.mu.Unlock()
	k.unreported.Wait()
	k.await(func() bool { return !k.hasStray(func(*stray) bool { return true }) })
}
