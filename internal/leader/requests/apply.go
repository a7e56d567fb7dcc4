package requests

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// ApplyOptions are the choices for Apply.
type ApplyOptions struct {
	DryRun bool
	// Prune names a folder whose workflows are deleted unless the bundle has them.
	Prune string
	// Expect, if set, may refuse the revision that a workflow of the bundle would replace. That is zero for a new one.
	Expect func(revision uint32) error
	// Visible, if set, tells the workflows of which a refusal may speak.
	Visible func(path string) bool
	// note goes with the revisions of the bundle's workflows.
	note string
}

func (o ApplyOptions) hides(path string) bool { return o.Visible != nil && !o.Visible(path) }

// Apply stores a valid bundle, all or nothing.
func (s *Service) Apply(ctx context.Context, caller Caller, bundle *workflow.Bundle, options ApplyOptions) (*client.ApplyReport, error) {
	defer s.lockFor(bundle, options)()
	report := &client.ApplyReport{DryRun: options.DryRun, Changes: []client.Change{}, UnknownRuns: []client.RunID{}, Warnings: bundle.Warnings()}
	var warnings []string
	planned := false
	outcome, err := s.planned(ctx, caller, func(now model.Time) (*command.Command, error) {
		a := newApplication(s.stored, bundle, now)
		a.options = options
		c, err := a.plan()
		planned, report.Changes, report.UnknownRuns = true, a.changes, runIDs(a.unknown)
		warnings = slices.Concat(a.calendarWarnings(), a.pruneWarnings())
		if options.DryRun {
			// It only warns, so that the apply which follows is refused with the names of the nodes to upgrade.
			if lack := s.checkFormat(c); lack != nil {
				warnings = append(warnings, lack.Error())
			}
			return nil, err
		}
		return c, err
	})
	if err != nil {
		return nil, err
	}
	report.Warnings = append(report.Warnings, warnings...)
	if !planned { // a repeat under the same key: the documents are in place
		report.Changes = newApplication(s.stored, bundle, 0).standing()
	}
	if !options.DryRun {
		report.UnknownRuns = runIDs(outcome.Unknown)
	}
	return report, nil
}

// checkFormat foresees the log's refusal of a command that is not sent. c may be nil.
func (s *Service) checkFormat(c *command.Command) error {
	if c == nil {
		return nil
	}
	format := read(s.stored, fsm.View.Format)
	c.FitDates(format)
	if name := c.NewerThan(format); name != "" {
		return refuse(command.Conflict, "%s needs format %d, and the cluster has format %d", name, command.Format, format)
	}
	return nil
}

func runIDs(ids []model.RunID) []client.RunID {
	texts := make([]client.RunID, len(ids))
	for i, id := range ids {
		texts[i] = client.RunID(id.String())
	}
	return texts
}

func (s *Service) lockFor(bundle *workflow.Bundle, options ApplyOptions) (unlock func()) {
	namesAnother := func(w *workflow.Workflow) bool {
		return len(w.Follows())+len(w.Awaits()) > 0 || slices.ContainsFunc(w.Tasks, func(t workflow.Task) bool { return t.Workflow != nil })
	}
	// No schedule may be planned by a calendar that is being replaced, nor a workflow by such a folder.
	if len(bundle.Calendars)+len(bundle.Folders) > 0 || options.Prune != "" || slices.ContainsFunc(bundle.Workflows, namesAnother) {
		s.linking.Lock()
		return s.linking.Unlock
	}
	s.linking.RLock()
	return s.linking.RUnlock
}

// application is the state as it would be with a bundle applied.
type application struct {
	stored  stored
	bundle  *workflow.Bundle
	options ApplyOptions
	now     model.Time
	// workflows holds the definitions that the apply has made so far, with nil for one that it deletes.
	workflows map[string]*workflow.Workflow
	calendars map[string]*workflow.Calendar
	pools     map[string]bool
	checker   *workflow.Checker
	// copied says that the workflows are new copies, whose past times are passed over.
	copied bool

	apply   command.Apply
	changes []client.Change
	unknown []model.RunID
}

func newApplication(state stored, bundle *workflow.Bundle, now model.Time) *application {
	a := &application{
		stored: state, bundle: bundle, now: now, changes: []client.Change{},
		workflows: make(map[string]*workflow.Workflow, len(bundle.Workflows)),
		calendars: map[string]*workflow.Calendar{}, pools: map[string]bool{},
	}
	for _, calendar := range bundle.Calendars {
		a.calendars[calendar.Name] = calendar
	}
	for _, pool := range bundle.Pools {
		a.pools[pool.Name] = true
	}
	a.checker = workflow.NewChecker(a.workflow)
	return a
}

func (a *application) workflow(path string) *workflow.Workflow {
	if w, applied := a.workflows[path]; applied {
		return w
	}
	return a.stored.definition(path)
}

func (a *application) calendar(name string) *workflow.Calendar {
	if calendar := a.calendars[name]; calendar != nil {
		return calendar
	}
	return a.stored.calendar(name)
}

func (a *application) plan() (*command.Command, error) {
	for _, calendar := range a.bundle.Calendars {
		if compare(a, "calendar", calendar.Name, a.stored.calendar(calendar.Name), calendar) {
			a.apply.Calendars = append(a.apply.Calendars, calendar)
		}
	}
	for _, pool := range a.bundle.Pools {
		if compare(a, "pool", pool.Name, a.stored.pool(pool.Name), pool) {
			a.apply.Pools = append(a.apply.Pools, pool)
		}
	}
	if err := a.planPrune(); err != nil {
		return nil, err
	}
	puts, err := a.planFolders()
	if err != nil {
		return nil, err
	}
	for _, put := range puts {
		if err := a.planWorkflow(put); err != nil {
			return nil, err
		}
	}
	if err := a.reportPruned(); err != nil {
		return nil, err
	}
	if err := a.checkCallers(); err != nil {
		return nil, err
	}
	if len(a.apply.Workflows)+len(a.apply.Calendars)+len(a.apply.Pools)+len(a.apply.Folders) == 0 && a.apply.Prune == nil {
		return nil, nil
	}
	return &command.Command{Apply: &a.apply, Target: changed(a.changes)}, nil
}

// changed names for the audit trail the documents that an apply stores, as many as fit.
func changed(changes []client.Change) string {
	var names []string
	for _, change := range changes {
		if change.Result != client.Unchanged {
			names = append(names, strings.TrimPrefix(change.Kind+" "+change.Name, "workflow "))
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	const roomForTheRest = len(" and 99999 more")
	text := fmt.Sprintf("%d documents: %s", len(names), names[0])
	for i, name := range names[1:] {
		if len(text)+len(", "+name)+roomForTheRest > limits.AuditTargetBytes {
			return fmt.Sprintf("%s and %d more", text, len(names)-1-i)
		}
		text += ", " + name
	}
	return text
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

// planWorkflow completes a put that has its definition, and adds it to the apply if it changes anything.
func (a *application) planWorkflow(put command.Put) error {
	definition, path := put.Definition, put.Definition.Path()
	earlier := a.stored.workflow(path)
	old, change := present(earlier), client.Change{Kind: "workflow", Name: path, Result: client.Created}
	if earlier != nil {
		change.Revision = earlier.Revision.Number
	}
	if old != nil {
		change.Result = client.Updated
		// If the revision has moved since the put was begun, it goes on to be refused as stale.
		if old.Revision.Number == put.Replaces && same(old.Definition(), definition) && same(old.Revision.Source, put.Source) {
			change.Result = client.Unchanged
		}
	}
	if change.Result != client.Unchanged {
		change.Revision++
	}
	a.changes = append(a.changes, change)
	if change.Result == client.Unchanged {
		return nil
	}
	if err := a.check(definition); err != nil {
		return err
	}
	var err error
	put.Timing, err = a.timing(old, definition)
	if err != nil {
		return refuse(command.Invalid, "%s: schedule: %v", path, err)
	}
	next := &model.Revision{Definition: definition, Source: put.Source}
	if old != nil && same(old.Revision.Written(), next.Written()) {
		folder, _ := workflow.SplitPath(path)
		put.Note = "folder " + folder + " changed"
	}
	put.Paused = definition.Schedule != nil && definition.Schedule.Paused
	put.TasksChanged = old != nil && tasksChanged(old.Revision, next)
	if put.TasksChanged {
		a.unknown = append(a.unknown, a.stored.recoverable(path)...)
	}
	a.apply.Workflows = append(a.apply.Workflows, put)
	return nil
}

// tasksChanged is false for a change that comes from the folder, which leaves earlier runs as they are,
// and for one that only spells the same tasks differently.
func tasksChanged(before, after *model.Revision) bool {
	rewritten := !same(before.Written().Tasks, after.Written().Tasks) || !same(before.Written().Defaults, after.Written().Defaults)
	return rewritten && !same(withoutCleared(before.Definition).Tasks, withoutCleared(after.Definition).Tasks)
}

// withoutCleared forgets which keys were written as zero.
func withoutCleared(definition *workflow.Workflow) *workflow.Workflow {
	plain := *definition
	plain.Tasks = slices.Clone(definition.Tasks)
	for i := range plain.Tasks {
		plain.Tasks[i].Cleared = 0
	}
	return &plain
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
		if task.Pool != "" && !a.pools[task.Pool] && a.stored.pool(task.Pool) == nil {
			return refuse(command.Invalid, "%s: task %s: there is no pool %s; define it in a document with `kind: pool`, `name` and `limit`",
				definition.Path(), task.Name, task.Pool)
		}
	}
	if schedule := definition.Schedule; schedule != nil {
		calendars := slices.DeleteFunc(slices.Clone(schedule.Except), func(entry string) bool { return a.calendar(entry) == nil })
		if len(calendars) > limits.ExceptCalendars {
			return refuse(command.Invalid, "%s: schedule: except names %d calendars; the limit is %d", definition.Path(), len(calendars), limits.ExceptCalendars)
		}
	}
	return a.checker.Check(definition)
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
		for _, path := range a.stored.callers(pending[0]) {
			caller := a.workflow(path)
			if seen[path] || caller == nil {
				continue
			}
			seen[path], pending = true, append(pending, path)
			err := a.checker.Check(caller)
			if err != nil && a.options.hides(path) {
				return refuse(command.Invalid, "the change would break a workflow outside this token's folders, which runs one of these as a child")
			}
			if err != nil {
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
	for _, folder := range a.bundle.Folders {
		compare(a, "folder", folder.Name, folder, folder)
	}
	for _, definition := range a.bundle.Workflows {
		change := client.Change{Kind: "workflow", Name: definition.Path(), Result: client.Unchanged}
		if w := present(a.stored.workflow(change.Name)); w != nil {
			change.Revision = w.Revision.Number
		}
		a.changes = append(a.changes, change)
	}
	return a.changes
}
