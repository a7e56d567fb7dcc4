package fsm_test

import (
	"fmt"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func watching(keys, script string) string {
	return "{name: w, trigger: [{file: /in/*.csv}, {webhook: {secret: S}}], params: {id: ''}, " + keys + " tasks: [{name: a, command: " + script + "}]}"
}

func TestEachVersionOfAFileHasOneRun(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(watching("", "ok"))
		s.Write("/in/a.csv", "10s")
		s.Write("/in/.hidden.csv", "0s")
		s.Write("/in/other.txt", "0s")
		s.Wait("11s")
		s.FilesAre("w", "")
		s.Wait("3s")
		s.FilesAre("w", "a.csv")
		s.Is(s.Began()[0].TriggerFile, "/in/a.csv")

		s.Write("/in/b.csv", "0s")
		s.Outage("3h")
		s.Wait("5s")
		s.Write("/in/a.csv", "0s")
		s.Wait("5s")
		s.FilesAre("w", "a.csv b.csv a.csv")

		s.Apply("{name: w, tasks: [{name: a, command: ok}]}")
		s.Wait("5s")
		s.Apply(watching("", "ok"))
		s.Wait("5s")
		s.FilesAre("w", "a.csv b.csv a.csv")
	})
}

func TestFilesFromLongBeforeTheTriggerHaveNoRun(t *testing.T) {
	s := sim.New(t)
	s.Write("/in/old.csv", "0s")
	s.StepClock("2h")
	s.Write("/in/recent.csv", "0s")
	s.StepClock("10m")
	s.Apply(watching("", "ok"))
	s.Wait("5s")
	s.FilesAre("w", "recent.csv")
}

func TestAFileThatStaysIsNeverForgotten(t *testing.T) {
	s := sim.New(t)
	s.Apply(watching("", "ok"))
	s.Write("/in/stays.csv", "0s")
	const days = 3*limits.ArrivalDays + 3
	for day := range days {
		name := fmt.Sprintf("/in/%d.csv", day)
		s.Write(name, "0s")
		s.Outage("25h")
		s.Wait("5s")
		s.Remove(name)
	}
	s.Is(len(s.Began()), fmt.Sprint(days+1))
	if a := s.Workflow("w").Arrivals; a.Round < 3 || a.Len() > 2*limits.ArrivalDays+4 {
		t.Errorf("%d marks are kept in round %d", a.Len(), a.Round)
	}
}

func TestNoOverlapRuleCostsAFileItsRun(t *testing.T) {
	for _, overlap := range []string{"skip", "queue", "replace"} {
		s := sim.New(t)
		s.Apply(watching("schedule: {overlap: "+overlap+"},", "10s"))
		s.Write("/in/a.csv", "0s")
		s.Write("/in/b.csv", "0s")
		s.Wait("5s")
		_, err := s.Deliver("w", "1")
		s.Must(err)
		s.FilesAre("w", "a.csv:running b.csv:queued .:queued")
		s.Wait("30s")
		s.FilesAre("w", "a.csv b.csv .")
	}
}

func TestFilesAndDeliveriesWaitOutAPause(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(watching("schedule: {overlap: replace},", "ok"))
		s.Pause("w")
		s.Write("/in/a.csv", "0s")
		for _, id := range []string{"1", "2"} {
			_, err := s.Deliver("w", id)
			s.Must(err)
		}
		s.Start("w") // its end lets none of them in
		s.Wait("5s")
		s.FilesAre("w", ".:queued .:queued .")
		s.Is(s.Workflow("w").Arrivals.Watchers["n2"].Waiting, "1")
		s.Resume("w")
		s.Wait("5s")
		s.FilesAre("w", ". . . a.csv")
	})
}

func TestARunStaysWithANodeThatSeesItsFile(t *testing.T) {
	const work = "recovery: auto, tasks: [{name: a, command: 10s}]}"
	for name, file := range map[string]string{
		"alone":      "{name: w, trigger: {file: /in/*.csv}, " + work,
		"with child": "{name: w, trigger: {file: /in/*.csv}, recovery: auto, tasks: [{name: c, workflow: child}]}\n---\n{name: child, " + work,
	} {
		t.Run(name+", on one disk", func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(file)
				s.Write("/in/n2-a.csv", "0s")
				s.Wait("5s")
				s.Kill("n2")
				s.Wait("2m")
				s.Is(len(s.Began()), "1")
				s.Boot("n2")
				s.Wait("1m")
				s.FilesAre("w", "n2-a.csv")
				s.Do(sim.Restart(1, "--cold"))
				s.Is(len(s.Began()), "3")
				for _, began := range s.Began() {
					s.Is(began.Node+" "+began.TriggerFile, "n2 /in/n2-a.csv")
				}
			})
		})
		t.Run(name+", shared and moved away", func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Apply(file)
				s.Write("/in/a.csv", "0s")
				s.Wait("5s")
				s.Remove("/in/a.csv")
				s.Kill(s.Get(1).Home)
				s.Wait("2m")
				s.FilesAre("w", "a.csv")
			})
		})
	}
}

func TestOnlyTheNodesOfRunOnWatch(t *testing.T) {
	s := sim.New(t)
	s.Apply(watching("run_on: {name: n3},", "ok"))
	s.Write("/in/n1-a.csv", "0s")
	s.Write("/in/b.csv", "0s")
	s.Wait("5s")
	s.FilesAre("w", "b.csv")
	s.Is(s.Began()[0].Node, "n3")
}

func TestAReportOfFilesIsJudgedByTheState(t *testing.T) {
	s := sim.New(t)
	s.Apply(watching("run_on: {name: n3},", "1h"))
	report := func(change func(*command.SeeFiles)) error {
		c := &command.SeeFiles{Workflow: s.Workflow("w").ID, Revision: 1, Node: "n3", New: []command.SeenFile{{Path: "x", Mark: 1}, {Path: "x", Mark: 1}}}
		change(c)
		_, err := s.Try(command.Command{SeeFiles: c})
		return err
	}
	s.Says(report(func(c *command.SeeFiles) { c.Node = "n1" }), "state changed")
	s.Says(report(func(c *command.SeeFiles) { c.Revision = 2 }), "state changed")
	s.Says(report(func(c *command.SeeFiles) { c.Round = 1 }), "state changed")
	s.Says(report(func(c *command.SeeFiles) { c.Workflow = 99 }), "state changed")
	s.Says(report(func(c *command.SeeFiles) { c.New = make([]command.SeenFile, limits.ReportedFiles+1) }), "too many")
	s.Do(command.Command{SafeMode: &command.SafeMode{On: true}})
	s.Must(report(func(*command.SeeFiles) {}))
	s.FilesAre("w", "")
	s.Do(command.Command{SafeMode: &command.SafeMode{}})
	s.Must(report(func(*command.SeeFiles) {}))
	s.Must(report(func(*command.SeeFiles) {}))
	s.FilesAre("w", "x:running")
}

func TestARepeatedDeliveryStartsNothing(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Apply(watching("", "ok"))
		id, err := s.Deliver("w", "first")
		s.Must(err)
		s.Is(s.Get(id).Trigger, "webhook")
		s.Outage("48h")
		_, err = s.Deliver("w", "first")
		s.Says(err, "received before")
		_, err = s.Try(command.Command{Webhook: &command.Webhook{Workflow: "default/w", Revision: 2, Mark: 5}})
		s.Says(err, "state changed")
		s.Is(len(s.Began()), "1")
	})
}

func TestAFullQueueLeavesFilesInTheirFolderAndRefusesDeliveries(t *testing.T) {
	s := sim.Unchecked(t)
	s.Apply(watching("", "1h"))
	for i := range limits.WaitingRuns + 2 {
		s.Write(fmt.Sprintf("/in/%d.csv", i), "0s")
	}
	s.Wait("15s")
	_, err := s.Deliver("w", "1")
	s.Says(err, "no room")
	w := s.Workflow("w")
	s.Is(len(w.Active)+len(w.Queued), fmt.Sprint(limits.WaitingRuns))
	s.Is(w.Arrivals.Watchers["n1"].Waiting, "2")
	s.Do(sim.Cancel(2))
	s.Wait("3s")
	s.Read(func(v fsm.View) { s.Is(v.Run(limits.WaitingRuns+1).State, model.RunQueued.String()) })
}
