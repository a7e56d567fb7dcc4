package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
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

// A syntax is an expression that has been parsed and rewritten.
type syntax struct {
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
	program, err := compiler.Compile(parsed.tree, config)
	if err != nil {
		return nil, oneLine(err)
	}
	result := &compiled{program, parsed.references, parsed.output}
	cache.Add(source, result)
	return result, nil
}

func parse(source string) (*syntax, error) {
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
	return rewrite(tree)
}

func configure(env types.Map) *conf.Config {
	env[nowVariable] = timeType
	env[stepsVariable] = types.Any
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
