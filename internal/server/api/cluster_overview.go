package api

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// missedLately is how long a missed run needs attention.
const missedLately = 24 * time.Hour

func (s *Server) addOverview() {
	add(s, operation{
		id: "get-overview", route: "GET /v1/overview", role: roleViewer,
		summary: "Get what needs attention, what is running and what is next",
	}, func(ctx context.Context, _ *struct{}) (*body[client.Overview], error) {
		var overview client.Overview
		s.machine.Read(func(v fsm.View) { overview = overviewOf(v, scopeOf(ctx), time.Now().UTC()) })
		overview.Overrun = s.overrunRuns(ctx, scopeOf(ctx))
		s.addEnded(ctx, &overview, scopeOf(ctx))
		return answer(overview, nil)
	})
}

// addEnded completes an overview from the archive. The rest is of use without it, so an archive that cannot be read is no error.
func (s *Server) addEnded(ctx context.Context, o *client.Overview, folders scope) {
	var err error
	o.Failed, err = s.openFailures(ctx, folders)
	if err != nil {
		return
	}
	archived, _ := s.history.Counts(ctx, folders)
	for state, n := range archived {
		o.Runs[client.RunState(model.RunState(state).String())] += n
	}
	for _, summaries := range [][]client.WorkflowSummary{o.Held, o.Missed, o.Next} {
		s.addRecent(ctx, summaries)
	}
}

func overviewOf(v fsm.View, folders scope, now time.Time) client.Overview {
	run := func(r *model.Run) (client.Run, bool) {
		if !folders.hasRun(r) {
			return client.Run{}, false
		}
		return runOf(v, r), true
	}
	summary := func(w *model.Workflow) (client.WorkflowSummary, bool) {
		if !folders.hasWorkflow(w.Path) {
			return client.WorkflowSummary{}, false
		}
		return summaryOf(v, w, now), true
	}
	o := client.Overview{
		Now: now, Workflows: map[client.ScheduleState]int{}, Runs: map[client.RunState]int{}, Approvals: []client.Approval{},
		Unplaceable: unplaceable(v, folders), Undelivered: undelivered(v, folders),
		Suspended:   few(runsIn(v, 0, model.RunSuspended, model.RunSuspending), run),
		Recoverable: few(v.RecoverableRuns(0), run),
		Held:        few(v.WorkflowsIn(model.ScheduleHeld, "", ""), summary),
		Missed:      few(missedSince(v, model.TimeOf(now.Add(-missedLately))), summary),
		Running:     few(runsIn(v, 0, model.RunRunning, model.RunRecovering, model.RunCanceling, model.RunAborting), run),
		Next: few(v.Due(0), func(w *model.Workflow) (client.WorkflowSummary, bool) {
			next, _ := summary(w)
			return next, next.Next != nil
		}),
	}
	// The planner also looks at a schedule for an excluded time, so its order is only nearly that of the runs.
	slices.SortStableFunc(o.Next, func(a, b client.WorkflowSummary) int { return a.Next.Compare(*b.Next) })
	for _, calendar := range v.CalendarsEnding(now) {
		if len(o.EndingCalendars) < limits.OverviewItems {
			o.EndingCalendars = append(o.EndingCalendars, client.EndingCalendar{Name: calendar.Name, Through: string(calendar.Through)})
		}
	}
	counts := countsIn(v, folders)
	for status, n := range counts.Schedules {
		o.Workflows[client.ScheduleState(model.ScheduleStatus(status).String())] = n
	}
	for state, n := range counts.Runs {
		o.Runs[client.RunState(model.RunState(state).String())] = n
	}
	for r, i := range v.Asking() {
		if len(o.Approvals) == limits.OverviewItems {
			break
		}
		if !folders.hasRun(r) {
			continue
		}
		o.Approvals = append(o.Approvals, client.Approval{
			Run: idOf(r.ID), Workflow: r.Path, Task: r.Spec(i).Name, Prompt: r.Tasks[i].Subject,
			Since: timeOf(orZero(r.Tasks[i].Last()).StartedAt),
		})
	}
	return o
}

// countsIn counts what the state only totals for the whole cluster. It stops at limits.PageScan entries.
func countsIn(v fsm.View, folders scope) (counts model.Counts) {
	if len(folders) == 0 {
		return v.Counts()
	}
	seen := 0
	for w := range folders.workflows("", func(folder string) iter.Seq[*model.Workflow] { return v.Workflows(folder, "") }) {
		counts.Schedules[w.Status()]++
		for r := range v.RunsOf(w, 0) {
			counts.Runs[r.State]++
			seen++
		}
		if seen++; seen >= limits.PageScan {
			break
		}
	}
	return counts
}

func missedSince(v fsm.View, since model.Time) iter.Seq[*model.Workflow] {
	return func(yield func(*model.Workflow) bool) {
		for w := range v.RecentlyMissed() {
			if w.Schedule.MissedAt < since || !yield(w) {
				return
			}
		}
	}
}

// few converts the first entries that convert accepts.
func few[E, T any](entries iter.Seq[E], convert func(E) (T, bool)) []T {
	items, seen := []T{}, 0
	for entry := range entries {
		if item, ok := convert(entry); ok {
			items = append(items, item)
		}
		if seen++; len(items) == limits.OverviewItems || seen == limits.ScanStep {
			break
		}
	}
	return items
}
