package api_test

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

func TestRunsAreFilteredAndPagedNewestFirst(t *testing.T) {
	_, m := newGroup(t)
	m.apply(job + "\n---\n" + strings.Replace(job, "job", "other", 1))
	for i := 1; i <= 9; i++ {
		run := must(m.api.Start(t.Context(), []string{"job", "other"}[i%2], nil))
		switch i % 3 {
		case 1:
			must(m.api.Abort(t.Context(), run.ID))
		case 2:
			must(m.api.Cancel(t.Context(), run.ID))
		}
	}
	for want, options := range map[string]client.RunsOptions{
		"9 8 7 6 5 4 3 2 1": {},
		"8 6 4 2":           {Workflow: "job"},
		"9 7 6 4 3 1":       {States: []client.RunState{client.RunAborted, client.RunRunning, client.RunAborted}},
		"7 1":               {Workflow: "default/other", States: []client.RunState{client.RunAborted}},
		"8 7 5 4 2 1":       {Recoverable: true},
	} {
		for _, options.Limit = range []int{1, 2, 100} {
			if got := m.runIDs(&options); got != want {
				t.Errorf("%+v: got %s, want %s", options, got, want)
			}
		}
	}
	m.curl("GET /v1/runs?state=Canceled,aborted&limit=1", "").expect(t, 200, `"id":"8"`, `"tasks":[{`, `"actions":["recover","restart"]`)
	if page := must(m.api.ListRuns(t.Context(), &client.RunsOptions{WithoutTasks: true})); page.Items[0].Tasks != nil {
		t.Error("tasks were not left out")
	}
	m.curl("POST /v1/runs/8/cancel", "").expect(t, 409)
	m.curl("GET /v1/runs/9?wait=1ms", "").expect(t, 200, `"state":"running"`, `"reason":`)
	changed := strings.Replace(job, "echo", "date", 1)
	m.curl("PUT /v1/workflows/default/job?dry_run=true", changed).expect(t, 200, `"unknown_runs":["2","4","8"]`)
	m.curl("GET /v1/runs/8", "").expect(t, 200, `"state":"canceled","recoverable":true`)
}

func TestTheLogOfANodeThatIsDownIsItsTail(t *testing.T) {
	g, m := newGroup(t)
	m.apply(job)
	must(m.api.Start(t.Context(), "job", nil))
	const logs = "GET /v1/runs/1/tasks/a/logs"
	if source := m.curl(logs, "").expect(t, 200).header.Get("Reprise-Log-Source"); source != "pending" {
		t.Errorf("before the attempt, the source is %q", source)
	}
	if m.curl(logs, "").header.Get("X-Accel-Buffering") != "no" {
		t.Error("nginx would hold a log back")
	}
	leader := g.members["n1"]
	must(leader.Propose(t.Context(), command.Command{Renew: &command.Renew{Node: "n3", Boot: 1, Profile: model.Profile{Slots: 1}}}))
	token := model.FencingToken(must(m.api.Run(t.Context(), "1")).Tasks[0].Attempts[0].Token)
	must(leader.Propose(t.Context(), command.Command{Finish: &command.Finish{
		Task: model.TaskRef{Run: 1}, Token: token, Result: command.OtherError, ExitCode: 3, Tail: "<b>100%d</b>",
	}}))
	header := m.curl(logs, "").expect(t, 200, "node n3, which is down", "]\n<b>100%d</b>").header
	if got := fmt.Sprint(header["Content-Type"], header["X-Content-Type-Options"], header["Reprise-Log-Source"]); got != "[text/plain; charset=utf-8] [nosniff] [tail]" {
		t.Error(got)
	}
	m.curl(logs+"?attempt=2", "").expect(t, 404, "it has had 1")
	m.curl("GET /v1/runs/1/tasks/b/logs", "").expect(t, 404, "no task")
}

func TestEventsResumeOnAnotherNode(t *testing.T) {
	g, m := newGroup(t)
	m.apply(job)
	must(m.api.Start(t.Context(), "job", nil))
	must(m.api.Start(t.Context(), "job", nil))
	c := must(client.New(client.Config{Servers: []string{m.url, g.members["n3"].url}}))
	next, stop := iter.Pull2(c.Events(t.Context(), &client.EventsOptions{Run: "2", After: "0"}))
	defer stop()
	expect := func(state string) {
		t.Helper()
		for {
			event, err, _ := next()
			if err != nil || event.Run != "2" || event.Workflow != "default/job" || event.Kind == client.EventRun && event.State != state {
				t.Fatalf("got %+v, %v; want the run %s", event, err, state)
			}
			if event.Kind == client.EventRun {
				return
			}
		}
	}
	expect("running")
	m.server.Close()
	must(m.api.Abort(t.Context(), "1"))
	must(m.api.Abort(t.Context(), "2"))
	expect("aborted")
}

func TestAWatcherThatCannotResumeGetsAReset(t *testing.T) {
	g, m := newGroup(t)
	m.apply(job)
	expectReset := func(after string, id int) {
		t.Helper()
		for event, err := range m.api.Events(t.Context(), &client.EventsOptions{After: after}) {
			if err != nil || event.Kind != client.EventReset || event.ID != strconv.Itoa(id) {
				t.Errorf("after %s: got %+v, %v", after, event, err)
			}
			break
		}
	}
	expectReset("999", 1)
	toggle := []command.Command{{Pause: &command.Pause{Workflow: "default/job"}}, {Resume: &command.Resume{Workflow: "default/job"}}}
	must(g.members["n1"].Propose(t.Context(), slices.Repeat(toggle, limits.RecentChanges/2)...))
	expectReset("0", 1+limits.RecentChanges)
}

func TestUnsentNotificationsAreListedWithoutTheirURL(t *testing.T) {
	_, m := newGroup(t)
	m.apply(`{name: job, notifications: [{on: [failure], webhook: "http://127.0.0.1/key"}], tasks: [{name: a, command: echo}]}`)
	for range 2 {
		must(m.api.Abort(t.Context(), must(m.api.Start(t.Context(), "job", nil)).ID))
	}
	var got []string
	for n, err := range m.api.Notifications(t.Context(), &client.PageOptions{Limit: 1}) {
		got = append(got, fmt.Sprintf("%s %s %s %v", n.Run, n.Occasion, n.Channel, err))
	}
	if strings.Join(got, ", ") != "1 failure webhook <nil>, 2 failure webhook <nil>" {
		t.Errorf("got %q", got)
	}
	if body := m.curl("GET /v1/notifications", "").body; strings.Contains(body, "/key") {
		t.Error(body)
	}
}
