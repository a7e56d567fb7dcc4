package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/lang/nearest"
)

const (
	exitSuccess     = 0
	exitFailure     = 1 // a refusal, or a run that did not succeed
	exitUsage       = 2
	exitInterrupted = 130
)

// exitWith ends the process with a code and no message, for a command that has said why.
type exitWith int

func (e exitWith) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

type usageError struct{ error }

// usagef returns an error that points to the help and exits with 2.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// positional checks arguments against their names. An optional one is in brackets.
func positional(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usagef("unexpected argument %q", args[len(names)])
		}
		if i := slices.Index(args, ""); i >= 0 {
			return usagef("%s is empty", strings.Trim(names[i], "[]"))
		}
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			return usagef("%s is missing", names[len(args)])
		}
		return nil
	}
}

// parentCommand makes cmd a holder of subcommands, which refuses an unknown one.
func parentCommand(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		var known []string
		for _, child := range cmd.Commands() {
			if child.IsAvailableCommand() {
				known = append(known, child.Name())
			}
		}
		return usagef("unknown command %q%s", args[0], nearest.Hint(args[0], slices.Values(known)))
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// keyValues is a flag that is given once for each key=value. Unlike pflag's own, it
// leaves commas and quotes in a value alone.
type keyValues map[string]string

func (kv keyValues) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return fmt.Errorf("write it as name=value")
	}
	if _, twice := kv[key]; twice {
		return fmt.Errorf("%s is given twice", key)
	}
	kv[key] = value
	return nil
}

func (keyValues) String() string { return "" }
func (keyValues) Type() string   { return "name=value" }

// optional returns an argument, or "" if it was left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
