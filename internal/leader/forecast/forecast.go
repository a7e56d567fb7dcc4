// Package forecast says when the coming runs will start and end. It takes their times from the
// planner and plays them forward, task by task, with the durations of recent runs. It reads a
// frozen copy of the state, so it holds no lock and may run on any node.
package forecast

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// horizon is how far a forecast with no date looks.
const horizon = 24 * time.Hour

// ErrTooLarge is the error of a forecast that is beyond its limits.
var ErrTooLarge = fmt.Errorf("a forecast covers at most %d workflows, with all that they depend on, and %d tasks in their runs",
	limits.ForecastWorkflows, limits.ForecastTasks)

// Make forecasts some workflows for a date or, if that is zero, for the next 24 hours. It names
// no workflow for which visible is false.
func Make(state *fsm.Frozen, now model.Time, workflows iter.Seq[*model.Workflow], date calendar.Date, visible func(path string) bool) (*client.Forecast, error) {
	n := newNight(state, now)
	for w := range workflows {
		if n.include(w).wanted = true; n.tooLarge() {
			return nil, ErrTooLarge
		}
	}
	promises, err := n.play(date, func(f *flow) []catchup.Deadline { return n.deadlinesOf(f, date) })
	if err != nil {
		return nil, err
	}
	result := &client.Forecast{Now: now.Std(), Date: date.String(), Runs: []client.ForecastRun{}, Deadlines: []client.ForecastDeadline{}}
	for _, p := range promises {
		result.Deadlines = append(result.Deadlines, n.outlookOf(p, visible))
	}
	slices.SortStableFunc(result.Deadlines, func(a, b client.ForecastDeadline) int { return a.At.Compare(b.At) })
	shown := slices.DeleteFunc(slices.Clone(n.runs), func(r *run) bool {
		return !r.flow.wanted || date != 0 && r.date != date || date == 0 && r.scheduledAt > now.Add(horizon)
	})
	slices.SortStableFunc(shown, func(a, b *run) int { return cmp.Compare(orNever(a.start), orNever(b.start)) })
	for _, r := range shown {
		result.Runs = append(result.Runs, r.describe())
	}
	return result, nil
}

// Risks returns a warning for each workflow that asks for one, has had none, and is expected to miss its next finish_by.
func Risks(state *fsm.Frozen, now model.Time) ([]*command.AtRisk, error) {
	n := newNight(state, now)
	for _, id := range state.RiskWatchers() {
		if w := state.WorkflowByID(id); w.Deadlines != nil && w.Deadlines.Warned <= now && !w.Schedule.Silenced() {
			n.include(w).wanted = true
		}
	}
	promises, err := n.play(0, func(f *flow) []catchup.Deadline {
		if d, found := f.series.NextDeadline(f.Workflow, true, now); found {
			return []catchup.Deadline{d}
		}
		return nil
	})
	var risks []*command.AtRisk
	for _, p := range promises {
		if r, duty, expected := n.decider(p); orNever(expected) > p.At && !n.isPremature(duty, r) {
			risks = append(risks, &command.AtRisk{Workflow: p.flow.ID, Epoch: p.flow.Schedule.Epoch, Deadline: p.At, Notice: n.warning(p, duty, r)})
		}
	}
	return risks, err
}

// play runs the night through, and returns the deadlines of the wanted workflows that are still owed something.
func (n *night) play(date calendar.Date, deadlinesOf func(*flow) []catchup.Deadline) (promises []promise, err error) {
	n.includeUpstreams()
	n.chooseDates(date)
	for _, f := range n.order {
		n.takeLiveRuns(f)
	}
	for _, f := range n.order {
		n.plan(f)
	}
	for _, f := range n.order {
		if !f.wanted {
			continue
		}
		for _, d := range deadlinesOf(f) {
			if p := n.promiseOf(f, d, date); len(p.duties) > 0 {
				promises = append(promises, p)
			}
		}
	}
	n.needAwaitedDays()
	for more := true; more && !n.tooLarge(); {
		more = n.step()
	}
	if n.tooLarge() {
		return nil, ErrTooLarge
	}
	return promises, nil
}

func (r *run) describe() client.ForecastRun {
	described := client.ForecastRun{
		Workflow: r.flow.Path, Date: r.date.String(), ScheduledAt: timeOf(r.scheduledAt),
		Start: timeOf(r.start), End: timeOf(r.end), NoHistory: r.noHistory, Note: r.note,
	}
	if r.id != 0 {
		described.Run = client.RunID(r.id.String())
	}
	if r.end == 0 && r.note == "" {
		described.Note = "it waits for something that is not expected to happen"
	}
	return described
}

func timeOf(t model.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.Std()
}

const never = model.Time(1 << 62)

func orNever(t model.Time) model.Time { return cmp.Or(t, never) }
