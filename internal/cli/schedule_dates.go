package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

// dateFlag refuses empty text, so that an unset shell variable cannot pass for today.
type dateFlag string

func (d *dateFlag) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty; give a day, as in 2027-03-01")
	}
	*d = dateFlag(text)
	return nil
}

func (d *dateFlag) String() string { return string(*d) }
func (*dateFlag) Type() string     { return "day" }

func addDateFlag(cmd *cobra.Command, usage string) *string {
	date := new(string)
	cmd.Flags().Var((*dateFlag)(date), "date", usage)
	completeFlag(cmd, "date", cobra.FixedCompletions([]string{"today", "yesterday"}, cobra.ShellCompDirectiveNoFileComp))
	return date
}

func newDatesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "dates NAME",
		Short:             "List a workflow's dates with their outcomes, newest first",
		Example:           "  reprise dates sales/nightly-load\n  reprise dates sales/nightly-load --from 2027-03-01 --to 2027-03-31",
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	var options client.DatesOptions
	cmd.Flags().StringVar(&options.From, "from", "", "the first `day`")
	cmd.Flags().StringVar(&options.To, "to", "", "the last `day`")
	cmd.Flags().IntVarP(&options.Limit, "limit", "n", limits.DateMemoryDays, "the most dates to list, up to 1000")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		page, err := api.Dates(ctx, args[0], &options)
		if err != nil {
			return err
		}
		return out.result(page, func() {
			if len(page.Items) == 0 {
				out.notes.linef("No dates.")
				return
			}
			rows := newTable("DATE", "OUTCOME", "NOTE")
			for _, date := range page.Items {
				if date.Outcome == client.DateSucceeded {
					date.Reason = ""
				}
				rows.add(plain(date.Date), stateCell(date.Outcome), plain(brief(date.Reason)))
			}
			out.table(rows)
			if len(page.Items) == options.Limit {
				out.notes.linef("These are the newest %d; --to lists earlier ones.", options.Limit)
			}
		})
	})
}

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Say why a workflow has not run, or not succeeded, for a date",
		Long: `Say why a workflow has not run, or not succeeded, for a date.
If it waits for another, the answer follows that one, up to the run that is really in the way.`,
		Example:           "  reprise why night/report\n  reprise why night/report --date yesterday",
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	date := addDateFlag(cmd, "the `day`; the default is that of the oldest live run, or else today")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		explanation, err := api.Why(ctx, args[0], *date)
		if err != nil {
			return err
		}
		return out.result(explanation, func() { printExplanation(out, explanation) })
	})
}

func printExplanation(out *printer, explanation *client.Explanation) {
	out.linef("%s", explanation.Sentence)
	steps := newTable()
	steps.suggestMending(explanation)
	out.table(steps)
}

// suggestMending adds the commands that put a date right.
func (t *table) suggestMending(explanation *client.Explanation) {
	cause := explanation.Cause()
	name := shellWord(shortName(cause.Workflow))
	if cause.Run != "" {
		t.suggest("reprise status "+string(cause.Run), "the run that is in the way")
	}
	if cause.Outcome == client.DatePaused || cause.Outcome == client.DateHeld {
		t.suggest("reprise show "+name, "the state of its schedule")
	}
	if cause.Outcome == client.DateFailed || cause.Outcome == client.DateMissed || cause.Outcome == client.DateOverlap {
		t.suggest(fmt.Sprintf("reprise rerun %s --date %s --downstream", name, cause.Date), "once the cause is fixed: do the day again")
	}
	// A trigger all also waits for the times from before a workflow got its schedule.
	if len(explanation.Chain) > 1 && (cause.Outcome == client.DateNotRun || cause.Outcome == client.DateNotDue) {
		t.suggest(fmt.Sprintf("reprise rerun %s --date %s", name, cause.Date), "run it for that day")
	}
}

// printChains follows the waits of some runs for other workflows to their causes, and returns what to type about those.
func printChains(ctx context.Context, api *client.Client, out *printer, runs []*client.Run) (steps *table) {
	steps = newTable()
	asked, causes := 0, map[client.DateOutcome]bool{}
	for _, run := range runs {
		for _, task := range run.Tasks {
			if task.Awaits == "" || task.Date == "" || task.State == client.TaskSucceeded || asked == failuresShown {
				continue
			}
			asked++
			explanation, err := api.Why(ctx, task.Awaits, task.Date)
			if err != nil {
				out.notes.linef("What task %s waits for cannot be shown: %v", task.Name, err)
				continue
			}
			out.heading(fmt.Sprintf("Task %s needs %s for %s", task.Name, task.Awaits, task.Date))
			links := newTable()
			for _, link := range explanation.Chain {
				links.add(plain("  "+link.Workflow), plain(link.Date), stateCell(link.Outcome), plain(brief(link.Reason)))
			}
			out.table(links)
			if cause := explanation.Cause(); !causes[cause] {
				causes[cause] = true
				steps.suggestMending(explanation)
			}
		}
	}
	return steps
}
