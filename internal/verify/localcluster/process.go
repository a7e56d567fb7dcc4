package localcluster

import (
	"os/exec"
	"strconv"
	"syscall"
)

// process is a child that does not outlive this process.
type process struct {
	cmd *exec.Cmd
	// ended is closed once the child has been reaped; err is then how it ended.
	ended chan struct{}
	err   error
}

// startProcess starts cmd in a process group of its own, so that Ctrl-C in a terminal
// reaches only the parent, which decides how its nodes stop.
func startProcess(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// The watcher's input ends when this process does, however that comes about. Unlike a
	// parent-death signal, this works on macOS too.
	watcher := exec.Command("/bin/sh", "-c", `read -r _; kill -9 "$1"`, "watcher", strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := watcher.StdinPipe() // held open by watcher until Wait
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	p := &process{cmd: cmd, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
		close(p.ended)
	}()
	return p, nil
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}
