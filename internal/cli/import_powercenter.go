package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/migrate/importer"
	"github.com/reprise/reprise/internal/migrate/paramfile"
	"github.com/reprise/reprise/internal/migrate/powercenter"
	"github.com/reprise/reprise/workflow"
)

func newImportPowerCenterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "powercenter FILE...",
		Short: "Turn PowerCenter XML exports into workflows",
		Example: `  reprise import powercenter export.xml > workflows.yaml
  reprise import powercenter *.xml --timezone America/Chicago --param PMRootDir=/data/infa`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("FILE is missing")
			}
			return nil
		},
	}
	defaults := keyValues{}
	runner := cmd.Flags().String("runner", powercenter.DefaultRunner, "the `name` of the runner that performs sessions")
	cmd.Flags().Var(defaults, "param", "the default for a service variable or a parameter, such as PMRootDir; repeatable")
	readFiles := cmd.Flags().Bool("read-param-files", false, "make the values in each workflow's own parameter file its defaults, for runs that a schedule starts")
	return importCommand(cmd, func(cmd *cobra.Command, args []string, options importer.Options) (*importer.Result, error) {
		if err := workflow.CheckName(*runner); err != nil {
			return nil, usagef("--runner: %w", err)
		}
		var repository powercenter.Repository
		for _, name := range args {
			if err := readExport(cmd.Context(), &repository, name, cmd.InOrStdin()); err != nil {
				return nil, err
			}
		}
		result := repository.Convert(powercenter.Options{Options: options, Runner: *runner, Defaults: defaults})
		if *readFiles {
			paramfile.SetDefaults(result, func(path string) ([]byte, error) { return readParamFile(cmd, path) })
		}
		return result, nil
	})
}

// readExport gives up when ctx ends, since a read from a terminal would outlast Ctrl-C.
func readExport(ctx context.Context, repository *powercenter.Repository, name string, source io.Reader) error {
	if name == "-" {
		name = "stdin"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	done := make(chan error, 1)
	go func() { done <- repository.Read(source) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
}
