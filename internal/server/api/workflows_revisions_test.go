package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
)

func echoing(n int) string { return fmt.Sprintf("tasks: [{name: a, command: echo %d}]", n) }

func TestAFollowerPassesPreconditionsToTheLeader(t *testing.T) {
	_, m := newGroup(t)
	const put = "PUT /v1/workflows/default/w"
	m.curl(put, echoing(1), "If-Match", "*").expect(t, 412, "does not exist")
	m.curl(put, echoing(1), "If-None-Match", "*").expect(t, 200)
	m.curl(put, echoing(2), "If-None-Match", "*").expect(t, 412, "already exists")
	tag := m.curl("GET /v1/workflows/default/w", "").header.Get("ETag")
	if next := m.curl(put, echoing(2), "If-Match", tag, "Idempotency-Key", "k").expect(t, 200).header.Get("ETag"); tag != `"1"` || next != `"2"` {
		t.Errorf("the tags are %s and %s", tag, next)
	}
	m.curl(put, echoing(2), "If-Match", tag, "Idempotency-Key", "k").expect(t, 200)
	m.curl(put, echoing(3), "If-Match", tag).expect(t, 412, "at revision 2")
	m.curl("POST /v1/workflows/default/w/rollback", `{"revision": 1}`, "If-Match", tag).expect(t, 412)
	m.curl("POST /v1/apply", "name: w\n"+echoing(3), "If-Match", tag).expect(t, 412)
	for _, tags := range []string{"2", `W/"2"`, `"1", "2"`, "*"} {
		m.curl(put+"?dry_run", echoing(3), "If-Match", tags).expect(t, 200)
	}
	if _, err := m.api.PutWorkflow(t.Context(), "w", []byte(echoing(3)), &client.PutOptions{IfRevision: 1}); client.StatusOf(err) != 412 {
		t.Errorf("got %v", err)
	}
	m.curl("GET /v1/workflows/default/w", "").expect(t, 200, "echo 2")
}

func TestTheLastRevisionsCanBeReadAndRolledBackTo(t *testing.T) {
	_, m := newGroup(t)
	const w = "/v1/workflows/default/w"
	for n := 1; n <= limits.RevisionsKept+1; n++ {
		m.curl("PUT "+w, echoing(n), "Reprise-User", fmt.Sprint("user", n)).expect(t, 200)
	}
	m.curl("GET "+w+"?revision=1", "").expect(t, 404, "the oldest now is 2")
	m.curl("GET "+w+"?revision=99", "").expect(t, 404, "its latest is 51")
	m.curl("GET "+w+"?revision=2&format=yaml", "").expect(t, 200, "echo 2\n")
	for range 2 {
		m.curl("POST "+w+"/rollback", `{"revision": 2}`, "Idempotency-Key", "k").expect(t, 200, `"revision":52`)
	}
	m.curl("GET "+w, "").expect(t, 200, `"echo 2"`)
	all := must(m.api.Revisions(t.Context(), "w")).Items
	if newest, oldest := all[0], all[len(all)-1]; len(all) != limits.RevisionsKept || !newest.Current || newest.Note != "rollback to 2" ||
		oldest.Revision != 3 || oldest.By != "user3" || oldest.AppliedAt.IsZero() {
		t.Errorf("%d revisions, from %+v to %+v", len(all), oldest, newest)
	}
}

func TestAFoldersAdminCannotReachAnotherThroughItsFiles(t *testing.T) {
	e := realNode(t)
	e.apply(twoFolders + `
---
{kind: folder, name: hidden, owner: someone}
---
{folder: hidden, name: after, trigger: sales/job, tasks: [{name: a, command: x}]}`)
	limited := e.token(e.token(nil, "root", "admin", ""), "l", "admin", `,"folders":["sales"]`)
	const own = "{folder: sales, name: job, tasks: [{name: a, command: x}]}"
	for _, route := range []string{"POST /v1/apply", "POST /v1/diff"} {
		e.curl(route, "{kind: folder, name: hidden}", limited...).expect(t, 403)
		e.curl(route+"?prune=hidden", own, limited...).expect(t, 403)
	}
	if diff := e.curl("POST /v1/diff", own, limited...).expect(t, 200, `"result":"updated"`).body; strings.Contains(diff, "hidden") {
		t.Errorf("the diff names another folder: %s", diff)
	}
	if file := e.curl("GET /v1/export", "", limited...).expect(t, 200).body; strings.Contains(file, "hidden") {
		t.Errorf("the export has another folder: %s", file)
	}
}

func TestARefusalSaysNothingOfAnotherFoldersWorkflow(t *testing.T) {
	e := realNode(t)
	const job = "{folder: sales, name: job, tasks: [{name: a, command: x}]}"
	e.apply(job)
	e.apply(`
{folder: sales, name: job, params: {p: ""}, tasks: [{name: a, command: x}]}
---
{folder: hidden, name: caller, tasks: [{name: a, workflow: {name: sales/job, params: {p: v}}}]}`)
	root := e.token(nil, "root", "admin", "")
	limited := e.token(root, "l", "admin", `,"folders":["sales"]`)
	const other = "{folder: sales, name: other, tasks: [{name: a, command: x}]}"
	for _, c := range []struct {
		route, body string
		status      int
	}{
		{"POST /v1/diff", job, 422},
		{"POST /v1/apply", job, 422},
		{"PUT /v1/workflows/sales/job", job, 422},
		{"POST /v1/workflows/sales/job/rollback", `{"revision": 1}`, 422},
		{"POST /v1/diff?prune=sales", other, 409},
		{"POST /v1/apply?prune=sales", other, 409},
	} {
		e.curl(c.route, c.body, root...).expect(t, c.status, "hidden/caller")
		if body := e.curl(c.route, c.body, limited...).expect(t, c.status, "outside this token").body; strings.Contains(body, "hidden") {
			t.Errorf("%s names another folder: %s", c.route, body)
		}
	}
}
