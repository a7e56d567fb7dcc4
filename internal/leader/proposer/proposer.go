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

const longestPause = 10 * time.Millisecond

// Config is what a Proposer is made of.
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

// Proposer is one node's access to the log.
type Proposer struct {
	Config
	// queue is unbuffered: a proposal is either still its sender's or in an entry.
	queue chan *proposal
	// verified is the last reading of the clock that the peers bore out, and nil unless this node leads.
	verified atomic.Pointer[reading]
	// stepped asks for the clock to be checked again.
	stepped chan struct{}
	// pauseUntil is a little after the last entry's commit.
	pauseUntil time.Time
}

// New returns a Proposer.
func New(config Config) *Proposer {
	return &Proposer{Config: config, queue: make(chan *proposal), stepped: make(chan struct{}, 1)}
}

type proposal struct {
	commands []command.Encoded
	bytes    int
	// made is the clock when it was proposed, and doubted says that this had just stepped.
	made    reading
	doubted bool
	done    chan struct{}
	committed
	err error
}

// committed is what the leader answers to a proposal.
type committed struct {
	Index    uint64            `cbor:"1,keyasint"`
	Outcomes []command.Outcome `cbor:"2,keyasint"`
}

// Propose commits commands in one entry and applies them here. Only the leader can.
func (p *Proposer) Propose(ctx context.Context, commands ...command.Command) ([]command.Outcome, error) {
	if err := p.checkFormat(commands); err != nil {
		return nil, err
	}
	encoded, err := encode(commands)
	if err != nil {
		return nil, err
	}
	r, err := p.commit(ctx, encoded)
	return r.Outcomes, err
}

// Sync returns once the local replica holds everything that was acknowledged before.
func (p *Proposer) Sync(ctx context.Context) error { return p.Raft.Sync(ctx) }

// WaitApplied returns once the local replica has reached index.
func (p *Proposer) WaitApplied(ctx context.Context, index uint64) error {
	return p.Raft.WaitApplied(ctx, index)
}

func encode(commands []command.Command) ([]command.Encoded, error) {
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		var err error
		encoded[i], err = commands[i].Encode()
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func (p *Proposer) commit(ctx context.Context, commands []command.Encoded) (committed, error) {
	prop := &proposal{commands: commands, made: p.readClock(), done: make(chan struct{})}
	prop.doubted = p.inDoubt(prop.made)
	for _, c := range commands {
		prop.bytes += len(c)
	}
	if prop.bytes > limits.EntryBytes-limits.BatchBytes {
		return committed{}, command.Refuse(command.Invalid, "the request takes %d bytes to store; the limit is %d",
			prop.bytes, limits.EntryBytes-limits.BatchBytes).Err()
	}
	leader, changed := p.Raft.Leader()
	if leader != p.Raft.ID() {
		return committed{}, requests.ErrNotLeader
	}
	select {
	case p.queue <- prop:
	case <-changed:
		return committed{}, requests.ErrNotLeader
	case <-ctx.Done():
		return committed{}, fmt.Errorf("%w: %w", requests.ErrNotLeader, ctx.Err())
	}
	select {
	case <-prop.done:
		return prop.committed, prop.err
	case <-ctx.Done():
		return committed{}, fmt.Errorf("%w: %w", requests.ErrUnknownOutcome, ctx.Err())
	}
}

// serve writes one entry at a time, each with everything that gathered during the last.
// Load thus makes entries larger rather than more numerous, and Raft never has a queue.
func (p *Proposer) serve(ctx context.Context) {
	for {
		var batch []*proposal
		select {
		case <-ctx.Done():
			return
		case <-p.stepped:
		case first := <-p.queue:
			batch = p.gather(first)
		}
		if p.inDoubt(p.readClock()) && p.verifyClock(ctx) == nil {
			conclude(batch, committed{}, requests.ErrNotLeader)
			return
		}
		batch = p.dropMistimed(batch)
		if len(batch) == 0 {
			continue
		}
		var commands []command.Encoded
		for _, prop := range batch {
			commands = append(commands, prop.commands...)
		}
		r, err := p.write(ctx, commands)
		conclude(batch, r, err)
	}
}

var errClockStepped = fmt.Errorf("%w until its peers bear out its clock, which has stepped", requests.ErrNotLeader)

// dropMistimed refuses the proposals that were made on another time than the verified one,
// and returns the rest. Their senders plan them again.
func (p *Proposer) dropMistimed(batch []*proposal) (sound []*proposal) {
	var mistimed []*proposal
	for _, prop := range batch {
		if prop.doubted || p.inDoubt(prop.made) {
			mistimed = append(mistimed, prop)
		} else {
			sound = append(sound, prop)
		}
	}
	conclude(mistimed, committed{}, errClockStepped)
	return sound
}

// conclude gives each proposal its share of an entry's committed, or the error.
func conclude(batch []*proposal, r committed, err error) {
	for _, prop := range batch {
		prop.err = err
		if err == nil {
			prop.committed = committed{Index: r.Index, Outcomes: r.Outcomes[:len(prop.commands)]}
			r.Outcomes = r.Outcomes[len(prop.commands):]
		}
		close(prop.done)
	}
}

func (p *Proposer) gather(first *proposal) []*proposal {
	// Those whom the last entry has answered come back at once. On a slow network it pays to wait for them.
	if wait := time.Until(p.pauseUntil); wait > time.Millisecond {
		time.Sleep(wait)
	}
	batch := []*proposal{first}
	for bytes := first.bytes; bytes < limits.BatchBytes; {
		select {
		case prop := <-p.queue:
			batch, bytes = append(batch, prop), bytes+prop.bytes
		default:
			return batch
		}
	}
	return batch
}

func (p *Proposer) write(ctx context.Context, commands []command.Encoded) (committed, error) {
	entry, err := command.Join(p.Machine.NextFormat(p.NewClusterFormat), model.TimeOf(p.Now()), commands)
	if err != nil {
		return committed{}, err
	}
	began := time.Now()
	index, result, err := p.Raft.Apply(ctx, entry)
	p.pauseUntil = time.Now().Add(min(time.Since(began)/50, longestPause))
	outcomes, _ := result.([]command.Outcome)
	switch {
	case errors.Is(err, raftnode.ErrNotLeader) || errors.Is(err, raftnode.ErrBusy):
		return committed{}, fmt.Errorf("%w: %w", requests.ErrNotLeader, err)
	case err != nil || len(outcomes) != len(commands):
		return committed{}, errors.Join(requests.ErrUnknownOutcome, err)
	}
	return committed{Index: index, Outcomes: outcomes}, nil
}
