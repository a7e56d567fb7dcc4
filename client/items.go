package client

import (
	"context"
	"iter"
	"net/url"
)

// Item is what a task such as load[3] is one run of.
type Item struct {
	// Number counts from 0.
	Number int    `json:"number"`
	Value  string `json:"value"`
}

// ItemSummary sums up the items of a for_each task. [Client.Items] gives them all.
type ItemSummary struct {
	Count  int               `json:"count"`
	Counts map[TaskState]int `json:"counts"`
	// Listed holds up to 20 that need a look: those that went wrong, then those under way, and then those that were repaired.
	Listed []Task `json:"listed"`
}

// ItemsOptions filter a list of items.
type ItemsOptions struct {
	PageOptions
	// States keeps the items that are in any of these.
	States []TaskState
	// From is the number of the first item to look at.
	From int
}

func (o ItemsOptions) query() url.Values {
	query := o.PageOptions.query()
	query.Set("from", number(o.From))
	for _, state := range o.States {
		query.Add("state", string(state))
	}
	return query
}

// Task returns one task of a run, or one item, which is named as in "load[3]".
func (c *Client) Task(ctx context.Context, id RunID, task string) (*Task, error) {
	return get[Task](ctx, c, taskPath(id, task), nil)
}

// ListItems returns one page of the items of a for_each task, in order.
func (c *Client) ListItems(ctx context.Context, id RunID, task string, options *ItemsOptions) (*Page[Task], error) {
	return get[Page[Task]](ctx, c, taskPath(id, task)+"/items", orDefaults(options).query())
}

// Items yields every item of a for_each task, in order. An error ends it.
func (c *Client) Items(ctx context.Context, id RunID, task string, options *ItemsOptions) iter.Seq2[Task, error] {
	return all[Task](ctx, c, taskPath(id, task)+"/items", orDefaults(options).query)
}
