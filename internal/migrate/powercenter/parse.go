package powercenter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/limits"
)

// syntaxKind says what a token, or the tree that is made of it, stands for.
type syntaxKind int

const (
	syntaxEnd syntaxKind = iota
	syntaxNumber
	syntaxText
	syntaxVariable
	syntaxWord
	syntaxOperator
	syntaxCall
)

// A tree is a PowerCenter expression. Words and operators are in upper case.
type tree struct {
	kind syntaxKind
	text string
	args []*tree
}

var (
	blank   = regexp.MustCompile(`^(?:\s+|(?:--|//).*)+`)
	lexemes = []struct {
		kind    syntaxKind
		pattern *regexp.Regexp
	}{
		{syntaxNumber, regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?`)},
		{syntaxText, regexp.MustCompile(`^'[^']*'`)},
		{syntaxVariable, regexp.MustCompile(`^\$\$?[\pL\d_@#]+(?:\.\w+)?`)},
		{syntaxOperator, regexp.MustCompile(`^(?:\|\||<>|[!^<>]=|[-+*/%=<>(),!]|(?i:AND|OR|NOT)\b)`)},
		{syntaxWord, regexp.MustCompile(`^[A-Za-z_]\w*`)},
	}
	// binaryLevels lists the operators from the loosest to the tightest.
	binaryLevels = [][]string{{"OR"}, {"AND"}, {"=", "<>", "!=", "^="}, {"<", "<=", ">", ">="}, {"||"}, {"+", "-"}, {"*", "/", "%"}}
)

// parseExpression returns nil for an expression of only spaces and comments. Its errors
// quote no text, which could be a password.
func parseExpression(source string) (*tree, error) {
	if len(source) > limits.ExpressionBytes {
		return nil, fmt.Errorf("it has %d bytes; the limit is %d", len(source), limits.ExpressionBytes)
	}
	p := &parser{source: source}
	p.advance()
	if p.token.kind == syntaxEnd {
		return nil, p.err
	}
	root := p.binary(0)
	if p.token.kind != syntaxEnd {
		p.fail("an operator")
	}
	return root, p.err
}

type parser struct {
	source      string
	start, next int
	token       tree
	depth       int
	err         error
}

// fail ends the input, so that every loop of the parser ends.
func (p *parser) fail(wanted string) {
	if p.err == nil {
		p.err = fmt.Errorf("%s was expected at byte %d", wanted, p.start+1)
	}
	p.token, p.next = tree{}, len(p.source)
}

func (p *parser) advance() {
	p.start = p.next + len(blank.FindString(p.source[p.next:]))
	p.token, p.next = (tree{}), p.start
	if p.start == len(p.source) {
		return
	}
	for _, lexeme := range lexemes {
		if text := lexeme.pattern.FindString(p.source[p.start:]); text != "" {
			p.next += len(text)
			if lexeme.kind == syntaxOperator || lexeme.kind == syntaxWord {
				text = strings.ToUpper(text)
			}
			p.token = tree{kind: lexeme.kind, text: text}
			return
		}
	}
	p.fail("a value or an operator")
}

func (p *parser) accept(operators ...string) (operator string, found bool) {
	if p.token.kind != syntaxOperator || !slices.Contains(operators, p.token.text) {
		return "", false
	}
	defer p.advance()
	return p.token.text, true
}

func (p *parser) closeBracket() {
	if _, closed := p.accept(")"); !closed {
		p.fail("a closing bracket")
	}
}

func (p *parser) binary(level int) *tree {
	if level == len(binaryLevels) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for {
		operator, found := p.accept(binaryLevels[level]...)
		if !found {
			return left
		}
		left = &tree{syntaxOperator, operator, []*tree{left, p.binary(level + 1)}}
	}
}

func (p *parser) operand() *tree {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > limits.ExpressionNesting {
		p.err = errors.New("it is nested too deeply")
		p.fail("")
	}
	if operator, found := p.accept("NOT", "!", "-", "+"); found {
		return &tree{syntaxOperator, operator, []*tree{p.operand()}}
	}
	if _, found := p.accept("("); found {
		defer p.closeBracket()
		return p.binary(0)
	}
	node := p.token
	if node.kind == syntaxEnd || node.kind == syntaxOperator {
		p.fail("a value")
		return nil
	}
	p.advance()
	if node.kind != syntaxWord {
		return &node
	}
	if _, call := p.accept("("); !call {
		return &node
	}
	node.kind = syntaxCall
	if _, closed := p.accept(")"); closed {
		return &node
	}
	for more := true; more; _, more = p.accept(",") {
		node.args = append(node.args, p.binary(0))
	}
	p.closeBracket()
	return &node
}
