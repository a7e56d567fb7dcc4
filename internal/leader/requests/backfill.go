package requests

import (
	"context"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Backfill queues the past occurrences in a range, and returns how many of them will run.
func (s *Service) Backfill(ctx context.Context, caller Caller, path string, request client.BackfillRequest) (int64, error) {
	outcome, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, now model.Time) (*command.Command, error) {
		if kind := w.Rules().Kind(); kind == workflow.OnDemand || kind == workflow.ScheduleContinuous {
			return nil, refuse(command.Conflict, "%s has no scheduled times to backfill: it runs %s", path, w.Rules())
		}
		from, to, err := backfillRange(request, w.Rules().Timezone, now)
		if err != nil {
			return nil, err
		}
		if !w.Spent() && (!w.Schedule.Paused || w.Rules().At != "") {
			to = min(to, w.Schedule.Cursor) // the rest is the schedule's to run
		}
		series, err := seriesOf(w, s.calendar)
		if err != nil {
			return nil, err
		}
		spans, count := series.Backfill(w, from, to, request.Force), int64(0)
		for _, span := range spans {
			count += span.Count
		}
		if count > limits.BackfillOccurrences {
			return nil, refuse(command.Invalid, "the range holds %d occurrences; the limit for one backfill is %d", count, limits.BackfillOccurrences)
		}
		if !request.Force {
			if spans, err = s.markCovered(ctx, w, spans); err != nil {
				return nil, err
			}
		}
		return &command.Command{Backfill: &command.Backfill{Workflow: path, Spans: spans}}, nil
	})
	return outcome.Count, err
}

// markCovered notes in each span the occurrences that have succeeded, are running or are about to run,
// and leaves out a span that has no others.
func (s *Service) markCovered(ctx context.Context, w *model.Workflow, spans []model.Span) ([]model.Span, error) {
	var ran []model.Time
	var recorded bool
	s.machine.Read(func(view fsm.View) { ran, recorded = view.Covered(w) })
	if !recorded {
		return spans, nil
	}
	archived, err := s.occurrences(ctx, w.Path, model.RunSucceeded)
	if err != nil {
		return nil, err
	}
	ran = append(ran, archived...)
	slices.Sort(ran)
	for i := range spans {
		span := &spans[i]
		times, err := catchup.Head(*span, int(span.Count))
		if err != nil {
			return nil, err
		}
		queued, err := alreadyQueued(&w.Schedule, times)
		if err != nil {
			return nil, err
		}
		for j, at := range times {
			if _, found := slices.BinarySearch(ran, at); found || queued[j] {
				span.Covered = append(span.Covered, at)
			}
		}
	}
	return slices.DeleteFunc(spans, func(span model.Span) bool { return span.ToRun() == 0 }), nil
}

// alreadyQueued reports, for each of the ordered times, whether the schedule is working towards it.
func alreadyQueued(schedule *model.Schedule, times []model.Time) ([]bool, error) {
	queued := make([]bool, len(times))
	for _, owed := range schedule.Owed {
		first, _ := slices.BinarySearch(times, owed.First)
		end, _ := slices.BinarySearch(times, owed.Last+1)
		if first == end || !schedule.GoesOn(owed) {
			continue
		}
		table, err := catchup.TimetableOf(owed)
		if err != nil {
			return nil, err
		}
		for i := first; i < end; i++ {
			if _, passedOver := slices.BinarySearch(owed.Covered, times[i]); !queued[i] && !passedOver {
				next, found := table.Next((times[i] - 1).Std())
				queued[i] = found && model.TimeOf(next) == times[i]
			}
		}
	}
	return queued, nil
}

func backfillRange(request client.BackfillRequest, timezone string, now model.Time) (from, to model.Time, err error) {
	zone, err := calendar.Zone(timezone)
	if err != nil {
		return 0, 0, err
	}
	first, err := calendar.ParseMoment(request.From, zone)
	if err != nil {
		return 0, 0, refuse(command.Invalid, "from: %v", err)
	}
	last, err := calendar.ParseEnd(request.To, zone)
	if err != nil {
		return 0, 0, refuse(command.Invalid, "to: %v", err)
	}
	switch from, to = model.TimeOf(first), model.TimeOf(last); {
	case to < from:
		return 0, 0, refuse(command.Invalid, "to (%s) is before from (%s)", to, from)
	case from > now:
		return 0, 0, refuse(command.Invalid, "from (%s) is in the future; a backfill runs past occurrences", from)
	}
	return max(from, 1), min(to, now), nil
}
