package api

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/reprise/reprise/workflow"
)

// commandOf writes what a task runs. Secrets reach a task as variables, so a definition has only their names.
func commandOf(task *workflow.Task) string {
	switch {
	case task.Command != nil:
		return cmp.Or(shellWords(task.Command.Args), task.Command.Shell)
	case task.Mapping != nil:
		return shellWords(append([]string{task.Mapping.Runner}, task.Mapping.Args...))
	case task.HTTP != nil:
		return strings.TrimSpace(task.HTTP.Method + " " + task.HTTP.URL)
	}
	return ""
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWords joins arguments so that a shell would split them again.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if !plainWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
