package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/store/backup"
)

func newBackupCommand() *cobra.Command {
	var stale bool
	cmd := clientCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save the cluster's state to a file",
		Long: `Save the cluster's state to a file, while it goes on working.

The file holds every write that was acknowledged before, and replaces an earlier one only
once it has been loaded without fault. Secrets and tasks' full output are not in it.`,
		Example: "  reprise backup reprise.backup",
		Args:    positional("FILE"),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		if args[0] == "-" {
			return usagef("a backup is read back to check it, so it needs a file")
		}
		if stale {
			api = api.Stale()
		}
		summary, err := backup.Save(args[0], func(w io.Writer) error { return api.Backup(ctx, w) })
		if err != nil {
			return err
		}
		return out.result(summary, func() { out.linef("Saved %s to %s.", describeState(summary), args[0]) })
	})
	cmd.ValidArgsFunction = nil // files
	cmd.Flags().BoolVar(&stale, "stale", false, "take one node's copy, which may be behind; it needs no quorum")
	return cmd
}

func describeState(s backup.Summary) string {
	return counted(s.Workflows, "workflow") + " and " + counted(s.Runs, "run") + " as of " + localTime(s.AsOf)
}

func newRestoreCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make the first data folder of a new cluster from a backup",
		Long: `Make the first data folder of a new cluster from a backup.

Stop the old cluster first. Restore on one node only, and start the others with empty
folders and the same --peers. The cluster starts in safe mode.`,
		Example: `  reprise restore reprise.backup --check
  reprise restore reprise.backup --config /etc/reprise/reprise.yaml
  reprise restore reprise.backup --node-id n1 --data-dir n1 \
      --peers n1=127.0.0.1:7521,n2=127.0.0.1:7522,n3=127.0.0.1:7523`,
		Args: positional("FILE"),
	}
	founder := addFounderFlags(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "only load the backup and say what it holds")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := newPrinter(cmd)
		if check {
			summary, err := backup.Check(args[0])
			if err != nil {
				return err
			}
			return out.result(summary, func() { out.linef("%s is sound, and holds %s.", args[0], describeState(summary)) })
		}
		summary, err := backup.Restore(args[0], *founder, time.Now())
		if err != nil {
			return err
		}
		return printFounded(out, *founder, summary)
	}
	return cmd
}

func newClusterRebuildCommand() *cobra.Command {
	var yes, check bool
	cmd := &cobra.Command{
		Use:   "rebuild",
		Short: "Start a new cluster from one survivor, after the quorum is lost for good",
		Long: `Make a stopped survivor's data folder the first of a new cluster.

Whatever that node lacks is lost, so run --check on each survivor first, and choose the one
whose log ends in the highest term, and then at the highest index. The old nodes are refused
from then on. Start the other peers with empty folders and the same --peers. The cluster
starts in safe mode.`,
		Example: `  reprise cluster rebuild --check --node-id n1 --data-dir n1
  reprise cluster rebuild --yes --node-id n1 --data-dir n1 \
      --peers n1=127.0.0.1:7521,n2=127.0.0.1:7522,n3=127.0.0.1:7523`,
		Args: positional(),
	}
	founder := addFounderFlags(cmd)
	cmd.Flags().BoolVar(&yes, "yes", false, "confirm that the old cluster is stopped and will not come back")
	cmd.Flags().BoolVar(&check, "check", false, "only say where the folder's log ends")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if check {
			return printLogEnd(newPrinter(cmd), *founder)
		}
		if !yes {
			return usagef("this cuts %s off from its cluster for good; stop every node, copy the folder, and add --yes", founder.DataDir)
		}
		summary, err := backup.Rebuild(*founder, time.Now())
		if err != nil {
			return err
		}
		return printFounded(newPrinter(cmd), *founder, summary)
	}
	return cmd
}

func printLogEnd(out *printer, survivor backup.Founder) error {
	end, err := survivor.LogEnd()
	if err != nil {
		return err
	}
	return out.result(end, func() {
		out.linef("The log of %s ends in term %d, at index %d.", survivor.ID, end.Term, end.Index)
		out.linef("Rebuild from the survivor with the highest term here, and then the highest index.")
	})
}

func addFounderFlags(cmd *cobra.Command) *backup.Founder {
	founder, f := &backup.Founder{}, cmd.Flags()
	f.StringVar(&founder.ID, "node-id", node.DefaultID, "the node that will use the folder")
	f.StringVar(&founder.DataDir, "data-dir", node.DefaultDataDir, "its data `folder`")
	f.Var(&pairsFlag{pairs: &founder.Peers, separator: ","}, "peers", "every voter of the new cluster, as `id=host:port,...` (default: this node alone)")
	file := f.String("config", "", "take those three from the server's settings in this `file`")
	bindEnv(f)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *file == "" {
			return nil
		}
		// The server's other flags take the rest of the file.
		settings := pflag.NewFlagSet("", pflag.ContinueOnError)
		settings.AddFlagSet(cmd.LocalFlags())
		settings.AddFlagSet(newServerCommand().Flags())
		return readConfigFile(*file, settings)
	}
	return founder
}

func printFounded(out *printer, founder backup.Founder, summary backup.Summary) error {
	if time.Until(summary.AsOf) > limits.ClockSkew {
		out.notes.linef("Warning: the state is newer than this machine's clock. If the clock is behind, run ids and fencing tokens may repeat.")
	}
	return out.result(summary, func() {
		out.linef("%s holds %s, with %s marked as interrupted.", founder.DataDir, describeState(summary), counted(summary.Interrupted, "task"))
		if len(founder.Peers) > 1 {
			out.linef("Start %s on it, and the other peers with empty folders. The cluster forms once %d of the %d run.",
				founder.ID, len(founder.Peers)/2+1, len(founder.Peers))
		} else {
			out.linef("Start %s on it.", founder.ID)
		}
		out.linef("Nothing runs until `reprise cluster safe-mode off`.")
	})
}
