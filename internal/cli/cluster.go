package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/state/command"
)

func newClusterCommand() *cobra.Command {
	return parentCommand(&cobra.Command{
		Use:     "cluster",
		Short:   "See and change the cluster's nodes",
		Example: "  reprise cluster status",
	},
		newClusterStatusCommand(),
		newClusterTransferCommand(),
		newClusterJoinCommand(),
		newClusterRemoveCommand(),
		newClusterDrainCommand(),
		newClusterUndrainCommand(),
		newClusterSafeModeCommand(),
		newClusterUpdateZonesCommand(),
		newClusterRebuildCommand(),
	)
}

func newClusterStatusCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "status",
		Short: "Show the nodes, the leader and what it restored",
		Long: `Show the nodes, the leader and what it restored.

Without a quorum it shows what one node last knew, and exits with 1.`,
		Example: "  reprise cluster status\n  reprise cluster status -o json | jq -r .leader",
		Args:    positional(),
	}, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		cluster, refusal := api.Cluster(ctx)
		if client.StatusOf(refusal) == http.StatusServiceUnavailable {
			var err error
			if cluster, err = api.Stale().Cluster(ctx); err != nil {
				return refusal
			}
			refusal = fmt.Errorf("this is only what %s last knew: %w", cluster.Node, refusal)
		} else if refusal != nil {
			return refusal
		}
		if err := out.result(cluster, func() { printCluster(out, cluster) }); err != nil {
			return err
		}
		return refusal
	})
}

func printCluster(out *printer, cluster *client.Cluster) {
	nodes := newTable("NODE", "ROLE", "STATE", "TASKS", "LAG", "URL", "VERSION", "LABELS")
	for _, node := range cluster.Nodes {
		lag := none
		if node.Lag != nil {
			lag = strconv.FormatUint(*node.Lag, 10)
		}
		nodes.add(plain(node.ID), plain(node.Role), nodeState(cluster, node), plain(fmt.Sprintf("%d/%d", node.Running, node.Slots)),
			plain(lag), plain(orNone(node.URL)), plain(orNone(node.Version)), plain(labelsOf(node)))
	}
	out.table(nodes)
	if slices.ContainsFunc(cluster.Nodes, func(n client.Node) bool { return n.Differs }) {
		out.line()
		out.line(cell{"A node that differs holds another state than the others after the same log. Take a backup, then replace its data folder.", red})
	}
	for _, node := range cluster.Nodes {
		if node.HistoryNotice != "" {
			out.line()
			out.line(cell{node.ID + ": " + node.HistoryNotice + ".", yellow})
		}
	}
	warnOfEndingTokens(out, cluster)
	if cluster.Format < command.Format {
		out.line()
		out.linef("The cluster has format %d. It moves to format %d once every node runs a build that reads it, without --hold-format%s.",
			cluster.Format, command.Format, awaitedNodes(cluster))
	}
	if cluster.SafeMode {
		out.line()
		out.line(cell{"Safe mode: schedules are kept, but nothing is started.", yellow})
	}
	if len(cluster.Terms) == 0 {
		return
	}
	const termsShown = 5
	terms := newTable("LEADER", "SINCE", "RESTORED")
	for _, term := range cluster.Terms[:min(len(cluster.Terms), termsShown)] {
		terms.addText(term.Leader, localTime(term.Began), restored(term))
	}
	out.line()
	out.table(terms)
}

func labelsOf(node client.Node) string {
	text := orNone(strings.Join(pairs(node.Labels), ","))
	if node.Reserved {
		text += " (reserved)"
	}
	if len(node.Folders) > 0 {
		text += " (for " + strings.Join(node.Folders, ", ") + ")"
	}
	return text
}

// warnOfEndingTokens names each token once, however many agents share it.
func warnOfEndingTokens(out *printer, cluster *client.Cluster) {
	const notice = 14 * 24 * time.Hour
	warned := map[string]bool{}
	for _, node := range cluster.Nodes {
		if end := node.TokenExpiresAt; !end.IsZero() && time.Until(end) < notice && !warned[node.Token] {
			warned[node.Token] = true
			out.line()
			out.line(cell{"Token " + node.Token + " expires at " + localTime(end) + ", and its agents then stop. Give them a new one.", yellow})
		}
	}
}

// awaitedNodes names the members that hold the format back.
func awaitedNodes(cluster *client.Cluster) string {
	var ids []string
	for _, node := range cluster.Nodes {
		if node.Role != "removed" && (node.Format < command.Format || !node.Reachable) {
			ids = append(ids, node.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return "; it waits for " + strings.Join(ids, ", ")
}

func nodeState(cluster *client.Cluster, node client.Node) cell {
	switch {
	case cluster.Leader == "" && node.ID != cluster.Node: // only a leader keeps in touch with the others
		return cell{"unknown", yellow}
	case !node.Reachable:
		return cell{"unreachable", red}
	case node.Differs:
		return cell{"differs", red}
	case node.Stopping:
		return cell{"stopping", yellow}
	case node.LowDisk:
		return cell{"low on disk", red}
	case node.Drained:
		return cell{"drained", yellow}
	case !node.Leased:
		return cell{"unleased", yellow}
	}
	return cell{"ready", green}
}

func restored(term client.Term) string {
	var parts []string
	if term.ColdStart {
		parts = append(parts, "cold start")
	}
	note := func(n int64, noun, suffix string) {
		if n > 0 {
			parts = append(parts, counted(n, noun)+suffix)
		}
	}
	note(term.LateRuns, "late run", "")
	note(term.CatchUpRuns, "catch-up run", "")
	note(term.Missed, "occurrence", " missed")
	note(term.CountsKept, "count", " kept")
	note(term.ContinuousRestarted, "continuous workflow", " restarted")
	return orNone(strings.Join(parts, ", "))
}

func newClusterTransferCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:               "transfer [NODE]",
		Short:             "Hand leadership to another node",
		Example:           "  reprise cluster transfer       # to any voter that has caught up\n  reprise cluster transfer n2",
		Args:              positional("[NODE]"),
		ValidArgsFunction: completeArgs(nodeNames),
	}, func(ctx context.Context, api *client.Client, out *printer, args []string) error {
		cluster, err := api.Transfer(ctx, &client.TransferOptions{To: optional(args, 0)})
		if err != nil {
			return err
		}
		return out.result(cluster, func() { out.linef("%s is the leader.", cluster.Leader) })
	})
}

func newClusterUpdateZonesCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "update-zones",
		Short: "Take the time zone rules of the leader's host",
		Long: `Take the time zone rules of the leader's host.

The cluster stores the rules of each zone in use, so that all nodes agree on them. When a
country changes its rules, update the zone files on the nodes, and then run this.`,
		Example: "  reprise cluster update-zones",
		Args:    positional(),
	}, func(ctx context.Context, api *client.Client, out *printer, _ []string) error {
		update, err := api.UpdateZones(ctx)
		if err != nil {
			return err
		}
		return out.result(update, func() {
			if len(update.Updated) == 0 {
				out.linef("The cluster's zone rules are already those of %s.", update.Node)
			} else {
				out.linef("Took the rules of %s from %s.", strings.Join(update.Updated, ", "), update.Node)
			}
		})
	})
}
