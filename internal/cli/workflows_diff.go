package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

// answersWithExitAnnotation marks a command for which exit code 1 is an answer, so that every error exits with 2.
const answersWithExitAnnotation = "answers-with-exit"

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f FILE|DIR|-",
		Short: "Show what an apply would change",
		Long: `Show what an apply would change: the text, the next times before and after, and the runs
and downstream workflows that it touches.

It exits with 0 if nothing would change, with 1 if something would, and with 2 on any error.`,
		Example: "  reprise diff -f nightly.yaml\n  reprise diff -f workflows/sales/ --prune --folder sales",
	}
	input, pruning := addFileFlag(cmd), addPruneFlags(cmd)
	clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		folder, err := pruning.read()
		if err != nil {
			return err
		}
		files, err := input.read(args)
		if err != nil {
			return err
		}
		diff, err := api.Diff(ctx, files, &client.DiffOptions{Prune: folder})
		if err != nil {
			return err
		}
		printWarnings(out.notes, diff.Warnings)
		err = out.result(diff, func() {
			for i, difference := range diff.Changes {
				if i > 0 {
					out.line()
				}
				printDifference(out, difference)
			}
		})
		if err != nil {
			return err
		}
		if len(diff.Changes) > 0 {
			return exitWith(exitFailure)
		}
		out.notes.linef("Nothing would change.")
		return nil
	})
	cmd.Annotations[answersWithExitAnnotation] = "true"
	return cmd
}

var diffStyles = map[byte]style{'+': green, '-': red, '@': cyan}

func printDifference(out *printer, d client.Difference) {
	out.line(cell{d.Kind + " " + d.Name + ": ", bold}, stateCell(d.Result))
	for line := range strings.Lines(d.Text) {
		out.line(cell{strings.TrimSuffix(line, "\n"), diffStyles[line[0]]})
	}
	fields := newTable()
	fields.field("Because", d.Note)
	if !slices.EqualFunc(d.NextBefore, d.NextAfter, time.Time.Equal) {
		fields.field("Next before", orNone(timeLines(d.NextBefore)))
		fields.field("Next after", orNone(timeLines(d.NextAfter)))
	} else if len(d.NextAfter) > 0 {
		fields.field("Next", localTime(d.NextAfter[0])+", as before")
	}
	fate := "; they go on as they started"
	if d.Result == client.Deleted {
		fate = "; they are canceled"
	}
	fields.field("Live runs", runsAnd(d.LiveRuns, fate))
	fields.field("Recoverable runs", runsAnd(d.UnknownRuns, "; they turn unknown"))
	fields.field("Downstream", strings.Join(d.Downstream, ", "))
	out.table(fields)
}

func timeLines(times []time.Time) string {
	lines := make([]string, len(times))
	for i, t := range times {
		lines[i] = localTime(t)
	}
	return strings.Join(lines, "\n")
}

func runsAnd(runs []client.RunID, fate string) string {
	if len(runs) == 0 {
		return ""
	}
	ids := make([]string, len(runs))
	for i, id := range runs {
		ids[i] = string(id)
	}
	return strings.Join(ids, ", ") + fate
}
