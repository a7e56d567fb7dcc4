package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/workflow"
)

func newApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Create or change workflows, calendars, pools and folders",
		Long: `Create or change workflows, calendars, pools and folders.

All the files are stored together, or nothing is. Applying an unchanged file changes
nothing. Changed tasks make a workflow's aborted and canceled runs unknown, so that they
can be restarted but not recovered; apply names those runs before it changes anything.`,
		Example: `  reprise apply -f nightly.yaml
  reprise apply -f workflows/ --dry-run
  reprise apply -f workflows/sales/ --prune --folder sales
  reprise export | reprise apply -f - --server 127.0.0.1:7421`,
	}
	input, pruning := addFileFlag(cmd), addPruneFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would change, and change nothing")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		folder, err := pruning.read()
		if err != nil {
			return err
		}
		files, err := input.read(args)
		if err != nil {
			return err
		}
		return applyAfterWarning(out, *dryRun, func(dryRun bool) (*client.ApplyReport, error) {
			if folder != "" {
				return api.Prune(ctx, folder, files, &client.ApplyOptions{DryRun: dryRun})
			}
			return api.Apply(ctx, files, &client.ApplyOptions{DryRun: dryRun})
		})
	})
}

// pruneFlags are --prune and --folder, which go together so that neither deletes anything alone.
type pruneFlags struct {
	prune  *bool
	folder *string
}

func addPruneFlags(cmd *cobra.Command) pruneFlags {
	return pruneFlags{
		prune:  cmd.Flags().Bool("prune", false, "also delete the workflows of --folder that the files lack"),
		folder: addFolderFlag(cmd, "the `folder` to prune"),
	}
}

// read returns the folder to prune, or "".
func (f pruneFlags) read() (string, error) {
	switch {
	case *f.prune && *f.folder == "":
		return "", usagef("--prune needs --folder, which names the only folder that it deletes from")
	case !*f.prune && *f.folder != "":
		return "", usagef("--folder is only for --prune; a workflow names its folder in its file")
	}
	return *f.folder, nil
}

// applyAfterWarning makes a dry run first, so that its warnings come before the change.
func applyAfterWarning(out *printer, dryRun bool, apply func(dryRun bool) (*client.ApplyReport, error)) error {
	report, err := apply(true)
	if err != nil {
		return err
	}
	printWarnings(out.notes, report.Warnings)
	foreseen := report.UnknownRuns
	warnOfUnknownRuns(out.notes, foreseen)
	if !dryRun {
		report, err = apply(false)
		if err != nil {
			return err
		}
		// A run may have been aborted between the two requests.
		warnOfUnknownRuns(out.notes, slices.DeleteFunc(slices.Clone(report.UnknownRuns),
			func(id client.RunID) bool { return slices.Contains(foreseen, id) }))
	}
	return out.result(report, func() { printApplyReport(out, report) })
}

func printWarnings(out *printer, warnings []string) {
	for _, warning := range warnings {
		out.line(cell{"Warning: ", yellow}, plain(warning))
	}
}

func warnOfUnknownRuns(out *printer, runs []client.RunID) {
	if len(runs) == 0 {
		return
	}
	ids := make([]string, len(runs))
	for i, id := range runs {
		ids[i] = string(id)
	}
	out.line(cell{"Warning: ", yellow},
		plain("the changed tasks turn "+counted(len(runs), "recoverable run")+" unknown: "+strings.Join(ids, ", ")))
	out.linef("An unknown run cannot be recovered. 'reprise restart %s' goes on from what succeeded.", runs[0])
}

func printApplyReport(out *printer, report *client.ApplyReport) {
	changes := newTable("KIND", "NAME", "RESULT", "REVISION")
	for _, change := range report.Changes {
		revision := none
		if change.Revision > 0 {
			revision = strconv.Itoa(int(change.Revision))
		}
		changes.add(plain(change.Kind), plain(change.Name), stateCell(change.Result), plain(revision))
	}
	out.table(changes)
	if report.DryRun {
		out.linef("Dry run: nothing was changed.")
	}
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [NAME]",
		Short: "Print definitions as a file that apply accepts",
		Example: `  reprise export > all.yaml        # workflows, calendars, pools and folders
  reprise export --folder sales
  reprise export sales/nightly-load
  reprise export sales/nightly-load --expanded`,
		Args:              positional("[NAME]"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	folder := addFolderFlag(cmd, "only this `folder`: its document and its workflows")
	expanded := cmd.Flags().Bool("expanded", false, "print NAME as it runs, with its defaults and its folder's keys filled in")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		var file []byte
		var err error
		switch name := optional(args, 0); {
		case name != "" && *folder != "":
			return usagef("give NAME or --folder, not both")
		case name == "" && *expanded:
			return usagef("--expanded needs a NAME")
		case *expanded:
			file, err = api.ExpandedYAML(ctx, name)
		case name != "" && out.json:
			return printDefinition(ctx, api, out, name)
		case name != "":
			file, err = api.DefinitionYAML(ctx, name)
		default:
			file, err = api.Export(ctx, &client.ExportOptions{Folder: *folder})
		}
		if err != nil {
			return err
		}
		if !out.json {
			_, err = out.w.Write(file)
			return err
		}
		bundle := &workflow.Bundle{}
		if len(file) > 0 {
			bundle, err = workflow.Parse("export", file)
			if err != nil {
				return err
			}
		}
		if len(args) > 0 {
			return out.result(bundle.Workflows[0], nil)
		}
		return out.result(bundle, nil)
	})
}

func printDefinition(ctx context.Context, api *client.Client, out *printer, name string) error {
	definition, err := api.Definition(ctx, name)
	if err != nil {
		return err
	}
	return out.result(definition, nil)
}
