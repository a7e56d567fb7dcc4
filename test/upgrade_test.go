//go:build drills

package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/drill"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/test/internal/built"
)

const (
	holdFormat = "--hold-format"
	// comparisonTime lets the replicas take a digest and the leader compare them. It is also
	// long enough for a snapshot, and for a raise of the format that should not happen.
	comparisonTime = 8 * time.Second
)

// step is one fault of an upgrade's drill.
type step = func(context.Context, *drill.Rig) error

// upgrade takes three nodes of the release through the steps, under the drill's workload and judge.
func upgrade(t *testing.T, release string, steps ...step) {
	t.Helper()
	var scenarios []drill.Scenario
	for _, step := range steps {
		scenarios = append(scenarios, drill.Scenario{Name: "upgrade", Inject: step})
	}
	report := drillOf(t, release, scenarios...)
	wantPassed(t, report)
	t.Log(report.Summary())
}

func TestUpgradeUnderAnOldLeader(t *testing.T) {
	t.Parallel()
	release := built.Release(t)
	upgrade(t, release,
		restartUnder("n1", "n2", binary),
		restartUnder("n1", "n3", binary),
		staysIn(1, "n1"),
		restartUnder("n1", "n1", binary),
		reaches(2),
		staysIn(2, "n1"),
		isShutOut("n3", release),
	)
}

func TestUpgradeUnderANewLeaderAndBackWhileTheFormatIsHeld(t *testing.T) {
	t.Parallel()
	release := built.Release(t)
	upgrade(t, release,
		restartUnder("n2", "n1", binary, holdFormat),
		staysIn(1, "n1"),
		restartUnder("n1", "n2", binary),
		restartUnder("n1", "n3", binary),
		staysIn(1, "n2"),
		// The release reads a folder that this build wrote, and then a snapshot that it sends.
		restartUnder("n2", "n3", release),
		staysIn(1, "n3"),
		wipeUnder("n2", "n3"),
		restartUnder("n2", "n3", binary),
		staysIn(1, "n3"),
		restartUnder("n2", "n1", binary),
		reaches(2),
		staysIn(2, "n2"),
		isShutOut("n1", release),
	)
}

// begin has a node lead, and starts the fault with a command at work on the victims.
func begin(ctx context.Context, r *drill.Rig, leader string, victims ...*localcluster.Node) error {
	r.Leader = r.Cluster.Node(leader)
	err := r.MakeLeader(ctx, r.Leader)
	r.Begin(ctx, victims...)
	return err
}

// restartUnder stops a node while a given one leads. The rig starts it again, with that binary and those flags.
func restartUnder(leader, id, binary string, flags ...string) step {
	return func(ctx context.Context, r *drill.Rig) error {
		node := r.Cluster.Node(id)
		err := errors.Join(begin(ctx, r, leader, node), node.Stop(ctx))
		node.Binary = binary
		node.Flags = append(slices.DeleteFunc(node.Flags, func(flag string) bool { return flag == holdFormat }), flags...)
		return err
	}
}

func wipeUnder(leader, id string) step {
	return func(ctx context.Context, r *drill.Rig) error {
		node := r.Cluster.Node(id)
		return errors.Join(begin(ctx, r, leader, node), node.Stop(ctx), os.RemoveAll(node.DataDir))
	}
}

// staysIn lets the cluster work under a leader, and checks its format all the while.
func staysIn(format uint32, leader string) step {
	return func(ctx context.Context, r *drill.Rig) error {
		if err := begin(ctx, r, leader, r.Cluster.Nodes...); err != nil {
			return err
		}
		began, seen := time.Now(), format
		err := poll(ctx, "the cluster has been watched", func() bool {
			status, err := r.Cluster.Client().Cluster(ctx)
			if err == nil {
				seen = status.Format
			}
			return err == nil && (seen != format || time.Since(began) > comparisonTime)
		})
		if seen != format {
			return fmt.Errorf("the format is %d, want %d", seen, format)
		}
		return err
	}
}

func reaches(format uint32) step {
	return func(ctx context.Context, r *drill.Rig) error {
		r.Begin(ctx, r.Leader)
		return poll(ctx, fmt.Sprint("the format is ", format), func() bool {
			status, err := r.Cluster.Client().Cluster(ctx)
			return err == nil && status.Format == format
		})
	}
}

// isShutOut tries the release on a follower's folder, and then as a new member in its place.
// Neither try may harm the cluster, or keep this build from joining afterwards.
func isShutOut(id, release string) step {
	return func(ctx context.Context, r *drill.Rig) error {
		node, api := r.Cluster.Node(id), r.Cluster.Client()
		if err := errors.Join(begin(ctx, r, "n2", node), node.Stop(ctx)); err != nil {
			return err
		}
		node.Binary = release
		if err := errors.Join(node.Start(), halts(ctx, node, "has format 2, but this build knows only format 1")); err != nil {
			return err
		}
		if err := poll(ctx, id+" is removed", func() bool {
			_, err := api.Remove(ctx, id, &client.RemoveOptions{Force: true})
			return err == nil
		}); err != nil {
			return err
		}
		node.Flags = append(node.Flags, "--join")
		if err := errors.Join(os.RemoveAll(node.DataDir), node.Start()); err != nil {
			return err
		}
		var refusal error
		join := func() bool {
			_, refusal = api.Join(ctx, id, client.JoinRequest{Address: node.RaftAddr})
			return refusal == nil
		}
		const advice = "upgrade that node"
		if err := poll(ctx, "the release is refused", func() bool { return join() || strings.Contains(refusal.Error(), advice) }); err != nil {
			return errors.Join(err, refusal)
		} else if refusal == nil {
			return errors.New("the release was allowed to join")
		}
		node.Kill()
		node.Binary = binary
		err := errors.Join(node.Start(), poll(ctx, id+" joins with this build", join))
		return errors.Join(err, refusal)
	}
}
