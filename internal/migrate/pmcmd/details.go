package pmcmd

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

// Every status is one word, since scripts take the fourth word of its line.
var (
	runStatus = map[client.RunState]string{
		client.RunQueued: "Waiting", client.RunRunning: "Running", client.RunRecovering: "Running",
		client.RunSuspending: "Suspending", client.RunSuspended: "Suspended",
		client.RunCanceling: "Stopping", client.RunCanceled: "Stopped",
		client.RunAborting: "Aborting", client.RunAborted: "Aborted",
		client.RunSucceeded: "Succeeded", client.RunFailed: "Failed", client.RunUnknown: "Terminated",
	}
	taskStatus = map[client.TaskState]string{
		client.TaskPending: "NotStarted", client.TaskSkipped: "NotStarted", client.TaskRunning: "Running", client.TaskWaiting: "Running",
		client.TaskSucceeded: "Succeeded", client.TaskFailed: "Failed", client.TaskAborted: "Aborted", client.TaskUnknown: "Terminated",
	}
	taskTypes = map[workflow.TaskKind]string{
		workflow.KindMapping: "Session", workflow.KindWorkflow: "Worklet", workflow.KindSet: "Assignment", workflow.KindDecision: "Decision",
		workflow.KindWait: "Event Wait", workflow.KindRaise: "Event Raise", workflow.KindNotify: "Email", workflow.KindTerminate: "Control",
	}
	rowCounts = []struct{ output, label string }{
		{"SrcSuccessRows", "Source success rows"}, {"SrcFailedRows", "Source failed rows"},
		{"TgtSuccessRows", "Target success rows"}, {"TgtFailedRows", "Target failed rows"},
		{"TotalTransErrors", "Number of transformation errors"},
	}
)

func (s *session) printService() {
	s.Printf("Integration Service status: [Running]")
	s.Printf("Integration Service current time: [%s]", stamp(time.Now()))
}

func (s *session) printWorkflow(path string, revision uint32) {
	folder, name, _ := strings.Cut(path, "/")
	s.Printf("Folder: [%s]", folder)
	s.Printf("Workflow: [%s] version [%d].", name, revision)
}

// printTimes leaves out a time that has not come.
func (s *session) printTimes(start, end time.Time) {
	if !start.IsZero() {
		s.Printf("Start time: [%s]", stamp(start))
	}
	if !end.IsZero() {
		s.Printf("End time: [%s]", stamp(end))
	}
}

func (s *session) printRun(run *client.Run) {
	code, message := exitSuccess, run.Cause
	if run.State == client.RunSucceeded {
		message = "Completed successfully."
	} else if run.State.Settled() {
		code = exitRunFailed
	}
	runType := "Schedule"
	if run.Trigger == "manual" || run.Trigger == "restart" {
		runType = "User request"
	}
	s.printWorkflow(run.Workflow, run.Revision)
	s.Printf("Workflow run status: [%s]", runStatus[run.State])
	s.Printf("Workflow run error code: [%d]", code)
	s.Printf("Workflow run error message: [%s]", message)
	s.Printf("Workflow run id [%s].", run.ID)
	s.printTimes(run.StartedAt, run.EndedAt)
	s.Printf("Workflow log file: [reprise logs %s]", run.ID)
	s.Printf("Workflow run type: [%s]", runType)
	s.Printf("Run workflow as user: [%s]", run.By)
	s.Printf("Integration Service: [%s]", s.service())
}

func (s *session) printSchedule(w *client.WorkflowSummary) {
	status := "Unscheduled"
	if w.State == client.ScheduleActive {
		status = "Scheduled"
	}
	s.printWorkflow(w.Path, w.Revision)
	s.Printf("Workflow run status: [%s]", status)
	if w.Next != nil && w.State == client.ScheduleActive {
		s.Printf("Schedule time: [%s]", stamp(*w.Next))
	}
}

func (s *session) workflowDetails(ctx context.Context) error {
	run, err := s.latestRun(ctx)
	if err != nil {
		return err
	}
	if s.printService(); run == nil {
		s.printSchedule(s.workflow)
	} else {
		s.printRun(run)
	}
	return nil
}

func (s *session) serviceDetails(ctx context.Context) error {
	page := client.PageOptions{Limit: limits.PageItems}
	s.printService()
	if !s.has(flagScheduled) {
		count := 0
		for run, err := range s.api.Runs(ctx, &client.RunsOptions{PageOptions: page, States: liveStates, WithoutTasks: true}) {
			if err != nil {
				return err
			}
			if run.Parent == "" { // a worklet is part of its workflow
				count++
				s.Printf("")
				s.printRun(&run)
			}
		}
		s.Printf("Number of active workflows: [%d]", count)
	}
	if !s.has(flagRunning) {
		count := 0
		for w, err := range s.api.Workflows(ctx, &client.WorkflowsOptions{PageOptions: page, State: client.ScheduleActive}) {
			if err != nil {
				return err
			}
			count++
			s.Printf("")
			s.printSchedule(&w)
		}
		s.Printf("Number of scheduled workflows: [%d]", count)
	}
	return nil
}

func (s *session) taskDetails(ctx context.Context) error {
	top, err := s.latestRun(ctx)
	if err != nil {
		return err
	}
	if top == nil {
		return failf(exitNotFound, "Task [%s] not found: workflow [%s] has no run.", s.operand, s.workflow.Name)
	}
	run, task, err := s.findTask(ctx, top.ID, s.operand)
	if err != nil {
		return err
	}
	// A session fails with its pre-session and post-session commands, which are tasks here.
	decisive := task
	for _, suffix := range []string{".post", ".pre"} {
		if hook := taskNamed(run, task.Name+suffix); hook != nil && hook.State == client.TaskFailed {
			decisive = hook
		}
	}
	status, code, last := taskStatus[decisive.State], 0, client.Attempt{}
	if n := len(decisive.Attempts); n > 0 {
		last = decisive.Attempts[n-1]
	}
	if last.ExitCode != nil {
		code = *last.ExitCode
	}
	switch decisive.State {
	case client.TaskFailed, client.TaskAborted, client.TaskUnknown:
		code = cmp.Or(code, int(exitRunFailed))
	case client.TaskPending, client.TaskRunning, client.TaskWaiting, client.TaskSucceeded, client.TaskSkipped:
		if len(task.Attempts) == 0 && strings.Contains(task.Reason, "disabled") {
			status = "Disabled"
		}
	}
	s.printService()
	s.printWorkflow(top.Workflow, top.Revision)
	s.Printf("Workflow run id [%s].", top.ID)
	s.Printf("Instance name: [%s]", task.Name)
	s.Printf("Task type: [%s]", cmp.Or(taskTypes[task.Kind], "Command"))
	s.printTimes(last.StartedAt, last.EndedAt)
	s.Printf("Task run status: [%s]", status)
	s.Printf("Task run error code: [%d]", code)
	s.Printf("Task run error message: [%s]", cmp.Or(last.Message, decisive.Reason))
	s.Printf("Node Name(s): [%s]", last.Node)
	for _, count := range rowCounts {
		if rows, reported := task.Outputs[count.output]; reported {
			s.Printf("%s: [%s]", count.label, rows)
		}
	}
	return nil
}
