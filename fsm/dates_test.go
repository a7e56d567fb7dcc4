package fsm_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/lang/calendar"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// The stories begin at midnight on Monday, 1 March 2027. To be quick, their schedules fire in the first minute of a day.
const (
	feb27, feb28     = "2027-02-27", "2027-02-28"
	mar1, mar2, mar3 = "2027-03-01", "2027-03-02", "2027-03-03"
)

// at gives a schedule's keys for some seconds after each midnight.
func at(seconds string) string { return `schedule: {cron: "` + seconds + ` 0 0 * * *"` }

// job is a workflow whose one task has the workflow's name.
func job(name, keys, script string) string {
	return fmt.Sprintf("{name: %s, %s, tasks: [{name: %[1]s, command: %[3]s}]}\n---\n", name, keys, script)
}

// waiter is a job that first waits.
func waiter(name, keys, wait, script string) string {
	return fmt.Sprintf("{name: %s, %s, tasks: [{name: wait, wait: {%s}}, {name: %[1]s, needs: wait, command: %[4]s}]}\n---\n", name, keys, wait, script)
}

const onDemand = "description: by hand"

// nextDay goes to the next midnight from some seconds after one.
func nextDay(s *sim.Scenario, secondsGone int) {
	s.StepClock(fmt.Sprint(24*3600-secondsGone, "s"))
}

func began(s *sim.Scenario) string {
	var each []string
	for _, b := range s.Began() {
		each = append(each, b.Attempt.Task.Name+"@"+b.Date[len("2027-"):])
	}
	return strings.Join(each, " ")
}

func dateOf(text string) calendar.Date {
	date, _ := calendar.ParseDate(text)
	return date
}

func TestARunIsForTheDayOfItsScheduledTime(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("early", at("10")+", day_starts: '06:00'}", "ok") + job("after", "trigger: early", "ok") +
			job("weekdays", at("20")+", except: ['2027-02-27..2027-02-28']}", "ok") + job("once", "schedule: {at: 2027-03-01T00:00:30Z}", "ok"))
		s.Wait("40s")
		s.Start("early")
		s.Is(began(s), "early@02-28 after@02-28 weekdays@03-01 once@03-01 early@02-28 after@02-28")
		var previous []string
		for _, b := range s.Began() {
			previous = append(previous, b.PreviousAt.Format("01-02T05"))
		}
		s.Is(previous, "[02-28T10 02-28T10 02-26T20 01-01T00 01-01T00 01-01T00]")
	})
}

func TestAWaitPassesOnlyWhenEveryOccurrenceHasSucceeded(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", at("10,20,30")+"}", "ok then fail then ok") + waiter("report", at("5")+"}", "workflow: load", "ok"))
		s.Wait("40s")
		s.RunIs(1, "running: waiting pending")
		s.Read(func(v fsm.View) {
			s.Is(v.Waiting(v.Run(1), 0), "waiting for default/load to succeed for 2027-03-01; its run 3 is failed")
		})
		s.Start("load")
		s.StartFor("load", mar1) // the date has three occurrences, so it stands for none
		s.RunIs(1, "running: waiting pending")
		s.Archive()
		s.Do(sim.Restart(3, ""))
		s.RunIs(1, "succeeded: succeeded succeeded")
		s.Is(s.Get(1).Tasks[0].Outputs, "map[due:true]")
		s.Is(s.Get(s.Start("report")).State, "succeeded")
	})
}

func TestOnlyAStartForTheDateStandsForItsOneOccurrence(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", at("10")+"}", "fail then ok") + waiter("report", at("5")+"}", "workflow: load", "ok"))
		s.Wait("20s")
		s.Start("load")
		s.RunIs(1, "running: waiting pending")
		id := s.StartFor("load", mar1)
		s.Is(sim.Since(s.Get(id).ScheduledAt), "10s")
		s.RunIs(1, "succeeded: succeeded succeeded")
	})
}

func TestAWorkflowWithNoTimesGoesByItsLatestRun(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", "schedule: {overlap: allow}", "ok then 5s ok then fail then ok") + waiter("report", onDemand, "workflow: load", "ok"))
		s.Start("load")
		s.DatesAre("load", "03-01:succeeded")
		s.Start("load")
		s.Start("load")
		report := s.Start("report")
		s.Wait("10s")
		s.DatesAre("load", "03-01:failed")
		s.StartFor("load", feb28)
		s.RunIs(report, "running: waiting pending")
		s.Start("load")
		s.RunIs(report, "succeeded: succeeded succeeded")
	})
}

func TestAWaitPassesOverADateOnWhichNothingIsDue(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", at("10")+", except: [2027-03-02]}", "fail") + waiter("report", "schedule: {overlap: allow}", "workflow: load", "ok"))
		for _, date := range []string{feb28, mar2} {
			s.Is(s.Get(s.StartFor("report", date)).Tasks[0].Outputs, "map[due:false]")
		}
		s.Must(s.Backfill("load", "-48h", "-24h", false))
		s.Wait("20s")
		s.RunIs(s.StartFor("report", feb27), "running: waiting pending")
		today := s.StartFor("report", mar1)
		s.RunIs(today, "running: waiting pending")
		s.Apply(job("load", at("10")+", except: [2027-03-01]}", "fail"))
		s.Is(s.Get(today).Tasks[0].Outputs, "map[due:false]")
	})
}

func TestAFindingThatNothingIsDueIsVoidAfterAnEdit(t *testing.T) {
	s := sim.New(t)
	s.Apply(job("load", at("10")+"}", "ok") + waiter("report", onDemand, "workflow: load", "ok"))
	load := s.Workflow("load")
	s.Pause("load")
	outcomes := s.Commit(
		command.Command{Start: &command.Start{Workflow: "default/report", Revision: 1}},
		command.Command{Proceed: &command.Proceed{
			Task: model.TaskRef{Run: 1}, Step: 1, Text: load.Path, Date: dateOf(mar1), NotDue: &command.NotDue{Workflow: load.ID, Epoch: load.Schedule.Epoch},
		}})
	s.Is(outcomes[1].Code == command.Stale, "true")
	s.RunIs(1, "running: waiting pending")
}

func TestAWaitKeepsItsTimeoutThroughAnEdit(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("load", at("50")+"}", "ok") + "{name: w, recovery: off, tasks: [{name: a, wait: {workflow: load}, timeout: 10s}]}")
		id := s.Start("w")
		s.Wait("6s")
		s.Apply(job("load", at("55")+"}", "ok"))
		s.Wait("5s")
		s.RunIs(id, "failed: failed")
		s.Is(s.Get(id).Tasks[0].Tried, "1")
		s.Conflicts(sim.Delete("load"), "default/w waits for default/load")
	})
}

func TestADateSucceedsThroughAnEditOfItsTimes(t *testing.T) {
	for name, c := range map[string]struct{ script, edited, want string }{
		"finer":        {"ok", "10,15,20,25,30", "succeeded"},
		"none left":    {"ok", "10", "succeeded"},
		"with failure": {"fail then ok", "10,15,20,25,30", "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(job("load", at("10,30")+"}", c.script))
				s.Wait("22s")
				s.Apply(job("load", at(c.edited)+"}", c.script))
				s.Wait("20s")
				s.DatesAre("load", "03-01:"+c.want)
			})
		})
	}
}

func TestOnItsFirstDayAScheduleOwesOnlyItsLaterTimes(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Wait("15s")
		s.Apply(job("w", at("10,20,30")+"}", "ok") + job("twice", at("10,20,30,40")+", times: 2}", "ok"))
		s.Wait("20s")
		s.DatesAre("w", "03-01:succeeded")
		s.DatesAre("twice", "03-01:succeeded")
		s.Is(backfill(s, 0, 1, false), "1")
	})
}

func TestTriggerAllMakesOneRunForADate(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("a", at("10")+"}", "ok") + job("b", onDemand, "ok") + job("off", at("10")+", except: [2027-03-01]}", "ok") +
			job("report", "trigger: {all: [a, b, off]}", "ok"))
		s.StartFor("b", mar2)
		s.Wait("20s")
		s.Is(s.Why("report", mar1), "report has not run for 2027-03-01: its trigger waits for b; in b, it has no scheduled times, and nobody has started it.")
		s.Start("b")
		s.Start("b")
		s.Rerun("a", mar1, false)
		s.Wait("1s")
		s.Is(began(s), "b@03-02 a@03-01 b@03-01 report@03-01 b@03-01 a@03-01")
	})
}

func TestTriggerAllNeedsEachLoadOfADayFromBeforeTheSchedules(t *testing.T) {
	s := sim.New(t)
	s.Apply(job("a", at("10")+"}", "ok") + job("b", at("10")+"}", "ok") + job("report", "trigger: {all: [a, b]}", "ok"))
	s.StartFor("a", feb28)
	s.StartFor("b", feb28)
	s.Is(began(s), "a@02-28 b@02-28 report@02-28")
}

func TestTheStateMachineChecksAGathering(t *testing.T) {
	s := sim.New(t)
	s.Apply("{name: a, tasks: [{name: a, human: go}]}\n---\n" + job("b", onDemand, "ok") + job("report", "trigger: {all: [a, b]}", "ok"))
	outcomes := s.Commit(
		command.Command{Answer: &command.Answer{Run: s.Start("a"), Task: "a", Approve: true}},
		command.Command{Gather: &command.Gather{For: model.WorkflowDate{Workflow: s.Workflow("report").ID, Date: dateOf(mar1)}}})
	s.Must(outcomes[1].Err())
	s.RunsAre("report", "")
}

func TestADatedEventIsRemembered(t *testing.T) {
	raise := func(folder, date string) command.Command {
		return command.Command{Raise: &command.Raise{Event: "prices", Folder: folder, Date: dateOf(date), Data: map[string]string{"n": "7"}}}
	}
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(waiter("w", "schedule: {overlap: allow}", "event: prices, dated: true", "ok") + "{name: feed, tasks: [{name: a, raise: {event: prices, dated: true}}]}")
		first, second := s.StartFor("w", mar1), s.StartFor("w", mar2)
		s.Do(command.Command{Raise: &command.Raise{Event: "prices", Folder: "default"}})
		s.Do(raise("other", mar1))
		s.RunIs(first, "running: waiting pending")
		s.Is(s.Do(raise("default", mar1)).Count, "1")
		s.RunIs(second, "running: waiting pending")
		s.StartFor("feed", mar2)
		s.RunIs(second, "succeeded: succeeded succeeded")
		s.StepClock("9599h")
		s.Is(s.Get(s.StartFor("w", mar1)).Tasks[0].Outputs, "map[n:7]")
		s.StepClock("2h")
		s.RunIs(s.StartFor("w", mar1), "running: waiting pending")
	})
}

func TestAFoldersDatedEventsAreBounded(t *testing.T) {
	s, data := sim.Unchecked(t), map[string]string{"n": strings.Repeat("x", 1<<20)}
	raise := func(folder string, day int) error {
		_, err := s.Try(command.Command{Raise: &command.Raise{Event: "e", Folder: folder, Date: dateOf(mar1) + calendar.Date(day), Data: data}})
		return err
	}
	for day := range 15 {
		s.Must(raise("a", day))
	}
	s.Says(raise("a", 15), "no room to remember")
	s.Must(raise("a", 0))
	s.Must(raise("b", 0))
}

func TestABackfillKnowsWhatSucceededWhateverTheHistoryKeeps(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply("{name: w, schedule: {every: 12h}, history: {runs: 1}, tasks: [{name: a, command: ok then ok then ok then fail then ok}]}")
		s.Is(backfill(s, -72, -1, false), "6")
		s.Wait("5s")
		s.DatesAre("w", "03-01:upcoming 02-28:succeeded 02-27:failed 02-26:succeeded")
		s.Is(backfill(s, -72, -1, false), "1")
		s.Wait("5s")
		s.DatesAre("w", "03-01:upcoming 02-28:succeeded 02-27:succeeded 02-26:succeeded")
	})
}

func TestABackfillTakesParametersAndCanBeCanceled(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(job("w", at("10")+", day_starts: '06:00'}, params: {region: eu}", "5s") + job("next", "trigger: w", "ok") + job("all", "trigger: {all: [w]}", "ok"))
		ask := func(request client.BackfillRequest) (result client.BackfillResult) {
			request.From, request.To = "2027-02-25", feb27
			s.Must(s.Ask(func(ctx context.Context, service *requests.Service) (err error) {
				result, err = service.Backfill(ctx, requests.Caller{}, "default/w", request)
				return err
			}))
			return result
		}
		s.Is((*ask(client.BackfillRequest{DryRun: true}).Times)[0], "2027-02-26 00:00:10 +0000 UTC")
		s.Is(ask(client.BackfillRequest{Params: &client.Values{"region": "us"}, NoTriggers: true}).Count, "3")
		s.Wait("1s")
		s.DatesAre("w", "02-28:upcoming 02-27:queued 02-26:queued 02-25:running")
		s.Is(s.Do(command.Command{CancelBackfill: &command.CancelBackfill{Workflow: "default/w"}}).Count, "2")
		s.Wait("8s")
		s.Is(began(s), "w@02-25")
		s.Is(s.Get(1).Params, "map[region:us]")
	})
}

func TestOutcomesAreKeptFromTheUpgradeOn(t *testing.T) {
	s := sim.InFormat(t, 1)
	s.Apply(job("w", at("10,20,30")+", timezone: UTC}", "ok"))
	s.Wait("15s")
	s.Is(began(s), "w@03-01")
	s.Is(s.Workflow("w").Dates == nil, "true")
	s.Upgrade()
	s.Wait("20s")
	s.DatesAre("w", "03-01:succeeded")
}

func TestWhyNamesEveryReason(t *testing.T) {
	daily := at("10")
	for want, story := range map[string]func(*sim.Scenario){
		"it is not due until 2027-03-01 00:00:50 UTC": func(s *sim.Scenario) { s.Apply(job("w", at("50")+"}", "ok")) },
		"has no time on that date":                    func(s *sim.Scenario) { s.Apply(job("w", "schedule: {cron: 0 0 * * 2}", "ok")) },
		"is a holiday":                                func(s *sim.Scenario) { s.Apply(job("w", daily+", except: [2027-03-01]}", "ok")) },
		"it is paused":                                func(s *sim.Scenario) { s.Apply(job("w", daily+", paused: true}", "ok")) },
		"held because run 1 did not succeed": func(s *sim.Scenario) {
			s.Apply(job("w", daily+", on_failure: hold}", "fail"))
			s.Start("w")
		},
		"00:00:10 UTC was missed": func(s *sim.Scenario) {
			s.Apply(job("w", daily+", grace: 0s}", "ok"))
			s.Outage("15s")
		},
		"an earlier run was still alive": func(s *sim.Scenario) {
			s.Apply(job("w", daily+"}", "15s"))
			s.Start("w")
		},
		"run 2 waits its turn behind run 1; in w, run 1 is running task w": func(s *sim.Scenario) {
			s.Apply(job("w", daily+", overlap: queue}", "1h"))
			s.Start("w")
		},
		"pool p is full": func(s *sim.Scenario) {
			s.Apply("{kind: pool, name: p, limit: 1}\n---\n" + job("other", at("5")+"}", "1h, pool: p") + job("w", daily+"}", "ok, pool: p"))
		},
		"no available node has the labels": func(s *sim.Scenario) { s.Apply(job("w", daily+"}, run_on: {gpu: yes}", "ok")) },
		"run 1 waits for middle; in middle, its trigger waits for load; in load, run 2 failed: task load failed": func(s *sim.Scenario) {
			s.Apply(job("load", daily+"}", "fail") + job("middle", "trigger: load", "ok") + waiter("w", at("5")+"}", "workflow: middle", "ok"))
		},
		"w has succeeded for 2027-03-01.": func(s *sim.Scenario) { s.Apply(job("w", daily+"}", "ok")) },
	} {
		t.Run(want, func(t *testing.T) {
			s := sim.New(t)
			story(s)
			s.Wait("20s")
			s.Says(s.Why("w", mar1), want)
		})
	}
}
