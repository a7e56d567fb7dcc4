package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/reprise/reprise/internal/lang/nearest"
)

// No expression can spell these names, so none can reach or hide them.
const (
	nowVariable   = "<now>"
	meterVariable = "<meter>"
)

// A rewriter visits a tree from the leaves up. It folds each reference into one
// variable, and converts outputs where their use calls for it.
type rewriter struct {
	references map[ast.Node]*reference
	// outputs names the output that a node's value may come straight from.
	outputs map[ast.Node]string
	// variables holds the references, in order of appearance.
	variables []*ast.IdentifierNode
	strangers []string
	declared  []string
	// hidesSelf is set if a let gives that name to a value of its own.
	hidesSelf bool
	pairs     int
	err       error
}

func rewrite(tree *parser.Tree) (*rewritten, error) {
	r := &rewriter{references: map[ast.Node]*reference{}, outputs: map[ast.Node]string{}}
	r.hidesSelf = ast.Find(tree.Node, func(node ast.Node) bool {
		let, isLet := node.(*ast.VariableDeclaratorNode)
		return isLet && let.Name == rootSelf
	}) != nil
	ast.Walk(&tree.Node, r)
	parsed := &rewritten{tree: tree, output: r.outputs[tree.Node]}
	for _, variable := range r.variables {
		ref := *r.references[variable]
		if err := ref.checkShape(); err != nil {
			return nil, err
		}
		variable.Value = ref.String()
		if !slices.Contains(parsed.references, ref) {
			parsed.references = append(parsed.references, ref)
		}
	}
	for _, name := range r.strangers {
		if !slices.Contains(r.declared, name) {
			hint := nearest.Hint(name, slices.Values(roots))
			return nil, fmt.Errorf("unknown name %q%s", name, cmp.Or(hint, "; put text in quotes, and begin a value with params, vars, tasks or run"))
		}
	}
	return parsed, r.err
}

func (r *rewriter) Visit(slot *ast.Node) {
	switch node := (*slot).(type) {
	case *ast.IdentifierNode:
		if slices.Contains(roots, node.Value) || node.Value == rootSelf && !r.hidesSelf {
			r.references[node] = &reference{root: node.Value}
			r.variables = append(r.variables, node)
		} else {
			r.strangers = append(r.strangers, node.Value)
		}
	case *ast.VariableDeclaratorNode:
		if slices.Contains(roots, node.Name) {
			r.err = fmt.Errorf("let cannot redefine %s", node.Name)
		}
		r.declared = append(r.declared, node.Name)
	case *ast.MemberNode:
		step, literal := node.Property.(*ast.StringNode)
		if ref := r.references[node.Node]; ref != nil && literal && ref.extend(step.Value) {
			*slot = node.Node
			if ref.key != "" {
				r.outputs[*slot] = ref.String()
			}
		}
	case *ast.ChainNode:
		if r.references[node.Node] != nil {
			*slot = node.Node
		}
	case *ast.UnaryNode:
		if node.Operator == "-" || node.Operator == "+" {
			r.convert(&node.Node, helperNumber)
		} else {
			r.convert(&node.Node, helperBool)
		}
	case *ast.ConditionalNode:
		r.convert(&node.Cond, helperBool)
		r.outputs[node] = cmp.Or(r.outputs[node.Exp1], r.outputs[node.Exp2])
	case *ast.BinaryNode:
		r.binary(slot, node)
	case *ast.BuiltinNode:
		r.builtin(slot, node)
	case *ast.CallNode:
		r.call(slot, node)
	}
}

// call rewrites lines, the one function that expr lacks.
func (r *rewriter) call(slot *ast.Node, node *ast.CallNode) {
	if callee, named := node.Callee.(*ast.IdentifierNode); !named || callee.Value != "lines" {
		return
	}
	at := slices.Index(r.strangers, "lines")
	r.strangers = slices.Delete(r.strangers, at, at+1)
	if len(node.Arguments) != 1 {
		r.err = errors.New("lines takes one text")
		return
	}
	*slot = call(helperLines, &ast.StringNode{Value: r.outputs[node.Arguments[0]]}, node.Arguments[0])
}

func (r *rewriter) binary(slot *ast.Node, node *ast.BinaryNode) {
	switch node.Operator {
	case "??":
		r.outputs[node] = cmp.Or(r.outputs[node.Right], r.outputs[node.Left])
	case "&&", "||", "and", "or":
		r.convert(&node.Left, helperBool)
		r.convert(&node.Right, helperBool)
	case "*", "/", "%", "**", "^", "..":
		r.convert(&node.Left, helperNumber)
		r.convert(&node.Right, helperNumber)
	case "==", "!=", "in":
		r.checkStates(node.Left, node.Right)
		r.checkStates(node.Right, node.Left)
		r.match(slot, node)
	case "<", "<=", ">", ">=", "+", "-":
		r.match(slot, node)
	case "matches":
		if literal, ok := node.Right.(*ast.StringNode); ok {
			r.err = cmp.Or(r.err, checkPattern(literal.Value))
			node.Right = &ast.SequenceNode{Nodes: []ast.Node{literal}} // or the checker would compile it
		}
	}
}

func (r *rewriter) builtin(slot *ast.Node, node *ast.BuiltinNode) {
	switch node.Name {
	case "now":
		if len(node.Arguments) > 0 {
			r.err = fmt.Errorf(`%s takes no arguments; write now().In(timezone("Europe/Berlin"))`, node.Name)
		}
		*slot = identifier(nowVariable)
	case "string":
		if len(node.Arguments) == 1 {
			node.Arguments[0] = call(helperPlain, node.Arguments[0])
		}
	case "fromJSON":
		if len(node.Arguments) == 1 {
			*slot = call(helperJSON, node.Arguments[0])
		}
	case "keys", "values", "toPairs":
		// expr lists a map in Go's random order, and every node must get the same result.
		if len(node.Arguments) == 1 {
			*slot = call(helperEntries, &ast.StringNode{Value: node.Name}, node.Arguments[0])
		}
	case "max", "min":
		if len(node.Arguments) == 2 {
			// expr's own take only numbers, and a watermark is often a time.
			operator := map[string]string{"max": ">", "min": "<"}[node.Name]
			*slot = r.pair(operator, node.Arguments[0], node.Arguments[1], func(a, b func() ast.Node) ast.Node {
				return &ast.ConditionalNode{Cond: &ast.BinaryNode{Operator: operator, Left: a(), Right: b()}, Exp1: a(), Exp2: b()}
			})
			return
		}
		fallthrough
	case "abs", "ceil", "floor", "round", "int", "float", "sum", "mean", "median":
		for i := range node.Arguments {
			r.convert(&node.Arguments[i], helperNumber)
			if list, ok := node.Arguments[i].(*ast.ArrayNode); ok {
				for j := range list.Nodes {
					r.convert(&list.Nodes[j], helperNumber)
				}
			}
		}
	}
}

// convert passes an operand through a helper if it is an output.
func (r *rewriter) convert(operand *ast.Node, helper string) {
	if name := r.outputs[*operand]; name != "" {
		*operand = call(helper, &ast.StringNode{Value: name}, *operand)
	}
}

// match gives an output the type of the operand that it meets.
func (r *rewriter) match(slot *ast.Node, node *ast.BinaryNode) {
	if r.outputs[node.Left] == "" && r.outputs[node.Right] == "" {
		return
	}
	*slot = r.pair(node.Operator, node.Left, node.Right, func(a, b func() ast.Node) ast.Node {
		return &ast.BinaryNode{Operator: node.Operator, Left: a(), Right: b()}
	})
}

// pair builds "let p = match(left, right); use(p[0], p[1])", which evaluates each
// operand once and leaves the operator to expr.
func (r *rewriter) pair(operator string, left, right ast.Node, use func(a, b func() ast.Node) ast.Node) ast.Node {
	r.pairs++
	name := "<pair " + strconv.Itoa(r.pairs) + ">"
	item := func(index int) func() ast.Node {
		return func() ast.Node {
			return &ast.MemberNode{Node: identifier(name), Property: &ast.IntegerNode{Value: index}}
		}
	}
	matched := call(helperMatch, &ast.StringNode{Value: operator},
		&ast.StringNode{Value: r.outputs[left]}, left, &ast.StringNode{Value: r.outputs[right]}, right)
	return &ast.VariableDeclaratorNode{Name: name, Value: matched, Expr: use(item(0), item(1))}
}

// checkStates refuses to compare a task's state with a word that is no state.
func (r *rewriter) checkStates(subject, other ast.Node) {
	if ref := r.references[subject]; ref == nil || ref.field != fieldState {
		return
	}
	candidates := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok {
		candidates = list.Nodes
	}
	for _, candidate := range candidates {
		if word, ok := candidate.(*ast.StringNode); ok && !slices.Contains(taskStates, word.Value) {
			hint := nearest.Hint(word.Value, slices.Values(taskStates))
			r.err = fmt.Errorf("%q is not a state of a task%s", word.Value, cmp.Or(hint, fmt.Sprint("; the states are ", taskStates)))
		}
	}
}

func identifier(name string) *ast.IdentifierNode { return &ast.IdentifierNode{Value: name} }

func call(helper string, arguments ...ast.Node) *ast.CallNode {
	return &ast.CallNode{Callee: identifier(helper), Arguments: arguments}
}
