package drill

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

const (
	// lease is as short as it can be, since most faults last until one has run out.
	lease = limits.LeastLease
	// roomyLease lets a server start within it on a busy machine.
	roomyLease = 10 * time.Second
	// agentLease outlasts an election, and then a try at the server that was lost.
	agentLease = 6 * time.Second
	// snapshotEntries is so few that a node that was away catches up from a snapshot. As
	// many entries are kept behind one.
	snapshotEntries = 200
	// ballastBytes is far more than the workload sends while a node catches up, so a
	// connection that has carried half of it is in the middle of the ballast.
	ballastBytes = 2 << 20
)

// Setup says how a scenario's cluster differs from the usual one.
type Setup struct {
	// Lease is the least that a node accepts, unless it is set.
	Lease time.Duration
	// FewSnapshots takes them as seldom as in production, so that the log stays whole.
	FewSnapshots bool
	// Grown has the first node found the cluster alone. The others join it later.
	Grown bool
	// Agent adds an agent to the three servers.
	Agent bool
}

func taskFlags(lease time.Duration) []string {
	return []string{"--lease", lease.String(), "--shutdown-timeout", "500ms", "--kill-grace", "200ms", "--task-nice", "0"}
}

func (s *Setup) flags() []string {
	flags := taskFlags(cmp.Or(s.Lease, lease))
	if !s.FewSnapshots {
		flags = append(flags, "--snapshot-entries", strconv.Itoa(snapshotEntries))
	}
	return flags
}

func (s *Setup) start(ctx context.Context, r *Rig) error {
	if s.Grown {
		if err := r.grow(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := errors.Join(r.Cluster.StartAll(), r.Cluster.WaitReady(ctx)); err != nil || !s.Agent {
		return err
	}
	return r.startAgent(ctx)
}

// grow leaves a log in which the founder is the only voter for longer than one append
// carries, and in which ballast lies between that append and the joining of the others.
func (r *Rig) grow(ctx context.Context) error {
	founder := r.Cluster.Nodes[0]
	peers := slices.Index(founder.Flags, "--peers")
	founder.Flags = slices.Delete(founder.Flags, peers, peers+2)
	if err := startAndWait(ctx, founder); err != nil {
		return err
	}
	if err := errors.Join(r.trial.lengthenLog(ctx, limits.ProposalsInFlight), r.trial.storeBallast(ctx)); err != nil {
		return err
	}
	for _, n := range r.others(founder) {
		// With no peers of its own, the founder dials the address that the cluster stores.
		address, err := r.network.Route(founder, n)
		if err != nil {
			return err
		}
		n.Flags = append(n.Flags, "--join")
		if err := n.Start(); err != nil {
			return err
		}
		if err := until(ctx, n.ID+" to join", func(ctx context.Context) bool {
			_, err := founder.Client().Join(ctx, n.ID, client.JoinRequest{Address: address})
			return err == nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func startAndWait(ctx context.Context, n *localcluster.Node) error {
	if err := n.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return n.WaitReady(ctx)
}

// lengthenLog adds at least so many small entries to the log.
func (t *trial) lengthenLog(ctx context.Context, entries int) error {
	for i := range entries {
		if err := untilAnswered(ctx, "a write", func(ctx context.Context) error {
			_, err := t.api.PutPool(ctx, workflow.Pool{Name: "filler", Limit: i + 1})
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// storeBallast stores a workflow of ballastBytes, which never runs.
func (t *trial) storeBallast(ctx context.Context) error {
	var text strings.Builder
	fmt.Fprintf(&text, "name: ballast\nfolder: %s\ntasks:\n", t.folder)
	for i := 0; text.Len() < ballastBytes; i++ {
		fmt.Fprintf(&text, "  - {name: t%d, command: ': %s'}\n", i, noise(limits.ValueBytes))
	}
	return t.store(ctx, text.String())
}

// noise returns letters and digits that nothing can share or compress away.
func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()[:bytes]
}
