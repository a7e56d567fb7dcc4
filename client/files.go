package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// KeptFile is a file that a task has kept for those after it.
type KeptFile struct {
	// Name is its path in the run's folder.
	Name string `json:"name"`
	Task string `json:"task"`
	Size int64  `json:"size"`
}

// Files returns a run's kept files by name. Of several with one name it gives the last.
func (c *Client) Files(ctx context.Context, id RunID) ([]KeptFile, error) {
	page, err := get[Page[KeptFile]](ctx, c, runPath(id)+"/files", nil)
	if err != nil {
		return nil, err
	}
	return page.Items, nil
}

// CopyFile copies a kept file to w. After an error, what was written is of no use.
func (c *Client) CopyFile(ctx context.Context, w io.Writer, id RunID, name string) error {
	resp, err := c.send(ctx, request{method: http.MethodGet, path: runPath(id) + "/files/" + url.PathEscape(name), stream: true, hold: pollWait})
	if err != nil {
		return err
	}
	defer resp.stream.Close()
	if _, err := io.Copy(w, resp.stream); err != nil {
		return fmt.Errorf("%s broke off: %w", name, err)
	}
	return nil
}
