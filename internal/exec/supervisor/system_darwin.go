package supervisor

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// On macOS this clock goes on during sleep.
const bootClock = unix.CLOCK_MONOTONIC

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

func ownExecutable() (string, error) { return os.Executable() }

// macOS can neither adopt orphans nor tie a process's life to its parent's.

func adoptOrphans() error { return nil }

func threadID() int { return 0 }

func childrenOf(int) []int { return nil }

func awaitsExec(int) bool { return false }

func descriptorName(int, int) string { return "" }

func pipeName(int) string { return "" }

// openPipe returns two ends that block, and that no command inherits.
func openPipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends[:]); err != nil {
		return ends, os.NewSyscallError("pipe", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return ends, nil
}

type lifeline struct{}

func newLifeline() (*lifeline, error) { return &lifeline{}, nil }

func (*lifeline) tieTo(int) {}

func (*lifeline) close() {}

func dieWithParent(*syscall.SysProcAttr) {}

func environmentOf(int) string { return "" }

func processRealm() (realm [64]byte) {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	copy(realm[:], boot)
	return realm
}

func deviceOf(stat *syscall.Stat_t) uint64 { return uint64(stat.Dev) }

func processClock() int64 { return time.Now().UnixNano() }

func processTable() ([]process, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	table := make([]process, 0, len(all))
	for i := range all {
		p := &all[i].Proc
		if session, err := unix.Getsid(int(p.P_pid)); err == nil {
			table = append(table, process{
				pid: int(p.P_pid), name: unix.ByteSliceToString(p.P_comm[:]), group: int(all[i].Eproc.Pgid), session: session,
				started: p.P_starttime.Nano(), zombie: p.P_stat == stateZombie,
			})
		}
	}
	return table, nil
}
