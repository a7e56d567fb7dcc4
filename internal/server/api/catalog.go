package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/workflow"
)

// NamePath names a calendar or a pool.
type NamePath struct {
	Name string `path:"name"`
}

func (s *Server) addCatalog() {
	add(s, operation{id: "list-folders", route: "GET /v1/folders", role: roleViewer, summary: "List folders"}, s.listFolders)
	add(s, operation{id: "copy-folder", route: "POST /v1/folders/{folder}/copy", role: roleAdmin, bulk: true, summary: "Copy a folder's workflows"}, s.copyFolder)

	add(s, operation{id: "list-calendars", route: "GET /v1/calendars", role: roleViewer, summary: "List calendars"}, s.listCalendars)
	add(s, operation{id: "get-calendar", route: "GET /v1/calendars/{name}", role: roleViewer, summary: "Get a calendar"}, s.getCalendar)
	add(s, operation{id: "list-calendar-days", route: "GET /v1/calendars/{name}/days", role: roleViewer, summary: "List what a calendar says of each day of a year"}, s.calendarDays)
	add(s, operation{id: "put-calendar", route: "PUT /v1/calendars/{name}", role: roleAdmin, summary: "Create or replace a calendar"}, s.putCalendar)
	add(s, operation{id: "delete-calendar", route: "DELETE /v1/calendars/{name}", role: roleAdmin, summary: "Delete a calendar"},
		func(ctx context.Context, in *NamePath) (*struct{}, error) {
			return s.delete(ctx, command.Delete{Calendar: in.Name})
		})

	add(s, operation{id: "list-locks", route: "GET /v1/locks", role: roleViewer, summary: "List locks with their holders and waiters"}, s.listLocks)
	add(s, operation{id: "list-pools", route: "GET /v1/pools", role: roleViewer, summary: "List pools"}, s.listPools)
	add(s, operation{id: "get-pool", route: "GET /v1/pools/{name}", role: roleViewer, summary: "Get a pool"}, s.getPool)
	add(s, operation{id: "put-pool", route: "PUT /v1/pools/{name}", role: roleAdmin, summary: "Create or replace a pool"}, s.putPool)
	add(s, operation{id: "delete-pool", route: "DELETE /v1/pools/{name}", role: roleAdmin, summary: "Delete a pool"},
		func(ctx context.Context, in *NamePath) (*struct{}, error) {
			return s.delete(ctx, command.Delete{Pool: in.Name})
		})
}

func (s *Server) delete(ctx context.Context, what command.Delete) (*struct{}, error) {
	_, err := s.requests.Do(ctx, asker(ctx), command.Command{Delete: &what})
	return &struct{}{}, err
}

func (s *Server) listFolders(ctx context.Context, in *Paging) (*body[client.Page[client.Folder]], error) {
	return list(s, *in, func(v fsm.View, p *pager[client.Folder]) error {
		for name, size := range v.Folders(p.after) {
			if !scopeOf(ctx).hasFolder(name) {
				continue // unvisited, or a cursor would hold its name
			}
			if !p.visit(name) {
				break
			}
			p.add(client.Folder{Name: name, Workflows: size}, 0)
		}
		return nil
	})
}

type copyFolderInput struct {
	Folder string `path:"folder"`
	Body   client.CopyFolderRequest
}

func (s *Server) copyFolder(ctx context.Context, in *copyFolderInput) (*body[*client.ApplyReport], error) {
	callOf(ctx).target = in.Folder + " to " + in.Body.To
	if err := s.checkCopy(scopeOf(ctx), in.Folder, in.Body.To); err != nil {
		return nil, err
	}
	return answer(s.requests.CopyFolder(ctx, asker(ctx), in.Folder, in.Body.To))
}

func calendarOf(c *workflow.Calendar) client.Calendar {
	return client.Calendar{
		Name: c.Name, Description: c.Description, Weekend: c.Weekend, Through: string(c.Through), Dates: append([]string{}, c.Dates...),
	}
}

func (s *Server) listCalendars(_ context.Context, in *Paging) (*body[client.Page[client.Calendar]], error) {
	return list(s, *in, func(v fsm.View, p *pager[client.Calendar]) error {
		for calendar := range v.CalendarsAfter(p.after) {
			if !p.visit(calendar.Name) {
				break
			}
			p.add(calendarOf(calendar), len(calendar.Dates))
		}
		return nil
	})
}

func (s *Server) getCalendar(_ context.Context, in *NamePath) (*body[client.Calendar], error) {
	var calendar *workflow.Calendar
	s.machine.Read(func(v fsm.View) { calendar = v.Calendar(in.Name) })
	if calendar == nil {
		return nil, refuse(http.StatusNotFound, "there is no calendar %.200s", in.Name)
	}
	return answer(calendarOf(calendar), nil)
}

type calendarRequest struct {
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Weekend     []string `json:"weekend,omitempty" doc:"The default is Saturday and Sunday. An empty list is no weekend."`
	Through     string   `json:"through,omitempty" doc:"The last day for which the dates are known."`
	Dates       []string `json:"dates"`
}

type putCalendarInput struct {
	NamePath
	Body calendarRequest
}

func (s *Server) putCalendar(ctx context.Context, in *putCalendarInput) (*body[client.Calendar], error) {
	calendar := &workflow.Calendar{
		Name: in.Name, Description: in.Body.Description, Weekend: in.Body.Weekend, Through: workflow.Moment(in.Body.Through), Dates: in.Body.Dates,
	}
	if in.Body.Weekend != nil && len(in.Body.Weekend) == 0 {
		calendar.Weekend = workflow.Weekend{workflow.NoWeekend}
	}
	return answer(calendarOf(calendar), s.putNamed(ctx, in.Name, in.Body.Name, &workflow.Bundle{Calendars: []*workflow.Calendar{calendar}}))
}

func (s *Server) putNamed(ctx context.Context, inPath, inBody string, bundle *workflow.Bundle) error {
	if inBody != "" && inBody != inPath {
		return refuse(http.StatusUnprocessableEntity, "the body names %.200q, which does not match %.200q in the path", inBody, inPath)
	}
	if err := bundle.Validate(); err != nil {
		return err
	}
	_, err := s.requests.Apply(ctx, asker(ctx), bundle, requests.ApplyOptions{})
	return err
}

func poolOf(v fsm.View, p *workflow.Pool) client.Pool {
	_, used := v.Pool(p.Name)
	return client.Pool{Name: p.Name, Description: p.Description, Limit: p.Limit, Used: used}
}

// ownPools returns the pools that the admin of a folder, or else of all the folders, may apply.
func (s *Server) ownPools(folders scope, folder string) (pools []*workflow.Pool) {
	if folder != "" {
		folders = scope{folder}
	}
	s.machine.Read(func(v fsm.View) { pools = v.Pools() })
	return slices.DeleteFunc(pools, func(p *workflow.Pool) bool { return folders.checkPoolChange(p.Name) != nil })
}

func (s *Server) listPools(ctx context.Context, in *Paging) (*body[client.Page[client.Pool]], error) {
	return list(s, *in, func(v fsm.View, p *pager[client.Pool]) error {
		for pool := range v.PoolsAfter(p.after) {
			if !scopeOf(ctx).seesPool(pool.Name) {
				continue // unvisited, or a cursor would hold its name
			}
			if !p.visit(pool.Name) {
				break
			}
			p.add(poolOf(v, pool), 0)
		}
		return nil
	})
}

func (s *Server) getPool(ctx context.Context, in *NamePath) (found *body[client.Pool], err error) {
	if folders := scopeOf(ctx); !folders.seesPool(in.Name) {
		return nil, folders.denial("pool " + in.Name)
	}
	s.machine.Read(func(v fsm.View) {
		if pool, _ := v.Pool(in.Name); pool != nil {
			found, err = answer(poolOf(v, pool), nil)
		} else {
			err = refuse(http.StatusNotFound, "there is no pool %.200s", in.Name)
		}
	})
	return found, err
}

type poolRequest struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Limit       int    `json:"limit"`
	Used        int    `json:"used,omitempty" doc:"Ignored, so that what GET gives can be put back."`
}

type putPoolInput struct {
	NamePath
	Body poolRequest
}

func (s *Server) putPool(ctx context.Context, in *putPoolInput) (*body[client.Pool], error) {
	pool := &workflow.Pool{Name: in.Name, Description: in.Body.Description, Limit: in.Body.Limit}
	if err := s.putNamed(ctx, in.Name, in.Body.Name, &workflow.Bundle{Pools: []*workflow.Pool{pool}}); err != nil {
		return nil, err
	}
	return s.getPool(ctx, &in.NamePath)
}
