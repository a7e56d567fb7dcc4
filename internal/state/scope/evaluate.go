package scope

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

// State is what an evaluation reads, under the state's lock.
type State interface {
	Run(id model.RunID) *model.Run
	Workflow(path string) *model.Workflow
}

// Evaluate decides on a task that awaits the leader, or returns nil if it does not any more.
// It holds the lock, through read, only to copy. Bytes is about what the decision adds to the state.
func Evaluate(read func(func(State)), ref model.TaskRef, revision *model.Revision, now model.Time, budget *expression.Budget) (_ *command.Proceed, bytes int) {
	e := evaluation{read: read, ref: ref, now: now, budget: budget}
	if !e.copyRun(revision, nil) {
		return nil, 0
	}
	step := e.task.Step
	named, err := e.namedTasks()
	if len(named) > 0 && (!e.copyRun(revision, named) || e.task.Step != step) {
		return nil, 0
	}
	e.result = &command.Proceed{Task: ref, Step: e.task.Step}
	if err == nil {
		err = e.evaluate()
	}
	if err != nil {
		cause := err.Error() // it may quote a value of any size
		cause = strings.ToValidUTF8(cause[:min(len(cause), limits.TailBytes)], "?")
		return &command.Proceed{Task: ref, Step: e.task.Step, Verdict: command.VerdictError, Text: cause}, len(cause)
	}
	return e.result, e.resultBytes() + childTaskBytes*(e.childTasks+len(e.result.Items))
}

// The work, in the units of expression.Budget, and the memory of what is not an expression.
const (
	perValue       = 300
	perByte        = 2
	childTaskBytes = 200
)

type evaluation struct {
	read   func(func(State))
	ref    model.TaskRef
	spec   *workflow.Task
	now    model.Time
	budget *expression.Budget

	// These are copies. Of the run's other tasks, only those that an expression names are kept.
	name  string
	run   model.Run
	task  model.Task
	named map[string]namedTask

	// These are made on first use.
	expressions *expression.Scope
	values      *Values

	result     *command.Proceed
	childTasks int
}

func (e *evaluation) evaluate() error {
	if e.task.Polling() {
		return e.until()
	}
	goes, err := e.condition()
	if goes && !e.spec.Disabled && e.task.Instruction != model.ToSkip {
		err = e.body()
	}
	if size := e.resultBytes(); err == nil && size > limits.StepBytes {
		return fmt.Errorf("its values have %d bytes in all; the limit is %d", size, limits.StepBytes)
	}
	return err
}

func (e *evaluation) resultBytes() int {
	size := len(e.result.Text)
	for name, value := range e.result.Values {
		size += len(name) + len(value)
	}
	for _, name := range e.result.PassedOver {
		size += len(name)
	}
	for _, item := range e.result.Items {
		size += len(item)
	}
	return size
}

// condition judges the task's needs and its when. A retry and an item have passed them already.
func (e *evaluation) condition() (goes bool, err error) {
	t := &e.task
	if e.spec.When == "" || t.Retried > 0 || t.Item != nil || t.Part == model.PartFirst {
		return true, nil
	}
	links, open := e.judgedLinks(), t.Links.Settled() < len(e.run.Revision.Needs(e.ref.Task))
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
	links := e.task.Links
	for _, name := range expression.Judges(e.spec.When) {
		need, found := e.run.Revision.Find(name)
		if !found || !linked(e.run.Revision, need, e.ref.Task) {
			continue
		}
		switch e.named[name].flow {
		case model.FlowBlock:
			links.Blocked, links.Passed = links.Blocked-1, links.Passed+1
		case model.FlowSkip:
			links.Skipped, links.Passed = links.Skipped-1, links.Passed+1
		case model.FlowNone, model.FlowPass:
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
	if e.spec.ForEach != nil && e.task.Item == nil {
		return e.list()
	}
	if e.spec.Lock != "" {
		return e.lock()
	}
	switch spec := e.spec; spec.Kind() {
	case workflow.KindSet:
		err = e.set()
	case workflow.KindDecision:
		err = e.decide()
	case workflow.KindWait:
		err = e.wait()
	case workflow.KindRaise:
		err = e.event(spec.Raise.Event)
		if spec.Raise.Dated {
			e.result.Date = e.run.Date()
		}
	case workflow.KindHuman:
		e.result.Text, err = e.expand(spec.Human.Prompt)
	case workflow.KindTerminate:
		e.result.Text, err = e.expand(spec.Terminate.Message)
	case workflow.KindWorkflow:
		err = e.child()
	case workflow.KindCommand, workflow.KindHTTP, workflow.KindMapping, workflow.KindNotify:
		// The node fills in their templates.
	}
	return err
}

// list gives the items of a for_each task, unless it has them.
func (e *evaluation) list() (err error) {
	switch items := e.spec.ForEach.Items; {
	case e.task.Fan != nil:
	case items.Expression == "":
		e.result.Items = items.List
	default:
		e.result.Items, err = expression.List(items.Expression, e.scope())
	}
	if err != nil {
		return fmt.Errorf("for_each: %w", err)
	}
	return nil
}

// until judges a try of a poll that has succeeded.
func (e *evaluation) until() error {
	scope := e.scope()
	scope.Self = taskFacts(&e.task)
	holds, err := expression.Condition(e.spec.Poll.Until, scope)
	if err != nil {
		return fmt.Errorf("until: %w", err)
	}
	if !holds {
		e.result.Verdict = command.VerdictNotYet
	}
	return nil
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
	e.result.Text = "chose " + strings.Join(chosen, ", ")
	if len(chosen) == 0 {
		e.result.Text = "chose no branch"
	}
	return nil
}

func (e *evaluation) wait() error {
	wait := e.spec.Wait
	if wait.IsForDate() {
		e.result.Date = e.run.Date() + calendar.Date(wait.Days)
	}
	if wait.Workflow != "" {
		e.result.Text = e.run.Definition().Resolve(wait.Workflow)
		return nil
	}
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

func (e *evaluation) lock() error {
	name, err := e.expand(e.spec.Lock)
	switch {
	case err != nil:
		return fmt.Errorf("lock: %w", err)
	case strings.TrimSpace(name) == "":
		return errors.New("the name of the lock is empty")
	case len(name) > limits.LockNameBytes:
		return fmt.Errorf("the name of the lock has %d bytes; the limit is %d", len(name), limits.LockNameBytes)
	}
	e.result.Text = name
	return nil
}

func (e *evaluation) child() error {
	path := e.run.Definition().Resolve(e.spec.Workflow.Name)
	var child *workflow.Workflow
	e.read(func(state State) {
		if w := state.Workflow(path); w != nil {
			child = w.Definition()
		}
	})
	if child == nil {
		return errors.New("there is no workflow " + path)
	}
	e.childTasks = len(child.Tasks)
	work := 0
	for _, param := range child.Params {
		work += perValue*(1+len(param.Choices)) + perByte*len(param.Default)
	}
	if err := e.budget.Spend(work); err != nil {
		return err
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
	if e.result.Values, err = workflow.ResolveParams(child.Params, given); err != nil {
		return fmt.Errorf("calling %s: %w", path, err)
	}
	return nil
}

func (e *evaluation) expand(text string) (string, error) {
	if err := e.budget.Spend(perValue * (1 + strings.Count(text, "${"))); err != nil {
		return "", err
	}
	expanded, err := template.ExpandUpTo(limits.ValueBytes, text, e.lookUp, nil)
	return expanded, cmp.Or(err, e.budget.Spend(perByte*len(expanded)))
}

func (e *evaluation) lookUp(name string) (string, bool) {
	switch name {
	case "REPRISE_WORKFLOW":
		return e.run.Path, true
	case "REPRISE_RUN_ID":
		return e.run.ID.String(), true
	case "REPRISE_TASK":
		return e.name, true
	case "REPRISE_ATTEMPT":
		return fmt.Sprint(e.task.Tried + 1), true
	case "REPRISE_TRIGGER_FILE":
		return e.run.TriggerFile, true
	case "REPRISE_SCHEDULED_AT":
		return e.run.ScheduledAt.String(), true
	case "REPRISE_DATE":
		return e.run.Date().String(), true
	case "REPRISE_PREVIOUS_AT":
		if e.run.Day.Previous == 0 {
			return "", true
		}
		return e.run.Day.Previous.String(), true
	}
	if item := e.task.Item; item != nil && name == e.spec.ForEach.Variable() {
		return item.Value, true
	}
	for _, env := range [...]map[string]string{e.spec.Env, e.run.Definition().Env} {
		if value, found := env[name]; found {
			return value, true
		}
	}
	if e.values == nil {
		e.read(func(state State) {
			if r := state.Run(e.ref.Run); r != nil {
				e.values = ValuesOf(r)
			}
		})
		e.budget.Spent += perValue * len(e.values.Outputs())
	}
	return e.values.Lookup(name)
}
