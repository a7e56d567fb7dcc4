package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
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
  reprise runs --recoverable
  reprise runs --folder sales --date 2027-03-01
  reprise runs --since 7d --param region=eu -o csv > runs.csv`,
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	filter := addRunFilter(cmd)
	asCSV := addCSVFormat(cmd)
	limit := cmd.Flags().IntP("limit", "n", limits.DefaultPageItems, "the most runs to list, or 0 for all, which is the default of -o csv")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if *limit < 0 {
			return usagef("--limit cannot be negative")
		}
		options, err := filter.options(optional(args, 0))
		if err != nil {
			return err
		}
		options.WithoutTasks = !out.json
		if *asCSV {
			if !cmd.Flags().Changed("limit") {
				*limit = 0
			}
			return exportRuns(ctx, api, out, options, *limit)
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

// runFilter is the flags that pick runs.
type runFilter struct {
	client.RunsOptions
	states       []string
	since, until string
}

func addRunFilter(cmd *cobra.Command) *runFilter {
	filter, f := &runFilter{}, cmd.Flags()
	f.StringSliceVar(&filter.states, "state", nil, "only runs in these `states`")
	f.BoolVar(&filter.Recoverable, "recoverable", false, "only runs that recover would continue")
	f.StringVar(&filter.since, "since", "", "only runs made at or after this local `time`, or within a duration such as 7d")
	f.StringVar(&filter.until, "until", "", "only runs made at or before this `time`; a date counts whole")
	f.StringVar(&filter.Date, "date", "", "only runs that are for this `day`")
	f.StringVar(&filter.Folder, "folder", "", "only runs in this `folder`")
	f.StringSliceVar(&filter.Tags, "tag", nil, "only runs that have all these `tags`")
	f.Var(&pairsFlag{pairs: &filter.Params}, "param", "only runs with this value, as `name=value`; repeatable")
	f.StringSliceVar(&filter.Triggers, "trigger", nil, "only runs with one of these `triggers`, such as schedule or manual")
	var states, triggers []string
	for _, state := range slices.Concat(liveStates, endedStates) {
		states = append(states, string(state))
	}
	for trigger := range model.Triggers {
		triggers = append(triggers, trigger.String())
	}
	completeFlag(cmd, "state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "trigger", cobra.FixedCompletions(triggers, cobra.ShellCompDirectiveNoFileComp))
	return filter
}

func (f *runFilter) options(workflow string) (client.RunsOptions, error) {
	options := f.RunsOptions
	var times history.Filter
	if err := times.SetTimes(f.since, f.until, spellOut(f.Date, time.Now()), time.Now()); err != nil {
		return options, usagef("--%v", err)
	}
	options.Workflow, options.Date = workflow, times.Date
	if times.Since != 0 {
		options.Since = times.Since.Std()
	}
	if times.Until != 0 {
		options.Until = times.Until.Std()
	}
	for _, state := range f.states {
		options.States = append(options.States, client.RunState(state))
	}
	return options, nil
}

// newestRuns joins pages until it has limit runs, or all of them if limit is zero.
func newestRuns(ctx context.Context, api *client.Client, options client.RunsOptions, limit int) (*client.Page[client.Run], error) {
	runs := &client.Page[client.Run]{Items: []client.Run{}}
	for {
		options.Limit = limits.PageItems
		if limit > 0 {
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
	rows := newTable("RUN", "WORKFLOW", "STATE", "TRIGGER", "DATE", "SCHEDULED", "TIME", "TASKS", "CAUSE")
	for _, run := range page.Items {
		rows.add(plain(string(run.ID)), plain(run.Workflow), stateCell(run.State), plain(run.Trigger), plain(run.Date), plain(localTime(run.ScheduledAt)),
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
