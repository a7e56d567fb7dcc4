package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/migrate/pmcmd"
)

const pmcmdName = "pmcmd"

func newPmcmdCommand() *cobra.Command {
	return &cobra.Command{
		Use:   pmcmdName + " COMMAND [OPTION]... [NAME]",
		Short: "Take the commands of PowerCenter's pmcmd",
		Long: `Take the commands of PowerCenter's pmcmd, with its options, exit codes and output.
So does a link to this binary that is named pmcmd.

REPRISE_SERVER and the other REPRISE_ variables name the cluster; the global flags do not apply here.
The password, of -p or -pv, is the API token.

Commands:
  ` + strings.Join(pmcmd.Commands(), "\n  "),
		Example: `  reprise pmcmd startworkflow -sv IS -d Domain -u etl -pv TOKEN_VAR -f Sales -paramfile sales.par -wait wf_Load
  reprise pmcmd getworkflowdetails -f Sales wf_Load`,
		ValidArgs:             pmcmd.Commands(),
		Args:                  cobra.ArbitraryArgs,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains([]string{"help", "-help", "--help", "-h"}, strings.ToLower(optional(args, 0))) {
				return cmd.Help()
			}
			out := newPrinter(cmd)
			code := pmcmd.Run(cmd.Context(), pmcmd.Host{
				Config:   func() (client.Config, error) { return clientConfig(cmd) },
				ReadFile: func(name string) ([]byte, error) { return readParamFile(cmd, name) },
				Printf:   out.linef,
				Warnf:    out.notes.linef,
			}, args)
			if code != exitSuccess {
				return exitWith(code)
			}
			return nil
		},
	}
}
