package fsm_test

import (
	"context"
	"testing"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func TestFlow(t *testing.T) {
	const (
		branches = `branches: [{when: params.n > 1, then: x}, {when: params.n > 2, then: y}], default: z}},
			{name: x, needs: d, command: ok}, {name: y, needs: d, command: ok}, {name: z, needs: d, command: ok}, {name: j, needs: [x, y, z], command: ok}`
		thenA = `{name: d, decision: {branches: [{when: "true", then: a}], default: z}}, `
		b     = ", {name: b, needs: a, command: ok"
	)
	for _, c := range []struct{ name, tasks, want, began string }{
		{"join all waits for all", "{name: a, command: 1s}, {name: b, command: 2s}, {name: j, needs: [a, b], command: ok}",
			"succeeded: succeeded succeeded succeeded", "a@0s b@0s j@2s"},
		{"join any runs once, after the first", "{name: a, command: 1s}, {name: b, command: 2s}, {name: j, needs: [a, b], join: any, command: ok}",
			"succeeded: succeeded succeeded succeeded", "a@0s b@0s j@1s"},
		{"join any waits for a success", "{name: a, command: fail}, {name: b, command: 2s}, {name: j, needs: [a, b], join: any, command: ok}",
			"failed: failed succeeded succeeded", "a@0s b@0s j@2s"},
		{"join any waits for its condition", "{name: a, command: 1s}, {name: b, command: 2s n=1}, {name: j, needs: [a, b], join: any, when: tasks.b.outputs.n > 0, command: ok}",
			"succeeded: succeeded succeeded succeeded", "a@0s b@0s j@2s"},
		{"a failure stops a join", "{name: a, command: fail}, {name: b, command: ok}, {name: j, needs: [a, b], command: ok}",
			"failed: failed succeeded skipped", "a@0s b@0s"},
		{"a false condition skips a path", "{name: a, command: n=0}" + b + ", when: tasks.a.outputs.n > 0}, {name: c, needs: b, command: ok}",
			"succeeded: succeeded skipped skipped", "a@0s"},
		{"a failure branch runs, and the run still fails", "{name: a, command: fail}" + b + ", when: tasks.a.failed}", "failed: failed succeeded", "a@0s b@0s"},
		{"a failure branch is skipped on success", "{name: a, command: ok}" + b + ", when: tasks.a.failed}", "succeeded: succeeded skipped", "a@0s"},
		{"another condition does not pass a failure", "{name: a, command: fail}" + b + ", when: params.n > 0}", "failed: failed skipped", "a@0s"},
		{"a failure branch waits for the retries", "{name: a, command: fail then ok, retries: 1}" + b + ", when: tasks.a.failed}", "succeeded: succeeded skipped", "a@0s a@0s"},
		{"allow_failure lets the flow pass", "{name: a, command: fail, allow_failure: true}" + b + "}", "succeeded: failed succeeded", "a@0s b@0s"},
		{"a disabled task lets the flow pass", "{name: a, command: fail, disabled: true}" + b + "}", "succeeded: skipped succeeded", "b@0s"},
		{"an exclusive decision takes the first", "{name: d, decision: {" + branches, "succeeded: succeeded succeeded skipped skipped succeeded", "x@0s j@0s"},
		{"an inclusive decision takes each", "{name: d, decision: {mode: inclusive, " + branches, "succeeded: succeeded succeeded succeeded skipped succeeded", "x@0s y@0s j@0s"},
		{"a decision has a default", "{name: d, decision: {branches: [{when: params.n < 0, then: x}], default: z}}, {name: x, needs: d, command: ok}, {name: z, needs: d, command: ok}",
			"succeeded: succeeded skipped succeeded", "z@0s"},
		{"a task that the taken branch leads to runs", thenA + "{name: a, needs: d, command: 1s}" + b + "}, {name: z, needs: [d, b], command: ok}",
			"succeeded: succeeded succeeded succeeded succeeded", "a@0s b@1s z@1s"},
		{"a failure in the taken branch stops what it leads to", thenA + "{name: a, needs: d, command: fail}, {name: z, needs: [d, a], command: ok}, {name: j, needs: [d, z], command: ok}",
			"failed: succeeded failed skipped skipped", "a@0s"},
		{"a taken branch that is skipped leads nowhere", thenA + "{name: a, needs: d, when: params.n < 0, command: ok}, {name: x, command: ok}, {name: z, needs: [d, a, x], command: ok}",
			"succeeded: succeeded skipped succeeded skipped", "x@0s"},
		{"a need outside the taken branch does not undo a decision", thenA + "{name: a, needs: [d, x], command: ok}, {name: x, command: ok}, {name: z, needs: [d, x], command: ok}",
			"succeeded: succeeded succeeded succeeded skipped", "x@0s a@0s"},
		{"a later decision may pass over a task again", thenA + `{name: a, needs: d, decision: {branches: [{when: "false", then: z}]}}, {name: z, needs: [d, a], command: ok}`,
			"succeeded: succeeded succeeded skipped", ""},
		{"parallel sets lose no update", "{name: s, set: {v: vars.v + 1}}, {name: t, set: {v: vars.v + 1}}, {name: a, needs: [s, t], when: vars.v == 2, command: ok}",
			"succeeded: succeeded succeeded succeeded", "a@0s"},
		{"a workflow error stops the other branches", "{name: a, command: 1h}, {name: b, command: 1s bad}", "failed: aborted failed", "a@0s b@0s"},
		{"a wait for a duration", "{name: a, wait: 5s}" + b + "}", "succeeded: succeeded succeeded", "b@5s"},
		{"a wait for a time", `{name: a, wait: {until: "00:00:07"}}` + b + "}", "succeeded: succeeded succeeded", "b@7s"},
		{"a wait times out", "{name: a, wait: {event: e}, timeout: 5s}" + b + ", when: tasks.a.failed}", "aborted*: aborted succeeded", "b@5s"},
		{"a wait for a file times out", "{name: a, wait: {file: 1h}, timeout: 5s}", "aborted*: aborted", "a@0s"},
		{"a human task times out", "{name: a, human: well, timeout: 5s}", "aborted*: aborted", ""},
		{"raise wakes a wait", "{name: a, wait: {event: e}}" + b + "}, {name: x, wait: 3s}, {name: r, needs: x, raise: e}",
			"succeeded: succeeded succeeded succeeded succeeded", "b@3s"},
		{"a run remembers its events", "{name: r, raise: e}, {name: a, needs: r, wait: {event: e}}", "succeeded: succeeded succeeded", ""},
		{"a pool limits tasks", "{name: a, command: 2s, pool: one}, {name: b, command: 2s, pool: one}, {name: c, command: ok}",
			"succeeded: succeeded succeeded succeeded", "a@0s c@0s b@2s"},
		{"a retry delay holds no slot", "{name: a, command: fail then ok, pool: one, retries: 1, retry_delay: 5s}, {name: b, command: ok, pool: one}",
			"succeeded: succeeded succeeded", "a@0s b@0s a@5s"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim.Play(t, func(s *sim.Scenario) {
				s.Run("{kind: pool, name: one, limit: 1}\n---\n{name: w, params: {n: 3}, variables: {v: 0}, tasks: [" + c.tasks + "]}")
				s.Wait("1s")
				s.Wait("9s")
				s.RunIs(1, c.want)
				s.BeganAre(c.began)
			})
		})
	}
}

func TestRecoveryJudgesSkippedTasksAgain(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`{name: w, tasks: [{name: a, command: flake then ok}, {name: b, needs: a, when: tasks.a.succeeded, command: ok}, {name: c, needs: b, command: ok}]}`)
		s.Do(sim.Recover(1))
		s.RunIs(1, "succeeded: succeeded succeeded succeeded")
	})
}

func TestACancelEndsWaitsAndARecoveryBeginsThemAgain(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, tasks: [{name: a, wait: 1h}, {name: b, wait: {file: 1h}}, {name: c, human: well}]}")
		s.Do(sim.Cancel(1))
		s.RunIs(1, "canceled*: pending pending pending")
		s.Do(sim.Recover(1))
		s.RunIs(1, "running: waiting waiting waiting")
	})
}

func TestWaitsSurviveAnOutageEvenWithRecoveryOff(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run("{name: w, recovery: off, tasks: [{name: a, wait: 1m}, {name: b, wait: {file: 1h then 5s}}]}")
		s.Outage("50s")
		s.Wait("10s")
		s.RunIs(1, "succeeded: succeeded succeeded")
	})
}

func TestEventsStayInTheirFolderOrTheirRun(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Run(`[{name: w, tasks: [{name: a, wait: {event: e}}]}, {name: w, folder: far, tasks: [{name: a, wait: {event: e}}]},
			{name: local, tasks: [{name: r, raise: {event: e, local: true}}]}, {name: loud, tasks: [{name: r, raise: e}]}]`)
		far := s.Start("far/w")
		s.Start("local")
		s.RunIs(1, "running: waiting")
		s.Start("loud")
		s.RunIs(1, "succeeded: succeeded")
		s.RunIs(far, "running: waiting")
		s.Is(s.Do(command.Command{Raise: &command.Raise{Event: "e", Folder: "far", Data: map[string]string{"k": "v"}}}).Count, "1")
		s.Is(s.Get(far).Tasks[0].Outputs, "map[k:v]")
	})
}

func TestTriggersFollowTheEndThatTheyName(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		s.Schedule("every: 10s, times: 2", "1s then 1s fail")
		for _, on := range []string{"success", "failure", "any"} {
			s.Apply("{name: " + on + ", trigger: {workflow: w, on: " + on + "}, tasks: [{name: a, command: ok}]}")
		}
		s.Wait("30s")
		s.RunsAre("success", "workflow@10s")
		s.RunsAre("failure", "workflow@20s")
		s.RunsAre("any", "workflow@10s workflow@20s")
		s.Conflicts(sim.Delete("w"), "is triggered by")
	})
}

func TestAHumanTaskWaitsAndResumesWhereItWas(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		answer := func(run model.RunID, approve bool, inputs map[string]string) error {
			return s.Ask(func(ctx context.Context, service *requests.Service) error {
				return service.Answer(ctx, requests.Caller{By: "reviewer"}, command.Answer{Run: run, Task: "h", Approve: approve, Comment: "seen", Inputs: inputs})
			})
		}
		s.Run(`{name: w, tasks: [{name: a, command: n=4}, {name: h, needs: a, human: {prompt: "${a_n} rows?", inputs: {most: 1}}}, {name: b, needs: h, command: ok}]}`)
		s.Outage("100h")
		s.Is(s.Get(1).Tasks[1].Subject, "4 rows?")
		s.Says(answer(1, true, map[string]string{"most": "many"}), "most")
		s.Must(answer(1, true, map[string]string{"most": "9"}))
		s.Is(s.Began()[1].Values, "map[a_n:4 h_comment:seen h_decided_by:reviewer h_decision:approved h_most:9]")
		s.Says(answer(1, false, nil), "not waiting")
		s.Must(answer(s.Start("w"), false, nil))
		s.RunIs(2, "failed: succeeded failed skipped")
	})
}

func TestPlacement(t *testing.T) {
	nodesUsed := func(s *sim.Scenario) int {
		nodes := map[string]bool{}
		for _, b := range s.Began() {
			nodes[b.Node] = true
		}
		return len(nodes)
	}
	const three = "tasks: [{name: a, command: 1s}, {name: b, command: 1s}, {name: c, command: 1s}]}"
	for keys, want := range map[string]string{"": "1", "spread: true,": "3"} {
		sim.Play(t, func(s *sim.Scenario) {
			s.Run("{name: w, " + keys + three)
			s.Is(nodesUsed(s), want)
		})
	}
	sim.Play(t, func(s *sim.Scenario) {
		s.Kill("n2")
		s.Run("{name: w, tasks: [{name: a, command: ok, run_on: {name: n2}}, {name: b, mapping: {runner: spark}}]}")
		s.Read(func(view fsm.View) {
			s.Says(view.Waiting(view.Run(1), 0), `labels name="n2"`)
			s.Says(view.Waiting(view.Run(1), 1), "runner spark")
		})
		s.Boot("n2")
		s.Is(s.Began()[0].Node, "n2")
	})
}

func TestARunDoesNotWaitForAPoolThatIsGone(t *testing.T) {
	sim.Play(t, func(s *sim.Scenario) {
		deletePool := command.Command{Delete: &command.Delete{Pool: "p"}}
		s.Run("[{kind: pool, name: p, limit: 1}, {name: w, tasks: [{name: a, wait: 1s}, {name: b, needs: a, pool: p, command: ok}]}]")
		s.Apply("{name: w, tasks: [{name: a, command: ok}]}")
		s.Conflicts(deletePool, "run 1 of default/w still needs pool p")
		s.Do(sim.Cancel(1))
		s.Do(deletePool)
		s.Do(sim.Recover(1))
		s.Wait("1s")
		s.RunIs(1, "failed: succeeded failed")
		s.Says(s.Get(1).Cause, "there is no pool p")
	})
}
