package night

import (
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

// This file is the quick look, which is taken at every workflow.

// standingOf returns "" for a workflow that has nothing to do for the date. It knows nothing of the forecast.
func (q *Question) standingOf(w *model.Workflow) client.Standing {
	if w.Dates.Succeeded(q.Date) {
		return client.StandingSucceeded
	}
	if open := w.Dates.Find(q.Date); open != nil {
		return q.standingOfBegun(w, open)
	}
	if !w.Rules().HasTimes() {
		if !w.Schedule.Silenced() && (hasDeadline(w) || len(w.Definition().Follows()) > 0) {
			return client.StandingToCome
		}
		return ""
	}
	days, err := w.Rules().Days()
	if err != nil {
		return client.StandingTrouble
	}
	// Most schedules are next looked at within the date, which spares compiling them.
	if s := &w.Schedule; s.Due != 0 && days.Of(s.Due.Std()) == q.Date && !s.Paused && len(s.Owed) == 0 &&
		!skippedSince(w, model.TimeOf(days.Start(q.Date))) && len(w.Rules().Except) == 0 && w.Rules().Workdays == "" {
		return client.StandingToCome
	}
	return q.standingBySchedule(w)
}

func (q *Question) standingOfBegun(w *model.Workflow, open *model.OpenDate) client.Standing {
	if w.Schedule.RerunOf(q.Date) != nil {
		return client.StandingUnderWay
	}
	if open.Ended.Ended() {
		return client.StandingTrouble
	}
	alive := false
	for r := range q.State.RunsOf(w) {
		if r.State.Ended() || r.Day.Date != q.Date {
			continue
		}
		if r.State == model.RunSuspended || r.State == model.RunSuspending || r.Overrun {
			return client.StandingTrouble
		}
		alive = true
	}
	switch {
	case alive:
		return client.StandingUnderWay
	case w.Rules().HasTimes():
		return q.standingBySchedule(w)
	}
	return client.StandingTrouble
}

// standingBySchedule judges a workflow with times, and no live run, by its first occurrence that has not succeeded.
func (q *Question) standingBySchedule(w *model.Workflow) client.Standing {
	series, err := q.seriesOf(w)
	if err != nil {
		return client.StandingTrouble
	}
	if !series.IsDue(w, q.Date) {
		return ""
	}
	at := series.FirstUnmet(w, q.Date)
	switch {
	case w.Schedule.Silenced():
		return ""
	case w.Schedule.HeldBy != 0:
		return client.StandingTrouble
	case slices.ContainsFunc(w.Schedule.Owed, func(span model.Span) bool { return span.First <= at && at <= span.Last }):
		return client.StandingUnderWay
	case at > w.Schedule.Cursor:
		return client.StandingToCome
	}
	return client.StandingTrouble
}

// unplaceable finds the workflows whose run for the date waits for a node that there is not, which the forecast ignores.
func (q *Question) unplaceable() map[model.WorkflowID]bool {
	found := map[model.WorkflowID]bool{}
	q.Read(func(v fsm.View) {
		for _, task := range v.Unplaceable(limits.ScanStep) {
			if r := v.Run(task.Run); r.Day.Date == q.Date {
				found[r.Workflow] = true
			}
		}
	})
	return found
}

func (q *Question) seriesOf(w *model.Workflow) (*catchup.Series, error) {
	return catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, q.State.Calendar)
}

func skippedSince(w *model.Workflow, since model.Time) bool {
	return slices.ContainsFunc(w.Schedule.Skipped, func(skip model.Skip) bool { return skip.Last >= since })
}

func hasDeadline(w *model.Workflow) bool {
	d := w.Definition().Deadlines
	return d != nil && (d.StartBy != "" || d.FinishBy != "")
}
