package cli

import (
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/paramfile"
	"github.com/reprise/reprise/workflow"
)

func readParamFile(cmd *cobra.Command, path string) ([]byte, error) {
	file, err := readFile(cmd.Context(), path, cmd.InOrStdin(), limits.ParamFileBytes+1)
	return file.Data, err
}

// withParamFile adds to the given parameters what a PowerCenter parameter file has for a
// workflow, and prints the report. An empty path means the workflow's own file, if it has one.
func withParamFile(cmd *cobra.Command, api *client.Client, path, name string, given map[string]string) (map[string]string, error) {
	target := paramfile.Target{
		Given:      given,
		Definition: func(name string) (*workflow.Workflow, error) { return api.Definition(cmd.Context(), name) },
	}
	var err error
	target.Workflow, err = target.Definition(name)
	if err != nil {
		return nil, err
	}
	result, err := paramfile.Read(path, target, func(path string) ([]byte, error) { return readParamFile(cmd, path) })
	if err != nil {
		return nil, err
	}
	notes := newPrinter(cmd).notes
	for _, note := range result.Report.Notes {
		notes.linef("%s", note)
	}
	return result.Params, nil
}
