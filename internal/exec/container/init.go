package container

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/lang/hosting"
)

const (
	initArgument = "__container"
	initPath     = hosting.OwnFolder + "/init"
	tetherPath   = hosting.OwnFolder + "/tether"
)

// The statuses that a shell would give.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitBySignal  = 128
)

// What the first process writes to Program.ProgressFile.
const (
	Started = "started"
	Ended   = "ended"
)

// Program is what a container's first process is told to run. It travels through the tether, so
// that neither the engine nor its client ever sees the task's environment.
type Program struct {
	// Env goes on top of the image's.
	Args, Env []string
	// Dir may be relative to the image's working folder.
	Dir    string
	Nice   int
	Linger time.Duration
	// ProgressFile tells the command's exit status from one of the engine's own.
	ProgressFile string
}

// MainIfRequested turns the process into a container's first, never to return, if it was started as that.
func MainIfRequested() {
	// Anywhere else, its signals to every process would reach far more than a container.
	if len(os.Args) != 2 || os.Args[1] != initArgument || os.Getpid() != 1 {
		return
	}
	status, err := runInit()
	if err != nil {
		fmt.Println("reprise:", err)
	}
	os.Exit(status)
}

func runInit() (status int, err error) {
	// With no writer, as when the node died during the container's start, the first read ends it.
	pipe, err := os.OpenFile(tetherPath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return exitCannotRun, err
	}
	tether := bufio.NewReader(pipe)
	var p Program
	if err := gob.NewDecoder(tether).Decode(&p); err != nil {
		return exitCannotRun, fmt.Errorf("the attempt ended before its container started: %w", err)
	}
	if err := p.note(Started); err != nil {
		return exitCannotRun, err
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	go obey(tether, stop)
	status, err = p.run(stop)
	return status, errors.Join(err, p.note(Ended))
}

func (p *Program) note(progress string) error {
	return os.WriteFile(p.ProgressFile, []byte(progress), 0o600)
}

// obey ends the container with the tether: when its first process exits, the kernel kills the rest.
func obey(tether *bufio.Reader, stop chan<- os.Signal) {
	for {
		if _, err := tether.ReadByte(); err != nil {
			os.Exit(exitBySignal + int(syscall.SIGKILL))
		}
		select {
		case stop <- syscall.SIGTERM:
		default:
		}
	}
}

// run returns the command's status, once what it leaves running has ended or had its time.
func (p *Program) run(stop <-chan os.Signal) (status int, err error) {
	first, err := p.start()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return exitNotFound, err
	} else if err != nil {
		return exitCannotRun, err
	}
	var stopping atomic.Bool
	go func() {
		<-stop
		stopping.Store(true)
		_ = syscall.Kill(-1, syscall.SIGTERM) // they may all be gone
		_ = syscall.Kill(-1, syscall.SIGCONT)
	}()
	for {
		var ending syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ending, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return status, nil
		} else if pid != first {
			continue
		}
		status = ending.ExitStatus()
		if ending.Signaled() {
			status = exitBySignal + int(ending.Signal())
		}
		if !stopping.Load() { // or they have the rest of the grace
			time.AfterFunc(p.Linger, func() { _ = syscall.Kill(-1, syscall.SIGKILL) })
		}
	}
}

func (p *Program) start() (pid int, err error) {
	// In this process, so that the program is looked for by the task's own PATH and folder.
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return 0, err
		}
	}
	if p.Dir != "" {
		if err := os.Chdir(p.Dir); err != nil {
			return 0, err
		}
	}
	command := exec.Command(p.Args[0], p.Args[1:]...)
	// One stream keeps the two in order.
	command.Stdout, command.Stderr, command.SysProcAttr = os.Stdout, os.Stdout, &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return 0, fmt.Errorf("cannot run %q in the container: %w", p.Args[0], errors.Unwrap(err))
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, p.Nice) // it may be gone, or nicer already
	return command.Process.Pid, nil
}
