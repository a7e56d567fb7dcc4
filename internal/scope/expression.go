package scope

import (
	"github.com/reprise/reprise/internal/expression"
	"github.com/reprise/reprise/internal/model"
)

func (e *evaluation) scope() *expression.Scope {
	if e.expressions != nil {
		return e.expressions
	}
	r, definition := e.run, e.run.Definition()
	s := &expression.Scope{
		Params: make(map[string]expression.Value, len(definition.Params)),
		Vars:   make(map[string]expression.Value, len(definition.Variables)),
		Task:   func(name string) (expression.Task, bool) { return taskFacts(r, name) },
		Now:    e.now.Std(),
		Run: expression.Run{
			ID: r.ID.String(), Workflow: r.Path, Trigger: r.Trigger.String(),
			ScheduledAt: r.ScheduledAt.Std(), StartedAt: r.StartedAt.Std(),
		},
	}
	for name, param := range definition.Params {
		s.Params[name] = expression.Value{Type: string(param.Type), Text: canonical(param.Type, r.Param(name))}
	}
	for name, variable := range definition.Variables {
		s.Vars[name] = expression.Value{Type: string(variable.Type), Text: canonical(variable.Type, r.Variable(name))}
	}
	e.expressions = s
	return s
}

func taskFacts(r *model.Run, name string) (expression.Task, bool) {
	i, found := r.Revision.Find(name)
	if !found {
		return expression.Task{}, false
	}
	t := &r.Tasks[i]
	facts := expression.Task{State: t.State.String(), Attempts: int(t.Tried), Outputs: t.Outputs}
	facts.Ran = t.Flow == model.FlowPass || t.Flow == model.FlowBlock && t.State != model.TaskSkipped
	if last := t.Last(); last != nil {
		facts.ExitCode, facts.StartedAt = int(last.ExitCode), last.StartedAt.Std()
		if last.EndedAt != 0 {
			facts.EndedAt = last.EndedAt.Std()
		}
		if last.State != model.TaskSucceeded {
			facts.Error = last.Message
		}
	}
	return facts, true
}
