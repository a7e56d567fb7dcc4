package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const (
	nightlies     = 1_000
	nightlyTasks  = 60
	regions       = 20
	day           = 24 * time.Hour
	pagesPerKind  = 21
	faultsPerKind = 7
)

// history measures a cluster that has 1,000 nightly workflows of sixty tasks, with each length of history.
func (b *bench) history(ctx context.Context) error {
	for _, nights := range b.nights {
		seed := func(cluster *localcluster.Cluster) error { return seedHistory(ctx, cluster.Nodes, nights) }
		if err := b.withSeed(ctx, localcluster.Config{}, seed, func(s *repriseSystem) error { return b.measureHistory(ctx, s, nights) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureHistory(ctx context.Context, s *repriseSystem, nights int) error {
	report := func(what, format string, args ...any) {
		b.report(reprise, fmt.Sprintf("History of %d runs: %s", nights*nightlies, what), format, args...)
	}
	began := time.Now()
	copied := await(ctx, time.Hour, func() bool {
		return !slices.ContainsFunc(s.Nodes, func(node *localcluster.Node) bool {
			cluster, err := node.Client().Stale().Cluster(ctx)
			return err != nil || slices.ContainsFunc(cluster.Nodes, func(n client.Node) bool { return n.HistoryNotice != "" })
		})
	})
	if !copied {
		return errors.New("the empty nodes did not copy the archive")
	}
	if nights > 0 {
		file, err := os.Stat(filepath.Join(s.Nodes[0].DataDir, history.FileName))
		if err != nil {
			return err
		}
		report("disk; copy to two empty nodes", "%d MiB; %.0f s", file.Size()>>20, time.Since(began).Seconds())
		if err := errors.Join(timePages(ctx, s, nights, report), timeTonight(ctx, s, nights, report)); err != nil {
			return err
		}
	}
	if err := sleep.For(ctx, 5*time.Second); err != nil {
		return err
	}
	heap, err := s.liveHeap(ctx, s.Nodes[0])
	if err != nil {
		return err
	}
	used, err := usageOf(ctx, s.Nodes[0])
	if err != nil {
		return err
	}
	report("resident memory; live heap", "%.0f MiB; %.0f MiB", used.residentBytes/(1<<20), heap/(1<<20))

	var failovers, restarts, restartCPU []time.Duration
	for range faultsPerKind {
		leader, err := s.Leader(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		leader.Kill()
		if _, err := s.Client().Pause(ctx, nightlyPath(0)); err != nil {
			return err
		}
		failovers, began = append(failovers, time.Since(began)), time.Now()
		if err := errors.Join(leader.Start(), leader.WaitReady(ctx)); err != nil {
			return err
		}
		restarts = append(restarts, time.Since(began))
		if used, err = usageOf(ctx, leader); err != nil {
			return err
		}
		restartCPU = append(restartCPU, time.Duration(used.cpuSeconds*float64(time.Second)))
	}
	report("first write after the leader's death; restart until ready; its CPU (medians)", "%s; %s; %s", middle(failovers), middle(restarts), middle(restartCPU))
	return nil
}

func timePages(ctx context.Context, s *repriseSystem, nights int, report func(what, format string, args ...any)) error {
	night := func() time.Time { return time.Now().UTC().Add(-time.Duration(1+rand.IntN(nights)) * day) }
	for _, kind := range []struct {
		name    string
		options func() client.RunsOptions
	}{
		{"workflow", func() client.RunsOptions { return client.RunsOptions{Workflow: nightlyPath(rand.IntN(nightlies))} }},
		{"date", func() client.RunsOptions { return client.RunsOptions{Date: night().Format(time.DateOnly)} }},
		{"state", func() client.RunsOptions { return client.RunsOptions{States: []client.RunState{client.RunFailed}} }},
		{"parameter", func() client.RunsOptions {
			return client.RunsOptions{Params: map[string]string{"region": fmt.Sprint("r", rand.IntN(regions))}}
		}},
		{"folder, state and until", func() client.RunsOptions {
			return client.RunsOptions{Folder: "team-3", States: []client.RunState{client.RunFailed}, Until: night().Add(day)}
		}},
	} {
		var took []time.Duration
		runs := 0
		before, err := usageOf(ctx, s.Nodes[0])
		if err != nil {
			return err
		}
		for range pagesPerKind {
			options, began := kind.options(), time.Now()
			options.WithoutTasks = true
			page, err := s.Nodes[0].Client().ListRuns(ctx, &options)
			if err != nil {
				return err
			}
			took, runs = append(took, time.Since(began)), runs+len(page.Items)
		}
		if runs == 0 {
			return fmt.Errorf("no run was found by %s", kind.name)
		}
		after, err := usageOf(ctx, s.Nodes[0])
		if err != nil {
			return err
		}
		report("a page by "+kind.name+" (median, worst; the node's CPU)", "%s, %s; %.0f ms for %d runs",
			middle(took), slices.Max(took).Round(100*time.Microsecond), 1000*(after.cpuSeconds-before.cpuSeconds)/pagesPerKind, runs/pagesPerKind)
	}
	return nil
}

func timeTonight(ctx context.Context, s *repriseSystem, nights int, report func(what, format string, args ...any)) error {
	var took []time.Duration
	for range pagesPerKind {
		began := time.Now()
		date := began.UTC().Add(-time.Duration(1+rand.IntN(nights)) * day).Format(time.DateOnly)
		if _, err := s.Nodes[0].Client().Night(ctx, &client.NightOptions{Date: date}); err != nil {
			return err
		}
		took = append(took, time.Since(began))
	}
	report("Tonight for a past date (median, worst)", "%s, %s", middle(took), slices.Max(took).Round(100*time.Microsecond))
	return nil
}

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2].Round(100 * time.Microsecond)
}
