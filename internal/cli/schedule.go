package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

var scheduleStates = []string{
	string(client.ScheduleActive), string(client.SchedulePaused), string(client.ScheduleHeld),
	string(client.ScheduleFinished), string(client.ScheduleOnDemand),
}

func newPauseCommand() *cobra.Command {
	return onManySchedules(scheduleCommand(&cobra.Command{
		Use:     "pause NAME",
		Short:   "Stop a schedule from firing; it keeps its count",
		Example: "  reprise pause sales/nightly-load\n  reprise pause --folder sales --tag nightly",
	}, (*client.Client).Pause), (*client.Client).PauseAll)
}

func newResumeCommand() *cobra.Command {
	return onManySchedules(scheduleCommand(&cobra.Command{
		Use:   "resume NAME",
		Short: "End a pause or a hold",
		Long: `End a pause or a hold.

The schedule goes on from its next time, with its count. Nothing from the pause is run,
except an 'at' that fell inside it; backfill runs the rest.`,
		Example: "  reprise resume sales/nightly-load\n  reprise resume --folder sales --tag nightly",
	}, (*client.Client).Resume), (*client.Client).ResumeAll)
}

func newResetCommand() *cobra.Command {
	return scheduleCommand(&cobra.Command{
		Use:     "reset NAME",
		Short:   "Forget a schedule's count and start from its next time",
		Example: "  reprise reset five-times",
	}, (*client.Client).Reset)
}

func scheduleCommand(cmd *cobra.Command, change func(*client.Client, context.Context, string) (*client.Schedule, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = positional("NAME"), completeArgs(workflowNames)
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		schedule, err := change(api, ctx, args[0])
		if err != nil {
			return err
		}
		return out.result(schedule, func() {
			fields := newTable()
			fields.field("Workflow", schedule.Workflow)
			addScheduleFields(fields, schedule)
			out.table(fields)
		})
	})
}

func addScheduleFields(fields *table, schedule *client.Schedule) {
	fields.field("Schedule", schedule.Words)
	if schedule.State == client.ScheduleOnDemand {
		fields.field("Warning", schedule.Warning)
		return
	}
	fields.add(cell{"State", faint}, stateCell(schedule.State))
	fields.field("Reason", schedule.Reason)
	fields.field("Warning", schedule.Warning)
	if next := schedule.Next; next != nil {
		fields.field("Next", timeIn(*next, zoneNamed(schedule.Timezone))+", "+fromNow(*next))
	}
	made := strconv.FormatInt(schedule.RunsMade, 10)
	if schedule.Remaining != nil {
		made += fmt.Sprintf(", and %d to go", *schedule.Remaining)
	}
	fields.field("Runs made", made)
}

func printUnrunOccurrences(out *printer, schedule *client.Schedule) {
	zone := zoneNamed(schedule.Timezone)
	if len(schedule.Owed) > 0 {
		rows := newTable("STILL TO RUN", "COUNT", "FIRST", "LAST")
		for _, owed := range schedule.Owed {
			kind := owed.Kind
			if owed.HeldBy != "" {
				kind += ", held by run " + string(owed.HeldBy)
			}
			rows.addText(kind, strconv.FormatInt(owed.Count, 10), timeIn(owed.First, zone), timeIn(owed.Last, zone))
		}
		out.line()
		out.table(rows)
	}
	if len(schedule.Skipped) > 0 {
		const recordsShown = 10
		rows := newTable("NOT RUN", "COUNT", "FIRST", "LAST")
		for _, skip := range schedule.Skipped[max(0, len(schedule.Skipped)-recordsShown):] {
			rows.addText(skip.Reason, strconv.FormatInt(skip.Count, 10), timeIn(skip.First, zone), timeIn(skip.Last, zone))
		}
		out.line()
		out.table(rows)
	}
}

func newBackfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill NAME --from TIME --to TIME",
		Short: "Run a schedule's past occurrences",
		Long: `Run a schedule's past occurrences, oldest first.

A time is a date, a date and time, now, today or yesterday. Without an offset it is read
in the workflow's zone. Both ends are included, and a date after --to means that whole day.`,
		Example: `  reprise backfill sales/nightly-load --from 2026-03-01 --to 2026-03-07
  reprise backfill hourly --from "2026-03-01 09:00" --to now
  reprise backfill hourly --from yesterday --to yesterday --force`,
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	var span client.BackfillRequest
	cmd.Flags().StringVar(&span.From, "from", "", "the first `time`")
	cmd.Flags().StringVar(&span.To, "to", "", "the last `time`")
	cmd.Flags().BoolVar(&span.Force, "force", false, "also run occurrences that have succeeded")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if span.From == "" || span.To == "" {
			return usagef("give both --from and --to")
		}
		summary, err := api.Workflow(ctx, args[0])
		if err != nil {
			return err
		}
		now := time.Now().In(zoneNamed(summary.Timezone))
		span.From, span.To = spellOut(span.From, now), spellOut(span.To, now)
		result, err := api.Backfill(ctx, args[0], span)
		if err != nil {
			return err
		}
		return out.result(result, func() {
			out.linef("Backfilling %s of %s, from %s to %s (%s).", counted(result.Count, "occurrence"), result.Workflow, span.From, span.To, now.Location())
			if !span.Force {
				out.linef("Those that have succeeded, or are running or queued, are passed over.")
			}
			if summary.State == client.ScheduleHeld {
				out.linef("The schedule stays held until: reprise resume %s", shortName(result.Workflow))
			}
			out.linef("See them with: reprise runs %s", shortName(result.Workflow))
			noteSafeMode(ctx, api, out)
		})
	})
}

// spellOut replaces a word for a time by the time. Any other text is left for the server.
func spellOut(text string, now time.Time) string {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "now":
		return now.Format(time.RFC3339)
	case "today":
		return now.Format(time.DateOnly)
	case "yesterday":
		return time.Date(now.Year(), now.Month(), now.Day()-1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return text
}
