package main

import (
	"context"
	"fmt"
	"time"

	"github.com/reprise/reprise/workflow"
)

// nightWidth is the workflows in each layer of the night. Each waits for two of the layer before.
const nightWidth = 100

// night runs the nightly workflows with real commands that do next to nothing, so that the scheduler's share is as large as it can be.
func (b *bench) night(ctx context.Context) error {
	const tasks = nightlies * nightlyTasks
	bare, err := b.bareShellRate(ctx)
	if err != nil {
		return err
	}
	return b.withReprise(ctx, func(s *repriseSystem) error {
		workflows := make([]*workflow.Workflow, nightlies)
		for i := range workflows {
			w := nightly(i)
			if w.Schedule = nil; i >= nightWidth {
				layerBefore := (i/nightWidth - 1) * nightWidth
				w.Trigger = &workflow.Trigger{All: &[]string{nightlyPath(i - nightWidth), nightlyPath(layerBefore + (i+1)%nightWidth)}}
			}
			for t := range w.Tasks {
				w.Tasks[t].Command.Shell = b.witness.command(i*nightlyTasks + t)
			}
			workflows[i] = w
		}
		if err := s.apply(ctx, workflows...); err != nil {
			return err
		}
		began := time.Now()
		for i := range nightWidth {
			if _, err := s.Client().Start(ctx, nightlyPath(i), nil); err != nil {
				return err
			}
		}
		await(ctx, 30*time.Minute, func() bool { return b.witness.count() >= tasks })
		took, arrivals, seen := time.Since(began).Seconds(), b.witness.take(), map[int]bool{}
		for _, a := range arrivals {
			seen[a.job] = true
		}
		if len(seen) != tasks || len(arrivals) != tasks {
			return fmt.Errorf("%d of %d tasks ran, in %d starts", len(seen), tasks, len(arrivals))
		}
		alone := float64(tasks) / float64(bare)
		b.report(reprise, "A night of 1,000 linked sixty-task workflows", "%.0f s, or %.2f times the %.0f s of the commands alone", took, took/alone, alone)
		return nil
	})
}
