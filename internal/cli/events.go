package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newRaiseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "raise EVENT",
		Short: "Wake the tasks that wait for an event",
		Long: `Wake the tasks in a folder that are waiting for an event now.

With --run it goes to that run alone, which remembers it for a wait that begins later.
With --date it goes to the waits with 'dated: true' for that day, now and for 400 days.`,
		Example: `  reprise raise file-landed --folder sales --data rows=1200
  reprise raise prices --date 2027-03-01
  reprise raise go-ahead --run 42`,
		Args: positional("EVENT"),
	}
	data := keyValues{}
	folder := addFolderFlag(cmd, "the `folder` of the waiting workflows (default \"default\")")
	run := addRunFlag(cmd, "send it to this `run` alone")
	cmd.Flags().Var(data, "data", "an output for the tasks that wake; repeat the flag for more")
	date := addDateFlag(cmd, "raise it for this `day`")
	cmd.MarkFlagsMutuallyExclusive("folder", "run")
	cmd.MarkFlagsMutuallyExclusive("date", "run")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		day := spellOut(*date, time.Now())
		result, err := api.Raise(ctx, client.RaiseRequest{Event: args[0], Date: day, Folder: *folder, Run: client.RunID(*run), Data: client.Values(data)})
		if err != nil {
			return err
		}
		return out.result(result, func() {
			out.linef("Raised %s: it woke %s.", args[0], counted(result.Woken, "task"))
			if day != "" {
				out.linef("It is kept for later waits for %s.", day)
			} else if result.Woken == 0 && *run == "" {
				out.linef("It is not kept. Check --folder, or use --run for a wait that has not begun.")
			}
		})
	})
}

func addRunFlag(cmd *cobra.Command, usage string) *string {
	run := cmd.Flags().String("run", "", usage)
	completeFlag(cmd, "run", completeFrom(runsIn(liveStates...)))
	return run
}

func newEventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "events [NAME]",
		Aliases: []string{"watch"},
		Short:   "Print changes as they happen, until Ctrl-C",
		Long: `Print changes as they happen, until Ctrl-C.

If its node goes away it goes on through another, with no event lost or repeated. With
-o json each event is one line.`,
		Example:           "  reprise events\n  reprise events sales/nightly-load\n  reprise events --run 42 -o json",
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	run := addRunFlag(cmd, "only the events of this `run`")
	after := cmd.Flags().String("after", "", "go on after the event with this `id`")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		options := client.EventsOptions{Workflow: optional(args, 0), Run: client.RunID(*run), After: *after}
		for event, err := range api.Events(ctx, &options) {
			switch {
			case ctx.Err() != nil:
				return nil
			case err != nil:
				return err
			case out.json:
				out.failure = json.NewEncoder(out.w).Encode(event)
			default:
				printEvent(out, event)
			}
			if out.failure != nil {
				break
			}
		}
		return out.failure
	})
}

func printEvent(out *printer, event client.Event) {
	if event.Kind == client.EventReset {
		out.line(cell{"Some events were missed.", yellow})
		return
	}
	subject := event.Workflow
	if event.Run != "" {
		subject += " run " + string(event.Run)
	}
	subject = strings.Join(strings.Fields(subject+" "+event.Task+" "+event.Node), " ")
	out.line(clockCell(event.Time), plain(fmt.Sprintf("%-8s  ", event.Kind)), paddedState(event.State), plain(subject))
}
