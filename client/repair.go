package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// The actions that repair a task.
const (
	// ActionSucceed makes a task count as succeeded, as when its work was done by hand.
	ActionSucceed Action = "succeed"
	// ActionSkip has a task passed like a disabled one.
	ActionSkip Action = "skip"
	// ActionRetry runs a failed task again now.
	ActionRetry Action = "retry"
	// ActionKill stops one task, which fails.
	ActionKill Action = "kill"
	// ActionHold keeps a task that has not begun from starting.
	ActionHold Action = "hold"
	// ActionRelease takes back a hold, or a skip whose task has not had its turn.
	ActionRelease Action = "release"
)

// RepairOptions go with an action on a task.
type RepairOptions struct {
	// Comment says why. It is shown on the task.
	Comment string `json:"comment,omitempty"`
	// Outputs become those of the task. Only ActionSucceed takes them.
	Outputs Values `json:"outputs,omitempty"`
}

// Repair is something that an operator did to a task.
type Repair struct {
	Action  Action    `json:"action"`
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Comment string    `json:"comment,omitempty"`
}

// RepairTask acts on one task, or on an item such as "load[3]", and returns the run. ActionSucceed, ActionSkip
// and ActionRetry reopen a run that has ended without success, and are refused while the task executes.
func (c *Client) RepairTask(ctx context.Context, id RunID, task string, action Action, options *RepairOptions) (*Run, error) {
	return write[Run](ctx, c, http.MethodPost, taskPath(id, task)+"/"+url.PathEscape(string(action)), options)
}
