package client

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/workflow"
)

// Outcome is how a workflow stands for a date.
type Outcome string

// The outcomes. What waits for a workflow passes on the first, and on DateNotDue and DateExcluded with the output due=false.
const (
	DateSucceeded Outcome = "succeeded"
	DateNotDue    Outcome = "not_due"
	DateExcluded  Outcome = "excluded"

	DateUpcoming Outcome = "upcoming"
	DateQueued   Outcome = "queued"
	DateWaiting  Outcome = "waiting"
	DateRunning  Outcome = "running"

	DateSuspended Outcome = "suspended"
	DateFailed    Outcome = "failed"
	DateMissed    Outcome = "missed"
	DateOverlap   Outcome = "overlap"
	DatePaused    Outcome = "paused"
	DateHeld      Outcome = "held"
	DateNotRun    Outcome = "not_run"
)

// UnderWay reports whether a date has work that goes on, or waits to, without an operator.
func (o Outcome) UnderWay() bool { return o == DateQueued || o == DateWaiting || o == DateRunning }

// DateOutcome is how one workflow stands for one date.
type DateOutcome struct {
	Workflow string  `json:"workflow"`
	Date     string  `json:"date"`
	Outcome  Outcome `json:"outcome"`
	// Run is the run that is in the way of the date's success, if there is one.
	Run RunID `json:"run,omitempty"`
	// Reason says it in plain words.
	Reason string `json:"reason"`
}

// DatesOptions choose the dates of a list.
type DatesOptions struct {
	// From and To are both included, and either may be empty.
	From, To string
	// Limit is the most dates to return. The default is 400, and the greatest 1,000.
	Limit int
}

// Dates returns, newest first, the outcomes of the dates on which a workflow ran or was meant to.
func (c *Client) Dates(ctx context.Context, name string, options *DatesOptions) (*Page[DateOutcome], error) {
	o := orDefaults(options)
	return get[Page[DateOutcome]](ctx, c, workflowPath(name)+"/dates", url.Values{"from": {o.From}, "to": {o.To}, "limit": {number(o.Limit)}})
}

// Explanation says why a workflow has not succeeded for a date.
type Explanation struct {
	Sentence string `json:"sentence"`
	// Chain begins with the workflow that was asked about. Each link waits for the next, and the last is the cause.
	Chain []DateOutcome `json:"chain"`
}

// Cause returns the last link of the chain.
func (e *Explanation) Cause() DateOutcome { return e.Chain[len(e.Chain)-1] }

// Why explains how a workflow stands for a date. With none it takes the date of the oldest live run, or else today.
func (c *Client) Why(ctx context.Context, name, date string) (*Explanation, error) {
	return get[Explanation](ctx, c, workflowPath(name)+"/why", url.Values{"date": {date}})
}

// WaitDate returns once a workflow has succeeded for a date, or nothing that the date depends on is under way.
// It lasts through failures as [Client.WaitRun] does.
func (c *Client) WaitDate(ctx context.Context, name, date string) (*Explanation, error) {
	var explanation *Explanation
	err := c.pollUntil(ctx, func() (settled bool, err error) {
		explanation, err = c.Why(ctx, name, date)
		return err == nil && !explanation.Cause().Outcome.UnderWay(), err
	})
	return explanation, err
}

// WaitBackfills returns a workflow's schedule once it has no backfill left that can go on, and no live run of one.
func (c *Client) WaitBackfills(ctx context.Context, name string) (*Schedule, error) {
	var schedule *Schedule
	err := c.pollUntil(ctx, func() (settled bool, err error) {
		if schedule, err = c.Schedule(ctx, name, nil); err != nil {
			return false, err
		}
		goesOn := slices.ContainsFunc(schedule.Owed, func(owed Owed) bool { return owed.Kind == "backfill" && owed.HeldBy == "" })
		live := RunsOptions{Workflow: name, Triggers: []string{"backfill"}, WithoutTasks: true}
		live.States = []RunState{RunQueued, RunRunning, RunSuspending, RunSuspended, RunRecovering, RunCanceling, RunAborting}
		for run, err := range c.Runs(ctx, &live) {
			if err != nil || run.State == RunSuspended {
				return err == nil, err
			}
			goesOn = true
		}
		return !goesOn, nil
	})
	return schedule, err
}

func (c *Client) pollUntil(ctx context.Context, look func() (settled bool, err error)) error {
	down := outage{limit: c.config.OutageWait, underWay: true}
	for interval := 20 * time.Millisecond; ; interval = min(interval*3/2, time.Second) {
		settled, err := look()
		switch {
		case settled:
			return nil
		case err == nil:
			down.over()
			sleep.AtMost(ctx, interval, nil)
		case !down.outlast(ctx, err):
			return err
		}
	}
}

// RerunRequest names a date to do again.
type RerunRequest struct {
	Date string `json:"date" minLength:"1"`
	// Downstream also reruns whatever waits for the workflow or is triggered by it.
	Downstream bool `json:"downstream,omitempty"`
	// DryRun reports the steps, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// WorkflowDate is one date of one workflow.
type WorkflowDate struct {
	Workflow string `json:"workflow"`
	Date     string `json:"date"`
}

// RerunStep is what a rerun does in one workflow for one date. With neither Runs nor Keeps, its trigger will start it.
type RerunStep struct {
	Workflow string `json:"workflow"`
	Date     string `json:"date"`
	// Runs counts the new runs, and Keeps holds the live ones that still wait for all of After, and so are not repeated.
	Runs  int64          `json:"runs"`
	Keeps []RunID        `json:"keeps,omitempty"`
	After []WorkflowDate `json:"after,omitempty"`
	// Note warns that the variables with which the date first ran are gone.
	Note string `json:"note,omitempty"`
}

// RerunResult is what a rerun has queued or, in a dry run, would.
type RerunResult struct {
	DryRun bool `json:"dry_run"`
	// Steps has each after those that it waits for.
	Steps []RerunStep `json:"steps"`
}

// Rerun does a date again.
func (c *Client) Rerun(ctx context.Context, name string, rerun RerunRequest) (*RerunResult, error) {
	return write[RerunResult](ctx, c, http.MethodPost, workflowPath(name)+"/rerun", &rerun)
}

// CancelBackfill drops what a workflow's backfills and reruns have yet to start. The result counts those runs.
func (c *Client) CancelBackfill(ctx context.Context, name string) (*BackfillResult, error) {
	return call[BackfillResult](ctx, c, request{method: http.MethodPost, path: workflowPath(name) + "/backfill/cancel"})
}

// Variable is a persistent variable as the next run will find it.
type Variable struct {
	Name  string             `json:"name"`
	Type  workflow.ValueType `json:"type"`
	Value string             `json:"value"`
	// Saved is false while the variable has its default.
	Saved bool `json:"saved"`
	// Run saved it, unless an operator did. A run for a time before ScheduledAt cannot replace the value.
	Run         RunID     `json:"run,omitempty"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
}

// VariablesRequest holds new values for persistent variables.
type VariablesRequest struct {
	Set Values `json:"set"`
}

// Variables returns a workflow's persistent variables by name.
func (c *Client) Variables(ctx context.Context, name string) (*Page[Variable], error) {
	return get[Page[Variable]](ctx, c, workflowPath(name)+"/variables", nil)
}

// SetVariables replaces the values of some persistent variables, and returns all of them.
func (c *Client) SetVariables(ctx context.Context, name string, values Values) (*Page[Variable], error) {
	return write[Page[Variable]](ctx, c, http.MethodPost, workflowPath(name)+"/variables", &VariablesRequest{Set: values})
}
