package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/links"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

// mostStarters is the largest number of clients that start runs at once.
const mostStarters = 256

// withDelay measures a secured cluster whose nodes are so far apart, each way. Each has the label node=ID.
func (b *bench) withDelay(ctx context.Context, delay time.Duration, flags []string, measure func(*repriseSystem) error) error {
	config, err := securedConfig(b.witness.dir)
	if err != nil {
		return err
	}
	network := links.New()
	defer network.Close()
	network.Delay, config.Route, config.Flags = delay, network.Route, append(config.Flags, flags...)
	return b.withSeed(ctx, config, func(c *localcluster.Cluster) error {
		for _, node := range c.Nodes {
			node.Flags = append(node.Flags, "--label", "node="+node.ID)
		}
		return nil
	}, measure)
}

// manualStarts gives Dkron neither TLS nor a delay, which can only flatter it. Each contender counts with the number of clients that suits it.
func (b *bench) manualStarts(ctx context.Context) error {
	for _, who := range b.contenders() {
		var best, bestClients int
		for _, clients := range []int{mostStarters / 16, mostStarters / 4, mostStarters} {
			measure := func(s system) error {
				rate, err := b.startByHand(ctx, s, clients)
				log.Printf("%s with %d clients: %d a second", who, clients, rate)
				if rate > best {
					best, bestClients = rate, clients
				}
				return err
			}
			var err error
			if who == reprise {
				err = b.withDelay(ctx, time.Millisecond, nil, func(s *repriseSystem) error { return measure(s) })
			} else {
				err = b.with(ctx, who, measure)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", who, err)
			}
		}
		b.report(who, "Runs started through the API a second", "%d (%d clients)", best, bestClients)
	}
	return nil
}

func (b *bench) startByHand(ctx context.Context, s system, starters int) (rate int, _ error) {
	if err := s.define(ctx, makeJobs(starters, job{manual: true})); err != nil {
		return 0, err
	}
	var clients errgroup.Group
	var started atomic.Int64
	began := time.Now()
	for id := range starters {
		clients.Go(func() error {
			for ; time.Since(began) < b.probe; started.Add(1) {
				if err := s.start(ctx, id); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		return 0, err
	}
	runs := int(started.Load())
	if !await(ctx, time.Minute, func() bool { return b.witness.count() >= runs }) {
		return 0, fmt.Errorf("%d of %d runs arrived", b.witness.count(), runs)
	}
	return int(float64(runs) / time.Since(began).Seconds()), nil
}

func (b *bench) distance(ctx context.Context) error {
	return errors.Join(b.distantChain(ctx), b.distantFailover(ctx))
}

func (b *bench) distantChain(ctx context.Context) error {
	const steps, delay = 20, 30 * time.Millisecond
	return b.withDelay(ctx, delay, nil, func(s *repriseSystem) error {
		leader, err := s.Leader(ctx)
		if err != nil {
			return err
		}
		for _, c := range []struct {
			where string
			node  *localcluster.Node
		}{{"the leader", leader}, {"a follower", s.followerOf(leader)}} {
			w := s.chain(steps)
			w.RunOn = map[string]string{"node": c.node.ID}
			if err := s.apply(ctx, w); err != nil {
				return err
			}
			step, err := b.timeChain(ctx, s, steps)
			if err != nil {
				return err
			}
			b.report(reprise, "Chain step with 30 ms each way, on "+c.where, "%s, or %.2f round trips", ms(step), float64(step)/float64(2*delay))
		}
		return nil
	})
}

func (s *repriseSystem) followerOf(leader *localcluster.Node) *localcluster.Node {
	if s.Nodes[0] == leader {
		return s.Nodes[1]
	}
	return s.Nodes[0]
}

// distantFailover has the shortest lease, and a long task on a follower that ought to outlast each failover.
func (b *bench) distantFailover(ctx context.Context) error {
	const watch = 7 * time.Second
	return b.withDelay(ctx, 100*time.Millisecond, []string{"--lease", "3s"}, func(s *repriseSystem) error {
		if err := s.definePulses(ctx); err != nil {
			return err
		}
		for _, c := range []struct {
			how    string
			inject fault
		}{{"killed", kill}, {"frozen", freeze}, {"handing over", handOver}, {"stopped", stop}} {
			interrupted := 0
			gaps, err := b.gaps(ctx, s, besideLongTask(c.inject, &interrupted), b.faults, watch)
			if err != nil {
				return err
			}
			b.report(reprise, "Leader "+c.how+" with 100 ms each way: longest gap in firing, median", "%s; %d surviving tasks killed", describeGaps(gaps), interrupted)
		}
		return nil
	})
}

// besideLongTask counts the times that a fault costs a follower its task.
func besideLongTask(inject fault, interrupted *int) fault {
	return func(ctx context.Context, s *repriseSystem, leader *localcluster.Node) (func() error, error) {
		api := s.Client()
		long := &workflow.Workflow{
			Name: "long", Schedule: &workflow.Schedule{Overlap: workflow.OverlapAllow}, RunOn: map[string]string{"node": s.followerOf(leader).ID},
			Tasks: []workflow.Task{{Name: "sleep", Command: &workflow.Command{Shell: "sleep 5"}}},
		}
		if err := s.apply(ctx, long); err != nil {
			return nil, err
		}
		run, err := api.Start(ctx, long.Name, nil)
		if err := errors.Join(err, sleep.For(ctx, 500*time.Millisecond)); err != nil {
			return nil, err
		}
		mend, err := inject(ctx, s, leader)
		return func() error {
			if err := mend(); err != nil {
				return err
			}
			ended, err := api.WaitRun(ctx, run.ID, nil)
			if err == nil && ended.State != client.RunSucceeded {
				*interrupted++
			}
			return err
		}, err
	}
}
