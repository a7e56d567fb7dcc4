package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/reprise/reprise/workflow"
)

// Folders yields every folder, by name. An error ends it.
func (c *Client) Folders(ctx context.Context, options *PageOptions) iter.Seq2[Folder, error] {
	return all[Folder](ctx, c, "/v1/folders", orDefaults(options).query)
}

// CopyFolder copies a folder's workflows. The schedules of the copies start afresh.
func (c *Client) CopyFolder(ctx context.Context, folder string, target CopyFolderRequest) (*ApplyReport, error) {
	return write[ApplyReport](ctx, c, http.MethodPost, "/v1/folders/"+url.PathEscape(folder)+"/copy", &target)
}

// Calendars yields every calendar, by name. An error ends it.
func (c *Client) Calendars(ctx context.Context, options *PageOptions) iter.Seq2[Calendar, error] {
	return all[Calendar](ctx, c, "/v1/calendars", orDefaults(options).query)
}

// Calendar returns one calendar.
func (c *Client) Calendar(ctx context.Context, name string) (*Calendar, error) {
	return get[Calendar](ctx, c, "/v1/calendars/"+url.PathEscape(name), nil)
}

// CalendarDays returns every day of a year as a calendar has it.
func (c *Client) CalendarDays(ctx context.Context, name string, year int) (*Page[CalendarDay], error) {
	return get[Page[CalendarDay]](ctx, c, "/v1/calendars/"+url.PathEscape(name)+"/days", url.Values{"year": {strconv.Itoa(year)}})
}

// PutCalendar creates or replaces a calendar.
func (c *Client) PutCalendar(ctx context.Context, calendar workflow.Calendar) (*Calendar, error) {
	return write[Calendar](ctx, c, http.MethodPut, "/v1/calendars/"+url.PathEscape(calendar.Name), &calendar)
}

// DeleteCalendar removes a calendar that no schedule uses.
func (c *Client) DeleteCalendar(ctx context.Context, name string) error {
	return c.delete(ctx, "/v1/calendars/"+url.PathEscape(name))
}

// Pools yields every pool, by name. An error ends it.
func (c *Client) Pools(ctx context.Context, options *PageOptions) iter.Seq2[Pool, error] {
	return all[Pool](ctx, c, "/v1/pools", orDefaults(options).query)
}

// Pool returns one pool.
func (c *Client) Pool(ctx context.Context, name string) (*Pool, error) {
	return get[Pool](ctx, c, "/v1/pools/"+url.PathEscape(name), nil)
}

// PutPool creates or replaces a pool.
func (c *Client) PutPool(ctx context.Context, pool workflow.Pool) (*Pool, error) {
	return write[Pool](ctx, c, http.MethodPut, "/v1/pools/"+url.PathEscape(pool.Name), &pool)
}

// DeletePool removes a pool that no task uses.
func (c *Client) DeletePool(ctx context.Context, name string) error {
	return c.delete(ctx, "/v1/pools/"+url.PathEscape(name))
}
