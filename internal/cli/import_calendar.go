package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/holidays"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

func newImportCalendarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calendar FILE.ics",
		Short: "Turn an iCalendar file of holidays into a calendar",
		Long: `Turn an iCalendar file of holidays into a calendar.

Every whole day that an event covers becomes a day off. Read the result before you apply
it: many files also list days on which people work.`,
		Example: `  reprise import calendar england-and-wales.ics --name bank > bank.yaml
  reprise import calendar holidays.ics --except "mother's day" --through 2030-12-31`,
		Args: positional("FILE"),
	}
	options, flags := holidays.Options{Today: time.Now()}, cmd.Flags()
	name := flags.String("name", "", "the calendar's `name` (default: the file's)")
	weekend := flags.StringSlice("weekend", nil, "the `weekdays` that are days off, or none (default: sat,sun)")
	from := flags.String("from", "", "the first `day` to list (default: any; for repeating events, ten years back)")
	through := flags.String("through", "", "the last `day` to list (default: any; for repeating events, ten years on)")
	timezone := flags.String("timezone", "", "the IANA `zone` of events whose times are in UTC (default: the file's)")
	flags.StringArrayVar(&options.Only, "only", nil, "take only the events that mention this `text`; may be repeated")
	flags.StringArrayVar(&options.Except, "except", nil, "leave out the events that mention this `text`; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options.From, err = dayFlag("from", *from)
		if err != nil {
			return err
		}
		options.Through, err = dayFlag("through", *through)
		if err != nil {
			return err
		}
		if *timezone != "" {
			options.Zone, err = calendar.Zone(*timezone)
			if err != nil {
				return usagef("--timezone: %w", err)
			}
		}
		file, err := readFile(cmd.Context(), args[0], cmd.InOrStdin(), limits.HolidayFileBytes+1)
		if err != nil {
			return err
		}
		out := newPrinter(cmd)
		result, err := holidays.Import(file.Data, options)
		if result != nil {
			for _, note := range result.Report.Notes {
				out.notes.linef("%s", note)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		result.Calendar.Name, result.Calendar.Weekend = cmp.Or(*name, calendarNameFor(args[0])), *weekend
		return printHolidays(out, result)
	}
	return cmd
}

func dayFlag(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	day, err := calendar.ParseMoment(text, time.UTC)
	if err != nil {
		return day, usagef("--%s: %w", name, err)
	}
	return day.Truncate(24 * time.Hour), nil
}

func calendarNameFor(path string) string {
	if name := importer.Name(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))); path != "-" && calendar.IsCalendarName(name) {
		return name
	}
	return "holidays"
}

// printHolidays puts each date on a line of its own, with its events in a comment.
func printHolidays(out *printer, result *holidays.Result) error {
	imported, heading := &result.Calendar, result.Calendar
	heading.Dates = nil
	if err := (&workflow.Bundle{Calendars: []*workflow.Calendar{imported}}).Validate(); err != nil {
		return err
	}
	text, err := (&workflow.Bundle{Calendars: []*workflow.Calendar{&heading}}).YAML()
	if err != nil {
		return err
	}
	document := struct {
		Kind string `json:"kind"`
		*workflow.Calendar
	}{"calendar", imported}
	err = out.result([]any{document}, func() {
		for line := range strings.Lines(strings.TrimSuffix(string(text), " []\n")) {
			out.linef("%s", strings.TrimSuffix(line, "\n"))
		}
		for i, date := range imported.Dates {
			out.linef("  - %s", strings.TrimSuffix(date+"  # "+result.Titles[i], "  # "))
		}
	})
	out.notes.linef("Imported %s, known through %s.", counted(len(imported.Dates), "date"), imported.Through)
	return err
}
