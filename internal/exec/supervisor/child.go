package supervisor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// child is the server's end of one supervisor process.
type child struct {
	process  *os.Process
	requests *os.File
	events   *os.File
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	hello    greeting
	// inherited says that an earlier server started it, and retired that it was told to go for that reason.
	inherited, retired bool
}

func newChild(process *os.Process, requests, events *os.File) *child {
	return &child{process: process, requests: requests, events: events, encoder: gob.NewEncoder(requests), decoder: gob.NewDecoder(events)}
}

// launch starts a supervisor process and waits until it is ready.
func launch(config Config) (*child, error) {
	if !mainWasOffered.Load() {
		// The new process would run this program from the top, and launch another.
		return nil, errors.New("supervisor.MainIfRequested must be called first in main or TestMain")
	}
	c, err := spawn()
	if err != nil {
		return nil, fmt.Errorf("start the task supervisor: %w", err)
	}
	err = c.encoder.Encode(config)
	if err == nil {
		err = c.decoder.Decode(&c.hello)
	}
	if err == nil && c.hello.Error != "" {
		err = errors.New(c.hello.Error)
	}
	if err != nil {
		c.discard()
		return nil, fmt.Errorf("start the task supervisor: %w", err)
	}
	return c, nil
}

func spawn() (*child, error) {
	path, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	events, theirEvents, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer theirEvents.Close()
	process := &exec.Cmd{
		Path:        path,
		Args:        []string{os.Args[0], modeArgument},
		Stderr:      os.Stderr,
		ExtraFiles:  []*os.File{theirRequests, theirEvents},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		requests.Close()
		events.Close()
		return nil, err
	}
	return newChild(process.Process, requests, events), nil
}

// discard ends a supervisor that will not be used, and waits for it.
func (c *child) discard() {
	c.requests.Close()
	c.events.Close()
	_, _ = c.process.Wait() // the caller's reason says more than its exit status
}

// cleanUp cleans up after a supervisor whose events have ended.
func (c *child) cleanUp() error {
	c.events.Close()
	c.requests.Close()
	// Until the supervisor is reaped its session's number cannot be reused, so
	// everything in that session is certainly its own.
	c.hello.Identity.LastAlive = processClock()
	leftovers := c.hello.Identity.killLeftovers()
	state, err := c.process.Wait()
	if err == nil && !state.Success() {
		err = &exec.ExitError{ProcessState: state}
	}
	return errors.Join(leftovers, err)
}
