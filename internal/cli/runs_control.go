package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

// runAction changes a run, or makes one, and returns it.
type runAction func(ctx context.Context, api *client.Client, args []string) (*client.Run, error)

// runCommand completes a command that acts on a run and says how it then stands.
func runCommand(cmd *cobra.Command, done string, act runAction) *cobra.Command {
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		run, err := act(ctx, api, args)
		if err != nil {
			return err
		}
		if wait, _ := cmd.Flags().GetBool("wait"); wait { // false where there is no such flag
			if !out.json {
				out.notes.linef("%s run %s of %s.", done, run.ID, run.Workflow)
			}
			return waitForRun(ctx, api, out, run.ID)
		}
		return out.result(run, func() {
			out.line(plain(done+" run "+string(run.ID)+" of "+run.Workflow+": "), stateCell(run.State))
			out.linef("See it with: reprise status %s", run.ID)
			noteSafeMode(ctx, api, out)
		})
	})
}

func addWaitFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("wait", "w", false, "show progress until the run ends or is suspended, and exit with 1 unless it succeeded")
}

// onRun adapts a method of the client that takes only a run.
func onRun(method func(*client.Client, context.Context, client.RunID) (*client.Run, error)) runAction {
	return func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		return method(api, ctx, client.RunID(args[0]))
	}
}

func newStartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start NAME",
		Short: "Start a run now",
		Long: `Start a run now. It does not count towards the schedule's 'times'.

--wait lasts through a change of leader. Ctrl-C ends the wait and not the run.`,
		Example: `  reprise start hello --wait
  reprise start sales/nightly-load --param region=us
  reprise start sales/nightly-load --date 2027-03-01
  run=$(reprise start hello -o json | jq -r .id)`,
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	params := keyValues{}
	cmd.Flags().VarP(params, "param", "p", "a parameter; repeat the flag for more")
	completeFlag(cmd, "param", completeFrom(paramNames))
	paramFile := cmd.Flags().String("param-file", "", "a PowerCenter parameter `file`; --param wins over it")
	from := cmd.Flags().String("from", "", "begin at this `task`, and leave out all that need anything before or beside it")
	date := addDateFlag(cmd, "the `day` that the run is for; it then stands for that day's scheduled time, if there is just one")
	addWaitFlag(cmd)
	return runCommand(cmd, "Started", func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		// An unset shell variable must not pass for a flag that was left out.
		for _, flag := range []string{"param-file", "from"} {
			if given := cmd.Flags().Lookup(flag); given.Changed && given.Value.String() == "" {
				return nil, usagef("--%s is empty", flag)
			}
		}
		values, err := withParamFile(cmd, api, *paramFile, args[0], params)
		if err != nil {
			return nil, err
		}
		run, err := api.Start(ctx, args[0], &client.StartOptions{Params: values, From: *from, Date: *date})
		if err == nil && *from != "" {
			announceTasks(newPrinter(cmd), run)
		}
		return run, err
	})
}

// announceTasks says which tasks a run that is not a whole one has before it.
func announceTasks(out *printer, run *client.Run) {
	if out.json {
		return
	}
	var kept, leftOut, due []string
	for _, task := range run.Tasks {
		switch {
		case task.State == client.TaskSucceeded && lastAttempt(task).StartedAt.Before(run.CreatedAt):
			kept = append(kept, task.Name)
		case task.LeftOut:
			leftOut = append(leftOut, task.Name)
		default:
			due = append(due, task.Name)
		}
	}
	say := func(format string, names []string) {
		if len(names) > 0 {
			out.notes.linef(format, counted(len(names), "task"), someOf(names))
		}
	}
	say("Keeps %s that succeeded: %s", kept)
	say("Leaves out %s: %s", leftOut)
	say("Has %s to run: %s", due)
}

func newCancelCommand() *cobra.Command {
	return onManyRuns(runCommand(&cobra.Command{
		Use:               "cancel RUN",
		Short:             "Let a run's running tasks finish, and start no more",
		Example:           "  reprise cancel 42\n  reprise cancel --folder sales --dry-run",
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn(liveStates...)),
	}, "Asked to cancel", onRun((*client.Client).Cancel)), client.ActionCancel, nil)
}

func newAbortCommand() *cobra.Command {
	return onManyRuns(runCommand(&cobra.Command{
		Use:               "abort RUN",
		Short:             "Stop a run and kill its running tasks",
		Example:           "  reprise abort 42\n  reprise abort --folder sales --dry-run",
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn(liveStates...)),
	}, "Asked to abort", onRun((*client.Client).Abort)), client.ActionAbort, nil)
}

func newRecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover RUN",
		Short: "Continue a run from where it stopped",
		Long: `Continue a suspended or recoverable run from where it stopped.

What succeeded stays. The run keeps the definition that it began with: after mending the
workflow file, use restart.`,
		Example:           "  reprise recover 42 --wait\n  reprise recover --folder sales --since 12h",
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn(client.RunSuspending, client.RunSuspended, client.RunAborted, client.RunCanceled)),
	}
	addWaitFlag(cmd)
	runCommand(cmd, "Recovered", func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		run, err := api.Recover(ctx, client.RunID(args[0]))
		if err == nil {
			noteOutdated(newPrinter(cmd), run)
		}
		return run, err
	})
	return onManyRuns(cmd, client.ActionRecover, nil)
}

func noteOutdated(out *printer, run *client.Run) {
	if !out.json && run.Outdated != "" {
		out.notes.linef("%s, and this run keeps what it began with; only restart takes the change.", run.Outdated)
	}
}

func newRestartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart RUN",
		Short: "Make a new run from an old one, on the current definition",
		Long: `Make a new run from an ended or suspended one, on the current definition.

It keeps the scheduled time, the parameters and, by default, the tasks that succeeded.

With filters it restarts every run that matches and, unless --state says otherwise, did not
succeed. The new runs wait their turn, oldest first.`,
		Example: `  reprise restart 42 --wait
  reprise restart 42 --from transform    # that task, all after it, and any that did not succeed
  reprise restart 42 --cold              # everything
  reprise restart --workflow load --since 7d --dry-run`,
		Args:              positional("RUN"),
		ValidArgsFunction: completeArgs(runsIn(append(slices.Clone(endedStates), client.RunSuspended)...)),
	}
	var options client.RestartOptions
	cmd.Flags().StringVar(&options.From, "from", "", "also run this `task` and all after it, even if they succeeded")
	cmd.Flags().BoolVar(&options.Cold, "cold", false, "run every task")
	completeFlag(cmd, "from", completeFrom(taskNames))
	addWaitFlag(cmd)
	runCommand(cmd, "Restarted as", func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		if options.Cold && options.From != "" {
			return nil, usagef("give --from or --cold, not both")
		}
		run, err := api.Restart(ctx, client.RunID(args[0]), &options)
		if err == nil && !options.Cold {
			announceTasks(newPrinter(cmd), run)
		}
		return run, err
	})
	return onManyRuns(cmd, client.ActionRestart, &options)
}

func newApproveCommand() *cobra.Command {
	return answerCommand(&cobra.Command{
		Use:     "approve RUN TASK",
		Short:   "Let a human task succeed",
		Example: "  reprise approve 42 review\n  reprise approve 42 review --comment \"totals match\" --input discount=10",
	}, "Approved a task in", (*client.Client).Approve)
}

func newRejectCommand() *cobra.Command {
	return answerCommand(&cobra.Command{
		Use:     "reject RUN TASK",
		Short:   "Make a human task fail",
		Example: "  reprise reject 42 review --comment \"totals are off\"",
	}, "Rejected a task in", (*client.Client).Reject)
}

type answerMethod func(*client.Client, context.Context, client.RunID, string, *client.AnswerOptions) (*client.Run, error)

func answerCommand(cmd *cobra.Command, done string, answer answerMethod) *cobra.Command {
	cmd.Args = positional("RUN", "TASK")
	cmd.ValidArgsFunction = completeArgs(runsIn(liveStates...), tasksWhere(awaitsPerson))
	inputs := keyValues{}
	comment := cmd.Flags().StringP("comment", "m", "", "`text` that is kept with the decision")
	cmd.Flags().Var(inputs, "input", "a value that the task asks for; repeat the flag for more")
	addWaitFlag(cmd)
	return runCommand(cmd, done, func(ctx context.Context, api *client.Client, args []string) (*client.Run, error) {
		return answer(api, ctx, client.RunID(args[0]), args[1], &client.AnswerOptions{Comment: *comment, Inputs: client.Values(inputs)})
	})
}

func awaitsPerson(task client.Task) bool { return slices.Contains(task.Actions, client.ActionApprove) }
