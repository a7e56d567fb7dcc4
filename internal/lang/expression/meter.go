package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"

	"github.com/reprise/reprise/internal/limits"
)

// ErrTooCostly is the error of an evaluation that has used up its Budget.
var ErrTooCostly = errors.New("this takes more work than the expressions of one task may; do it in a command")

// A Budget is the work that some evaluations may do between them, in the units of cost.go.
type Budget struct{ Limit, Spent int }

// Spend is called before the work is done.
func (b *Budget) Spend(work int) error {
	b.Spent += work
	if b.Exhausted() {
		return ErrTooCostly
	}
	return nil
}

// Exhausted reports whether any work was refused.
func (b *Budget) Exhausted() bool { return b.Spent > b.Limit }

// A meter is the account of one evaluation.
type meter struct {
	*Budget
	turns    int
	patterns map[string]pattern
}

type pattern struct {
	*regexp.Regexp
	size int
}

func (m *meter) turn(work int) error {
	m.turns++
	if m.turns > limits.ExpressionSteps {
		return fmt.Errorf("the expression loops more than %d times", limits.ExpressionSteps)
	}
	return m.Spend(work)
}

// A charger makes every operation in a tree pay before it runs. It comes after the
// checker and keeps the types that it found, on which the compiled code depends.
type charger struct {
	variables int
	err       error
}

func (c *charger) Visit(slot *ast.Node) {
	switch node := (*slot).(type) {
	case *ast.BinaryNode:
		c.charge(slot, c.costOf(node.Operator), &node.Left, &node.Right)
		if node.Operator == "matches" {
			*slot = call(helperMatches, identifier(meterVariable), node.Left, node.Right)
		}
	case *ast.BuiltinNode:
		c.builtin(slot, node)
	case *ast.CallNode:
		if helper, ok := node.Callee.(*ast.IdentifierNode); ok && helpers[helper.Value] != nil {
			c.charge(slot, c.costOf(helper.Value), slotsOf(node.Arguments)...)
		} else {
			c.charge(slot, calling, slotsOf(node.Arguments)...)
		}
	case *ast.MemberNode:
		c.key(&node.Property, lookingUp)
	case *ast.PairNode:
		c.key(&node.Key, lookingUp)
	case *ast.PredicateNode:
		turn := call(helperTurn, identifier(meterVariable), &ast.IntegerNode{Value: bodyWork(node.Node)})
		node.Node = &ast.SequenceNode{Nodes: []ast.Node{turn, node.Node}}
	}
}

func (c *charger) costOf(operation string) cost {
	work, known := costs[operation]
	if !known {
		c.err = fmt.Errorf("%s is not available", operation)
	}
	return work
}

func (c *charger) builtin(slot *ast.Node, node *ast.BuiltinNode) {
	work := c.costOf(node.Name)
	for _, argument := range node.Arguments {
		if body, loops := argument.(*ast.PredicateNode); loops {
			c.key(&body.Node, keyCosts[node.Name])
			return
		}
	}
	c.charge(slot, work, slotsOf(node.Arguments)...)
}

// key charges for a value where it stands. A literal counts with the body of its loop.
func (c *charger) key(slot *ast.Node, work cost) {
	switch (*slot).(type) {
	case *ast.StringNode, *ast.IntegerNode:
	default:
		same := &ast.SequenceNode{Nodes: []ast.Node{*slot}}
		same.SetNature(*(*slot).Nature())
		*slot = same
		c.charge(slot, work, &same.Nodes[0])
	}
}

// charge turns "f(x, y)" into "let a = x; let b = y; pay(a, b); f(a, b)".
func (c *charger) charge(slot *ast.Node, work cost, operands ...*ast.Node) {
	if work == nil || len(operands) == 0 {
		return
	}
	operation := *slot
	pay := call(helperPay, identifier(meterVariable), &ast.ConstantNode{Value: work})
	*slot = &ast.SequenceNode{Nodes: []ast.Node{pay, operation}}
	for _, operand := range slices.Backward(operands) {
		c.variables++
		variable := identifier("<operand " + strconv.Itoa(c.variables) + ">")
		variable.SetNature(*(*operand).Nature())
		*slot = &ast.VariableDeclaratorNode{Name: variable.Value, Value: *operand, Expr: *slot}
		*operand = variable
	}
	for _, operand := range operands {
		pay.Arguments = append(pay.Arguments, *operand)
	}
	(*slot).SetNature(*operation.Nature())
}

func slotsOf(nodes []ast.Node) []*ast.Node {
	slots := make([]*ast.Node, len(nodes))
	for i := range nodes {
		slots[i] = &nodes[i]
	}
	return slots
}

// bodyWork is the work of passing once through a tree, beside what its operations pay.
func bodyWork(body ast.Node) (work int) {
	ast.Find(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.StringNode:
			work += len(node.Value) / 8
		case *ast.IdentifierNode:
			work += len(node.Value) / 8
		case *ast.MapNode:
			work += 6 * perEntry
		case *ast.MemberNode:
			if _, named := node.Property.(*ast.StringNode); named { // it may be a method, found by reflection
				work += 4 * perEntry
			}
		}
		work += perNode
		return false
	})
	return work
}
