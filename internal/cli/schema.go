package cli

import (
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/workflow"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a workflow file, for editors",
		Long: `Print the JSON Schema of a workflow file, with which an editor completes, explains and checks keys.

For an editor that uses the YAML language server, begin a workflow file with:
  # yaml-language-server: $schema=reprise.schema.json`,
		Example: "  reprise schema > reprise.schema.json",
		Args:    positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(workflow.Schema())
			return err
		},
	}
}
