package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/workflow"
)

// flood has a task print at a set rate, in ten bursts a second.
func (b *bench) flood(ctx context.Context) error {
	bursts := int(b.hold / (100 * time.Millisecond))
	script := fmt.Sprintf("for i in $(seq %d); do sleep 0.1 & head -c %d /dev/zero; wait; done", bursts, b.floodMB*100_000)
	what := fmt.Sprintf("A task that prints %d MB a second for %s", b.floodMB, b.hold)
	return b.beside(ctx, what, bursts*b.floodMB*100_000, workflow.Task{Name: "print", Command: &workflow.Command{Shell: script}})
}

// keep has a task keep a large file, which two tasks then check side by side, and so not both on its node.
func (b *bench) keep(ctx context.Context) error {
	const dir = "${REPRISE_RUN_DIR}"
	tasks := []workflow.Task{{
		Name: "make", Dir: dir, Keep: []string{"big", "sum"},
		Command: &workflow.Command{Shell: fmt.Sprintf("head -c %d /dev/urandom | tee big | cksum > sum", b.keepMiB<<20)},
	}}
	for _, name := range []string{"check", "check-too"} {
		tasks = append(tasks, workflow.Task{Name: name, Needs: []string{"make"}, Dir: dir, Command: &workflow.Command{Shell: "cksum < big | cmp - sum"}})
	}
	return b.beside(ctx, fmt.Sprintf("A task that keeps %d MiB, for two others", b.keepMiB), b.keepMiB<<20, tasks...)
}

// beside runs tasks that move some bytes beside on-time work, and reports what that and the nodes suffer.
func (b *bench) beside(ctx context.Context, what string, bytes int, tasks ...workflow.Task) error {
	return b.withReprise(ctx, func(s *repriseSystem) error {
		heavy := &workflow.Workflow{Name: "heavy", Spread: true, Tasks: tasks}
		if err := errors.Join(s.apply(ctx, heavy), s.define(ctx, makeJobs(onTimeJobs, job{}))); err != nil {
			return err
		}
		quiet, err := b.watch(ctx, onTimeJobs, b.probe)
		if err != nil {
			return err
		}
		before, err := s.mostMemory(ctx)
		if err != nil {
			return err
		}
		from := time.Now().Truncate(time.Second).Add(time.Second)
		if err := sleep.For(ctx, time.Until(from)); err != nil {
			return err
		}
		run, err := s.Client().Start(ctx, heavy.Name, nil)
		most := before
		for err == nil && !run.State.Settled() {
			var now int
			now, err = s.mostMemory(ctx)
			most = max(most, now)
			err = errors.Join(err, sleep.For(ctx, 250*time.Millisecond))
			if err == nil {
				run, err = s.Client().Run(ctx, run.ID)
			}
		}
		if err != nil {
			return err
		} else if run.State != client.RunSucceeded {
			return fmt.Errorf("the run is %s: %s", run.State, run.Cause)
		}
		to := time.Now().Truncate(time.Second).Add(time.Second)
		if err := sleep.For(ctx, time.Until(to)+time.Second); err != nil {
			return err
		}
		took := run.EndedAt.Sub(run.StartedAt)
		elections, err := s.elections(ctx)
		b.report(reprise, what, "%.1f s, at %.0f MB a second; %d elections; most resident memory %d MiB, from %d; on-time work: %s (before: %s)",
			took.Seconds(), float64(bytes)/1e6/took.Seconds(), elections, most, before, tallyOf(b.witness.take(), onTimeJobs, from, to), quiet)
		return err
	})
}

// mostMemory returns the resident memory of the node that has the most, in MiB.
func (s *repriseSystem) mostMemory(ctx context.Context) (most int, _ error) {
	for _, node := range s.Nodes {
		u, err := usageOf(ctx, node)
		if err != nil {
			return 0, err
		}
		most = max(most, int(u.residentBytes)>>20)
	}
	return most, nil
}
