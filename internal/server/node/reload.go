package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// HandoverFormat is the version of what passes between two binaries in a reload: the note,
// and all that the supervisor says and is told, since it outlives its server. Gob lets a
// field be added if both binaries can do without it; any other change needs a new number.
const HandoverFormat = 1

// Predecessor describes a running server to the binary that is to replace it. Every
// HandoverFormat shares it, as JSON.
type Predecessor struct {
	HandoverFormat int
	// DataFormat is the cluster's.
	DataFormat uint32
	// These settings cannot change under running commands.
	ID, DataDir, TaskUser, ScratchDir string
	Lease                             time.Duration
	// These addresses are in use.
	HTTPAddr, RaftAddr string
	// Supervisor is set once the server has let go of it.
	Supervisor *supervisor.Link
}

// note is what a server leaves with its supervisor. Keeping the boot keeps its attempts.
type note struct {
	Boot     model.Boot
	Attempts reconciler.Handover
}

// AsPredecessor describes this node.
func (n *Node) AsPredecessor() Predecessor {
	c := &n.config
	p := Predecessor{
		HandoverFormat: HandoverFormat, ID: c.ID, DataDir: c.DataDir, TaskUser: c.defaultUser(), ScratchDir: c.Isolation.ScratchDir, Lease: c.Lease,
		HTTPAddr: c.HTTPAddr, RaftAddr: c.raftListenAddr(),
	}
	n.machine.Read(func(view fsm.View) { p.DataFormat = view.Format() })
	return p
}

func (c *Config) defaultUser() string { return c.RunnerConfig(nil).DefaultUser() }

func (c *Config) raftListenAddr() string { return cmp.Or(c.RaftAddr, c.Peers[c.ID]) }

// Rehearse reports what would keep a server with these settings from starting, or from
// replacing its Predecessor, as far as that shows without opening the data folder.
func (c *Config) Rehearse() error {
	logger := slog.New(slog.DiscardHandler)
	if p := c.Predecessor; p != nil {
		err := errors.Join(c.canFollow(p), canMove("--http-addr", p.HTTPAddr, c.HTTPAddr), canMove("--raft-addr", p.RaftAddr, c.raftListenAddr()))
		if err != nil {
			return err
		}
		// Only here, as a check by hand may be another user's, who would then own them.
		if err := c.RunnerConfig(logger).CreateFolders(); err != nil {
			return err
		}
	}
	keys, err := c.readCredentials(logger)
	return errors.Join(err, c.raftConfig(keys, logger).Check(), c.RunnerConfig(logger).Check())
}

func (c *Config) canFollow(p *Predecessor) error {
	changed := func(flag string, was, is any) error {
		if was == is {
			return nil
		}
		return fmt.Errorf("%s was %q and is %q, which takes a restart", flag, fmt.Sprint(was), fmt.Sprint(is))
	}
	switch {
	case p.HandoverFormat != HandoverFormat:
		return fmt.Errorf("the server hands over in format %d and this binary in %d, which takes a restart", p.HandoverFormat, HandoverFormat)
	case p.DataFormat > command.Format:
		return fmt.Errorf("the cluster has format %d, but this binary knows only format %d", p.DataFormat, command.Format)
	}
	// With another lease, the leader could count a shorter time than the supervisor does.
	return errors.Join(changed("--node-id", p.ID, c.ID), changed("--data-dir", p.DataDir, c.DataDir),
		changed("--task-user", p.TaskUser, c.defaultUser()), changed("--scratch-dir", p.ScratchDir, c.Isolation.ScratchDir), changed("--lease", p.Lease, c.Lease))
}

// canMove tries a listener's new address. A port that the running server holds is left out of the trial.
func canMove(flag, from, to string) error {
	if to == from || to == "" {
		return nil
	}
	_, held, _ := net.SplitHostPort(from)
	if host, port, _ := net.SplitHostPort(to); port == held {
		to = net.JoinHostPort(host, "0")
	}
	listener, err := net.Listen("tcp", to)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return listener.Close()
}

// PrepareReload brings the node to where Leave can follow. After an error it runs on as before.
// The check is of what is on disk, so it is repeated after the wait for requests under way.
func (n *Node) PrepareReload(ctx context.Context, check func() error) (err error) {
	if err := check(); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			n.executor.Release()
		}
	}()
	patience, cancel := context.WithTimeout(ctx, n.config.ShutdownTimeout)
	defer cancel()
	n.executor.AwaitRequests(patience)
	if err := cmp.Or(ctx.Err(), check()); err != nil {
		return err
	}
	return n.executor.Settle()
}

// Leave hands over leadership and closes the node, but leaves its commands running for the
// next program of this process, which must be given the Predecessor.
func (n *Node) Leave() (Predecessor, error) {
	p := n.AsPredecessor()
	n.stopServing()
	n.withdraw()
	unattended := n.runner.Detach()
	if err := n.Close(); err != nil {
		n.logger.Warn("the node did not close in good order", "error", err) // the exec closes the rest
	}
	if unattended == nil {
		return p, nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(note{Boot: n.boot, Attempts: n.executor.Handover()}); err != nil {
		return p, err
	}
	link, err := unattended.Leave(encoded.Bytes())
	if err != nil {
		n.logger.Error("the task supervisor died during the reload", "error", err)
	}
	p.Supervisor = &link
	return p, nil
}

// inherit returns what the Predecessor left, or nothing. If that cannot be used, its commands
// are killed and this is a new boot, so the cluster counts them as interrupted.
func (c *Config) inherit(logger *slog.Logger) (note, *runner.Inheritance) {
	if c.Predecessor == nil || c.Predecessor.Supervisor == nil {
		return note{}, nil
	}
	var left note
	unattended, encoded, err := supervisor.Reclaim(*c.Predecessor.Supervisor)
	if err == nil {
		// The files may have changed since the check.
		err = errors.Join(c.canFollow(c.Predecessor), gob.NewDecoder(bytes.NewReader(encoded)).Decode(&left))
		if err == nil {
			return left, &runner.Inheritance{Supervisor: unattended, Commands: left.Attempts.Work()}
		}
		unattended.Close()
	}
	logger.Error("cannot take over the running commands, so they are interrupted", "error", err)
	return note{}, nil
}
