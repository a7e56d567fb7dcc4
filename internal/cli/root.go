// Package cli is the reprise command line.
//
// A command is a function that returns a *cobra.Command, listed in commandGroups. One that
// talks to a cluster is made with clientCommand; one that works offline prints through
// newPrinter. An error from RunE exits with 1, unless it comes from usagef or exitWith.
package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/version"
)

type commandGroup struct {
	title    string
	commands []*cobra.Command
}

// commandGroups lists every top-level command, in the order of the help.
func commandGroups() []commandGroup {
	return []commandGroup{
		{"Servers", []*cobra.Command{
			newInitCommand(),
			newServerCommand(),
			newAgentCommand(),
			newDemoCommand(),
			newDrillCommand(),
			newReadyCommand(),
			newVersionCommand(),
		}},
		{"Workflows", []*cobra.Command{
			newRunCommand(),
			newApplyCommand(),
			newValidateCommand(),
			newDiffCommand(),
			newSchemaCommand(),
			newListCommand(),
			newShowCommand(),
			newRevisionsCommand(),
			newRollbackCommand(),
			newVariablesCommand(),
			newExportCommand(),
			newImportCommand(),
			newDeleteCommand(),
			newFolderCommand(),
			newPoolCommand(),
		}},
		{"Schedules", []*cobra.Command{
			newNextCommand(),
			newForecastCommand(),
			newPauseCommand(),
			newResumeCommand(),
			newResetCommand(),
			newBackfillCommand(),
			newRerunCommand(),
			newDatesCommand(),
			newWhyCommand(),
			newCalendarCommand(),
		}},
		{"Runs", []*cobra.Command{
			newStartCommand(),
			newRunsCommand(),
			newStatusCommand(),
			newItemsCommand(),
			newLogsCommand(),
			newFilesCommand(),
			newWaitCommand(),
			newEventsCommand(),
			newCancelCommand(),
			newAbortCommand(),
			newRecoverCommand(),
			newRestartCommand(),
			newTaskCommand(),
			newApproveCommand(),
			newRejectCommand(),
			newRaiseCommand(),
			newHookCommand(),
			newLocksCommand(),
			newPmcmdCommand(),
		}},
		{"Administration", []*cobra.Command{
			newClusterCommand(),
			newBackupCommand(),
			newRestoreCommand(),
			newSecretCommand(),
			newTokenCommand(),
			newLoginCommand(),
			newLogoutCommand(),
			newAuditCommand(),
		}},
	}
}

func init() {
	cobra.EnableCommandSorting = false
	const values = "[=true|false]"
	cobra.AddTemplateFunc("plainSwitches", strings.NewReplacer(values, strings.Repeat(" ", len(values))).Replace)
}

// Main runs the command line of a process, whose name is argv[0], and returns its exit
// code. The first SIGINT or SIGTERM ends the command's context, and a second the process.
func Main(argv []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	args := argv[1:]
	if filepath.Base(argv[0]) == pmcmdName {
		args = append([]string{pmcmdName}, args...)
	}
	return Run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Whatever cobra refuses before a command begins is bad usage.
	began := false
	walk(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				began = true
				return run(cmd, args)
			}
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	if code, ok := errors.AsType[exitWith](err); ok {
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, client.ErrOutcomeUnknown) {
		return exitInterrupted
	}
	fmt.Fprintln(stderr, "reprise:", safeLines(err.Error()))
	if _, usage := errors.AsType[usageError](err); usage || !began {
		fmt.Fprintf(stderr, "Usage: %s\nSee '%s --help' for examples.\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		fmt.Fprintln(stderr, "Give the cluster's authority, from 'reprise secret ca', as --ca-file. A node takes more names as --host-name.")
	} else if errors.Is(err, client.ErrUnreachable) {
		fmt.Fprintln(stderr, "Start one with 'reprise server', or name yours with --server or REPRISE_SERVER.")
	}
	if cmd.Annotations[answersWithExitAnnotation] != "" {
		return exitUsage
	}
	return exitFailure
}

func newRootCommand() *cobra.Command {
	root := parentCommand(&cobra.Command{
		Use:   "reprise",
		Short: "A workflow scheduler that restores its schedules and runs after a failure",
		Example: `  reprise demo                    # a three-node cluster with example workflows
  reprise run nightly.yaml        # try a workflow, with no server
  reprise server                  # one durable node on 127.0.0.1:7420
  reprise apply -f nightly.yaml
  reprise start nightly --wait`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnv(cmd.Flags()) },
	})
	root.SetVersionTemplate("reprise {{.Version}}\n")
	addConnectionFlags(root.PersistentFlags())
	addOutputFlag(root)
	for _, group := range commandGroups() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	// pflag shows every switch as --wait[=true|false].
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages |", "FlagUsages | plainSwitches |"))
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		hideUnusedGlobalFlags(cmd)
		help(cmd, args)
	})
	return root
}

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		walk(child, visit)
	}
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this binary",
		Example: "  reprise version",
		Args:    positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := newPrinter(cmd)
			return out.result(struct {
				Version string `json:"version"`
			}{version.String()}, func() { out.linef("reprise %s", version.String()) })
		},
	}
}
