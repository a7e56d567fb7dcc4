package forecast

import (
	"fmt"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// promise is a deadline with the duties that it still waits for.
type promise struct {
	catchup.Deadline
	flow   *flow
	duties []catchup.Duty
}

// deadlinesOf returns those that bear on a date or, if that is zero, the next of each kind.
func (n *night) deadlinesOf(f *flow, date calendar.Date) (deadlines []catchup.Deadline) {
	first, last := n.now, n.now
	if date != 0 {
		first, last = f.series.Bounds(date)
	}
	for _, finish := range []bool{false, true} {
		d, found := f.series.NextDeadline(f.Workflow, finish, first-1)
		for ; found && d.After < last; d, found = f.series.NextDeadline(f.Workflow, finish, d.At) {
			deadlines = append(deadlines, d)
		}
	}
	return deadlines
}

func (n *night) promiseOf(f *flow, d catchup.Deadline, date calendar.Date) promise {
	p := promise{Deadline: d, flow: f}
	if date != 0 {
		first, last := f.series.Bounds(date)
		d.After, d.At = max(d.After, first-1), min(d.At, last)
	}
	for duty := range f.series.Owing(f.Workflow, d) {
		n.need(f, duty.Date)
		if f.runs[duty] != nil || !n.leavesOut(f, duty) {
			p.duties = append(p.duties, duty)
		}
	}
	return p
}

// decider returns the run that is expected to keep a promise last, and when. That is zero if it never does.
func (n *night) decider(p promise) (last *run, its catchup.Duty, expected model.Time) {
	for _, duty := range p.duties {
		r := p.flow.runs[duty]
		if r == nil {
			r = n.absent(p.flow, duty)
		}
		at := r.end
		switch {
		case p.Finish:
		case r.began:
			at = min(n.now, p.At) // it has left the state, and its start with it
		default:
			at = r.start
		}
		if last == nil || orNever(at) > orNever(expected) {
			last, its, expected = r, duty, at
		}
	}
	return last, its, expected
}

func (n *night) outlookOf(p promise, visible func(path string) bool) client.ForecastDeadline {
	r, _, expected := n.decider(p)
	d := client.ForecastDeadline{
		Workflow: p.flow.Path, Date: r.date.String(), Key: "finish_by", At: p.At.Std(), Expected: timeOf(expected), Outlook: client.OutlookOnTime,
	}
	c := n.chainOf(r)
	if !p.Finish {
		d.Key = "start_by"
		if r.start != 0 {
			c = n.extend(r, r.startedBy)
		}
	}
	switch {
	case orNever(expected) <= p.At.Add(catchup.CheckDelay):
	case p.At < n.now:
		d.Outlook = client.OutlookMissed
	default:
		d.Outlook = client.OutlookAtRisk
	}
	for link := c; link != nil && len(d.Chain) < limits.ForecastChain; link = link.before {
		shown := link.run
		if len(d.Chain) == limits.ForecastChain-1 {
			shown = link.origin
		}
		if !visible(shown.flow.Path) {
			break
		}
		d.Chain = append(d.Chain, shown.describe())
	}
	slices.Reverse(d.Chain)
	d.NoHistory, d.Omitted = c.noHistory, c.length-len(d.Chain)
	return d
}

// chain is a run and, before it, those that hold it up.
type chain struct {
	run, origin *run
	before      *chain
	length      int
	noHistory   bool
}

// chainOf returns the chain that decides the end of r.
func (n *night) chainOf(r *run) *chain {
	if r.chain == nil {
		r.chain = n.extend(r, nil) // two runs can hold each other up in turn, at a pool
		r.chain = n.extend(r, n.heldUpBy(r))
	}
	return r.chain
}

func (n *night) extend(r, by *run) *chain {
	c := &chain{run: r, origin: r, length: 1, noHistory: r.noHistory}
	if by != nil && by != r {
		c.before = n.chainOf(by)
		c.origin, c.length, c.noHistory = c.before.origin, c.before.length+1, c.noHistory || c.before.noHistory
	}
	return c
}

func (n *night) heldUpBy(r *run) *run {
	if r.end != 0 || r.endedBy != nil {
		return r.endedBy
	}
	for _, m := range r.awaited {
		if !m.reached && !m.source.reached {
			return n.obstacle(m.source)
		}
	}
	return r.inTheWay
}

// warning says what is expected of the run that decides a deadline, and where the trouble begins.
func (n *night) warning(p promise, duty catchup.Duty, r *run) command.Notice {
	days := p.flow.series.Days()
	text := fmt.Sprintf("the run for %s must finish by %s, and is ", p.flow.series.Describe(duty), days.Clock(p.At.Std()))
	if r.end == 0 {
		text += "not expected to succeed"
	} else {
		text += "expected to end at " + days.Clock(r.end.Std())
	}
	origin := n.chainOf(r).origin
	switch {
	case origin == r:
	case !p.flow.mayName(origin.flow):
		text, origin = text+"; it is held up by a workflow in another folder", &run{}
	default:
		text += fmt.Sprintf("; it is held up by %s for %s", origin.flow.Path, origin.date)
	}
	if origin.note != "" {
		text += ": " + origin.note
	}
	notice := command.Notice{Text: text, Run: r.id, State: r.endedAs}
	if r.stored != nil {
		notice.State = r.stored.State
	}
	return notice
}

// mayName reports whether those who read the notifications of f know of the other's folder. A pool can be all that two folders share.
func (f *flow) mayName(other *flow) bool {
	w := f.Definition()
	return slices.ContainsFunc(slices.Concat([]string{f.Path}, w.Follows(), w.Awaits()), func(path string) bool {
		folder, _ := workflow.SplitPath(path)
		return folder == folderOf(other.Definition())
	})
}

// isPremature reports whether the trouble is an earlier date's, or a pause or a hold that there is still time to lift. To
// warn of that before the duty has fallen due would use up the one warning that its own night may need.
func (n *night) isPremature(duty catchup.Duty, r *run) bool {
	origin := n.chainOf(r).origin
	return duty.At > n.now && (origin.date < duty.Date || r.end == 0 && origin.scheduledAt > n.now)
}
