package api

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
)

// The values of sourceHeader, which says what the body of a log is.
const (
	sourceHeader = "Reprise-Log-Source"

	sourceNode    = "node"    // the output itself
	sourceTail    = "tail"    // a notice and the replicated tail
	sourcePending = "pending" // nothing: the attempt, or its node, may still come
	sourceNone    = "none"    // nothing: no process ran
)

// missingHeader counts the bytes at the end of an output that no node can give.
const missingHeader = "Reprise-Log-Missing"

// foundHeader counts the bytes that were found of an attempt that was cut off before it said how
// many it printed. It grows if a node that has more comes back.
const foundHeader = "Reprise-Log-Found"

// lostNodePoll is how often a follower asks again while the attempt's node is down.
const lostNodePoll = time.Second

// logWait is how long a request that follows a log waits for the attempt to begin, and
// then for its first bytes, before it sends the headers.
const logWait = 5 * time.Second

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
		if missing := s.withRun(ctx, in.ID, func(_ fsm.View, run *model.Run) { attempt, pending, err = findAttempt(run, in) }); missing != nil {
			err = missing
		}
		return err != nil || !pending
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
func findAttempt(run *model.Run, in *logsInput) (attempt model.Attempt, pending bool, err error) {
	i, err := findTask(run, in.Task)
	if err != nil {
		return attempt, false, err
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
	l := logCopy{cluster: s.cluster, w: w, out: &flushingWriter{w: w}, attempt: attempt, offset: in.Offset}
	var err error
	switch {
	case attempt.EndedAt != 0:
		err = l.ended(ctx)
	case in.Follow:
		err = l.follow(ctx)
	default:
		err = l.soFar(ctx)
	}
	if err != nil || ctx.Err() != nil {
		s.config.Logger.Debug("task output broke off", "node", attempt.Node, "error", err)
		panic(http.ErrAbortHandler) // a clean end would pass for the end of the output
	}
}

// logCopy is one answer with an attempt's output. An error breaks it off, and the client asks again.
type logCopy struct {
	cluster Cluster
	w       http.ResponseWriter
	out     *flushingWriter
	attempt model.Attempt
	offset  int64
}

const nodeDown = "the output is on node %s, which is down or cannot be reached"

// fromOwnNode gives up on silence, as a node that is down or frozen must be known before the headers go out.
func (l *logCopy) fromOwnNode(ctx context.Context, offset int64) error {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	l.out.silence = time.AfterFunc(logWait, giveUp)
	defer l.out.silence.Stop()
	return l.cluster.CopyOutput(ctx, l.out, l.attempt.Node, l.attempt.Token, offset, false)
}

func (l *logCopy) from(ctx context.Context, place output.Place) error {
	return l.cluster.CopyOutput(ctx, l.out, place.Node, l.attempt.Token, l.offset, false)
}

func (l *logCopy) soFar(ctx context.Context) error {
	if err := l.fromOwnNode(ctx, l.offset); err == nil || l.out.written > 0 {
		return err
	}
	if place, _ := l.cluster.FindOutput(ctx, l.attempt); place.Length > 0 {
		return l.from(ctx, place)
	}
	writeTail(l.w, l.attempt, nodeDown)
	return nil
}

func (l *logCopy) follow(ctx context.Context) error {
	// A live attempt may rightly be silent, so its node is first asked for nothing.
	down := l.fromOwnNode(ctx, math.MaxInt64)
	_ = http.NewResponseController(l.w).Flush()
	if down == nil {
		return l.cluster.CopyOutput(ctx, l.out, l.attempt.Node, l.attempt.Token, l.offset, true)
	}
	// The node comes back or the attempt ends. Until then the copy has no news for one who has read it.
	if l.offset == 0 {
		if place, _ := l.cluster.FindOutput(ctx, l.attempt); place.Length > 0 {
			down = errors.Join(down, l.from(ctx, place))
		}
	}
	_ = sleep.For(ctx, lostNodePoll)
	return down
}

func (l *logCopy) ended(ctx context.Context) error {
	printed := l.attempt.Printed.Bytes()
	if printed == 0 {
		return nil
	}
	place, trouble := l.cluster.FindOutput(ctx, l.attempt)
	if printed < 0 {
		l.w.Header().Set(foundHeader, strconv.FormatInt(place.Length, 10))
	}
	if missing := printed - place.Length; place.Length > 0 && missing > 0 {
		l.w.Header().Set(missingHeader, strconv.FormatInt(missing, 10))
		if err := l.from(ctx, place); err != nil {
			return err
		}
		_, err := fmt.Fprintf(l.out, "\n[reprise: no node that is up has the last %d bytes]\n", missing)
		return err
	} else if place.Length > 0 {
		return l.from(ctx, place)
	}

	// There is no copy, but its own node may be one that makes none.
	switch err := l.fromOwnNode(ctx, l.offset); {
	case l.out.written > 0:
		return err
	case errors.Is(trouble, output.ErrDamaged):
		writeTail(l.w, l.attempt, "the output of node %s is damaged, and no sound copy was found")
	case err != nil:
		writeTail(l.w, l.attempt, nodeDown+", and no copy was found")
	case errors.Is(trouble, output.ErrArchive) && printed > 0:
		writeTail(l.w, l.attempt, "node %s no longer has the output, and the archive cannot be read")
	case l.offset < printed || l.offset == 0 && l.attempt.Tail != "":
		writeTail(l.w, l.attempt, "node %s no longer has the output, and no copy was found")
	}
	return nil
}

// writeTail answers with what the cluster keeps. The reason is a format for the node's id.
func writeTail(w http.ResponseWriter, attempt model.Attempt, reason string) {
	if attempt.Tail != "" {
		reason += "; this is the end of it, which the cluster keeps"
	}
	w.Header().Set(sourceHeader, sourceTail)
	fmt.Fprintf(w, "[reprise: "+reason+"]\n%s", attempt.Node, attempt.Tail)
}
