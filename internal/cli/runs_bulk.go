package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
)

const (
	progressPeriod = time.Second
	// bulkRowsShown bounds the rows of each outcome, but for refusals and in a dry run.
	bulkRowsShown = 100
)

// inBulk lets a command take filters in place of its one argument. addFilters declares them, and returns what acts on their matches.
func inBulk(cmd *cobra.Command, subject string, addFilters func() bulkAction) *cobra.Command {
	own := flagNames(cmd)
	act := addFilters()
	filters := slices.DeleteFunc(flagNames(cmd), func(name string) bool { return slices.Contains(own, name) })
	dryRun := cmd.Flags().Bool("dry-run", false, "with filters: change nothing, and list what would happen")
	verb, argument, _ := strings.Cut(cmd.Use, " ")
	cmd.Use += " | FILTERS"
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		filtered := false
		for _, name := range filters {
			flag := cmd.Flags().Lookup(name)
			// An unset shell variable must not widen the action to everything.
			if text := flag.Value.String(); flag.Changed && name != "param" && strings.Trim(text, `[]", `) == "" {
				return usagef("--%s is empty", name)
			}
			filtered = filtered || flag.Changed && (flag.Value.Type() != "bool" || flag.Value.String() == "true")
		}
		switch {
		case filtered && len(args) > 0:
			return usagef("give %s or filters, not both", argument)
		case filtered:
			return nil
		case *dryRun:
			return usagef("--dry-run goes with filters, such as --folder")
		}
		return positional(argument)(cmd, args)
	}
	alone := cmd.RunE
	many := clientCommand(&cobra.Command{}, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		began, shownAt := time.Now(), time.Now()
		result, err := act(ctx, api, &client.BulkOptions{DryRun: *dryRun, Progress: func(tried, all int) {
			if !out.json && tried < all && time.Since(shownAt) >= progressPeriod {
				shownAt = time.Now()
				out.notes.linef("%s: %d of %d", verb, tried, all)
			}
		}})
		if err != nil && (result == nil || len(result.Items) == 0) {
			return err
		}
		if failure := out.result(result, func() { printBulk(out, result, subject) }); failure != nil {
			return failure
		}
		if err != nil {
			out.notes.linef("It stopped before the end. The same command does the rest%s.", untilAdvice(verb, began))
			return err
		}
		if wait, _ := cmd.Flags().GetBool("wait"); wait && !*dryRun { // false where there is no such flag
			err = waitForAll(ctx, api, out, result)
		}
		if err == nil && result.Count(client.BulkRefused) > 0 {
			return exitWith(exitFailure)
		}
		return err
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return alone(cmd, args)
		}
		return many(cmd, args)
	}
	return cmd
}

type bulkAction func(context.Context, *client.Client, *client.BulkOptions) (*client.BulkResult, error)

func flagNames(cmd *cobra.Command) (names []string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

func untilAdvice(verb string, began time.Time) string {
	if verb != string(client.ActionRestart) {
		return ""
	}
	return "; with --until " + began.Format("2006-01-02T15:04:05.000Z07:00") + " it leaves alone the runs that this one made"
}

// onManyRuns adds the filters of runs to a command that acts on one. Restart may be nil.
func onManyRuns(cmd *cobra.Command, action client.Action, restart *client.RestartOptions) *cobra.Command {
	return inBulk(cmd, "run", func() bulkAction {
		name := cmd.Flags().String("workflow", "", "only runs of this `workflow`")
		completeFlag(cmd, "workflow", completeFrom(workflowNames))
		filter := addRunFilter(cmd)
		return func(ctx context.Context, api *client.Client, options *client.BulkOptions) (*client.BulkResult, error) {
			picked, err := filter.options(*name)
			if err != nil {
				return nil, err
			}
			if restart != nil {
				options.Restart = *restart
			}
			if options.Restart.Cold && options.Restart.From != "" {
				return nil, usagef("give --from or --cold, not both")
			}
			return api.ActOnRuns(ctx, action, picked, options)
		}
	})
}

type schedulesMethod func(*client.Client, context.Context, client.ScheduleFilter, *client.BulkOptions) (*client.BulkResult, error)

// onManySchedules adds filters to a command that acts on one schedule.
func onManySchedules(cmd *cobra.Command, method schedulesMethod) *cobra.Command {
	return inBulk(cmd, "workflow", func() bulkAction {
		folder := addFolderFlag(cmd, "every workflow of this `folder`")
		tags := cmd.Flags().StringSlice("tag", nil, "every workflow that has all these `tags`")
		return func(ctx context.Context, api *client.Client, options *client.BulkOptions) (*client.BulkResult, error) {
			result, err := method(api, ctx, client.ScheduleFilter{Folder: *folder, Tags: *tags}, options)
			if err == nil && len(result.Items) == 0 { // a misspelt folder must not pass for one that is now paused
				return nil, errors.New("no workflow matches; 'reprise list' shows them all")
			}
			return result, err
		}
	})
}

func printBulk(out *printer, result *client.BulkResult, subject string) {
	if len(result.Items) == 0 {
		out.linef("No %s matches.", subject)
		return
	}
	rows, shown, done := newTable("RUN", "WORKFLOW", "OUTCOME", "NOTE"), map[client.BulkOutcome]int{}, "done"
	if result.Items[0].Run == "" {
		rows = newTable("WORKFLOW", "OUTCOME", "NOTE")
	}
	if result.DryRun {
		done = "would be done"
	}
	for _, item := range result.Items {
		if shown[item.Outcome] == bulkRowsShown && item.Outcome != client.BulkRefused && (!result.DryRun || item.Outcome != client.BulkDone) {
			continue
		}
		shown[item.Outcome]++
		row := []string{string(item.Run), item.Workflow, strings.Replace(string(item.Outcome), string(client.BulkDone), done, 1), item.Cause}
		if item.RestartedAs != "" {
			row[3] = "as run " + string(item.RestartedAs)
		}
		if item.Run == "" {
			row = row[1:]
		}
		rows.addText(row...)
	}
	out.table(rows)
	if more := len(result.Items) - shown[client.BulkDone] - shown[client.BulkNeedless] - shown[client.BulkRefused]; more > 0 {
		out.linef("And %d more, none of them refused; -o json lists all.", more)
	}
	out.linef("Of %s: %d %s, %d needless, %d refused.", counted(len(result.Items), subject),
		result.Count(client.BulkDone), done, result.Count(client.BulkNeedless), result.Count(client.BulkRefused))
}

// waitForAll waits for the runs that an action set going, and names those that do not succeed.
func waitForAll(ctx context.Context, api *client.Client, out *printer, result *client.BulkResult) error {
	all, ended, succeeded, shownAt := result.Count(client.BulkDone), 0, 0, time.Now()
	for _, item := range result.Items {
		if item.Outcome != client.BulkDone {
			continue
		}
		id := item.Run
		if item.RestartedAs != "" {
			id = item.RestartedAs
		}
		run, err := api.WaitRun(ctx, id, nil)
		if err != nil {
			return err
		}
		if ended++; run.State == client.RunSucceeded {
			succeeded++
		} else {
			out.notes.linef("Run %s of %s is %s: %s", run.ID, run.Workflow, run.State, brief(run.Cause))
		}
		if run.State == client.RunSuspended { // it keeps its turn, so those behind it may never begin
			out.notes.linef("The wait ends here, with %d to go.", all-ended)
			return exitWith(exitFailure)
		}
		if !out.json && (ended == all || time.Since(shownAt) >= progressPeriod) {
			shownAt = time.Now()
			out.notes.linef("%d of %d have ended, and %d succeeded.", ended, all, succeeded)
		}
	}
	if succeeded < all {
		return exitWith(exitFailure)
	}
	return nil
}
