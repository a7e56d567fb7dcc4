package powercenter

import (
	"slices"
	"time"

	"github.com/reprise/reprise/internal/lang/expression"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

// A node is a task instance.
type node struct {
	*instance
	kind       objectKind
	taskName   string
	definition *definition
	definedIn  *scope
	settings   attributes
	inputs     []input

	steps []*step
	// main bears the node's name. It is nil for the start.
	main *step
	// The tails are the last steps when the node has succeeded, and when it has failed.
	successTail, failureTail *step
	// These say that the node has ended in that way, or in any.
	succeeded, failed, ran formula
	// goesOn holds what its links ask beyond their own conditions: that it has not ended the top workflow.
	goesOn []formula
	// fills complete the steps once every node has its own.
	fills []func()

	// outcome holds a decision's Condition.
	outcome *value
	// aliases maps a session's mapping variables to the workflow's that are assigned to them.
	aliases map[string]string
	// own holds the parameters that are this session's alone.
	own []*value
}

// A step is a task of the result.
type step struct {
	*workflow.Task
	needs []*step
	// mayFail is whether the flow can find the task failed.
	mayFail bool
	// maySkip is whether a false condition, its own or an earlier one, can skip the task.
	maySkip bool
}

// instant is the wait of a task that only has to take its place in the graph.
func instant() *workflow.Wait { return &workflow.Wait{Duration: workflow.Duration(time.Millisecond)} }

func (s *step) fact(field string) formula {
	return whole(asBool, "%s.%s", member("tasks", s.Name), field)
}

func (s *step) output(key string) string { return member(member("tasks", s.Name)+".outputs", key) }

// ended says that the step has had its turn.
func (s *step) ended() formula {
	if s.mayFail || s.Disabled {
		return s.fact("ran")
	}
	return s.fact("succeeded")
}

// passes is what a bare entry in needs asks of the step.
func (s *step) passes() formula {
	if s.AllowFailure || s.Strategy == workflow.StrategySkip || s.Disabled {
		return s.ended()
	}
	return s.fact("succeeded")
}

// await makes s run on a condition that covers all of its needs. What the needs say by
// themselves is left out of its when.
func (s *step) await(condition formula, needs ...*step) {
	s.needs = needs
	for _, need := range needs {
		// A join passes over a need that was skipped, unless it is the only one.
		if len(needs) > 1 && need.maySkip {
			continue
		}
		rest := condition.without(need.passes())
		if !slices.Contains(expression.Judges(rest.code), need.Name) {
			condition = rest
		}
	}
	if !condition.is(always) {
		s.When = condition.code
	}
}

// add gives the node a step, whose name is the node's with a suffix.
func (u *unit) add(n *node, suffix string) *step {
	s := &step{Task: &workflow.Task{Name: n.taskName, Disabled: n.Enabled.no()}}
	if suffix != "" {
		s.Name = u.taskName(n.taskName + "." + suffix)
	} else {
		n.main, s.Description = s, n.Description
		if s.Description == "" && n.definition != nil {
			s.Description = n.definition.Description
		}
	}
	n.steps = append(n.steps, s)
	return s
}

// then adds a step that runs when the node's last step has succeeded.
func (u *unit) then(n *node, suffix string) *step {
	s := u.add(n, suffix)
	if last := n.successTail; last != nil && last.Disabled {
		s.await(always, last)
	} else if last != nil {
		s.await(last.fact("succeeded"), last)
	}
	n.successTail, n.failureTail, n.succeeded = s, s, s.fact("succeeded")
	n.ran = n.steps[0].ended()
	return s
}

// fallible makes the failure of a step the failure of its node. Under suspend-on-error
// any failure suspends the run, whatever the node's flag says.
func (u *unit) fallible(n *node, s *step) {
	s.AllowFailure = !n.FailsParent.yes() && !u.out.SuspendOnError
	switch strategy := keyword(n.settings.get(attrStrategy)); {
	case u.out.Recovery == workflow.RecoveryOff || s != n.main:
	case strategy == "failtaskandcontinueworkflow":
		s.Strategy = workflow.StrategySkip
		if n.FailsParent.yes() {
			u.notef(importer.Changed, nil, "an interrupted task that a recovery passes over counts as failed in links, but does not fail the run")
		}
	case strategy != "" && strategy != "restarttask":
		u.notef(importer.Changed, n, "a recovery starts it again; to resume, the runner must keep a checkpoint")
	}
	s.mayFail = !u.out.SuspendOnError || s.Strategy == workflow.StrategySkip
	if s.mayFail {
		n.failed = or(n.failed, s.fact("failed"))
	}
	n.ran = n.steps[0].ended()
}

// work adds a step that can fail.
func (u *unit) work(n *node, suffix string) *step {
	s := u.then(n, suffix)
	u.fallible(n, s)
	return s
}

// refuse turns a step into one that ends the run, so that nothing acts on a guess.
func (u *unit) refuse(n *node, s *step, what string, why error) {
	u.notef(importer.ToDo, n, "%s was not imported: %v; task %s aborts the run in its place", what, why, s.Name)
	s.Set, s.Wait, s.Workflow, s.Env = nil, nil, nil, nil
	s.Terminate = &workflow.Terminate{Message: what + " was not imported"}
}

func (n *node) later(fill func()) { n.fills = append(n.fills, fill) }

func (n *node) mentions(name string) bool { return n.aliases[fold(name)] != "" }

func (n *node) hasStatus(status string) formula {
	switch {
	case status == "SUCCEEDED":
		return n.succeeded
	case status == "FAILED":
		return n.failed
	case status == "NOTSTARTED" && n.main != nil:
		return and(not(n.ran), not(n.hasStatus("STARTED")))
	case status == "STARTED" && n.main != nil:
		return compare(n.main.fact("state"), "in", whole("", `["running", "waiting"]`))
	case status == "DISABLED" && n.Enabled.no():
		return n.ran
	}
	return never
}

// lastEnabled returns the node whose status is the PrevTaskStatus of n.
func (u *unit) lastEnabled(n *node) *node {
	for n.Enabled.no() && len(n.inputs) > 0 {
		if len(n.inputs) > 1 {
			u.notef(importer.Changed, n, "it is disabled and has several links, so PrevTaskStatus follows the first")
		}
		n = n.inputs[0].from
	}
	return n
}
