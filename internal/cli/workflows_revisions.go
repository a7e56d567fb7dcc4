package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newRevisionsCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:               "revisions NAME",
		Short:             "List the last 50 revisions of a workflow, with who applied each and when",
		Example:           "  reprise revisions sales/nightly-load\n  reprise show sales/nightly-load --revision 3",
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		page, err := api.Revisions(ctx, args[0])
		if err != nil {
			return err
		}
		return out.result(page, func() {
			rows := newTable("REVISION", "APPLIED", "BY", "NOTE")
			for _, r := range page.Items {
				number := fmt.Sprint(r.Revision)
				if r.Current {
					number += " (current)"
				}
				rows.addText(number, localTime(r.AppliedAt), orNone(r.By), r.Note)
			}
			out.table(rows)
			if len(page.Items) > 0 && !page.Items[0].Current {
				out.notes.linef("The workflow was deleted. 'reprise rollback %s %d' brings it back.", args[0], page.Items[0].Revision)
			}
		})
	})
}

func parseRevision(text string) (uint32, error) {
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil || number == 0 {
		return 0, usagef("%q is not a revision: give a number that 'reprise revisions' lists", text)
	}
	return uint32(number), nil
}

func showRevision(ctx context.Context, api *client.Client, out *printer, name, revision string) error {
	number, err := parseRevision(revision)
	if err != nil {
		return err
	}
	if out.json {
		definition, err := api.RevisionDefinition(ctx, name, number)
		if err != nil {
			return err
		}
		return out.result(definition, nil)
	}
	file, err := api.RevisionYAML(ctx, name, number)
	if err != nil {
		return err
	}
	_, err = out.w.Write(file)
	return err
}

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback NAME REVISION",
		Short: "Apply an earlier revision of a workflow again",
		Long: `Apply an earlier revision of a workflow again.

It becomes a new revision, exactly as if its file had been applied. Live runs go on with
the revision that they started with.`,
		Example:           "  reprise rollback sales/nightly-load 3",
		Args:              positional("NAME", "REVISION"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would change, and change nothing")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		number, err := parseRevision(args[1])
		if err != nil {
			return err
		}
		return applyAfterWarning(out, *dryRun, func(dryRun bool) (*client.ApplyReport, error) {
			return api.Rollback(ctx, args[0], number, &client.PutOptions{DryRun: dryRun})
		})
	})
}
