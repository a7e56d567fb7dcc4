package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
)

func newNextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next NAME | --cron EXPR",
		Short: "Show when a workflow or a cron expression fires next",
		Long: `Show when a workflow or a cron expression fires next.

--cron needs no server, and uses the calendar that fires schedules. With -o json the
result is an array of RFC 3339 instants.`,
		Example: `  reprise next sales/nightly-load
  reprise next --cron "0 9 * * MON-FRI" --timezone Europe/Berlin
  reprise next --cron "0 0 L * *" --after 2027-01-01 -n 12 -o json`,
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	flags := cmd.Flags()
	cron := flags.String("cron", "", "a cron `expression`")
	timezone := flags.String("timezone", "UTC", "the IANA `zone` of --cron")
	after := flags.String("after", "now", "the `time` after which --cron is read")
	count := flags.IntP("count", "n", 5, "how many times to show")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		switch {
		case *count < 1 || *count > limits.PreviewTimes:
			return usagef("-n must be from 1 to %d", limits.PreviewTimes)
		case flags.Changed("cron") == (len(args) > 0):
			return usagef("give either NAME or --cron")
		case flags.Changed("cron"):
			return previewCron(out, *cron, *timezone, *after, *count)
		case flags.Changed("timezone") || flags.Changed("after"):
			return usagef("--timezone and --after go with --cron")
		}
		schedule, err := api.Schedule(ctx, args[0], &client.ScheduleOptions{Upcoming: *count})
		if err != nil {
			return err
		}
		words := fmt.Sprintf("%s: %s", schedule.Workflow, schedule.Words)
		if schedule.State != client.ScheduleActive && schedule.State != client.ScheduleOnDemand {
			words += "; it is " + string(schedule.State)
		}
		return printUpcoming(out, words, schedule.Upcoming, zoneNamed(schedule.Timezone))
	})
}

func previewCron(out *printer, expression, timezone, after string, count int) error {
	zone, err := calendar.Zone(timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	timetable, err := calendar.ParseCron(expression, zone)
	if err != nil {
		return fmt.Errorf("--cron: %w", err)
	}
	t, err := calendar.ParseMoment(spellOut(after, time.Now().In(zone)), zone)
	if err != nil {
		return fmt.Errorf("--after: %w", err)
	}
	var times []time.Time
	for range count {
		var found bool
		t, found = timetable.Next(t)
		if !found {
			break
		}
		times = append(times, t)
	}
	return printUpcoming(out, fmt.Sprintf("%s (%s)", calendar.DescribeCron(expression), zone), times, zone)
}

func printUpcoming(out *printer, words string, times []time.Time, zone *time.Location) error {
	return out.result(append([]time.Time{}, times...), func() {
		out.line(cell{words, bold})
		if len(times) == 0 {
			out.linef("No time is planned.")
		}
		rows := newTable()
		for _, t := range times {
			rows.addText(t.In(zone).Format("Mon 2006-01-02 15:04:05.999 MST"), fromNow(t))
		}
		out.table(rows)
	})
}
