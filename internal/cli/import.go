package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/workflow"
)

func newImportCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:   "import",
		Short: "Turn crontabs, PowerCenter exports and holiday files into workflow files",
		Long: `Turn crontabs, PowerCenter exports and holiday files into workflow files, with no server.

The workflows go to standard output, and a report of what was dropped or changed to
standard error. Schedules are paused unless --active is given.`,
		Example: "  reprise import powercenter export.xml > workflows.yaml\n  crontab -l | reprise import crontab - > jobs.yaml",
	},
		newImportCalendarCommand(),
		newImportCrontabCommand(),
		newImportPowerCenterCommand(),
	)
}

// importFunc reads the files that args name.
type importFunc func(cmd *cobra.Command, args []string, options importer.Options) (*importer.Result, error)

// importCommand gives cmd the flags and the output that all importers share.
func importCommand(cmd *cobra.Command, read importFunc) *cobra.Command {
	var options importer.Options
	flags := cmd.Flags()
	timezone := flags.String("timezone", "", "the IANA `zone` in which the source's times are meant (default: this host's)")
	flags.StringVar(&options.Folder, "folder", "", "put every workflow in this `folder`")
	flags.BoolVar(&options.Active, "active", false, "do not pause the schedules")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *timezone != "" {
			options.Zone, err = calendar.Zone(*timezone)
			if err != nil {
				return usagef("--timezone: %w", err)
			}
		} else {
			options.Zone, err = importer.HostZone()
			if err != nil {
				return fmt.Errorf("%w; give --timezone", err)
			}
		}
		if err := workflow.CheckName(options.Folder); err != nil && flags.Changed("folder") {
			return usagef("--folder: %w", err)
		}
		result, err := read(cmd, args, options)
		if err != nil {
			return err
		}
		return printImport(newPrinter(cmd), result)
	}
	return cmd
}

// printImport prints a file that apply reads: YAML or, under -o json, a list of documents.
func printImport(out *printer, result *importer.Result) error {
	for _, note := range result.Report.Notes {
		out.notes.linef("%s", note)
	}
	if len(result.Workflows) == 0 {
		return errors.New("there is nothing to import")
	}
	if out.json {
		if err := out.result(result.Workflows, nil); err != nil {
			return err
		}
	} else if err := writeWorkflows(out, result.Workflows); err != nil {
		return err
	}
	out.notes.linef("Imported %s, with %s.", counted(len(result.Workflows), "workflow"), counted(len(result.Report.Notes), "note"))
	if slices.ContainsFunc(result.Workflows, func(w *workflow.Workflow) bool { return w.Schedule != nil && w.Schedule.Paused }) {
		out.notes.linef("Schedules are paused: once the old scheduler is off, start each with 'reprise resume NAME'.")
	}
	return nil
}

func writeWorkflows(out *printer, workflows []*workflow.Workflow) error {
	separator := ""
	for one := range slices.Chunk(workflows, 1) { // so that the whole text is never held
		text, err := (&workflow.Bundle{Workflows: one}).YAML()
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out.w, "%s%s", separator, text); err != nil {
			return err
		}
		separator = "---\n"
	}
	return nil
}
