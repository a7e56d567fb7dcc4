package requests

import (
	"context"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func seriesOf(w *model.Workflow, calendars func(string) *workflow.Calendar) (*catchup.Series, error) {
	series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, calendars)
	if err != nil {
		return nil, refuse(command.Invalid, "%s: schedule: %v", w.Path, err)
	}
	return series, nil
}

// Upcoming returns when the next n scheduled runs of w will start.
func Upcoming(view fsm.View, w *model.Workflow, now time.Time, n int) ([]time.Time, error) {
	series, err := seriesOf(w, view.Calendar)
	if err != nil {
		return []time.Time{}, err
	}
	return series.Upcoming(w, model.TimeOf(now), n), nil
}

// Preview returns when the first n runs of each workflow in the bundle would start if that were applied now.
func (s *Service) Preview(bundle *workflow.Bundle, n int) ([][]time.Time, error) {
	a, times := newApplication(s.stored, bundle, model.TimeOf(s.clock())), make([][]time.Time, len(bundle.Workflows))
	for i, definition := range bundle.Workflows {
		var err error
		times[i], err = a.preview(definition, n)
		if err != nil {
			return nil, err
		}
	}
	return times, nil
}

func (a *application) preview(definition *workflow.Workflow, n int) ([]time.Time, error) {
	w := model.Workflow{Path: definition.Path(), Revision: &model.Revision{Definition: definition}}
	old := present(a.stored.workflow(w.Path))
	timing, err := catchup.Edit(old, definition, a.now, a.calendar)
	if err != nil {
		return nil, refuse(command.Invalid, "%s: schedule: %v", w.Path, err)
	}
	if old != nil && (timing == nil || !timing.Afresh) {
		w.Schedule = model.Schedule{Anchor: old.Schedule.Anchor, Cursor: old.Schedule.Cursor, Due: old.Schedule.Due, Made: old.Schedule.Made}
	}
	if timing != nil {
		w.Schedule.Anchor, w.Schedule.Cursor, w.Schedule.Due = timing.Anchor, max(w.Schedule.Cursor, timing.Cursor), timing.Due
	}
	if w.Rules().At == "" {
		w.Schedule.ResumedAt = a.now // a pause is no part of a preview
	}
	series, err := catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, a.calendar)
	if err != nil {
		return nil, err
	}
	return series.Upcoming(&w, a.now, n), nil
}

// Resume ends a pause or a hold. It returns once what fell inside the pause is on record,
// or after a moment if the leader is too busy for that.
func (s *Service) Resume(ctx context.Context, caller Caller, path string) error {
	if _, err := s.Do(ctx, caller, command.Command{Resume: &command.Resume{Workflow: path}}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	for {
		changed, settled := s.machine.Changed(), false
		s.machine.Read(func(view fsm.View) {
			w := view.Workflow(path)
			settled = w == nil || w.Spent() || w.Rules().Continuous || w.Schedule.Due > w.Schedule.ResumedAt
		})
		if settled {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// Reset forgets a schedule's count and its owed runs, and starts it from its next time.
func (s *Service) Reset(ctx context.Context, caller Caller, path string) error {
	_, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, now model.Time) (*command.Command, error) {
		series, err := seriesOf(w, s.calendar)
		if err != nil {
			return nil, err
		}
		return &command.Command{Reset: &command.Reset{Workflow: path, Epoch: w.Schedule.Epoch, Timing: *catchup.Reset(w, series, now)}}, nil
	})
	return err
}
