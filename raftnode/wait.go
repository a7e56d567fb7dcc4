package raftnode

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// signal wakes one reader. Raising it never blocks, and repeats merge.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// broadcast wakes every waiter. Take the channel before reading the condition.
type broadcast struct {
	mu sync.Mutex
	ch chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ch == nil {
		b.ch = make(chan struct{})
	}
	return b.ch
}

func (b *broadcast) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ch != nil {
		close(b.ch)
		b.ch = nil
	}
}

// untilTickAfter returns how long it is until the node's first tick after t. Periodic work shares
// these ticks because waking up is most of what an idle node costs.
func (n *Node) untilTickAfter(t time.Time) time.Duration {
	tick := n.cfg.Timing.tick()
	return time.Until(n.opened.Add(t.Sub(n.opened).Truncate(tick) + tick))
}

// await runs a Raft call, which can block for ever, for as long as ctx and the node last.
func (n *Node) await(ctx context.Context, call func() raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- call().Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-n.ctx.Done():
		return ErrClosed
	}
}

// sharedCall lets many callers share one call that begins after each of them arrived.
type sharedCall struct {
	call func() (uint64, error)

	mu      sync.Mutex
	waiting *round
	running bool
}

type round struct {
	done  chan struct{}
	index uint64
	err   error
}

func (s *sharedCall) join(ctx context.Context) (uint64, error) {
	s.mu.Lock()
	if s.waiting == nil {
		s.waiting = &round{done: make(chan struct{})}
	}
	r := s.waiting
	if !s.running {
		s.running = true
		go s.runRounds()
	}
	s.mu.Unlock()
	select {
	case <-r.done:
		return r.index, r.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (s *sharedCall) runRounds() {
	for {
		s.mu.Lock()
		r := s.waiting
		s.waiting, s.running = nil, r != nil
		s.mu.Unlock()
		if r == nil {
			return
		}
		r.index, r.err = s.call()
		close(r.done)
	}
}
