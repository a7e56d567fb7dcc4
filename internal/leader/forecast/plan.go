package forecast

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// This file finds the runs that the state holds or promises, and those that the schedules will make.

// mostDaysAhead bounds the dates that are planned for the sake of waits for a later date.
const mostDaysAhead = 7

func (n *night) chooseDates(date calendar.Date) {
	n.first, n.last = date-1, date
	ahead := 0
	for _, f := range n.order {
		if date == 0 {
			n.last = max(n.last, f.series.Days().Of(n.now.Add(horizon).Std()))
		}
		for i := range f.Definition().Tasks {
			if wait := f.Definition().Tasks[i].Wait; wait != nil {
				ahead = max(ahead, min(wait.Days, mostDaysAhead))
			}
		}
	}
	if date == 0 {
		n.first = calendar.UTCDate(n.now.Std()) - 2 // no zone's date is earlier
	}
	n.last += calendar.Date(ahead)
}

// takeLiveRuns goes on from where the runs of a workflow are.
func (n *night) takeLiveRuns(f *flow) {
	for _, stored := range slices.Backward(slices.Collect(n.state.RunsOf(f.Workflow))) {
		if stored.State.Ended() || n.tooLarge() {
			continue
		}
		r := n.newRun(f, stored.Revision, stored.Trigger, stored.Date(), stored.ScheduledAt)
		r.id, r.stored, r.triggers, r.repeats = stored.ID, stored, !stored.NoTriggers && stored.Parent == 0, stored.Repeats
		n.live[r.id] = r
		if f.Counts(stored) {
			n.count(r)
		}
		if stored.State == model.RunQueued {
			r.stored, f.queued = nil, append(f.queued, r)
			continue
		}
		r.start, f.active = stored.StartedAt, append(f.active, r)
		n.at(n.now, func() { n.resume(r) })
	}
	if len(f.queued) > 0 {
		n.at(n.now, func() { n.admit(f, nil) })
	}
}

func (n *night) plan(f *flow) {
	for _, span := range f.Schedule.Owed {
		n.planOwed(f, span)
	}
	if !f.Rules().HasTimes() || f.Schedule.Paused || f.Spent() {
		return
	}
	remaining, limited := f.Remaining()
	for date := n.first; date <= n.last && !n.tooLarge(); date++ {
		first, last := f.series.Bounds(date)
		if last <= f.Schedule.Cursor {
			continue
		}
		_, final, count := f.series.Occurrences(date)
		for at, due := f.series.Following(max(first-1, f.Schedule.Cursor)); at != 0 && at <= final && (!limited || remaining > 0); remaining-- {
			r := n.newRun(f, f.Revision, model.TriggerSchedule, date, at)
			n.count(r)
			n.at(due, func() { n.arrive(r) })
			if count > limits.ForecastTimes {
				r.note, at = fmt.Sprintf("one of %d on this date", count), max(at, final-1)
			}
			at, due = f.series.Following(at)
		}
	}
}

// planOwed adds the catch-up, the backfill or the rerun of a span.
func (n *night) planOwed(f *flow, span model.Span) {
	rerun := span.Rerun
	waits := rerun != nil && len(rerun.After) > 0
	if !waits && !f.Schedule.GoesOn(span) {
		return
	}
	times := []model.Time{span.First}
	if span.First < span.Last {
		times, _ = catchup.Head(span, limits.ForecastTimes) // what cannot be read does not run
	}
	for _, at := range times {
		date := f.series.Days().Of(at.Std())
		if rerun != nil {
			date = rerun.Date
		}
		if _, covered := slices.BinarySearch(span.Covered, at); covered || n.tooLarge() {
			continue
		}
		r := n.newRun(f, f.Revision, model.TriggerCatchUp, date, at)
		r.triggers, r.repeats = !span.NoTriggers, rerun != nil
		n.count(r)
		if waits {
			n.at(n.now, func() { n.arriveAfter(r, rerun.After) })
		} else {
			n.at(n.now, func() { n.arrive(r) })
		}
	}
}

// arriveAfter lets a rerun arrive once its upstreams have succeeded again.
func (n *night) arriveAfter(r *run, upstreams []model.WorkflowDate) {
	for ; len(upstreams) > 0; upstreams = upstreams[1:] {
		w := n.state.WorkflowByID(upstreams[0].Workflow)
		if w == nil || n.flows[w.Path] == nil {
			continue
		}
		if d := n.need(n.flows[w.Path], upstreams[0].Date); !d.reached {
			r.awaited = append(r.awaited, &d.milestone)
			d.waiters = append(d.waiters, func(by *run) {
				r.startedBy = by
				n.arriveAfter(r, upstreams[1:])
			})
			return
		}
	}
	n.arrive(r)
}
