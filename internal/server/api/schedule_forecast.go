package api

import (
	"context"
	"net/http"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/forecast"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

type forecastInput struct {
	Date   string `query:"date" doc:"The date whose runs are wanted. The default is whatever is alive, or due within 24 hours."`
	Folder string `query:"folder"`
}

func (s *Server) addForecast() {
	// One is made at a time, so that forecasts cannot take all of a node's processors.
	turn := make(chan struct{}, 1)
	add(s, operation{
		id: "get-forecast", route: "GET /v1/forecast", role: roleViewer,
		summary: "Get when the coming runs are expected to start and end, and whether deadlines will be met",
	}, func(ctx context.Context, in *forecastInput) (*body[*client.Forecast], error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			return answer(s.forecast(scopeOf(ctx), in))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
}

func (s *Server) forecast(folders scope, in *forecastInput) (*client.Forecast, error) {
	if err := folders.checkFolder(in.Folder); err != nil {
		return nil, err
	}
	now, date := time.Now(), calendar.Date(0)
	if in.Date != "" {
		var err error
		date, err = calendar.ParseDate(in.Date)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "date: %v", err)
		}
		if away := date - calendar.UTCDate(now); max(away, -away) > limits.ForecastDays {
			return nil, refuse(http.StatusBadRequest, "date: %s is more than %d days from today", date, limits.ForecastDays)
		}
	}
	state := s.machine.Freeze()
	if in.Folder != "" && !state.HasFolder(in.Folder) {
		return nil, refuse(http.StatusNotFound, "there is no folder %.200s", in.Folder)
	}
	workflows := folders.workflows(in.Folder, state.Workflows)
	result, err := forecast.Make(state, model.TimeOf(now), workflows, date, folders.hasWorkflow)
	if err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "%v; ask for one folder", err)
	}
	return result, nil
}
