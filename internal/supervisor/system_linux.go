package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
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

var childrenPath = sync.OnceValue(func() string {
	return "/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children"
})

// adoptedChildren is empty on a kernel built without CONFIG_PROC_CHILDREN.
func adoptedChildren() []int {
	list, _ := os.ReadFile(childrenPath())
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
		table = append(table, process{pid: p.PID, session: stat.Session, started: int64(stat.Starttime), zombie: zombie})
	}
	return table, nil
}
