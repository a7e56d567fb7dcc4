package powercenter

import (
	"slices"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// An input is a link, seen from the node that it leads to.
type input struct {
	from      *node
	text      string
	condition formula
}

func (u *unit) readLinks(n *node) {
	for i, in := range n.inputs {
		var err error
		n.inputs[i].condition, err = u.condition(in.text, n, in.from)
		if err == nil {
			for _, also := range in.from.goesOn {
				n.inputs[i].condition = and(n.inputs[i].condition, also)
			}
			continue
		}
		first, guard := n.steps[0], u.add(n, "link")
		u.refuse(n, guard, "the condition of the link from "+in.from.taskName, err)
		guard.Description = in.text
		first.await(always, guard)
		n.steps = append([]*step{guard}, n.steps[:len(n.steps)-1]...)
	}
}

// fires returns the whole condition under which the link fires, and the steps that
// must end first. A link never fires from a task that did not run.
func (in input) fires(begin *step) (formula, []*step) {
	from, condition := in.from, in.condition
	switch {
	case from.main == nil && begin == nil:
		return condition, nil
	case from.main == nil:
		return and(begin.ended(), condition), []*step{begin}
	case from.Enabled.no():
		return and(from.successTail.ended(), condition), []*step{from.successTail}
	case condition.requires(from.succeeded):
		return and(from.settled(from.successTail), condition), []*step{from.successTail}
	case condition.requires(from.failed) && !from.failed.is(never):
		return and(condition, from.failureTail.fact("done")), []*step{from.failureTail}
	case from.failed.is(never):
		return and(from.successTail.ended(), condition), []*step{from.successTail}
	}
	tails := slices.Compact([]*step{from.successTail, from.failureTail})
	return and(from.ran, from.successTail.fact("done"), from.failureTail.fact("done"), condition), tails
}

// settled says that a tail has ended, given that the node has succeeded.
func (n *node) settled(tail *step) formula {
	if n.succeeded.is(tail.fact("succeeded")) {
		return n.succeeded
	}
	return tail.ended()
}

func (n *node) joinsAny() bool { return n.JoinAll.no() && len(n.inputs) > 1 }

// join gives a node's first step the needs and the condition that its links amount to.
func (u *unit) join(n *node, begin *step) {
	first := n.steps[0]
	if len(n.inputs) == 0 {
		u.notef(importer.Changed, n, "no link leads to it, so it never runs")
	}
	var needs []*step
	var conditions []formula
	needed, plain := map[*step]bool{}, true
	for _, in := range n.inputs {
		condition, steps := in.fires(begin)
		conditions = append(conditions, condition)
		plain = plain && len(steps) == 1 && condition.is(steps[0].passes())
		for _, s := range steps {
			if !needed[s] {
				needed[s], needs = true, append(needs, s)
			}
		}
	}
	switch {
	case len(n.inputs) == 0:
		first.When = never.code
	case n.joinsAny() && len(needs) > 0:
		first.needs, first.Join = needs, workflow.JoinAny
		if !plain {
			first.When = or(conditions...).code
		}
	default:
		first.await(and(conditions...), needs...)
	}
}

// beginning returns a step for the start, or nil if the workflow needs none.
func (u *unit) beginning() *step {
	var start *node
	needed := len(u.initial) > 0 || !slices.ContainsFunc(u.nodes, func(n *node) bool { return n.main != nil })
	for _, n := range u.nodes {
		if n.kind == kindStart {
			start = n
		}
		needed = needed || n.joinsAny() && slices.ContainsFunc(n.inputs, func(in input) bool { return in.from.main == nil })
	}
	if !needed {
		return nil
	}
	begin := &step{Task: &workflow.Task{Set: u.initial}}
	if start != nil {
		begin.Name = start.taskName
	} else {
		begin.Name = u.taskName("Start")
	}
	if len(u.initial) == 0 {
		begin.Wait = instant()
	}
	return begin
}
