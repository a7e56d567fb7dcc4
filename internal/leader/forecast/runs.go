package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// run is a run as it is played forward.
type run struct {
	flow        *flow
	revision    *model.Revision
	trigger     model.Trigger
	date        calendar.Date
	scheduledAt model.Time
	id          model.RunID
	// stored is the record of a run that has begun already, and endedAs the state of one that has failed already.
	stored  *model.Run
	endedAs model.RunState
	// day is nil unless the run counts for its date.
	day *day
	// triggers says that its success starts the workflows that follow it, and repeats that it starts none a second time.
	triggers, repeats bool

	tasks []task
	left  int
	// end stays zero unless it succeeds. A doomed run goes on, and then fails.
	start, end          model.Time
	began, doomed, over bool
	onEnd               func()
	noHistory           bool
	note                string

	// startedBy is the run that decided its start, and endedBy the one that decided its end, if any did.
	startedBy, endedBy *run
	// awaited holds what it has waited for, and inTheWay is the run that it had to let go first, or its child.
	awaited  []*milestone
	inTheWay *run
	chain    *chain
}

func (n *night) newRun(f *flow, revision *model.Revision, trigger model.Trigger, date calendar.Date, at model.Time) *run {
	r := &run{flow: f, revision: revision, trigger: trigger, date: date, scheduledAt: at, triggers: trigger != model.TriggerParent}
	r.tasks = make([]task, len(revision.Definition.Tasks))
	r.left = len(r.tasks)
	for i := range r.tasks {
		spec := r.spec(i)
		r.tasks[i].needs = len(revision.Needs(i))
		if spec.Join == workflow.JoinAny {
			r.tasks[i].needs = min(r.tasks[i].needs, 1)
		}
		if _, known := r.usual(i); !known && takesSlot(spec) && !spec.Disabled {
			r.noHistory = true
		}
	}
	n.runs, n.tasks = append(n.runs, r), n.tasks+len(r.tasks)
	return r
}

func (r *run) spec(i int) *workflow.Task { return &r.revision.Definition.Tasks[i] }

// usual returns how long task i has lately taken.
func (r *run) usual(i int) (took time.Duration, known bool) {
	at, found := r.flow.Revision.Find(r.spec(i).Name)
	if !found || at >= len(r.flow.Took) {
		return 0, false
	}
	return r.flow.Took[at].Usual()
}

// arrive applies the overlap rule to a run that falls due.
func (n *night) arrive(r *run) {
	f, overlap := r.flow, cmp.Or(r.flow.Rules().Overlap, workflow.OverlapSkip)
	if len(f.active) == 0 || overlap == workflow.OverlapAllow || f.Rules().OverlapKey != "" {
		n.begin(r)
		return
	}
	earlier := f.active[0]
	r.inTheWay = earlier
	catchingUp := earlier.trigger == model.TriggerCatchUp || earlier.trigger == model.TriggerBackfill
	switch {
	case overlap == workflow.OverlapSkip && r.trigger == model.TriggerSchedule && f.Rules().At == "" && !catchingUp:
		r.over, r.note = true, "it will be skipped because an earlier run will still be alive"
	case overlap == workflow.OverlapReplace && r.trigger != model.TriggerParent && r.trigger != model.TriggerCatchUp:
		f.queued = append(f.queued, r)
		n.fail(earlier, "it will be replaced by the next run")
	default:
		f.queued = append(f.queued, r)
	}
}

// admit begins the next of a workflow's queued runs, now that another has ended.
func (n *night) admit(f *flow, ended *run) {
	if len(f.queued) == 0 {
		return
	}
	if len(f.active) > 0 {
		f.queued[0].inTheWay = f.active[0]
		return
	}
	r := f.queued[0]
	f.queued, r.startedBy, r.inTheWay = f.queued[1:], cmp.Or(ended, r.startedBy), nil
	n.begin(r)
}

func (n *night) begin(r *run) {
	r.start, r.flow.active = n.time, append(r.flow.active, r)
	for i := range r.tasks {
		if len(r.revision.Needs(i)) == 0 {
			n.ready(r, i, r.startedBy)
		}
	}
}

func (n *night) fail(r *run, why string) {
	if !r.over {
		r.doomed, r.note = true, why
		n.finish(r)
	}
}

func (n *night) finish(r *run) {
	f := r.flow
	r.over, f.active = true, slices.DeleteFunc(f.active, func(other *run) bool { return other == r })
	if !r.doomed {
		r.end = n.time
		n.succeed(r)
	}
	if r.onEnd != nil {
		r.onEnd()
	}
	n.admit(f, r)
}
