package supervisor

import (
	"errors"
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
	exit            Exit
	// signal is what every process of the job is due: none, TERM during a grace, or KILL.
	signal syscall.Signal
	killer *time.Timer
}

type death struct {
	pid    int
	status syscall.WaitStatus
}

// run sees a job through from its start to its report.
func (k *keeper) run(j *job) {
	defer k.unreported.Done()
	k.forks <- struct{}{}
	output := k.start(j)
	<-k.forks
	if output != nil {
		go output.forward(func(text []byte) { k.send(event{ID: j.id, Output: text}) })
		<-j.leaderGone
	}
	k.await(func() bool { return k.retire(j) })
	if output != nil {
		output.finish()
	}
	k.send(event{ID: j.id, Exit: &j.exit})
}

// start returns nil, and says why in j.exit, if the command did not start.
func (k *keeper) start(j *job) *outputPipe {
	k.mu.Lock()
	if k.lease.Remaining() <= 0 {
		k.stop(j, LeaseOver, 0)
	}
	if j.signal != 0 {
		j.exit.NeverRan = true
		k.mu.Unlock()
		return nil
	}
	k.starting[j] = true
	k.mu.Unlock()

	pid, output, err := k.fork(j)

	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.starting, j)
	if err != nil {
		j.exit = Exit{Ending: CannotStart, NeverRan: true}
		errors.As(err, &j.exit.Errno)
		return nil
	}
	j.pid, k.leaders[pid] = pid, j
	j.command.Env, j.command.Args = nil, nil
	j.signalGroup()
	for _, d := range j.reapedMeanwhile {
		if d.pid == pid {
			k.noteLeaderGone(j, d.status)
			break
		}
	}
	return output
}

func (k *keeper) fork(j *job) (int, *outputPipe, error) {
	output, writeEnd, err := newOutputPipe(k.config.User)
	if err != nil {
		return 0, nil, err
	}
	defer writeEnd.Close()
	attributes := &syscall.SysProcAttr{Setpgid: true, Credential: k.config.User}
	dieWithParent(attributes)
	fd := writeEnd.Fd()
	pid, err := syscall.ForkExec(j.command.Path, j.command.Args, &syscall.ProcAttr{
		Dir:   j.command.Dir,
		Env:   append(j.command.Env, k.claim.identity.mark(j.id)),
		Files: []uintptr{k.devNull.Fd(), fd, fd},
		Sys:   attributes,
	})
	if err != nil {
		output.file.Close()
		return 0, nil, err
	}
	if j.command.Nice != 0 {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, j.command.Nice) // it may be gone, or nicer already
	}
	return pid, output, nil
}

// stop signals a job. The first reason given while its leader lives is the one reported.
func (k *keeper) stop(j *job, why Ending, grace time.Duration) {
	if j.signal == 0 && !j.exit.NeverRan {
		j.exit.Ending = why
	}
	switch {
	case j.signal == syscall.SIGKILL:
	case grace <= 0:
		j.signal = syscall.SIGKILL
		j.signalGroup()
	case j.signal == 0:
		j.signal = syscall.SIGTERM
		j.signalGroup()
		j.killer = time.AfterFunc(grace, func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			if k.jobs[j.id] == j {
				k.stop(j, why, 0)
			}
		})
	}
}

func (j *job) signalGroup() {
	if j.pid != 0 && j.signal != 0 {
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
	// A shell dies of TERM at once. The programs that it started keep their grace.
	if j.signal == 0 {
		j.signal = syscall.SIGKILL
	}
	close(j.leaderGone)
}

// retire forgets a job whose leader is gone, if the rest of it is gone too.
func (k *keeper) retire(j *job) bool {
	if j.pid != 0 {
		probe := syscall.Signal(0)
		if j.signal == syscall.SIGKILL {
			probe = syscall.SIGKILL
		}
		groupRemains := deliver(-j.pid, probe)
		k.sweepStrays()
		if groupRemains || k.hasStray(func(s *stray) bool { return s.mustGoBefore(j) }) {
			return false
		}
	}
	if j.killer != nil {
		j.killer.Stop()
	}
	delete(k.jobs, j.id)
	return true
}
