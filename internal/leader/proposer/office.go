// Package proposer is the only way by which commands reach the log. On the leader it opens
// each term, checks the clock, and joins commands into entries; elsewhere it forwards them.
package proposer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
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
	// vouched is the last reading of the clock that the peers bore out, and nil out of office.
	vouched atomic.Pointer[reading]
	// stepped asks for the clock to be checked again.
	stepped chan struct{}
}

// New returns an Office.
func New(config Config) *Office {
	return &Office{Config: config, queue: make(chan *proposal), stepped: make(chan struct{}, 1)}
}

type proposal struct {
	commands []command.Encoded
	bytes    int
	// made is the clock when it was proposed, and doubted says that this had just stepped.
	made    reading
	doubted bool
	done    chan struct{}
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
	p := &proposal{commands: commands, made: o.readClock(), done: make(chan struct{})}
	p.doubted = o.inDoubt(p.made)
	for _, c := range commands {
		p.bytes += len(c)
	}
	if p.bytes > limits.EntryBytes-limits.BatchBytes {
		return receipt{}, command.Refuse(command.Invalid, "the request takes %d bytes to store; the limit is %d",
			p.bytes, limits.EntryBytes-limits.BatchBytes).Err()
	}
	leader, changed := o.Raft.Leader()
	if leader != o.Raft.ID() {
		return receipt{}, requests.ErrNotLeader
	}
	select {
	case o.queue <- p:
	case <-changed:
		return receipt{}, requests.ErrNotLeader
	case <-ctx.Done():
		return receipt{}, fmt.Errorf("%w: %w", requests.ErrNotLeader, ctx.Err())
	}
	select {
	case <-p.done:
		return p.receipt, p.err
	case <-ctx.Done():
		return receipt{}, fmt.Errorf("%w: %w", requests.ErrUnknownOutcome, ctx.Err())
	}
}

// serve writes one entry at a time, each with everything that gathered during the last.
// Load thus makes entries larger rather than more numerous, and Raft never has a queue.
func (o *Office) serve(ctx context.Context) {
	for {
		var batch []*proposal
		select {
		case <-ctx.Done():
			return
		case <-o.stepped:
		case first := <-o.queue:
			batch = o.gather(first)
		}
		if o.inDoubt(o.readClock()) && o.vouchForClock(ctx) == nil {
			conclude(batch, receipt{}, requests.ErrNotLeader)
			return
		}
		if batch = o.dropMistimed(batch); len(batch) == 0 {
			continue
		}
		var commands []command.Encoded
		for _, p := range batch {
			commands = append(commands, p.commands...)
		}
		r, err := o.write(ctx, commands)
		conclude(batch, r, err)
	}
}

var errClockStepped = fmt.Errorf("%w until its peers bear out its clock, which has stepped", requests.ErrNotLeader)

// dropMistimed refuses the proposals that were made on another time than the one vouched
// for, and returns the rest. Their senders plan them again.
func (o *Office) dropMistimed(batch []*proposal) (sound []*proposal) {
	var mistimed []*proposal
	for _, p := range batch {
		if p.doubted || o.inDoubt(p.made) {
			mistimed = append(mistimed, p)
		} else {
			sound = append(sound, p)
		}
	}
	conclude(mistimed, receipt{}, errClockStepped)
	return sound
}

// conclude gives each proposal its share of an entry's receipt, or the error.
func conclude(batch []*proposal, r receipt, err error) {
	for _, p := range batch {
		if p.err = err; err == nil {
			p.receipt = receipt{Index: r.Index, Outcomes: r.Outcomes[:len(p.commands)]}
			r.Outcomes = r.Outcomes[len(p.commands):]
		}
		close(p.done)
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
	entry, err := command.Join(o.Machine.NextFormat(o.NewClusterFormat), model.TimeOf(o.Now()), commands)
	if err != nil {
		return receipt{}, err
	}
	index, result, err := o.Raft.Apply(ctx, entry)
	outcomes, _ := result.([]command.Outcome)
	switch {
	case errors.Is(err, raftnode.ErrNotLeader) || errors.Is(err, raftnode.ErrBusy):
		return receipt{}, fmt.Errorf("%w: %w", requests.ErrNotLeader, err)
	case err != nil || len(outcomes) != len(commands):
		return receipt{}, errors.Join(requests.ErrUnknownOutcome, err)
	}
	return receipt{Index: index, Outcomes: outcomes}, nil
}
