package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// blockedProgram returns a command whose exec waits, as on a hung mount, for a lease on its file.
// The kernel would end the wait after lease-break-time, 45 s unless it is set otherwise.
func blockedProgram(t *testing.T) (_ Command, blocked func() bool) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	syscall.ForkLock.RLock() // a fork would hold the file open, and so refuse the lease
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skipf("cannot lease a file: %v", err)
	}
	return Command{Path: path, Args: []string{path}}, func() bool {
		lease, _ := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0)
		return lease != unix.F_WRLCK
	}
}

func startBlocked(t *testing.T, s *Supervisor, within time.Duration) *Process {
	t.Helper()
	command, blocked := blockedProgram(t)
	command.StartWithin = within
	p := s.Start(command, func([]byte) {})
	for !blocked() && len(p.Exit()) == 0 {
		time.Sleep(time.Millisecond)
	}
	return p
}

// beforeUnblocking waits for an exit, for less time than the kernel blocks a program.
func beforeUnblocking(t *testing.T, p *Process) Exit {
	t.Helper()
	select {
	case exit := <-p.Exit():
		return exit
	case <-time.After(30 * time.Second):
		t.Fatal("the supervisor is stuck")
		return Exit{}
	}
}

func TestABlockedStartHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	s := open(t, Config{}, time.Hour)
	blocked := []*Process{startBlocked(t, s, 0), startBlocked(t, s, 0), startBlocked(t, s, 0)}
	// These make enough garbage for several collections.
	heavy := shell("true")
	heavy.Env = append(heavy.Env, "A="+strings.Repeat("a", 100<<10))
	for range 100 {
		if exit := beforeUnblocking(t, s.Start(heavy, func([]byte) {})); exit != (Exit{}) {
			t.Fatalf("got %+v", exit)
		}
	}
	for _, p := range blocked {
		p.Stop(time.Hour)
	}
	for _, p := range blocked {
		if exit := beforeUnblocking(t, p); exit.Ending != Stopped {
			t.Errorf("got %+v", exit)
		}
	}
}

func TestTheLeaseEndsABlockedStartAndItsNeighbours(t *testing.T) {
	t.Parallel()
	s := open(t, Config{}, 3*time.Second)
	for _, p := range []*Process{s.Start(shell("while :; do echo text; sleep 0.01; done"), func([]byte) {}), startBlocked(t, s, 0)} {
		if exit := beforeUnblocking(t, p); exit.Ending != LeaseOver {
			t.Errorf("got %+v", exit)
		}
	}
}

func TestABlockedStartIsGivenUp(t *testing.T) {
	p := startBlocked(t, open(t, Config{}, time.Hour), 500*time.Millisecond)
	if exit := beforeUnblocking(t, p); exit.Ending != CannotStart || exit.Errno != syscall.ETIMEDOUT {
		t.Errorf("got %+v", exit)
	}
}

func TestTheSupervisorStillCollectsItsGarbage(t *testing.T) {
	t.Parallel()
	s := open(t, Config{}, time.Hour)
	_, pids := begin(t, s, shell(family))
	// It is sent 100 MiB, and copies them twice.
	heavy := Command{Path: "/absent", Env: []string{"A=" + strings.Repeat("a", 1<<20)}}
	for range 100 {
		run(s, heavy)
	}
	for start := time.Now(); residentBytes(t, pids[0]) > 80<<20; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("the supervisor holds %d MiB", residentBytes(t, pids[0])>>20)
		}
	}
}

func residentBytes(t *testing.T, pid int) int {
	t.Helper()
	p, err := procfs.NewProc(pid)
	if err != nil {
		t.Fatal(err)
	}
	stat, err := p.Stat()
	if err != nil {
		t.Fatal(err)
	}
	return stat.ResidentMemory()
}

func TestTheKernelEndsAJobWhoseServerAndSupervisorAreKilled(t *testing.T) {
	// The child keeps no descriptor and heeds no signal that it can ignore.
	server, pids := startServer(t, t.TempDir(), "1h",
		`bash -c 'trap "" IO HUP TERM PIPE; echo $0 $PPID $$; exec env -i sleep 600 <&- >&- 2>&- 10>&-' $PPID && echo done`)
	kill(t, server, syscall.SIGSTOP)
	kill(t, pids[0], syscall.SIGKILL)
	kill(t, server, syscall.SIGKILL)
	awaitDeath(t, pids...)
}

func TestAnEscapedProcessEndsWithItsCommandBesideAnOlderOne(t *testing.T) {
	for name, script := range map[string]string{
		"no environment":      `exec env -i setsid -w sh -c 'echo $$; exec sleep 600'`,
		"nor standard output": `exec env -i setsid -w sh -c 'p=$$; exec 3>&1 >/dev/null 2>&1; echo $p >&3; exec sleep 600 3>&-'`,
		"nor the mark":        `exec env -i setsid -w bash -c 'exec 10>&-; echo $$; exec sleep 600'`,
		"orphaned earlier":    `echo $(env -i setsid sh -c 'echo $$; exec sleep 600 >/dev/null 2>&1' &); sleep 600`,
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, Config{}, time.Hour)
			_, older := begin(t, s, shell(`echo $(env -i setsid sleep 600 >&2 & echo $!); sleep 600`))
			p, pids := begin(t, s, shell(script))
			p.Stop(time.Hour)
			<-p.Exit()
			assertDead(t, pids...)
			if len(living(t, older...)) != 1 {
				t.Error("the older command's daemon was killed")
			}
		})
	}
}
