package expression

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// The operator "matches" is ours, because expr compiles a pattern at any cost, already
// when it checks it, and keeps the result with the program.

var (
	ignoresCase = regexp.MustCompile(`(\(\?[msU]*)i[imsU]*`)
	// Go folds the case of such a range one letter at a time.
	wideRange = regexp.MustCompile(`-(\\x|[^\x00-\x7f])`)
)

func parsingWork(source string) int {
	work := 500*len(source) + 200_000*(strings.Count(source, `\p`)+strings.Count(source, `\P`))
	if work < unaffordable && ignoresCase.MatchString(source) {
		work += 8_000_000 * len(wideRange.FindAllStringIndex(source, -1))
	}
	return work
}

// checkPattern heeds case, which is quicker and finds the same faults.
func checkPattern(source string) error {
	_, err := syntax.Parse(ignoresCase.ReplaceAllString(source, "${1}s"), syntax.Perl)
	return err
}

// programSize is about the number of instructions that a pattern compiles to.
func programSize(tree *syntax.Regexp) int {
	size := 2
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += programSize(part)
	}
	return size * max(1, tree.Min, tree.Max)
}

func (m *meter) compile(source string) (pattern, error) {
	if known, ok := m.patterns[source]; ok {
		return known, nil
	}
	if err := m.Spend(10_000 + 2*parsingWork(source)); err != nil {
		return pattern{}, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	compiled := pattern{size: programSize(tree)}
	if err := m.Spend(2_000 * compiled.size); err != nil {
		return pattern{}, err
	}
	compiled.Regexp, err = regexp.Compile(source)
	if err != nil {
		return pattern{}, err
	}
	if m.patterns == nil {
		m.patterns = map[string]pattern{}
	}
	m.patterns[source] = compiled
	return compiled, nil
}

func (m *meter) matches(subject, source any) (bool, error) {
	if subject == nil || source == nil {
		return false, nil
	}
	if raw, ok := subject.([]byte); ok {
		subject = string(raw)
	}
	text, isText := subject.(string)
	if _, isPattern := source.(string); !isText || !isPattern {
		return false, fmt.Errorf("matches needs text on both sides, not %s and %s", describe(subject), describe(source))
	}
	compiled, err := m.compile(textOf(source))
	if err == nil {
		err = m.Spend(len(textOf(source)) + 12*(len(text)+1)*compiled.size)
	}
	return err == nil && compiled.MatchString(text), err
}
