package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/sleep"
)

// pollWait is how long a server holds one long poll. A frozen server is left after this
// and the answer timeout.
const pollWait = 10 * time.Second

// itemsPause paces the polls of a fan-out. Each item changes the run, and each answer repeats the output that holds the list.
const itemsPause = 500 * time.Millisecond

// Start makes a manual run and returns it without waiting for it.
func (c *Client) Start(ctx context.Context, name string, options *StartOptions) (*Run, error) {
	return write[Run](ctx, c, http.MethodPost, workflowPath(name)+"/runs", options)
}

// RunsOptions filter a list of runs.
type RunsOptions struct {
	PageOptions
	Workflow string
	// States keeps the runs that are in any of these.
	States []RunState
	// Recoverable keeps the runs that Recover would continue.
	Recoverable bool
	// WithoutTasks leaves out tasks and attempts, which are most of a run's size.
	WithoutTasks bool

	Folder string
	// Date keeps the runs that are for this day, as in 2027-03-01.
	Date string
	// Since and Until bound when a run was made. Both are included, and either may be zero.
	Since, Until time.Time
	// Triggers keeps the runs that have any of these; Tags and Params, those that have all.
	Triggers []string
	Tags     []string
	Params   map[string]string
}

func (o RunsOptions) query() url.Values {
	query := o.PageOptions.query()
	query.Set("workflow", o.Workflow)
	query.Set("recoverable", flag(o.Recoverable))
	for _, state := range o.States {
		query.Add("state", string(state))
	}
	query.Set("folder", o.Folder)
	query.Set("date", o.Date)
	for name, bound := range map[string]time.Time{"since": o.Since, "until": o.Until} {
		if !bound.IsZero() {
			query.Set(name, bound.UTC().Format(time.RFC3339Nano))
		}
	}
	for _, trigger := range o.Triggers {
		query.Add("trigger", trigger)
	}
	for _, tag := range o.Tags {
		query.Add("tag", tag)
	}
	for name, value := range o.Params {
		query.Add("param", name+"="+value)
	}
	if o.WithoutTasks {
		query.Set("tasks", "false")
	}
	return query
}

// ListRuns returns one page of runs, newest first.
func (c *Client) ListRuns(ctx context.Context, options *RunsOptions) (*Page[Run], error) {
	return get[Page[Run]](ctx, c, "/v1/runs", orDefaults(options).query())
}

// Runs yields every run, newest first. An error ends it.
func (c *Client) Runs(ctx context.Context, options *RunsOptions) iter.Seq2[Run, error] {
	return all[Run](ctx, c, "/v1/runs", orDefaults(options).query)
}

func runPath(id RunID) string { return "/v1/runs/" + url.PathEscape(string(id)) }

func taskPath(id RunID, task string) string { return runPath(id) + "/tasks/" + url.PathEscape(task) }

// Run returns a run with its tasks and attempts.
func (c *Client) Run(ctx context.Context, id RunID) (*Run, error) {
	return get[Run](ctx, c, runPath(id), nil)
}

// WaitOptions are the choices for WaitRun.
type WaitOptions struct {
	// Progress is called with the run as it is first found, whenever it has changed, and
	// as it is returned. Changes that come close together are seen as one.
	Progress func(*Run)
	// ThroughSuspension goes on waiting while the run is suspended.
	ThroughSuspension bool
}

// WaitRun returns a run once it has ended or is suspended. A run that failed is not an
// error: look at its State. The wait lasts through a failover, and through an outage of
// up to [Config.OutageWait]; only ctx bounds it otherwise.
func (c *Client) WaitRun(ctx context.Context, id RunID, options *WaitOptions) (*Run, error) {
	o := orDefaults(options)
	down := outage{limit: c.config.OutageWait}
	poll := request{method: http.MethodGet, path: runPath(id)}
	var seen string
	for {
		run, err := call[Run](ctx, c, poll)
		if err != nil {
			if down.outlast(ctx, err) {
				continue
			}
			return nil, err
		}
		down.over()
		if o.Progress != nil && run.Version != seen {
			o.Progress(run)
		}
		seen = run.Version
		if run.State.Ended() || run.State.Settled() && !o.ThroughSuspension {
			return run, nil
		}
		if slices.ContainsFunc(run.Tasks, func(t Task) bool { return t.Items != nil && t.State == TaskRunning }) {
			sleep.AtMost(ctx, itemsPause, nil)
		}
		poll.hold, poll.query = pollWait, url.Values{"wait": {pollWait.String()}}
		if o.Progress != nil || run.State.Settled() {
			poll.query.Set("version", seen)
		}
	}
}

// Cancel lets a run's running tasks finish and starts no others.
func (c *Client) Cancel(ctx context.Context, id RunID) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodPost, path: runPath(id) + "/cancel"})
}

// Abort stops a run and kills its running tasks.
func (c *Client) Abort(ctx context.Context, id RunID) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodPost, path: runPath(id) + "/abort"})
}

// Recover continues a recoverable or suspended run from where it stopped.
func (c *Client) Recover(ctx context.Context, id RunID) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodPost, path: runPath(id) + "/recover"})
}

// Restart makes a new run, on the current definition, from an ended or suspended one. It
// returns the new run.
func (c *Client) Restart(ctx context.Context, id RunID, options *RestartOptions) (*Run, error) {
	return write[Run](ctx, c, http.MethodPost, runPath(id)+"/restart", options)
}

// Approve lets a waiting human task succeed.
func (c *Client) Approve(ctx context.Context, id RunID, task string, options *AnswerOptions) (*Run, error) {
	return write[Run](ctx, c, http.MethodPost, taskPath(id, task)+"/approve", options)
}

// Reject makes a waiting human task fail.
func (c *Client) Reject(ctx context.Context, id RunID, task string, options *AnswerOptions) (*Run, error) {
	return write[Run](ctx, c, http.MethodPost, taskPath(id, task)+"/reject", options)
}

// Raise posts an event for the tasks that wait for it.
func (c *Client) Raise(ctx context.Context, event RaiseRequest) (*RaiseResult, error) {
	return write[RaiseResult](ctx, c, http.MethodPost, "/v1/events", &event)
}
