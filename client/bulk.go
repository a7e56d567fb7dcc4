package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/reprise/reprise/internal/limits"
)

// BulkOutcome is what came of an action for one of many runs or schedules.
type BulkOutcome string

// The outcomes.
const (
	// BulkDone means, in a dry run, that it would be done.
	BulkDone BulkOutcome = "done"
	// BulkNeedless means that it was so already, as when an action is repeated.
	BulkNeedless BulkOutcome = "needless"
	BulkRefused  BulkOutcome = "refused"
)

// BulkItem is what came of an action for one run or one schedule.
type BulkItem struct {
	Run RunID `json:"run,omitempty"`
	// Workflow is "folder/name".
	Workflow string      `json:"workflow,omitempty"`
	Outcome  BulkOutcome `json:"outcome"`
	// Cause says why it was not done.
	Cause       string `json:"cause,omitempty"`
	RestartedAs RunID  `json:"restarted_as,omitempty"`
}

// BulkResult lists what was done and what was not, in the order in which it was tried.
type BulkResult struct {
	DryRun bool       `json:"dry_run"`
	Items  []BulkItem `json:"items"`
}

// Count returns the number of items with an outcome.
func (r *BulkResult) Count(outcome BulkOutcome) (count int) {
	for _, item := range r.Items {
		if item.Outcome == outcome {
			count++
		}
	}
	return count
}

// BulkRunsRequest is the body of one request about many runs. [Client.ActOnRuns] sends as many as it needs.
type BulkRunsRequest struct {
	Runs []RunID `json:"runs"`
	RestartOptions
}

// BulkSchedulesRequest is the body of one request about many schedules.
type BulkSchedulesRequest struct {
	Workflows []string `json:"workflows"`
}

// BulkOptions are the choices for an action on many runs or schedules.
type BulkOptions struct {
	// DryRun changes nothing, and tells what would happen.
	DryRun bool
	// Restart is for ActionRestart alone.
	Restart RestartOptions
	// Progress is called before the first request and after each.
	Progress func(tried, all int)
}

// ActOnRuns cancels, aborts, recovers or restarts the runs that match a filter when it is called. A filter with no states
// picks the live runs for a stop, those that can be recovered for a recovery, and those that did not succeed for a restart.
// A child is left to its parent if that matches too. What overlap does not let begin waits its turn, oldest first.
//
// It lasts through a failover, and through an outage of up to [Config.OutageWait]. With an error it also returns what is known to
// have happened, and a repeat passes over that.
func (c *Client) ActOnRuns(ctx context.Context, action Action, filter RunsOptions, options *BulkOptions) (*BulkResult, error) {
	o := orDefaults(options)
	runs, err := c.pickRuns(ctx, action, filter)
	if err != nil {
		return &BulkResult{DryRun: o.DryRun, Items: []BulkItem{}}, err
	}
	result, err := sendInParts(ctx, c, "/v1/runs/"+url.PathEscape(string(action)), runs, o, func(part []pickedRun) BulkRunsRequest {
		body := BulkRunsRequest{RestartOptions: o.Restart}
		for _, run := range part {
			body.Runs = append(body.Runs, run.id)
		}
		return body
	})
	for i := range result.Items {
		result.Items[i].Workflow = runs[i].workflow
	}
	return result, err
}

// pickedRun is what is kept of each of very many runs.
type pickedRun struct {
	id, parent RunID
	workflow   string
	// place is lower for a run that goes earlier.
	place int64
}

func (c *Client) pickRuns(ctx context.Context, action Action, filter RunsOptions) (runs []pickedRun, _ error) {
	stops, stated := action == ActionCancel || action == ActionAbort, len(filter.States) > 0
	switch {
	case stated:
	case stops:
		filter.States = []RunState{RunQueued, RunRunning, RunSuspending, RunSuspended, RunRecovering, RunCanceling, RunAborting}
	case action == ActionRecover:
		filter.States = []RunState{RunSuspending, RunSuspended, RunRecovering, RunAborted, RunCanceled}
	default:
		filter.States = []RunState{RunSuspended, RunFailed, RunAborted, RunCanceled, RunUnknown}
	}
	filter.WithoutTasks, filter.Limit = true, limits.PageItems
	picked := map[RunID]bool{}
	for run, err := range c.Runs(ctx, &filter) {
		if err != nil {
			return nil, err
		}
		if !stated && action == ActionRecover && run.State.Ended() && !run.Recoverable {
			continue
		}
		place := run.ScheduledAt.UnixMilli()
		if stops {
			place = 0
			if run.State != RunQueued { // its end would let a queued run begin
				place = 1
			}
		}
		runs, picked[run.ID] = append(runs, pickedRun{run.ID, run.Parent, run.Workflow, place}), true
	}
	runs = slices.DeleteFunc(runs, func(run pickedRun) bool { return picked[run.parent] })
	slices.Reverse(runs)
	slices.SortStableFunc(runs, func(a, b pickedRun) int { return cmp.Compare(a.place, b.place) })
	return runs, nil
}

// ScheduleFilter picks the workflows of a folder, or of all, that have all the tags.
type ScheduleFilter struct {
	Folder string
	Tags   []string
}

// PauseAll pauses the schedules that match a filter. It lasts and repeats as [Client.ActOnRuns] does.
func (c *Client) PauseAll(ctx context.Context, filter ScheduleFilter, options *BulkOptions) (*BulkResult, error) {
	return c.actOnSchedules(ctx, "pause", filter, orDefaults(options))
}

// ResumeAll ends the pauses and holds of the schedules that match a filter.
func (c *Client) ResumeAll(ctx context.Context, filter ScheduleFilter, options *BulkOptions) (*BulkResult, error) {
	return c.actOnSchedules(ctx, "resume", filter, orDefaults(options))
}

func (c *Client) actOnSchedules(ctx context.Context, verb string, filter ScheduleFilter, o BulkOptions) (*BulkResult, error) {
	var paths []string
	for w, err := range c.Workflows(ctx, &WorkflowsOptions{PageOptions: PageOptions{Limit: limits.PageItems}, Folder: filter.Folder}) {
		if err != nil {
			return &BulkResult{DryRun: o.DryRun, Items: []BulkItem{}}, err
		}
		if !slices.ContainsFunc(filter.Tags, func(tag string) bool { return !slices.Contains(w.Tags, tag) }) {
			paths = append(paths, w.Path)
		}
	}
	return sendInParts(ctx, c, "/v1/workflows/"+verb, paths, o, func(part []string) BulkSchedulesRequest { return BulkSchedulesRequest{part} })
}

// sendInParts keeps each part's idempotency key for all its tries, so that the answer is the same whatever the cluster went through.
func sendInParts[T, B any](ctx context.Context, c *Client, path string, all []T, o BulkOptions, bodyOf func([]T) B) (*BulkResult, error) {
	result := &BulkResult{DryRun: o.DryRun, Items: make([]BulkItem, 0, len(all))}
	report := func() {
		if o.Progress != nil {
			o.Progress(len(result.Items), len(all))
		}
	}
	report()
	key, _ := ctx.Value(idempotencyKey{}).(string)
	key = cmp.Or(key, rand.Text())
	down := outage{limit: c.config.OutageWait, underWay: true}
	for part := range slices.Chunk(all, limits.BulkOrders) {
		body, err := json.Marshal(bodyOf(part))
		if err != nil {
			return result, err
		}
		r := request{method: http.MethodPost, path: path, query: url.Values{"dry_run": {flag(o.DryRun)}}, body: body, contentType: "application/json"}
		keyed := WithIdempotencyKey(ctx, fmt.Sprintf("%x", sha256.Sum256(append([]byte(key), body...))))
		answer, err := call[BulkResult](keyed, c, r)
		for err != nil && down.outlast(ctx, err) {
			answer, err = call[BulkResult](keyed, c, r)
		}
		if err != nil {
			return result, err
		}
		if len(answer.Items) != len(part) {
			return result, r.foreign(fmt.Errorf("it has %d items for %d", len(answer.Items), len(part)))
		}
		down.over()
		result.Items = append(result.Items, answer.Items...)
		report()
	}
	return result, nil
}
