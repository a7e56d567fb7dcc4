package api

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// cursorSlack is how far a cursor may be ahead of this node's clock through ordinary skew.
const cursorSlack = time.Minute

func summaryOf(v fsm.View, w *model.Workflow, now time.Time) client.WorkflowSummary {
	definition := w.Definition()
	// A schedule that cannot be computed has no next time here; scheduleOf gives the reason.
	upcoming, _ := requests.Upcoming(v, w, now, 1)
	summary := client.WorkflowSummary{
		Path: w.Path, Description: definition.Description, Owner: definition.Owner, Tags: definition.Tags,
		Revision: w.Revision.Number, AppliedAt: w.Revision.AppliedAt.Std(), TaskCount: len(definition.Tasks),
		Words: scheduleWords(definition), Timezone: zoneOf(definition), State: client.ScheduleState(w.Status().String()),
		Next: firstOf(upcoming), RunsMade: w.Schedule.Made, Remaining: remainingOf(w),
		HeldBy: idOf(w.Schedule.HeldBy), MissedAt: timeOf(w.Schedule.MissedAt),
		Active: len(w.Active), Queued: len(w.Queued), Recent: []client.RunOutcome{}, Params: paramsOf(definition.Params),
	}
	summary.Folder, summary.Name = workflow.SplitPath(w.Path)
	for r := range v.RunsOf(w, 0) {
		if len(summary.Recent) == limits.RecentOutcomes {
			break
		}
		summary.Recent = append(summary.Recent, client.RunOutcome{
			ID: idOf(r.ID), State: client.RunState(r.State.String()),
			ScheduledAt: r.ScheduledAt.Std(), StartedAt: timeOf(r.StartedAt), EndedAt: timeOf(r.EndedAt),
		})
	}
	return summary
}

func scheduleWords(w *workflow.Workflow) string {
	if w.Trigger != nil && w.Schedule.Kind() == workflow.OnDemand && !orZero(w.Schedule).OnStart {
		return "on a trigger"
	}
	return w.Schedule.String()
}

func scheduleOf(v fsm.View, w *model.Workflow, now time.Time, n int) client.Schedule {
	upcoming, err := requests.Upcoming(v, w, now, n)
	schedule := client.Schedule{
		Workflow: w.Path, Kind: w.Rules().Kind(), Words: scheduleWords(w.Definition()), Timezone: zoneOf(w.Definition()),
		State: client.ScheduleState(w.Status().String()), Next: firstOf(upcoming), RunsMade: w.Schedule.Made, Remaining: remainingOf(w),
		Upcoming: append([]time.Time{}, upcoming...), Skipped: []client.Skip{}, Owed: []client.Owed{},
	}
	schedule.Watchers, schedule.Warning = watchersOf(v, w)
	for _, skip := range w.Schedule.Skipped {
		schedule.Skipped = append(schedule.Skipped, client.Skip{
			First: skip.First.Std(), Last: skip.Last.Std(), Count: skip.Count, Reason: skip.Reason.String(),
		})
	}
	for _, span := range w.Schedule.Owed {
		kind := model.TriggerCatchUp
		if span.Rerun != nil {
			kind = model.TriggerRerun
		} else if span.Backfill {
			kind = model.TriggerBackfill
		}
		schedule.Owed = append(schedule.Owed, client.Owed{
			First: span.First.Std(), Last: span.Last.Std(), Count: span.ToRun(), Kind: kind.String(), HeldBy: idOf(span.HeldBy),
		})
	}
	if w.Status() == model.ScheduleHeld {
		schedule.HeldBy = idOf(w.Schedule.HeldBy)
	}
	if err != nil {
		schedule.Warning = err.Error()
	} else if cursor := w.Schedule.Cursor; cursor.Std().After(now.Add(cursorSlack)) {
		schedule.Warning = fmt.Sprintf("the schedule has settled its times up to %s, which is ahead of the clock, "+
			"and fires nothing before then; if a clock was wrong, reset repairs it", cursor)
	}
	return schedule
}

func zoneOf(definition *workflow.Workflow) string {
	return cmp.Or(orZero(definition.Schedule).Timezone, "UTC")
}

func firstOf(times []time.Time) *time.Time {
	if len(times) == 0 {
		return nil
	}
	return &times[0]
}

// remainingOf counts owed catch-up as remaining, so that it and the runs made add up to times.
func remainingOf(w *model.Workflow) *int64 {
	times := int64(w.Rules().Times)
	if times == 0 {
		return nil
	}
	return new(max(times-w.Schedule.Made, 0))
}
