package raftnode

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkCommitToFollower is one step of a chain: commit, then wait for a follower to apply.
func BenchmarkCommitToFollower(b *testing.B) {
	c := startCluster(b, 3, nil)
	leader := c.leader()
	follower := c.up[c.except(leader.ID())[0]]
	reportSpread(b, func() time.Duration {
		start := time.Now()
		index, _, err := leader.Apply(b.Context(), []byte("step"))
		must(b, err)
		must(b, follower.WaitApplied(b.Context(), index))
		return time.Since(start)
	})
}

func BenchmarkConcurrentCommits(b *testing.B) {
	leader := startCluster(b, 3, nil).leader()
	entry := []byte("load" + strings.Repeat(" ", 4<<10))
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, _, err := leader.Apply(b.Context(), entry); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(leader.Stats().LogFileBytes>>20), "log-MiB")
}

func BenchmarkHandover(b *testing.B) {
	benchmarkChange(b, func(_ *cluster, old member) { must(b, old.Handover(b.Context(), "")) }, func(*cluster, member) {})
}

func BenchmarkLeaderDies(b *testing.B) {
	benchmarkChange(b, func(_ *cluster, old member) { old.stop() }, func(c *cluster, old member) {
		c.stop(old.ID())
		c.start(old.ID())
	})
}

func BenchmarkLeaderFallsSilent(b *testing.B) {
	benchmarkChange(b,
		func(c *cluster, old member) { c.isolate(old.ID(), swallowing) },
		func(c *cluster, old member) { c.isolate(old.ID(), passing) })
}

// benchmarkChange times a fault up to the next leader's first commit.
func benchmarkChange(b *testing.B, fault, repair func(*cluster, member)) {
	c := startCluster(b, 3, nil)
	reportSpread(b, func() time.Duration {
		old, start := c.leader(), time.Now()
		fault(c, old)
		c.leader(c.except(old.ID())...)
		took := time.Since(start)
		repair(c, old)
		c.converge()
		return took
	})
}

func reportSpread(b *testing.B, measure func() time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, measure())
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
}
