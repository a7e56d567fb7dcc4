package requests

import (
	"context"
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Backfill queues the past occurrences in a range, and reports those that will run.
func (s *Service) Backfill(ctx context.Context, caller Caller, path string, request client.BackfillRequest) (client.BackfillResult, error) {
	result := client.BackfillResult{Workflow: path, DryRun: request.DryRun}
	outcome, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, now model.Time) (*command.Command, error) {
		spans, err := s.planBackfill(ctx, w, request, now)
		if err != nil {
			return nil, err
		}
		if !request.DryRun {
			result.AskedAt = now.Std()
			return &command.Command{Backfill: &command.Backfill{Workflow: path, Spans: spans}}, nil
		}
		times := []time.Time{}
		result.Count, result.Times = 0, &times
		for _, span := range spans {
			result.Count += span.ToRun()
			if times, err = appendTimes(times, span); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	if !request.DryRun {
		result.Count = outcome.Count
	}
	return result, err
}

// appendTimes adds the occurrences of a span that will run, up to the number that an answer shows.
func appendTimes(times []time.Time, span model.Span) ([]time.Time, error) {
	head, err := catchup.Head(span, limits.BackfillTimesShown-len(times)+len(span.Covered))
	for _, at := range head {
		if _, covered := slices.BinarySearch(span.Covered, at); !covered && len(times) < limits.BackfillTimesShown {
			times = append(times, at.Std())
		}
	}
	return times, err
}

func (s *Service) planBackfill(ctx context.Context, w *model.Workflow, request client.BackfillRequest, now model.Time) ([]model.Span, error) {
	if !w.Rules().HasTimes() {
		return nil, refuse(command.Conflict, "%s has no scheduled times to backfill: it runs %s", w.Path, w.Rules())
	}
	series, err := seriesOf(w, s.calendar)
	if err != nil {
		return nil, err
	}
	from, to, err := backfillRange(request, w.Rules().Timezone, series, now)
	if err != nil {
		return nil, err
	}
	var params map[string]string
	if request.Params != nil && len(*request.Params) > 0 {
		if params, err = workflow.ResolveParams(w.Definition().Params, *request.Params); err != nil {
			return nil, refuse(command.Invalid, "%s: %v", w.Path, err)
		}
	}
	spans, count := series.Backfill(w, from, settledBy(w, to), request.Force), int64(0)
	for i := range spans {
		count, spans[i].Params, spans[i].NoTriggers = count+spans[i].Count, params, request.NoTriggers
	}
	switch {
	case count > limits.BackfillOccurrences:
		return nil, refuse(command.Invalid, "the range holds %d occurrences; the limit for one backfill is %d", count, limits.BackfillOccurrences)
	case len(spans)*sizeOf(params) > limits.RerunBytes:
		return nil, refuse(command.Invalid, "the parameters, once for each of %d stretches of days, are over the limit of %d MiB", len(spans), limits.RerunBytes>>20)
	case request.Force, !request.DryRun && !read(s.stored, fsm.View.RecordsCovered):
		return spans, nil
	}
	return s.markCovered(ctx, w, series, spans)
}

func sizeOf(values map[string]string) (bytes int) {
	for name, value := range values {
		bytes += len(name) + len(value)
	}
	return bytes
}

// settledBy returns a past time, or an earlier one if what follows that is the schedule's own to run.
func settledBy(w *model.Workflow, past model.Time) model.Time {
	if !w.Spent() && (!w.Schedule.Paused || w.Rules().At != "") {
		return min(past, w.Schedule.Cursor)
	}
	return past
}

// markCovered notes in each span the occurrences that have succeeded, are running or are about to run,
// and leaves out a span that has no others.
func (s *Service) markCovered(ctx context.Context, w *model.Workflow, series *catchup.Series, spans []model.Span) ([]model.Span, error) {
	ran := read(s.stored, func(view fsm.View) []model.Time { return view.Covered(w) })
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
			if _, found := slices.BinarySearch(ran, at); found || queued[j] || series.HasSucceeded(w, at) {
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
		if first == end || !schedule.GoesOn(owed) || owed.Rerun != nil && owed.Rerun.Single {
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

func backfillRange(request client.BackfillRequest, timezone string, series *catchup.Series, now model.Time) (from, to model.Time, err error) {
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
	from, to = model.TimeOf(first), model.TimeOf(last)
	// A bare date is the schedule's, which may begin later than midnight.
	if date, err := calendar.ParseDate(request.From); err == nil {
		from, _ = series.Bounds(date)
	}
	if date, err := calendar.ParseDate(request.To); err == nil {
		_, to = series.Bounds(date)
	}
	switch {
	case to < from:
		return 0, 0, refuse(command.Invalid, "to (%s) is before from (%s)", to, from)
	case from > now:
		return 0, 0, refuse(command.Invalid, "from (%s) is in the future; a backfill runs past occurrences", from)
	}
	return max(from, 1), min(to, now), nil
}
