package client

import (
	"context"
	"net/url"
	"time"
)

// Diff is what an apply would change.
type Diff struct {
	// Changes is empty if the apply would change nothing.
	Changes  []Difference `json:"changes"`
	Warnings []string     `json:"warnings,omitempty"`
}

// Difference is what would become of one document. Each list of runs or workflows has at most 100.
type Difference struct {
	Change
	// Text is a unified diff of the document as export prints it. It is empty if only something else affects the workflow.
	Text string `json:"text,omitempty"`
	// Note then names that.
	Note string `json:"note,omitempty"`
	// NextBefore and NextAfter are the next three times without and with the apply, as if the schedule were not paused.
	NextBefore []time.Time `json:"next_before,omitempty"`
	NextAfter  []time.Time `json:"next_after,omitempty"`
	// LiveRuns go on with the revision that they started with, or are canceled if the workflow is deleted.
	LiveRuns []RunID `json:"live_runs,omitempty"`
	// UnknownRuns could no longer be recovered.
	UnknownRuns []RunID `json:"unknown_runs,omitempty"`
	// Downstream holds the workflows that wait for this one, are triggered by it or run it, at any depth.
	Downstream []string `json:"downstream,omitempty"`
}

// DiffOptions are the choices for Diff.
type DiffOptions struct {
	// Prune names a folder, as for Prune.
	Prune string
}

// Diff returns what Apply would change, or the error with which it would be refused. It needs only the role viewer.
func (c *Client) Diff(ctx context.Context, files []File, options *DiffOptions) (*Diff, error) {
	query := url.Values{"prune": {orDefaults(options).Prune}}
	return sendFiles[Diff](ctx, c, request{path: "/v1/diff", query: query, hold: wholeFolderWait, readOnly: true}, files)
}
