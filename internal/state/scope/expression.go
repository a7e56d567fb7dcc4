package scope

import (
	"slices"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/state/model"
)

// A namedTask is what an evaluation keeps of a task that its expressions read.
type namedTask struct {
	expression.Task
	flow model.Flow
}

// namedTasks compiles the task's expressions, if the budget allows, to learn what they read.
func (e *evaluation) namedTasks() (names []string, err error) {
	sources, work := []string{e.spec.When}, 0
	switch {
	case e.task.Polling():
		sources = []string{e.spec.Poll.Until}
	case e.task.Item != nil:
		sources = nil
	case e.spec.ForEach != nil:
		sources = append(sources, e.spec.ForEach.Items.Expression)
	}
	for _, assignment := range e.spec.Set {
		sources = append(sources, assignment.Expression)
	}
	if decision := e.spec.Decision; decision != nil {
		for _, branch := range decision.Branches {
			sources, work = append(sources, branch.When), work+perValue*len(branch.Then)
		}
		work += perValue * len(decision.Default)
	}
	for _, source := range sources {
		work += expression.CompileWork(source)
	}
	if err := e.budget.Spend(work); err != nil {
		return nil, err
	}
	for _, source := range sources {
		names = append(names, expression.Tasks(source)...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// copyRun reports whether the task still awaits evaluation.
func (e *evaluation) copyRun(revision *model.Revision, names []string) (awaits bool) {
	e.read(func(state State) {
		r := state.Run(e.ref.Run)
		awaits = r != nil && r.Revision == revision && r.Tasks[e.ref.Task].Phase == model.PhaseEvaluating
		if !awaits {
			return
		}
		e.run, e.task, e.named = withoutTasks(r), r.Tasks[e.ref.Task], make(map[string]namedTask, len(names))
		e.name, e.spec = r.TaskName(e.ref.Task), r.Spec(e.ref.Task)
		e.task.Attempts = slices.Clone(e.task.Attempts[max(0, len(e.task.Attempts)-1):])
		for _, name := range names {
			if i, found := revision.Find(name); found {
				e.named[name] = namedTask{taskFacts(&r.Tasks[i]), r.Tasks[i].Flow}
			}
		}
	})
	return awaits
}

func (e *evaluation) scope() *expression.Scope {
	if e.expressions != nil {
		return e.expressions
	}
	r, definition := &e.run, e.run.Definition()
	s := &expression.Scope{
		Params: make(map[string]expression.Value, len(definition.Params)),
		Vars:   make(map[string]expression.Value, len(definition.Variables)),
		Task:   func(name string) (expression.Task, bool) { task, found := e.named[name]; return task.Task, found },
		Budget: e.budget,
		Now:    e.now.Std(),
		Run: expression.Run{
			ID: r.ID.String(), Workflow: r.Path, Trigger: r.Trigger.String(), Date: r.Date().String(),
			ScheduledAt: r.ScheduledAt.Std(), StartedAt: r.StartedAt.Std(), File: r.TriggerFile,
		},
	}
	for name, param := range definition.Params {
		s.Params[name] = expression.Value{Type: string(param.Type), Text: canonical(param.Type, r.Param(name))}
		e.budget.Spent += perValue + len(s.Params[name].Text)/8
	}
	for name, variable := range definition.Variables {
		s.Vars[name] = expression.Value{Type: string(variable.Type), Text: canonical(variable.Type, r.Variable(name))}
		e.budget.Spent += perValue + len(s.Vars[name].Text)/8
	}
	e.expressions = s
	return s
}

func taskFacts(t *model.Task) expression.Task {
	facts := expression.Task{State: t.State.String(), Attempts: int(t.Tried), Outputs: t.Outputs}
	facts.Ran = t.Flow == model.FlowPass || t.Flow == model.FlowBlock && t.State != model.TaskSkipped
	if t.Fan != nil {
		facts.Items = t.Fan.Outputs
	}
	if last := t.Last(); last != nil {
		facts.ExitCode, facts.StartedAt = int(last.ExitCode), last.StartedAt.Std()
		if last.EndedAt != 0 {
			facts.EndedAt = last.EndedAt.Std()
		}
		if last.State != model.TaskSucceeded {
			facts.Error = last.Message
		}
	}
	return facts
}
