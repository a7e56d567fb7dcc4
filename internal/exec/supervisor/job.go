package supervisor

import (
	"syscall"
	"time"
)

// job is a command inside the supervisor. The keeper's mu guards its fields.
type job struct {
	id      uint64
	command Command
	// pid is that of the first process, the leader, and names the group. It is 0 until started.
	pid             int
	reapedMeanwhile []death
	leaderGone      chan struct{}
	lifeline        *lifeline
	tether          *heldTether
	// outputName is how the system shows a descriptor of its output.
	outputName string
	exit       Exit
	// signal is what every process of the job is due: none, TERM during a grace, or KILL.
	signal syscall.Signal
	killer *time.Timer
	// cleaningUp says that its tether was cut in place of KILL, which comes at the end of the Cleanup.
	cleaningUp bool
}

// run sees a job through from its start to its report.
func (k *keeper) run(j *job) {
	defer k.unreported.Done()
	output := k.start(j)
	if output != nil {
		go output.forward(func(text []byte) { k.send(event{ID: j.id, Output: text}) })
		<-j.leaderGone
	}
	j.tether.cut()
	if output == nil {
		k.await(func() bool { return k.retire(j) })
	} else if !k.retireAtOnce(j) {
		k.linger(j)
		k.await(func() bool { return k.retire(j) })
	}
	j.lifeline.close()
	if output != nil {
		output.finish()
	}
	j.exit.Backlog = k.forks.backlog()
	k.send(event{ID: j.id, Exit: &j.exit})
}

// stop signals a job. The first reason given is the one reported.
func (k *keeper) stop(j *job, why Ending, grace time.Duration) {
	if j.signal == 0 && j.pid != 0 && k.leaders[j.pid] != j {
		k.sweepStrays()
		if !k.lingers(j) {
			return
		}
	}
	if j.signal == 0 && !j.exit.NeverRan {
		j.exit.Ending = why
	}
	switch {
	case j.signal == syscall.SIGKILL || j.cleaningUp:
	case grace <= 0 && j.tether != nil && k.leaders[j.pid] == j:
		j.signal, j.cleaningUp = syscall.SIGTERM, true
		j.tether.cut()
		k.after(j, j.tether.cleanup, j.kill)
	case grace <= 0:
		j.kill()
	case j.signal == 0:
		j.signal = syscall.SIGTERM
		j.signalGroup()
		k.after(j, grace, func() { k.stop(j, why, 0) })
	}
}

// after sets the next step in ending a job, which is taken under mu unless the job is gone by then.
func (k *keeper) after(j *job, delay time.Duration, step func()) {
	if j.killer != nil {
		j.killer.Stop()
	}
	j.killer = time.AfterFunc(delay, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.jobs[j.id] == j {
			step()
		}
	})
}

func (j *job) kill() {
	j.signal = syscall.SIGKILL
	j.signalGroup()
}

func (j *job) signalGroup() {
	switch {
	case j.pid == 0 || j.signal == 0:
	case j.signal == syscall.SIGTERM && j.tether != nil:
		j.tether.askToStop()
	default:
		deliver(-j.pid, j.signal)
	}
}

// deliver reports whether the signal reached any process.
func deliver(target int, signal syscall.Signal) bool {
	err := syscall.Kill(target, signal)
	if signal == syscall.SIGTERM {
		_ = syscall.Kill(target, syscall.SIGCONT) // a stopped process cannot act on TERM
	}
	return err == nil
}

func (k *keeper) noteLeaderGone(j *job, status syscall.WaitStatus) {
	delete(k.leaders, j.pid)
	j.exit.Status = status
	if j.killer == nil && status.Exited() {
		j.exit.Ending = Exited // it had no TERM, and finished before any KILL
	}
	close(j.leaderGone)
}

// retireAtOnce spares the usual command, which leaves nothing behind, two waits for the watcher.
// Where there are strays a sweep is dear, and the watcher shares one among all jobs.
func (k *keeper) retireAtOnce(j *job) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.strays) > 0 {
		return false
	}
	k.sweepStrays()
	return !k.lingers(j) && k.retire(j)
}

// retire forgets a job whose leader is gone, if the rest of it is gone too.
func (k *keeper) retire(j *job) bool {
	if j.pid != 0 {
		probe := syscall.Signal(0)
		if j.signal == syscall.SIGKILL {
			probe = syscall.SIGKILL
		}
		if deliver(-j.pid, probe) || k.hasStray(func(s *stray) bool { return s.mustGoBefore(j) }) {
			return false
		}
	}
	if j.killer != nil {
		j.killer.Stop()
	}
	delete(k.jobs, j.id)
	return true
}
