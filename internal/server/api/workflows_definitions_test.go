package api_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

const sales = `
{kind: pool, name: db, limit: 2}
---
{kind: calendar, name: closed, dates: [2200-01-02]}
---
name: load
folder: sales
schedule: {cron: "0 2 * * *", timezone: Europe/Berlin, start: 2200-01-01, times: 3, except: [closed]}
params: {region: eu}
tasks:
  - {name: a, command: "echo <$region>", pool: db, timeout: 90s, recoverable_exits: any}
  - {name: b, needs: [a], command: [echo, b]}
`

func TestDefinitionsReadBackAsTheyWereWritten(t *testing.T) {
	_, m := newGroup(t)
	m.apply(sales)
	for _, query := range []string{"", "?format=yaml"} {
		text := m.curl("GET /v1/workflows/sales/load"+query, "").expect(t, 200).body
		m.curl("PUT /v1/workflows/sales/load", text).expect(t, 200, `"name":"load"`, `"revision":1`, `"result":"unchanged"`, `"unknown_runs":[]`)
	}
	if diff := cmp.Diff(must(workflow.Parse("", []byte(sales))).Workflows[0], must(m.api.Definition(t.Context(), "sales/load"))); diff != "" {
		t.Error(diff)
	}
	want := []client.Change{
		{Kind: "calendar", Name: "closed", Result: client.Unchanged},
		{Kind: "pool", Name: "db", Result: client.Unchanged},
		{Kind: "workflow", Name: "sales/load", Result: client.Unchanged, Revision: 1},
	}
	if diff := cmp.Diff(want, m.apply(string(must(m.api.Export(t.Context(), nil)))).Changes); diff != "" {
		t.Error(diff)
	}
}

func TestOneBadFileAmongSeveralChangesNothing(t *testing.T) {
	_, m := newGroup(t)
	files := []client.File{{Name: "a/w.yaml", Data: []byte(job)}, {Name: `b/"é".yaml`, Data: []byte("name: x\ntaks: []")}}
	_, err := m.api.Apply(t.Context(), files, nil)
	if _, ok := errors.AsType[*client.Error](err); !ok || !strings.Contains(err.Error(), `b/"é".yaml:2:1: `) {
		t.Errorf("got %v", err)
	}
	files[1].Data = []byte(job)
	if _, err := m.api.Apply(t.Context(), files, nil); !strings.Contains(fmt.Sprint(err), "defined twice") {
		t.Errorf("got %v", err)
	}
	m.curl("GET /v1/workflows/default/job", "").expect(t, 404)
}

func TestAWorkflowWithOnlyATriggerIsNotCalledOnDemand(t *testing.T) {
	_, m := newGroup(t)
	m.apply(job + "\n---\n{name: follower, trigger: {workflow: job}, tasks: [{name: a, command: 'true'}]}")
	m.curl("GET /v1/workflows", "").expect(t, 200, `"schedule_words":"on a trigger"`, `"schedule_words":"on demand"`)
}

func TestASchedulesTimesAreThoseOfItsPreview(t *testing.T) {
	_, m := newGroup(t)
	const times = `"upcoming":["2200-01-01T01:00:00Z","2200-01-03T01:00:00Z","2200-01-04T01:00:00Z"]`
	m.curl("POST /v1/preview", sales).expect(t, 200, times, "Europe/Berlin")
	m.apply(sales + "---\n" + job)
	m.curl("GET /v1/workflows/sales/load/schedule", "").expect(t, 200,
		times, `"state":"active","next":"2200-01-01T01:00:00Z","runs_made":0,"remaining":3`, `"skipped":[]`)
	if schedule := must(m.api.Schedule(t.Context(), "sales/load", nil)); schedule.Warning != "" {
		t.Errorf("a late start is no cause for a warning: %s", schedule.Warning)
	}
	m.curl("GET /v1/workflows/default/job/schedule", "").expect(t, 200, `"state":"on_demand","next":null,"runs_made":0,"remaining":null`)
	m.curl("POST /v1/workflows/sales/load/pause", "").expect(t, 200, `"state":"paused","next":null`)
	m.curl("GET /v1/workflows?state=paused", "").expect(t, 200, "sales/load")
	m.curl("POST /v1/workflows/sales/load/resume", "").expect(t, 200, times)
	m.curl("POST /v1/workflows/sales/load/reset", "").expect(t, 200, times)
	m.curl("GET /v1/overview", "").expect(t, 200, `"next":[{"path":"sales/load"`, `"suspended":[]`)
}

func TestFoldersCalendarsAndPools(t *testing.T) {
	_, m := newGroup(t)
	m.apply(sales)
	m.curl("POST /v1/folders/sales/copy", `{"to": "test"}`).expect(t, 200, `"name":"test/load","result":"created"`)
	m.curl("DELETE /v1/workflows/sales/load", "").expect(t, 204)
	m.curl("GET /v1/folders", "").expect(t, 200, `[{"name":"test","workflows":1}]`)
	m.curl("DELETE /v1/pools/db", "").expect(t, 409, "test/load")
	for kind, body := range map[string]string{"pools": `"limit":4`, "calendars": `"dates":["2027-12-25"]`} {
		stored := m.curl("PUT /v1/"+kind+"/x", "{"+body+"}").expect(t, 200, body).body
		m.curl("PUT /v1/"+kind+"/x", m.curl("GET /v1/"+kind+"/x", "").expect(t, 200, stored).body).expect(t, 200)
		m.curl("GET /v1/"+kind, "").expect(t, 200, strings.TrimSpace(stored))
		m.curl("DELETE /v1/"+kind+"/x", "").expect(t, 204)
		m.curl("GET /v1/"+kind+"/x", "").expect(t, 404)
	}
}

func TestListsOfWorkflowsMissNothingAcrossPagesAndSteps(t *testing.T) {
	_, m := newGroup(t)
	const total = limits.ScanStep + 5
	var file strings.Builder
	for i := range total {
		fmt.Fprintf(&file, "- {name: w%04d, folder: f%d, tasks: [{name: a, command: echo}]}\n", i, i%2)
	}
	m.apply(file.String())
	count := func(options client.WorkflowsOptions) (n int) {
		last := ""
		for w, err := range m.api.Workflows(t.Context(), &options) {
			if err != nil || w.Path <= last {
				t.Fatalf("%s after %s: %v", w.Path, last, err)
			}
			last, n = w.Path, n+1
		}
		return n
	}
	if all, odd := count(client.WorkflowsOptions{}), count(client.WorkflowsOptions{Folder: "f1"}); all != total || odd != total/2 {
		t.Errorf("got %d workflows, and %d in f1", all, odd)
	}
	if page := must(m.api.ListWorkflows(t.Context(), &client.WorkflowsOptions{Search: "F1/W199"})); len(page.Items) != 5 || page.Next != "" {
		t.Errorf("the search found %d, with the cursor %q", len(page.Items), page.Next)
	}
	if exported := must(workflow.Parse("", must(m.api.Export(t.Context(), nil)))); len(exported.Workflows) != total {
		t.Errorf("exported %d", len(exported.Workflows))
	}
}
