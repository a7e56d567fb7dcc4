// Package night says how all the workflows stand for one date: what has happened, what is forecast, and what is in the way.
// It takes a quick look at each workflow in a frozen copy of the state, and a close one only at those of one page.
package night

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/forecast"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
)

// Question is what is asked of a night.
type Question struct {
	// Read gives the live state, under its lock, and Archive the runs that have left it.
	Read    func(func(fsm.View))
	Archive *history.History
	// Workflows are those of State that are asked about. No workflow is named for which Visible is false.
	State     *fsm.Frozen
	Workflows iter.Seq[*model.Workflow]
	Visible   func(path string) bool
	// Date may be zero, for the one that it is now for most of the workflows.
	Date calendar.Date
	Now  time.Time
	// Standing, if given, keeps the others off the page.
	Standing    client.Standing
	Skip, Limit int
}

// entry is a workflow that has, or had, work to do for the date.
type entry struct {
	*model.Workflow
	standing  client.Standing
	forecast  []client.ForecastRun
	deadlines []client.ForecastDeadline
}

// Make answers a question, and reports whether there are more pages.
func Make(ctx context.Context, q Question) (_ *client.Night, more bool) {
	q.Date = cmp.Or(q.Date, usualDate(q.Workflows, q.Now))
	night := &client.Night{Now: q.Now.UTC(), Date: q.Date.String(), Counts: map[client.Standing]int{}}
	groups := map[client.Standing][]*entry{}
	unplaceable := q.unplaceable()
	for w := range q.Workflows {
		standing := q.standingOf(w)
		if standing == client.StandingUnderWay && unplaceable[w.ID] {
			standing = client.StandingTrouble
		}
		if standing != "" {
			groups[standing] = append(groups[standing], &entry{Workflow: w, standing: standing})
		}
	}
	open := slices.Concat(groups[client.StandingTrouble], groups[client.StandingUnderWay], groups[client.StandingToCome])
	night.Unforecast = len(open) - q.addForecast(open)

	// A deadline that is threatened comes before all else.
	var threatened, others []*entry
	for _, e := range slices.Concat(open, groups[client.StandingSucceeded]) {
		if e.threat() != nil {
			e.standing, threatened = client.StandingTrouble, append(threatened, e)
		} else {
			others = append(others, e)
		}
		night.Counts[e.standing]++
	}
	night.Threatened = len(threatened)
	slices.SortStableFunc(threatened, func(a, b *entry) int { return a.threat().At.Compare(b.threat().At) })
	wanted := slices.DeleteFunc(append(threatened, others...), func(e *entry) bool { return q.Standing != "" && e.standing != q.Standing })
	wanted = wanted[min(q.Skip, len(wanted)):]
	page := wanted[:min(q.Limit, len(wanted))]

	night.Items = q.items(page, archivedRuns(ctx, q.Archive, page, q.Date))
	night.Upstream = q.upstreamOf(night.Items)
	return night, len(page) < len(wanted)
}

// usualDate lets the first workflows with a schedule vote, so that a night whose day starts at 06:00 is still shown at 03:00.
func usualDate(workflows iter.Seq[*model.Workflow], now time.Time) calendar.Date {
	const voters = 1000
	usual, votes, cast := calendar.UTCDate(now), map[calendar.Date]int{}, 0
	for w := range workflows {
		days, err := w.Rules().Days()
		if err != nil || w.Definition().Schedule == nil {
			continue
		}
		date := days.Of(now)
		votes[date]++
		if votes[date] > votes[usual] {
			usual = date
		}
		if cast++; cast == voters {
			break
		}
	}
	return usual
}

// addForecast forecasts as many of the entries as it may, first those with a deadline, and returns their number.
func (q *Question) addForecast(entries []*entry) int {
	byPath := map[string]*entry{}
	var chosen []*model.Workflow
	for _, withDeadline := range []bool{true, false} {
		for _, e := range entries {
			if len(chosen) < limits.NightForecast && hasDeadline(e.Workflow) == withDeadline {
				byPath[e.Path], chosen = e, append(chosen, e.Workflow)
			}
		}
	}
	result, err := forecast.Make(q.State, model.TimeOf(q.Now), slices.Values(chosen), q.Date, q.Visible)
	if err != nil { // they depend on too many others
		return 0
	}
	for _, r := range result.Runs {
		byPath[r.Workflow].forecast = append(byPath[r.Workflow].forecast, r)
	}
	for _, d := range result.Deadlines {
		byPath[d.Workflow].deadlines = append(byPath[d.Workflow].deadlines, d)
	}
	return len(chosen)
}

// threat returns the first deadline that is at risk or missed, or nil.
func (e *entry) threat() *client.ForecastDeadline {
	for i := range e.deadlines {
		if e.deadlines[i].Outlook != client.OutlookOnTime {
			return &e.deadlines[i]
		}
	}
	return nil
}

// archivedRuns returns those of each entry. The rest is of use without them, so an archive that cannot be read is no error.
func archivedRuns(ctx context.Context, archive *history.History, page []*entry, date calendar.Date) map[model.WorkflowID][]history.Summary {
	var ids []model.WorkflowID
	for _, e := range page {
		if e.ArchivedUntil != 0 {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	runs := map[model.WorkflowID][]history.Summary{}
	found, _ := archive.Recent(ctx, ids, date, limits.NightRuns)
	for i := range found {
		runs[ids[i]] = found[i]
	}
	return runs
}
