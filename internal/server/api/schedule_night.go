package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/night"
	"github.com/reprise/reprise/internal/state/model"
)

type nightInput struct {
	Date     string `query:"date" doc:"The default is the date that it is now for most of the workflows."`
	Folder   string `query:"folder"`
	Search   string `query:"q" maxLength:"256" doc:"Text that the path, the description, the owner or a tag holds, in any letter case."`
	Standing string `query:"standing" enum:"trouble,under_way,to_come,succeeded"`
	Limit    int    `query:"limit" minimum:"1" doc:"The most workflows to return: 100 by default, and never over 200."`
	Cursor   string `query:"cursor" doc:"The next of the page before."`
}

func (s *Server) night(ctx context.Context, in *nightInput) (*client.Night, error) {
	folders, now := scopeOf(ctx), time.Now()
	var unkept error
	s.machine.Read(func(v fsm.View) { unkept = requests.CheckDatesKept(v) })
	date, err := forecastDate(in.Date, now)
	if err := cmp.Or(folders.checkFolder(in.Folder), unkept, err); err != nil {
		return nil, err
	}
	// The order changes as the night goes on, so a cursor can only be a count.
	skip, err := strconv.Atoi(cmp.Or(in.Cursor, "0"))
	if err != nil || skip < 0 {
		return nil, badCursor()
	}
	state, matches := s.machine.Freeze(), searchFor(in.Search)
	if in.Folder != "" && !state.HasFolder(in.Folder) {
		return nil, refuse(http.StatusNotFound, "there is no folder %.200s", in.Folder)
	}
	result, more := night.Make(ctx, night.Question{
		Read: s.machine.Read, Archive: s.history, State: state, Visible: folders.hasWorkflow, Date: date, Now: now,
		Standing: client.Standing(in.Standing), Skip: skip, Limit: min(cmp.Or(in.Limit, limits.DefaultPageItems), limits.NightItems),
		Workflows: func(yield func(*model.Workflow) bool) {
			for w := range folders.workflows(in.Folder, state.Workflows) {
				if matches(w) && !yield(w) {
					return
				}
			}
		},
	})
	for i := range result.Items {
		s.addCause(ctx, &result.Items[i].DateOutcome)
		s.addCause(ctx, result.Items[i].InTheWay)
	}
	if more {
		result.Next = strconv.Itoa(skip + len(result.Items))
	}
	return result, nil
}
