package pmcmd

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
)

// instanceParam holds a run's instance name, in a workflow that has such a parameter.
const instanceParam = "PMWorkflowRunInstanceName"

var liveStates = []client.RunState{
	client.RunQueued, client.RunRunning, client.RunSuspending, client.RunSuspended,
	client.RunRecovering, client.RunCanceling, client.RunAborting,
}

// findWorkflow takes any letter case, and any folder if none is given, where only one workflow fits.
func (s *session) findWorkflow(ctx context.Context, source string) (*client.WorkflowSummary, error) {
	name := importer.Name(source)
	wanted := name
	if s.has(flagFolder) {
		wanted = importer.Name(s.flags[flagFolder]) + "/" + name
		if w, err := s.api.Workflow(ctx, wanted); client.StatusOf(err) != http.StatusNotFound {
			return w, err
		}
	}
	var found *client.WorkflowSummary
	for w, err := range s.api.Workflows(ctx, &client.WorkflowsOptions{Search: wanted}) {
		switch {
		case err != nil:
			return nil, err
		case !strings.EqualFold(w.Path, wanted) && !strings.EqualFold(w.Name, wanted):
		case found != nil:
			return nil, failf(exitNotUnique, "[%s] could be %s or %s; give %s and the exact name", source, found.Path, w.Path, flagFolder)
		default:
			found = &w
		}
	}
	if found == nil {
		return nil, failf(exitNotFound, "Workflow [%s] not found.", wanted)
	}
	return found, nil
}

// instanceKey returns the workflow's parameter for an instance name, or "".
func (s *session) instanceKey() string {
	for name := range s.workflow.Params {
		if strings.EqualFold(name, instanceParam) {
			return name
		}
	}
	return ""
}

// newestRuns returns at most so many runs that the flags select. The run that -wfrunid
// names is returned whatever its state.
func (s *session) newestRuns(ctx context.Context, most int, states ...client.RunState) (runs []*client.Run, err error) {
	if id := s.flags[flagRunID]; id != "" {
		run, err := s.api.Run(ctx, client.RunID(id))
		if err == nil && run.Workflow != s.workflow.Path {
			err = failf(exitNotFound, "run %s is not a run of %s", id, s.workflow.Path)
		}
		return []*client.Run{run}, err
	}
	filter := client.RunsOptions{Workflow: s.workflow.Path, States: states, WithoutTasks: true, PageOptions: client.PageOptions{Limit: most}}
	instance, key := s.flags[flagInstance], s.instanceKey()
	if instance != "" {
		filter.Limit = limits.PageItems
		if key == "" {
			return nil, failf(exitUsage, "%s is not supported for %s, which has no parameter %s; give %s", flagInstance, s.workflow.Path, instanceParam, flagRunID)
		}
	}
	for run, err := range s.api.Runs(ctx, &filter) {
		if err != nil {
			return nil, err
		}
		if instance == "" || strings.EqualFold(run.Params[key], instance) {
			runs = append(runs, &run)
			if len(runs) == most {
				break
			}
		}
	}
	return runs, nil
}

// latestRun returns nil if there is none.
func (s *session) latestRun(ctx context.Context) (*client.Run, error) {
	runs, err := s.newestRuns(ctx, 1)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	return runs[0], nil
}

// liveRun returns nil if there is none, and refuses to choose among several.
func (s *session) liveRun(ctx context.Context) (*client.Run, error) {
	runs, err := s.newestRuns(ctx, 2, liveStates...)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	if len(runs) > 1 {
		return nil, failf(exitNotUnique, "%s has several live runs, such as %s and %s; give %s", s.workflow.Path, runs[0].ID, runs[1].ID, flagRunID)
	}
	return runs[0], nil
}

// findTask follows a path such as worklet.task, and returns the task with the run that has it.
func (s *session) findTask(ctx context.Context, id client.RunID, path string) (*client.Run, *client.Task, error) {
	run, err := s.api.Run(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if task := taskNamed(run, path); task != nil {
		return run, task, nil
	}
	first, rest, nested := strings.Cut(path, ".")
	if worklet := taskNamed(run, first); nested && worklet != nil {
		if worklet.Child != "" {
			return s.findTask(ctx, worklet.Child, rest)
		}
		return nil, nil, failf(exitNotFound, "Task [%s] not found: [%s] has started no worklet in run %s.", path, first, id)
	}
	return nil, nil, failf(exitNotFound, "Task [%s] not found in %s.", path, run.Workflow)
}

func taskNamed(run *client.Run, source string) *client.Task {
	names := make([]string, len(run.Tasks))
	for i := range run.Tasks {
		names[i] = run.Tasks[i].Name
	}
	if i := indexOfTask(names, source); i >= 0 {
		return &run.Tasks[i]
	}
	return nil
}

// indexOfTask finds the name that an import gave to a task of PowerCenter, or returns -1.
func indexOfTask(names []string, source string) int {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		// Whether a task has a prefix depends on the letter case in which it was exported.
		for _, wanted := range []string{importer.TaskName(source), importer.TaskName(strings.ToUpper(source))} {
			if i := slices.IndexFunc(names, func(name string) bool { return same(name, wanted) }); i >= 0 {
				return i
			}
		}
	}
	return -1
}
