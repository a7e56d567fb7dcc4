package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// catchUpWait is how long a server may wait for a new voter to copy the state.
const catchUpWait = 2 * time.Minute

// JoinRequest says where a node is and what part it takes.
type JoinRequest struct {
	// Address is the host:port of its node-to-node port.
	Address string `json:"address"`
	// Worker gives it no vote.
	Worker bool `json:"worker,omitempty"`
}

// RemoveOptions adjust the removal of a node.
type RemoveOptions struct {
	// Force removes it even while tasks execute on it, which interrupts them, or if it is down and may have the only whole archive of runs.
	Force bool
}

// SafeModeRequest is the body that turns safe mode on or off.
type SafeModeRequest struct {
	On bool `json:"on"`
}

func nodePath(id string) string { return "/v1/cluster/nodes/" + url.PathEscape(id) }

// Join adds a node that was started with --join, or changes a member's address or vote. A
// voter gets its vote once it has caught up, and Join returns then.
func (c *Client) Join(ctx context.Context, node string, join JoinRequest) (*Cluster, error) {
	patient := *c
	patient.config.AnswerTimeout += catchUpWait
	return write[Cluster](ctx, &patient, http.MethodPut, nodePath(node), &join)
}

// Remove takes a node out of the cluster, unless the rest would have no quorum.
func (c *Client) Remove(ctx context.Context, node string, options *RemoveOptions) (*Cluster, error) {
	return call[Cluster](ctx, c, request{
		method: http.MethodDelete, path: nodePath(node), query: url.Values{"force": {flag(orDefaults(options).Force)}},
	})
}

// Drain gives a node no new runs. The runs that it has go on there.
func (c *Client) Drain(ctx context.Context, node string) (*Cluster, error) {
	return call[Cluster](ctx, c, request{method: http.MethodPost, path: nodePath(node) + "/drain"})
}

// Undrain undoes Drain.
func (c *Client) Undrain(ctx context.Context, node string) (*Cluster, error) {
	return call[Cluster](ctx, c, request{method: http.MethodPost, path: nodePath(node) + "/undrain"})
}

// SetSafeMode stops or resumes firing schedules and starting tasks in the whole cluster.
func (c *Client) SetSafeMode(ctx context.Context, on bool) (*Cluster, error) {
	return write[Cluster](ctx, c, http.MethodPut, "/v1/cluster/safe-mode", &SafeModeRequest{On: on})
}

// Backup copies to w a backup that holds every write acknowledged before the call. After an
// error, what was written is of no use.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	resp, err := c.sendFor(ctx, "application/octet-stream", request{method: http.MethodGet, path: "/v1/backup", stream: true})
	if err != nil {
		return err
	}
	defer resp.stream.Close()
	if _, err := io.Copy(w, resp.stream); err != nil {
		return fmt.Errorf("the backup broke off: %w", err)
	}
	return nil
}
