package supervisor

import (
	"errors"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// markFD is a second descriptor of a command's output, above those that a shell script can
// name. It shows whose descendant a process is that has redirected the first.
const markFD = 10

type death struct {
	pid    int
	status syscall.WaitStatus
}

// start returns nil, and says why in j.exit, if the command did not start.
func (k *keeper) start(j *job) *outputPipe {
	leave := k.forks.enter()
	defer leave()
	// A fork that does not return is found among the children of its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	output, writeEnd, err := newOutputPipe(j.command.User)
	if err != nil {
		k.refuse(j, err)
		return nil
	}
	defer syscall.Close(writeEnd)
	line, lineErr := newLifeline()
	tether, tetherErr := j.command.Tether.hold()
	k.mu.Lock()
	j.lifeline, j.tether, j.command.Tether = line, tether, nil
	k.mu.Unlock()
	err = errors.Join(lineErr, tetherErr)
	if err != nil {
		k.refuse(j, err)
	}
	if err != nil || !k.beginFork(j, writeEnd) || !k.fork(j, writeEnd) {
		output.file.Close()
		return nil
	}
	return output
}

func (k *keeper) beginFork(j *job, output int) (allowed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	j.outputName = pipeName(output)
	if k.lease.Remaining() <= 0 {
		k.stop(j, LeaseOver, 0)
	}
	if j.signal != 0 {
		j.exit.NeverRan = true
		return false
	}
	k.starting[j] = threadID()
	return true
}

func (k *keeper) fork(j *job, output int) (started bool) {
	if limit := j.command.StartWithin; limit > 0 {
		defer time.AfterFunc(limit, func() { k.giveUpStart(j) }).Stop()
	}
	attributes := &syscall.SysProcAttr{Setpgid: true, Credential: j.command.User}
	dieWithParent(attributes)
	const closed = ^uintptr(0)
	files, fd := slices.Repeat([]uintptr{closed}, markFD+1), uintptr(output)
	files[0], files[1], files[2], files[markFD] = k.devNull.Fd(), fd, fd, fd
	pid, err := syscall.ForkExec(j.command.Path, j.command.Args, &syscall.ProcAttr{
		Dir:   j.command.Dir,
		Env:   append(j.command.Env, k.claim.identity.mark(j.id)),
		Files: files,
		Sys:   attributes,
	})
	if err != nil {
		k.refuse(j, err)
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.starting, j)
	j.command.Env, j.command.Args = nil, nil
	if j.pid == 0 {
		k.noteLeader(j, pid)
	}
	return true
}

func (k *keeper) refuse(j *job, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.starting, j)
	if k.leaders[j.pid] == j {
		delete(k.leaders, j.pid)
	}
	j.pid, j.exit = 0, Exit{Ending: CannotStart, NeverRan: true}
	errors.As(err, &j.exit.Errno)
}

func (k *keeper) noteLeader(j *job, pid int) {
	j.pid, k.leaders[pid] = pid, j
	j.lifeline.tieTo(pid)
	if j.command.Nice != 0 {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, j.command.Nice) // it may be gone, or nicer already
	}
	j.signalGroup()
	if i := slices.IndexFunc(j.reapedMeanwhile, func(d death) bool { return d.pid == pid }); i >= 0 {
		k.noteLeaderGone(j, j.reapedMeanwhile[i].status)
	}
}

// findSlowStarts learns the process of each fork that has not returned, so that it can be signalled.
func (k *keeper) findSlowStarts() {
	for j, thread := range k.starting {
		if j.pid != 0 {
			continue
		}
		for _, pid := range childrenOf(thread) {
			if group, _ := syscall.Getpgid(pid); group == pid && k.leaders[pid] == nil {
				k.noteLeader(j, pid)
				break
			}
		}
	}
}

// giveUpStart kills a command that is still in its exec. One whose fork has merely not
// returned is spared: a blocked neighbour may hold the pipe on which that waits.
func (k *keeper) giveUpStart(j *job) {
	k.mu.Lock()
	k.findSlowStarts()
	pid := j.pid
	k.mu.Unlock()
	if !awaitsExec(pid) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, starting := k.starting[j]; starting {
		j.exit.Errno = syscall.ETIMEDOUT
		k.stop(j, CannotStart, 0)
	}
}
