package api

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// The functions in this file run under the state's lock. What they return shares only
// maps and slices that the state replaces rather than changes.

func timeOf(t model.Time) time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.Std()
}

func idOf(id model.RunID) client.RunID {
	if id == 0 {
		return ""
	}
	return client.RunID(id.String())
}

// runOf returns a run without its tasks.
func runOf(v fsm.View, r *model.Run) client.Run {
	run := client.Run{
		ID: idOf(r.ID), Workflow: r.Path, State: client.RunState(r.State.String()),
		Recoverable: r.Recoverable, Cause: cmp.Or(r.Cause, v.WhyQueued(r)), Trigger: r.Trigger.String(), By: r.By, Revision: r.RevisionNumber,
		Date: r.Date().String(), Tags: r.Definition().Tags,
		PreviousAt: timeOf(r.Day.Previous), ScheduledAt: r.ScheduledAt.Std(), CreatedAt: r.CreatedAt.Std(), StartedAt: timeOf(r.StartedAt), EndedAt: timeOf(r.EndedAt),
		DeadlineAt: timeOf(r.DeadlineAt), Overrun: r.Overrun, Recoveries: r.Recoveries, RecoverAt: timeOf(r.RecoverAt),
		File: r.TriggerFile, Node: r.Home, Parent: idOf(r.Parent), Source: idOf(r.Source), RestartedAs: idOf(r.RestartedAs),
		Params:    valuesOf(r.Definition().Params, r.Param),
		Variables: valuesOf(r.Definition().Variables, r.Variable),
		Actions:   []client.Action{}, TaskCounts: map[client.TaskState]int{},
	}
	if parent := v.Run(r.Parent); parent != nil {
		run.ParentTask = parent.TaskName(r.ParentTask)
	}
	run.Outdated, run.Repairable = outdated(v, r), v.MayGoOn(r)
	for _, action := range v.Actions(r) {
		run.Actions = append(run.Actions, client.Action(action))
	}
	for i := range r.Defined() {
		run.TaskCounts[client.TaskState(r.Tasks[i].State.String())]++
	}
	run.ErrorLine = errorLine(r)
	return run
}

// terminalCode matches a colour or a move of the cursor, which would be noise in a line of plain text.
var terminalCode = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\(B)`)

func errorLine(r *model.Run) string {
	if r.State == model.RunSucceeded {
		return ""
	}
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.State == model.TaskFailed && !r.Spec(i).AllowFailure && orZero(t.Last()).Tail != "" {
			tail := strings.TrimSpace(terminalCode.ReplaceAllString(t.Last().Tail, ""))
			return fmt.Sprintf("%.300s", strings.TrimSpace(tail[strings.LastIndexAny(tail, "\r\n")+1:]))
		}
	}
	return ""
}

func outdated(v fsm.View, r *model.Run) string {
	if r.State == model.RunSucceeded {
		return ""
	}
	if w := v.WorkflowByID(r.Workflow); w != nil && w.Revision.Number > r.RevisionNumber {
		return fmt.Sprintf("%s has changed to revision %d", w.Path, w.Revision.Number)
	}
	for i := range r.Tasks {
		if t := &r.Tasks[i]; t.Child == 0 || t.Flow == model.FlowPass {
			continue
		}
		if child := v.Run(r.Tasks[i].Child); child != nil {
			if change := outdated(v, child); change != "" {
				return change
			}
		}
	}
	return ""
}

func runWithTasks(v fsm.View, r *model.Run) client.Run {
	run := runOf(v, r)
	run.Tasks = make([]client.Task, len(r.Defined()))
	for i := range run.Tasks {
		run.Tasks[i] = taskOf(v, r, i)
	}
	return run
}

func valuesOf[T any](declared map[string]T, value func(name string) string) map[string]string {
	if len(declared) == 0 {
		return nil
	}
	values := make(map[string]string, len(declared))
	for name := range declared {
		values[name] = value(name)
	}
	return values
}

func taskOf(v fsm.View, r *model.Run, i int) client.Task {
	t, spec := &r.Tasks[i], r.Spec(i)
	task := client.Task{
		Name: r.TaskName(i), Kind: spec.Kind(), Description: spec.Description, State: client.TaskState(t.State.String()),
		Needs: spec.Needs, Reason: cmp.Or(v.Waiting(r, i), t.Note), AllowFailure: spec.AllowFailure, LeftOut: t.Part == model.PartLeftOut,
		WakeAt: timeOf(t.WakeAt), TimeoutAt: timeOf(t.Deadline),
		Outputs: t.Outputs, Checkpoint: t.Checkpoint, Child: idOf(t.Child), Repairs: repairsOf(t),
		Attempts: make([]client.Attempt, len(t.Attempts)),
	}
	switch {
	case t.Item != nil:
		task.Item, task.Needs = &client.Item{Number: t.Item.Number, Value: t.Item.Value}, nil
	case t.Fan != nil:
		task.Items = itemSummaryOf(v, r, i)
		task.Reason = strings.TrimSuffix(describeItems(task.Items)+"; "+task.Reason, "; ")
	case spec.Human != nil:
		task.Prompt, task.Inputs = cmp.Or(t.Subject, spec.Human.Prompt), paramsOf(spec.Human.Inputs)
	case spec.Wait != nil && spec.Wait.Event != "":
		task.Event, task.Date = cmp.Or(t.Subject, spec.Wait.Event), t.Awaits.String()
	case spec.Wait != nil && spec.Wait.Workflow != "":
		task.Awaits, task.Date = r.Definition().Resolve(spec.Wait.Workflow), t.Awaits.String()
	case spec.Decision != nil && t.State == model.TaskSucceeded:
		for _, next := range r.Revision.Next(i) {
			if _, passedOver := slices.BinarySearch(t.PassedOver, r.Spec(next).Name); !passedOver {
				task.Chosen = append(task.Chosen, r.Spec(next).Name)
			}
		}
	}
	if t.Phase == model.PhaseAsking {
		task.Actions = []client.Action{client.ActionApprove, client.ActionReject}
	}
	for n, a := range t.Attempts {
		task.Attempts[n] = client.Attempt{
			Number: int(a.Number), State: client.TaskState(a.State.String()), Node: a.Node,
			StartedAt: a.StartedAt.Std(), EndedAt: timeOf(a.EndedAt), Token: uint64(a.Token), Message: a.Message, Tail: a.Tail,
			Polls: int(a.Polls),
		}
		isProcess := taskkind.Of(task.Kind).Performer == taskkind.Process
		if isProcess && t.Fan == nil && (a.ExitCode > 0 || a.State == model.TaskSucceeded) {
			task.Attempts[n].ExitCode = new(int(a.ExitCode))
		}
	}
	return task
}

func paramsOf(declared map[string]workflow.Param) map[string]client.Param {
	if len(declared) == 0 {
		return nil
	}
	params := make(map[string]client.Param, len(declared))
	for name, p := range declared {
		params[name] = client.Param{
			Type: cmp.Or(p.Type, workflow.TypeString), Default: p.Default, Required: p.Required,
			Choices: p.Choices, Description: p.Description,
		}
	}
	return params
}
