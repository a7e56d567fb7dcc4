package forecast

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// task is the progress of one task. Each step hands on the run that last held the task up, or nil.
type task struct {
	needs int
	ended bool
}

func takesSlot(spec *workflow.Task) bool {
	return spec.Command != nil || spec.HTTP != nil || spec.Mapping != nil || spec.Notify != nil
}

// resume goes on with a live run from where its tasks are.
func (n *night) resume(r *run) {
	stored := r.stored
	if stored.Stop != model.StopNone {
		n.fail(r, "it is "+stored.State.String())
		return
	}
	for i := range r.tasks {
		t := &stored.Tasks[i]
		switch attempt := t.Last(); {
		case t.Flow != model.FlowNone || t.Interruption != model.NotInterrupted || isHeld(stored, i):
			n.resumeEnded(r, i)
		case t.Phase == model.PhaseSleeping:
			n.endAt(r, i, t.WakeAt, nil)
		case t.Phase == model.PhaseRetryDelay:
			n.at(t.WakeAt, func() { n.ready(r, i, nil) })
		case t.Phase == model.PhaseCalling && n.live[t.Child] != nil:
			n.awaitChild(r, i, n.live[t.Child])
		case t.Phase == model.PhaseListening && r.spec(i).Wait.IsForDate():
			n.wait(r, i, nil, attempt.StartedAt)
		case attempt != nil && attempt.EndedAt == 0:
			n.resumeAttempt(r, i, attempt.StartedAt)
		case t.Phase != model.PhaseIdle || len(r.revision.Needs(i)) == 0:
			n.at(n.time, func() { n.ready(r, i, nil) }) // after the tasks that are executing have taken their places
		default:
			continue
		}
		r.tasks[i].needs = -1
	}
}

// isHeld reports whether the failure of task i, or of one of its items, suspends the run.
func isHeld(r *model.Run, i int) bool {
	for item := range r.Items(i) {
		if r.Tasks[item].Held {
			return true
		}
	}
	return r.Tasks[i].Held
}

func (n *night) resumeEnded(r *run, i int) {
	switch t := &r.stored.Tasks[i]; {
	case isHeld(r.stored, i):
		r.note = "it is suspended at task " + r.spec(i).Name
	case t.Interruption != model.NotInterrupted && r.stored.RecoverAt != 0:
		n.at(r.stored.RecoverAt, func() { n.ready(r, i, nil) })
	case t.Interruption != model.NotInterrupted:
		r.doomed, r.note = true, fmt.Sprintf("task %s ended as %s", r.spec(i).Name, t.State)
		fallthrough
	default:
		n.endAt(r, i, n.time, nil)
	}
}

// resumeAttempt hopes for the best of a task that is taking longer than usual: that it ends now.
func (n *night) resumeAttempt(r *run, i int, began model.Time) {
	usual, known := r.usual(i)
	if taken := n.now.Sub(began); known && taken > usual+max(usual/10, time.Second) && r.note == "" {
		r.note = fmt.Sprintf("task %s has taken %s so far, and usually takes %s", r.spec(i).Name, taken.Round(time.Second), max(usual, 0).Round(time.Second))
	}
	held := n.resourcesOf(r, i)
	for _, resource := range held {
		resource.free--
	}
	n.work(r, i, max(began.Add(usual), n.now+1), held, nil) // a moment on, so that what waits for its place is seen to wait
}

func (n *night) ready(r *run, i int, by *run) {
	spec := r.spec(i)
	switch usual, _ := r.usual(i); {
	case r.over:
	case spec.Disabled || usual < 0:
		n.endAt(r, i, n.time, by)
	case spec.Wait != nil:
		n.wait(r, i, by, n.time)
	case spec.Workflow != nil && spec.ForEach == nil && n.flows[r.revision.Definition.Resolve(spec.Workflow.Name)] != nil:
		n.call(r, i, by)
	case spec.Raise != nil && spec.Raise.Dated:
		n.event(datedEvent{folderOf(r.revision.Definition), spec.Raise.Event, r.date}).reach(r)
		n.endAt(r, i, n.time, by)
	default:
		resources, priority := n.resourcesOf(r, i), r.revision.Definition.Priority
		if spec.Priority != nil {
			priority = *spec.Priority
		}
		n.acquire(resources, priority, by, func(by *run) { n.work(r, i, n.time.Add(usual), resources, by) })
	}
}

func (n *night) resourcesOf(r *run, i int) (resources []*resource) {
	spec := r.spec(i)
	if !takesSlot(spec) {
		return nil
	}
	if spec.Lock != "" && !strings.Contains(spec.Lock, "${") {
		name := folderOf(r.revision.Definition) + "/" + spec.Lock
		n.locks[name] = cmp.Or(n.locks[name], &resource{free: 1})
		resources = append(resources, n.locks[name])
	}
	for _, shared := range []*resource{n.pools[spec.Pool], n.pools[workflow.FolderLimit(folderOf(r.revision.Definition))], n.slots} {
		if shared != nil {
			resources = append(resources, shared)
		}
	}
	return resources
}

func (n *night) work(r *run, i int, until model.Time, held []*resource, by *run) {
	n.at(until, func() {
		for _, resource := range held {
			n.release(resource, r)
		}
		n.endTask(r, i, by)
	})
}

func (n *night) call(r *run, i int, by *run) {
	f := n.flows[r.revision.Definition.Resolve(r.spec(i).Workflow.Name)]
	child := n.newRun(f, f.Revision, model.TriggerParent, r.date, r.scheduledAt)
	child.startedBy = by
	if !f.Rules().HasTimes() {
		n.count(child)
	}
	n.awaitChild(r, i, child)
	n.arrive(child)
}

func (n *night) awaitChild(r *run, i int, child *run) {
	r.inTheWay = child
	child.onEnd = func() {
		if child.doomed && !r.spec(i).AllowFailure {
			r.inTheWay = child
			n.fail(r, "the child of task "+r.spec(i).Name+" is not expected to succeed")
		}
		n.endAt(r, i, n.time, child)
	}
	if child.over {
		child.onEnd()
	}
}

func (n *night) wait(r *run, i int, by *run, began model.Time) {
	spec := r.spec(i)
	usual, known := r.usual(i)
	end := began.Add(usual)
	switch wait := spec.Wait; {
	case wait.IsForDate():
		if m := n.milestoneOf(r.revision.Definition, wait, r.date); m != nil {
			n.await(r, i, by, began, m)
			return
		}
	case wait.Duration > 0:
		end, known = began.After(wait.Duration), true
	case wait.Until != "":
		zone, _ := calendar.Zone(r.flow.Rules().Timezone)
		if until, err := calendar.ParseUntil(wait.Until, cmp.Or(zone, time.UTC), began.Std()); err == nil { // a template cannot be read here
			end, known = model.TimeOf(until), true
		}
	}
	r.noHistory = r.noHistory || !known
	n.endAt(r, i, end, by)
}

func (n *night) await(r *run, i int, by *run, began model.Time, m *milestone) {
	if m.reached {
		n.endAt(r, i, n.time, by)
		return
	}
	r.awaited, m.waiters = append(r.awaited, m), append(m.waiters, func(by *run) { n.endAt(r, i, n.time, by) })
	if spec := r.spec(i); spec.Timeout > 0 {
		n.at(began.After(spec.Timeout*workflow.Duration(spec.Retries+1)), func() {
			switch {
			case m.reached:
			case spec.AllowFailure:
				n.endTask(r, i, by)
			default:
				r.endedBy = n.obstacleSoFar(m)
				n.fail(r, "task "+spec.Name+" will time out")
			}
		})
	}
}

// obstacleSoFar returns a run that has yet to succeed for a milestone, or nil.
func (n *night) obstacleSoFar(m *milestone) *run {
	for _, r := range m.source.runs {
		if r.end == 0 {
			return r
		}
	}
	return nil
}

func (n *night) endAt(r *run, i int, at model.Time, by *run) {
	n.at(at, func() { n.endTask(r, i, by) })
}

func (n *night) endTask(r *run, i int, by *run) {
	if r.over || r.tasks[i].ended {
		return
	}
	r.tasks[i].ended, r.left = true, r.left-1
	for _, next := range r.revision.Next(i) {
		r.tasks[next].needs--
		if r.tasks[next].needs == 0 {
			n.ready(r, next, by)
		}
	}
	if r.left == 0 {
		r.endedBy = by
		n.finish(r)
	}
}
