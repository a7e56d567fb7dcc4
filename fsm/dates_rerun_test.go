package fsm_test

import (
	"context"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/verify/sim"
)

// diamond leads from load to end by a trigger and by a wait. The way by the wait is the slower.
func diamond(load string) string {
	return job("load", at("10")+"}", load) + job("left", "trigger: load", "ok") + waiter("right", at("5")+"}", "workflow: load", "3s") +
		job("end", "trigger: {all: [left, right]}", "ok")
}

const diamondOnce = "load@03-01 right@03-01 left@03-01 end@03-01"

// since returns what has begun after the first n tasks.
func since(s *sim.Scenario, n int) string { return strings.Join(strings.Fields(began(s))[n:], " ") }

func TestARerunRunsEachDownstreamWorkflowOnceAndInOrder(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(diamond("1s") + waiter("unused", onDemand, "workflow: load", "ok"))
		s.Wait("20s")
		s.Is(began(s), diamondOnce)
		s.Archive()
		steps, err := s.TryRerun("load", client.RerunRequest{Date: mar1, Downstream: true, DryRun: true})
		s.Must(err)
		s.Is(steps, "load:1 left:1 right:1 end:1")
		s.DatesAre("end", "03-01:succeeded")
		s.Is(s.Rerun("load", mar1, true), steps)
		s.DatesAre("end", "03-01:waiting")
		s.Wait("3s")
		s.Is(len(s.Began()), "7")
		s.Wait("5s")
		s.Is(since(s, 4), "load@03-01 left@03-01 right@03-01 end@03-01")
		s.DatesAre("end", "03-01:succeeded")

		s.Is(s.Rerun("load", mar1, false), "load:1")
		s.Wait("10s")
		s.Is(since(s, 8), "load@03-01")
	})
}

func TestARerunLetsWaitingRunsAndTriggersGoOn(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(diamond("fail then 1s"))
		s.Wait("20s")
		s.Is(s.Rerun("load", mar1, true), "load:1 left:0 right:0+1 end:0")
		s.Wait("10s")
		s.Is(since(s, 1), diamondOnce)
	})
}

func TestARerunThatFailsGoesOnOnceItIsMended(t *testing.T) {
	for name, mend := range map[string]func(*sim.Scenario){
		"restart": func(s *sim.Scenario) { s.Do(sim.Restart(5, "")) },
		"rerun":   func(s *sim.Scenario) { s.Rerun("load", mar1, true) },
		"start":   func(s *sim.Scenario) { s.StartFor("load", mar1) },
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(diamond("ok then fail then 1s"))
				s.Wait("20s")
				s.Rerun("load", mar1, true)
				s.Wait("5s")
				s.Says(s.Why("end", mar1), "in load, run 5 failed")
				mend(s)
				s.Wait("10s")
				s.Is(since(s, 5), "load@03-01 left@03-01 right@03-01 end@03-01")
			})
		})
	}
}

func TestARunThatReadTheOldDataDoesNotCountForARerun(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(diamond("ok then 5s"))
		s.Wait("11s") // right has passed its wait
		s.Is(s.Rerun("load", mar1, true), "load:1 left:1 right:1 end:0")
		s.Wait("4s")
		s.DatesAre("right", "03-01:waiting")
		s.Wait("10s")
		s.Is(since(s, 3), "load@03-01 left@03-01 right@03-01 end@03-01")
	})
}

func TestTwoRerunsShareWhatIsDownstreamOfBoth(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("a", at("1")+"}", "ok then 9s") + job("b", at("2")+"}", "ok then 2s") + job("report", "trigger: {all: [a, b]}", "ok"))
		s.Wait("10s")
		s.Rerun("a", mar1, true)
		s.Rerun("b", mar1, true)
		s.Wait("5s")
		s.Is(since(s, 3), "a@03-01 b@03-01")
		s.Wait("10s")
		s.Is(since(s, 3), "a@03-01 b@03-01 report@03-01")
	})
}

func TestAnEarlierDatePassesARunThatWaitsForIt(t *testing.T) {
	for name, mend := range map[string]func(*sim.Scenario){
		"rerun":    func(s *sim.Scenario) { s.Rerun("w", mar1, true) },
		"restart":  func(s *sim.Scenario) { s.Do(sim.Restart(1, "")) },
		"recover":  func(s *sim.Scenario) { s.Do(sim.Recover(1)) },
		"start":    func(s *sim.Scenario) { s.StartFor("w", mar1) },
		"backfill": func(s *sim.Scenario) { s.Is(backfill(s, 0, 1, false), "1") },
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(waiter("w", at("10")+"}", "workflow: w, days: -1", "flake then 1s"))
				s.Wait("20s")
				nextDay(s, 20)
				s.Wait("20s")
				s.DatesAre("w", "03-02:waiting 03-01:failed")
				mend(s)
				s.Wait("5s")
				s.Is(began(s), "w@03-01 w@03-01 w@03-02")
			})
		})
	}
}

func TestARerunFollowsAWaitForYesterdayThroughTheLaterDates(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(waiter("w", at("10")+"}", "workflow: w, days: -1", "1s"))
		s.Must(s.Backfill("w", "-72h", "0s", false))
		s.Wait("5s")
		s.Is(s.Rerun("w", feb27, true), "w:1 w:1")
		s.Wait("10s")
		s.Is(since(s, 3), "w@02-27 w@02-28 w@03-01")
		_, err := s.TryRerun("w", client.RerunRequest{Date: mar3})
		s.Says(err, "is not due on 2027-03-03 before")
	})
}

func TestARerunReadsTheVariablesWithWhichItsDateFirstRan(t *testing.T) {
	const file = "{name: w, schedule: {cron: 0 12 * * *}, variables: {v: {type: int, default: 1, persistent: true}}, tasks: [{name: a, set: {v: vars.v * 2}}]"
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(file + "}")
		s.Must(s.Backfill("w", "-72h", "0s", false))
		s.Wait("1s")
		s.Archive()
		s.Rerun("w", "2027-02-26", false)
		s.Rerun("w", feb27, false)
		s.Wait("1s")
		s.Is(s.Get(4).Inherited["v"]+s.Get(5).Inherited["v"]+s.Workflow("w").Saved["v"].Value, "128")

		set := func(value string) error {
			return s.Ask(func(ctx context.Context, service *requests.Service) error {
				return service.SetVariables(ctx, requests.Caller{}, "default/w", map[string]string{"v": value})
			})
		}
		s.Says(set("many"), "variable v")
		s.Must(set("50"))
		s.Is(s.Get(s.Start("w")).Assigned, "map[v:100]")
	})
	s := sim.New(t)
	s.Apply(file + ", history: {runs: 1}}")
	s.Must(s.Backfill("w", "-72h", "0s", false))
	s.Wait("1s")
	s.Says(s.Rerun("w", feb27, false), "are gone with its history")
}

func TestARerunLiftsTheHoldOfTheRunThatItRepeats(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("w", at("10")+", on_failure: hold}", "fail then 5s"))
		s.Wait("20s")
		s.Rerun("w", mar1, false)
		s.Is(s.Workflow("w").Status(), "active")
		s.Wait("1s")
		_, err := s.TryRerun("w", client.RerunRequest{Date: mar1})
		s.Says(err, "run 2 of default/w for 2027-03-01 is still running")
	})
}

func TestARerunIsPlannedAgainIfAKeptRunHasGoneOn(t *testing.T) {
	s := sim.New(t)
	s.Apply(diamond("fail then 1s"))
	s.Wait("20s")
	s.Overtake(func() { s.Commit(command.Command{Stop: &command.Stop{Run: 1, Abort: true}}) })
	s.Is(s.Rerun("load", mar1, true), "load:1 left:0 right:1 end:0")
}

// stranded leaves the rerun of report waiting for a load that has failed.
func stranded(s *sim.Scenario) {
	s.Apply(job("load", at("1")+"}", "ok then fail") + job("report", "trigger: load", "ok"))
	s.Wait("5s")
	s.Rerun("load", mar1, true)
	s.Wait("5s")
	s.DatesAre("report", "03-01:waiting")
}

func TestARerunDoesNotWaitForADeletedWorkflow(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		stranded(s)
		s.Apply(job("report", onDemand, "ok"))
		s.Do(sim.Delete("load"))
		s.Wait("5s")
		s.Is(since(s, 3), "report@03-01")
		s.DatesAre("report", "03-01:succeeded")
	})
}

func TestAStartByHandCountsOnceTheRerunIsCanceled(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		stranded(s)
		s.Apply(waiter("mail", onDemand, "workflow: report", "ok") + job("other", onDemand, "ok") + job("end", "trigger: {all: [report, other]}", "ok"))
		for _, name := range []string{"mail", "other", "report"} {
			s.StartFor(name, mar1)
			s.Wait("2s")
		}
		s.DatesAre("report", "03-01:waiting")
		s.Do(command.Command{CancelBackfill: &command.CancelBackfill{Workflow: "default/report"}})
		s.Wait("5s")
		for _, name := range []string{"report", "mail", "end"} {
			s.DatesAre(name, "03-01:succeeded")
		}
	})
}

func TestTheFirstRunOfATriggeredWorkflowDoesNotWaitForItsYesterday(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", at("5")+"}", "ok") + waiter("report", `trigger: {all: [load]}, deadline: {finish_by: "06:00"}`, "workflow: report, days: -1", "ok"))
		s.Is(s.Forecast(mar1).Deadlines[0].Outlook, "on_time")
		s.Wait("10s")
		s.Is(began(s), "load@03-01 report@03-01")

		s.StartFor("report", "2027-03-03") // from the first run on, a day that is left out is waited for
		s.Wait("5s")
		s.Says(s.Why("report", "2027-03-03"), "waits for report of 2027-03-02")
	})
}
