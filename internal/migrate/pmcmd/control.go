package pmcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/migrate/paramfile"
	"github.com/reprise/reprise/workflow"
)

func (s *session) start(ctx context.Context) error {
	params := map[string]string{}
	if instance, key := s.flags[flagInstance], s.instanceKey(); instance != "" && key != "" {
		params[key] = instance
	} else if instance != "" {
		s.Warnf("WARNING: %s is not kept, since %s has no parameter %s; tell its runs apart with %s", flagInstance, s.workflow.Path, instanceParam, flagRunID)
	}
	if s.has(flagRecovery) {
		s.Warnf("WARNING: %s starts a new run; recoverworkflow continues an old one", flagRecovery)
	}
	definition, err := s.api.Definition(ctx, s.workflow.Path)
	if err != nil {
		return err
	}
	if (s.has(flagParamFile) || s.has(flagLocalParamFile)) && s.flags[flagParamFile]+s.flags[flagLocalParamFile] == "" {
		return failf(exitParamFileMissing, "the name of the parameter file is empty")
	}
	var options client.StartOptions
	if s.has(flagStartFrom) {
		options.From, err = firstStep(definition, s.flags[flagStartFrom])
		if err != nil {
			return err
		}
	}
	options.Params, err = s.readParamFile(ctx, definition, params)
	if err != nil {
		return err
	}
	s.Printf("Starting workflow [%s]", s.workflow.Name)
	run, err := s.api.Start(ctx, s.workflow.Path, &options)
	if err != nil {
		return err
	}
	if leftOut := len(slices.DeleteFunc(slices.Clone(run.Tasks), func(task client.Task) bool { return !task.LeftOut })); leftOut > 0 {
		s.Printf("Starting from task [%s] leaves out [%d] of [%d] tasks; see 'reprise status %s'", options.From, leftOut, len(run.Tasks), run.ID)
	}
	return s.started(ctx, run)
}

// firstStep returns the task with which an imported one begins, or "" for the workflow's start.
func firstStep(w *workflow.Workflow, source string) (string, error) {
	names := make([]string, len(w.Tasks))
	for i := range w.Tasks {
		names[i] = w.Tasks[i].Name
	}
	i := indexOfTask(names, source)
	switch {
	case i < 0 && strings.EqualFold(source, "Start"): // which is imported only if it has work to do
		return "", nil
	case i < 0 && strings.Contains(source, "."):
		return "", failf(exitUsage, "%s cannot begin inside a worklet; name the worklet itself", flagStartFrom)
	case i < 0:
		return "", failf(exitNotFound, "Task [%s] not found in %s.", source, w.Path())
	}
	for _, before := range []string{".pre", ".until"} { // a session's command, and a timer's time
		if slices.Contains(w.Tasks[i].Needs, names[i]+before) {
			return names[i] + before, nil
		}
	}
	return names[i], nil
}

func (s *session) readParamFile(ctx context.Context, definition *workflow.Workflow, given map[string]string) (map[string]string, error) {
	result, err := paramfile.Read(s.flags[flagParamFile]+s.flags[flagLocalParamFile], paramfile.Target{
		Workflow: definition, Service: s.flags[flagService], Given: given,
		Definition: func(path string) (*workflow.Workflow, error) { return s.api.Definition(ctx, path) },
	}, s.ReadFile)
	if errors.Is(err, paramfile.ErrUnreadable) {
		return nil, failure{err, exitParamFileMissing}
	} else if err != nil {
		return nil, failure{err, exitFor(err, exitParamFileUnusable)}
	}
	for _, note := range result.Report.Notes {
		s.Warnf("WARNING: %s", note)
	}
	return result.Params, nil
}

func (s *session) recover(ctx context.Context) error {
	if s.has(flagParamFile) || s.has(flagLocalParamFile) {
		s.Warnf("WARNING: the parameter file is not read: a recovered run keeps the values that it began with")
	}
	run, err := s.latestRun(ctx)
	if err != nil {
		return err
	}
	if run == nil {
		return failf(exitRecoveryFailed, "Workflow [%s] has no run to recover.", s.workflow.Name)
	}
	s.Printf("Recovering workflow [%s]", s.workflow.Name)
	run, err = s.api.Recover(ctx, run.ID)
	if err != nil {
		return err
	}
	return s.started(ctx, run)
}

func (s *session) started(ctx context.Context, run *client.Run) error {
	s.Printf("%s started successfully.", s.describe(run))
	if !s.has(flagWait) {
		return nil
	}
	return s.awaitSuccess(ctx, run.ID)
}

func (s *session) describe(run *client.Run) string {
	return fmt.Sprintf("Workflow %s with run instance name [%s] and run id [%s]", s.workflow.Name, run.Params[s.instanceKey()], run.ID)
}

func (s *session) wait(ctx context.Context) error {
	run, err := s.liveRun(ctx)
	if err == nil && run == nil { // it may have ended before the script got here
		run, err = s.latestRun(ctx)
	}
	if err != nil {
		return err
	}
	if run == nil {
		return failf(exitRunFailed, "Workflow [%s] has no run to wait for.", s.workflow.Name)
	}
	return s.awaitSuccess(ctx, run.ID)
}

// awaitEnd waits through a suspension, so that a script goes on once an operator has recovered the run.
func (s *session) awaitEnd(ctx context.Context, id client.RunID) (*client.Run, error) {
	run, err := s.api.WaitRun(ctx, id, nil)
	if err == nil && !run.State.Ended() {
		s.Warnf("WARNING: run %s is suspended, and the wait goes on until it is recovered or aborted: %s", id, run.Cause)
		run, err = s.api.WaitRun(ctx, id, &client.WaitOptions{ThroughSuspension: true})
	}
	if err != nil {
		return nil, fmt.Errorf("run %s may still be going on; the wait ended: %w", id, err)
	}
	return run, nil
}

func (s *session) awaitSuccess(ctx context.Context, id client.RunID) error {
	s.Printf("Waiting for workflow [%s] to complete", s.workflow.Name)
	run, err := s.awaitEnd(ctx, id)
	if err != nil {
		return err
	}
	s.Printf("Workflow run status: [%s]", runStatus[run.State])
	if run.State != client.RunSucceeded {
		return failf(exitRunFailed, "Workflow [%s]: Execution failed: %s\nsee 'reprise status %s'", s.workflow.Name, run.Cause, id)
	}
	s.Printf("%s completed successfully.", s.describe(run))
	return nil
}

func (s *session) stop(ctx context.Context) error { return s.halt(ctx, "Stopping", s.api.Cancel) }

func (s *session) abort(ctx context.Context) error { return s.halt(ctx, "Aborting", s.api.Abort) }

func (s *session) halt(ctx context.Context, doing string, request func(context.Context, client.RunID) (*client.Run, error)) error {
	run, err := s.liveRun(ctx)
	if err != nil {
		return err
	}
	if run == nil || run.State.Ended() {
		return failf(exitStopFailed, "Workflow [%s] is not running.", s.workflow.Name)
	}
	s.Printf("%s workflow [%s] with run id [%s]", doing, s.workflow.Name, run.ID)
	run, err = request(ctx, run.ID)
	if err == nil && s.has(flagWait) {
		run, err = s.awaitEnd(ctx, run.ID)
	}
	if err != nil {
		return err
	}
	s.Printf("Workflow run status: [%s]", runStatus[run.State])
	return nil
}

func (s *session) schedule(ctx context.Context) error {
	if s.workflow.State == client.ScheduleOnDemand {
		return failf(exitRunFailed, "Workflow [%s] has no schedule: it runs on demand.", s.workflow.Name)
	}
	schedule, err := s.api.Resume(ctx, s.workflow.Path)
	if err != nil {
		return err
	}
	if schedule.State == client.ScheduleFinished {
		return failf(exitRunFailed, "The schedule of workflow [%s] has no times left; 'reprise reset %s' forgets its count.", s.workflow.Name, s.workflow.Path)
	}
	s.Printf("Workflow [%s] scheduled successfully.", s.workflow.Name)
	return nil
}

func (s *session) unschedule(ctx context.Context) error {
	if s.workflow.State != client.ScheduleOnDemand {
		if _, err := s.api.Pause(ctx, s.workflow.Path); err != nil {
			return err
		}
	}
	s.Printf("Workflow [%s] unscheduled successfully.", s.workflow.Name)
	return nil
}
