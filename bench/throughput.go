package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise/internal/sleep"
)

// point is the lateness at one rate.
type point struct {
	rate int
	tally
}

// watch tallies the first jobs over a whole number of seconds, after a moment to settle.
func (b *bench) watch(ctx context.Context, jobs int, length time.Duration) (tally, error) {
	from := time.Now().Add(2 * time.Second).Truncate(time.Second)
	to := from.Add(length.Truncate(time.Second))
	err := sleep.For(ctx, time.Until(to)+1500*time.Millisecond)
	return tallyOf(b.witness.take(), jobs, from, to), err
}

func (b *bench) atRate(ctx context.Context, who contender, rate int, like job, length time.Duration) (t tally, err error) {
	err = b.with(ctx, who, func(s system) error {
		if err := s.define(ctx, makeJobs(rate, like)); err != nil {
			return err
		}
		var profiling errgroup.Group
		if own, ours := s.(*repriseSystem); ours && b.profiles != "" {
			profiling.Go(func() error { return b.profile(ctx, own, rate, length) })
		}
		t, err = b.watch(ctx, rate, length)
		return errors.Join(err, profiling.Wait())
	})
	log.Printf("%s at %d a second for %s: %s", who, rate, length, t)
	return t, err
}

func (b *bench) profile(ctx context.Context, s *repriseSystem, rate int, length time.Duration) error {
	leader, err := s.Leader(ctx)
	if err != nil {
		return err
	}
	url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", s.debug[leader.ID].Address(), length.Seconds())
	return get(ctx, url, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		return errors.Join(err, os.WriteFile(filepath.Join(b.profiles, fmt.Sprintf("leader-%d.pprof", rate)), data, 0o644))
	})
}

// climb tries rates upwards until one fails, then downwards until one holds for the full time.
func (b *bench) climb(ctx context.Context, who contender, rates []int, like job) (best point, tried []point, err error) {
	for _, rate := range rates {
		t, err := b.atRate(ctx, who, rate, like, b.probe)
		if err != nil {
			return point{}, tried, err
		}
		if !t.sustained(who) {
			break
		}
		tried = append(tried, point{rate, t})
	}
	for _, p := range slices.Backward(tried) {
		t, err := b.atRate(ctx, who, p.rate, like, b.hold)
		if err != nil || t.sustained(who) {
			return point{p.rate, t}, tried, err
		}
	}
	return point{}, tried, fmt.Errorf("%s sustained none of the rates", who)
}

var httpRates = map[contender][]int{
	reprise: {10, 100, 1000, 3000, 4500, 6000, 7500, 9000, 11_000, 13_000, 16_000, 20_000, 30_000, 50_000},
	dkron:   {10, 100, 150, 200, 250, 300, 400, 600, 1000, 2000},
}

func (b *bench) sustainedHTTP(ctx context.Context) error {
	curves := map[contender][]point{}
	for _, who := range b.contenders() {
		best, tried, err := b.climb(ctx, who, httpRates[who], job{})
		if err != nil {
			return err
		}
		curves[who] = tried
		if who == reprise {
			b.peak = best.rate
		}
		b.report(who, fmt.Sprintf("HTTP starts a second, held for %s", b.hold), "%d (p99 %s)", best.rate, ms(best.p99))
		if i := slices.IndexFunc(tried, func(p point) bool { return p.rate == 100 }); i >= 0 {
			b.report(who, "Lateness p50 / p99, 100 jobs each second", "%s / %s", ms(tried[i].p50), ms(tried[i].p99))
		}
	}
	if b.plot == "" {
		return nil
	}
	return os.WriteFile(b.plot, plot(curves), 0o644)
}

func (b *bench) sustainedShell(ctx context.Context) error {
	bare, err := b.bareShellRate(ctx)
	if err != nil {
		return err
	}
	percents := map[contender][]int{reprise: {30, 40, 50, 60, 65, 70, 75, 80, 85, 90}, dkron: {2, 4, 6, 8, 12, 16, 24, 32, 50}}
	for _, who := range b.contenders() {
		var rates []int
		for _, percent := range percents[who] {
			rates = append(rates, (bare*percent+99)/100)
		}
		best, _, err := b.climb(ctx, who, rates, job{shell: true})
		if err != nil {
			return err
		}
		b.report(who, fmt.Sprintf("Shell starts a second, held for %s (%d with no scheduler)", b.hold, bare),
			"%d (%d%%)", best.rate, best.rate*100/bare)
	}
	return nil
}

// bareShellRate starts the same command on every core, with no scheduler.
func (b *bench) bareShellRate(ctx context.Context) (int, error) {
	const length = 5 * time.Second
	b.witness.take()
	var shells errgroup.Group
	began := time.Now()
	for range 4 * runtime.NumCPU() {
		shells.Go(func() (err error) {
			for err == nil && time.Since(began) < length {
				err = errors.Join(exec.Command("/bin/sh", "-c", b.witness.command(0)).Run(), ctx.Err())
			}
			return err
		})
	}
	err := shells.Wait()
	return int(float64(b.witness.count()) / time.Since(began).Seconds()), err
}

func (b *bench) burst(ctx context.Context) error {
	const size, patience = 10_000, 90 * time.Second
	lead := map[contender]time.Duration{reprise: 6 * time.Second, dkron: 45 * time.Second}
	return b.withEach(ctx, func(who contender, s system) error {
		due := time.Now().Add(lead[who]).Truncate(time.Second)
		if err := s.define(ctx, makeJobs(size, job{at: due})); err != nil {
			return err
		}
		if time.Now().After(due) {
			return fmt.Errorf("%s took more than %s to define the jobs", who, lead[who])
		}
		await(ctx, time.Until(due)+patience, func() bool { return b.witness.count() >= size })
		if err := sleep.For(ctx, 3*time.Second); err != nil { // for doubles
			return err
		}
		arrivals, started, last := b.witness.take(), map[int]bool{}, time.Duration(0)
		for _, a := range arrivals {
			if !started[a.job] {
				started[a.job], last = true, time.UnixMicro(a.at).Sub(due)
			}
		}
		figure := fmt.Sprintf("%.2f s", last.Seconds())
		if len(started) < size {
			figure = fmt.Sprintf("%d started after %.0f s", len(started), time.Since(due).Seconds())
		}
		figure += fmt.Sprintf(", %d doubled", len(arrivals)-len(started))
		if own, ours := s.(*repriseSystem); ours {
			elections, err := own.elections(ctx)
			if err != nil {
				return err
			}
			figure += fmt.Sprintf(", %d elections", elections)
		}
		b.report(who, "10,000 due in one second: last start", "%s", figure)
		return nil
	})
}

func (b *bench) chain(ctx context.Context) error {
	const steps = 100
	return b.withEach(ctx, func(who contender, s system) error {
		if err := s.defineChain(ctx, steps); err != nil {
			return err
		}
		step, err := b.timeChain(ctx, s, steps)
		if err == nil {
			b.report(who, "Chain of 100 steps, each step", "%s", ms(step))
		}
		return err
	})
}

// timeChain returns the median time of a step.
func (b *bench) timeChain(ctx context.Context, s system, steps int) (time.Duration, error) {
	const rounds = 9
	var each []time.Duration
	for range rounds {
		if err := s.start(ctx, 0); err != nil {
			return 0, err
		}
		if !await(ctx, time.Minute, func() bool { return b.witness.count() >= steps }) {
			return 0, fmt.Errorf("the chain made %d of %d steps", b.witness.count(), steps)
		}
		arrivals := b.witness.take()
		each = append(each, time.Duration(arrivals[steps-1].at-arrivals[0].at)*time.Microsecond/time.Duration(steps-1))
	}
	return quantile(each, 0.5), nil
}

func (b *bench) bulkApply(ctx context.Context) error {
	sizes := map[contender]int{reprise: 50_000, dkron: 3_000}
	return b.withEach(ctx, func(who contender, s system) error {
		jobs := makeJobs(sizes[who], job{at: time.Now().Add(24 * time.Hour)})
		began := time.Now()
		if err := s.define(ctx, jobs); err != nil {
			return err
		}
		b.report(who, "Workflows applied a second", "%.0f", float64(len(jobs))/time.Since(began).Seconds())
		return nil
	})
}
