package powercenter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// A hook is the keyword for a type of session component.
type hook string

const (
	preCommand        hook = "presessioncommand"
	successCommand    hook = "postsessionsuccesscommand"
	failureCommand    hook = "postsessionfailurecommand"
	preAssignment     hook = "presessionvariableassignment"
	successAssignment hook = "postsessionsuccessvariableassignment"
	failureAssignment hook = "postsessionfailurevariableassignment"
	successEmail      hook = "successemail"
	failureEmail      hook = "failureemail"
)

var hooks = []hook{preCommand, successCommand, failureCommand, preAssignment, successAssignment, failureAssignment, successEmail, failureEmail}

// component prefers the instance's to the session's. One that is absent is empty.
func (n *node) component(wanted hook) component {
	for _, c := range slices.Concat(n.Components, n.definition.Components) {
		if hook(keyword(c.Type)) == wanted {
			return c
		}
	}
	return component{}
}

func (c component) assignments() valuePairs {
	if own := c.Pairs.ordered(); len(own) > 0 || c.Task == nil {
		return own
	}
	return c.Task.Pairs.ordered()
}

// hookTask returns the commands and settings of a component, whose task may be reusable.
func (u *unit) hookTask(n *node, wanted hook, kind objectKind) (valuePairs, attributes) {
	c := n.component(wanted)
	if c.Task == nil && c.Refers != "" {
		c.Task, _ = u.scope.find(kind, c.Refers, true)
		if c.Task == nil && len(c.Pairs) == 0 {
			u.notef(importer.Dropped, n, "its %s, since the export lacks the task %s", fold(c.Type), c.Refers)
		}
	}
	if c.Task == nil {
		return c.assignments(), c.Attributes
	}
	return c.assignments(), slices.Concat(c.Task.Attributes, c.Attributes)
}

func (u *unit) session(n *node) {
	u.result.Report.Addf(importer.ToDo, "", "mappings, connections and session settings are not imported: give the nodes a runner that performs them, with --runner '%s=COMMAND'", u.options.Runner)
	for _, c := range slices.Concat(n.Components, n.definition.Components) {
		if !slices.Contains(hooks, hook(keyword(c.Type))) {
			u.notef(importer.Dropped, n, "the component %.60q, whose type is not known", c.Type)
		}
	}
	if file := n.settings.get(attrParameterFile); file != "" {
		u.notef(importer.ToDo, n, "its parameter file %s is not read by itself: start with --param-file", file)
	}
	mapping := &workflow.Mapping{Runner: u.options.Runner, Name: n.definition.Mapping}
	for _, pair := range n.component(preAssignment).assignments() {
		source := strings.TrimSpace(pair.Value)
		mapping.Args = append(mapping.Args, importer.ValueName(pair.Name)+"="+u.template(source, n))
		if v := u.values[fold(source)]; v != nil {
			n.aliases[fold(pair.Name)] = source
		}
	}
	for _, v := range n.own {
		u.result.Report.Addf(importer.ToDo, "", `a session's own parameters reach the runner as NAME=value arguments; env "$@" COMMAND puts them in its environment`)
		mapping.Args = append(mapping.Args, importer.ValueName(v.standsFor)+"=${"+v.name+"}")
	}
	if commands, settings := u.hookTask(n, preCommand, kindCommand); len(commands) > 0 {
		u.commands(n, u.then(n, "pre"), commands, settings.yes(attrStrictCommands) && u.stopsOnPreError(n), true)
	}
	u.work(n, "").Mapping = mapping
	if set := u.handedBack(n, n.component(successAssignment).assignments()); len(set) > 0 {
		u.then(n, "assign").Set = set
	}
	if commands, settings := u.hookTask(n, successCommand, kindCommand); len(commands) > 0 {
		u.commands(n, u.then(n, "post"), commands, settings.yes(attrStrictCommands), true)
	}
	last := n.successTail
	if _, settings := u.hookTask(n, successEmail, kindEmail); len(settings) > 0 {
		succeeded := n.succeeded
		u.hookEmail(n, u.then(n, "email"), settings)
		n.succeeded, n.failureTail = succeeded, last
	}
	u.failureHooks(n, last)
	n.later(func() { u.describeSession(n) })
}

func (u *unit) failureHooks(n *node, last *step) {
	follow := func(suffix string) *step {
		s := u.add(n, suffix)
		if n.failureTail == last {
			s.await(and(n.failed, last.fact("done")), last)
		} else {
			s.await(always, n.failureTail)
		}
		n.failureTail = s
		if u.out.SuspendOnError {
			u.notef(importer.Changed, n, "a failure suspends the run before the session's failure command, email or assignment; add a notification")
		}
		return s
	}
	if set := u.handedBack(n, n.component(failureAssignment).assignments()); len(set) > 0 {
		follow("failure_assign").Set = set
	}
	if commands, settings := u.hookTask(n, failureCommand, kindCommand); len(commands) > 0 {
		s := follow("failure_post")
		s.AllowFailure = settings.yes(attrStrictCommands)
		u.commands(n, s, commands, s.AllowFailure, false)
	}
	if _, settings := u.hookTask(n, failureEmail, kindEmail); len(settings) > 0 {
		u.hookEmail(n, follow("failure_email"), settings)
	}
}

func (u *unit) hookEmail(n *node, s *step, settings attributes) {
	s.AllowFailure, s.mayFail = true, true
	n.later(func() { u.email(n, s, settings) })
}

func (u *unit) stopsOnPreError(n *node) bool {
	var settings attributes
	for _, reference := range []*configReference{n.definition.Config, n.Config} {
		if reference == nil {
			continue
		}
		if config, _ := u.scope.find(kindConfig, reference.Refers, true); config != nil {
			settings = slices.Concat(config.Attributes, settings)
		}
		settings = slices.Concat(settings, reference.Attributes)
	}
	if !strings.HasPrefix(fold(slices.Concat(settings, n.settings).get(attrPreError)), "continue") {
		return true
	}
	u.notef(importer.Changed, n, "the session goes on after a failed pre-session command, and so do the commands after that one")
	return false
}

// handedBack assigns a task's outputs to variables, which keep their values if it gives none.
func (u *unit) handedBack(n *node, pairs valuePairs) (set workflow.Assignments) {
	for _, pair := range pairs {
		v, key := u.target(pair.Name, n), importer.ValueName(strings.TrimSpace(pair.Value))
		if v == nil {
			continue
		}
		if n.kind == kindSession {
			u.notef(importer.ToDo, n, "the runner must report %s as an output", key)
		}
		set = slices.DeleteFunc(set, func(a workflow.Assignment) bool { return a.Variable == v.name })
		set = append(set, workflow.Assignment{Variable: v.name, Expression: n.main.output(key) + " ?? " + v.read().code})
	}
	return set
}

// sessionFacts replaces the variables that are fixed for one session.
func (n *node) sessionFacts(text string) string {
	if n.kind != kindSession {
		return text
	}
	return sessionFact.ReplaceAllStringFunc(text, func(name string) string {
		if fold(name) == "$pmsessionname" {
			return importer.Name(n.Name)
		}
		return importer.Name(n.definition.Mapping)
	})
}

var (
	sessionFact = regexp.MustCompile(`(?i)\$PM(Session|Mapping)Name`)
	emailCode   = regexp.MustCompile(`%[a-z]`)
)

// emailCodes replaces the % codes of a session's email that are known before it runs.
func (u *unit) emailCodes(n *node, text string) string {
	if n.kind != kindSession {
		return text
	}
	known := map[string]string{"%s": n.Name, "%m": n.definition.Mapping, "%n": u.folder}
	return emailCode.ReplaceAllStringFunc(text, func(code string) string {
		if value, found := known[code]; found {
			return value
		}
		u.notef(importer.Dropped, n, "the value of %s in an email, where the code stays as it is", code)
		return code
	})
}
