package requests

import (
	"context"
	"regexp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// Start makes a manual run.
func (s *Service) Start(ctx context.Context, caller Caller, path string, params map[string]string) (model.RunID, error) {
	return s.StartWith(ctx, caller, path, client.StartOptions{Params: params})
}

// StartWith is Start for a run that may begin at a task, or be for a chosen date.
func (s *Service) StartWith(ctx context.Context, caller Caller, path string, options client.StartOptions) (model.RunID, error) {
	outcome, err := s.onWorkflow(ctx, caller, path, func(w *model.Workflow, now model.Time) (*command.Command, error) {
		values, err := workflow.ResolveParams(w.Definition().Params, options.Params)
		if err != nil {
			return nil, refuse(command.Invalid, "%s: %v", path, err)
		}
		start := &command.Start{Workflow: path, Revision: w.Revision.Number, Params: values, From: options.From}
		return &command.Command{Start: start}, s.placeStart(start, w, options.Date, now)
	})
	return outcome.Run, err
}

// Order commits a command that needs no planning, but for its run, which may be in the archive.
func (s *Service) Order(ctx context.Context, caller Caller, c command.Command) (command.Outcome, error) {
	if runOf(&c) == 0 {
		return s.Do(ctx, caller, c)
	}
	return s.planned(ctx, caller, func(model.Time) (*command.Command, error) { return new(c), nil })
}

// Answer approves or rejects a human task. A rejection needs none of the task's inputs.
func (s *Service) Answer(ctx context.Context, caller Caller, answer command.Answer) error {
	if _, err := workflow.TypeString.Normalize(answer.Comment); err != nil {
		return refuse(command.Invalid, "comment: %v", err)
	}
	_, err := s.planned(ctx, caller, func(model.Time) (*command.Command, error) {
		checked := answer
		revision := read(s.stored, func(view fsm.View) *model.Revision {
			if r := view.Run(answer.Run); r != nil {
				return r.Revision
			}
			return nil
		})
		if revision == nil && answer.Run > read(s.stored, fsm.View.LastRun) {
			return nil, refuse(command.NotFound, "there is no run %s", answer.Run)
		}
		if revision == nil { // it has left the state, and the state machine says why it takes no answer
			return &command.Command{Answer: &checked}, nil
		}
		tasks := revision.Definition.Tasks
		if i, found := revision.Find(answer.Task); found && tasks[i].Human != nil && (answer.Approve || len(answer.Inputs) > 0) {
			var err error
			if checked.Inputs, err = workflow.ResolveParams(tasks[i].Human.Inputs, answer.Inputs); err != nil {
				return nil, refuse(command.Invalid, "the inputs of task %s: %v", answer.Task, err)
			}
		}
		return &command.Command{Answer: &checked}, nil
	})
	return err
}

// Raise posts an event, and returns how many tasks it woke. Its data becomes their outputs.
func (s *Service) Raise(ctx context.Context, caller Caller, raise command.Raise) (int64, error) {
	if _, err := workflow.TypeString.Normalize(raise.Event); err != nil || raise.Event == "" {
		return 0, refuse(command.Invalid, "an event needs a name, in text of at most %d bytes", limits.ValueBytes)
	}
	if err := checkOutputs(raise.Data, "data", "an event carries"); err != nil {
		return 0, err
	}
	outcome, err := s.planned(ctx, caller, func(model.Time) (*command.Command, error) {
		// A dated event often wakes nothing, so its sender could not tell that it had named the wrong folder.
		if raise.Date != 0 && !s.hasWorkflows(raise.Folder) {
			return nil, refuse(command.NotFound, "there is no workflow in folder %s, so nothing could wait for the event", raise.Folder)
		}
		return &command.Command{Raise: new(raise)}, nil
	})
	return outcome.Count, err
}

func (s *Service) hasWorkflows(folder string) bool {
	return read(s.stored, func(view fsm.View) bool {
		for range view.Workflows(folder, "") {
			return true
		}
		return false
	})
}

// checkOutputs checks values that become a task's outputs. Each and whole begin the messages.
func checkOutputs(values map[string]string, each, whole string) error {
	bytes := 0
	for key, value := range values {
		if _, err := workflow.TypeString.Normalize(value); err != nil {
			return refuse(command.Invalid, "%s %.40q: %v", each, key, err)
		}
		if !outputKey.MatchString(key) {
			return refuse(command.Invalid, "%s %.40q: a key holds only letters, digits and _", each, key)
		}
		bytes += len(key) + len(value)
	}
	if len(values) > limits.OutputValues || bytes > limits.OutputValuesBytes {
		return refuse(command.Invalid, "%s at most %d values, of %d bytes in all", whole, limits.OutputValues, limits.OutputValuesBytes)
	}
	return nil
}

var outputKey = regexp.MustCompile(`^\w+$`)
