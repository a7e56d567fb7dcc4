package fsm_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// BenchmarkWaking shows the cost of a success that wakes ten runs, on three replicas. It must not grow with those that wait for other dates.
func BenchmarkWaking(b *testing.B) {
	for _, others := range []int{0, 2_000, 20_000} {
		b.Run(fmt.Sprint(others, " others"), func(b *testing.B) {
			s := sim.Unchecked(b)
			s.Apply("[{name: load, tasks: [{name: a, raise: e}]}, {name: w, schedule: {overlap: allow}, tasks: [{name: a, wait: {workflow: load}}]}]")
			start := func(name string, date calendar.Date, runs int) {
				commands := make([]command.Command, runs)
				for i := range commands {
					commands[i].Start = &command.Start{Workflow: "default/" + name, Revision: 1, Day: model.Day{Date: date}}
				}
				s.Commit(commands...)
			}
			date := dateOf(mar1)
			for range others / 200 {
				date--
				start("w", date, 200)
			}
			for b.Loop() {
				date--
				b.StopTimer()
				start("w", date, 10)
				b.StartTimer()
				start("load", date, 1)
			}
			s.Is(len(s.Workflow("w").Active), fmt.Sprint(others))
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkDateMemory sets the most that the outcomes of a daily schedule come to, over three years, beside the state of the schedule itself.
func BenchmarkDateMemory(b *testing.B) {
	const schedules, batch = 20_000, 5_000
	s := sim.Unchecked(b)
	for first := 0; first < schedules; first += batch {
		var file strings.Builder
		for i := range batch {
			file.WriteString(job(fmt.Sprint("w", first+i), "schedule: {cron: 0 2 * * *}", "ok"))
		}
		s.Apply(file.String())
	}
	var longest model.DateSet
	for set, date := longest, dateOf(mar1); date < dateOf(mar1)+3*limits.DateMemoryDays; date++ {
		if set = set.With(date, date); len(set.Words) > len(longest.Words) {
			longest = set
		}
	}
	for b.Loop() {
		before, machine := liveHeap(), fsm.New()
		for i, entry := range s.Log() {
			_, err := machine.Apply(uint64(i+1), entry)
			s.Must(err)
		}
		outcomes := make([]*model.Dates, schedules)
		plain := liveHeap()
		for i := range outcomes {
			outcomes[i] = &model.Dates{Done: model.DateSet{Words: make([]uint64, len(longest.Words))}}
		}
		b.ReportMetric((plain-before)/schedules, "B/schedule")
		b.ReportMetric((liveHeap()-plain)/schedules, "B/outcomes")
		runtime.KeepAlive(machine)
		runtime.KeepAlive(outcomes)
	}
	runtime.KeepAlive(s)
}
