package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
)

// Node is one server or agent, running or not. Its methods are safe for concurrent use.
type Node struct {
	// ID is n1, n2 and so on.
	ID string
	// URL is the API, which listens on HTTPAddr. RaftAddr is the node-to-node port.
	URL, HTTPAddr, RaftAddr string
	// Dir is the process's working folder. It holds DataDir and LogFile, which gathers
	// the output of every start.
	Dir, DataDir, LogFile string
	// Binary, Flags and Env may be changed while the node is down. Flags follow the
	// node's id, data folder and addresses, and Env is added to this process's own.
	Binary     string
	Flags, Env []string

	// agent marks one that has no ports, and whose client is the whole cluster's.
	agent  bool
	client *client.Client

	mu      sync.Mutex
	process *process
	frozen  bool
	// dismissed tells a process that was told to end from one that crashed.
	dismissed bool
	closed    bool
}

// Start starts the node's process, on the same ports and data as before. It does not wait.
func (n *Node) Start() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return fmt.Errorf("start %s: the cluster is closed", n.ID)
	}
	if n.process.running() {
		return fmt.Errorf("start %s: it is running", n.ID)
	}
	log, err := os.OpenFile(n.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// The supervisor inherits the lock with its standard error, so it lasts until both have ended.
	if err := syscall.Flock(int(log.Fd()), syscall.LOCK_SH); err != nil {
		return err
	}
	arguments := []string{"server", "--http-addr", n.HTTPAddr, "--raft-addr", n.RaftAddr}
	if n.agent {
		arguments = []string{"agent"}
	}
	cmd := exec.Command(n.Binary, slices.Concat(arguments, []string{"--node-id", n.ID, "--data-dir", n.DataDir}, n.Flags)...)
	// Settings meant for the user's own cluster must not reach this one.
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REPRISE_") })
	cmd.Env = slices.Concat(inherited, n.Env)
	cmd.Dir, cmd.Stdout, cmd.Stderr = n.Dir, log, log
	started, err := startProcess(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", n.ID, err)
	}
	n.process, n.frozen, n.dismissed = started, false, false
	return nil
}

func (n *Node) current() *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process
}

// Running reports whether the node has a process, frozen or not.
func (n *Node) Running() bool { return n.current().running() }

// answering reports whether the node is running and not frozen.
func (n *Node) answering() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process.running() && !n.frozen
}

// expected reports whether the node ought to answer.
func (n *Node) expected() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process != nil && !n.frozen && !n.dismissed
}

func (n *Node) leads(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The stale read is answered at once by a node that is cut off.
	for _, api := range []*client.Client{n.client.Stale(), n.client} {
		if cluster, err := api.Cluster(ctx); err != nil || cluster.Leader != n.ID {
			return false
		}
	}
	return true
}

// PID returns the id of the node's process, or zero if it has none.
func (n *Node) PID() int {
	if p := n.current(); p.running() {
		return p.cmd.Process.Pid
	}
	return 0
}

// Exited returns a channel that is closed once the node's present process has ended.
func (n *Node) Exited() <-chan struct{} {
	if p := n.current(); p != nil {
		return p.ended
	}
	down := make(chan struct{})
	close(down)
	return down
}

// Signal sends a signal to the node's process, and to none of its tasks. It does not wait.
func (n *Node) Signal(signal syscall.Signal) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.process == nil {
		return fmt.Errorf("signal %s: %w", n.ID, os.ErrProcessDone)
	}
	if err := n.process.cmd.Process.Signal(signal); err != nil {
		return fmt.Errorf("signal %s: %w", n.ID, err)
	}
	switch signal {
	case syscall.SIGSTOP, syscall.SIGCONT:
		n.frozen = signal == syscall.SIGSTOP
	case syscall.SIGKILL, syscall.SIGTERM:
		n.dismissed = true
	}
	return nil
}

// Freeze stops the process with SIGSTOP.
func (n *Node) Freeze() error { return n.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (n *Node) Thaw() error { return n.Signal(syscall.SIGCONT) }

// Kill sends SIGKILL, if the node is running, and waits until the process is gone.
func (n *Node) Kill() {
	exited := n.Exited()
	_ = n.Signal(syscall.SIGKILL) // it fails only for a node that is down
	<-exited
}

// awaitSupervisor waits for that of a killed node, which may yet write to the data folder.
func (n *Node) awaitSupervisor() {
	ctx, cancel := context.WithTimeout(context.Background(), supervisorWait)
	defer cancel()
	lock := flock.New(n.LogFile, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	_, _ = lock.TryLockContext(ctx, pollInterval) // a node that never started has no log, and a frozen supervisor writes nothing
}

// Stop sends SIGTERM, if the node is running, and waits until the process is gone. It is
// an error if the process exits with a failure, or if ctx ends first, which kills it.
func (n *Node) Stop(ctx context.Context) error {
	p := n.current()
	if !p.running() {
		return nil
	}
	if err := errors.Join(n.Signal(syscall.SIGTERM), n.Thaw()); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.ended:
		if p.err != nil {
			return fmt.Errorf("stop %s: %w\n%s", n.ID, p.err, n.LogTail())
		}
		return nil
	case <-ctx.Done():
		n.Kill()
		return fmt.Errorf("stop %s: %w", n.ID, ctx.Err())
	}
}

// Client returns a client that talks to this node alone.
func (n *Node) Client() *client.Client { return n.client }

// WaitReady waits until the node has a leader and has caught up. It fails at once if the
// process ends.
func (n *Node) WaitReady(ctx context.Context) error {
	for {
		if !n.Running() {
			return fmt.Errorf("%s is not running; its log ends:\n%s", n.ID, n.LogTail())
		}
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		err := n.ready(probe)
		cancel()
		if err == nil {
			return nil
		}
		if sleep.For(ctx, pollInterval) != nil {
			return fmt.Errorf("%s is not ready: %w; its log ends:\n%s", n.ID, ctx.Err(), n.LogTail())
		}
	}
}

func (n *Node) ready(ctx context.Context) error {
	if !n.agent {
		return n.client.Ready(ctx)
	}
	cluster, err := n.client.Cluster(ctx)
	if err == nil && !slices.ContainsFunc(cluster.Nodes, func(node client.Node) bool { return node.ID == n.ID && node.Leased && node.Reachable }) {
		return errors.New("it has no lease")
	}
	return err
}

// LogTail returns the last lines of the node's log, for a message.
func (n *Node) LogTail() string {
	const linesShown = 20
	log, err := os.ReadFile(n.LogFile)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-linesShown):], "\n")
}
