package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/witness"
)

// LiveOptions describe a drill of a cluster that is in use.
type LiveOptions struct {
	// Witness is the host:port of this machine at which every node can reach the drill.
	Witness string
	// Confirm is told what is about to happen. If it returns an error, nothing does.
	Confirm func(cluster *client.Cluster, folder string) error
}

// RunLive stores canaries in a folder of their own, transfers leadership once and judges
// the outcome. It deletes the canaries however it ends, and may return both a report and
// the error of that.
func RunLive(ctx context.Context, api *client.Client, options LiveOptions) (_ *Report, err error) {
	cluster, err := api.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkFitness(cluster); err != nil {
		return nil, err
	}
	folder := "drill-" + strings.ToLower(rand.Text()[:8])
	if err := options.Confirm(cluster, folder); err != nil {
		return nil, err
	}
	observer, err := witness.Listen(options.Witness)
	if err != nil {
		return nil, err
	}
	defer observer.Close()
	t := newTrial(api, observer, folder)
	t.skew = limits.ClockSkew
	defer func() {
		if failure := t.removeCanaries(context.WithoutCancel(ctx)); failure != nil {
			// An interruption, which is reported in silence, must not hide this.
			err = fmt.Errorf("delete the workflows in folder %s by hand: %s", folder, errors.Join(failure, err).Error())
		}
	}()
	if err := t.checkReach(ctx, len(cluster.Nodes)); err != nil {
		return nil, err
	}
	return t.transferOnce(ctx)
}

func checkFitness(cluster *client.Cluster) error {
	followers := 0
	for _, node := range cluster.Nodes {
		if node.Role == "follower" {
			followers++
			if !node.Reachable {
				return fmt.Errorf("node %s is unreachable; a live drill needs a healthy cluster", node.ID)
			}
		}
	}
	switch {
	case followers == 0:
		return errors.New("the cluster has one voter, so there is no node to transfer leadership to")
	case cluster.SafeMode:
		return errors.New("the cluster is in safe mode, so it would start no canary")
	}
	return nil
}

// checkReach keeps a firewall from being taken for lost runs.
func (t *trial) checkReach(ctx context.Context, nodes int) error {
	const triesPerNode = 3
	text := fmt.Sprintf("name: reach\nfolder: %s\nrecovery: off\nhistory: {age: 1d}\nspread: true\ntasks:\n", t.folder)
	for i := range triesPerNode * nodes {
		text += fmt.Sprintf("  - {name: try-%d, timeout: 10s, http: {url: %q, method: POST}}\n", i, t.witness.URL)
	}
	if err := t.store(ctx, text); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	run, err := t.api.Start(ctx, t.path("reach"), nil)
	if err == nil {
		run, err = t.api.WaitRun(ctx, run.ID, nil)
	}
	if err != nil {
		return fmt.Errorf("run the first canary: %w", err)
	}
	if run.State != client.RunSucceeded {
		return fmt.Errorf("the nodes cannot reach the witness, so leadership was left alone: %s\n"+
			"Give --witness an address of this machine that every node can reach", run.Cause)
	}
	return nil
}

func (t *trial) transferOnce(ctx context.Context) (*Report, error) {
	report := &Report{Live: true, Began: time.Now()}
	if err := t.load(ctx, requestCanaries(report.Began)); err != nil {
		return nil, err
	}
	stop := t.keepBusy(ctx)
	defer stop()
	// Only from then on is every occurrence certainly owed.
	if _, err := t.awaitFiring(ctx, time.Now().Add(t.skew)); err != nil {
		return nil, err
	}
	if err := errors.Join(t.load(ctx, faultCanaries(1, time.Now())), sleep.For(ctx, leadIn)); err != nil {
		return nil, err
	}
	before, err := t.api.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	fault := Fault{Number: 1, Scenario: "handover", Nodes: []string{before.Leader}, Began: time.Now()}
	after, err := t.api.Transfer(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("transfer leadership: %w", err)
	}
	fault.Repaired = time.Now()
	fault.Successor, fault.NewLeader = after.Leader, latency(fault.Began, fault.Repaired)
	fired, err := t.awaitFiring(ctx, fault.Began)
	err = errors.Join(err, sleep.For(ctx, time.Second))
	if err != nil {
		return nil, err
	}
	fault.NextFiring = latency(fault.Began, fired)
	stop()
	history, verdict, err := t.conclude(ctx, fault.Repaired)
	if err != nil {
		return nil, err
	}
	report.add([]Fault{fault}, history, verdict)
	return report, nil
}

// removeCanaries asks the cluster what is in the folder, since an interrupted apply may
// have stored more than was acknowledged.
func (t *trial) removeCanaries(ctx context.Context) error {
	var last error
	err := until(ctx, "the canaries to be deleted", func(ctx context.Context) bool {
		last = nil
		for w, err := range t.api.Workflows(ctx, &client.WorkflowsOptions{Folder: t.folder}) {
			if err == nil {
				err = t.api.DeleteWorkflow(ctx, w.Path)
			}
			last = errors.Join(last, err)
		}
		return last == nil
	})
	return errors.Join(err, last)
}
