package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
)

func newClusterJoinCommand() *cobra.Command {
	var join client.JoinRequest
	cmd := clientCommand(&cobra.Command{
		Use:   "join NODE HOST:PORT",
		Short: "Add a node that was started with --join",
		Long: `Add a node that was started with --join, at the address of its node-to-node port.

It gets its vote once it has caught up. For a member, this changes its address or its vote.`,
		Example: "  reprise cluster join n4 127.0.0.1:7524\n  reprise cluster join w1 127.0.0.1:7531 --worker",
		Args:    positional("NODE", "HOST:PORT"),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		join.Address = args[1]
		cluster, err := api.Join(ctx, args[0], join)
		if err != nil {
			return err
		}
		part := "a voter"
		if join.Worker {
			part = "a worker"
		}
		return out.result(cluster, func() { out.linef("%s is %s. %s", args[0], part, describeQuorum(cluster)) })
	})
	cmd.Flags().BoolVar(&join.Worker, "worker", false, "let it run tasks, but not vote or lead")
	return cmd
}

func describeQuorum(cluster *client.Cluster) string {
	voters := 0
	for _, node := range cluster.Nodes {
		if node.Role == "leader" || node.Role == "follower" {
			voters++
		}
	}
	return fmt.Sprintf("The cluster has %s and can lose %d.", counted(voters, "voter"), (voters-1)/2)
}

func newClusterRemoveCommand() *cobra.Command {
	var options client.RemoveOptions
	cmd := clientCommand(&cobra.Command{
		Use:   "remove NODE",
		Short: "Take a node out of the cluster",
		Long: `Take a node out of the cluster, unless the rest would have no quorum.

If it is running, it exits. It is listed as removed until its lease is over.`,
		Example:           "  reprise cluster drain n3 --wait && reprise cluster remove n3",
		Args:              positional("NODE"),
		ValidArgsFunction: completeArgs(nodeNames),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		cluster, err := api.Remove(ctx, args[0], &options)
		if err != nil {
			return err
		}
		return out.result(cluster, func() { out.linef("%s is removed. %s", args[0], describeQuorum(cluster)) })
	})
	cmd.Flags().BoolVar(&options.Force, "force", false, "remove it even while tasks execute on it, which interrupts them, or if it is down and may have the only whole archive")
	return cmd
}

func newClusterDrainCommand() *cobra.Command {
	var wait bool
	cmd := clientCommand(&cobra.Command{
		Use:               "drain NODE",
		Short:             "Give a node no new runs",
		Long:              "Give a node no new runs, until undrain. The runs that it has go on there, and it keeps its vote.",
		Example:           "  reprise cluster drain n2 --wait",
		Args:              positional("NODE"),
		ValidArgsFunction: completeArgs(nodeNames),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		const poll = 250 * time.Millisecond
		id := args[0]
		cluster, err := api.Drain(ctx, id)
		if err == nil && wait && workOn(cluster, id) != "" {
			out.notes.linef("Waiting for %s on %s.", workOn(cluster, id), id)
			nameRunsOn(ctx, api, out.notes, id)
		}
		for err == nil && wait && workOn(cluster, id) != "" {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(poll):
				cluster, err = api.Cluster(ctx)
			}
		}
		if err != nil {
			return err
		}
		return out.result(cluster, func() { out.linef("%s is drained, with %s left on it.", id, cmp.Or(workOn(cluster, id), "nothing")) })
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "return once its runs and tasks have ended")
	return cmd
}

// workOn describes what a drained node has left, or is empty.
func workOn(cluster *client.Cluster, id string) string {
	i := slices.IndexFunc(cluster.Nodes, func(n client.Node) bool { return n.ID == id })
	if i < 0 || cluster.Nodes[i].Running+cluster.Nodes[i].Runs == 0 {
		return ""
	}
	return counted(cluster.Nodes[i].Running, "task") + " and " + counted(cluster.Nodes[i].Runs, "unfinished run")
}

// nameRunsOn lists the newest of a node's live runs, since one that is suspended or awaits an
// answer holds up a drain until somebody acts. It looks at one page, and a failure ends no wait.
func nameRunsOn(ctx context.Context, api *client.Client, notes *printer, id string) {
	const most = 10
	page, err := api.ListRuns(ctx, &client.RunsOptions{PageOptions: largestPage, States: liveStates, WithoutTasks: true})
	if err != nil {
		return
	}
	runs := slices.DeleteFunc(page.Items, func(run client.Run) bool { return run.Node != id })
	for _, run := range runs[:min(len(runs), most)] {
		notes.linef("  run %s of %s is %s", run.ID, run.Workflow, run.State)
	}
}

func newClusterUndrainCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:               "undrain NODE",
		Short:             "Give a drained node new runs again",
		Example:           "  reprise cluster undrain n2",
		Args:              positional("NODE"),
		ValidArgsFunction: completeArgs(nodeNames),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		cluster, err := api.Undrain(ctx, args[0])
		if err != nil {
			return err
		}
		return out.result(cluster, func() { out.linef("%s takes new runs again.", args[0]) })
	})
}

func newClusterSafeModeCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "safe-mode on|off",
		Short: "Keep every schedule, but start nothing",
		Long: `Keep every schedule, but fire none, start no task and send no notification.
Tasks that are executing go on.

When it is turned off, the occurrences in between count as missed, as after an outage:
each schedule's missed key decides which of them run.`,
		Example:           "  reprise cluster safe-mode on\n  reprise cluster safe-mode off",
		Args:              positional("on|off"),
		ValidArgsFunction: cobra.FixedCompletions([]string{"on", "off"}, cobra.ShellCompDirectiveNoFileComp),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		word := strings.ToLower(args[0])
		if word != "on" && word != "off" {
			return usagef("safe mode is on or off, not %q", args[0])
		}
		cluster, err := api.SetSafeMode(ctx, word == "on")
		if err != nil {
			return err
		}
		return out.result(cluster, func() {
			if word == "on" {
				out.linef("Safe mode is on: schedules are kept, but nothing is started.")
			} else {
				out.linef("Safe mode is off. Each schedule's missed key decides what runs for the time in between.")
			}
		})
	})
}
