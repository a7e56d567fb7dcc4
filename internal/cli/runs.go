package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

var (
	liveStates = []client.RunState{
		client.RunQueued, client.RunRunning, client.RunSuspending, client.RunSuspended,
		client.RunRecovering, client.RunCanceling, client.RunAborting,
	}
	endedStates = []client.RunState{client.RunSucceeded, client.RunFailed, client.RunAborted, client.RunCanceled, client.RunUnknown}
)

func newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs [NAME]",
		Short: "List runs, newest first",
		Example: `  reprise runs
  reprise runs sales/nightly-load -n 100
  reprise runs --state failed,suspended
  reprise runs --recoverable`,
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	states := cmd.Flags().StringSlice("state", nil, "only runs in these `states`")
	recoverable := cmd.Flags().Bool("recoverable", false, "only runs that recover would continue")
	limit := cmd.Flags().IntP("limit", "n", limits.DefaultPageItems, "the most runs to list, or 0 for all")
	var stateNames []string
	for _, state := range slices.Concat(liveStates, endedStates) {
		stateNames = append(stateNames, string(state))
	}
	completeFlag(cmd, "state", cobra.FixedCompletions(stateNames, cobra.ShellCompDirectiveNoFileComp))
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if *limit < 0 {
			return usagef("--limit cannot be negative")
		}
		options := client.RunsOptions{Workflow: optional(args, 0), Recoverable: *recoverable, WithoutTasks: !out.json}
		for _, state := range *states {
			options.States = append(options.States, client.RunState(state))
		}
		page, err := newestRuns(ctx, api, options, *limit)
		if err != nil {
			return err
		}
		if len(page.Items) == 0 && options.Workflow != "" {
			// A misspelt name must not pass for a workflow that has not run.
			if _, err := api.Workflow(ctx, options.Workflow); client.StatusOf(err) == http.StatusNotFound {
				return err
			}
		}
		return out.result(page, func() { printRuns(out, page) })
	})
}

// newestRuns joins pages until it has limit runs, or all of them if limit is zero.
func newestRuns(ctx context.Context, api *client.Client, options client.RunsOptions, limit int) (*client.Page[client.Run], error) {
	runs := &client.Page[client.Run]{Items: []client.Run{}}
	for {
		if options.Limit = limits.PageItems; limit > 0 {
			options.Limit = min(limit-len(runs.Items), limits.PageItems)
		}
		page, err := api.ListRuns(ctx, &options)
		if err != nil {
			return nil, err
		}
		runs.Items, runs.Next, options.Cursor = append(runs.Items, page.Items...), page.Next, page.Next
		if page.Next == "" || limit > 0 && len(runs.Items) >= limit {
			return runs, nil
		}
	}
}

func printRuns(out *printer, page *client.Page[client.Run]) {
	if len(page.Items) == 0 {
		out.notes.linef("No runs.")
		return
	}
	rows := newTable("RUN", "WORKFLOW", "STATE", "TRIGGER", "SCHEDULED", "TIME", "TASKS", "CAUSE")
	for _, run := range page.Items {
		rows.add(plain(string(run.ID)), plain(run.Workflow), stateCell(run.State), plain(run.Trigger), plain(localTime(run.ScheduledAt)),
			plain(elapsed(run.StartedAt, run.EndedAt)), plain(taskTally(run.TaskCounts)), plain(brief(run.Cause)))
	}
	out.table(rows)
	if page.Next != "" {
		out.notes.linef("These are the newest %d; '-n 0' lists all.", len(page.Items))
	}
}

// taskTally gives the tasks that succeeded out of all, and names those that were skipped.
func taskTally(counts map[client.TaskState]int) string {
	total := 0
	for _, n := range counts {
		total += n
	}
	tally := fmt.Sprintf("%d/%d", counts[client.TaskSucceeded], total)
	if skipped := counts[client.TaskSkipped]; skipped > 0 {
		tally += fmt.Sprintf(", %d skipped", skipped)
	}
	return tally
}
