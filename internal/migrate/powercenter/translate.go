package powercenter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// An operand is a translated part of an expression.
type operand struct {
	formula
	// known is the condition under which the value is not NULL.
	known formula
	// statusOf is set for a task's status, and status for a word such as FAILED.
	statusOf *node
	status   string
}

func certain(f formula) operand { return operand{formula: f, known: always} }

// statuses are in the order of their numbers, which are those of the repository's views.
var statuses = []string{"NOTSTARTED", "SUCCEEDED", "DISABLED", "FAILED", "STOPPED", "ABORTED", "STARTED"}

// A translator turns one expression into a formula. After an error it goes on with
// stand-ins, so that only its entry points check for one.
type translator struct {
	u *unit
	// at is the task that the expression belongs to, and source the one that its link leaves.
	at, source *node
	tested     map[string]bool
	err        error
}

// condition translates a condition, which is true if empty and false if NULL.
func (u *unit) condition(text string, at, source *node) (formula, error) {
	t := &translator{u: u, at: at, source: source}
	return t.run(text, t.truth)
}

// assigned translates the value for a variable.
func (u *unit) assigned(text string, at *node, kind workflow.ValueType) (formula, error) {
	t := &translator{u: u, at: at}
	return t.run(text, func(o operand) formula {
		return choose(o.known, t.as(kind, o), zero(kind))
	})
}

func (t *translator) run(text string, finish func(operand) formula) (formula, error) {
	root, err := parseExpression(text)
	if err != nil {
		return always, err
	}
	t.tested = map[string]bool{}
	value := certain(always)
	if root != nil {
		value = t.translate(root)
	}
	result := finish(value)
	if (t.tested["STOPPED"] || t.tested["ABORTED"]) && !t.tested["FAILED"] {
		t.u.notef(importer.Changed, t.at, "a test for STOPPED or ABORTED is never true: a stop or an abort ends the whole run")
	}
	if t.err != nil {
		return always, t.err
	}
	t.u.size += len(result.code)
	return result, nil
}

func (t *translator) failf(format string, args ...any) operand {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	return certain(intOf(0))
}

func (t *translator) translate(n *tree) operand {
	args := make([]operand, len(n.args))
	for i, arg := range n.args {
		args[i] = t.translate(arg)
	}
	if t.err != nil {
		return certain(intOf(0))
	}
	var result operand
	switch n.kind {
	case syntaxNumber:
		result = t.numeral(n.text)
	case syntaxText:
		result = certain(textOf(n.text[1 : len(n.text)-1]))
	case syntaxVariable:
		result = t.variable(n.text)
	case syntaxWord:
		result = t.word(n.text)
	case syntaxCall:
		result = t.call(n.text, args)
	default:
		if len(args) == 1 {
			result = t.unary(n.text, args[0])
		} else {
			result = t.binary(n.text, args[0], args[1])
		}
	}
	return t.bounded(result)
}

// bounded stops the growth of functions that repeat their arguments.
func (t *translator) bounded(o operand) operand {
	if len(o.code)+len(o.known.code) > limits.ExpressionBytes {
		return t.failf("its translation has more than %d bytes", limits.ExpressionBytes)
	}
	return o
}

func (t *translator) numeral(text string) operand {
	if n, err := strconv.Atoi(text); err == nil {
		return certain(intOf(n))
	}
	number, err := strconv.ParseFloat(text, 64)
	if err == nil {
		text, err = expression.FormatFloat(number)
	}
	if err != nil {
		return t.failf("a number is out of range")
	}
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return certain(whole(workflow.TypeFloat, "%s", text))
}

func (t *translator) word(word string) operand {
	switch word {
	case "TRUE":
		return certain(always)
	case "FALSE":
		return certain(never)
	case "NULL":
		return operand{formula: formula{code: `""`, binds: bindsWhole}, known: never}
	case "SYSDATE":
		return certain(whole(workflow.TypeTime, "now()"))
	case "WORKFLOWSTARTTIME":
		return certain(t.u.workflowStart())
	}
	if number := slices.Index(statuses, word); number >= 0 {
		return operand{formula: intOf(number), known: always, status: word}
	}
	return t.failf("it has a word that is neither a keyword nor a function")
}

func (t *translator) variable(name string) operand {
	task, field, dotted := strings.Cut(name[1:], ".")
	switch {
	case dotted && t.u.byName[fold(task)] == nil:
		return t.failf("there is no task %.130s", task)
	case dotted:
		return t.taskField(t.u.byName[fold(task)], field)
	case strings.HasPrefix(name, "$$") || isServiceName(name):
		return certain(t.u.value(name, t.at).read())
	case t.source != nil:
		return t.taskField(t.source, task)
	}
	return t.failf("%.130s is not known", name)
}

var sessionOutputs = []string{"SrcSuccessRows", "SrcFailedRows", "TgtSuccessRows", "TgtFailedRows", "TotalTransErrors", "FirstErrorCode", "FirstErrorMsg"}

func (t *translator) taskField(n *node, field string) operand {
	field = fold(field)
	switch {
	case field == "status":
		return statusOperand(n)
	case field == "prevtaskstatus":
		return statusOperand(t.u.lastEnabled(n))
	case n.main == nil && (field == "starttime" || field == "endtime"):
		return certain(runStart)
	case n.main == nil:
	case field == "condition" && n.outcome != nil:
		return operand{formula: n.outcome.read(), known: n.succeeded}
	case field == "starttime" || field == "endtime":
		moment := member("tasks", n.main.Name) + map[string]string{"starttime": ".started_at", "endtime": ".ended_at"}[field]
		return operand{formula: whole(workflow.TypeTime, "%s", moment), known: compare(whole("", "%s", moment), "!=", whole("", "nil"))}
	case field == "errormsg":
		return operand{formula: whole(workflow.TypeString, "%s.error", member("tasks", n.main.Name)), known: n.main.ended()}
	case field == "errorcode":
		t.u.notef(importer.Changed, n, "ErrorCode is the exit code, not one of PowerCenter's numbers")
		code := whole(workflow.TypeInt, "%s.exit_code", member("tasks", n.main.Name))
		return operand{formula: choose(n.failed, whole(workflow.TypeInt, "max(%s, 1)", code), intOf(0)), known: n.main.ended()}
	case n.kind == kindSession:
		if i := slices.IndexFunc(sessionOutputs, func(key string) bool { return fold(key) == field }); i >= 0 {
			key := sessionOutputs[i]
			t.u.notef(importer.ToDo, nil, "the runner must report %s as an output; a missing one counts as 0 or empty", key)
			value := whole(workflow.TypeInt, "int(%s ?? 0)", n.main.output(key))
			if key == "FirstErrorMsg" {
				value = whole(workflow.TypeString, `string(%s ?? "")`, n.main.output(key))
			}
			return operand{formula: value, known: n.main.ended()}
		}
	}
	return t.failf("task %s has no variable %.130s", n.Name, field)
}

func statusOperand(n *node) operand {
	number := intOf(0)
	for _, status := range []string{"STARTED", "FAILED", "DISABLED", "SUCCEEDED"} {
		number = choose(n.hasStatus(status), intOf(slices.Index(statuses, status)), number)
	}
	return operand{formula: number, known: always, statusOf: n}
}

func (t *translator) unary(operator string, o operand) operand {
	switch operator {
	case "NOT", "!":
		return operand{formula: not(t.as(workflow.TypeBool, o)), known: o.known}
	case "-":
		number := t.number(o)
		code := "-" + number.within(bindsWhole)
		return operand{formula: formula{code: code, kind: number.kind, binds: bindsPrefix}, known: o.known}
	}
	return operand{formula: t.number(o), known: o.known}
}

func (t *translator) binary(operator string, a, b operand) operand {
	known := and(a.known, b.known)
	switch operator {
	case "AND":
		return certain(and(t.truth(a), t.truth(b)))
	case "OR":
		return certain(or(t.truth(a), t.truth(b)))
	case "||": // it passes over NULL
		text := func(o operand) formula { return choose(o.known, t.as(workflow.TypeString, o), textOf("")) }
		return certain(infix(workflow.TypeString, text(a), "+", text(b), bindsSum))
	case "+", "-", "*", "/", "%":
		return operand{formula: t.arithmetic(operator, t.number(a), t.number(b)), known: known}
	case "=":
		return operand{formula: t.equal(a, b), known: known}
	case "<>", "!=", "^=":
		if a.statusOf != nil || b.statusOf != nil || a.kind == workflow.TypeBool || b.kind == workflow.TypeBool {
			return operand{formula: not(t.equal(a, b)), known: known}
		}
		operator = "!="
	}
	left, right := t.alike(a, b)
	return operand{formula: compare(left, operator, right), known: known}
}

func (t *translator) arithmetic(operator string, a, b formula) formula {
	kind := workflow.TypeFloat
	if a.kind == workflow.TypeInt && b.kind == workflow.TypeInt && operator != "/" {
		kind = workflow.TypeInt
	}
	switch {
	case operator == "+" || operator == "-":
		return infix(kind, a, operator, b, bindsSum)
	case operator == "%" && kind == workflow.TypeFloat:
		return whole(kind, "(%[1]s - %[2]s * int(%[1]s / %[2]s))", a.within(bindsWhole), b.within(bindsWhole))
	}
	return infix(kind, a, operator, b, bindsProduct)
}

func (t *translator) equal(a, b operand) formula {
	if b.statusOf != nil || a.is(always) || a.is(never) {
		a, b = b, a
	}
	switch {
	case a.statusOf != nil && b.status != "":
		t.tested[b.status] = true
		return a.statusOf.hasStatus(b.status)
	case a.kind == workflow.TypeBool && b.is(always):
		return a.formula
	case a.kind == workflow.TypeBool && b.is(never):
		return not(a.formula)
	}
	left, right := t.alike(a, b)
	return compare(left, "==", right)
}

// alike gives two operands types that can be compared, or chosen between.
func (t *translator) alike(a, b operand) (left, right formula) {
	switch {
	case a.kind == "":
		return zero(b.kind), b.formula
	case b.kind == "":
		return a.formula, zero(a.kind)
	case a.kind == workflow.TypeTime || b.kind == workflow.TypeTime:
		return t.as(workflow.TypeTime, a), t.as(workflow.TypeTime, b)
	case a.kind == workflow.TypeString && b.kind == workflow.TypeString:
		return a.formula, b.formula
	}
	return t.number(a), t.number(b)
}

func (t *translator) truth(o operand) formula { return and(o.known, t.as(workflow.TypeBool, o)) }

// number leaves a whole number whole.
func (t *translator) number(o operand) formula {
	if o.kind == workflow.TypeInt || o.kind == workflow.TypeBool {
		return t.as(workflow.TypeInt, o)
	}
	return t.as(workflow.TypeFloat, o)
}

// as converts the way PowerCenter does when a value meets another type.
func (t *translator) as(kind workflow.ValueType, o operand) formula {
	if o.statusOf != nil {
		t.u.notef(importer.Changed, nil, "a status is used as a number: 0 not started, 1 succeeded, 2 disabled, 3 failed, 6 started; as a condition all but 0 are true")
	}
	switch from := o.kind; {
	case from == kind:
		return o.formula
	case from == "":
		return zero(kind)
	case from == workflow.TypeTime && kind == workflow.TypeString:
		return t.formatDate(o.formula, defaultDateFormat)
	case from == workflow.TypeString && kind == workflow.TypeTime:
		return t.parseDefaultDate(o.formula)
	case from == workflow.TypeTime || kind == workflow.TypeTime:
		t.failf("a date is used as a number, or a number as a date")
		return zero(kind)
	case from == workflow.TypeBool:
		return t.as(kind, certain(choose(o.formula, intOf(1), intOf(0))))
	case kind == workflow.TypeString:
		return whole(kind, "string(%s)", o)
	case kind == workflow.TypeBool:
		return compare(t.number(o), "!=", intOf(0))
	case from == workflow.TypeString: // text that is no number counts as 0
		number := whole(workflow.TypeFloat, `(trim(%[1]s) matches "^[-+]?[0-9]*[.]?[0-9]+$" ? float(trim(%[1]s)) : 0.0)`, o)
		return t.as(kind, certain(number))
	case kind == workflow.TypeInt:
		return whole(kind, "int(round(%s))", o)
	}
	return formula{code: o.code, kind: kind, binds: o.binds}
}

func zero(kind workflow.ValueType) formula {
	switch kind {
	case workflow.TypeInt, workflow.TypeFloat:
		return whole(kind, "0")
	case workflow.TypeBool:
		return never
	case workflow.TypeTime:
		return whole(kind, "date(%q)", expression.ZeroTime)
	case workflow.TypeString:
	}
	return textOf("")
}
