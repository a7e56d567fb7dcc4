package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const bootClock = unix.CLOCK_BOOTTIME

// ownExecutable names this very program even after an upgrade has replaced its file.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// dieWithParent follows the forking thread, which is safe as the supervisor never ends a thread.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

func threadID() int { return unix.Gettid() }

// childrenOf is empty on a kernel built without CONFIG_PROC_CHILDREN.
func childrenOf(thread int) []int {
	// Each command's end comes here, and os.ReadFile makes three times the system calls.
	fd, err := unix.Open("/proc/self/task/"+strconv.Itoa(thread)+"/children", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var list []byte
	var chunk [512]byte
	for {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			break
		}
		list = append(list, chunk[:n]...)
	}
	var pids []int
	for field := range strings.FieldsSeq(string(list)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environmentOf is empty for a process that is gone or not ours to look at.
func environmentOf(pid int) string {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return string(environment)
}

// descriptorName is empty in the same cases, and for a descriptor that is closed.
func descriptorName(pid, fd int) string {
	name, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd))
	return name
}

// pipeName returns what descriptorName gives for either end of a pipe.
func pipeName(fd int) string {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return ""
	}
	return "pipe:[" + strconv.FormatUint(stat.Ino, 10) + "]"
}

// openPipe returns two ends that block, and that no command inherits.
func openPipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, os.NewSyscallError("pipe2", err)
}

func awaitsExec(pid int) bool {
	const forkedNoExec = 0x40 // PF_FORKNOEXEC in linux/sched.h
	p, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := p.Stat()
	return err == nil && stat.Flags&forkedNoExec != 0
}

func processRealm() (realm [64]byte) {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	copy(realm[:], string(boot)+namespace)
	return realm
}

func deviceOf(stat *syscall.Stat_t) uint64 { return stat.Dev }

// processClock counts as /proc does: in hundredths of a second since the boot.
func processClock() int64 { return int64(sinceBoot() / (10 * time.Millisecond)) }

func processTable() ([]process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	table := make([]process, 0, len(all))
	for _, p := range all {
		stat, err := p.Stat()
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ESRCH) {
			continue
		} else if err != nil {
			return nil, err
		}
		// The first thread shows as a zombie while the others still run.
		zombie := stat.State == "Z" && stat.NumThreads <= 1
		table = append(table, process{pid: p.PID, name: stat.Comm, group: stat.PGRP, session: stat.Session, started: int64(stat.Starttime), zombie: zombie})
	}
	return table, nil
}
