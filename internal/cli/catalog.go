package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func addFolderFlag(cmd *cobra.Command, usage string) *string {
	folder := cmd.Flags().String("folder", "", usage)
	completeFlag(cmd, "folder", completeFrom(folderNames))
	return folder
}

// listCommand completes a command that prints a whole list, one row for each item.
func listCommand[T any](cmd *cobra.Command, list lister[T], header []string, row func(T) []string) *cobra.Command {
	cmd.Use, cmd.Aliases, cmd.Args = "list", []string{"ls"}, positional()
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		page, err := collect(list(api, ctx, &largestPage))
		if err != nil {
			return err
		}
		return out.result(page, func() {
			rows := newTable(header...)
			for _, item := range page.Items {
				rows.addText(row(item)...)
			}
			out.table(rows)
		})
	})
}

func newCalendarCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:     "calendar",
		Short:   "List and delete calendars of holidays and working days",
		Long:    "List and delete calendars. To make one, apply a document with 'kind: calendar'.",
		Example: "  reprise calendar list",
	},
		listCommand(&cobra.Command{Short: "List calendars", Example: "  reprise calendar list"},
			(*client.Client).Calendars, []string{"CALENDAR", "DATES", "WEEKEND", "THROUGH", "ABOUT"},
			func(c client.Calendar) []string {
				return []string{c.Name, someOf(c.Dates), cmp.Or(strings.Join(c.Weekend, ", "), "sat, sun"), c.Through, brief(c.Description)}
			}),
		deleteCommand(&cobra.Command{Short: "Delete a calendar that no schedule uses", Example: "  reprise calendar delete holidays"},
			"calendar", calendarNames, (*client.Client).DeleteCalendar),
	)
}

func newPoolCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:     "pool",
		Short:   "List and delete the pools that limit tasks",
		Long:    "List and delete pools. To make one, apply a document with 'kind: pool'.",
		Example: "  reprise pool list",
	},
		listCommand(&cobra.Command{Short: "List pools and their use", Example: "  reprise pool list"},
			(*client.Client).Pools, []string{"POOL", "USED", "LIMIT", "ABOUT"},
			func(p client.Pool) []string {
				return []string{p.Name, strconv.Itoa(p.Used), strconv.Itoa(p.Limit), brief(p.Description)}
			}),
		deleteCommand(&cobra.Command{Short: "Delete a pool that no task uses", Example: "  reprise pool delete warehouse"},
			"pool", poolNames, (*client.Client).DeletePool),
	)
}

func newFolderCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:     "folder",
		Short:   "List and copy folders of workflows",
		Example: "  reprise folder copy staging production",
	},
		listCommand(&cobra.Command{Short: "List folders", Example: "  reprise folder list"},
			(*client.Client).Folders, []string{"FOLDER", "WORKFLOWS"},
			func(f client.Folder) []string { return []string{f.Name, strconv.Itoa(f.Workflows)} }),
		clientCommand(&cobra.Command{
			Use:               "copy FROM TO",
			Short:             "Copy a folder's workflows; their schedules start afresh",
			Example:           "  reprise folder copy staging production",
			Args:              positional("FROM", "TO"),
			ValidArgsFunction: completeArgs(folderNames),
		}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
			report, err := api.CopyFolder(ctx, args[0], client.CopyFolderRequest{To: args[1]})
			if err != nil {
				return err
			}
			warnOfUnknownRuns(out.notes, report.UnknownRuns)
			return out.result(report, func() { printApplyReport(out, report) })
		}),
	)
}
