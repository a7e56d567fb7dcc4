package cli

import (
	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/migrate/crontab"
	"github.com/reprise/reprise/internal/migrate/importer"
)

func newImportCrontabCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crontab FILE",
		Short: "Turn a crontab into workflows",
		Example: `  crontab -l | reprise import crontab - > jobs.yaml
  reprise import crontab /etc/crontab --system --timezone Europe/Berlin > jobs.yaml`,
		Args: positional("FILE"),
	}
	system := cmd.Flags().Bool("system", false, "each job has a user after its times, as in /etc/crontab and /etc/cron.d")
	return importCommand(cmd, func(cmd *cobra.Command, args []string, options importer.Options) (*importer.Result, error) {
		file, err := readFile(cmd.Context(), args[0], cmd.InOrStdin(), limits.CrontabBytes+1)
		if err != nil {
			return nil, err
		}
		return crontab.Import(file.Name, file.Data, *system, options)
	})
}
