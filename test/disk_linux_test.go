package test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/verify/drill"
)

func TestLeaderWithAFullDiskHaltsAndRejoins(t *testing.T) {
	t.Parallel()
	passesDrill(t, func(ctx context.Context, r *drill.Rig) error {
		r.Begin(ctx, r.Leader)
		// From now on a write past this offset fails. The log's pages lie beyond it, and
		// the node's messages have room.
		room := &unix.Rlimit{Cur: 16 << 10, Max: 16 << 10}
		if err := unix.Prlimit(r.Leader.PID(), unix.RLIMIT_FSIZE, room, nil); err != nil {
			return err
		}
		return errors.Join(halts(ctx, r.Leader, "is the disk full?"), r.AwaitSuccessor(ctx))
	})
}

// slowDisk decides when the fdatasync calls of a child process may go on. It needs no
// privilege: the child inherits a seccomp filter that refers each such call to the test.
type slowDisk struct {
	listener int
	hung     sync.Mutex
}

// startOnSlowDisk calls start on a thread that has the filter and ends afterwards.
func startOnSlowDisk(ctx context.Context, start func() error) (*slowDisk, error) {
	disk, failure := &slowDisk{}, make(chan error)
	go func() {
		runtime.LockOSThread()
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			failure <- err
			return
		}
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
			uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
		if errno != 0 {
			failure <- errno
			return
		}
		disk.listener = int(listener)
		failure <- start()
	}()
	if err := <-failure; err != nil {
		return nil, err
	}
	go disk.serve(ctx)
	return disk, nil
}

func (d *slowDisk) serve(ctx context.Context) {
	defer unix.Close(d.listener)
	control := func(request uintptr, message unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d.listener), request, uintptr(message))
		return errno == 0
	}
	for ctx.Err() == nil {
		ready := []unix.PollFd{{Fd: int32(d.listener), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, 100)
		if ready[0].Revents&unix.POLLHUP != 0 { // an interrupted poll is repeated
			return
		}
		// These are struct seccomp_notif and struct seccomp_notif_resp.
		var call struct {
			id uint64
			_  [72]byte
		}
		if ready[0].Revents&unix.POLLIN == 0 || !control(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) {
			continue
		}
		answer := struct {
			id    uint64
			_     [12]byte
			flags uint32
		}{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		d.hung.Lock()
		control(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) // it fails for a call that a signal restarted
		d.hung.Unlock()
	}
}

func TestLeaderWithAHungDiskGivesWayAndRejoins(t *testing.T) {
	t.Parallel()
	if _, err := startOnSlowDisk(t.Context(), func() error { return nil }); err != nil {
		t.Skipf("this kernel cannot hold a child's system calls: %v", err)
	}
	passesDrill(t, func(ctx context.Context, r *drill.Rig) error {
		victim := r.Leader
		victim.Kill()
		disk, err := startOnSlowDisk(t.Context(), victim.Start)
		if err != nil {
			return err
		}
		if err := errors.Join(victim.WaitReady(ctx), r.MakeLeader(ctx, victim)); err != nil {
			return err
		}
		r.Begin(ctx, victim)
		disk.hung.Lock()
		defer disk.hung.Unlock()
		return r.AwaitSuccessor(ctx)
	})
}
