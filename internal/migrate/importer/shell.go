package importer

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reprise/reprise/internal/limits"
)

// Shell is what the text of a command shows of how it will behave.
type Shell struct {
	// Malformed is set if not even bash can read it.
	Malformed bool
	// NeedsBash is set if a plain POSIX shell, such as Debian's /bin/sh, would refuse it
	// or do something else.
	NeedsBash bool
	// Background is set if it starts a process with & and does not wait for it.
	Background bool
	programs   []string
}

// Calls reports whether the command runs one of the programs, from any folder.
func (s Shell) Calls(programs ...string) bool {
	return slices.ContainsFunc(s.programs, func(name string) bool { return slices.Contains(programs, name) })
}

var (
	bashBuiltins  = []string{"source", "pushd", "popd", "shopt", "disown", "mapfile", "readarray"}
	bashVariables = []string{"RANDOM", "SECONDS", "HOSTNAME", "UID", "EUID", "PIPESTATUS", "BASH_SOURCE", "OSTYPE"}
	// bashArguments lists, by command, the arguments that only bash understands.
	bashArguments = map[string][]string{
		"[": {"=="}, "test": {"=="}, "echo": {"-e", "-ne", "-en"}, "set": {"pipefail"}, "trap": {"ERR"},
		"read": {"-a", "-ra", "-d", "-n", "-s", "-t", "-u"}, "printf": {"-v"},
	}
)

// InspectShell reads a command without running it.
func InspectShell(command string) (s Shell) {
	// The parser recurses, so deep nesting costs much memory.
	if len(command) > limits.InspectedCommandBytes {
		return s
	}
	_, posixErr := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(command), "")
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), "")
	if err != nil {
		return Shell{Malformed: posixErr != nil}
	}
	s.NeedsBash = posixErr != nil
	syntax.Walk(file, func(node syntax.Node) bool {
		s.NeedsBash = s.NeedsBash || onlyInBash(node)
		switch node := node.(type) {
		case *syntax.Stmt:
			s.Background = s.Background || node.Background
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				s.programs = append(s.programs, programName(node.Args[0]))
			}
		}
		return true
	})
	s.Background = s.Background && !s.Calls("wait")
	return s
}

// programName reads the end of a word, so that $HOME/bin/load gives load.
func programName(word *syntax.Word) string {
	if last, isText := word.Parts[len(word.Parts)-1].(*syntax.Lit); isText {
		return path.Base(last.Value)
	}
	return ""
}

// onlyInBash finds what a POSIX shell reads without complaint, but as something else.
func onlyInBash(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.TimeClause:
		return true
	case *syntax.DeclClause:
		return node.Variant.Value == "declare" || node.Variant.Value == "typeset"
	case *syntax.Assign:
		return node.Append
	case *syntax.ArithmExp:
		return node.Bracket
	case *syntax.UnaryArithm:
		return node.Op == syntax.Inc || node.Op == syntax.Dec
	case *syntax.SglQuoted:
		return node.Dollar
	case *syntax.Redirect:
		toFile := node.Op == syntax.DplOut && strings.Trim(node.Word.Lit(), "-0123456789") != ""
		return toFile || node.Op == syntax.RdrAll || node.Op == syntax.AppAll
	case *syntax.ParamExp:
		return node.Param != nil && slices.Contains(bashVariables, node.Param.Value)
	case *syntax.BinaryArithm:
		variable, isWord := node.X.(*syntax.Word)
		return node.Op == syntax.Pow || isWord && slices.Contains(bashVariables, variable.Lit())
	case *syntax.CallExpr:
		return len(node.Args) > 0 && callNeedsBash(node.Args[0].Lit(), node.Args[1:])
	case *syntax.WordIter:
		return slices.ContainsFunc(node.Items, expandsBraces)
	}
	return false
}

func callNeedsBash(name string, args []*syntax.Word) bool {
	return slices.Contains(bashBuiltins, name) || slices.ContainsFunc(args, func(arg *syntax.Word) bool {
		return slices.Contains(bashArguments[name], arg.Lit()) || expandsBraces(arg)
	})
}

func expandsBraces(word *syntax.Word) bool {
	split := *word // since Walk does not know the parts that SplitBraces makes
	syntax.SplitBraces(&split)
	return slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		_, braces := part.(*syntax.BraceExp)
		return braces
	})
}

// QuoteShell makes text one word for a shell.
func QuoteShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
