package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
)

// overviewUntil waits for an overview that holds, and returns it.
func (e endpoint) overviewUntil(holds func(*client.Overview) bool) *client.Overview {
	e.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if o := must(e.api.Overview(e.t.Context())); holds(o) {
			return o
		} else if time.Now().After(deadline) {
			e.t.Fatalf("the overview stays at %+v", o)
		}
	}
}

func TestTheOverviewHasEachKindOfTrouble(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer receiver.Close()
	e.apply(fmt.Sprintf(`[{name: slow, deadline: 1ms, tasks: [{name: a, human: {prompt: Go}}]},
{name: nowhere, run_on: {gpu: "yes"}, tasks: [{name: a, command: "true"}]},
{name: ends, tasks: [{name: a, terminate: no rates}]},
{name: tells, notifications: [{on: [failure], webhook: %q}], tasks: [{name: a, command: 'echo first; printf "\033[1;31mdisk\033[0m full\n\033[?25h\n"; exit 1'}]}]`, receiver.URL))
	for _, name := range []string{"slow", "nowhere", "ends", "tells"} {
		must(e.api.Start(ctx, name, nil))
	}
	o := e.overviewUntil(func(o *client.Overview) bool {
		return len(o.Overrun) == 1 && len(o.Unplaceable) == 1 && len(o.Failed) == 2 && len(o.Undelivered) == 1
	})
	got := fmt.Sprintln(o.Overrun[0].Workflow, o.Unplaceable[0].Workflow, o.Failed[1].Workflow, o.Failed[0].ErrorLine, o.Undelivered[0].Channel)
	if got != "default/slow default/nowhere default/ends disk full webhook\n" {
		t.Errorf("got %s", got)
	}
	e.curl("GET /v1/runs/4/tasks/a", "").expect(t, 200, `"repair_actions":["succeed","skip","retry"]`)
	e.curl("GET /v1/night?standing=trouble&limit=2", "").expect(t, 200, `"trouble":4`, `"next":"2"`)
	e.curl("GET /v1/night?q=TELLS", "").expect(t, 200, `"counts":{"trouble":1}`)
	e.curl("GET /v1/night?cursor=-1", "").expect(t, 422)
	e.curl("GET /v1/night?date=soon", "").expect(t, 400)
}

func TestAFailureLeavesTheOverviewOnceItsWorkIsTakenOver(t *testing.T) {
	e, ctx := realNode(t), t.Context()
	e.apply(fmt.Sprintf(`[{name: child, tasks: [{name: a, command: 'test -e %[1]s/a || { touch %[1]s/a; exit 1; }'}]},
{name: parent, tasks: [{name: a, workflow: child}]},
{name: yearly, schedule: {cron: "0 9 1 1 *"}, tasks: [{name: a, command: 'test -e %[1]s/b || { touch %[1]s/b; exit 1; }'}]}]`, filepath.ToSlash(t.TempDir())))
	parent := must(e.api.Start(ctx, "parent", nil)).ID
	must(e.api.Start(ctx, "yearly", &client.StartOptions{Date: "2021-01-01"}))
	e.overviewUntil(func(o *client.Overview) bool { return len(o.Failed) == 3 })
	must(e.api.Restart(ctx, parent, &client.RestartOptions{Cold: true}))
	must(e.api.Rerun(ctx, "yearly", client.RerunRequest{Date: "2021-01-01"}))
	e.overviewUntil(func(o *client.Overview) bool { return len(o.Failed) == 0 })
}
