package client

import (
	"context"
	"net/url"
	"time"
)

// ForecastOptions choose what a forecast covers.
type ForecastOptions struct {
	// Date is a day such as 2027-03-01. The default is whatever is alive, or due within 24 hours.
	Date   string
	Folder string
}

// Forecast returns when the coming runs are expected to start and end, and whether deadlines will be met.
func (c *Client) Forecast(ctx context.Context, options *ForecastOptions) (*Forecast, error) {
	o := orDefaults(options)
	return get[Forecast](ctx, c, "/v1/forecast", url.Values{"date": {o.Date}, "folder": {o.Folder}})
}

// Forecast is what is expected of the runs that have yet to end.
type Forecast struct {
	Now  time.Time `json:"now"`
	Date string    `json:"date,omitempty"`
	// Runs is in the order of their starts. Those that are not expected to start come last.
	Runs      []ForecastRun      `json:"runs"`
	Deadlines []ForecastDeadline `json:"deadlines"`
}

// ForecastRun is a run that is alive or to come, or one that is needed and is not coming.
type ForecastRun struct {
	Workflow    string    `json:"workflow"`
	Date        string    `json:"date"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	// Run is empty if the run does not exist yet.
	Run RunID `json:"run,omitempty"`
	// Start is zero if it is not expected to start, and End if it is not expected to succeed.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// NoHistory says that some of its work has not succeeded yet, and was taken to need no time.
	NoHistory bool   `json:"no_history,omitempty"`
	Note      string `json:"note,omitempty"`
}

// ForecastDeadline is what is expected of one start_by or finish_by.
type ForecastDeadline struct {
	Workflow string `json:"workflow"`
	Date     string `json:"date"`
	// Key is "start_by" or "finish_by".
	Key string    `json:"key"`
	At  time.Time `json:"at"`
	// Expected is zero if it is not expected to happen without an operator.
	Expected time.Time `json:"expected,omitzero"`
	Outlook  Outlook   `json:"outlook"`
	// NoHistory says so of any run in the chain.
	NoHistory bool `json:"no_history,omitempty"`
	// Chain holds the runs that decide the deadline, each before the one that it holds up.
	// Of a long chain it has the first and the last few, and Omitted counts those between.
	Chain   []ForecastRun `json:"chain"`
	Omitted int           `json:"omitted,omitempty"`
}

// Outlook says how a deadline stands.
type Outlook string

// The outlooks.
const (
	OutlookOnTime Outlook = "on_time"
	OutlookAtRisk Outlook = "at_risk"
	OutlookMissed Outlook = "missed"
)
