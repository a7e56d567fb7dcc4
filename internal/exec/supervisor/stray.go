package supervisor

import (
	"os"
	"syscall"
)

// stray is a process whose parent has died, and that the supervisor has adopted.
type stray struct {
	// owner is the job that started it, or 0 if that cannot be told.
	owner uint64
	// newestSuspect is the last job that had begun when the stray was found.
	newestSuspect uint64
	signaled      syscall.Signal
	unkillable    bool
}

// mustGoBefore reports whether s is j's, or is being killed and may be j's.
func (s *stray) mustGoBefore(j *job) bool {
	return s.owner == j.id || s.owner == 0 && s.signaled != 0 && j.id <= s.newestSuspect
}

// sweepStrays gives each stray the signal that its job is due. Killing one makes
// its children strays, so sweeping again and again ends a whole tree.
func (k *keeper) sweepStrays() {
	for _, pid := range childrenOf(os.Getpid()) {
		if k.strays[pid] == nil {
			k.strays[pid] = &stray{newestSuspect: k.lastID}
		}
	}
	for pid, s := range k.strays {
		// Asked each time, as a process shows no environment in the middle of an exec.
		if s.owner == 0 {
			s.owner = k.ownerOf(pid)
		}
		signal := k.signalDue(s)
		if signal == 0 || signal == s.signaled {
			continue
		}
		s.signaled = signal
		group, _ := syscall.Getpgid(pid)
		if j := k.jobs[s.owner]; j != nil && j.pid == group && signal == syscall.SIGTERM {
			continue // its group has had TERM, and a second one often means "quit now"
		}
		s.unkillable = !deliver(pid, signal)
	}
}

// ownerOf returns the job whose mark or output a process holds, or 0.
func (k *keeper) ownerOf(pid int) uint64 {
	if id := k.claim.identity.commandOf(pid); id != 0 {
		return id
	}
	for _, fd := range [...]int{markFD, 1, 2} {
		name := descriptorName(pid, fd)
		for id, j := range k.jobs {
			if name != "" && name == j.outputName {
				return id
			}
		}
	}
	return 0
}

// straysOf leaves out those that cannot be signalled.
func (k *keeper) straysOf(j *job) (pids []int) {
	for pid, s := range k.strays {
		if s.owner == j.id && deliver(pid, 0) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (k *keeper) signalDue(s *stray) syscall.Signal {
	if j := k.jobs[s.owner]; j != nil {
		return j.signal
	}
	if s.owner == 0 {
		for id, j := range k.jobs {
			if id <= s.newestSuspect && j.signal != syscall.SIGKILL {
				return 0
			}
		}
	}
	return syscall.SIGKILL
}

// hasStray reports whether there is a matching stray that is worth waiting for.
func (k *keeper) hasStray(matches func(*stray) bool) bool {
	for _, s := range k.strays {
		if !s.unkillable && matches(s) {
			return true
		}
	}
	return false
}
