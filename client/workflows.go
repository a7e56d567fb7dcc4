package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"iter"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/workflow"
)

// File is YAML or JSON that holds workflows, calendars, pools and folders.
type File struct {
	// Name appears in the problems that are found in it.
	Name string
	Data []byte
}

// ApplyOptions are the choices for Apply.
type ApplyOptions struct {
	// DryRun reports what would change, and changes nothing.
	DryRun bool
}

// Apply stores everything in the files, or nothing if any part is refused. Together
// they may hold 32 MiB.
func (c *Client) Apply(ctx context.Context, files []File, options *ApplyOptions) (*ApplyReport, error) {
	r := request{path: "/v1/apply", query: url.Values{"dry_run": {flag(orDefaults(options).DryRun)}}}
	if slices.ContainsFunc(files, func(file File) bool { return folderDocument.Match(file.Data) }) {
		r.hold = wholeFolderWait
	}
	return sendFiles[ApplyReport](ctx, c, r, files)
}

// wholeFolderWait is for a request whose work grows with a folder's workflows, however small its files are.
const wholeFolderWait = time.Minute

var folderDocument = regexp.MustCompile(`kind\W+(?i:folder)`)

// Prune is Apply that also deletes, in the same commit, the workflows of a folder that the files lack.
// It is refused if the files hold none of that folder.
func (c *Client) Prune(ctx context.Context, folder string, files []File, options *ApplyOptions) (*ApplyReport, error) {
	if folder == "" {
		return nil, errors.New("a prune needs a folder")
	}
	query := url.Values{"dry_run": {flag(orDefaults(options).DryRun)}, "prune": {folder}}
	return sendFiles[ApplyReport](ctx, c, request{path: "/v1/apply", query: query, hold: wholeFolderWait}, files)
}

func sendFiles[T any](ctx context.Context, c *Client, r request, files []File) (*T, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	// With a random boundary, a repeat under the same idempotency key would be another request.
	hash := sha256.New()
	for _, file := range files {
		hash.Write(file.Data)
	}
	if err := form.SetBoundary(hex.EncodeToString(hash.Sum(nil))); err != nil {
		return nil, err
	}
	for _, file := range files {
		part, err := form.CreateFormFile("file", file.Name)
		if err != nil {
			return nil, err
		}
		if _, err := part.Write(file.Data); err != nil {
			return nil, err
		}
	}
	if err := form.Close(); err != nil {
		return nil, err
	}
	r.method, r.body, r.contentType = http.MethodPost, body.Bytes(), form.FormDataContentType()
	return call[T](ctx, c, r)
}

// ScheduleOptions choose how far ahead to look.
type ScheduleOptions struct {
	// Upcoming is the number of times to return. The default is 5, and the greatest 1,000.
	Upcoming int
}

// Preview checks a file and returns when its workflows would run. It stores nothing.
func (c *Client) Preview(ctx context.Context, file File, options *ScheduleOptions) (*Preview, error) {
	return call[Preview](ctx, c, request{
		method: http.MethodPost, path: "/v1/preview", body: file.Data, contentType: "application/yaml",
		query: url.Values{"n": {number(orDefaults(options).Upcoming)}, "file": {file.Name}},
	})
}

// ExportOptions choose what to export.
type ExportOptions struct {
	// Folder limits the export to that folder's document, workflows and own pools.
	Folder string
}

// Export returns the definitions as YAML that Apply accepts.
func (c *Client) Export(ctx context.Context, options *ExportOptions) ([]byte, error) {
	return c.bytes(ctx, yamlType, "/v1/export", url.Values{"folder": {orDefaults(options).Folder}})
}

const yamlType = "application/yaml"

func (c *Client) bytes(ctx context.Context, mediaType, path string, query url.Values) ([]byte, error) {
	resp, err := c.sendFor(ctx, mediaType, request{method: http.MethodGet, path: path, query: query, hold: 5 * time.Second})
	if err != nil {
		return nil, err
	}
	return resp.data, nil
}

// WorkflowsOptions filter a list of workflows.
type WorkflowsOptions struct {
	PageOptions
	Folder string
	State  ScheduleState
	// Search is text that the path, the description, the owner or a tag holds, in any letter case.
	Search string
}

func (o WorkflowsOptions) query() url.Values {
	query := o.PageOptions.query()
	query.Set("folder", o.Folder)
	query.Set("state", string(o.State))
	query.Set("q", o.Search)
	return query
}

// ListWorkflows returns one page of workflows, in the order of their paths.
func (c *Client) ListWorkflows(ctx context.Context, options *WorkflowsOptions) (*Page[WorkflowSummary], error) {
	return get[Page[WorkflowSummary]](ctx, c, "/v1/workflows", orDefaults(options).query())
}

// Workflows yields every workflow, in the order of their paths. An error ends it.
func (c *Client) Workflows(ctx context.Context, options *WorkflowsOptions) iter.Seq2[WorkflowSummary, error] {
	return all[WorkflowSummary](ctx, c, "/v1/workflows", orDefaults(options).query)
}

func workflowPath(name string) string {
	folder, base, ok := strings.Cut(name, "/")
	if !ok {
		folder, base = workflow.DefaultFolder, name
	}
	return "/v1/workflows/" + url.PathEscape(folder) + "/" + url.PathEscape(base)
}

// Workflow returns how a workflow stands.
func (c *Client) Workflow(ctx context.Context, name string) (*WorkflowSummary, error) {
	return get[WorkflowSummary](ctx, c, workflowPath(name)+"/summary", nil)
}

// Definition returns the current definition of a workflow.
func (c *Client) Definition(ctx context.Context, name string) (*workflow.Workflow, error) {
	data, err := c.bytes(ctx, "application/json", workflowPath(name), nil)
	if err != nil {
		return nil, err
	}
	definition := new(workflow.Workflow)
	return definition, json.Unmarshal(data, definition)
}

// DefinitionYAML returns the current definition of a workflow as a file.
func (c *Client) DefinitionYAML(ctx context.Context, name string) ([]byte, error) {
	return c.bytes(ctx, yamlType, workflowPath(name), url.Values{"format": {"yaml"}})
}

// ExpandedYAML returns a workflow as it runs: with its defaults, and the keys of its folder, filled in.
func (c *Client) ExpandedYAML(ctx context.Context, name string) ([]byte, error) {
	return c.bytes(ctx, yamlType, workflowPath(name), url.Values{"format": {"yaml"}, "expanded": {"true"}})
}

// DeleteWorkflow removes a workflow and its schedule.
func (c *Client) DeleteWorkflow(ctx context.Context, name string) error {
	return c.delete(ctx, workflowPath(name))
}

// Schedule returns the state of a workflow's schedule.
func (c *Client) Schedule(ctx context.Context, name string, options *ScheduleOptions) (*Schedule, error) {
	return get[Schedule](ctx, c, workflowPath(name)+"/schedule", url.Values{"n": {number(orDefaults(options).Upcoming)}})
}

// Pause stops a schedule from firing. It keeps its count.
func (c *Client) Pause(ctx context.Context, name string) (*Schedule, error) {
	return call[Schedule](ctx, c, request{method: http.MethodPost, path: workflowPath(name) + "/pause"})
}

// Resume ends a pause or a hold. Nothing from the pause is run, except an at.
func (c *Client) Resume(ctx context.Context, name string) (*Schedule, error) {
	return call[Schedule](ctx, c, request{method: http.MethodPost, path: workflowPath(name) + "/resume"})
}

// Reset forgets a schedule's count and starts it from its next time.
func (c *Client) Reset(ctx context.Context, name string) (*Schedule, error) {
	return call[Schedule](ctx, c, request{method: http.MethodPost, path: workflowPath(name) + "/reset"})
}

// Backfill queues runs for past occurrences, at most 100,000 at a time.
func (c *Client) Backfill(ctx context.Context, name string, span BackfillRequest) (*BackfillResult, error) {
	return write[BackfillResult](ctx, c, http.MethodPost, workflowPath(name)+"/backfill", &span)
}
