package client

import (
	"context"
	"iter"
	"net/http"
)

// Cluster returns the nodes and the latest changes of leader. To see a cluster that has
// no quorum, use [Client.Stale].
func (c *Client) Cluster(ctx context.Context) (*Cluster, error) {
	return get[Cluster](ctx, c, "/v1/cluster", nil)
}

// Transfer hands leadership to another node, and returns the cluster once it leads.
func (c *Client) Transfer(ctx context.Context, options *TransferOptions) (*Cluster, error) {
	return write[Cluster](ctx, c, http.MethodPost, "/v1/cluster/transfer", options)
}

// UpdateZones replaces the cluster's time zone rules by those of the leader's host.
func (c *Client) UpdateZones(ctx context.Context) (*ZoneUpdate, error) {
	return write[ZoneUpdate](ctx, c, http.MethodPost, "/v1/cluster/update-zones", &struct{}{})
}

// Ready returns nil if one of the servers has a leader and has caught up with it.
func (c *Client) Ready(ctx context.Context) error {
	_, err := get[struct{}](ctx, c, "/readyz", nil)
	return err
}

// Overview returns what needs attention, what is running and what is next.
func (c *Client) Overview(ctx context.Context) (*Overview, error) {
	return get[Overview](ctx, c, "/v1/overview", nil)
}

// Notifications yields the messages that have not been delivered yet, oldest first. An
// error ends it.
func (c *Client) Notifications(ctx context.Context, options *PageOptions) iter.Seq2[Notification, error] {
	return all[Notification](ctx, c, "/v1/notifications", orDefaults(options).query)
}
