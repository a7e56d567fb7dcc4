package workflow

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/lang/taskkind"
	"github.com/reprise/reprise/internal/limits"
)

var (
	taskKinds       = kindKeys()
	kindsByKey      = taskkind.ByKey()
	keysOfSomeKinds = sortedKeys(kindsByKey)
)

// kindKeys lists the keys of a task that are kinds, in the order of its fields.
func kindKeys() (keys []string) {
	for _, f := range fieldsOf(reflect.TypeFor[Task]()) {
		if taskkind.Of(f.key).Name != "" {
			keys = append(keys, f.key)
		}
	}
	return keys
}

func (v *validator) checkTask(at place, t *Task) {
	if t.When != "" {
		v.check(at.key("when"), v.declared.CheckCondition(t.When))
	}
	if t.Join == JoinAny && len(t.Needs) == 0 {
		v.failf(at.key("join"), "there are no needs to join")
	}
	if !exactlyOne(&v.report, at, t, taskKinds...) {
		return
	}
	kind := string(t.Kind())
	for _, key := range givenKeys(t, keysOfSomeKinds) {
		if !slices.Contains(kindsByKey[key], kind) {
			v.failf(at.key(key), "a %s task has no use for this; it is for %s", kind, strings.Join(kindsByKey[key], ", "))
		}
	}
	v.between(at.key("retries"), t.Retries, 0, limits.Retries)
	if exits := t.RecoverableExits; exits != nil {
		for i, code := range exits.Codes {
			v.between(at.key("recoverable_exits").item(i), code, 1, 255)
		}
	}
	if t.Pool != "" {
		v.check(at.key("pool"), checkPoolName(t.Pool))
	}
	v.checkSharing(at, t)
	v.checkKeep(at.key("keep"), t.Keep)
	v.checkUser(at.key("user"), t.User)
	v.checkContainer(at.key("container"), t.Container)
	v.checkForEach(at.key("for_each"), t)
	v.checkPoll(at.key("poll"), t)
	v.checkEnv(at.key("env"), t.Env)
	v.checkLabels(at.key("run_on"), t.RunOn)
	names := v.checkSecrets(at.key("secrets"), t.Secrets, templateNames{task: t})
	v.checkTemplate(at.key("dir"), t.Dir, names)
	v.checkKind(at.key(kind), t, names)
}

func (v *validator) checkKind(at place, t *Task, names templateNames) {
	switch t.Kind() {
	case KindCommand:
		v.checkCommand(at, t.Command)
	case KindHTTP:
		v.checkHTTP(at, t.HTTP, names)
	case KindMapping:
		v.check(at.key("runner"), CheckName(t.Mapping.Runner))
		for i, arg := range t.Mapping.Args {
			v.checkTemplate(at.key("args").item(i), arg, names)
		}
	case KindSet:
		v.checkAssignments(at, t.Set)
	case KindDecision:
		v.checkDecision(at, t.Decision)
	case KindWait:
		v.checkWait(at, t.Wait, names)
	case KindRaise:
		v.checkEvent(at.key("event"), t.Raise.Event, names)
		if t.Raise.Dated && t.Raise.Local {
			v.failf(at.key("dated"), "a dated event is for the whole folder, so it cannot be `local`")
		}
	case KindHuman:
		v.checkHuman(at, t, names)
	case KindNotify:
		v.checkDestination(at, &t.Notify.Destination, &names)
		v.checkTemplate(at.key("subject"), t.Notify.Subject, names)
		v.checkTemplate(at.key("message"), t.Notify.Message, names)
	case KindWorkflow:
		v.checkOtherWorkflow(at.key("name"), t.Workflow.Name, "run")
		for _, name := range sortedKeys(t.Workflow.Params) {
			if v.checkIdentifier(at.key("params").key(name), name) {
				v.checkTemplate(at.key("params").key(name), t.Workflow.Params[name], names)
			}
		}
	case KindTerminate:
		v.checkTemplate(at.key("message"), t.Terminate.Message, names)
	}
}

func (v *validator) checkCommand(at place, c *Command) {
	program := c.Shell
	if len(c.Args) > 0 {
		program = c.Args[0]
	}
	if c.Shell != "" && len(c.Args) > 0 {
		v.failf(at, "give either shell text or a list of arguments")
	} else if strings.TrimSpace(program) == "" {
		v.failf(at, "the command is empty")
	}
	v.atMost(at, len(c.Shell), limits.ArgumentBytes, "bytes")
	for i, arg := range c.Args {
		v.atMost(at.item(i), len(arg), limits.ArgumentBytes, "bytes")
	}
}

func (v *validator) checkAssignments(at place, set Assignments) {
	assigned := make(map[string]bool, len(set))
	for _, assignment := range set {
		name := assignment.Variable
		switch valueType, declared := v.declared.Vars[name]; {
		case v.full():
		case !declared:
			v.failf(at.key(name), "%.130q is not declared in `variables`%s", name, nearest.Hint(name, maps.Keys(v.declared.Vars)))
		case assigned[name]:
			v.failf(at.key(name), "the variable is assigned twice")
		default:
			v.check(at.key(name), v.declared.CheckValue(assignment.Expression, valueType))
		}
		assigned[name] = true
	}
}

func (v *validator) checkDecision(at place, d *Decision) {
	if len(d.Branches) == 0 {
		v.failf(at.key("branches"), "a decision needs at least one branch")
	}
	for i := 0; i < len(d.Branches) && !v.full(); i++ {
		branch := at.key("branches").item(i)
		v.check(branch.key("when"), v.declared.CheckCondition(d.Branches[i].When))
		if len(d.Branches[i].Then) == 0 {
			v.failf(branch.key("then"), "name the tasks that follow")
		}
	}
}

func (v *validator) checkWait(at place, w *Wait, names templateNames) {
	if !exactlyOne(&v.report, at, w, "duration", "until", "file", "event", "workflow") {
		return
	}
	v.checkWaitForDate(at, w)
	if w.Delete && w.File == "" {
		v.failf(at.key("delete"), "there is no `file` to delete")
	}
	if w.Stable != 0 && w.File == "" {
		v.failf(at.key("stable"), "there is no `file` that this could be for")
	}
	v.checkTemplate(at.key("file"), w.File, names)
	if w.Event != "" {
		v.checkEvent(at.key("event"), w.Event, names)
	}
	if w.Until != "" && v.checkTemplate(at.key("until"), w.Until, names) {
		_, err := calendar.ParseUntil(w.Until, time.UTC, anyMoment)
		v.check(at.key("until"), err)
	}
}

func (v *validator) checkEvent(at place, event string, names templateNames) {
	if v.checkTemplate(at, event, names) {
		v.check(at, CheckName(event))
	}
}

func (v *validator) checkHuman(at place, t *Task, names templateNames) {
	if strings.TrimSpace(t.Human.Prompt) == "" {
		v.failf(at.key("prompt"), "the prompt is empty")
	}
	v.checkTemplate(at.key("prompt"), t.Human.Prompt, names)
	if !v.atMost(at.key("inputs"), len(t.Human.Inputs), limits.OutputValues, "inputs") {
		return
	}
	for _, name := range sortedKeys(t.Human.Inputs) {
		input := at.key("inputs").key(name)
		v.checkIdentifier(input, name)
		if name == "decision" || name == "decided_by" || name == "comment" {
			v.failf(input, "%q is an output that every human task has; give the input another name", name)
		}
		v.checkUnused(input, envPrefix(t.Name)+name)
		v.checkParam(input, t.Human.Inputs[name])
	}
}
