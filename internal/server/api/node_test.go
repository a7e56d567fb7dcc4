package api_test

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/server/node/nodetest"
)

func TestMain(m *testing.M) {
	supervisor.MainIfRequested()
	os.Exit(m.Run())
}

func realNode(t *testing.T) endpoint {
	t.Parallel()
	return newEndpoint(t, nodetest.Start(t).URL())
}

func (e endpoint) wait(id client.RunID, want client.RunState) *client.Run {
	e.t.Helper()
	run, err := e.api.WaitRun(e.t.Context(), id, nil)
	if err != nil || run.State != want {
		e.t.Fatalf("got %+v, %v; want it %s", run, err, want)
	}
	return run
}

// waitUntil follows a run by long polls.
func (e endpoint) waitUntil(id client.RunID, part string) {
	e.t.Helper()
	for {
		version := must(e.api.Run(e.t.Context(), id)).Version
		route := "GET /v1/runs/" + string(id)
		if body := e.curl(route, "").body; strings.Contains(body, part) {
			return
		} else if strings.Contains(body, `"actions":["restart"]`) {
			e.t.Fatalf("the run ended without %s: %s", part, body)
		}
		e.curl(route+"?wait=1m&version="+version, "").expect(e.t, 200)
	}
}

func TestASuspendedRunIsRecoveredAndKeepsEachAttempt(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	e.apply(`
name: load
suspend_on_error: true
tasks:
  - {name: extract, command: 'echo rows=3 > "$REPRISE_OUTPUT"'}
  - {name: store, needs: [extract], command: 'echo "try $REPRISE_ATTEMPT"; [ $REPRISE_ATTEMPT = 2 ] || exit 3'}
`)
	id := must(e.api.Start(ctx, "load", nil)).ID
	run := e.wait(id, client.RunSuspended)
	failed := run.Tasks[1].Attempts[0]
	if run.Tasks[0].Outputs["rows"] != "3" || *failed.ExitCode != 3 || failed.Tail != "try 1\n" || failed.Node == "" ||
		!slices.Contains(run.Actions, client.ActionRecover) {
		t.Errorf("got %+v", run)
	}
	if overview := must(e.api.Overview(ctx)); len(overview.Suspended) != 1 || overview.Runs[client.RunSuspended] != 1 {
		t.Errorf("got %+v", overview)
	}
	must(e.api.Recover(ctx, id))
	e.wait(id, client.RunSucceeded)
	for query, want := range map[string]string{"": "try 2\n", "?attempt=1": "try 1\n", "?offset=4&follow": "2\n"} {
		if got := e.curl("GET /v1/runs/1/tasks/store/logs"+query, "").body; got != want {
			t.Errorf("logs%s: got %q", query, got)
		}
	}
	e.curl("POST /v1/runs/1/recover", "").expect(t, 409)
	again := must(e.api.Restart(ctx, id, &client.RestartOptions{From: "store"}))
	if again.ID == id || again.Source != id || again.Trigger != "restart" || again.Tasks[0].State != client.TaskSucceeded {
		t.Errorf("got %+v", again)
	}
	e.wait(again.ID, client.RunSuspended)
	if summary := must(e.api.Workflow(ctx, "load")); len(summary.Recent) != 2 || summary.Recent[1].State != client.RunSucceeded {
		t.Errorf("got %+v", summary)
	}
}

func TestALogIsFollowedFromBeforeItsTaskBegins(t *testing.T) {
	e, ctx, dir := realNode(t), t.Context(), t.TempDir()
	e.apply(`
name: talk
params: {gate: ""}
tasks:
  - {name: hold, wait: {event: go}}
  - {name: say, needs: [hold], command: 'echo one; until [ -e "$gate" ]; do sleep 0.02; done; echo two'}
`)
	id := must(e.api.Start(ctx, "talk", &client.StartOptions{Params: map[string]string{"gate": dir + "/open"}})).ID
	reader, writer := io.Pipe()
	go func() {
		_, err := e.api.Logs(ctx, writer, id, "say", &client.LogsOptions{Follow: true})
		writer.CloseWithError(err)
	}()
	must(e.api.Raise(ctx, client.RaiseRequest{Event: "go", Run: id}))
	lines := bufio.NewReader(reader)
	if line, err := lines.ReadString('\n'); line != "one\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	if err := os.WriteFile(dir+"/open", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if rest, err := io.ReadAll(lines); string(rest) != "two\n" || err != nil {
		t.Fatalf("got %q, %v", rest, err)
	}
	e.wait(id, client.RunSucceeded)
}

func TestAHumanTaskIsAnsweredWithItsInputs(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	e.apply(`
name: review
tasks:
  - {name: ask, human: {prompt: "Ship it?", inputs: {count: {type: int, required: true}}}}
  - {name: pick, needs: [ask], decision: {branches: [{when: "true", then: [ship]}], default: [stay]}}
  - {name: ship, needs: [pick], command: echo}
  - {name: stay, needs: [pick], command: echo}
`)
	id := must(e.api.Start(ctx, "review", nil)).ID
	e.waitUntil(id, `"prompt":"Ship it?","inputs":{"count":{"type":"int","required":true}},"actions":["approve","reject"]`)
	e.curl("GET /v1/overview", "").expect(t, 200, `"approvals":[{"run":"1","workflow":"default/review","task":"ask"`)
	e.curl("POST /v1/runs/1/tasks/ask/approve", "").expect(t, 422, "count")
	must(e.api.Approve(ctx, id, "ask", &client.AnswerOptions{Inputs: map[string]string{"count": "4"}}))
	run := e.wait(id, client.RunSucceeded)
	if run.Tasks[0].Outputs["count"] != "4" || !slices.Equal(run.Tasks[1].Chosen, []string{"ship"}) || run.Tasks[3].Reason == "" {
		t.Errorf("got %+v", run.Tasks)
	}
	e.curl("POST /v1/runs/1/tasks/ask/reject", "").expect(t, 409)
}

func TestAHeldScheduleSaysWhy(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	e.apply(`
name: tick
schedule: {every: 100ms, times: 5, missed: latest, on_failure: hold}
tasks: [{name: a, command: exit 1}]
`)
	for event, err := range e.api.Events(ctx, &client.EventsOptions{Workflow: "tick", After: "0"}) {
		if err != nil {
			t.Fatal(err)
		}
		if event.Kind == client.EventRun && event.State == "failed" {
			break
		}
	}
	e.curl("GET /v1/workflows/default/tick/schedule", "").expect(t, 200,
		`"state":"held","next":null,"runs_made":1,"remaining":4`, `"held_by":"1"`, "run 1 did not succeed")
	e.curl("GET /v1/overview", "").expect(t, 200, `"held":[{"path":"default/tick"`, `"failed":[{"id":"1"`)
}

func TestABackfillRunsPastOccurrences(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	e.apply(`{name: daily, schedule: {cron: "@daily"}, tasks: [{name: a, wait: {event: never}}]}`)
	if result := must(e.api.Backfill(ctx, "daily", client.BackfillRequest{From: "2020-01-01", To: "2020-01-03"})); result.Count != 3 {
		t.Errorf("got %+v", result)
	}
	for event, err := range e.api.Events(ctx, &client.EventsOptions{Run: "1", After: "0"}) {
		if err != nil || event.Workflow != "default/daily" {
			t.Fatal(event, err)
		}
		break
	}
	e.curl("GET /v1/runs/1", "").expect(t, 200, `"trigger":"backfill"`, `"scheduled_at":"2020-01-01T00:00:00Z"`)
	e.curl("GET /v1/workflows/default/daily/schedule", "").expect(t, 200, `"last":"2020-01-03T00:00:00Z","count":2,"kind":"backfill"`)
}

func TestASingleNodeDescribesItself(t *testing.T) {
	e := realNode(t)
	cluster := must(e.api.Cluster(t.Context()))
	if n := cluster.Nodes[0]; n.ID != cluster.Leader || n.Role != "leader" || n.URL != e.url || !n.Leased || !n.Reachable || len(cluster.Terms) == 0 {
		t.Errorf("got %+v", cluster)
	}
	e.curl("POST /v1/cluster/transfer", "").expect(t, 409, "no other voter")
	e.curl("GET /readyz", "").expect(t, 200)
}
