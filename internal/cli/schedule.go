package cli

import (
	"context"
	"fmt"
	"strconv"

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
