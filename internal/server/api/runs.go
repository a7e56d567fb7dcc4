package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// RunPath names a run.
type RunPath struct {
	ID string `path:"id"`
}

// TaskPath names a task in a run.
type TaskPath struct {
	RunPath
	Task string `path:"task"`
}

func (s *Server) addRuns() {
	add(s, operation{id: "list-runs", route: "GET /v1/runs", role: roleViewer, summary: "List runs, newest first"}, s.listRuns)
	add(s, operation{id: "get-run", route: "GET /v1/runs/{id}", role: roleViewer, summary: "Get a run, or wait for it"}, s.getRun)
}

func parseRunID(text string) (model.RunID, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil || id == 0 {
		return 0, refuse(http.StatusNotFound, "there is no run %.40q; a run's id is a number", text)
	}
	return model.RunID(id), nil
}

func (s *Server) readRun(ctx context.Context, id string) (client.Run, error) {
	var shown shownRun
	if err := s.withRun(ctx, id, func(v fsm.View, r *model.Run) { shown = show(v, r, true) }); err != nil {
		return client.Run{}, err
	}
	runs, err := s.withCallers(ctx, []shownRun{shown})
	if err != nil {
		return client.Run{}, err
	}
	runs[0].Version, err = versionOf(runs[0])
	return runs[0], err
}

type getRunInput struct {
	RunPath
	Wait    string `query:"wait" doc:"Hold the request this long, as in 30s, until the run has ended or is suspended. At most 5m."`
	Version string `query:"version" doc:"With wait, hold it instead until the run's version is another than this."`
}

func (s *Server) getRun(ctx context.Context, in *getRunInput) (*body[client.Run], error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	if in.Version == "" {
		id, _ := parseRunID(in.ID) // readRun refuses a bad one
		s.watch(ctx, wait, func() (settled bool) {
			s.machine.Read(func(v fsm.View) {
				run := v.Run(id)
				settled = run == nil || run.State.Ended() || run.State == model.RunSuspended
			})
			return settled
		})
		return answer(s.readRun(ctx, in.ID))
	}
	var run client.Run
	s.watch(ctx, wait, func() bool {
		run, err = s.readRun(ctx, in.ID)
		return err != nil || run.Version != in.Version
	})
	return answer(run, err)
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > limits.LongPoll {
		return 0, refuse(http.StatusUnprocessableEntity, "wait must be a duration such as 30s, of at most %s, not %.40q", limits.LongPoll, text)
	}
	return wait, nil
}
