package cli

import (
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/paramfile"
	"github.com/reprise/reprise/workflow"
)

func readParamFile(cmd *cobra.Command, path string) ([]byte, error) {
	file, err := readFile(cmd.Context(), path, cmd.InOrStdin(), limits.ParamFileBytes+1)
	return file.Data, err
}

// withParamFile adds what a PowerCenter parameter file has for a workflow to the given
// parameters, and prints the report.
func withParamFile(cmd *cobra.Command, api *client.Client, path, name string, given map[string]string) (map[string]string, error) {
	data, err := readParamFile(cmd, path)
	if err != nil {
		return nil, err
	}
	file, err := paramfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	target := paramfile.Target{
		Given:      given,
		Definition: func(name string) (*workflow.Workflow, error) { return api.Definition(cmd.Context(), name) },
	}
	if target.Workflow, err = target.Definition(name); err != nil {
		return nil, err
	}
	result, err := file.Resolve(target)
	if err != nil {
		return nil, err
	}
	notes := newPrinter(cmd).notes
	for _, note := range result.Report.Notes {
		notes.linef("%s", note)
	}
	return result.Params, nil
}
