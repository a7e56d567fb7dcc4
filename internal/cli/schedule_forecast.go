package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newForecastCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forecast",
		Short: "Show when the coming runs will start and end, and whether deadlines will be met",
		Long: `Show when the coming runs will start and end, and whether deadlines will be met.

It covers whatever is alive or due within 24 hours, or else what is left of one date. The
times follow from the schedules, recent durations, waits, triggers and pools.`,
		Example: `  reprise forecast
  reprise forecast --date 2027-03-04 --folder finance`,
		Args: positional(),
	}
	var options client.ForecastOptions
	date := addDateFlag(cmd, "the `day` whose runs to show")
	cmd.Flags().StringVar(&options.Folder, "folder", "", "show only this `folder`")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		options.Date = spellOut(*date, time.Now())
		forecast, err := api.Forecast(ctx, &options)
		if err != nil {
			return err
		}
		return out.result(forecast, func() { printForecast(out, forecast) })
	})
}

func printForecast(out *printer, forecast *client.Forecast) {
	if len(forecast.Runs) == 0 {
		out.linef("No run is expected.")
	} else {
		out.table(forecastTable("", forecast.Runs, "WORKFLOW", "DATE", "RUN", "START", "END", "NOTE"))
	}
	for _, d := range forecast.Deadlines {
		expected := "it is not expected without an operator"
		switch spare := d.At.Sub(d.Expected); {
		case d.Expected.IsZero():
		case d.Outlook == client.OutlookOnTime:
			expected = "with " + roughly(max(spare, 0)) + " to spare"
		default:
			expected = roughly(-spare) + " late"
		}
		if d.NoHistory {
			expected += ", not counting work that has no history"
		}
		out.line()
		out.line(cell{shortName(d.Workflow), bold}, plain(" for "+d.Date+", "+d.Key+" "+localTime(d.At)+": "),
			cell{strings.ReplaceAll(string(d.Outlook), "_", " "), bold}, plain(", "+expected))
		out.table(forecastTable("  ", d.Chain))
		if d.Omitted > 0 {
			out.linef("  Not shown: %s of the chain.", counted(d.Omitted, "more run"))
		}
	}
}

func forecastTable(indent string, runs []client.ForecastRun, header ...string) *table {
	rows := newTable(header...)
	for _, r := range runs {
		note := r.Note
		if r.NoHistory {
			note = strings.TrimSuffix("no history; "+note, "; ")
		}
		rows.addText(indent+shortName(r.Workflow), r.Date, orNone(string(r.Run)), localTime(r.Start), localTime(r.End), note)
	}
	return rows
}
