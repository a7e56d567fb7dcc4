package requests

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

const timesInDiff = 3

// Diff says what an apply would change. It names only the other workflows that are visible. Any node can answer.
func (s *Service) Diff(ctx context.Context, bundle *workflow.Bundle, prune string, visible func(path string) bool) (*client.Diff, error) {
	now := model.TimeOf(s.clock())
	d := differ{
		before: newApplication(s.stored, &workflow.Bundle{}, now), after: newApplication(s.stored, bundle, now),
		puts: map[string]command.Put{}, folders: map[string]*workflow.Folder{}, pools: map[string]*workflow.Pool{},
		dependents: map[string][]string{},
	}
	d.after.options = ApplyOptions{Prune: prune, Visible: visible}
	c, err := d.after.plan()
	if err := cmp.Or(err, s.checkFormat(c)); err != nil {
		return nil, err
	}
	for _, put := range d.after.apply.Workflows {
		d.puts[put.Definition.Path()] = put
	}
	for _, folder := range bundle.Folders {
		d.folders[folder.Name] = folder
	}
	for _, pool := range bundle.Pools {
		d.pools[pool.Name] = pool
	}
	diff := &client.Diff{Changes: []client.Difference{}, Warnings: slices.Concat(bundle.Warnings(), d.after.calendarWarnings())}
	for _, change := range d.after.changes {
		if change.Result == client.Unchanged {
			continue
		}
		difference, err := d.describe(change)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		diff.Changes = append(diff.Changes, difference)
	}
	diff.Changes = append(diff.Changes, d.movedByCalendars()...)
	return diff, nil
}

// differ holds the state without and with an apply.
type differ struct {
	before, after *application
	puts          map[string]command.Put
	folders       map[string]*workflow.Folder
	pools         map[string]*workflow.Pool
	// dependents remembers the workflows that come directly after each.
	dependents map[string][]string
}

func (d *differ) describe(change client.Change) (client.Difference, error) {
	var before, after workflow.Bundle
	difference, name, state := client.Difference{Change: change}, change.Name, d.before.stored
	switch change.Kind {
	case "calendar":
		before.Calendars, after.Calendars = listOf(state.calendar(name)), listOf(d.after.calendar(name))
	case "pool":
		before.Pools, after.Pools = listOf(state.pool(name)), listOf(d.pools[name])
	case "folder":
		before.Folders, after.Folders = listOf(state.Folder(name)), listOf(d.folders[name])
	default:
		put := d.puts[name]
		after.Workflows, difference.Note = listOf(cmp.Or(put.Source, put.Definition)), put.Note
		difference.NextAfter = nextTimes(d.after, put.Definition)
		if old := present(state.workflow(name)); old != nil {
			before.Workflows, difference.NextBefore = listOf(old.Revision.Written()), nextTimes(d.before, old.Definition())
			difference.LiveRuns, difference.Downstream = someRuns(slices.Concat(old.Active, old.Queued)), d.downstream(name)
		}
		if put.TasksChanged || change.Result == client.Deleted {
			difference.UnknownRuns = someRuns(state.recoverable(name))
		}
	}
	stored, err := before.YAML()
	if err != nil {
		return difference, err
	}
	written, err := after.YAML()
	if err != nil {
		return difference, err
	}
	edits := udiff.Lines(string(stored), string(written))
	difference.Text, err = udiff.ToUnified("cluster/"+name, "files/"+name, string(stored), edits, udiff.DefaultContextLines)
	return difference, err
}

func listOf[T any](document *T) []*T {
	if document == nil {
		return nil
	}
	return []*T{document}
}

func someRuns(ids []model.RunID) []client.RunID { return runIDs(ids[:min(len(ids), limits.DiffNames)]) }

// nextTimes gives none for a schedule that cannot be computed: the plan has refused a new one, and an old one does not fire.
func nextTimes(a *application, definition *workflow.Workflow) []time.Time {
	if definition == nil {
		return nil
	}
	times, _ := a.preview(definition, timesInDiff)
	return times
}

// downstream returns the nearest workflows that wait for one, are triggered by it or run it, at any depth.
func (d *differ) downstream(path string) []string {
	found := []string{path}
	for i := 0; i < len(found) && len(found) <= limits.DiffNames; i++ {
		for _, next := range d.directlyAfter(found[i]) {
			if len(found) <= limits.DiffNames && !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found[1:]
}

func (d *differ) directlyAfter(path string) []string {
	if paths, known := d.dependents[path]; known {
		return paths
	}
	paths := slices.DeleteFunc(d.before.stored.users(path), d.after.options.hides)
	d.dependents[path] = paths[:min(len(paths), limits.DiffNames)]
	return d.dependents[path]
}

// movedByCalendars returns the workflows that stay as they are, but whose next times an edited calendar moves.
func (d *differ) movedByCalendars() (moved []client.Difference) {
	seen := map[string]bool{}
	for _, calendar := range d.after.apply.Calendars {
		var users []*workflow.Workflow
		d.before.stored.machine.Read(func(view fsm.View) {
			for w := range view.CalendarUsers(calendar.Name) {
				if len(seen) == limits.DocumentsPerApply {
					break
				}
				if !seen[w.Path] {
					users, seen[w.Path] = append(users, w.Definition()), true
				}
			}
		})
		for _, w := range users {
			if _, put := d.puts[w.Path()]; put || d.after.workflow(w.Path()) == nil {
				continue
			}
			if before, after := nextTimes(d.before, w), nextTimes(d.after, w); !slices.EqualFunc(before, after, time.Time.Equal) {
				moved = append(moved, client.Difference{
					Change: client.Change{Kind: "workflow", Name: w.Path(), Result: client.Unchanged},
					Note:   "calendar " + calendar.Name + " changed", NextBefore: before, NextAfter: after, Downstream: d.downstream(w.Path()),
				})
			}
		}
	}
	return moved
}
