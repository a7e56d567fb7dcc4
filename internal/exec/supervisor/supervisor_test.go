package supervisor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const patience = 60 * time.Second

func TestMain(m *testing.M) {
	MainIfRequested()
	if dir := os.Getenv("TEST_SERVER_DIR"); dir != "" {
		actAsServer(dir, os.Args[1], os.Args[2])
	}
	os.Exit(m.Run())
}

// actAsServer runs a script, relays its output, and renews its lease until it is killed.
func actAsServer(dir, lease, script string) {
	s, err := New(Config{Dir: dir}, slog.Default())
	if err != nil {
		panic(err)
	}
	term, _ := time.ParseDuration(lease)
	s.ExtendLease(in(term))
	s.Start(shell(script), func(text []byte) { os.Stdout.Write(text) })
	for range time.Tick(20 * time.Millisecond) {
		s.ExtendLease(in(term))
	}
}

func in(d time.Duration) Deadline { return DeadlineAt(time.Now().Add(d)) }

func shell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

func open(t testing.TB, config Config, lease time.Duration) *Supervisor {
	t.Helper()
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	s, err := New(config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	s.ExtendLease(in(lease))
	return s
}

func run(s *Supervisor, command Command) (Exit, string) {
	var output []byte
	exit := <-s.Start(command, func(text []byte) { output = append(output, text...) }).Exit()
	return exit, string(output)
}

// begin starts a command and returns the process IDs on its first line.
func begin(t *testing.T, s *Supervisor, command Command) (*Process, []int) {
	t.Helper()
	lines := make(chan string, 100)
	p := s.Start(command, func(text []byte) { lines <- string(text) })
	select {
	case line := <-lines:
		return p, parsePIDs(t, line)
	case <-time.After(patience):
		t.Fatal("the command printed nothing")
		return nil, nil
	}
}

func parsePIDs(t *testing.T, line string) (pids []int) {
	t.Helper()
	for field := range strings.FieldsSeq(line) {
		pid, err := strconv.Atoi(field)
		if err != nil {
			t.Fatalf("output %q", line)
		}
		pids = append(pids, pid)
	}
	if len(pids) == 0 {
		t.Fatal("no process IDs were printed")
	}
	return pids
}

func living(t *testing.T, pids ...int) (alive []int) {
	t.Helper()
	table, err := processTable()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range table {
		for _, pid := range pids {
			if p.pid == pid && !p.zombie {
				alive = append(alive, pid)
			}
		}
	}
	return alive
}

func assertDead(t *testing.T, pids ...int) {
	t.Helper()
	if alive := living(t, pids...); len(alive) > 0 {
		t.Errorf("%v of %v are alive", alive, pids)
	}
}

func awaitDeath(t *testing.T, pids ...int) {
	t.Helper()
	for start := time.Now(); len(living(t, pids...)) > 0 && time.Since(start) < patience; {
		time.Sleep(5 * time.Millisecond)
	}
	assertDead(t, pids...)
}

func kill(t *testing.T, pid int, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		t.Fatal(err)
	}
}

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can do this")
	}
}

// family prints the supervisor, the shell and a child, and waits.
const family = `sleep 600 & echo $PPID $$ $!; wait`

// startServer runs a script under a server in another process.
func startServer(t *testing.T, dir, lease, script string) (server int, pids []int) {
	t.Helper()
	process := exec.Command(os.Args[0], lease, script)
	process.Env = append(os.Environ(), "TEST_SERVER_DIR="+dir)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := process.StdoutPipe()
	if err := errors.Join(err, process.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
		awaitDeath(t, pids...)
	})
	return process.Process.Pid, parsePIDs(t, line)
}

func TestExitCodesAndOutputAreTrueUnderLoad(t *testing.T) {
	s := open(t, Config{}, time.Hour)
	var all sync.WaitGroup
	for i := range 1000 {
		all.Go(func() {
			exit, output := run(s, shell(fmt.Sprintf("echo %d; (true &); echo e >&2; exit %d", i, i%200)))
			if exit.Ending != Exited || exit.Status.ExitStatus() != i%200 || output != fmt.Sprintf("%d\ne\n", i) {
				t.Errorf("command %d: %+v, %q", i, exit, output)
			}
		})
	}
	all.Wait()
}

func TestAnExitCountsTheCommandsThatWaitToStart(t *testing.T) {
	s := open(t, Config{}, time.Hour)
	var crowd []*Process
	for range 200 {
		crowd = append(crowd, s.Start(shell("true"), func([]byte) {}))
	}
	longest := 0
	for _, p := range crowd {
		longest = max(longest, (<-p.Exit()).Backlog)
	}
	if alone, _ := run(s, shell("true")); longest == 0 || alone.Backlog != 0 {
		t.Errorf("the backlog is at most %d in a crowd, and %d after it", longest, alone.Backlog)
	}
}

func TestLongOutputArrivesWhole(t *testing.T) {
	if _, output := run(open(t, Config{}, time.Hour), shell("head -c 5000000 /dev/zero")); len(output) != 5000000 {
		t.Errorf("got %d bytes", len(output))
	}
}

func TestMissingProgram(t *testing.T) {
	exit, _ := run(open(t, Config{}, time.Hour), Command{Path: "/no/such/program"})
	if exit != (Exit{Ending: CannotStart, NeverRan: true, Errno: syscall.ENOENT}) {
		t.Errorf("got %+v", exit)
	}
}

func TestNothingOutlivesItsCommand(t *testing.T) {
	// Each prints a process ID once that process has made its escape.
	for name, script := range map[string]string{
		"background":   `sleep 600 & echo $!`,
		"setsid":       `echo $(setsid sh -c 'sleep 600 >&2 & echo $$ $!; exec >&2; wait' &)`,
		"setsid, bare": `echo $(env -i setsid sh -c 'sleep 600 >&2 & echo $$ $!; exec >&2; wait' &)`,
	} {
		t.Run(name, func(t *testing.T) {
			if name != "background" {
				needLinux(t)
			}
			p, pids := begin(t, open(t, Config{}, time.Hour), shell(script))
			<-p.Exit()
			for _, pid := range pids {
				if syscall.Kill(pid, 0) == nil {
					t.Errorf("process %d is alive or a zombie", pid)
				}
			}
		})
	}
}

func TestARunningCommandKeepsItsDaemons(t *testing.T) {
	needLinux(t)
	s := open(t, Config{}, time.Hour)
	p, pids := begin(t, s, shell(`echo $(setsid sleep 600 >&2 & echo $!) $(env -i setsid sleep 600 >&2 & echo $!); sleep 600`))
	run(s, shell("true"))
	if alive := living(t, pids...); len(alive) != 2 {
		t.Errorf("another command's end left only %v of %v", alive, pids)
	}
	p.Stop(0)
	<-p.Exit()
	assertDead(t, pids...)
}

func TestChildrenKeepTheirGraceWhenTheShellDies(t *testing.T) {
	note := filepath.Join(t.TempDir(), "note")
	p, _ := begin(t, open(t, Config{}, time.Hour), shell(
		`sh -c 'trap "sleep 0.2; echo tidy > `+note+`; exit" TERM; echo $$; while :; do sleep 0.05; done'; true`))
	p.Stop(time.Hour)
	if exit := <-p.Exit(); exit.Ending != Stopped || exit.Status.Signal() != syscall.SIGTERM {
		t.Errorf("got %+v", exit)
	}
	if _, err := os.Stat(note); err != nil {
		t.Errorf("the child could not tidy up: %v", err)
	}
}

func TestKillFollowsTerm(t *testing.T) {
	p, pids := begin(t, open(t, Config{}, time.Hour), shell(`trap "" TERM; `+family))
	p.Stop(50 * time.Millisecond)
	if exit := <-p.Exit(); exit.Ending != Stopped || exit.Status.Signal() != syscall.SIGKILL {
		t.Errorf("got %+v", exit)
	}
	assertDead(t, pids[1:]...)
}

func TestLease(t *testing.T) {
	t.Parallel()
	s := open(t, Config{}, 3*time.Second)
	lasting := shell(family)
	lasting.OutlivesLease = true
	_, spared := begin(t, s, lasting)
	p, doomed := begin(t, s, shell(family))
	if exit := <-p.Exit(); exit.Ending != LeaseOver || exit.NeverRan {
		t.Errorf("got %+v", exit)
	}
	assertDead(t, doomed[1:]...)
	if exit, _ := run(s, lasting); exit != (Exit{Ending: LeaseOver, NeverRan: true}) {
		t.Errorf("a start after the lease gave %+v", exit)
	}
	if len(living(t, spared...)) != 3 {
		t.Error("a command that may outlive the lease was killed")
	}
	s.Close()
	assertDead(t, spared...)
}

func TestAFrozenServerCannotStretchItsLease(t *testing.T) {
	t.Parallel()
	// The flood fills the pipe to the server, which must not hold up the killing.
	server, pids := startServer(t, t.TempDir(), "3s", `sleep 600 & echo $PPID $$ $!; yes`)
	kill(t, -server, syscall.SIGSTOP)
	awaitDeath(t, pids[1:]...)
}

func TestAKilledServerLeavesNothing(t *testing.T) {
	server, pids := startServer(t, t.TempDir(), "1h", `trap "" TERM; `+family)
	kill(t, -server, syscall.SIGKILL)
	awaitDeath(t, pids...)
}

func TestANewSupervisorWaitsForTheOld(t *testing.T) {
	dir := t.TempDir()
	server, pids := startServer(t, dir, "1h", family)
	time.AfterFunc(100*time.Millisecond, func() { _ = syscall.Kill(server, syscall.SIGKILL) })
	open(t, Config{Dir: dir}, time.Hour)
	assertDead(t, pids[1:]...)
}

func TestANewSupervisorKillsWhatAKilledOneLeft(t *testing.T) {
	needLinux(t)
	dir := t.TempDir()
	server, pids := startServer(t, dir, "1h", `echo $PPID $(setsid sh -c 'env -i sleep 600 >&2 & echo $$ $!; exec >&2; wait' &); sleep 600`)
	kill(t, server, syscall.SIGSTOP)
	kill(t, pids[0], syscall.SIGKILL)
	kill(t, server, syscall.SIGKILL)
	awaitDeath(t, server, pids[0])
	if len(living(t, pids[1:]...)) != 2 {
		t.Fatal("nothing was left to clean up")
	}
	open(t, Config{Dir: dir}, time.Hour)
	assertDead(t, pids...)
}

func TestAReusedProcessIDIsSpared(t *testing.T) {
	old := identity{LastAlive: processClock() - 1}
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	old.Session = int64(bystander.Process.Pid)
	if err := old.killLeftovers(); err != nil || len(living(t, bystander.Process.Pid)) != 1 {
		t.Errorf("a session that began after the supervisor's death was killed: %v", err)
	}
	old.LastAlive = processClock()
	if err := old.killLeftovers(); err != nil {
		t.Error(err)
	}
	assertDead(t, bystander.Process.Pid)
	_ = bystander.Process.Kill()
	_ = bystander.Wait()
}

func TestACopiedFolderSparesTheOriginal(t *testing.T) {
	original, duplicate := t.TempDir(), t.TempDir()
	_, pids := begin(t, open(t, Config{Dir: original}, time.Hour), shell(family))
	if err := os.CopyFS(duplicate, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	open(t, Config{Dir: duplicate}, time.Hour)
	if alive := living(t, pids...); len(alive) != 3 {
		t.Errorf("only %v of %v are alive", alive, pids)
	}
}

func TestADeadSupervisorIsReplaced(t *testing.T) {
	s := open(t, Config{}, time.Hour)
	p, pids := begin(t, s, shell(`env -i `+family))
	kill(t, pids[0], syscall.SIGKILL)
	if exit := <-p.Exit(); exit != (Exit{Ending: Lost}) {
		t.Errorf("got %+v", exit)
	}
	assertDead(t, pids...)
	if exit, output := run(s, shell("echo again")); exit.Ending != Exited || output != "again\n" {
		t.Errorf("afterwards: %+v, %q", exit, output)
	}
}

func TestNiceness(t *testing.T) {
	command := shell(`until [ $(ps -o nice= -p $$) = 19 ]; do sleep 0.01; done; echo $(ps -o nice= -p $PPID)`)
	command.Nice = 19
	p, pids := begin(t, open(t, Config{}, time.Hour), command)
	<-p.Exit()
	if pids[0] == 19 {
		t.Error("the supervisor lowered its own priority")
	}
}

func BenchmarkStart(b *testing.B) {
	command := shell("true")
	s := open(b, Config{}, time.Hour)
	for name, start := range map[string]func() error{
		"supervised": func() error {
			if exit, _ := run(s, command); exit != (Exit{}) {
				return fmt.Errorf("%+v", exit)
			}
			return nil
		},
		"bare": func() error {
			pid, err := syscall.ForkExec(command.Path, command.Args, &syscall.ProcAttr{Env: command.Env})
			if err == nil {
				_, err = syscall.Wait4(pid, nil, 0, nil)
			}
			return err
		},
		"os/exec with output": func() error {
			return (&exec.Cmd{Path: command.Path, Args: command.Args, Env: command.Env, Stdout: io.Discard}).Run()
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := start(); err != nil {
						b.Error(err)
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "starts/s")
		})
	}
}
