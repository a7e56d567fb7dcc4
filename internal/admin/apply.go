package admin

import (
	"bytes"
	"context"
	"slices"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/workflow"
)

// Apply stores a valid bundle, all or nothing.
func (s *Service) Apply(ctx context.Context, caller Caller, bundle *workflow.Bundle, dryRun bool) (*client.ApplyReport, error) {
	defer s.lockFor(bundle)()
	report := &client.ApplyReport{DryRun: dryRun, Changes: []client.Change{}, UnknownRuns: []client.RunID{}}
	planned := false
	outcome, err := s.planned(ctx, caller, func(view fsm.View, now model.Time) (*command.Command, error) {
		a := newApplication(view, bundle, now)
		c, err := a.plan()
		planned, report.Changes, report.UnknownRuns = true, a.changes, runIDs(a.unknown)
		if dryRun {
			return nil, err
		}
		return c, err
	})
	if err != nil {
		return nil, err
	}
	if !planned { // a repeat under the same key: the documents are in place
		s.machine.Read(func(view fsm.View) { report.Changes = newApplication(view, bundle, 0).standing() })
	}
	if !dryRun {
		report.UnknownRuns = runIDs(outcome.Unknown)
	}
	return report, nil
}

func runIDs(ids []model.RunID) []client.RunID {
	texts := make([]client.RunID, len(ids))
	for i, id := range ids {
		texts[i] = client.RunID(id.String())
	}
	return texts
}

func (s *Service) lockFor(bundle *workflow.Bundle) (unlock func()) {
	namesAnother := func(w *workflow.Workflow) bool {
		return w.Trigger != nil || slices.ContainsFunc(w.Tasks, func(t workflow.Task) bool { return t.Workflow != nil })
	}
	if slices.ContainsFunc(bundle.Workflows, namesAnother) {
		s.linking.Lock()
		return s.linking.Unlock
	}
	s.linking.RLock()
	return s.linking.RUnlock
}

// application is the state as it would be with a bundle applied.
type application struct {
	view      fsm.View
	bundle    *workflow.Bundle
	now       model.Time
	workflows map[string]*workflow.Workflow
	calendars map[string]*workflow.Calendar
	pools     map[string]bool
	// copied says that the workflows are new copies, whose past times are passed over.
	copied bool

	apply   command.Apply
	changes []client.Change
	unknown []model.RunID
}

func newApplication(view fsm.View, bundle *workflow.Bundle, now model.Time) *application {
	a := &application{
		view: view, bundle: bundle, now: now, changes: []client.Change{},
		workflows: make(map[string]*workflow.Workflow, len(bundle.Workflows)),
		calendars: map[string]*workflow.Calendar{}, pools: map[string]bool{},
	}
	for _, w := range bundle.Workflows {
		a.workflows[w.Path()] = w
	}
	for _, calendar := range bundle.Calendars {
		a.calendars[calendar.Name] = calendar
	}
	for _, pool := range bundle.Pools {
		a.pools[pool.Name] = true
	}
	return a
}

func (a *application) workflow(path string) *workflow.Workflow {
	if w := a.workflows[path]; w != nil {
		return w
	}
	if w := a.view.Workflow(path); w != nil {
		return w.Definition()
	}
	return nil
}

func (a *application) calendar(name string) *workflow.Calendar {
	if calendar := a.calendars[name]; calendar != nil {
		return calendar
	}
	return a.view.Calendar(name)
}

func (a *application) plan() (*command.Command, error) {
	for _, calendar := range a.bundle.Calendars {
		if compare(a, "calendar", calendar.Name, a.view.Calendar(calendar.Name), calendar) {
			a.apply.Calendars = append(a.apply.Calendars, calendar)
		}
	}
	for _, pool := range a.bundle.Pools {
		if old, _ := a.view.Pool(pool.Name); compare(a, "pool", pool.Name, old, pool) {
			a.apply.Pools = append(a.apply.Pools, pool)
		}
	}
	for _, definition := range a.bundle.Workflows {
		if err := a.planWorkflow(definition); err != nil {
			return nil, err
		}
	}
	if err := a.checkCallers(); err != nil {
		return nil, err
	}
	if len(a.apply.Workflows)+len(a.apply.Calendars)+len(a.apply.Pools) == 0 {
		return nil, nil
	}
	return &command.Command{Apply: &a.apply}, nil
}

// compare reports a document's fate, and returns whether it must be stored.
func compare[T any](a *application, kind, name string, old, document *T) (store bool) {
	result := client.Updated
	if old == nil {
		result = client.Created
	} else if same(old, document) {
		result = client.Unchanged
	}
	a.changes = append(a.changes, client.Change{Kind: kind, Name: name, Result: result})
	return result != client.Unchanged
}

// same compares stored forms, in which an empty list and none are alike.
func same[T any](x, y T) bool {
	a, errA := codec.Marshal(x)
	b, errB := codec.Marshal(y)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

func (a *application) planWorkflow(definition *workflow.Workflow) error {
	path := definition.Path()
	put := command.Put{Definition: definition, Paused: definition.Schedule != nil && definition.Schedule.Paused}
	var before *workflow.Workflow
	old, revision := a.view.Workflow(path), uint32(0)
	if old != nil {
		before, put.Replaces = old.Definition(), old.Revision.Number
	}
	if earlier := a.view.WorkflowOrDeleted(path); earlier != nil {
		revision = earlier.Revision.Number
	}
	store := compare(a, "workflow", path, before, definition)
	if store {
		revision++
	}
	a.changes[len(a.changes)-1].Revision = revision
	if !store {
		return nil
	}
	if err := a.check(definition); err != nil {
		return err
	}
	var err error
	if put.Timing, err = a.timing(old, definition); err != nil {
		return refuse(command.Invalid, "%s: schedule: %v", path, err)
	}
	if put.TasksChanged = old != nil && !same(before.Tasks, definition.Tasks); put.TasksChanged {
		a.unknown = append(a.unknown, a.view.Recoverable(old)...)
	}
	a.apply.Workflows = append(a.apply.Workflows, put)
	return nil
}

func (a *application) timing(old *model.Workflow, definition *workflow.Workflow) (*command.Timing, error) {
	if !a.copied {
		return catchup.Edit(old, definition, a.now, a.calendar)
	}
	series, err := catchup.NewSeries(definition.Path(), definition.Schedule, a.now, a.calendar)
	if err != nil {
		return nil, err
	}
	return catchup.Afresh(series, a.now, a.now), nil
}

func (a *application) check(definition *workflow.Workflow) error {
	for i := range definition.Tasks {
		task := &definition.Tasks[i]
		if pool, _ := a.view.Pool(task.Pool); task.Pool != "" && pool == nil && !a.pools[task.Pool] {
			return refuse(command.Invalid, "%s: task %s: there is no pool %s; define it in a document with `kind: pool`, `name` and `limit`",
				definition.Path(), task.Name, task.Pool)
		}
	}
	return definition.CheckAmong(a.workflow)
}

// checkCallers checks again the stored workflows that run a changed one, at any depth.
func (a *application) checkCallers() error {
	var pending []string
	for _, put := range a.apply.Workflows {
		if put.Replaces != 0 {
			pending = append(pending, put.Definition.Path())
		}
	}
	for seen := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		for caller := range a.view.Callers(pending[0]) {
			if seen[caller.Path] {
				continue
			}
			seen[caller.Path], pending = true, append(pending, caller.Path)
			if err := a.workflow(caller.Path).CheckAmong(a.workflow); err != nil {
				return err
			}
		}
	}
	return nil
}

// standing reports the documents of a bundle that was applied earlier.
func (a *application) standing() []client.Change {
	for _, calendar := range a.bundle.Calendars {
		compare(a, "calendar", calendar.Name, calendar, calendar)
	}
	for _, pool := range a.bundle.Pools {
		compare(a, "pool", pool.Name, pool, pool)
	}
	for _, definition := range a.bundle.Workflows {
		change := client.Change{Kind: "workflow", Name: definition.Path(), Result: client.Unchanged}
		if w := a.view.Workflow(change.Name); w != nil {
			change.Revision = w.Revision.Number
		}
		a.changes = append(a.changes, change)
	}
	return a.changes
}
