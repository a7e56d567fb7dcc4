package client

import (
	"context"
	"net/url"
	"time"
)

// NightOptions choose the date and the workflows of a [Night].
type NightOptions struct {
	PageOptions
	// Date is a day such as 2027-03-01. The default is the date that it is now for most of the workflows.
	Date   string
	Folder string
	// Search is text that the path, the description, the owner or a tag holds.
	Search   string
	Standing Standing
}

// Night returns how the workflows stand for a date, with those in trouble first.
func (c *Client) Night(ctx context.Context, options *NightOptions) (*Night, error) {
	o := orDefaults(options)
	return get[Night](ctx, c, "/v1/night", url.Values{
		"date": {o.Date}, "folder": {o.Folder}, "q": {o.Search}, "standing": {string(o.Standing)}, "limit": {number(o.Limit)}, "cursor": {o.Cursor},
	})
}

// Standing sorts the outcomes of a date into four groups.
type Standing string

// The standings, in the order of a [Night].
const (
	// StandingTrouble is for a workflow that needs an operator, or whose deadline is at risk or missed.
	StandingTrouble   Standing = "trouble"
	StandingUnderWay  Standing = "under_way"
	StandingToCome    Standing = "to_come"
	StandingSucceeded Standing = "succeeded"
)

// The outlooks that only a [Night] has, since a forecast leaves out a deadline that is owed nothing.
const (
	OutlookMet     Outlook = "met"
	OutlookMetLate Outlook = "met_late"
)

// Night is one page of the workflows that have, or had, work to do for a date.
type Night struct {
	Now  time.Time `json:"now"`
	Date string    `json:"date"`
	// Counts is of all pages, and of all standings whichever was asked for.
	Counts map[Standing]int `json:"counts"`
	// Threatened counts the workflows with a deadline that is at risk or missed.
	Threatened int `json:"threatened"`
	// Unforecast counts the workflows that have yet to succeed and that the forecast had no room for.
	Unforecast int             `json:"unforecast,omitempty"`
	Items      []NightWorkflow `json:"items"`
	Next       string          `json:"next"`
	// Upstream holds the workflows on which the items depend and that are not among them, nearest first. They have no runs or deadlines.
	Upstream []NightWorkflow `json:"upstream"`
}

// NightWorkflow is how one workflow stands for the date of a [Night].
type NightWorkflow struct {
	DateOutcome
	Standing Standing `json:"standing,omitempty"`
	// Needs holds the workflows that it waits for, is triggered by or runs as children.
	Needs []string `json:"needs,omitempty"`
	// InTheWay is where the trouble begins, if another workflow's failure holds it up or any work puts its deadline at risk.
	InTheWay *DateOutcome `json:"in_the_way,omitempty"`
	// Runs holds the latest runs for the date, newest first, and Forecast those that have yet to end.
	Runs      []RunOutcome    `json:"runs,omitempty"`
	Forecast  []ForecastRun   `json:"forecast,omitempty"`
	Deadlines []NightDeadline `json:"deadlines,omitempty"`
}

// NightDeadline is one start_by or finish_by of the date.
type NightDeadline struct {
	Key string    `json:"key"`
	At  time.Time `json:"at"`
	// Outlook is empty if the deadline is still owed something and was not forecast. Expected is as in [ForecastDeadline].
	Outlook  Outlook   `json:"outlook,omitempty"`
	Expected time.Time `json:"expected,omitzero"`
}
