package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/workflow"
)

const (
	// The schedules that only stand there have ids from here on, above those that fire.
	firstIdle  = 1_000_000
	idleWatch  = 15 * time.Second
	onTimeJobs = 100
	// baseline is the size with which the others are compared.
	baseline = 100
)

func (b *bench) scale(ctx context.Context) error {
	for _, size := range append([]int{baseline}, b.sizes...) {
		if err := b.withReprise(ctx, func(s *repriseSystem) error { return b.atSize(ctx, s, size) }); err != nil {
			return fmt.Errorf("%d schedules: %w", size, err)
		}
	}
	return nil
}

func (b *bench) atSize(ctx context.Context, s *repriseSystem, size int) error {
	report := func(what, format string, args ...any) {
		b.report(reprise, fmt.Sprintf("%d schedules: %s", size, what), format, args...)
	}
	leader, err := s.Leader(ctx)
	if err != nil {
		return err
	}
	empty, err := s.liveHeap(ctx, leader)
	if err != nil {
		return err
	}
	halfADayOn := (time.Now().UTC().Hour() + 12) % 24
	err = s.defineAs(ctx, makeJobs(size, job{id: firstIdle}), func(w *workflow.Workflow, j job) {
		w.Schedule = &workflow.Schedule{Cron: fmt.Sprintf("%d %d * * *", j.id%60, halfADayOn)}
	})
	if err != nil {
		return err
	}
	if err := b.awaitRest(ctx, s); err != nil {
		return err
	}
	idle, err := b.busiestNode(ctx, s, idleWatch)
	if err != nil {
		return err
	}
	report("idle CPU of the busiest node", "%.1f%% of a core", idle*100)
	full, err := s.liveHeap(ctx, leader)
	if err != nil {
		return err
	}
	if size > baseline {
		report("live heap for each", "%.0f bytes", (full-empty)/float64(size))
	}

	if err := s.define(ctx, makeJobs(onTimeJobs, job{})); err != nil {
		return err
	}
	t, err := b.watch(ctx, onTimeJobs, b.probe)
	if err != nil {
		return err
	}
	report("100 jobs each second", "%s", t)
	page, err := pageTime(ctx, s)
	if err != nil {
		return err
	}
	report("a page of workflows and one of runs", "%s", ms(page))
	if err := b.replaceFollower(ctx, s, report); err != nil {
		return err
	}
	if err := s.definePulses(ctx); err != nil {
		return err
	}
	gaps, err := b.gaps(ctx, s, kill, min(b.faults, max(3, 1_000_000/max(size, 100_000))), time.Second)
	if err == nil {
		report("leader killed, longest gap", "%s", describeGaps(gaps))
	}
	return err
}

// awaitRest waits out the snapshots that follow a bulk apply.
func (b *bench) awaitRest(ctx context.Context, s *repriseSystem) (err error) {
	for busiest, tries := 1.0, 0; busiest > 0.05 && tries < 60 && err == nil; tries++ {
		busiest, err = b.busiestNode(ctx, s, 2*time.Second)
	}
	return err
}

// busiestNode returns the largest share of a core that a node uses over some time.
func (b *bench) busiestNode(ctx context.Context, s *repriseSystem, length time.Duration) (share float64, err error) {
	before := make([]usage, len(s.Nodes))
	for i, node := range s.Nodes {
		before[i], err = usageOf(ctx, node)
		if err != nil {
			return 0, err
		}
	}
	if err := sleep.For(ctx, length); err != nil {
		return 0, err
	}
	for i, node := range s.Nodes {
		after, err := usageOf(ctx, node)
		if err != nil {
			return 0, err
		}
		share = max(share, (after.cpuSeconds-before[i].cpuSeconds)/length.Seconds())
	}
	return share, nil
}

func pageTime(ctx context.Context, s *repriseSystem) (time.Duration, error) {
	var times []time.Duration
	options := &client.WorkflowsOptions{}
	for range 21 {
		began := time.Now()
		page, err := s.Client().ListWorkflows(ctx, options)
		if err != nil {
			return 0, err
		}
		if _, err := s.Client().ListRuns(ctx, nil); err != nil {
			return 0, err
		}
		times, options.Cursor = append(times, time.Since(began)), page.Next
	}
	return quantile(times, 0.5), nil
}

// replaceFollower wipes a follower, so that it needs the whole state, while jobs fire.
func (b *bench) replaceFollower(ctx context.Context, s *repriseSystem, report func(what, format string, args ...any)) error {
	leader, err := s.Leader(ctx)
	if err != nil {
		return err
	}
	follower := s.Nodes[0]
	if follower == leader {
		follower = s.Nodes[1]
	}
	if err := errors.Join(follower.Stop(ctx), os.RemoveAll(follower.DataDir)); err != nil {
		return err
	}
	// It starts just before the jobs fall due, so that even a quick transfer meets them.
	from := time.Now().Truncate(time.Second).Add(2 * time.Second)
	if err := sleep.For(ctx, time.Until(from)-100*time.Millisecond); err != nil {
		return err
	}
	began := time.Now()
	if err := errors.Join(follower.Start(), follower.WaitReady(ctx)); err != nil {
		return err
	}
	took := time.Since(began)
	to := time.Now().Truncate(time.Second).Add(2 * time.Second)
	if err := sleep.For(ctx, time.Until(to)+time.Second); err != nil {
		return err
	}
	report("an empty node catches up under load", "in %.1f s; meanwhile %s", took.Seconds(), tallyOf(b.witness.take(), onTimeJobs, from, to))
	return nil
}
