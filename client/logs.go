package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/reprise/reprise/internal/sleep"
)

// LogsOptions choose the output to read.
type LogsOptions struct {
	// Attempt counts from 1. The default is the latest.
	Attempt int
	// Offset is the number of bytes to pass over.
	Offset int64
	// Follow goes on until the attempt ends. If the task has not begun, it waits for that.
	Follow bool
}

// LogsResult describes the output that was copied.
type LogsResult struct {
	// Attempt is zero if the task has had none.
	Attempt int
	Node    string
	// Offset is where a later call would go on.
	Offset int64
	// TailOnly says that the node could not give the output. A line that says why was
	// written instead, followed by the replicated tail if the attempt has one.
	TailOnly bool
	// Missing counts the bytes at the end that no node could give. A line that says so was written instead.
	Missing int64
}

// Logs copies the output of one attempt to w. If the connection breaks it goes on from
// the same byte through another node.
func (c *Client) Logs(ctx context.Context, w io.Writer, id RunID, task string, options *LogsOptions) (*LogsResult, error) {
	o := orDefaults(options)
	result := &LogsResult{Attempt: o.Attempt, Offset: o.Offset}
	down := outage{limit: c.config.OutageWait}
	for {
		resp, err := c.sendFor(ctx, "text/plain", request{
			method: http.MethodGet, path: taskPath(id, task) + "/logs", stream: true, hold: pollWait,
			query: url.Values{
				"attempt": {number(result.Attempt)}, "follow": {flag(o.Follow)},
				"offset": {strconv.FormatInt(result.Offset, 10)},
			},
		})
		if err != nil {
			if down.outlast(ctx, err) {
				continue
			}
			return nil, err
		}
		down.over()
		result.Attempt, _ = strconv.Atoi(resp.header.Get("Reprise-Attempt"))
		result.Node = resp.header.Get("Reprise-Node")
		source := resp.header.Get("Reprise-Log-Source")
		result.TailOnly = source == "tail"
		result.Missing, _ = strconv.ParseInt(resp.header.Get("Reprise-Log-Missing"), 10, 64)

		stream := &watchedReader{Reader: resp.stream}
		n, err := io.Copy(w, stream)
		resp.stream.Close()
		if !result.TailOnly {
			result.Offset += n
		}
		switch {
		case err == nil && o.Follow && source == "pending": // the task has still to begin
		case err == nil:
			return result, nil
		case !stream.broke:
			return nil, err
		default:
			sleep.AtMost(ctx, retryPause, nil)
		}
	}
}

// watchedReader tells a copy that failed in reading from one that failed in writing.
type watchedReader struct {
	io.Reader
	broke bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.broke = err != nil && !errors.Is(err, io.EOF)
	return n, err
}
