package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/model"
)

// The values of sourceHeader, which says what the body of a log is.
const (
	sourceHeader = "Reprise-Log-Source"

	sourceNode    = "node"    // the output itself
	sourceTail    = "tail"    // a notice and the replicated tail
	sourcePending = "pending" // nothing: the attempt, or its node, may still come
	sourceNone    = "none"    // nothing: no process ran
)

// logWait is how long a request that follows a log waits for the attempt to begin, and
// then for its first bytes, before it sends the headers.
const logWait = 5 * time.Second

// logRetryPause paces a follower, which asks again at once, while the node is out of reach.
const logRetryPause = 250 * time.Millisecond

type logsInput struct {
	TaskPath
	Attempt int   `query:"attempt" minimum:"0" doc:"Counts from 1. The default is the latest."`
	Offset  int64 `query:"offset" minimum:"0" doc:"The bytes to pass over."`
	Follow  bool  `query:"follow" doc:"Go on until the attempt ends."`
}

func (s *Server) addLogs() {
	add(s, operation{
		id: "get-logs", route: "GET /v1/runs/{id}/tasks/{task}/logs", role: roleViewer, produces: "text/plain",
		summary: "Read or follow the output of an attempt",
	}, s.logs)
}

func (s *Server) logs(ctx context.Context, in *logsInput) (*huma.StreamResponse, error) {
	var attempt model.Attempt
	var pending bool
	var err error
	wait := time.Duration(0)
	if in.Follow {
		wait = logWait
	}
	s.watch(ctx, wait, func() bool {
		s.machine.Read(func(v fsm.View) { attempt, pending, err = findAttempt(v, in) })
		return !pending
	})
	if err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the output back
		w.Header().Set("Reprise-Attempt", strconv.Itoa(int(attempt.Number)))
		switch {
		case pending:
			w.Header().Set(sourceHeader, sourcePending)
		case attempt.Node == "":
			w.Header().Set(sourceHeader, sourceNone)
		default:
			w.Header().Set("Reprise-Node", attempt.Node)
			s.copyLog(r.Context(), w, attempt, in)
		}
	}}, nil
}

// findAttempt returns the attempt that was asked for, or else whether it may still come.
func findAttempt(v fsm.View, in *logsInput) (attempt model.Attempt, pending bool, err error) {
	run, err := findRun(v, in.ID)
	if err != nil {
		return attempt, false, err
	}
	i, ok := run.Revision.Find(in.Task)
	if !ok {
		return attempt, false, refuse(http.StatusNotFound, "run %s has no task %.200q", run.ID, in.Task)
	}
	task := &run.Tasks[i]
	if in.Attempt == 0 {
		if last := task.Last(); last != nil {
			return *last, false, nil
		}
		return attempt, task.State != model.TaskSkipped && !run.State.Ended(), nil
	}
	at := slices.IndexFunc(task.Attempts, func(a model.Attempt) bool { return int(a.Number) == in.Attempt })
	if at < 0 {
		return attempt, false, refuse(http.StatusNotFound, "task %s has no attempt %d on record; it has had %d", in.Task, in.Attempt, task.Tried)
	}
	return task.Attempts[at], false, nil
}

func (s *Server) copyLog(ctx context.Context, w http.ResponseWriter, attempt model.Attempt, in *logsInput) {
	ctx, cancel := s.untilClose(ctx)
	defer cancel()
	w.Header().Set(sourceHeader, sourceNode)
	out := &flushingWriter{w: w}
	follow := in.Follow && attempt.EndedAt == 0

	// A node that is down or frozen must be known before the headers go out. A live attempt
	// may rightly be silent, so its node is first asked for nothing.
	offset := in.Offset
	if follow {
		offset = math.MaxInt64
	}
	first, giveUp := context.WithCancel(ctx)
	defer giveUp()
	out.silence = time.AfterFunc(logWait, giveUp)
	err := s.cluster.CopyOutput(first, out, attempt.Node, attempt.Token, offset, false)
	out.silence.Stop()

	switch {
	case out.written > 0 || ctx.Err() != nil:
	case err != nil && follow:
		// The node may only be reloading. If it is lost, the attempt ends with its lease.
		w.Header().Set(sourceHeader, sourcePending)
		time.Sleep(logRetryPause)
		return
	case err != nil:
		s.config.Logger.Debug("task output cannot be read", "node", attempt.Node, "error", err)
		writeTail(w, attempt, "the output is on node %s, which is down or cannot be reached")
		return
	case offset == 0 && attempt.Tail != "":
		writeTail(w, attempt, "node %s no longer has the output")
		return
	case follow:
		_ = http.NewResponseController(w).Flush()
		err = s.cluster.CopyOutput(ctx, out, attempt.Node, attempt.Token, in.Offset, true)
	}
	if err != nil || ctx.Err() != nil {
		panic(http.ErrAbortHandler) // a clean end would pass for the end of the output
	}
}

// writeTail answers with what the cluster keeps. The reason is a format for the node's id.
func writeTail(w http.ResponseWriter, attempt model.Attempt, reason string) {
	if attempt.Tail != "" {
		reason += "; this is the end of it, which the cluster keeps"
	}
	w.Header().Set(sourceHeader, sourceTail)
	fmt.Fprintf(w, "[reprise: "+reason+"]\n%s", attempt.Node, attempt.Tail)
}
