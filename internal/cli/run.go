package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/workflow"
)

// localRun is what 'reprise run' was asked for.
type localRun struct {
	config  node.Config
	files   fileFlag
	params  keyValues
	date    *string
	task    string
	crash   string
	answers answers
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE|DIR [NAME]",
		Short: "Run a workflow file here, with no server",
		Long: `Run a workflow file here, with no server, and exit with 1 unless it succeeds.

The tasks really run, as you and in this folder, on the engine that a cluster uses. Schedules,
triggers and notifications do nothing, and nothing is stored. Ctrl-C stops the tasks.

A task that waits for another workflow, an event or a person asks you, unless a flag answers it.`,
		Example: `  reprise run nightly.yaml
  reprise run workflows/ sales/load --date 2027-03-01 --param region=us
  reprise run nightly.yaml --task load
  reprise run nightly.yaml --pass review --set review.batch=100
  reprise run nightly.yaml --crash each     # is every task safe to repeat?`,
		Args:              positional("FILE", "[NAME]"),
		ValidArgsFunction: completeDefinitionFiles,
	}
	r := &localRun{config: node.Defaults(), files: fileFlag{cmd: cmd}, params: keyValues{}}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(r.params, "param", "p", "a parameter; repeat the flag for more")
	r.date = addDateFlag(cmd, "the `day` that the run is for (default: today)")
	flags.StringVar(&r.task, "task", "", "run only this `task`")
	flags.StringVar(&r.crash, "crash", "", "with `each`, cut each task off once, after its work and before its result, and recover")
	r.answers.addFlags(flags)
	r.files.declare()
	flags.Lookup("file").Usage = "a further `file` or folder, with child workflows, calendars or pools"
	addTaskSettings(flags, &r.config)
	cmd.RunE = r.run
	return cmd
}

// addTaskSettings adds those of a server's flags that tasks need.
func addTaskSettings(flags *pflag.FlagSet, config *node.Config) {
	server := pflag.NewFlagSet("", pflag.ContinueOnError)
	addServerFlags(server, config)
	server.VisitAll(func(flag *pflag.Flag) {
		if name := flag.Name; name == "runner" || name == "secrets-dir" || name == "work-dir" || strings.HasPrefix(name, "smtp-") {
			flags.AddFlag(flag)
		}
	})
}

func (r *localRun) run(cmd *cobra.Command, args []string) (err error) {
	if cmd.Flags().Changed("task") && r.task == "" {
		return usagef("--task is empty")
	}
	if cmd.Flags().Changed("crash") {
		if !strings.EqualFold(r.crash, "each") {
			return usagef("--crash takes the word each, not %q", r.crash)
		}
		r.config.Crashes = &node.Crashes{}
	}
	out := newPrinter(cmd)
	plan, err := r.plan(out, args)
	if err != nil {
		return err
	}
	// Neither a second Ctrl-C, nor Ctrl-\, nor a closed terminal or pipe may leave the folder behind.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer stop()
	engine, err := startEngine(ctx, r.config, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.close()) }()
	text, err := plan.bundle.YAML()
	if err != nil {
		return err
	}
	if _, err := engine.api.Apply(ctx, []client.File{{Data: text}}, nil); err != nil {
		return err
	}
	run, err := engine.api.Start(ctx, plan.top.Path(), &client.StartOptions{Params: client.Values(r.params), Date: *r.date, From: r.task})
	if err != nil {
		return err
	}
	out.notes.linef("Running %s for %s.", run.Workflow, run.Date)
	r.answers.begin(engine.api, plan, cmd.InOrStdin(), cmd.ErrOrStderr())
	watcher := &runWatcher{cmd: cmd, api: engine.api, answers: &r.answers, only: r.task, crashes: r.config.Crashes}
	run, err = watcher.toItsEnd(ctx, run.ID)
	if err != nil {
		return err
	}
	err = out.result(run, func() { printLocalResult(out.notes, run, r.config.Crashes) })
	if err == nil && run.State != client.RunSucceeded {
		return exitWith(exitFailure)
	}
	return err
}

// plan reads the files and checks the flags against them, before anything runs.
func (r *localRun) plan(out *printer, args []string) (*localPlan, error) {
	files, err := r.files.read(args[:1])
	if err != nil {
		return nil, err
	}
	var checked validation
	bundle := checked.check(files)
	if !checked.Valid {
		printValidation(out, checked, bundle)
		return nil, exitWith(exitFailure)
	}
	printWarnings(out.notes, checked.Warnings)
	candidates := bundle.Workflows
	if len(args) == 1 && len(r.files.paths) > 0 {
		if candidates, err = workflowsAt(args[0], files, bundle); err != nil {
			return nil, err
		}
	}
	path, err := chooseWorkflow(candidates, optional(args, 1))
	if err != nil {
		return nil, err
	}
	plan, err := newLocalPlan(bundle, path, r.task, &r.config)
	if err != nil {
		return nil, err
	}
	printWarnings(out.notes, plan.warnings)
	return plan, r.answers.check(plan)
}

// workflowsAt returns the workflows of those files that path names, so that the files of -f do not make a NAME necessary.
func workflowsAt(path string, files []client.File, all *workflow.Bundle) ([]*workflow.Workflow, error) {
	names, err := definitionFiles(path)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var own []workflow.File
	for _, file := range files {
		if _, named := slices.BinarySearch(names, file.Name); named || path == "-" && file.Name == stdinName {
			own = append(own, workflow.File(file))
		}
	}
	bundle, err := workflow.ParseFiles(own, all.FindFolder(nil))
	if err != nil {
		return nil, err
	}
	return bundle.Workflows, nil
}

// chooseWorkflow takes a name without its folder, if only one folder has it.
func chooseWorkflow(workflows []*workflow.Workflow, name string) (string, error) {
	var all, found []string
	for _, w := range workflows {
		all = append(all, w.Path())
		if name == "" || name == w.Name || name == w.Path() {
			found = append(found, w.Path())
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(all) == 0:
		return "", errors.New("the file defines no workflow")
	case len(found) == 0:
		return "", usagef("there is no workflow %q; the files have %s", name, someOf(all))
	}
	return "", usagef("name the workflow to run: %s", someOf(found))
}

func printLocalResult(out *printer, run *client.Run, crashes *node.Crashes) {
	end := " in " + elapsed(run.StartedAt, run.EndedAt) + "."
	if run.State != client.RunSucceeded {
		end = fmt.Sprintf(": %s", run.Cause)
	}
	out.line(plain(run.Workflow+" "), stateCell(run.State), plain(end))
	if crashes != nil {
		out.linef("--crash cut off %s. Check that no work was done twice.", counted(crashes.Count(), "task"))
	}
}
