package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
)

// retryPause separates tries at something that normally takes a few milliseconds to come right.
const retryPause = 5 * time.Millisecond

// Apply commits an entry and returns what the local state machine made of it. Only the leader can.
// The entry must not be modified afterwards. During a handover Apply waits to see how that ends.
//
// After [ErrNotLeader] or [ErrBusy] nothing was written. After [ErrUnknownOutcome] the entry may yet be applied.
func (n *Node) Apply(ctx context.Context, entry []byte) (index uint64, result any, err error) {
	if len(entry) == 0 || len(entry) > limits.EntryBytes {
		return 0, nil, fmt.Errorf("a log entry must have 1 to %d bytes, not %d", limits.EntryBytes, len(entry))
	}
	return n.propose(ctx, entry)
}

func (n *Node) propose(ctx context.Context, entry []byte) (uint64, any, error) {
	lead := n.leading()
	if lead == nil {
		return 0, nil, ErrNotLeader
	}
	for ; ; sleep.AtMost(lead.ctx, retryPause, ctx.Done()) {
		index, result, err := n.proposeOnce(ctx, lead, entry)
		if !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
			return index, result, err
		}
	}
}

func (n *Node) proposeOnce(ctx context.Context, lead *leadership, entry []byte) (uint64, any, error) {
	switch {
	case lead.ctx.Err() != nil:
		return 0, nil, ErrNotLeader
	case ctx.Err() != nil:
		return 0, nil, fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
	select {
	case n.proposals <- struct{}{}:
	case <-lead.ctx.Done():
		return 0, nil, ErrNotLeader
	case <-ctx.Done():
		return 0, nil, fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	}
	var future raft.ApplyFuture
	err := n.await(ctx, func() raft.Future {
		defer func() { <-n.proposals }() // held until Raft answers, even if the caller has left
		future = n.raft.Apply(entry, 0)
		n.noteRefusal(future.Error())
		return future
	})
	if errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return 0, nil, err
	}
	if err != nil {
		return 0, nil, classify(err)
	}
	answer, _ := future.Response().(outcome)
	if answer.err != nil {
		return 0, nil, classify(answer.err)
	}
	return future.Index(), answer.result, nil
}

// classify sorts the failures of a write into those that certainly wrote nothing and the rest.
func classify(err error) error {
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return ErrNotLeader
	}
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
}

// Applied returns the index of the last entry that the local state machine has been brought up to.
func (n *Node) Applied() uint64 { return n.machine.applied.Load() }

// WaitApplied waits until [Node.Applied] reaches an index that Apply, Applied or a Term gave on any node.
func (n *Node) WaitApplied(ctx context.Context, index uint64) error {
	for {
		advanced := n.machine.advanced.next()
		if n.Applied() >= index {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		case <-n.ctx.Done():
			return ErrClosed
		}
	}
}

// Sync returns once the local state machine holds everything that was acknowledged before the call.
// It works on any node, and waits through an election until ctx ends. Concurrent calls share one log entry.
func (n *Node) Sync(ctx context.Context) error {
	cause := errNoLeader
	for {
		_, changed := n.Leader()
		index, err := n.readIndexes.join(ctx)
		if err == nil {
			return n.WaitApplied(ctx, index)
		}
		if n.ctx.Err() != nil {
			return ErrClosed
		}
		if ctx.Err() == nil {
			cause = err
		}
		if !sleep.AtMost(ctx, n.cfg.Timing.tick(), changed) {
			return fmt.Errorf("no quorum confirmed the read (%s): %w", cause.Error(), ctx.Err())
		}
	}
}

var errNoLeader = errors.New("no leader answered")

// commitBarrier writes an empty entry. Raft's own check of leadership counts non-voters and old answers.
func (n *Node) commitBarrier() (uint64, error) {
	index, _, err := n.propose(n.ctx, nil)
	return index, err
}

func (n *Node) fetchReadIndex() (uint64, error) {
	leader, changed := n.Leader()
	if leader == "" {
		return 0, errNoLeader
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timing.diskSlow())
	defer cancel()
	go func() {
		select {
		case <-changed:
			cancel()
		case <-ctx.Done():
		}
	}()
	if leader == n.cfg.ID {
		return n.localBarriers.join(ctx)
	}
	body, err := n.request(ctx, leader, barrierPath)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(string(body), 10, 64)
}

func (n *Node) serveBarrier(w http.ResponseWriter, r *http.Request) {
	index, err := n.localBarriers.join(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, strconv.FormatUint(index, 10))
}
