// Package office is the only way by which commands reach the log. On the leader it opens
// each term, checks the clock, and joins commands into entries; elsewhere it forwards them.
package office

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/admin"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/raftnode"
)

// Config is what an Office is made of.
type Config struct {
	Raft    *raftnode.Node
	Machine *fsm.Machine
	Boot    model.Boot
	Clock   func() time.Time
	Logger  *slog.Logger
	// NewClusterFormat is the format of the first entry, if this node comes to write it.
	NewClusterFormat uint32
	// Unreported returns this node's results that the log does not hold yet.
	Unreported func() []command.Command
}

// Office is one node's access to the log.
type Office struct {
	Config
	// queue is unbuffered: a proposal is either still its sender's or in an entry.
	queue chan *proposal
}

// New returns an Office.
func New(config Config) *Office { return &Office{Config: config, queue: make(chan *proposal)} }

type proposal struct {
	commands []command.Encoded
	bytes    int
	done     chan struct{}
	receipt
	err error
}

// receipt is what the leader answers to a proposal.
type receipt struct {
	Index    uint64            `cbor:"1,keyasint"`
	Outcomes []command.Outcome `cbor:"2,keyasint"`
}

// Propose commits commands in one entry and applies them here. Only the leader can.
func (o *Office) Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error) {
	if err := o.checkFormat(commands); err != nil {
		return nil, err
	}
	encoded, err := encode(commands)
	if err != nil {
		return nil, err
	}
	r, err := o.commit(ctx, encoded)
	return r.Outcomes, err
}

// Sync returns once the local replica holds everything that was acknowledged before.
func (o *Office) Sync(ctx context.Context) error { return o.Raft.Sync(ctx) }

// WaitApplied returns once the local replica has reached index.
func (o *Office) WaitApplied(ctx context.Context, index uint64) error {
	return o.Raft.WaitApplied(ctx, index)
}

func encode(commands []command.Command) ([]command.Encoded, error) {
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		var err error
		if encoded[i], err = commands[i].Encode(); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func (o *Office) commit(ctx context.Context, commands []command.Encoded) (receipt, error) {
	p := &proposal{commands: commands, done: make(chan struct{})}
	for _, c := range commands {
		p.bytes += len(c)
	}
	if p.bytes > limits.EntryBytes-limits.BatchBytes {
		return receipt{}, command.Refuse(command.Invalid, "the request takes %d bytes to store; the limit is %d",
			p.bytes, limits.EntryBytes-limits.BatchBytes).Err()
	}
	leader, changed := o.Raft.Leader()
	if leader != o.Raft.ID() {
		return receipt{}, admin.ErrNotLeader
	}
	select {
	case o.queue <- p:
	case <-changed:
		return receipt{}, admin.ErrNotLeader
	case <-ctx.Done():
		return receipt{}, fmt.Errorf("%w: %w", admin.ErrNotLeader, ctx.Err())
	}
	select {
	case <-p.done:
		return p.receipt, p.err
	case <-ctx.Done():
		return receipt{}, fmt.Errorf("%w: %w", admin.ErrUnknownOutcome, ctx.Err())
	}
}

// serve writes one entry at a time, each with everything that gathered during the last.
// Load thus makes entries larger rather than more numerous, and Raft never has a queue.
func (o *Office) serve(ctx context.Context, guard *clockGuard) {
	for {
		var batch []*proposal
		select {
		case <-ctx.Done():
			return
		case first := <-o.queue:
			batch = o.gather(first)
		}
		var commands []command.Encoded
		for _, p := range batch {
			commands = append(commands, p.commands...)
		}
		r, err := receipt{}, admin.ErrNotLeader
		if !guard.stepped() || o.vouchForClock(ctx, guard) != nil {
			r, err = o.write(ctx, commands)
		}
		for _, p := range batch {
			if p.err = err; err == nil {
				p.receipt = receipt{Index: r.Index, Outcomes: r.Outcomes[:len(p.commands)]}
				r.Outcomes = r.Outcomes[len(p.commands):]
			}
			close(p.done)
		}
	}
}

func (o *Office) gather(first *proposal) []*proposal {
	batch := []*proposal{first}
	for bytes := first.bytes; bytes < limits.BatchBytes; {
		select {
		case p := <-o.queue:
			batch, bytes = append(batch, p), bytes+p.bytes
		default:
			return batch
		}
	}
	return batch
}

func (o *Office) write(ctx context.Context, commands []command.Encoded) (receipt, error) {
	entry, err := command.Join(o.Machine.NextFormat(o.NewClusterFormat), model.TimeOf(o.Clock()), commands)
	if err != nil {
		return receipt{}, err
	}
	index, result, err := o.Raft.Apply(ctx, entry)
	outcomes, _ := result.([]command.Outcome)
	switch {
	case errors.Is(err, raftnode.ErrNotLeader) || errors.Is(err, raftnode.ErrBusy):
		return receipt{}, fmt.Errorf("%w: %w", admin.ErrNotLeader, err)
	case err != nil || len(outcomes) != len(commands):
		return receipt{}, errors.Join(admin.ErrUnknownOutcome, err)
	}
	return receipt{Index: index, Outcomes: outcomes}, nil
}
