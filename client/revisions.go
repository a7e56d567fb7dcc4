package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/reprise/reprise/workflow"
)

// Revision is one applied version of a workflow.
type Revision struct {
	Revision  uint32    `json:"revision"`
	AppliedAt time.Time `json:"applied_at"`
	// By is empty for a revision that was applied in format 1.
	By string `json:"by,omitempty"`
	// Note says how it came about, if not by an edit of the workflow.
	Note string `json:"note,omitempty"`
	// Current marks the one in force. A deleted workflow has none.
	Current bool `json:"current"`
}

// RollbackRequest names the revision to apply again.
type RollbackRequest struct {
	Revision uint32 `json:"revision"`
}

// PutOptions are the choices for PutWorkflow and Rollback.
type PutOptions struct {
	// DryRun reports what would change, and changes nothing.
	DryRun bool
	// IfRevision, unless it is zero, has the write refused with status 412 if the workflow is at another revision.
	IfRevision uint32
}

func (o PutOptions) request(method, path string, body []byte) request {
	r := request{method: method, path: path, body: body, query: url.Values{"dry_run": {flag(o.DryRun)}}}
	if o.IfRevision > 0 {
		r.header = http.Header{"If-Match": {fmt.Sprintf(`"%d"`, o.IfRevision)}}
	}
	return r
}

// PutWorkflow creates or replaces one workflow, from YAML or JSON.
func (c *Client) PutWorkflow(ctx context.Context, name string, definition []byte, options *PutOptions) (*Change, error) {
	change, err := call[Change](ctx, c, orDefaults(options).request(http.MethodPut, workflowPath(name), definition))
	if err != nil {
		return nil, err
	}
	folder, name := workflow.SplitPath(name)
	change.Kind, change.Name = "workflow", folder+"/"+name
	return change, nil
}

// Revisions returns the revisions of a workflow that are kept, newest first. One page holds them all.
func (c *Client) Revisions(ctx context.Context, name string) (*Page[Revision], error) {
	return get[Page[Revision]](ctx, c, workflowPath(name)+"/revisions", nil)
}

// RevisionYAML returns one revision of a workflow as a file.
func (c *Client) RevisionYAML(ctx context.Context, name string, revision uint32) ([]byte, error) {
	return c.bytes(ctx, yamlType, workflowPath(name), url.Values{"format": {"yaml"}, "revision": {fmt.Sprint(revision)}})
}

// RevisionDefinition returns the definition in one revision of a workflow.
func (c *Client) RevisionDefinition(ctx context.Context, name string, revision uint32) (*workflow.Workflow, error) {
	return get[workflow.Workflow](ctx, c, workflowPath(name), url.Values{"revision": {fmt.Sprint(revision)}})
}

// Rollback applies an earlier revision of a workflow again, as a new revision.
func (c *Client) Rollback(ctx context.Context, name string, revision uint32, options *PutOptions) (*ApplyReport, error) {
	body, err := json.Marshal(RollbackRequest{Revision: revision})
	if err != nil {
		return nil, err
	}
	return call[ApplyReport](ctx, c, orDefaults(options).request(http.MethodPost, workflowPath(name)+"/rollback", body))
}
