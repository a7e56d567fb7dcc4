package forecast

import (
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// milestone is something that tasks wait for: the success of a workflow for a date, or a dated event.
type milestone struct {
	reached bool
	waiters []func(by *run)
	// source is the day on which it depends.
	source *day
}

func (m *milestone) reach(by *run) {
	waiters := m.waiters
	m.reached, m.waiters = true, nil
	for _, wake := range waiters {
		wake(by)
	}
}

// day is one date of one workflow.
type day struct {
	milestone
	flow *flow
	date calendar.Date
	// runs holds those that count for it, of which pending have yet to succeed.
	runs    []*run
	pending int
	// needed says that need has looked at it, and triggered that a run has been triggered for it.
	needed, triggered bool
	// beforeItsTimes says that a wait passes over it, and a trigger all does not.
	beforeItsTimes bool
}

type datedEvent struct {
	folder, name string
	date         calendar.Date
}

func (f *flow) day(date calendar.Date) *day {
	d := f.days[date]
	if d == nil {
		d = &day{flow: f, date: date, triggered: f.Dates.Triggered(date)}
		d.source, f.days[date] = d, d
	}
	return d
}

// count makes r a run on which its date depends.
func (n *night) count(r *run) {
	f, duty := r.flow, r.flow.series.Duty(r.date, r.scheduledAt)
	r.day, f.runs[duty] = f.day(r.date), r
	r.day.runs, r.day.pending = append(r.day.runs, r), r.day.pending+1
}

// need returns a day that something depends on, having found out whether it can succeed.
func (n *night) need(f *flow, date calendar.Date) *day {
	d := f.day(date)
	if d.needed {
		return d
	}
	d.needed = true
	first, last := f.series.Bounds(date)
	switch {
	case !f.series.IsDue(f.Workflow, date):
		d.reached, d.beforeItsTimes = true, f.series.IsNeeded(f.Workflow, date)
	case f.Dates.Succeeded(date) || date < n.first && last > n.now && len(d.runs) == 0:
		d.reached = true
	case f.Rules().HasTimes():
		for duty := range f.series.Unmet(f.Workflow, first-1, last) {
			if f.runs[duty] == nil {
				if !n.leavesOut(f, duty) {
					n.absent(f, duty)
				}
				break
			}
		}
	case len(d.runs) == 0:
		n.needStart(d)
	}
	return d
}

// leavesOut reports whether a duty has no run here only because it is one of very many, or beyond the schedule's times.
func (n *night) leavesOut(f *flow, duty catchup.Duty) bool {
	return f.Rules().HasTimes() && duty.At > f.Schedule.Cursor && !f.Schedule.Paused && duty.Date <= n.last
}

// needStart finds what starts a workflow with no times. If that is nothing in the cluster, it is hoped to come at once.
func (n *night) needStart(d *day) {
	f, follows := d.flow, d.flow.Definition().Follows()
	for _, path := range follows {
		if followed := n.flows[path]; followed != nil {
			n.need(followed, d.date)
		}
	}
	for caller := range n.state.Callers(f.Path) {
		n.need(n.flows[caller.Path], d.date)
	}
	n.needWaits(f.Definition(), d.date)
	if len(follows) == 0 && !f.called && !f.Schedule.Paused && !f.Dates.Knows(d.date) {
		first, _ := f.series.Bounds(d.date)
		r := n.newRun(f, f.Revision, model.TriggerManual, d.date, max(first, n.now))
		r.note = "it is started from outside, which is taken to happen as early as it can"
		n.count(r)
		n.at(r.scheduledAt, func() { n.arrive(r) })
	}
}

// needAwaitedDays looks at the days that the runs will wait for before the clock moves, so that a start from outside is not taken to be late.
func (n *night) needAwaitedDays() {
	for _, r := range n.runs {
		if r.revision != nil {
			n.needWaits(r.revision.Definition, r.date)
		}
	}
}

func (n *night) needWaits(w *workflow.Workflow, date calendar.Date) {
	for i := range w.Tasks {
		// A wait for another date is left until its turn, or a workflow that waits for itself would reach back for ever.
		if wait := w.Tasks[i].Wait; wait.IsForDate() && wait.Days == 0 && !w.Tasks[i].Disabled {
			n.milestoneOf(w, wait, date)
		}
	}
}

// milestoneOf returns what a dated wait waits for, or nil if the forecast cannot tell when that comes.
func (n *night) milestoneOf(w *workflow.Workflow, wait *workflow.Wait, date calendar.Date) *milestone {
	date += calendar.Date(wait.Days)
	if wait.Workflow != "" {
		f := n.flows[w.Resolve(wait.Workflow)]
		switch {
		case f == nil:
			return nil
		case f.Path == w.Path() && f.BeginsAfter(date) && len(f.day(date).runs) == 0:
			return &milestone{reached: true}
		}
		return &n.need(f, date).milestone
	}
	event := datedEvent{folderOf(w), wait.Event, date}
	m := n.event(event)
	if raiser := n.raiserOf(event.folder, event.name); !m.reached && m.source == nil && raiser != nil && n.flows[raiser.Path] != nil {
		m.source = n.need(n.flows[raiser.Path], date)
	}
	if !m.reached && (m.source == nil || m.source.reached) {
		return nil
	}
	return m
}

func (n *night) event(event datedEvent) *milestone {
	if n.events[event] == nil {
		n.events[event] = &milestone{reached: n.state.WasRaised(event.folder, event.name, event.date)}
	}
	return n.events[event]
}

// absent returns a stand-in for the run of a duty that has none coming.
func (n *night) absent(f *flow, duty catchup.Duty) *run {
	standing := f.series.StandingOf(f.Workflow, duty)
	r := &run{flow: f, date: duty.Date, id: standing.Run, endedAs: standing.State, note: standing.Why, over: true}
	if f.Rules().HasTimes() {
		r.scheduledAt = duty.At
	}
	if !standing.Began && !f.Schedule.Paused && !f.Rules().HasTimes() {
		for _, path := range f.Definition().Follows() {
			if followed := n.flows[path]; followed != nil {
				r.awaited = append(r.awaited, &followed.day(duty.Date).milestone)
			}
		}
	}
	r.began, n.runs = standing.Began, append(n.runs, r)
	n.count(r)
	return r
}

// succeed lets the success of r complete its date, and trigger what follows.
func (n *night) succeed(r *run) {
	f, completes := r.flow, false
	if d := r.day; d != nil {
		n.need(f, r.date)
		d.pending--
		if completes = !d.reached && (d.pending == 0 || !f.Rules().HasTimes()); completes {
			d.reach(r)
		}
	}
	for _, follower := range f.followers {
		reacts := r.triggers && (!r.repeats || !follower.day(r.date).triggered) && follower.Definition().ReactsTo(f.Path, true)
		if !follower.Schedule.Paused && (reacts || completes && n.hasGathered(follower, r)) {
			next := n.newRun(follower, follower.Revision, model.TriggerWorkflow, r.date, r.scheduledAt)
			next.startedBy, follower.day(r.date).triggered = r, true
			if !follower.Rules().HasTimes() {
				n.count(next)
			}
			n.at(n.time, func() { n.arrive(next) })
		}
	}
}

// hasGathered reports whether r is the last that the trigger all of a workflow waited for.
func (n *night) hasGathered(f *flow, r *run) bool {
	return !f.day(r.date).triggered && slices.Contains(f.all, r.flow.Path) &&
		!slices.ContainsFunc(f.all, func(path string) bool { return n.holdsBack(n.flows[path], r.date) })
}

// holdsBack reports whether a trigger all still lacks a workflow, which may be nil, for a date.
func (n *night) holdsBack(f *flow, date calendar.Date) bool {
	return f == nil || !n.need(f, date).reached || f.day(date).beforeItsTimes
}

// obstacle returns the run that keeps a day from succeeding.
func (n *night) obstacle(d *day) *run {
	if i := slices.IndexFunc(d.runs, func(r *run) bool { return r.end == 0 }); i >= 0 {
		return d.runs[i]
	}
	first, _, _ := d.flow.series.Owed(d.flow.Workflow, d.date)
	return n.absent(d.flow, d.flow.series.Duty(d.date, first))
}
