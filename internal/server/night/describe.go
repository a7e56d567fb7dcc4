package night

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/outcome"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
)

// This file is the close look, which is taken at the workflows of one page.

func (q *Question) items(page []*entry, archived map[model.WorkflowID][]history.Summary) []client.NightWorkflow {
	items := make([]client.NightWorkflow, len(page))
	for i, e := range page {
		chain, runs := q.explain(e.Path, q.Date), q.runsOf(e.Workflow, archived[e.ID])
		items[i] = client.NightWorkflow{
			DateOutcome: chain[0], Standing: e.standing, Needs: q.needsOf(e.Workflow), InTheWay: q.inTheWay(e, chain),
			Runs: runs, Forecast: e.forecast[:min(len(e.forecast), limits.NightRuns)], Deadlines: q.deadlinesOf(e, runs),
		}
	}
	return items
}

// explain holds the state's lock for one workflow at a time. Its chain is never empty.
func (q *Question) explain(path string, date calendar.Date) (chain []client.DateOutcome) {
	unknown := client.DateOutcome{Workflow: path, Date: date.String(), Outcome: client.DateNotRun, Reason: "it has been deleted"}
	q.Read(func(v fsm.View) {
		if w := v.Workflow(path); w != nil {
			var err error
			if chain, err = outcome.Explain(v, w, date, q.Now, q.Visible); err != nil {
				unknown.Reason = err.Error()
			}
		}
	})
	if len(chain) == 0 {
		return []client.DateOutcome{unknown}
	}
	return chain
}

// inTheWay prefers a cause that needs an operator to the start of the forecast's chain, which may only be slow.
func (q *Question) inTheWay(e *entry, chain []client.DateOutcome) *client.DateOutcome {
	cause := chain[len(chain)-1]
	if len(chain) > 1 && !cause.Outcome.UnderWay() && cause.Outcome != client.DateUpcoming {
		return &cause
	}
	threat := e.threat()
	if threat == nil || len(threat.Chain) == 0 {
		return nil
	}
	origin := threat.Chain[0]
	date, _ := calendar.ParseDate(origin.Date) // the forecast wrote it
	cause = q.explain(origin.Workflow, date)[0]
	if cause.Outcome.UnderWay() {
		cause.Reason = cmp.Or(origin.Note, cause.Reason)
	}
	return &cause
}

func (q *Question) needsOf(w *model.Workflow) []string {
	definition := w.Definition()
	needs := slices.Concat(definition.Follows(), definition.Awaits())
	for i := range definition.Tasks {
		if child := definition.Tasks[i].Workflow; child != nil {
			needs = append(needs, definition.Resolve(child.Name))
		}
	}
	slices.Sort(needs)
	return slices.DeleteFunc(slices.Compact(needs), func(path string) bool { return path == w.Path || !q.Visible(path) })
}

func (q *Question) upstreamOf(items []client.NightWorkflow) []client.NightWorkflow {
	seen, all := map[string]bool{}, slices.Clone(items)
	for _, item := range items {
		seen[item.Workflow] = true
	}
	for i := 0; i < len(all); i++ {
		for _, path := range all[i].Needs {
			if w := q.State.Workflow(path); w != nil && !seen[path] && len(all) < len(items)+limits.NightUpstream {
				seen[path] = true
				all = append(all, client.NightWorkflow{DateOutcome: q.explain(path, q.Date)[0], Needs: q.needsOf(w)})
			}
		}
	}
	return all[len(items):]
}

// runsOf prefers the state's copy of a run, since one that was reopened is in the archive as it was before.
func (q *Question) runsOf(w *model.Workflow, archived []history.Summary) (runs []client.RunOutcome) {
	byID := map[model.RunID]history.Summary{}
	for _, r := range archived {
		byID[r.ID] = r
	}
	for r := range q.State.RunsOf(w) {
		if r.Day.Date == q.Date {
			byID[r.ID] = history.Summary{State: r.State, ScheduledAt: r.ScheduledAt, StartedAt: r.StartedAt, EndedAt: r.EndedAt}
		}
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(byID))) {
		if len(runs) == limits.NightRuns {
			break
		}
		r := byID[id]
		runs = append(runs, client.RunOutcome{
			ID: client.RunID(id.String()), State: client.RunState(r.State.String()),
			ScheduledAt: r.ScheduledAt.Std(), StartedAt: timeOf(r.StartedAt), EndedAt: timeOf(r.EndedAt),
		})
	}
	return runs
}

// deadlinesOf adds to the deadlines that were forecast those that are owed nothing more.
func (q *Question) deadlinesOf(e *entry, runs []client.RunOutcome) (deadlines []client.NightDeadline) {
	series, err := q.seriesOf(e.Workflow)
	if err != nil {
		return nil
	}
	first, last := series.Bounds(q.Date)
	for _, key := range []string{"start_by", "finish_by"} {
		finish := key == "finish_by"
		due, found := series.NextDeadline(e.Workflow, finish, first-1)
		for ; found && due.After < last; due, found = series.NextDeadline(e.Workflow, finish, due.At) {
			shown := client.NightDeadline{Key: key, At: due.At.Std()}
			within := catchup.Deadline{Finish: finish, After: max(due.After, first-1), At: min(due.At, last)}
			i := slices.IndexFunc(e.deadlines, func(f client.ForecastDeadline) bool { return f.Key == key && f.At.Equal(shown.At) })
			switch {
			case !q.covers(series, e.Workflow, within):
				continue
			case i >= 0:
				shown.Outlook, shown.Expected = e.deadlines[i].Outlook, e.deadlines[i].Expected
			case !isOwed(series, e.Workflow, within):
				shown.Outlook = howMet(series, q.Date, within, due.At, runs)
			}
			deadlines = append(deadlines, shown)
		}
	}
	return deadlines
}

// covers reports whether any of the date's work falls under a deadline. A date can reach into the time of two.
func (q *Question) covers(series *catchup.Series, w *model.Workflow, within catchup.Deadline) bool {
	at, _ := series.Bounds(q.Date)
	if w.Rules().HasTimes() {
		at, _ = series.Following(within.After)
	}
	return within.After < at && at <= within.At
}

func isOwed(series *catchup.Series, w *model.Workflow, within catchup.Deadline) bool {
	for range series.Unmet(w, within.After, within.At) {
		return true
	}
	return false
}

// howMet judges each duty by its earliest start or success, so that a rerun does not make a date late.
func howMet(series *catchup.Series, date calendar.Date, within catchup.Deadline, by model.Time, runs []client.RunOutcome) client.Outlook {
	inTime := map[catchup.Duty]bool{}
	for _, r := range runs {
		duty, at := series.Duty(date, model.TimeOf(r.ScheduledAt)), r.StartedAt
		if within.Finish {
			at = r.EndedAt
		}
		if within.After < duty.At && duty.At <= within.At && !at.IsZero() && (!within.Finish || r.State == client.RunSucceeded) {
			inTime[duty] = inTime[duty] || model.TimeOf(at) <= by.Add(catchup.CheckDelay)
		}
	}
	if slices.Contains(slices.Collect(maps.Values(inTime)), false) {
		return client.OutlookMetLate
	}
	return client.OutlookMet
}

func timeOf(t model.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.Std()
}
