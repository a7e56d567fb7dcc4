package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newRerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerun NAME --date DAY",
		Short: "Do a day again, and with --downstream all that depends on it",
		Long: `Do a day again, on the current definition, with the parameters and the persistent variables that it had.
With --downstream, whatever waits for the workflow or is triggered by it follows: each once,
and each after its own upstreams. After a failure the rest waits until that is mended.`,
		Example: `  reprise rerun night/stock --date 2027-03-01 --downstream --dry-run
  reprise rerun night/stock --date yesterday --downstream --wait`,
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	var request client.RerunRequest
	date := addDateFlag(cmd, "the `day` to do again")
	cmd.Flags().BoolVar(&request.Downstream, "downstream", false, "also rerun what waits for it or is triggered by it")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "list what would run, and change nothing")
	wait := cmd.Flags().BoolP("wait", "w", false, "wait for the runs, and exit with 1 unless all succeeded")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if request.Date = *date; request.Date == "" {
			return usagef("give --date")
		}
		result, err := api.Rerun(ctx, args[0], request)
		if err != nil {
			return err
		}
		err = out.result(result, func() {
			printRerun(out, result)
			noteSafeMode(ctx, api, out)
		})
		if err != nil || !*wait {
			return err
		}
		return waitForRerun(ctx, api, out.notes, result.Steps)
	})
}

func printRerun(out *printer, result *client.RerunResult) {
	if result.DryRun {
		out.linef("Would rerun:")
	} else {
		out.linef("Rerunning:")
	}
	rows := newTable("WORKFLOW", "DATE", "RUNS", "AFTER")
	for _, step := range result.Steps {
		var after, kept []string
		for _, before := range step.After {
			if before.Date != step.Date {
				before.Workflow += "@" + before.Date
			}
			after = append(after, before.Workflow)
		}
		for _, id := range step.Keeps {
			kept = append(kept, string(id))
		}
		runs := counted(step.Runs, "new run")
		switch {
		case step.Runs > 0 && len(kept) > 0:
			runs += ", and run " + someOf(kept) + " goes on"
		case len(kept) > 0:
			runs = "run " + someOf(kept) + " goes on"
		case step.Runs == 0:
			runs = "by its trigger"
		}
		rows.addText(step.Workflow, step.Date, runs, someOf(after))
	}
	out.table(rows)
	for _, step := range result.Steps {
		if step.Note != "" {
			out.linef("%s, %s: %s.", step.Workflow, step.Date, step.Note)
		}
	}
}

// waitForRerun waits for every step that can go on, and tells each cause of the others once.
func waitForRerun(ctx context.Context, api *client.Client, notes *printer, steps []client.RerunStep) (err error) {
	told := map[client.DateOutcome]bool{}
	for _, step := range steps {
		explanation, waitErr := api.WaitDate(ctx, step.Workflow, step.Date)
		if waitErr != nil {
			notes.linef("The rerun goes on. See it with: reprise why %s --date %s", shortName(step.Workflow), step.Date)
			return waitErr
		}
		switch cause := explanation.Cause(); {
		case told[cause]:
			notes.linef("%s waits for that.", step.Workflow)
		case cause.Outcome == client.DateSucceeded, cause.Outcome == client.DateUpcoming:
			notes.linef("%s", explanation.Sentence)
		default:
			told[cause], err = true, exitWith(exitFailure)
			printExplanation(notes, explanation)
		}
	}
	return err
}
