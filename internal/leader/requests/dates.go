package requests

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// CheckDatesKept refuses a question about outcomes that the cluster does not record, as every day would seem not to have run.
func CheckDatesKept(view fsm.View) error {
	if view.KeepsDates() {
		return nil
	}
	return refuse(command.Conflict, "the outcomes of dates need format 2, and the cluster has format %d; `reprise runs --date` lists a day's runs", view.Format())
}

// ParseDate reads the date of a request, which may be today or yesterday. Empty text is today.
func ParseDate(text string, days calendar.Days, now time.Time) (calendar.Date, error) {
	today := days.Of(now)
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "today":
		return today, nil
	case "yesterday":
		return today - 1, nil
	}
	if text == "" {
		return today, nil
	}
	date, err := calendar.ParseDate(text)
	switch {
	case err != nil:
		return 0, refuse(command.Invalid, "date: %v", err)
	case date <= calendar.UTCDate(time.Unix(0, 0))+1 || date > today+limits.DaysAhead:
		return 0, refuse(command.Invalid, "date: %s is out of range; it must lie after 1970-01-02, and at most %d days ahead", date, limits.DaysAhead)
	}
	return date, nil
}

// placeStart gives a manual run its date. With a chosen one it stands for that date's occurrence, if there is exactly one.
func (s *Service) placeStart(c *command.Start, w *model.Workflow, text string, now model.Time) error {
	series, err := seriesOf(w, s.calendar)
	if err != nil && text == "" {
		return nil // a schedule that cannot be read keeps nobody from starting a run
	} else if err != nil {
		return err
	}
	if c.Day.Date, err = ParseDate(text, series.Days(), now.Std()); err != nil {
		return err
	}
	if c.ForDate = text != ""; !c.ForDate || !w.Rules().HasTimes() {
		return nil
	}
	if at, _, count := series.Occurrences(c.Day.Date); count == 1 {
		c.At, c.Day = at, series.DayOf(w, at)
	}
	return nil
}

// SetVariables replaces saved values of a workflow's persistent variables.
func (s *Service) SetVariables(ctx context.Context, caller Caller, path string, given map[string]string) error {
	_, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, _ model.Time) (*command.Command, error) {
		declared, values := w.Definition().Variables, make(map[string]string, len(given))
		for _, name := range slices.Sorted(maps.Keys(given)) {
			variable, found := declared[name]
			if !found {
				return nil, refuse(command.Invalid, "%s has no variable %.140q%s", path, name, nearest.Hint(name, maps.Keys(declared)))
			}
			if !variable.Persistent {
				return nil, refuse(command.Invalid, "variable %s of %s is not persistent, so every run begins with its default", name, path)
			}
			var err error
			if values[name], err = variable.Type.Normalize(given[name]); err != nil {
				return nil, refuse(command.Invalid, "variable %s: %v", name, err)
			}
		}
		return &command.Command{SetVariables: &command.SetVariables{Workflow: path, Revision: w.Revision.Number, Values: values}}, nil
	})
	return err
}
