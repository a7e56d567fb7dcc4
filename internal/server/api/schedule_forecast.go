package api

import (
	"cmp"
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
	}, inTurn(turn, s.forecast))
	add(s, operation{
		id: "get-night", route: "GET /v1/night", role: roleViewer,
		summary: "Get how the workflows stand for a date, with their runs, forecasts and deadlines",
	}, inTurn(turn, s.night))
}

func inTurn[In, Out any](turn chan struct{}, work func(context.Context, *In) (Out, error)) func(context.Context, *In) (*body[Out], error) {
	return func(ctx context.Context, in *In) (*body[Out], error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			return answer(work(ctx, in))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// forecastDate returns zero for no text.
func forecastDate(text string, now time.Time) (calendar.Date, error) {
	if text == "" {
		return 0, nil
	}
	date, err := calendar.ParseDate(text)
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "date: %v", err)
	}
	if away := date - calendar.UTCDate(now); max(away, -away) > limits.ForecastDays {
		return 0, refuse(http.StatusBadRequest, "date: %s is more than %d days from today", date, limits.ForecastDays)
	}
	return date, nil
}

func (s *Server) forecast(ctx context.Context, in *forecastInput) (*client.Forecast, error) {
	folders, now := scopeOf(ctx), time.Now()
	date, err := forecastDate(in.Date, now)
	if err := cmp.Or(folders.checkFolder(in.Folder), err); err != nil {
		return nil, err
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
