package client

import (
	"context"
	"iter"
	"net/url"
	"time"
)

// Lock is a name that one task of a folder holds at a time. It exists while a task holds it or waits for it.
type Lock struct {
	Folder string `json:"folder"`
	Name   string `json:"name"`
	// Holder is nil while the waiters lack something else, such as a slot.
	Holder *LockUser `json:"holder,omitempty"`
	// Waiting counts the tasks that wait, and Waiters has the first 100 of them in their order.
	Waiting int        `json:"waiting"`
	Waiters []LockUser `json:"waiters"`
}

// LockUser is a task that holds a lock or waits for it.
type LockUser struct {
	Workflow string `json:"workflow"`
	Run      RunID  `json:"run"`
	Task     string `json:"task"`
	Priority int    `json:"priority"`
	// Since is when the holder took the lock.
	Since time.Time `json:"since,omitzero"`
}

// LocksOptions filter a list of locks.
type LocksOptions struct {
	PageOptions
	Folder string
}

func (o LocksOptions) query() url.Values {
	query := o.PageOptions.query()
	query.Set("folder", o.Folder)
	return query
}

// Locks yields every lock, by folder and name. An error ends it.
func (c *Client) Locks(ctx context.Context, options *LocksOptions) iter.Seq2[Lock, error] {
	return all[Lock](ctx, c, "/v1/locks", orDefaults(options).query)
}
