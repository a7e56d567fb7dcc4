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
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/drill/judge"
	"github.com/reprise/reprise/internal/drill/links"
	"github.com/reprise/reprise/internal/drill/witness"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/localcluster"
)

// lease is as short as it can be, since most faults last until one has run out.
const lease = limits.LeastLease

// Options describe a drill of a throwaway cluster.
type Options struct {
	// Binary is the reprise executable.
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

// Run drills a throwaway cluster. An error means that there is no verdict. Nothing is left
// behind, but for the folder that a report with violations names.
func Run(ctx context.Context, options Options) (report *Report, err error) {
	dir, err := os.MkdirTemp("", "reprise-drill-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if report != nil && !report.Passed {
			report.Folder = dir
			return
		}
		// A killed node's supervisor may still be tidying up in the folder.
		err = errors.Join(err, until(context.Background(), dir+" to be removed", func(context.Context) bool { return os.RemoveAll(dir) == nil }))
	}()
	seer, err := witness.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer seer.Close()
	network := links.New()
	defer network.Close()

	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cluster, err := localcluster.Start(starting, localcluster.Config{
		Binary: options.Binary, Dir: dir, Route: network.Route,
		// Frequent snapshots make a node that was away catch up from one.
		Flags: []string{"--lease", lease.String(), "--shutdown-timeout", "500ms", "--kill-grace", "200ms", "--task-nice", "0", "--snapshot-entries", "200"},
		// An impatient client keeps writing through the other nodes while one is frozen.
		Client: client.Config{User: "drill", AnswerTimeout: time.Second, ConnectWait: -1},
	})
	if err != nil {
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	defer cluster.Close()
	rig := &Rig{Cluster: cluster, network: network, trial: newTrial(cluster.Client(), seer, "drill")}
	rig.trial.binary = cluster.Nodes[0].Binary
	return rig.run(ctx, options)
}

func newTrial(api *client.Client, seer *witness.Witness, folder string) *trial {
	return &trial{api: api, witness: seer, folder: folder, skips: map[string]map[int64]judge.Skip{}}
}

func (r *Rig) run(ctx context.Context, options Options) (*Report, error) {
	report := &Report{Seed: options.Seed, Began: time.Now()}
	if err := r.trial.load(ctx, append(requestCanaries(report.Began), commandCanaries(report.Began)...)); err != nil {
		return nil, err
	}
	if _, err := r.trial.awaitFiring(ctx, report.Began); err != nil {
		return nil, err
	}
	stop := r.trial.keepBusy(ctx)
	var failure error
	for made := 0; failure == nil && options.wantsMore(made, report.Began); made++ {
		scenario := options.Scenarios[made%len(options.Scenarios)]
		fault := Fault{Number: made + 1, Scenario: scenario.Name, Began: time.Now()}
		r.random = rand.New(rand.NewPCG(options.Seed, uint64(made)))
		if failure = r.inject(ctx, scenario, &fault); failure != nil {
			failure = fmt.Errorf("fault %d, %s: %w", fault.Number, fault.Scenario, failure)
			if ctx.Err() == nil {
				_ = r.repair(ctx) // the records can be judged only if the cluster comes back
			}
		} else if options.Progress != nil {
			options.Progress(fault)
		}
		report.Faults = append(report.Faults, fault)
	}
	stop()
	history, verdict, err := r.trial.conclude(ctx, time.Now())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failure = errors.Join(failure, err); failure != nil {
		verdict.Violations = append(verdict.Violations, judge.Violation{Rule: judge.Progress, At: history.Horizon, Detail: failure.Error()})
	}
	report.complete(history, verdict)
	return report, nil
}
