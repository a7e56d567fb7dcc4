package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/links"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/workflow"
)

const (
	// Twenty schedules of 100ms, staggered, give the witness an arrival every 5ms.
	pulses     = 20
	pulseEvery = 100 * time.Millisecond
	// backgroundJobs fire every second beside the pulses.
	backgroundJobs = 100
	// Each of Dkron's rounds takes some twenty seconds.
	dkronKills = 5
)

// fault harms the leader, and returns how to mend it.
type fault func(ctx context.Context, s *repriseSystem, leader *localcluster.Node) (mend func() error, err error)

func kill(_ context.Context, _ *repriseSystem, leader *localcluster.Node) (func() error, error) {
	leader.Kill()
	return leader.Start, nil
}

func stop(ctx context.Context, _ *repriseSystem, leader *localcluster.Node) (func() error, error) {
	return leader.Start, leader.Stop(ctx)
}

func freeze(_ context.Context, _ *repriseSystem, leader *localcluster.Node) (func() error, error) {
	return leader.Thaw, leader.Freeze()
}

func cutOff(network *links.Network) fault {
	return func(_ context.Context, s *repriseSystem, leader *localcluster.Node) (func() error, error) {
		for _, other := range s.Nodes {
			network.Cut(leader.ID, other.ID)
			network.Cut(other.ID, leader.ID)
		}
		return func() error { network.Heal(); return nil }, nil
	}
}

func handOver(ctx context.Context, s *repriseSystem, _ *localcluster.Node) (func() error, error) {
	_, err := s.Client().Transfer(ctx, nil)
	return func() error { return nil }, err
}

func (s *repriseSystem) definePulses(ctx context.Context) error {
	start := time.Now().Truncate(time.Second)
	return s.defineAs(ctx, makeJobs(pulses, job{}), func(w *workflow.Workflow, j job) {
		offset := start.Add(time.Duration(j.id) * pulseEvery / pulses)
		w.Schedule = &workflow.Schedule{
			Every: workflow.Duration(pulseEvery), Start: workflow.Moment(offset.UTC().Format(time.RFC3339Nano)), Overlap: workflow.OverlapAllow,
		}
	})
}

// gaps injects a fault again and again, and returns the longest gap in firing after each.
func (b *bench) gaps(ctx context.Context, s *repriseSystem, inject fault, rounds int, watch time.Duration) (gaps []time.Duration, err error) {
	for range rounds {
		if err := errors.Join(s.WaitReady(ctx), sleep.For(ctx, 300*time.Millisecond)); err != nil {
			return nil, err
		}
		leader, err := s.Leader(ctx)
		if err != nil {
			return nil, err
		}
		b.witness.take()
		began := time.Now()
		mend, err := inject(ctx, s, leader)
		if err != nil {
			return nil, err
		}
		if err := sleep.For(ctx, watch); err != nil {
			return nil, err
		}
		gaps = append(gaps, longestGap(b.witness.take(), began, began.Add(watch)))
		if err := mend(); err != nil {
			return nil, err
		}
	}
	return gaps, nil
}

func describeGaps(gaps []time.Duration) string {
	return fmt.Sprintf("%s (worst of %d: %s)", ms(quantile(gaps, 0.5)), len(gaps), ms(quantile(gaps, 1)))
}

const killedGap = "Leader killed: longest gap in firing, median"

func (b *bench) failover(ctx context.Context) error {
	network := links.New()
	defer network.Close()
	var err error
	for _, c := range []struct {
		what   string
		inject fault
		watch  time.Duration
		config localcluster.Config
	}{
		{what: killedGap, inject: kill, watch: 1200 * time.Millisecond},
		{what: "Leader frozen: the same", inject: freeze, watch: 2500 * time.Millisecond},
		{what: "Leader cut off: the same", inject: cutOff(network), watch: 2500 * time.Millisecond, config: localcluster.Config{Route: network.Route}},
		{what: "Handover: the same", inject: handOver, watch: 500 * time.Millisecond},
	} {
		err = errors.Join(err, b.withConfig(ctx, c.config, func(s *repriseSystem) error {
			if err := errors.Join(s.definePulses(ctx), s.define(ctx, makeJobs(backgroundJobs, job{id: pulses}))); err != nil {
				return err
			}
			gaps, err := b.gaps(ctx, s, c.inject, b.faults, c.watch)
			if err == nil {
				b.report(reprise, c.what, "%s", describeGaps(gaps))
			}
			return err
		}))
	}
	if err != nil || b.dkronBinary == "" {
		return err
	}
	var elections, gaps []time.Duration
	for range min(b.faults, dkronKills) {
		err := b.withDkron(ctx, func(s *dkronSystem) error {
			election, gap, err := b.killDkronLeader(ctx, s)
			elections, gaps = append(elections, election), append(gaps, gap)
			return err
		})
		if err != nil {
			return err
		}
	}
	b.report(dkron, killedGap, "%s", describeGaps(gaps))
	b.report(dkron, "Leader killed: Dkron's election alone", "%s", describeGaps(elections))
	return nil
}

func (b *bench) killDkronLeader(ctx context.Context, s *dkronSystem) (election, gap time.Duration, err error) {
	if err := errors.Join(s.define(ctx, makeJobs(pulses, job{})), sleep.For(ctx, 2*time.Second)); err != nil {
		return 0, 0, err
	}
	leader := s.leader(ctx)
	if leader < 0 {
		return 0, 0, errors.New("the Dkron agents have no leader")
	}
	began := time.Now()
	s.agents[leader].kill()
	if !await(ctx, time.Minute, func() bool { return s.leader(ctx) >= 0 }) {
		return 0, 0, errors.New("the Dkron agents elected no new leader")
	}
	election = time.Since(began)
	before := b.witness.count()
	await(ctx, time.Minute, func() bool { return b.witness.count() > before })
	return election, longestGap(b.witness.take(), began, time.Now()), nil
}
