package powercenter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/workflow"
)

// binding says how tightly a formula's outermost operator binds.
type binding int

const (
	bindsChoice binding = iota
	bindsOr
	bindsAnd
	bindsComparison
	bindsSum
	bindsProduct
	bindsPrefix
	bindsWhole
)

// A formula is an expression in the language of workflow files.
type formula struct {
	code  string
	kind  workflow.ValueType
	binds binding
	// parts are the operands of && or ||.
	parts []formula
}

var (
	always = whole(workflow.TypeBool, "true")
	never  = whole(workflow.TypeBool, "false")
)

// whole makes a formula that needs no brackets.
func whole(kind workflow.ValueType, format string, args ...any) formula {
	return formula{code: fmt.Sprintf(format, args...), kind: kind, binds: bindsWhole}
}

func textOf(text string) formula { return whole(workflow.TypeString, "%s", strconv.Quote(text)) }
func intOf(n int) formula        { return whole(workflow.TypeInt, "%d", n) }

func (f formula) String() string { return f.code }

func (f formula) is(other formula) bool { return f.code == other.code }

// within returns the code, in brackets if it binds less tightly than asked.
func (f formula) within(least binding) string {
	if f.binds < least {
		return "(" + f.code + ")"
	}
	return f.code
}

func infix(kind workflow.ValueType, left formula, operator string, right formula, binds binding) formula {
	leftLeast := binds
	if binds == bindsComparison {
		leftLeast++
	}
	return formula{code: left.within(leftLeast) + " " + operator + " " + right.within(binds+1), kind: kind, binds: binds}
}

func compare(left formula, operator string, right formula) formula {
	return infix(workflow.TypeBool, left, operator, right, bindsComparison)
}

func choose(condition, yes, no formula) formula {
	switch {
	case condition.is(always):
		return yes
	case condition.is(never):
		return no
	}
	return formula{code: condition.within(bindsOr) + " ? " + yes.within(bindsOr) + " : " + no.within(bindsOr), kind: yes.kind}
}

func not(f formula) formula {
	switch {
	case f.is(always):
		return never
	case f.is(never):
		return always
	}
	return formula{code: "!" + f.within(bindsWhole), kind: workflow.TypeBool, binds: bindsPrefix}
}

func and(parts ...formula) formula { return connect(parts, " && ", bindsAnd, always, never) }
func or(parts ...formula) formula  { return connect(parts, " || ", bindsOr, never, always) }

// connect flattens its operands, and leaves out those that add nothing.
func connect(operands []formula, operator string, binds binding, neutral, decisive formula) formula {
	var parts []formula
	seen := map[string]bool{neutral.code: true}
	for _, operand := range operands {
		for _, part := range operand.split(binds) {
			if !seen[part.code] {
				seen[part.code], parts = true, append(parts, part)
			}
		}
	}
	if binds == bindsAnd {
		parts = slices.DeleteFunc(parts, func(part formula) bool { return implied(part, seen) })
	}
	switch {
	case seen[decisive.code]:
		return decisive
	case len(parts) == 0:
		return neutral
	case len(parts) == 1:
		return parts[0]
	}
	codes := make([]string, len(parts))
	for i, part := range parts {
		codes[i] = part.within(bindsComparison)
	}
	return formula{strings.Join(codes, operator), workflow.TypeBool, binds, parts}
}

// implied reports whether a fact about a task follows from a narrower one.
func implied(fact formula, known map[string]bool) bool {
	if task, ok := strings.CutSuffix(fact.code, ".done"); ok {
		return known[task+".ran"] || known[task+".succeeded"] || known[task+".failed"]
	}
	task, ok := strings.CutSuffix(fact.code, ".ran")
	return ok && (known[task+".succeeded"] || known[task+".failed"])
}

func (f formula) split(binds binding) []formula {
	if f.binds == binds {
		return f.parts
	}
	return []formula{f}
}

// requires reports whether f is a conjunction that holds every part of other.
func (f formula) requires(other formula) bool {
	return !slices.ContainsFunc(other.split(bindsAnd), func(part formula) bool { return !slices.ContainsFunc(f.split(bindsAnd), part.is) })
}

func (f formula) without(part formula) formula {
	return and(slices.DeleteFunc(slices.Clone(f.split(bindsAnd)), part.is)...)
}

// member spells root.name, or root["name"] where it must.
func member(root, name string) string {
	if template.IsName(name) {
		return root + "." + name
	}
	return root + "[" + strconv.Quote(name) + "]"
}
