package night_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/server/night"
	"github.com/reprise/reprise/internal/verify/sim"
)

func ask(s *sim.Scenario, since time.Duration, change func(*night.Question)) *client.Night {
	state := s.Freeze()
	q := night.Question{
		Read: s.Read, State: state, Workflows: state.Workflows(""), Visible: func(string) bool { return true }, Now: sim.Epoch.Add(since), Limit: 100,
	}
	if change != nil {
		change(&q)
	}
	result, _ := night.Make(context.Background(), q)
	return result
}

// rows gives each workflow's standing, the outlooks of its deadlines and, after "<", what is in its way.
func rows(workflows []client.NightWorkflow) string {
	var each []string
	for _, w := range workflows {
		row := w.Workflow + " " + string(w.Standing)
		for _, d := range w.Deadlines {
			row += " " + string(d.Outlook)
		}
		if w.InTheWay != nil {
			row += " <" + w.InTheWay.Workflow
		}
		each = append(each, strings.TrimSpace(row))
	}
	return strings.ReplaceAll(strings.Join(each, ", "), "default/", "")
}

const loads = `[{name: load, schedule: {cron: "5 0 0 * * *"}, tasks: [{name: a, command: 1s fail then 2s}]},
{name: report, trigger: {all: [load]}, deadline: {finish_by: "00:00:30"}, tasks: [{name: a, command: 2s}]},
{name: later, schedule: {cron: "0 9 * * *"}, deadline: {start_by: "10:00"}, tasks: [{name: a, command: ok}]},
{name: off, schedule: {cron: "0 9 * * *", paused: true}, tasks: [{name: a, command: ok}]},
{name: yearly, schedule: {cron: "0 9 1 1 *"}, tasks: [{name: a, command: ok}]},
{name: by-hand, tasks: [{name: a, command: ok}]}]`

func TestADeadlineGoesFromAtRiskToMet(t *testing.T) {
	for _, c := range []struct{ delay, before, after string }{{"1s", "at_risk", "met"}, {"30s", "missed", "met_late"}} {
		s := sim.New(t)
		s.Apply(loads)
		s.Is(rows(ask(s, 0, nil).Items), "later to_come on_time, load to_come, report to_come on_time")
		s.Wait("9s")
		s.Wait(c.delay)
		delay, err := time.ParseDuration(c.delay)
		s.Must(err)
		now := 9*time.Second + delay
		failed := ask(s, now, nil)
		s.Is(rows(failed.Items), "report trouble "+c.before+" <load, load trouble, later to_come on_time")
		s.Is(fmt.Sprint(failed.Counts, failed.Threatened), "map[to_come:1 trouble:2] 1")
		s.Do(sim.Restart(1, ""))
		s.Says(rows(ask(s, now, nil).Items), "load under_way")
		s.Wait("6s")
		mended := ask(s, now+6*time.Second, nil)
		s.Is(rows(mended.Items), "later to_come on_time, load succeeded, report succeeded "+c.after)
		s.Is(fmt.Sprint(mended.Items[1].Runs[0].State, " ", mended.Items[1].Runs[1].State), "succeeded failed")
	}
}

func TestAPageBringsWhatItDependsOnUnlessThatIsHidden(t *testing.T) {
	s := sim.New(t)
	s.Apply(loads)
	s.Wait("9s")
	first := ask(s, 9*time.Second, func(q *night.Question) { q.Limit = 1 })
	s.Is(rows(first.Items)+"; "+rows(first.Upstream), "report trouble at_risk <load; load")
	s.Is(rows(ask(s, 9*time.Second, func(q *night.Question) { q.Skip, q.Standing = 1, client.StandingTrouble }).Items), "load trouble")
	hidden := ask(s, 9*time.Second, func(q *night.Question) {
		q.Limit, q.Visible = 1, func(path string) bool { return path != "default/load" }
	})
	s.Is(fmt.Sprint(rows(hidden.Items), hidden.Items[0].Needs, hidden.Upstream), "report trouble at_risk <report[] []")
}

func TestAMissedTimeIsTrouble(t *testing.T) {
	s := sim.New(t)
	s.Apply(`{name: hourly, schedule: {cron: "30 * * * *", missed: skip}, tasks: [{name: a, command: ok}]}`)
	s.Outage("2h")
	s.Wait("5s")
	w := ask(s, 2*time.Hour+5*time.Second, nil).Items[0]
	s.Is(fmt.Sprint(w.Standing, " ", w.Outcome), "trouble missed")
}

func TestTheDateIsThatOfMostSchedules(t *testing.T) {
	s := sim.New(t)
	s.Apply(`{name: load, schedule: {cron: "0 1 * * *", day_starts: "06:00"}, tasks: [{name: a, command: ok}]}`)
	s.Is(ask(s, 0, nil).Date, "2027-02-28")
}

func BenchmarkNight(b *testing.B) {
	for _, workflows := range []int{10_000, 100_000} {
		s := sim.Unchecked(b)
		for folder := range workflows / 1000 {
			var file strings.Builder
			for i := range 1000 {
				deadline := ""
				if i%50 == 0 {
					deadline = `deadline: {finish_by: "06:00"}, `
				}
				fmt.Fprintf(&file, "---\n{folder: f%d, name: w%d, schedule: {cron: '%d 1 * * *'}, %stasks: [{name: a, command: ok}]}\n", folder, i, i%60, deadline)
			}
			s.Apply(file.String())
		}
		// For a later date, every schedule has to be compiled.
		for name, date := range map[string]calendar.Date{"today": calendar.UTCDate(sim.Epoch), "tomorrow": calendar.UTCDate(sim.Epoch) + 1} {
			b.Run(fmt.Sprint(workflows, " ", name), func(b *testing.B) {
				for b.Loop() {
					if n := ask(s, 0, func(q *night.Question) { q.Date = date }).Counts[client.StandingToCome]; n != workflows {
						b.Fatalf("%d are to come", n)
					}
				}
			})
		}
	}
}
