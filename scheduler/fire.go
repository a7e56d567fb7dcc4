package scheduler

import (
	"slices"
	"time"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const (
	firingsPerPass = 512
	// restoresPerPass is smaller, because on-time work waits behind each such entry.
	restoresPerPass = 256
	catchUpsPerPass = 64
	catchUpPace     = 10 * time.Millisecond
	cachedSchedules = 50_000
	retryBroken     = time.Minute
)

// fire plans the schedules that are due, on-time ones first, and reports whether that was all of them.
func (p *pass) fire() (all bool) {
	planned := 0
	for w := range p.view.Due(p.watchedSince) {
		if w.Schedule.Due > p.now {
			p.wakeAt(w.Schedule.Due)
			break
		}
		planned++
		if planned > firingsPerPass {
			return false
		}
		p.plan(w)
	}
	for w := range p.view.Due(0) {
		if w.Schedule.Due >= p.watchedSince {
			break
		}
		planned++
		if planned > restoresPerPass {
			return false
		}
		p.plan(w)
	}
	return true
}

func (p *pass) plan(w *model.Workflow) {
	series, err := p.seriesOf(w)
	if err == nil {
		p.propose(command.Command{Fire: catchup.Plan(w, series, p.now, p.watchedSince)})
		return
	}
	// The cursor stays, so nothing is lost once this node has the zone or another leads.
	p.logger.Error("a schedule cannot be read on this node", "workflow", w.Path, "error", err)
	p.propose(command.Command{Fire: &command.Fire{
		Workflow: w.ID, Epoch: w.Schedule.Epoch, From: w.Schedule.Cursor, Cursor: w.Schedule.Cursor, Due: p.now.Add(retryBroken),
	}})
}

// catchUp starts owed runs, in turn among the workflows, leaving half of the free slots to on-time work.
func (p *pass) catchUp() {
	budget, from := min((p.view.FreeSlots()+1)/2, catchUpsPerPass), p.catchUpFrom
	if p.elapsed < p.nextCatchUp {
		p.wakeIn(p.nextCatchUp - p.elapsed)
		return
	}
	p.catchUpFrom = 0
	for w, span := range p.view.CatchingUp(from) {
		budget--
		if budget < 0 {
			p.catchUpFrom = w.ID
			return
		}
		p.nextCatchUp = p.elapsed + catchUpPace
		head, err := p.head(w, span, limits.CatchUpParallel+1)
		if err != nil {
			p.logger.Error("owed runs cannot be read on this node", "workflow", w.Path, "error", err)
			p.nextCatchUp = p.elapsed + time.Second
			continue
		}
		p.propose(command.Command{CatchUp: head})
	}
	if from != 0 {
		p.wakeIn(catchUpPace)
	}
}

// cachedSeries saves parsing a schedule at each firing.
type cachedSeries struct {
	series    *catchup.Series
	revision  *model.Revision
	calendars []*workflow.Calendar
}

func (p *pass) seriesOf(w *model.Workflow) (*catchup.Series, error) {
	cached := p.series[w.ID]
	edited := func(used *workflow.Calendar) bool { return p.view.Calendar(used.Name) != used }
	if cached.revision == w.Revision && !slices.ContainsFunc(cached.calendars, edited) {
		return cached.series, nil
	}
	cached = cachedSeries{revision: w.Revision}
	var err error
	cached.series, err = catchup.NewSeries(w.Path, w.Rules(), w.Schedule.Anchor, func(name string) *workflow.Calendar {
		cached.calendars = append(cached.calendars, p.view.Calendar(name))
		return p.view.Calendar(name)
	})
	if err != nil {
		return nil, err
	}
	if len(p.series) >= cachedSchedules {
		clear(p.series)
	}
	p.series[w.ID] = cached
	return cached.series, nil
}
