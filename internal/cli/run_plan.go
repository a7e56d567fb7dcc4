package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/workflow"
)

// localPlan is the definitions with which one workflow runs outside its cluster. Nothing in
// them starts by itself, notifies anyone or needs a certain node.
type localPlan struct {
	bundle *workflow.Bundle
	top    *workflow.Workflow
	// family holds top and the workflows that it calls, by path.
	family   map[string]*workflow.Workflow
	warnings []string
}

// newLocalPlan changes the bundle. If task is given, only that one will run.
func newLocalPlan(bundle *workflow.Bundle, path, task string, config *node.Config) (*localPlan, error) {
	defined := map[string]*workflow.Workflow{}
	for _, w := range bundle.Workflows {
		defined[w.Path()] = w
	}
	p := &localPlan{bundle: bundle, top: defined[path], family: map[string]*workflow.Workflow{}}
	if task != "" {
		if err := disableAllBut(p.top, task); err != nil {
			return nil, err
		}
	}
	if err := p.gather(p.top, defined); err != nil {
		return nil, err
	}
	bundle.Workflows, bundle.Folders = nil, nil // the keys of the folders are filled in already
	for _, path := range slices.Sorted(maps.Keys(p.family)) {
		w := p.family[path]
		if err := checkRunners(w, config.Runners); err != nil {
			return nil, err
		}
		detach(w)
		config.Isolation.AllowContainers = append(config.Isolation.AllowContainers, containerGrants(w)...)
		if config.Crashes != nil {
			w.Recovery, w.MaxRecoveries, w.RecoveryDelay = workflow.RecoveryManual, nil, 0
		}
		bundle.Workflows = append(bundle.Workflows, w)
		p.addStandIns(w)
	}
	return p, nil
}

// disableAllBut spares the set tasks that need nothing, since they give variables their start values.
func disableAllBut(w *workflow.Workflow, only string) error {
	var names []string
	for i := range w.Tasks {
		t := &w.Tasks[i]
		names = append(names, t.Name)
		if t.Name == only && t.Disabled {
			return usagef("task %s of %s is disabled, so --task would run nothing", only, w.Path())
		}
		if t.Name != only && (t.Kind() != workflow.KindSet || len(t.Needs) > 0) {
			t.Disabled, t.When = true, ""
		}
	}
	if !slices.Contains(names, only) {
		return usagef("%s has no task %q%s", w.Path(), only, nearest.Hint(only, slices.Values(names)))
	}
	return nil
}

func (p *localPlan) gather(w *workflow.Workflow, defined map[string]*workflow.Workflow) error {
	p.family[w.Path()] = w
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if t.Workflow == nil {
			continue
		}
		switch path := w.Resolve(t.Workflow.Name); {
		case p.family[path] != nil:
		case defined[path] != nil:
			if err := p.gather(defined[path], defined); err != nil {
				return err
			}
		case t.Disabled:
			t.Workflow.Params = nil // its stand-in has none
		default:
			return fmt.Errorf("task %s of %s runs the workflow %s; add the file that defines it with -f", t.Name, w.Path(), path)
		}
	}
	return nil
}

// checkRunners refuses a task that would wait for ever for a node that has its runner.
func checkRunners(w *workflow.Workflow, runners map[string]string) error {
	for _, t := range w.Tasks {
		if t.Mapping != nil && !t.Disabled && runners[t.Mapping.Runner] == "" {
			return usagef("task %s of %s needs --runner '%s=COMMAND'", t.Name, w.Path(), t.Mapping.Runner)
		}
	}
	return nil
}

// containerGrants allows what w asks for, since its commands could do as much themselves.
func containerGrants(w *workflow.Workflow) (grants []string) {
	folder, _ := workflow.SplitPath(w.Path())
	for _, t := range w.Tasks {
		if t.Container == nil || t.Disabled {
			continue
		}
		grants = append(grants, folder)
		for _, mount := range t.Container.Mounts {
			source, _, _ := strings.Cut(mount, ":")
			grants = append(grants, folder+"="+source)
		}
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// detach keeps a schedule's times, which give a run for a date its scheduled time.
func detach(w *workflow.Workflow) {
	w.Trigger, w.Notifications, w.RunOn = nil, nil, nil
	if s := w.Schedule; s != nil {
		// An apply refuses an end or an at that is past.
		s.Paused, s.OnStart, s.End = true, false, ""
		if s.At != "" {
			w.Schedule = &workflow.Schedule{Timezone: s.Timezone, DayStarts: s.DayStarts}
		}
	}
	for i := range w.Tasks {
		w.Tasks[i].RunOn, w.Tasks[i].User = nil, ""
	}
}

// addStandIns defines what w names and the plan lacks, since an apply would refuse w otherwise.
func (p *localPlan) addStandIns(w *workflow.Workflow) {
	others := w.Awaits()
	for _, t := range w.Tasks {
		if t.Workflow != nil {
			others = append(others, w.Resolve(t.Workflow.Name))
		}
		if t.Pool != "" && !slices.ContainsFunc(p.bundle.Pools, func(pool *workflow.Pool) bool { return pool.Name == t.Pool }) {
			p.bundle.Pools = append(p.bundle.Pools, &workflow.Pool{Name: t.Pool, Limit: 1})
			p.warnings = append(p.warnings, "the files lack the pool "+t.Pool+", so it has a limit of 1")
		}
	}
	for _, path := range others {
		if p.family[path] == nil && !slices.ContainsFunc(p.bundle.Workflows, func(w *workflow.Workflow) bool { return w.Path() == path }) {
			folder, name, _ := strings.Cut(path, "/")
			neverRun := workflow.Task{Name: "absent", Terminate: &workflow.Terminate{}}
			p.bundle.Workflows = append(p.bundle.Workflows, &workflow.Workflow{Folder: folder, Name: name, Tasks: []workflow.Task{neverRun}})
		}
	}
	if w.Schedule == nil {
		return
	}
	for _, name := range append(slices.Clip(w.Schedule.Except), w.Schedule.Workdays) {
		if name != "" && calendar.IsCalendarName(name) && !slices.ContainsFunc(p.bundle.Calendars, func(c *workflow.Calendar) bool { return c.Name == name }) {
			p.bundle.Calendars = append(p.bundle.Calendars, &workflow.Calendar{Name: name})
			p.warnings = append(p.warnings, "the files lack the calendar "+name+", so it has no dates")
		}
	}
}
