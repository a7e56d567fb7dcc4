package supervisor

import "golang.org/x/sys/unix"

// lifeline has the kernel kill a process group when the supervisor dies. It is a pipe that
// only the supervisor holds: whichever end closes first, the other signals its owner.
type lifeline [2]int

func newLifeline() (*lifeline, error) {
	ends, err := openPipe()
	if err != nil {
		return nil, err
	}
	return (*lifeline)(&ends), nil
}

func (l *lifeline) tieTo(group int) {
	for _, fd := range l {
		// These fail only if the group is gone.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
	}
}

// close cannot hit a stranger: the kernel remembers the group itself, not its number.
func (l *lifeline) close() {
	if l != nil {
		unix.Close(l[0])
		unix.Close(l[1])
	}
}
