// Package pmcmd keeps scripts that call PowerCenter's pmcmd working: it has the same
// commands, flags, exit codes and output lines, and acts on a Reprise cluster.
package pmcmd

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/internal/version"
)

// Host is what a command needs of the process that runs it.
type Host struct {
	// Config returns the connection that the environment describes.
	Config func() (client.Config, error)
	// ReadFile returns a parameter file, or enough of it to show that it is too large.
	ReadFile func(name string) ([]byte, error)
	// Printf and Warnf each print one line, to standard output and to standard error.
	Printf, Warnf func(format string, args ...any)
}

type command struct {
	name string
	// operand says what the last argument names, if there is one.
	operand string
	// flags is what it takes beside the connection flags.
	flags []flag
	// refused is the exit code if the cluster turns the request down.
	refused Exit
	run     func(*session, context.Context) error
}

const pingName = "pingservice"

var (
	runFlags  = []flag{flagFolder, flagInstance, flagRunID}
	waitFlags = []flag{flagWait, flagNoWait}
	fileFlags = []flag{flagParamFile, flagLocalParamFile}

	commands = []command{
		{"startworkflow", "workflow", slices.Concat(waitFlags, fileFlags, []flag{flagFolder, flagInstance, flagRecovery, flagNoRecovery, flagStartFrom}), exitRunFailed, (*session).start},
		{"stopworkflow", "workflow", slices.Concat(runFlags, waitFlags), exitStopFailed, (*session).stop},
		{"abortworkflow", "workflow", slices.Concat(runFlags, waitFlags), exitStopFailed, (*session).abort},
		{"recoverworkflow", "workflow", slices.Concat(runFlags, waitFlags, fileFlags), exitRecoveryFailed, (*session).recover},
		{"waitworkflow", "workflow", runFlags, exitRunFailed, (*session).wait},
		{"scheduleworkflow", "workflow", []flag{flagFolder}, exitRunFailed, (*session).schedule},
		{"unscheduleworkflow", "workflow", []flag{flagFolder}, exitRunFailed, (*session).unschedule},
		{"getworkflowdetails", "workflow", runFlags, exitInternal, (*session).workflowDetails},
		{"gettaskdetails", "task", slices.Concat(runFlags, []flag{flagWorkflow}), exitInternal, (*session).taskDetails},
		{"getservicedetails", "", []flag{flagAll, flagRunning, flagScheduled}, exitInternal, (*session).serviceDetails},
		{pingName, "", nil, exitUnreachable, (*session).ping},
	}
)

// Commands returns the names of the supported commands.
func Commands() (names []string) {
	for _, c := range commands {
		names = append(names, c.name)
	}
	return names
}

// A session is one command under way.
type session struct {
	Host
	options
	api *client.Client
	// workflow is the one that the command names, if it names one.
	workflow *client.WorkflowSummary
}

// Run runs the command in args, prints its outcome and returns its exit code.
func Run(ctx context.Context, host Host, args []string) Exit {
	host.Printf("Reprise pmcmd, version [%s]", version.String())
	host.Printf("Invoked at %s", stamp(time.Now()))
	host.Printf("")
	c, err := findCommand(args)
	if err == nil {
		err = (&session{Host: host}).execute(ctx, c, args[1:])
	}
	code := exitSuccess
	if err != nil {
		code = exitFor(err, c.refused)
		for line := range strings.SplitSeq(err.Error(), "\n") {
			host.Warnf("ERROR: %s", line)
		}
	}
	if code == exitUnreachable {
		host.Warnf("REPRISE_SERVER names the cluster; -service and -domain do not.")
	}
	host.Printf("")
	host.Printf("Completed at %s", stamp(time.Now()))
	return code
}

func findCommand(args []string) (command, error) {
	supported := "\nthe commands are " + strings.Join(Commands(), ", ")
	if len(args) == 0 {
		return command{}, failf(exitUsage, "the interactive mode is not supported; give a command%s", supported)
	}
	name := strings.ToLower(args[0])
	if i := slices.Index(Commands(), name); i >= 0 {
		return commands[i], nil
	}
	name, _, _ = strings.Cut(name, "=")
	return command{}, failf(exitUsage, "the command %.40q is not supported%s%s", name, nearest.Hint(name, slices.Values(Commands())), supported)
}

func (s *session) execute(ctx context.Context, c command, args []string) (err error) {
	s.options, err = parseOptions(c, args)
	if err != nil {
		return err
	}
	config, err := s.Config()
	if err != nil {
		return failure{err, exitUsage}
	}
	config, err = s.configure(config)
	if err != nil {
		return err
	}
	s.api, err = client.New(config)
	if err != nil {
		return failure{err, exitUsage}
	}
	defer s.api.Close()
	if c.name != pingName { // which needs no password
		if _, err := s.api.Me(ctx); err != nil {
			if exitFor(err, exitUnreachable) == exitBadPassword {
				return failf(exitBadPassword, "%w\nthe password, of -p or -pv, is an API token", err)
			}
			return failure{err, exitFor(err, exitUnreachable)}
		}
		s.Printf("Connected to Integration Service: [%s].", s.service())
		defer s.Printf("Disconnecting from Integration Service")
	}
	if c.operand != "" {
		s.workflow, err = s.findWorkflow(ctx, cmp.Or(s.flags[flagWorkflow], s.operand))
		if err != nil {
			return err
		}
	}
	return c.run(s, ctx)
}

func (s *session) service() string { return cmp.Or(s.flags[flagService], "reprise") }

func (s *session) ping(ctx context.Context) error {
	if err := s.api.Ready(ctx); err != nil {
		return failure{err, exitUnreachable}
	}
	s.Printf("Integration Service is alive.")
	return nil
}

// stamp writes a time as pmcmd does, on this host's clock.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("Mon Jan 02 15:04:05 2006")
}
