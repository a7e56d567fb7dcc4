package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newVariablesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "variables NAME",
		Short: "Show or set a workflow's persistent variables",
		Long: `Show or set a workflow's persistent variables.
A new value is read by the runs that begin from now on. One that is under way may still save its own.`,
		Example:           "  reprise variables sales/nightly-load\n  reprise variables sales/nightly-load --set watermark=1200",
		Args:              positional("NAME"),
		ValidArgsFunction: completeArgs(workflowNames),
	}
	values := keyValues{}
	cmd.Flags().Var(values, "set", "a new value; repeat the flag for more")
	return clientCommand(cmd, func(ctx context.Context, api *client.Client, out *printer, args []string) (err error) {
		var page *client.Page[client.Variable]
		if len(values) > 0 {
			page, err = api.SetVariables(ctx, args[0], client.Values(values))
		} else {
			page, err = api.Variables(ctx, args[0])
		}
		if err != nil {
			return err
		}
		return out.result(page, func() {
			if len(page.Items) == 0 {
				out.notes.linef("No persistent variables.")
				return
			}
			rows := newTable("VARIABLE", "TYPE", "FROM", "VALUE")
			for _, variable := range page.Items {
				from := "its default"
				if variable.Run != "" {
					from = "run " + string(variable.Run)
				} else if variable.Saved {
					from = "an operator"
				}
				rows.addText(variable.Name, string(variable.Type), from, variable.Value)
			}
			out.table(rows)
		})
	})
}
