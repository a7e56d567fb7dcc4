package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/workflow"
)

func newBackfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill NAME --from TIME --to TIME",
		Short: "Run a schedule's past occurrences",
		Long: `Run a schedule's past occurrences, oldest first.
A time is a date, a date and time, now, today or yesterday. Without an offset it is read
in the workflow's zone. Both ends are included, and a date after --to means that whole day.`,
		Example: `  reprise backfill sales/nightly-load --from 2026-03-01 --to 2026-03-07 --wait
  reprise backfill hourly --from "2026-03-01 09:00" --to now --dry-run
  reprise backfill hourly --from yesterday --to yesterday --force --no-triggers
  reprise backfill hourly --cancel`,
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	var span client.BackfillRequest
	params, flags := keyValues{}, cmd.Flags()
	flags.StringVar(&span.From, "from", "", "the first `time`")
	flags.StringVar(&span.To, "to", "", "the last `time`")
	flags.BoolVar(&span.Force, "force", false, "also run occurrences that have succeeded")
	flags.VarP(params, "param", "p", "a parameter for each run; repeat the flag for more")
	completeFlag(cmd, "param", completeFrom(paramNames))
	flags.BoolVar(&span.NoTriggers, "no-triggers", false, "do not start the workflows that these runs would trigger")
	flags.BoolVar(&span.DryRun, "dry-run", false, "list what would run, and change nothing")
	wait := flags.BoolP("wait", "w", false, "wait for the runs, and exit with 1 unless all succeeded")
	cancel := flags.Bool("cancel", false, "drop what this workflow's backfills and reruns have yet to start")
	for _, other := range []string{"from", "to", "force", "param", "no-triggers", "dry-run", "wait"} {
		cmd.MarkFlagsMutuallyExclusive("cancel", other)
	}
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if *cancel {
			return cancelBackfill(ctx, api, out, args[0])
		}
		if span.From == "" || span.To == "" {
			return usagef("give both --from and --to")
		}
		if len(params) > 0 {
			span.Params = new(client.Values(params))
		}
		return backfill(ctx, api, out, args[0], span, *wait)
	})
}

func backfill(ctx context.Context, api *client.Client, out *printer, name string, span client.BackfillRequest, wait bool) error {
	summary, err := api.Workflow(ctx, name)
	if err != nil {
		return err
	}
	now := time.Now().In(zoneNamed(summary.Timezone))
	definition, err := api.Definition(ctx, name)
	if err != nil {
		return err
	}
	dayStarts := cmp.Or(definition.Schedule, &workflow.Schedule{}).DayStarts
	span.From, span.To = spellOutFrom(dayStarts, span.From, now), spellOutFrom(dayStarts, span.To, now)
	result, err := api.Backfill(ctx, name, span)
	if err != nil {
		return err
	}
	err = out.result(result, func() {
		verb := "Backfilling"
		if span.DryRun {
			verb = "Would backfill"
		}
		out.linef("%s %s of %s, from %s to %s (%s).", verb, counted(result.Count, "occurrence"), result.Workflow, span.From, span.To, now.Location())
		if !span.Force {
			out.linef("Those that have succeeded, or are running or queued, are passed over.")
		}
		if result.Times != nil {
			printTimes(out, *result.Times, result.Count, now.Location())
			return
		}
		if summary.State == client.ScheduleHeld {
			out.linef("The schedule stays held until: reprise resume %s", shortName(result.Workflow))
		}
		out.linef("See them with: reprise runs %s", shortName(result.Workflow))
		noteSafeMode(ctx, api, out)
	})
	if err != nil || !wait {
		return err
	}
	return waitForBackfill(ctx, api, out, span, result)
}

func printTimes(out *printer, times []time.Time, count int64, zone *time.Location) {
	for _, at := range times {
		out.linef("  %s", timeIn(at, zone))
	}
	if more := count - int64(len(times)); more > 0 {
		out.linef("  and %d more", more)
	}
}

// waitForBackfill fails if a run of the backfill did not succeed, or if asking again would find something to run.
// The second covers what was canceled, and runs that a short history has already dropped.
func waitForBackfill(ctx context.Context, api *client.Client, out *printer, span client.BackfillRequest, asked *client.BackfillResult) error {
	if _, err := api.WaitBackfills(ctx, asked.Workflow); err != nil {
		return err
	}
	made := client.RunsOptions{PageOptions: largestPage, Workflow: asked.Workflow, Triggers: []string{"backfill"}, Since: asked.AskedAt, WithoutTasks: true}
	var failed int64
	for run, err := range api.Runs(ctx, &made) {
		if err != nil {
			return err
		}
		if run.State == client.RunSucceeded || run.RestartedAs != "" {
			continue
		}
		if failed++; failed <= failuresShown {
			out.notes.linef("Run %s, for %s, is %s: %s", run.ID, run.Date, run.State, brief(run.Cause))
		}
	}
	span.DryRun, span.Force = true, false
	left, err := api.Backfill(ctx, asked.Workflow, span)
	if err != nil {
		return err
	}
	if left.Count > 0 && len(*left.Times) > 0 && (*left.Times)[0].After(asked.AskedAt) {
		left.Count = 0 // the range reaches into times that have come since
	}
	if unfinished := max(failed, left.Count); unfinished > 0 {
		out.notes.linef("The backfill has left %s without a success.", counted(unfinished, "occurrence"))
		return exitWith(exitFailure)
	}
	out.notes.linef("The backfill has succeeded.")
	return nil
}

func cancelBackfill(ctx context.Context, api *client.Client, out *printer, name string) error {
	result, err := api.CancelBackfill(ctx, name)
	if err != nil {
		return err
	}
	return out.result(result, func() {
		out.linef("Dropped %s of %s that had yet to start. Those under way go on.", counted(result.Count, "run"), result.Workflow)
	})
}

// spellOut replaces a word for a time by the time. Any other text is left for the server.
func spellOut(text string, now time.Time) string { return spellOutFrom("", text, now) }

// spellOutFrom is spellOut for days that begin at a schedule's day_starts.
func spellOutFrom(dayStarts, text string, now time.Time) string {
	days, _ := calendar.NewDays(now.Location(), dayStarts) // an apply has checked it
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "now":
		return now.Format(time.RFC3339)
	case "today":
		return days.Of(now).String()
	case "yesterday":
		return (days.Of(now) - 1).String()
	}
	return text
}
