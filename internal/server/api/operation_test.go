package api_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/limits"
)

func TestOtherOriginsAndHostsAreRefused(t *testing.T) {
	_, m := newGroup(t)
	m.apply(job)
	for _, route := range []string{startJob, "GET /v1/runs", "GET /"} {
		m.curl(route, "", "Host", "rebound.test").expect(t, 403, "Host")
		m.curl(route, "", "Host", "127.0.0.1.rebound.test").expect(t, 403, "Host")
		m.curl(route, "", "Origin", "http://other.test").expect(t, 403, "origin")
		m.curl(route, "", "Origin", "null").expect(t, 403, "origin")
		m.curl(route, "", "Sec-Fetch-Site", "same-site").expect(t, 403, "origin")
	}
	m.curl(startJob, "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").expect(t, 403)
	if ids := m.runIDs(nil); ids != "" {
		t.Errorf("refused requests made the runs %s", ids)
	}
	m.curl("GET /runs/1", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").expect(t, 200, "monitor")
	m.curl(startJob, "", "Origin", m.url).expect(t, 201)
	for _, host := range []string{"localhost:1", "[::1]:1", "Reprise.Test"} {
		m.curl("GET /v1/runs", "", "Host", host).expect(t, 200)
	}
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	_, m := newGroup(t)
	m.apply(job)
	for _, test := range []struct {
		route, body string
		status      int
		cause       string
	}{
		{"GET /v1/nothing", "", 404, "no route"},
		{"DELETE /v1/runs", "", 405, "GET"},
		{"GET /v1/runs/seven", "", 404, "is a number"},
		{"POST /v1/runs/7/recover", "", 404, "no run 7"},
		{"GET /v1/runs?state=done", "", 422, "succeeded"},
		{"GET /v1/runs?workflow=a/b", "", 404, "no workflow a/b"},
		{"GET /v1/runs?workflw=x", "", 422, `did you mean \"workflow\"`},
		{"GET /v1/runs?status=failed", "", 422, "did you mean"},
		{"GET /v1/workflows?Folder=x", "", 422, `\"folder\"`},
		{"GET /v1/runs/1/tasks/a/logs?folow", "", 422, `\"follow\"`},
		{"GET /v1/runs?workflow=default/job&workflow=a/b", "", 422, "more than one"},
		{"GET /v1/runs?state=failed&state=done", "", 422, "succeeded"},
		{"GET /v1/workflows/default/job/schedule?_=1&t=2&utm_source=x", "", 200, "state"},
		{"GET /v1/runs?cursor=YQ", "", 422, "cursor"},
		{"GET /v1/runs?limit=0", "", 422, "query.limit"},
		{"GET /v1/runs?stale=maybe", "", 422, "stale"},
		{"GET /v1/runs/1?wait=9h", "", 422, "at most"},
		{"GET /v1/workflows?state=asleep", "", 422, "paused"},
		{"GET /v1/workflows/default/job/schedule?n=1001", "", 422, "query.n"},
		{"GET /v1/events?after=x", "", 422, "id of an event"},
		{"GET /v1/export?folder=x", "", 404, "no folder"},
		{startJob, "{", 400, "JSON"},
		{startJob, `{"parms": {}}`, 422, "body.parms"},
		{startJob, `{"params": {"n": "x"}}`, 422, `\"x\"`},
		{startJob, `{"params": {"n": [1]}}`, 422, "body.params.n"},
		{startJob, `{"params": {"n": null}}`, 422, "params"},
		{startJob, strings.Repeat(" ", limits.RequestBytes+1), 413, "1 MiB"},
		{"POST /v1/runs/1/restart", `{"cold": true, "from": "a"}`, 422, "not both"},
		{"POST /v1/workflows/default/job/backfill", "", 400, "required"},
		{"POST /v1/apply", "", 422, "empty"},
		{"POST /v1/apply?dryrun=true", job, 422, "query.dryrun"},
		{"POST /v1/apply?dry_run=true;", job, 400, "query"},
		{"POST /v1/apply?file=f.yaml", "name: x\ntaks: []", 422, `"file":"f.yaml","line":2,"column":1`},
		{"PUT /v1/workflows/default/other", job, 422, "does not match"},
		{"PUT /v1/pools/p", `{"limit": 0}`, 422, "at least 1"},
		{"PUT /v1/calendars/c", `{"dates": ["2027-02-30"]}`, 422, "2027-02-30"},
	} {
		t.Run(test.route, func(t *testing.T) { m.curl(test.route, test.body).expect(t, test.status, test.cause) })
	}
}

func TestBodiesAreReadAsPeopleSendThem(t *testing.T) {
	_, m := newGroup(t)
	m.curl("POST /v1/apply?dry_run", job).expect(t, 200, `"dry_run":true`, `"created"`)
	m.curl("GET /v1/workflows", "").expect(t, 200, `{"items":[],"next":""}`)
	m.curl("POST /v1/apply", "\ufeff"+job+"\r\n").expect(t, 200, `"created"`)
	for _, body := range []string{"", "\n", "{}", "\ufeff{}\r\n"} {
		m.curl(startJob, body).expect(t, 201, `"params":{"n":"1"}`, `"attempts":[]`)
	}
	m.curl(startJob, `{"params": {"n": 9007199254740993}}`).expect(t, 201, `"params":{"n":"9007199254740993"}`)
}

func TestOpenAPIGivesEveryOperationARole(t *testing.T) {
	_, m := newGroup(t)
	var spec struct {
		Paths map[string]map[string]struct {
			Role string `json:"x-role"`
		}
	}
	if err := json.Unmarshal([]byte(m.curl("GET /openapi.json", "").expect(t, 200, "/v1/runs/{id}/recover").body), &spec); err != nil {
		t.Fatal(err)
	}
	for path, methods := range spec.Paths {
		for method, op := range methods {
			allowed := []string{"operator", "admin"}
			switch {
			case path == "/v1/session" || strings.HasPrefix(path, "/v1/login"):
				continue // these come before there is a token
			case strings.HasPrefix(path, "/v1/hooks/"):
				continue // a signature stands in for the token
			case strings.HasPrefix(path, "/v1/agents/"):
				allowed = []string{"agent"}
			case method == "get" && !strings.HasPrefix(path, "/v1/"):
				allowed = append(allowed, "viewer", "metrics", "anyone")
			case method == "get" || path == "/v1/preview" || path == "/v1/diff":
				allowed = append(allowed, "viewer")
			}
			if !slices.Contains(allowed, op.Role) {
				t.Errorf("%s %s has the role %q", method, path, op.Role)
			}
		}
	}
}
