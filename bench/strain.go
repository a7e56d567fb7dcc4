package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"path/filepath"
	"runtime"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/workflow"
)

// outage stops the cluster and starts it again with every clock a day on. One schedule then
// records a day of misses, and another catches up on them.
func (b *bench) outage(ctx context.Context) error {
	const day, catchingUp = 24 * time.Hour, onTimeJobs
	return b.withReprise(ctx, func(s *repriseSystem) error {
		err := s.defineAs(ctx, makeJobs(onTimeJobs+1, job{}), func(w *workflow.Workflow, j job) {
			if j.id == catchingUp {
				w.Schedule.Missed = workflow.MissedAll
			}
		})
		if err != nil {
			return err
		}
		s.KillAll()
		for _, node := range s.Nodes {
			node.Flags = append(node.Flags, "--drill-clock-offset", day.String())
		}
		if err := errors.Join(s.StartAll(), s.WaitReady(ctx)); err != nil {
			return err
		}
		from := time.Now().Truncate(time.Second).Add(time.Second)
		to := from.Add(b.probe)
		if err := sleep.For(ctx, time.Until(to)+time.Second); err != nil {
			return err
		}
		arrivals, caughtUp := b.witness.take(), 0
		for i := range arrivals {
			arrivals[i].scheduled -= day.Microseconds()
			if arrivals[i].job == catchingUp {
				caughtUp++
			}
		}
		schedule, err := s.Client().Schedule(ctx, s.workflow(job{}).Name, nil)
		if err != nil || len(schedule.Skipped) == 0 {
			return errors.Join(errors.New("the outage left no record"), err)
		}
		b.report(reprise, "After a day's outage of 101 schedules", "%d misses in one record; %.0f catch-up runs a second; on-time work: %s",
			schedule.Skipped[0].Count, float64(caughtUp)/time.Since(from).Seconds(), tallyOf(arrivals, onTimeJobs, from, to))
		return nil
	})
}

// saturation keeps every core busy with tasks, four times over.
func (b *bench) saturation(ctx context.Context) error {
	return b.withReprise(ctx, func(s *repriseSystem) error {
		burners := &workflow.Workflow{Name: "burn", Spread: true, Schedule: &workflow.Schedule{Continuous: true}}
		for i := range 4 * runtime.NumCPU() {
			burners.Tasks = append(burners.Tasks, workflow.Task{Name: fmt.Sprint("burn", i), Command: &workflow.Command{Shell: "while :; do :; done"}})
		}
		if err := errors.Join(s.apply(ctx, burners), s.define(ctx, makeJobs(onTimeJobs, job{}))); err != nil {
			return err
		}
		t, err := b.watch(ctx, onTimeJobs, b.hold)
		if err != nil {
			return err
		}
		elections, err := s.elections(ctx)
		b.report(reprise, fmt.Sprintf("%d spinning tasks for %s", len(burners.Tasks), b.hold), "%d elections; %s", elections, t)
		return err
	})
}

// overload offers shell tasks far faster than the machine can start them.
func (b *bench) overload(ctx context.Context) error {
	const rate = 10_000
	return b.withReprise(ctx, func(s *repriseSystem) error {
		if err := errors.Join(s.defineChain(ctx, 1), s.define(ctx, makeJobs(rate, job{shell: true})), sleep.For(ctx, b.hold/2)); err != nil {
			return err
		}
		const tries = 20
		pushedBack := 0
		for range tries {
			response, err := http.Post(s.Nodes[0].URL+"/v1/workflows/default/chain/runs", "", nil)
			if err != nil {
				return err
			}
			response.Body.Close()
			if response.StatusCode == http.StatusTooManyRequests {
				pushedBack++
			}
			if err := sleep.For(ctx, 130*time.Millisecond); err != nil {
				return err
			}
		}
		var missed int64
		for id := 0; id < rate; id += 100 {
			schedule, err := s.Client().Schedule(ctx, s.workflow(job{id: id}).Name, &client.ScheduleOptions{})
			if err != nil {
				return err
			}
			for _, skip := range schedule.Skipped {
				missed += skip.Count
			}
		}
		elections, err := s.elections(ctx)
		b.report(reprise, fmt.Sprintf("%d shell starts a second offered for %s", rate, b.hold/2),
			"%d started; %d misses recorded by a sample of 100 schedules; %d of %d manual starts got 429; %d elections",
			b.witness.count(), missed, pushedBack, tries, elections)
		return err
	})
}

// endurance holds half the peak rate, and compares the most memory and disk of each quarter of the time.
func (b *bench) endurance(ctx context.Context) error {
	if b.peak == 0 {
		return errors.New("run http first, or give --peak")
	}
	rate := b.peak / 2
	return b.withReprise(ctx, func(s *repriseSystem) error {
		keepAQuarter := func(w *workflow.Workflow, _ job) { w.History = &workflow.History{Runs: int(b.soak.Seconds() / 4)} }
		if err := s.defineAs(ctx, makeJobs(rate, job{}), keepAQuarter); err != nil {
			return err
		}
		var memory, heap, disk [4]int
		var total tally
		// Each window is judged one window later, so that none of its arrivals is cut off.
		const window = 10 * time.Second
		began := time.Now().Add(2 * time.Second).Truncate(time.Second)
		var previous []arrival
		for elapsed := time.Duration(0); elapsed <= b.soak; elapsed += window {
			if err := sleep.For(ctx, time.Until(began.Add(elapsed+window))); err != nil {
				return err
			}
			arrivals := b.witness.take()
			if elapsed > 0 {
				t := tallyOf(append(previous, arrivals...), rate, began.Add(elapsed-window), began.Add(elapsed))
				total.expected, total.delivered, total.doubled = total.expected+t.expected, total.delivered+t.delivered, total.doubled+t.doubled
				total.p50, total.p99, total.worst = max(total.p50, t.p50), max(total.p99, t.p99), max(total.worst, t.worst)
			}
			previous = arrivals
			quarter := min(4*elapsed/b.soak, 3)
			for _, node := range s.Nodes {
				u, err := usageOf(ctx, node)
				if err != nil {
					return err
				}
				memory[quarter], heap[quarter] = max(memory[quarter], int(u.residentBytes)>>20), max(heap[quarter], int(u.heapBytes)>>20)
				disk[quarter] = max(disk[quarter], folderBytes(node.DataDir)>>20)
			}
			if elapsed%time.Minute == 0 {
				log.Printf("%s: memory %v MiB, heap %v MiB, disk %v MiB, %s", elapsed, memory, heap, disk, total)
			}
		}
		elections, err := s.elections(ctx)
		b.report(reprise, fmt.Sprintf("%d a second for %s", rate, b.soak),
			"%d elections; most resident memory in each quarter %v MiB; heap %v MiB; disk %v MiB; %s (each of the worst 10 s)", elections, memory, heap, disk, total)
		return err
	})
}

// folderBytes passes over files that vanish meanwhile, as old snapshots do.
func folderBytes(dir string) (bytes int) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += int(info.Size())
			}
		}
		return nil
	})
	return bytes
}
