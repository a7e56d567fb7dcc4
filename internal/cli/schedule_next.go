package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/catchup"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func newNextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next NAME | -f FILE | --cron EXPR",
		Short: "Show when a workflow or a cron expression fires next",
		Long: `Show when a workflow or a cron expression fires next.

-f and --cron need no server, and use the planner that fires schedules. The files must
hold one workflow and the calendars that it names. With -o json the result is an array
of RFC 3339 instants.`,
		Example: `  reprise next sales/nightly-load
  reprise next -f close.yaml -f bank.yaml -n 12
  reprise next --cron "0 9 * * MON-FRI" --timezone Europe/Berlin
  reprise next --cron "0 0 L * *" --after 2027-01-01 -n 12 -o json`,
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	flags := cmd.Flags()
	cron := flags.String("cron", "", "a cron `expression`")
	timezone := flags.String("timezone", "UTC", "the IANA `zone` of --cron")
	after := flags.String("after", "now", "the `time` after which -f or --cron is read")
	input := &fileFlag{cmd: cmd}
	input.declare()
	count := flags.IntP("count", "n", 5, "how many times to show")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		switch {
		case *count < 1 || *count > limits.PreviewTimes:
			return usagef("-n must be from 1 to %d", limits.PreviewTimes)
		case flags.Changed("file") && (flags.Changed("cron") || flags.Changed("timezone")):
			return usagef("a file has its own schedule, so -f goes with neither --cron nor --timezone")
		case flags.Changed("file"):
			return previewFiles(out, input, args, *after, *count)
		case flags.Changed("cron") == (len(args) > 0):
			return usagef("give either NAME, -f or --cron")
		case flags.Changed("cron"):
			return previewCron(out, *cron, *timezone, *after, *count)
		case flags.Changed("timezone") || flags.Changed("after"):
			return usagef("--timezone goes with --cron, and --after with --cron or -f")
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

// previewFiles shows the times that the files' workflow would have if it were applied at the time after.
func previewFiles(out *printer, input *fileFlag, args []string, after string, count int) error {
	files, err := input.read(args)
	if err != nil {
		return err
	}
	var checked validation
	bundle := checked.check(files)
	if !checked.Valid {
		return checked.Problems
	}
	if len(bundle.Workflows) != 1 {
		return fmt.Errorf("-f previews one workflow, and the files hold %d", len(bundle.Workflows))
	}
	definition := bundle.Workflows[0]
	rules := cmp.Or(definition.Schedule, &workflow.Schedule{})
	zone := zoneNamed(rules.Timezone)
	applied, err := calendar.ParseMoment(spellOut(after, time.Now().In(zone)), zone)
	if err != nil {
		return fmt.Errorf("--after: %w", err)
	}
	var used []*workflow.Calendar
	series, err := catchup.NewSeries(definition.Path(), rules, model.TimeOf(applied), func(name string) *workflow.Calendar {
		i := slices.IndexFunc(bundle.Calendars, func(c *workflow.Calendar) bool { return c.Name == name })
		if i < 0 {
			return nil
		}
		used = append(used, bundle.Calendars[i])
		return bundle.Calendars[i]
	})
	if err != nil {
		return fmt.Errorf("%s: schedule: %w in these files; add its file with another -f", definition.Path(), err)
	}
	times := series.Preview(model.TimeOf(applied), min(count, cmp.Or(rules.Times, count)))
	for _, c := range used {
		if len(times) > 0 && c.EndsBefore(times[len(times)-1]) {
			printWarnings(out.notes, []string{fmt.Sprintf("calendar %s is known only through %s, so later times allow for no holidays", c.Name, c.Through)})
		}
	}
	return printUpcoming(out, fmt.Sprintf("%s: %s", definition.Path(), rules), times, zone)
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
