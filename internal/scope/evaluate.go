package scope

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/calendar"
	"github.com/reprise/reprise/internal/command"
	"github.com/reprise/reprise/internal/expression"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/model"
	"github.com/reprise/reprise/internal/template"
	"github.com/reprise/reprise/workflow"
)

// Evaluate decides on a task that awaits the leader. The function find returns the
// workflow at a path, or nil.
func Evaluate(r *model.Run, i int, now model.Time, find func(path string) *model.Workflow) *command.Proceed {
	e := evaluation{run: r, i: i, spec: r.Spec(i), now: now, find: find}
	e.result = &command.Proceed{Task: model.TaskRef{Run: r.ID, Task: i}, Step: r.Tasks[i].Step}
	goes, err := e.condition()
	if goes && !e.spec.Disabled {
		err = e.body()
	}
	if err != nil {
		return &command.Proceed{Task: e.result.Task, Step: e.result.Step, Verdict: command.VerdictError, Text: err.Error()}
	}
	return e.result
}

type evaluation struct {
	run    *model.Run
	i      int
	spec   *workflow.Task
	now    model.Time
	find   func(path string) *model.Workflow
	result *command.Proceed

	// Both are built on first use.
	expressions *expression.Scope
	values      map[string]string
}

// condition judges the task's needs and its when. A retry has passed them already.
func (e *evaluation) condition() (goes bool, err error) {
	t := &e.run.Tasks[e.i]
	if e.spec.When == "" || t.Retried > 0 || t.Part == model.PartFirst {
		return true, nil
	}
	links, open := e.judgedLinks(), t.Links.Settled() < len(e.run.Revision.Needs(e.i))
	switch {
	case links.Allow(e.spec.Join):
		goes, err = expression.Condition(e.spec.When, e.scope())
		e.result.Text = "its condition is false"
	case links.Blocked > 0:
		e.result.Text = "a task that it needs failed"
	default:
		e.result.Text = "the tasks that it needs were skipped"
	}
	switch {
	case goes:
		e.result.Text = ""
	case open: // even after an error: the output that it lacked may yet come
		e.result.Verdict = command.VerdictNotYet
	case err != nil:
		return false, fmt.Errorf("when: %w", err)
	default:
		e.result.Verdict = command.VerdictSkip
	}
	return goes, nil
}

// judgedLinks counts as passed the needs whose outcome the condition reads. That is
// what makes a failure branch; any other condition leaves a failed need in the way.
func (e *evaluation) judgedLinks() model.Links {
	links := e.run.Tasks[e.i].Links
	for _, name := range expression.Judges(e.spec.When) {
		need, found := e.run.Revision.Find(name)
		if !found || !linked(e.run.Revision, need, e.i) {
			continue
		}
		switch e.run.Tasks[need].Flow {
		case model.FlowBlock:
			links.Blocked, links.Passed = links.Blocked-1, links.Passed+1
		case model.FlowSkip:
			links.Skipped, links.Passed = links.Skipped-1, links.Passed+1
		}
	}
	return links
}

// linked searches the shorter side, because a wide join is evaluated once for each of its needs.
func linked(revision *model.Revision, from, to int) bool {
	if next := revision.Next(from); len(next) < len(revision.Needs(to)) {
		return slices.Contains(next, to)
	}
	return slices.Contains(revision.Needs(to), from)
}

func (e *evaluation) body() (err error) {
	switch spec := e.spec; spec.Kind() {
	case workflow.KindSet:
		err = e.set()
	case workflow.KindDecision:
		err = e.decide()
	case workflow.KindWait:
		err = e.wait()
	case workflow.KindRaise:
		err = e.event(spec.Raise.Event)
	case workflow.KindHuman:
		e.result.Text, err = e.expand(spec.Human.Prompt)
	case workflow.KindTerminate:
		e.result.Text, err = e.expand(spec.Terminate.Message)
	case workflow.KindWorkflow:
		err = e.child()
	}
	return err
}

func (e *evaluation) set() error {
	scope := e.scope()
	e.result.Values = make(map[string]string, len(e.spec.Set))
	for _, assignment := range e.spec.Set {
		valueType := e.run.Definition().Variables[assignment.Variable].Type
		text, err := expression.Text(assignment.Expression, scope)
		if err == nil {
			text, err = valueType.Normalize(text)
		}
		if err != nil {
			return fmt.Errorf("set %s: %w", assignment.Variable, err)
		}
		e.result.Values[assignment.Variable] = text
		scope.Vars[assignment.Variable] = expression.Value{Type: string(valueType), Text: text}
	}
	return nil
}

func (e *evaluation) decide() error {
	decision, taken := e.spec.Decision, map[string]bool{}
	var anyTrue bool
	for n, branch := range decision.Branches {
		truth, err := expression.Condition(branch.When, e.scope())
		if err != nil {
			return fmt.Errorf("branch %d: %w", n+1, err)
		}
		if !truth {
			continue
		}
		anyTrue = true
		for _, name := range branch.Then {
			taken[name] = true
		}
		if decision.Mode != workflow.DecisionInclusive {
			break
		}
	}
	for _, name := range decision.Default {
		taken[name] = taken[name] || !anyTrue
	}
	for _, branch := range decision.Branches {
		for _, name := range branch.Then {
			if !taken[name] {
				taken[name] = false
			}
		}
	}
	var chosen []string
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		if taken[name] {
			chosen = append(chosen, name)
		} else {
			e.result.PassedOver = append(e.result.PassedOver, name)
		}
	}
	if e.result.Text = "chose " + strings.Join(chosen, ", "); len(chosen) == 0 {
		e.result.Text = "chose no branch"
	}
	return nil
}

func (e *evaluation) wait() error {
	wait := e.spec.Wait
	if wait.Event != "" {
		return e.event(wait.Event)
	}
	if wait.Until == "" {
		return nil
	}
	text, err := e.expand(wait.Until)
	if err != nil {
		return err
	}
	zone := time.UTC
	if schedule := e.run.Definition().Schedule; schedule != nil {
		if zone, err = calendar.Zone(schedule.Timezone); err != nil {
			return err
		}
	}
	until, err := calendar.ParseUntil(text, zone, e.now.Std())
	if err != nil {
		return fmt.Errorf("wait until: %w", err)
	}
	e.result.Until = model.TimeOf(until)
	return nil
}

func (e *evaluation) event(name string) (err error) {
	if e.result.Text, err = e.expand(name); err == nil && e.result.Text == "" {
		return errors.New("the name of the event is empty")
	}
	return err
}

func (e *evaluation) child() error {
	path := e.run.Definition().Resolve(e.spec.Workflow.Name)
	child := e.find(path)
	if child == nil {
		return errors.New("there is no workflow " + path)
	}
	given := make(map[string]string, len(e.spec.Workflow.Params))
	for _, name := range slices.Sorted(maps.Keys(e.spec.Workflow.Params)) {
		value, err := e.expand(e.spec.Workflow.Params[name])
		if err != nil {
			return fmt.Errorf("parameter %s: %w", name, err)
		}
		given[name] = value
	}
	var err error
	if e.result.Values, err = workflow.ResolveParams(child.Definition().Params, given); err != nil {
		return fmt.Errorf("calling %s: %w", path, err)
	}
	return nil
}

func (e *evaluation) expand(text string) (string, error) {
	expanded, err := template.Expand(text, e.lookUp, nil)
	if err == nil && len(expanded) > limits.ValueBytes {
		return "", fmt.Errorf("a template expands to %d bytes; the limit is %d", len(expanded), limits.ValueBytes)
	}
	return expanded, err
}

func (e *evaluation) lookUp(name string) (string, bool) {
	if e.values == nil {
		e.values = map[string]string{
			"REPRISE_WORKFLOW":     e.run.Path,
			"REPRISE_RUN_ID":       e.run.ID.String(),
			"REPRISE_TASK":         e.spec.Name,
			"REPRISE_ATTEMPT":      fmt.Sprint(e.run.Tasks[e.i].Tried + 1),
			"REPRISE_SCHEDULED_AT": e.run.ScheduledAt.String(),
		}
		maps.Copy(e.values, Values(e.run, e.i))
		maps.Copy(e.values, e.spec.Env)
	}
	value, found := e.values[name]
	return value, found
}
