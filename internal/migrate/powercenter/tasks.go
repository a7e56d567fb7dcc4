package powercenter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// layOut gives a node its steps.
func (u *unit) layOut(n *node) {
	n.failed = never
	if n.kind == kindStart {
		n.succeeded, n.ran = always, always
		return
	}
	if n.Server != "" {
		u.notef(importer.Dropped, n, "its assignment to the service %s; choose nodes with run_on", n.Server)
	}
	if n.definition == nil {
		u.refuse(n, u.work(n, ""), "the task", fmt.Errorf("the export lacks the %s %s", n.Type, n.Task))
	} else {
		u.layOutKind(n)
	}
	if n.MustRun.yes() && !n.Enabled.no() {
		check := u.add(n, "did_not_run")
		check.Command = failure("a task that must run did not")
		check.await(not(n.ran), n.steps[0])
	}
}

func (u *unit) layOutKind(n *node) {
	switch n.kind {
	case kindSession:
		u.session(n)
	case kindWorklet:
		u.worklet(n)
	case kindCommand:
		u.commands(n, u.then(n, ""), n.pairs(), n.settings.yes(attrStrictCommands), true)
	case kindEmail:
		s := u.work(n, "")
		n.later(func() { u.email(n, s, n.settings) })
	case kindDecision:
		n.outcome = u.helper(n.Name+"_Condition", asBool)
		u.compute(n, u.then(n, ""), n.outcome, "the decision", n.settings.get(attrDecision), func(text string) (formula, error) {
			return u.condition(text, n, nil)
		})
	case kindAssignment:
		u.assignment(n)
	case kindTimer:
		u.timer(n)
	case kindEventWait:
		u.eventWait(n)
	case kindEventRaise:
		u.then(n, "").Raise = &workflow.Raise{Event: eventName(n), Local: true}
	case kindControl:
		u.control(n)
	default:
		u.refuse(n, u.work(n, ""), "the task", fmt.Errorf("the type %.40q is not known", n.Type))
	}
}

// pairs returns the instance's own commands or assignments, or else its definition's.
func (n *node) pairs() valuePairs {
	if own := n.Pairs.ordered(); len(own) > 0 {
		return own
	}
	return n.definition.Pairs.ordered()
}

func failure(message string) *workflow.Command {
	return &workflow.Command{Shell: "echo " + message + " >&2; exit 1"}
}

// commands fills a step with a script. If it counts, its failure is the node's.
func (u *unit) commands(n *node, s *step, commands valuePairs, strict, counts bool) {
	if counts && (strict || s == n.main) {
		u.fallible(n, s)
	}
	n.later(func() {
		s.Command = &workflow.Command{Shell: u.script(commands, strict, n)}
	})
}

// compute has a step assign the translation of an expression.
func (u *unit) compute(n *node, s *step, v *value, what, text string, translate func(string) (formula, error)) {
	n.later(func() {
		result, err := translate(text)
		if err != nil {
			u.refuse(n, s, what, err)
			s.Description = strings.TrimSpace(s.Description + "\n" + v.name + " = " + text)
		} else if s.Terminate == nil {
			s.Set = append(s.Set, workflow.Assignment{Variable: v.name, Expression: result.code})
		}
	})
}

func (u *unit) assignment(n *node) {
	s, assigned := u.then(n, ""), map[*value]bool{}
	for _, pair := range n.pairs() {
		v := u.target(pair.Name, n)
		if v == nil {
			continue
		}
		if assigned[v] { // one task assigns a variable once
			s, assigned = u.then(n, "again"), map[*value]bool{}
		}
		assigned[v] = true
		u.compute(n, s, v, "the assignment to "+v.name, pair.Value, func(text string) (formula, error) { return u.assigned(text, n, v.kind) })
	}
	if len(assigned) == 0 {
		s.Wait = instant()
	}
}

func (u *unit) timer(n *node) {
	settings := n.definition.Timer
	if settings == nil {
		settings = &timer{}
	}
	var wait workflow.Wait
	offset, err := settings.Offset.duration()
	switch kind := strings.TrimPrefix(keyword(settings.Type), "start"); kind {
	case "relativetoprevioustask":
		wait.Duration = max(workflow.Duration(offset), instant().Duration)
	case "atabsolutetime":
		var clock time.Time
		clock, err = settings.Start.reading()
		wait.Until = time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, u.options.Zone).Format(time.RFC3339)
	case "atabsolutevariable":
		until := u.helper(n.Name+"_until", asTime)
		u.compute(n, u.then(n, "until"), until, "the timer's variable", n.settings.get(attrTimerVariable), func(text string) (formula, error) {
			return u.assigned(text, n, asTime)
		})
		wait.Until = "${" + until.name + "}"
	case "relativetoparentworkflow", "relativetotoplevelworkflow":
		origin, until := runStart, u.helper(n.Name+"_until", asTime)
		if kind == "relativetotoplevelworkflow" {
			origin = u.workflowStart()
		}
		u.then(n, "until").Set = workflow.Assignments{{Variable: until.name, Expression: fmt.Sprintf("%s + duration(%q)", origin, offset)}}
		wait.Until = "${" + until.name + "}"
	default:
		err = fmt.Errorf("the type %.60q is not known", settings.Type)
	}
	s := u.then(n, "")
	s.Wait = &wait
	if err != nil {
		u.refuse(n, s, "the timer", err)
	}
}

func eventName(n *node) string {
	return importer.Name(strings.TrimSpace(n.settings.get(attrEvent)))
}

func (u *unit) eventWait(n *node) {
	file := n.settings.get(attrFile)
	switch named := strings.TrimSpace(n.settings.get(attrEvent)) != ""; {
	case named && (n.settings.yes(attrUserEvent) || file == ""):
		u.then(n, "").Wait = &workflow.Wait{Event: eventName(n)}
		if !n.settings.yes(attrPastEvents) {
			u.notef(importer.Changed, n, "it also accepts an event that was raised earlier in the run")
		}
	case strings.TrimSpace(file) != "":
		if strings.Contains(file, `\`) {
			u.notef(importer.ToDo, n, "the file's path is written for Windows")
		}
		u.work(n, "").Wait = &workflow.Wait{File: u.template(file, n), Delete: n.settings.yes(attrDeleteFile)}
	default:
		u.refuse(n, u.then(n, ""), "the wait", errors.New("it names neither a file nor an event"))
	}
}

func recipients(settings attributes) []string {
	return strings.FieldsFunc(settings.get(attrRecipients), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

func (u *unit) email(n *node, s *step, settings attributes) {
	addresses := slices.DeleteFunc(recipients(settings), func(address string) bool {
		if !isAddress(address) && u.template(address, n) == address {
			u.notef(importer.Dropped, n, "the recipient %.80q, which is not an email address", address)
			return true
		}
		return false
	})
	for i, address := range addresses {
		addresses[i] = u.template(address, n)
		if addresses[i] != address {
			u.notef(importer.ToDo, n, "%.80s must give one or more email addresses, or the run fails", address)
		}
	}
	if len(addresses) == 0 {
		u.notef(importer.Dropped, n, "the email of task %s, which has no recipient", s.Name)
		s.Wait = instant()
		return
	}
	u.result.Report.Addf(importer.ToDo, "", "emails need a mail server: start the nodes with --smtp-addr")
	s.Notify = &workflow.Notify{
		Destination: workflow.Destination{Email: addresses},
		Subject:     u.template(u.emailCodes(n, settings.get(attrSubject)), n),
		Message:     u.template(u.emailCodes(n, settings.get(attrText)), n),
	}
}
