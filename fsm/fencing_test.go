package fsm_test

import (
	"errors"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

// Any command can arrive late or twice. Each test here makes one that is right in all but
// one respect, and expects it to be void.

const longTaskOnN3 = "{name: w, run_on: {name: n3}, tasks: [{name: a, command: 1h}]}"

func wantVoid(t *testing.T, s *sim.Scenario, c command.Command) {
	t.Helper()
	_, err := s.Try(c)
	if refusal, ok := errors.AsType[*command.Refusal](err); !ok || refusal.Code != command.Stale {
		t.Fatalf("the command gave %v, want it void", err)
	}
}

func nodeRecord(s *sim.Scenario, id string) (node model.Node) {
	s.Read(func(view fsm.View) { node = *view.Node(id) })
	return node
}

// nextRenewal is what the node would send if its replica were current.
func nextRenewal(s *sim.Scenario, id string) *command.Renew {
	node := nodeRecord(s, id)
	return &command.Renew{Node: id, Boot: node.Boot, Replaces: node.Boot, Profile: node.Profile, Renewals: node.Renewals}
}

// secondAttempt returns a run's only task in its second attempt, and the tokens of both.
func secondAttempt(s *sim.Scenario) (task model.TaskRef, first, second model.FencingToken) {
	s.Run("{name: w, tasks: [{name: a, command: fail then 1h, retries: 1}]}")
	return s.Began()[0].Task, model.FencingToken(s.Began()[0].Token), model.FencingToken(s.Began()[1].Token)
}

func TestAResultNeedsTheTokenOfTheLiveAttempt(t *testing.T) {
	s := sim.New(t)
	task, first, _ := secondAttempt(s)
	wantVoid(t, s, command.Command{Finish: &command.Finish{Task: task, Token: first}})
	s.RunIs(1, "running: running")
}

func TestAResultIsVoidOnceItsAttemptHasEnded(t *testing.T) {
	s := sim.New(t)
	s.Run(longTaskOnN3)
	s.Kill("n3")
	s.Wait("32s")
	wantVoid(t, s, command.Command{Finish: &command.Finish{Task: s.Began()[0].Task, Token: model.FencingToken(s.Began()[0].Token)}})
	s.RunIs(1, "canceled*: aborted")
}

func TestACheckpointNeedsTheLiveTokenAndTheCheckpointBeforeIt(t *testing.T) {
	s := sim.New(t)
	task, first, second := secondAttempt(s)
	wantVoid(t, s, command.Command{Save: &command.Save{Task: task, Token: first, Checkpoint: "old"}})
	one := command.Command{Save: &command.Save{Task: task, Token: second, Checkpoint: "1"}}
	s.Do(one)
	s.Do(command.Command{Save: &command.Save{Task: task, Token: second, Replaces: "1", Checkpoint: "2"}})
	wantVoid(t, s, one)
	s.Is(s.Get(1).Tasks[0].Checkpoint, "2")
}

func TestARenewalVoidsAnExpiry(t *testing.T) {
	s := sim.New(t)
	s.Run(longTaskOnN3)
	planned := command.Command{Expire: &command.Expire{Node: "n3", Renewals: nodeRecord(s, "n3").Renewals}}
	s.Wait("10s")
	wantVoid(t, s, planned)
	s.RunIs(1, "running: running")
}

func TestAnExpiryIsVoidForALaterNodeOfTheSameId(t *testing.T) {
	s := sim.New(t)
	s.Kill("n3")
	first := command.Command{Expire: &command.Expire{Node: "n3", Renewals: nodeRecord(s, "n3").Renewals}}
	s.Do(first)
	s.Do(command.Command{Forget: &command.Forget{Node: "n3"}})
	s.Boot("n3")
	wantVoid(t, s, first)
}

func TestARenewalVoidsALossOfContact(t *testing.T) {
	s := sim.New(t)
	planned := command.Command{LoseContact: &command.LoseContact{Node: "n3", Renewals: nodeRecord(s, "n3").Renewals}}
	s.Wait("10s")
	wantVoid(t, s, planned)
}

func TestALeaseExpiresOnce(t *testing.T) {
	s := sim.New(t)
	s.Kill("n3")
	s.Wait("32s")
	wantVoid(t, s, command.Command{Expire: &command.Expire{Node: "n3", Renewals: nodeRecord(s, "n3").Renewals}})
	s.Read(func(view fsm.View) { s.Is(view.Totals().LeasesExpired, "1") })
}

func TestADeadBootCannotDisplaceItsSuccessor(t *testing.T) {
	s := sim.New(t)
	delayed := nextRenewal(s, "n3")
	s.Kill("n3")
	s.Boot("n3")
	s.Run(longTaskOnN3)
	wantVoid(t, s, command.Command{Renew: delayed})
	s.RunIs(1, "running: running")
}

func TestADelayedRenewalDoesNotUndoAStop(t *testing.T) {
	s := sim.New(t)
	delayed, stopping := nextRenewal(s, "n3"), nextRenewal(s, "n3")
	stopping.Profile.Stopping = true
	s.Do(command.Command{Renew: stopping})
	wantVoid(t, s, command.Command{Renew: delayed})
}

func TestOnlyARenewalFromACurrentReplicaMakesANodeReachable(t *testing.T) {
	for _, silence := range []string{"1s", "32s"} { // within its lease, and after it
		s := sim.New(t)
		behind := nextRenewal(s, "n3")
		s.Wait("10s")
		s.Cut("n3", true)
		s.Wait(silence)
		s.Do(command.Command{Renew: behind})
		s.Read(func(view fsm.View) { s.Is(view.Node("n3").Leased, "true") })
		// The scheduler would take the word back at once, so look for its having had to.
		entry, err := command.Decode(s.Log()[len(s.Log())-1])
		s.Must(err)
		s.Is(entry.Commands[0].Renew != nil, "true")
		s.Is(nodeRecord(s, "n3").Reachable, "false")
	}
}

func TestANodeIsNotForgottenWhileItsLeaseLasts(t *testing.T) {
	s, forget := sim.New(t), command.Command{Forget: &command.Forget{Node: "n3"}}
	s.Kill("n3")
	wantVoid(t, s, forget)
	s.Wait("32s")
	s.Do(forget)
	s.Read(func(view fsm.View) { s.Is(len(view.Nodes()), "2") })
	for _, late := range []command.Command{forget, {Expire: &command.Expire{Node: "n3"}}, {LoseContact: &command.LoseContact{Node: "n3"}}} {
		wantVoid(t, s, late)
	}
}

func TestABootOnAnotherFolderIsRefusedWhileTheLeaseLasts(t *testing.T) {
	fromElsewhere := func(s *sim.Scenario) command.Command {
		s.Run(longTaskOnN3)
		s.Kill("n3")
		renew := nextRenewal(s, "n3")
		renew.Boot, renew.Unseen = model.NewBoot(77, 1), 1_000
		return command.Command{Renew: renew}
	}
	s := sim.New(t)
	renew := fromElsewhere(s)
	wantVoid(t, s, renew)
	s.RunIs(1, "running: running")
	s.Wait("32s")
	s.Do(renew)

	s = sim.InFormat(t, command.FirstFormat) // whose logs must replay as they did
	s.Do(fromElsewhere(s))
	s.RunIs(1, "aborted*: aborted")
}

func TestAReplacedNodeWaitsOutTheLeaseAndARestartedOneDoesNot(t *testing.T) {
	for format := uint32(command.FirstFormat); format <= command.Format; format++ {
		s := sim.InFormat(t, format)
		s.Run("{name: w, recovery: auto, run_on: {name: n3}, tasks: [{name: a, command: 1h}]}")
		s.Replace("n3")
		s.Wait("40s")
		s.BeganAre("a@0s a@32.1s") // the lease, its margin and the recovery's delay
		s.Kill("n3")
		s.Boot("n3")
		s.Wait("5s")
		s.BeganAre("a@0s a@32.1s a@42s")
	}
}

// nextFiring is the plan that runs the next occurrence of w.
func nextFiring(s *sim.Scenario) *command.Fire {
	w := s.Workflow("w")
	at := w.Schedule.Due
	return &command.Fire{
		Workflow: w.ID, Epoch: w.Schedule.Epoch, From: w.Schedule.Cursor, Cursor: at, Due: at + 10_000, Steps: []command.Step{{First: at}},
	}
}

func TestAFiringNeedsTheSchedulesEpoch(t *testing.T) {
	for name, change := range map[string]func(*sim.Scenario){
		"an edit": func(s *sim.Scenario) { s.Schedule("every: 10s, overlap: queue", "ok") },
		"a pause": func(s *sim.Scenario) { s.Pause("w") },
	} {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t)
			s.Schedule("every: 10s", "ok")
			planned := nextFiring(s)
			change(s)
			s.Is(s.Workflow("w").Schedule.Cursor, planned.From.String())
			wantVoid(t, s, command.Command{Fire: planned})
			s.RunsAre("w", "")
		})
	}
}

func TestAFiringNeedsTheCursorAndNeverMovesItBack(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s", "ok")
	repeated := nextFiring(s)
	s.Wait("10s")
	wantVoid(t, s, command.Command{Fire: repeated})
	back := nextFiring(s)
	back.Cursor, back.Steps = repeated.From, nil
	wantVoid(t, s, command.Command{Fire: back})
	s.RunsAre("w", "10s")
}

func TestAFiringIsVoidInSafeModeOrOnceNothingIsDue(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, times: 1", "ok")
	s.Do(command.Command{SafeMode: &command.SafeMode{On: true}})
	wantVoid(t, s, command.Command{Fire: nextFiring(s)})
	s.Do(command.Command{SafeMode: &command.SafeMode{}})
	s.Wait("10s")
	wantVoid(t, s, command.Command{Fire: nextFiring(s)})
	s.RunsAre("w", "10s")
}

func TestCatchUpNeedsItsSpanItsPlaceAndItsTurn(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, missed: all, overlap: allow", "ok")
	s.Outage("35s", "n3")
	s.Wait("1s")
	for _, id := range []string{"n1", "n2"} { // with no free slot, the scheduler leaves what is owed alone
		s.Do(command.Command{Drain: &command.Drain{Node: id, Drained: true}})
	}
	s.Outage("30s", "n3")
	w := s.Workflow("w")
	span := w.Schedule.Owed[0]
	catchUp := func(id uint64, first model.Time) command.Command {
		return command.Command{CatchUp: &command.CatchUp{Workflow: w.ID, Span: id, Times: []model.Time{first, first + 10_000}}}
	}
	wantVoid(t, s, catchUp(span.ID-1, span.First))
	s.Do(catchUp(span.ID, span.First))
	wantVoid(t, s, catchUp(span.ID, span.First))

	next := catchUp(span.ID, span.First+10_000)
	s.Do(command.Command{SafeMode: &command.SafeMode{On: true}})
	wantVoid(t, s, next)
	s.Do(command.Command{SafeMode: &command.SafeMode{}})
	s.Pause("w")
	wantVoid(t, s, next)
	s.Resume("w")
	s.Do(next)
}

func TestAResetNeedsTheSchedulesEpoch(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s, times: 2", "ok")
	was := s.Workflow("w").Schedule
	reset := command.Command{Reset: &command.Reset{
		Workflow: s.Workflow("w").Path, Epoch: was.Epoch, Timing: command.Timing{Anchor: was.Anchor, Due: was.Due, Afresh: true},
	}}
	s.Do(reset)
	s.Wait("10s")
	wantVoid(t, s, reset)
	s.Is(s.Workflow("w").Schedule.Made, "1")
}

func TestAnApplyAndAStartNeedTheRevisionThatTheyWereCheckedAgainst(t *testing.T) {
	s := sim.New(t)
	s.Schedule("every: 10s", "ok")
	first := s.Workflow("w")
	s.Schedule("every: 10s", "1s")
	wantVoid(t, s, command.Command{Apply: &command.Apply{Workflows: []command.Put{{Definition: first.Definition(), Replaces: first.Revision.Number}}}})
	wantVoid(t, s, command.Command{Start: &command.Start{Workflow: first.Path, Revision: first.Revision.Number}})
}

func TestADeliveryIsReportedOnceForEachTry(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, notifications: [{on: [success], email: ops@example.com}], tasks: [{name: a, command: ok}]}")
	failed := command.Command{Delivered: &command.Delivered{ID: 1, Error: "down"}}
	s.Do(failed)
	wantVoid(t, s, failed)
	sent := command.Command{Delivered: &command.Delivered{ID: 1, Attempts: 1}}
	s.Do(sent)
	wantVoid(t, s, sent)
	wantVoid(t, s, failed)
	s.OutboxIs("")
}

func TestAnEvaluationNeedsTheStepThatItWasMadeFor(t *testing.T) {
	s := sim.New(t)
	s.Run("{name: w, tasks: [{name: a, wait: 1h}]}")
	task := model.TaskRef{Run: 1}
	verdict := func(step uint32) command.Command {
		return command.Command{Proceed: &command.Proceed{Task: task, Step: step, Verdict: command.VerdictSkip}}
	}
	sleeping := s.Get(1).Tasks[0].Step
	wantVoid(t, s, verdict(sleeping)) // it is not being evaluated
	s.Do(sim.Cancel(1))
	// In one entry, so that the task is being evaluated again when the old verdicts arrive.
	commands := []command.Command{sim.Recover(1)}
	for step := range sleeping + 1 {
		commands = append(commands, verdict(step))
	}
	s.Meanwhile("0s", commands...)
	s.Do(command.Command{Wake: &command.Wake{}})
	s.RunIs(1, "running: waiting")
}
