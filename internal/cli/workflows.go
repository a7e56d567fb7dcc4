package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/nearest"
	"github.com/reprise/reprise/workflow"
)

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List workflows with their schedules and last runs",
		Example: "  reprise list\n  reprise list --folder sales --state held\n  reprise list --search orders",
		Args:    positional(),
	}
	folder := addFolderFlag(cmd, "only this `folder`")
	state := cmd.Flags().String("state", "", "only schedules in this `state`: "+strings.Join(scheduleStates, ", "))
	search := cmd.Flags().String("search", "", "only workflows whose name, description, owner or a tag holds this `text`")
	completeFlag(cmd, "state", cobra.FixedCompletions(scheduleStates, cobra.ShellCompDirectiveNoFileComp))
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		page, err := collect(api.Workflows(ctx, &client.WorkflowsOptions{
			PageOptions: largestPage, Folder: *folder, State: client.ScheduleState(*state), Search: *search,
		}))
		if err != nil {
			return err
		}
		return out.result(page, func() {
			switch {
			case len(page.Items) > 0:
				printWorkflows(out, page.Items)
				noteSafeMode(ctx, api, out)
			case *folder+*state+*search != "":
				out.notes.linef("No workflow matches.")
			default:
				out.notes.linef("No workflows yet. Add one with 'reprise apply -f FILE'.")
			}
		})
	})
}

func printWorkflows(out *printer, workflows []client.WorkflowSummary) {
	rows := newTable("WORKFLOW", "STATE", "NEXT", "LAST RUN", "SCHEDULE")
	for _, w := range workflows {
		next, last := none, plain(none)
		if w.Next != nil {
			next = fromNow(*w.Next)
		}
		if len(w.Recent) > 0 {
			last = stateCell(w.Recent[0].State)
			last.text += fmt.Sprintf(" (%s)", w.Recent[0].ID)
		}
		words := w.Words
		if w.Remaining != nil {
			words += fmt.Sprintf("; %d left", *w.Remaining)
		}
		rows.add(plain(w.Path), stateCell(w.State), plain(next), last, plain(words))
	}
	out.table(rows)
}

func newShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Show a workflow: its schedule, tasks, runs and what did not run",
		Long: `Show a workflow: its schedule, tasks, runs and what did not run.

With -o json it prints the definition. With --revision it prints that revision as a file.`,
		Example:           "  reprise show sales/nightly-load\n  reprise show backup -o json\n  reprise show backup --revision 3",
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	revision := cmd.Flags().String("revision", "", "print the definition in this `revision`")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if cmd.Flags().Changed("revision") {
			return showRevision(ctx, api, out, args[0], *revision)
		}
		definition, err := api.Definition(ctx, args[0])
		if err != nil {
			return err
		}
		if out.json {
			return out.result(definition, nil)
		}
		summary, err := api.Workflow(ctx, args[0])
		if err != nil {
			return err
		}
		schedule, err := api.Schedule(ctx, args[0], nil)
		if err != nil {
			return err
		}
		fields := newTable()
		fields.field("Workflow", summary.Path)
		fields.field("About", summary.Description)
		fields.field("Owner", summary.Owner)
		fields.field("Tags", strings.Join(summary.Tags, ", "))
		fields.field("Revision", fmt.Sprintf("%d, applied %s", summary.Revision, localTime(summary.AppliedAt)))
		addScheduleFields(fields, schedule)
		fields.field("Follows", strings.Join(definition.Follows(), ", "))
		addArrivalFields(fields, definition, schedule.Watchers)
		fields.field("Saved", strings.Join(pairs(summary.Saved), "\n"))
		out.table(fields)
		printParams(out, summary.Params)
		printDefinedTasks(out, definition.Tasks)
		printRecentRuns(out, summary.Recent, zoneNamed(schedule.Timezone))
		printUnrunOccurrences(out, schedule)
		noteSafeMode(ctx, api, out)
		return out.failure
	})
}

func printParams(out *printer, params map[string]client.Param) {
	if len(params) == 0 {
		return
	}
	rows := newTable("PARAMETER", "TYPE", "DEFAULT", "ABOUT")
	for _, name := range slices.Sorted(maps.Keys(params)) {
		param := params[name]
		kind, value := string(param.Type), orNone(param.Default)
		if len(param.Choices) > 0 {
			kind = strings.Join(param.Choices, "|")
		}
		if param.Required {
			value = "(required)"
		}
		rows.addText(name, kind, brief(value), brief(param.Description))
	}
	out.line()
	out.table(rows)
}

func printDefinedTasks(out *printer, tasks []workflow.Task) {
	rows := newTable("TASK", "KIND", "NEEDS", "ABOUT")
	for i := range tasks {
		task := &tasks[i]
		kind := string(task.Kind())
		if task.ForEach != nil {
			kind += " for each " + task.ForEach.Variable()
		}
		rows.addText(task.Name, kind, someOf(task.Needs), brief(task.Description))
	}
	out.line()
	out.table(rows)
}

func printRecentRuns(out *printer, runs []client.RunOutcome, zone *time.Location) {
	if len(runs) == 0 {
		return
	}
	const runsShown = 5
	rows := newTable("RUN", "STATE", "SCHEDULED", "TIME")
	for _, run := range runs[:min(len(runs), runsShown)] {
		rows.add(plain(string(run.ID)), stateCell(run.State), plain(timeIn(run.ScheduledAt, zone)), plain(elapsed(run.StartedAt, run.EndedAt)))
	}
	out.line()
	out.table(rows)
}

func newDeleteCommand() *cobra.Command {
	return deleteCommand(&cobra.Command{
		Short:   "Delete a workflow and its schedule",
		Example: "  reprise delete sales/nightly-load",
	}, "workflow", workflowNames, (*client.Client).DeleteWorkflow)
}

// deleteCommand completes a command that deletes one thing by name. Under -o json it
// prints nothing, as the API returns nothing.
func deleteCommand(cmd *cobra.Command, kind string, names nameSource, remove func(*client.Client, context.Context, string) error) *cobra.Command {
	cmd.Use, cmd.Args, cmd.ValidArgsFunction = "delete NAME", positional("NAME"), completeArgs(names)
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if err := remove(api, ctx, args[0]); err != nil || out.json {
			return err
		}
		out.linef("Deleted %s %s.", kind, args[0])
		return out.failure
	})
}

// takesWorkflow reports whether a command's first argument names a workflow.
func takesWorkflow(cmd *cobra.Command) bool {
	words := strings.Fields(cmd.Use)
	return cmd.Parent() == cmd.Root() && len(words) > 1 && strings.Trim(words[1], "[]") == "NAME"
}

// workflowHint suggests, for the end of a message, the workflow that a misspelt name or
// one without its folder was meant to be. It looks at one page of them.
func workflowHint(ctx context.Context, api *client.Client, typed string) string {
	page, err := api.ListWorkflows(ctx, &client.WorkflowsOptions{PageOptions: largestPage})
	if err != nil {
		return ""
	}
	folder, name := workflow.SplitPath(typed)
	paths := map[string]string{}
	for _, w := range page.Items {
		if w.Folder == folder || paths[w.Name] == "" {
			paths[w.Name] = shortName(w.Path)
		}
	}
	meant := paths[nearest.Name(name, maps.Keys(paths))]
	if meant == "" || meant == shortName(typed) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", meant)
}
