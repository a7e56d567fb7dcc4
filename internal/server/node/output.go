package node

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/model"
)

// CopyOutput copies an attempt's output from a node, or from the archive if node is empty.
func (c cluster) CopyOutput(ctx context.Context, w io.Writer, node string, token model.FencingToken, offset int64, follow bool) error {
	if node == c.config.ID {
		return c.copyOwnOutput(ctx, w, token, offset, follow)
	}
	if c.isAgent(node) {
		return c.copyAgentOutput(ctx, w, node, token, offset, follow)
	}
	return c.runner.Outputs().CopyFrom(ctx, w, node, uint64(token), offset, follow)
}

func (n *Node) isAgent(id string) (yes bool) {
	n.machine.Read(func(view fsm.View) { yes = view.Node(id) != nil && view.Node(id).Agent != nil })
	return yes
}

// copyAgentOutput reads what an agent has sent so far, from whichever server has the most.
func (c cluster) copyAgentOutput(ctx context.Context, w io.Writer, agent string, token model.FencingToken, offset int64, follow bool) error {
	for {
		open := c.isOpen(agent, token)
		if place, _ := c.runner.Outputs().FindCopy(ctx, c.config.ID, uint64(token), -1); place.Length > offset {
			counted := &countingWriter{Writer: w}
			if err := c.CopyOutput(ctx, counted, place.Node, token, offset, false); err != nil {
				return err
			}
			offset = max(offset+int64(counted.bytes), place.Length)
		}
		if !follow || !open {
			return nil
		}
		if err := sleep.For(ctx, agentOutputPoll); err != nil {
			return err
		}
	}
}

// isOpen reports whether an attempt is running on a node, or may be about to.
func (n *Node) isOpen(id string, token model.FencingToken) (open bool) {
	n.machine.Read(func(view fsm.View) {
		if node := view.Node(id); node != nil {
			_, open = node.Attempts[token]
		}
		open = open || token > view.LastToken()
	})
	return open
}

// copyOwnOutput also covers the moment between an attempt's commit and its start, in
// which the store does not know it yet and a follower would be told that it had ended.
func (n *Node) copyOwnOutput(ctx context.Context, w io.Writer, token model.FencingToken, offset int64, follow bool) error {
	counted := &countingWriter{Writer: w}
	for {
		changed := n.machine.Changed()
		open := n.isOpen(n.config.ID, token)
		err := n.runner.Outputs().Copy(ctx, counted, uint64(token), offset, follow)
		if err != nil || !follow || !open || counted.bytes > 0 {
			return err
		}
		if !sleep.AtMost(ctx, startPoll, changed) {
			return ctx.Err()
		}
	}
}

const (
	startPoll       = 20 * time.Millisecond
	agentOutputPoll = 500 * time.Millisecond
)

type countingWriter struct {
	io.Writer
	bytes int
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.Writer.Write(p)
}

func (n *Node) serveOutput(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	token, badToken := strconv.ParseUint(query.Get("token"), 10, 64)
	offset, badOffset := strconv.ParseInt(query.Get("offset"), 10, 64)
	if err := errors.Join(badToken, badOffset); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if n.copyOwnOutput(r.Context(), flushingWriter{w}, model.FencingToken(token), offset, query.Get("follow") == "true") != nil {
		panic(http.ErrAbortHandler) // a clean end would pass for the end of the output
	}
}

type flushingWriter struct{ http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p)
	return n, errors.Join(err, http.NewResponseController(f.ResponseWriter).Flush())
}
