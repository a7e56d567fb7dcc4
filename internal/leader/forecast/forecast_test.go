package forecast_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/forecast"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

const (
	day     = 24 * time.Hour
	nightly = `schedule: {cron: "5 0 0 * * *"}`
)

// rehearse plays the first night, and stops at the midnight before the second.
func rehearse(s *sim.Scenario, file string, night time.Duration) {
	s.Apply(file)
	s.Wait(night.String())
	s.Outage((day - night).String())
}

// sinceMidnight writes a time of the second night.
func sinceMidnight(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Sub(sim.Epoch.Add(day)).Round(time.Second).String()
}

func summary(runs []client.ForecastRun) string {
	var each []string
	for _, r := range runs {
		each = append(each, strings.TrimPrefix(r.Workflow, "default/")+" "+sinceMidnight(r.Start)+"-"+sinceMidnight(r.End))
	}
	return strings.Join(each, ", ")
}

// loads has an extract that does what the script says on the second night.
func loads(script string) string {
	return `[{kind: pool, name: db, limit: 1},
{name: extract, ` + nightly + `, tasks: [{name: a, command: 4s then ` + script + `, pool: db}]},
{name: stock, ` + nightly + `, tasks: [{name: a, command: 2s, pool: db}]},
{name: load, trigger: {all: [extract, stock]}, tasks: [{name: a, command: 3s}, {name: b, needs: a, raise: {event: loaded, dated: true}}]},
{name: report, ` + nightly + `, deadline: {finish_by: "00:00:40"}, notifications: [{on: [at_risk, deadline], email: ops@example.com}],
 tasks: [{name: loaded, wait: {event: loaded, dated: true}}, {name: a, needs: loaded, workflow: print}]},
{name: print, tasks: [{name: a, command: 15s}]}]`
}

func TestTheChainDecidesTheDeadline(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		rehearse(s, loads("4s"), 45*time.Second)
		for range 3 { // before the night, and twice within it
			d := s.Forecast("2027-03-02").Deadlines[0]
			s.Is(fmt.Sprint(d.Outlook, " ", sinceMidnight(d.Expected), " ", d.NoHistory), "on_time 29s false")
			s.Says(summary(d.Chain), "load 11s-14s, print 14s-29s, report 5s-29s")
			s.Wait("6s")
		}
		s.Wait("30s")
		s.OutboxIs("")
		s.Is(s.Forecast("2027-03-02").Runs, "[]")
		s.Is(summary(s.Forecast("2027-03-03").Deadlines[0].Chain[:2]), "extract 24h0m5s-24h0m9s, stock 24h0m5s-24h0m11s")
		s.Is(len(s.Forecast("2027-04-01").Runs), "5")
	})
}

func TestTheWarningComesAsSoonAsTheDeadlineIsOutOfReach(t *testing.T) {
	const must = "the run for 2027-03-02 must finish by 2027-03-02 00:00:40 UTC, and is "
	for script, want := range map[string]struct{ at, text string }{
		"1h":      {"at_risk@24h0m2", "expected to end at 2027-03-02 00:00:4"},
		"1s fail": {"at_risk@24h0m7s", "not expected to succeed; it is held up by default/extract for 2027-03-02: run 6 ended as failed"},
	} {
		sim.Play(t, func(s *sim.Scenario) {
			rehearse(s, loads(script), 45*time.Second)
			s.Wait("19s")
			s.Wait("5s")
			s.OutboxIs("at_risk")
			s.Says(s.Notices(), want.at)
			s.Says(s.Notices(), must+want.text)
			s.Says(s.Notices(), "held up by default/extract")
			s.Wait("20s")
			s.OutboxIs("at_risk deadline")
			s.Is(s.Forecast("2027-03-02").Deadlines[0].Outlook, "missed")
		})
	}
}

func TestARestartIsForecastWithWhatFollowsIt(t *testing.T) {
	s := sim.New(t)
	rehearse(s, loads("1s fail then 4s"), 45*time.Second)
	s.Wait("10s")
	s.Is(s.Forecast("2027-03-02").Deadlines[0].Outlook, "at_risk")
	s.Do(sim.Restart(6, ""))
	d := s.Forecast("2027-03-02").Deadlines[0]
	s.Is(fmt.Sprint(d.Outlook, " ", summary(d.Chain)), "on_time extract 10s-14s, load 14s-17s, print 17s-32s, report 5s-32s")
}

func TestARunThatAnItemSuspendsIsNotExpectedToEnd(t *testing.T) {
	s := sim.New(t)
	s.Run(`{name: w, suspend_on_error: true, tasks: [{name: a, for_each: {items: [eu]}, command: fail}]}`)
	s.Wait("2s")
	r := s.Forecast("").Runs[0]
	s.Is(sinceMidnight(r.End)+": "+r.Note, "never: it is suspended at task a")
}

func TestWhatCannotBeKnownIsSaid(t *testing.T) {
	s := sim.New(t)
	s.Apply(`[{kind: calendar, name: bank},
{name: feed, tasks: [{name: a, command: ok}]},
{name: off, schedule: {cron: "@daily", paused: true}, tasks: [{name: a, command: ok}]},
{name: busy, schedule: {every: 1m}, tasks: [{name: a, command: ok}]},
{name: close, schedule: {repeat: {months: 1, on: 2nd workday}, workdays: bank}, tasks: [{name: a, wait: {workflow: feed}}]},
{name: stuck, ` + nightly + `, tasks: [{name: a, wait: {workflow: off}, timeout: 1h}]}]`)
	var notes []string
	for _, r := range s.Forecast("2027-03-02").Runs {
		notes = append(notes, fmt.Sprintf("%s %t %s", r.Workflow, r.NoHistory, r.Note))
	}
	s.Is(strings.Join(notes, "\n"), `default/busy true one of 1440 on this date
default/close false 
default/feed true it is started from outside, which is taken to happen as early as it can
default/stuck false task a will time out
default/busy true one of 1440 on this date
default/off false the schedule is paused`)
}

func TestAChainNamesNoHiddenWorkflow(t *testing.T) {
	s := sim.New(t)
	rehearse(s, loads("4s"), 45*time.Second)
	state, now := s.Freeze(), model.TimeOf(sim.Epoch.Add(day))
	result, err := forecast.Make(state, now, state.Workflows(""), 0, func(path string) bool { return path != "default/stock" })
	s.Must(err)
	s.Is(fmt.Sprint(summary(result.Deadlines[0].Chain), " ", result.Deadlines[0].Omitted), "load 11s-14s, print 14s-29s, report 5s-29s 2")
}

// scriptedNight links each workflow to earlier ones, in each of the ways there are.
func scriptedNight(random *rand.Rand, workflows int, unit time.Duration, keys string) string {
	var file strings.Builder
	file.WriteString("{kind: pool, name: db, limit: 3}\n")
	for i := range workflows {
		earlier := func() int { return i - 1 - random.IntN(min(i, 20)) }
		start, wait := fmt.Sprintf(`schedule: {cron: "%d 0 0 * * *"}`, 1+random.IntN(20)), "raise: ready"
		switch kind := random.IntN(4); {
		case i < 3:
		case kind == 0:
			start = fmt.Sprint("trigger: w", earlier())
		case kind == 1:
			start = fmt.Sprintf("trigger: {all: [w%d, w%d]}", i-1, i-2)
		default:
			wait = fmt.Sprintf("wait: {workflow: w%d}", earlier())
		}
		took := func() time.Duration { return time.Duration(1000+random.IntN(4000)) * unit }
		fmt.Fprintf(&file, "---\n{name: w%d, %s, %stasks: [{name: a, %s}, {name: b, needs: a, command: %s, pool: db}, {name: c, needs: b, command: %s}]}\n",
			i, start, keys, wait, took(), took())
	}
	return file.String()
}

func TestASteadyNightIsForecastWithinFivePercent(t *testing.T) {
	const night = 150 * time.Second
	for seed := range uint64(4) {
		s := sim.Unchecked(t)
		rehearse(s, scriptedNight(rand.New(rand.NewPCG(seed, 1)), 30, time.Millisecond, ""), night)
		expected := s.Forecast("2027-03-02").Runs
		s.Is(len(expected), "30")
		s.Wait(night.String())
		var worst float64
		for _, e := range expected {
			w := s.Workflow(e.Workflow)
			s.Read(func(view fsm.View) {
				for r := range view.RunsOf(w, 0) {
					s.Is(r.Date().String()+" "+r.State.String(), "2027-03-02 succeeded")
					elapsed := sim.Since(r.EndedAt) - day
					worst = max(worst, float64(max(e.End.Sub(r.EndedAt.Std()).Abs(), e.Start.Sub(r.StartedAt.Std()).Abs()))/float64(elapsed))
					break
				}
			})
		}
		t.Logf("seed %d: the worst error is %.2f%% of the time since midnight", seed, 100*worst)
		if worst > 0.05 {
			t.Fail()
		}
	}
}

func BenchmarkLinkedWorkflows(b *testing.B) {
	for _, workflows := range []int{500, 5_000} {
		s := sim.Unchecked(b)
		file := scriptedNight(rand.New(rand.NewPCG(1, 1)), workflows, time.Microsecond, `deadline: {finish_by: "06:00"}, `)
		rehearse(s, file, time.Minute)
		b.Run(fmt.Sprint("forecast of ", workflows), func(b *testing.B) {
			for b.Loop() {
				if result := s.Forecast(""); len(result.Runs) != workflows || result.Deadlines[workflows-1].Outlook != client.OutlookOnTime {
					b.Fatalf("it has %d runs", len(result.Runs))
				}
			}
		})
		b.Run(fmt.Sprint("lock held for ", workflows), func(b *testing.B) {
			for b.Loop() {
				s.Freeze()
			}
		})
	}
}
