package supervisor

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// patrolEvery bounds how late the lease is enforced after the machine has slept,
// which timers do not count.
const patrolEvery = 100 * time.Millisecond

// keeper is the state of the supervisor process.
type keeper struct {
	config  Config
	claim   *claim
	devNull *os.File
	// forks bounds the commands that are being started at once.
	forks chan struct{}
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
	starting map[*job]bool
	strays   map[int]*stray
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
	// A fork holds one of the runtime's processors until the exec, so keep some spare.
	forks := min(runtime.GOMAXPROCS(0), 16)
	runtime.GOMAXPROCS(forks + 2)
	k := &keeper{
		config:   config,
		claim:    claim,
		devNull:  devNull,
		forks:    make(chan struct{}, forks),
		events:   events,
		jobs:     map[uint64]*job{},
		leaders:  map[int]*job{},
		starting: map[*job]bool{},
		strays:   map[int]*stray{},
	}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			k.reap()
		}
	}()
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
		k.sweepStrays()
		k.patrol = nil
		k.schedulePatrol()
		k.mu.Unlock()
		_ = k.claim.noteAlive() // an older note only proves less
	})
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
		k.mu.Lock()
		delete(k.strays, pid)
		if j := k.leaders[pid]; j != nil {
			k.noteLeaderGone(j, status)
		} else {
			// It may be a command that ended before its fork returned.
			for j := range k.starting {
				j.reapedMeanwhile = append(j.reapedMeanwhile, death{pid, status})
			}
		}
		k.mu.Unlock()
	}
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
	k.await(func() bool {
		k.sweepStrays()
		return !k.hasStray(func(*stray) bool { return true })
	})
}

// await polls a condition under mu. Nothing announces that a process group is empty.
func (k *keeper) await(condition func() bool) {
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		k.mu.Lock()
		met := condition()
		k.mu.Unlock()
		if met {
			return
		}
		time.Sleep(pause)
	}
}
