package requests

import (
	"cmp"
	"context"
	"slices"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Rerun does a date again. Permit is asked about each workflow that this would reach, and its error ends the request.
func (s *Service) Rerun(ctx context.Context, caller Caller, path string, request client.RerunRequest, permit func(path string) error) (client.RerunResult, error) {
	result := client.RerunResult{DryRun: request.DryRun, Steps: []client.RerunStep{}}
	plan := func(w *model.Workflow, now model.Time) (*rerunPlan, error) {
		p := &rerunPlan{Service: s, now: now, permit: permit, reached: map[model.WorkflowDate]*rerunStep{}}
		err := p.make(ctx, w, request)
		result.Steps = p.report()
		return p, err
	}
	planned := false
	_, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, now model.Time) (*command.Command, error) {
		planned = true
		p, err := plan(w, now)
		if err == nil {
			err = p.checkNotUnderWay()
		}
		if err != nil || request.DryRun {
			return nil, err
		}
		c := &command.Rerun{}
		for _, step := range p.steps {
			c.Steps = append(c.Steps, step.RerunStep)
		}
		return &command.Command{Rerun: c, Target: path + " for " + p.steps[0].For.Date.String()}, nil
	})
	if w := present(s.workflow(path)); err == nil && !planned && w != nil { // a repeat under the same key
		_, _ = plan(w, model.TimeOf(s.clock())) // the rerun is stored, whatever a new plan would meet
	}
	return result, err
}

type rerunPlan struct {
	*Service
	now    model.Time
	permit func(path string) error

	reached map[model.WorkflowDate]*rerunStep
	// steps begins with the workflow that was named. Once the plan is made, each comes after those that it waits for.
	steps []*rerunStep
	bytes int
}

// rerunStep is one date of one workflow that the search has reached.
type rerunStep struct {
	command.RerunStep
	w *model.Workflow
	// awaits and follows hold the steps that lead here through a wait, and through a trigger.
	awaits, follows []model.WorkflowDate
	// counts says that the step is part of the rerun, and bears on its workflow's date.
	counts bool
	note   string
}

func (p *rerunPlan) make(ctx context.Context, w *model.Workflow, request client.RerunRequest) error {
	if err := read(p.stored, CheckDatesKept); err != nil {
		return err
	}
	root, err := p.begin(w, request.Date)
	if err != nil {
		return err
	}
	for i := 0; request.Downstream && i < len(p.steps); i++ {
		if err := p.reachDependents(p.steps[i]); err != nil {
			return err
		}
	}
	p.steps = p.inOrder(root)
	for _, step := range p.steps {
		p.chooseRuns(step)
		if err := p.addInputs(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (p *rerunPlan) begin(w *model.Workflow, text string) (*rerunStep, error) {
	series, err := seriesOf(w, p.calendar)
	if err != nil {
		return nil, err
	}
	date, err := ParseDate(text, series.Days(), p.now.Std())
	if err != nil {
		return nil, err
	}
	root := p.stepFor(w, date)
	if w.Rules().HasTimes() {
		if root.Spans, err = p.pastOccurrences(w, date); err != nil {
			return nil, err
		}
		if first, _, count := series.Owed(w, date); count == 0 {
			return nil, refuse(command.Conflict, "%s has no scheduled time on %s; `reprise start %[1]s --date %[2]s` runs it all the same", w.Path, date)
		} else if len(root.Spans) == 0 {
			return nil, refuse(command.Conflict, "%s is not due on %s before %s, so there is nothing to do again", w.Path, date, first)
		}
	}
	root.counts, p.steps = true, []*rerunStep{root}
	return root, nil
}

func (p *rerunPlan) stepFor(w *model.Workflow, date calendar.Date) *rerunStep {
	at := model.WorkflowDate{Workflow: w.ID, Date: date}
	if p.reached[at] == nil {
		p.reached[at] = &rerunStep{RerunStep: command.RerunStep{For: at, Epoch: w.Schedule.Epoch}, w: w}
	}
	return p.reached[at]
}

// pastOccurrences returns those of a date that the schedule will not run by itself.
func (p *rerunPlan) pastOccurrences(w *model.Workflow, date calendar.Date) ([]model.Span, error) {
	series, err := seriesOf(w, p.calendar)
	if err != nil {
		return nil, err
	}
	first, last, count := series.Owed(w, date)
	if count == 0 {
		return nil, nil
	}
	return series.Backfill(w, first, settledBy(w, min(last, p.now)), true), nil
}

func (p *rerunPlan) reachDependents(from *rerunStep) error {
	path := from.w.Path
	paths := read(p.stored, func(view fsm.View) (paths []string) {
		for w := range view.Dependents(path) {
			paths = append(paths, w.Path)
		}
		return paths
	})
	if !slices.Contains(paths, path) {
		paths = append(paths, path) // it may wait for itself
	}
	for _, dependent := range paths {
		w := present(p.workflow(dependent))
		if w == nil {
			continue
		}
		var steps []*rerunStep
		definition := w.Definition()
		if definition.ReactsTo(path, true) || definition.GathersFrom(path) {
			step := p.stepFor(w, from.For.Date)
			step.follows, steps = append(step.follows, from.For), append(steps, step)
		}
		for _, days := range daysAwaited(definition, path) {
			step := p.stepFor(w, from.For.Date-calendar.Date(days))
			step.awaits, steps = append(step.awaits, from.For), append(steps, step)
		}
		for _, step := range steps {
			if err := p.consider(step); err != nil {
				return err
			}
		}
	}
	return nil
}

// daysAwaited returns, each once, the values of days in the waits of w for the workflow at path.
func daysAwaited(w *workflow.Workflow, path string) (days []int) {
	for i := range w.Tasks {
		if wait := w.Tasks[i].Wait; wait != nil && wait.Workflow != "" && w.Resolve(wait.Workflow) == path {
			days = append(days, wait.Days)
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// consider takes a step into the rerun, unless its workflow has not run for the date and was not meant to.
func (p *rerunPlan) consider(step *rerunStep) (err error) {
	if step.counts {
		return nil
	}
	w, date := step.w, step.For.Date
	switch known := w.Dates.Knows(date); {
	case !w.Rules().HasTimes():
		step.counts = known || len(step.follows) > 0 && !w.Schedule.Paused
	case len(step.awaits) > 0 && (known || !w.Schedule.Paused):
		if step.Spans, err = p.pastOccurrences(w, date); err != nil {
			return err
		}
		step.counts = len(step.Spans) > 0 && (known || step.Spans[len(step.Spans)-1].Last > w.TimesSince)
	}
	if step.counts {
		p.steps = append(p.steps, step)
	}
	if len(p.reached) > limits.RerunDates {
		return refuse(command.Invalid, "the rerun would reach more than %d workflows, counting each once for each date", limits.RerunDates)
	}
	if step.counts || step.isTriggeredBeside() {
		return p.permit(w.Path)
	}
	return nil
}

// isTriggeredBeside reports whether a trigger has started a run that stands for none of the workflow's own times.
func (step *rerunStep) isTriggeredBeside() bool {
	return !step.counts && step.w.Rules().HasTimes() && len(step.follows) > 0 && step.w.Dates.Triggered(step.For.Date)
}

// inOrder settles what each step comes after, and sorts the steps by that.
func (p *rerunPlan) inOrder(root *rerunStep) (ordered []*rerunStep) {
	all := slices.Clone(p.steps)
	for _, step := range p.reached {
		if step.isTriggeredBeside() {
			step.Spans, all = nil, append(all, step)
		}
	}
	slices.SortFunc(all[len(p.steps):], func(a, b *rerunStep) int { return compareDates(a.For, b.For) })
	placed := map[*rerunStep]bool{}
	var place func(step *rerunStep)
	place = func(step *rerunStep) {
		if placed[step] {
			return
		}
		placed[step] = true
		switch {
		case step == root:
		case !step.counts:
			step.After = step.follows
		case step.w.Rules().HasTimes():
			step.After = step.awaits
		default:
			step.After = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(step.awaits, step.follows)), compareDates))
		}
		for _, before := range step.After {
			place(p.reached[before])
		}
		ordered = append(ordered, step)
	}
	for _, step := range all {
		place(step)
	}
	return ordered
}

func compareDates(a, b model.WorkflowDate) int {
	return cmp.Or(cmp.Compare(a.Date, b.Date), cmp.Compare(a.Workflow, b.Workflow))
}

// chooseRuns leaves to itself whatever will run after its upstreams anyway, so that nothing runs twice.
func (p *rerunPlan) chooseRuns(step *rerunStep) {
	w, date := step.w, step.For.Date
	single := !w.Rules().HasTimes() || !step.counts
	if single && len(step.After) > 0 && len(step.follows) > 0 && !w.Dates.Triggered(date) {
		return
	}
	var kept []model.Time
	p.machine.Read(func(view fsm.View) {
		for _, id := range slices.Concat(w.Active, w.Queued) {
			if r := view.Run(id); r != nil && r.Day.Date == date && step.counts && !r.Overtaken && w.Counts(r) && view.StillWaits(r, step.After) {
				step.Keeps, kept = append(step.Keeps, id), append(kept, r.ScheduledAt)
			}
		}
	})
	if single && len(kept) == 0 {
		step.Spans = []model.Span{{Count: 1, Timing: w.Rules()}} // addInputs gives it its time
	}
	slices.Sort(kept)
	for i := range step.Spans {
		span := &step.Spans[i]
		span.Rerun = &model.Rerun{Date: date, Single: single}
		span.Covered = slices.DeleteFunc(slices.Compact(slices.Clone(kept)), func(at model.Time) bool { return at < span.First || at > span.Last })
	}
	step.Spans = slices.DeleteFunc(step.Spans, func(span model.Span) bool { return span.ToRun() == 0 })
}

func (step *rerunStep) runs() (count int64) {
	for i := range step.Spans {
		count += step.Spans[i].ToRun()
	}
	return count
}

// checkNotUnderWay refuses to repeat the one run of a date while that is alive, which is seldom what was meant.
func (p *rerunPlan) checkNotUnderWay() (err error) {
	root := p.steps[0]
	p.machine.Read(func(view fsm.View) {
		for _, id := range slices.Concat(root.w.Active, root.w.Queued) {
			if r := view.Run(id); r != nil && r.Day.Date == root.For.Date && root.w.Counts(r) && root.runs() == 1 {
				err = refuse(command.Conflict, "run %s of %s for %s is still %s; wait for it, or abort it first", id, r.Path, r.Day.Date, r.State)
			}
		}
	})
	return err
}

func (p *rerunPlan) report() []client.RerunStep {
	steps := make([]client.RerunStep, len(p.steps))
	for i, step := range p.steps {
		steps[i] = client.RerunStep{Workflow: step.w.Path, Date: step.For.Date.String(), Runs: step.runs(), Keeps: runIDs(step.Keeps), Note: step.note}
		for _, d := range step.After {
			steps[i].After = append(steps[i].After, client.WorkflowDate{Workflow: p.reached[d].w.Path, Date: d.Date.String()})
		}
	}
	return steps
}
