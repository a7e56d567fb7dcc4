package expression

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reprise/reprise/internal/limits"
)

// A rewritten is an expression that has been parsed and rewritten.
type rewritten struct {
	tree       *parser.Tree
	references []reference
	// output names the output that the result comes straight from, if any.
	output string
}

type compiled struct {
	program    *vm.Program
	references []reference
	output     string
}

// Long expressions have a smaller cache of their own, which bounds the bytes held as
// well as the number of programs. New fails only for a size below one.
const shortBytes = 256

var (
	shortCache, _ = lru.New[string, *compiled](limits.ExpressionCache)
	longCache, _  = lru.New[string, *compiled](limits.ExpressionCache * shortBytes / limits.ExpressionBytes)
)

// load compiles with no types for the references, so that one program serves every
// workflow that has the same text.
func load(source string) (*compiled, error) {
	cache := shortCache
	if len(source) > shortBytes {
		cache = longCache
	}
	if cached, ok := cache.Get(source); ok {
		return cached, nil
	}
	parsed, err := parse(source)
	if err != nil {
		return nil, err
	}
	env := types.Map{}
	for _, ref := range parsed.references {
		env[ref.String()] = types.Any
	}
	config := configure(env)
	if _, err := checker.Check(parsed.tree, config); err != nil {
		return nil, oneLine(err)
	}
	var charges charger
	ast.Walk(&parsed.tree.Node, &charges)
	if charges.err != nil {
		return nil, charges.err
	}
	program, err := compiler.Compile(parsed.tree, config)
	if err != nil {
		return nil, oneLine(err)
	}
	result := &compiled{program, parsed.references, parsed.output}
	cache.Add(source, result)
	return result, nil
}

func parse(source string) (*rewritten, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(source) > limits.ExpressionBytes {
		return nil, fmt.Errorf("the expression has %d bytes; the limit is %d", len(source), limits.ExpressionBytes)
	}
	tree, err := parser.ParseWithConfig(source, &conf.Config{MaxNodes: limits.ExpressionNodes})
	if err != nil {
		return nil, oneLine(err)
	}
	room := 2 * limits.ExpressionNodes
	tree.Node = unshare(tree.Node, &room)
	if room < 0 {
		return nil, errors.New("the expression is too large, counting twice what stands before ?: or in the middle of a < b < c")
	}
	return rewrite(tree)
}

// unshare copies a tree until it has used up its room for nodes. The parser puts one node
// in two places for "a ?: b" and "a < b < c", so that each nesting doubles every walk.
func unshare(node ast.Node, room *int) ast.Node {
	*room--
	if *room < 0 {
		return node
	}
	copied := reflect.New(reflect.TypeOf(node).Elem()).Elem()
	copied.Set(reflect.ValueOf(node).Elem())
	for i := 1; i < copied.NumField(); i++ { // the first holds its place and type
		switch field := copied.Field(i).Addr().Interface().(type) {
		case *ast.Node:
			if *field != nil {
				*field = unshare(*field, room)
			}
		case *[]ast.Node:
			*field = slices.Clone(*field)
			for j, child := range *field {
				(*field)[j] = unshare(child, room)
			}
		}
	}
	return copied.Addr().Interface().(ast.Node)
}

func configure(env types.Map) *conf.Config {
	env[nowVariable] = timeType
	env[meterVariable] = types.Any
	config := conf.New(env)
	config.Optimize = false
	for name, function := range helpers {
		expr.Function(name, function)(config)
	}
	return config
}

// oneLine drops the excerpt that expr draws under its messages.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message)
	}
	return err
}
