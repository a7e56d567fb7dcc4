// Package drill injects faults into a cluster of real processes while canary workflows
// report to a witness, and has the judge say whether the promises were kept.
package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/drill/links"
	"github.com/reprise/reprise/internal/verify/drill/witness"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// Options describe a drill of throwaway clusters.
type Options struct {
	// Binary is the reprise executable that the nodes run. The default is this process's own.
	Binary string
	// Scenarios are injected in turn, over and over, until there have been Faults or
	// Duration has passed. With neither, each is injected once.
	Scenarios []Scenario
	Faults    int
	Duration  time.Duration
	// Seed decides the victims, and the kinds and lengths of random faults.
	Seed uint64
	// Progress is told of each fault once the cluster has recovered from it.
	Progress func(Fault)
}

func (o Options) wantsMore(made int, began time.Time) bool {
	if o.Faults == 0 && o.Duration == 0 {
		return made < len(o.Scenarios)
	}
	return made < cmp.Or(o.Faults, limits.DrillFaults) && (o.Duration == 0 || time.Since(began) < o.Duration)
}

// next returns the scenario of the fault that follows so many.
func (o Options) next(made int) Scenario { return o.Scenarios[made%len(o.Scenarios)] }

// Run drills throwaway clusters, one after another: a scenario with a setup has one to
// itself. An error means that there is no verdict. Nothing is left behind, but for the
// folder that a report with violations names.
func Run(ctx context.Context, options Options) (*Report, error) {
	report := &Report{Seed: options.Seed}
	for {
		if err := drillCluster(ctx, options, report); err != nil {
			return nil, err
		}
		if !report.Passed || !options.wantsMore(len(report.Faults), report.Began) {
			return report, nil
		}
	}
}

// drillCluster starts a cluster, injects the next faults and adds them to the report.
func drillCluster(ctx context.Context, options Options, report *Report) (err error) {
	dir, err := os.MkdirTemp("", "reprise-drill-")
	if err != nil {
		return err
	}
	defer func() {
		if len(report.Violations) > 0 {
			report.Folder = dir
			return
		}
		// A killed node's supervisor may still be tidying up in the folder.
		err = errors.Join(err, until(context.Background(), dir+" to be removed", func(context.Context) bool { return os.RemoveAll(dir) == nil }))
	}()
	observer, err := witness.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	defer observer.Close()
	network := links.New()
	defer network.Close()

	inbox, secrets, hookSecret, token := filepath.Join(dir, "inbox"), filepath.Join(dir, "secrets"), noise(32), noise(26)
	err = errors.Join(os.Mkdir(inbox, 0o700), os.Mkdir(secrets, 0o700), os.WriteFile(filepath.Join(secrets, hookSecretName), []byte(hookSecret), 0o600))
	if err != nil {
		return err
	}
	setup := cmp.Or(options.next(len(report.Faults)).Setup, &Setup{})
	cluster, err := localcluster.New(localcluster.Config{
		Binary: options.Binary, Dir: dir, Route: network.Route, Flags: append(setup.flags(), "--secrets-dir", secrets),
		// An impatient client keeps writing through the other nodes while one is frozen.
		Client: client.Config{User: "drill", Token: token, AnswerTimeout: time.Second, ConnectWait: -1},
	})
	if err != nil {
		return fmt.Errorf("prepare the cluster: %w", err)
	}
	defer cluster.Close()
	rig := &Rig{Cluster: cluster, network: network, token: token, trial: newTrial(cluster.Client(), observer, "drill")}
	rig.trial.binary, rig.trial.inbox, rig.trial.hookSecret = cluster.Nodes[0].Binary, inbox, hookSecret
	rig.trial.nodes = func() map[string]*client.Client {
		clients := map[string]*client.Client{}
		for _, node := range cluster.Nodes {
			if node.Running() {
				clients[node.ID] = node.Client()
			}
		}
		return clients
	}
	if err := setup.start(ctx, rig); err != nil {
		return fmt.Errorf("start the cluster: %w", err)
	}
	return rig.run(ctx, options, report)
}

func newTrial(api *client.Client, observer *witness.Witness, folder string) *trial {
	return &trial{api: api, witness: observer, folder: folder, differing: map[string]time.Time{}, skips: map[string]map[int64]judge.Skip{}}
}

func (r *Rig) run(ctx context.Context, options Options, report *Report) error {
	began := time.Now()
	report.Began = cmp.Or(report.Began, began)
	if err := r.trial.load(ctx, append(requestCanaries(began), commandCanaries(began)...)); err != nil {
		return err
	}
	if err := r.trial.loadSinceFormat2(ctx, began); err != nil {
		return err
	}
	if _, err := r.trial.awaitFiring(ctx, began); err != nil {
		return err
	}
	stop := r.trial.keepBusy(ctx)
	faults, failure := r.injectFaults(ctx, options, report)
	stop()
	history, verdict, err := r.trial.conclude(ctx, time.Now())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure = errors.Join(failure, err)
	if failure != nil {
		seen := breach{rule: judge.Progress}
		errors.As(failure, &seen)
		verdict.Violations = slices.Insert(verdict.Violations, 0, judge.Violation{Rule: seen.rule, At: history.Horizon, Detail: failure.Error()})
	}
	report.add(faults, history, verdict)
	return nil
}

// injectFaults goes on from the report's last fault, for as long as this cluster will serve.
func (r *Rig) injectFaults(ctx context.Context, options Options, report *Report) (faults []Fault, _ error) {
	for made := len(report.Faults); ; made++ {
		scenario := options.next(made)
		fault := Fault{Number: made + 1, Scenario: scenario.Name, Began: time.Now()}
		r.random = rand.New(rand.NewPCG(options.Seed, uint64(made)))
		if err := r.inject(ctx, scenario, &fault); err != nil {
			if ctx.Err() == nil {
				_ = r.repair(ctx) // the records can be judged only if the cluster comes back
			}
			return append(faults, fault), fmt.Errorf("fault %d, %s: %w", fault.Number, fault.Scenario, err)
		}
		if options.Progress != nil {
			options.Progress(fault)
		}
		faults = append(faults, fault)
		shared := scenario.Setup == nil || scenario.Setup == withAgent
		if !shared || options.next(made+1).Setup != scenario.Setup || !options.wantsMore(made+1, report.Began) {
			return faults, nil
		}
	}
}

// breach is a violation that the rig saw for itself. Any other error of a fault counts as
// a lack of progress.
type breach struct {
	rule judge.Rule
	error
}
