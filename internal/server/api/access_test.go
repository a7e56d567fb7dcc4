package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/api"
)

// token creates a token, and returns the header that presents it.
func (e endpoint) token(creator []string, name, role, more string) []string {
	e.t.Helper()
	answer := e.curl("POST /v1/tokens", fmt.Sprintf(`{"name":%q,"role":%q%s}`, name, role, more), creator...)
	var token client.Token
	if err := json.Unmarshal([]byte(answer.body), &token); err != nil || token.Text == "" {
		e.t.Fatalf("no token: %s", answer.body)
	}
	return []string{"Authorization", "Bearer " + token.Text}
}

// open returns a response whose body may be a stream.
func (e endpoint) open(route string, header []string) *http.Response {
	method, path, _ := strings.Cut(route, " ")
	req := must(http.NewRequestWithContext(e.t.Context(), method, e.url+path, http.NoBody))
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	return must(http.DefaultClient.Do(req))
}

func (e endpoint) status(route string, header []string) int {
	resp := e.open(route, header)
	defer resp.Body.Close()
	return resp.StatusCode
}

const twoFolders = `{folder: hidden, name: job, schedule: {cron: "0 2 * * *"}, tasks: [{name: a, human: {prompt: ok}}]}
---
{folder: sales, name: job, schedule: {cron: "0 2 * * *"}, tasks: [{name: a, human: {prompt: ok}}]}`

func TestFolderLimitsHoldForWhatBodiesAndQueriesName(t *testing.T) {
	_, e := newGroup(t)
	e.apply(twoFolders + "\n---\n{folder: sales, name: caller, tasks: [{name: a, workflow: {name: hidden/job}}]}")
	e.curl("POST /v1/workflows/hidden/job/runs", "").expect(t, 201)
	limited := e.token(e.token(nil, "root", "admin", ""), "l", "admin", `,"folders":["sales","sales-eu"]`)
	for _, denied := range [][2]string{
		{"POST /v1/apply", "{folder: hidden, name: x, tasks: [{name: a, command: echo}]}"},
		{"POST /v1/apply?dry_run", "{name: x, tasks: [{name: a, command: echo}]}"},
		{"POST /v1/apply", "{kind: pool, name: p, limit: 1}"},
		{"POST /v1/apply", "{folder: sales, name: x, tasks: [{name: a, workflow: {name: hidden/job}}]}"},
		{"PUT /v1/workflows/sales/x", "{trigger: {workflow: hidden/job}, tasks: [{name: a, command: echo}]}"},
		{"POST /v1/folders/sales/copy", `{"to":"other"}`},
		{"POST /v1/folders/sales/copy", `{"to":"sales-eu"}`},
		{"POST /v1/events", `{"event":"go"}`},
		{"POST /v1/events", `{"event":"go","run":"1"}`},
		{"GET /v1/runs?workflow=hidden/job"}, {"GET /v1/workflows?folder=hidden"},
		{"GET /v1/export?folder=hidden"}, {"GET /v1/forecast?folder=hidden"}, {"GET /v1/events?workflow=hidden/job"},
	} {
		e.curl(denied[0], denied[1], limited...).expect(t, 403, "outside this token's folders")
	}
	e.curl("PUT /v1/workflows/sales-eu/x", "{tasks: [{name: a, workflow: {name: sales/job}}]}", limited...).expect(t, 200)
	e.curl("POST /v1/events", `{"event":"go","folder":"sales"}`, limited...).expect(t, 200)
	e.curl("GET /v1/overview", "", limited...).expect(t, 200, "sales/job", `"active":1`, `"running":0`)
	var paths []string
	holder := must(client.New(client.Config{Servers: []string{e.url}, Token: strings.TrimPrefix(limited[1], "Bearer ")}))
	for w, err := range holder.Workflows(t.Context(), &client.WorkflowsOptions{PageOptions: client.PageOptions{Limit: 1}}) {
		paths = append(paths, must(w, err).Path)
	}
	if got := strings.Join(paths, " "); got != "sales-eu/x sales/caller sales/job" {
		t.Errorf("the pages hold %s", got)
	}

	events := e.open("GET /v1/events?after=0", limited)
	defer events.Body.Close()
	e.curl("POST /v1/workflows/sales/job/runs", "", limited...).expect(t, 201)
	var seen bytes.Buffer
	for !strings.Contains(seen.String(), "event: run") {
		must(io.CopyN(&seen, events.Body, 1))
	}
	if strings.Contains(seen.String(), "hidden") {
		t.Errorf("the events show another folder: %s", &seen)
	}
}

func TestTokensExpireAndAreRevoked(t *testing.T) {
	_, e := newGroup(t)
	e.curl("GET /v1/me", "").expect(t, 200, `"auth_required":false`)
	e.curl("POST /v1/tokens", `{"name":"v","role":"viewer"}`).expect(t, 422, "the first token")
	root := e.token(nil, "root", "admin", "")
	e.curl("POST /v1/tokens", `{"name":"root","role":"viewer"}`, root...).expect(t, 409)
	e.curl("POST /v1/tokens", `{"name":"x","role":"anyone"}`, root...).expect(t, 422)
	brief := e.token(root, "brief", "viewer", `,"expires_in":"1ms"`)
	for e.status("GET /v1/me", brief) == 200 {
		continue
	}
	e.curl("GET /v1/runs", "", brief...).expect(t, 401, "expired")

	events := e.open("GET /v1/events", root)
	defer events.Body.Close()
	e.curl("DELETE /v1/tokens/brief", "", root...).expect(t, 204)
	e.curl("DELETE /v1/tokens/root", "", root...).expect(t, 204)
	e.curl("GET /v1/runs", "", root...).expect(t, 401)
	e.curl("GET /v1/runs?stale", "").expect(t, 401)
	must(io.ReadAll(events.Body)) // the stream ends with its token
}

func TestTokenSurvivesALostAnswerAndItsTextIsNotStored(t *testing.T) {
	g, e := newGroup(t)
	g.onNextCommit(func(context.Context) error { g.elect("n3"); return requests.ErrUnknownOutcome })
	token := must(e.api.CreateToken(t.Context(), client.TokenRequest{Name: "root", Role: client.Admin}))
	root := []string{"Authorization", "Bearer " + token.Text}
	again := append([]string{"Idempotency-Key", "k"}, root...)
	second := e.token(again, "ci", "viewer", "")
	e.curl("POST /v1/tokens", `{"name":"ci","role":"viewer"}`, again...).expect(t, 409, "text is not kept")
	e.curl("GET /v1/me", "", second...).expect(t, 200, `"ci"`)

	var snapshot, restored bytes.Buffer
	must(e.machine.Snapshot().WriteTo(&snapshot))
	if bytes.Contains(snapshot.Bytes(), []byte("rpt_")) {
		t.Error("the state holds a token's text")
	}
	machine := fsm.New()
	if err := machine.Restore(bytes.NewReader(snapshot.Bytes())); err != nil {
		t.Fatal(err)
	}
	must(machine.Snapshot().WriteTo(&restored))
	if !bytes.Equal(snapshot.Bytes(), restored.Bytes()) {
		t.Error("tokens or audit records changed in a restore")
	}
}

func TestAuditRecordsEachWriteOnce(t *testing.T) {
	g, e := newGroup(t)
	e.apply(job)
	e.apply(job)
	root := e.token(nil, "root", "admin", "")
	viewer := e.token(root, "v", "viewer", "")
	g.onNextCommit(func(context.Context) error { g.elect("n3"); return requests.ErrUnknownOutcome })
	e.curl("POST /v1/workflows/default/job/runs", `{"params":{"n":"424242"}}`, root...).expect(t, 201)
	e.curl("POST /v1/runs/1/abort", "", viewer...).expect(t, 403)
	e.curl("POST /v1/runs/9/abort", "", root...).expect(t, 404)
	trail := e.curl("GET /v1/audit", "", root...).body
	var page client.Page[client.AuditRecord]
	must(0, json.Unmarshal([]byte(trail), &page))
	var got []string
	for _, r := range slices.Backward(page.Items) {
		got = append(got, strings.Join([]string{r.By, r.Action, r.Target, r.Outcome}, " "))
	}
	if want := []string{
		"tester apply default/job done", "tester apply default/job done", "127.0.0.1 create-token root admin done",
		"root create-token v viewer done", "root start-run default/job done", "v abort-run 1 denied", "root abort-run 9 refused",
	}; !slices.Equal(got, want) || strings.Contains(trail, "424242") {
		t.Errorf("the trail is %q", got)
	}
}

func TestAuditLeavesOutDryRuns(t *testing.T) {
	const daily, path = `{name: daily, schedule: {cron: "0 9 * * *"}, tasks: [{name: a, human: go}]}`, "POST /v1/workflows/default/daily"
	e := realNode(t)
	e.apply(daily)
	before := e.curl("GET /v1/audit", "").body
	e.curl("POST /v1/apply?dry_run", daily).expect(t, 200)
	e.curl(path+"/rerun", `{"date":"2020-01-01","dry_run":true}`).expect(t, 200)
	e.curl(path+"/rerun", `{"date":"some day","dry_run":true}`).expect(t, 422)
	e.curl(path+"/backfill", `{"from":"2020-01-01","to":"2020-01-03","dry_run":true}`).expect(t, 200)
	e.curl(path+"/backfill", `{"from":"some day","to":"2020-01-03","dry_run":true}`).expect(t, 422)
	if after := e.curl("GET /v1/audit", "").body; after != before {
		t.Errorf("the trail is %s", after)
	}
	e.curl(path+"/rerun", `{"date":"some day"}`).expect(t, 422)
	e.curl("GET /v1/audit?limit=1", "").expect(t, 200, `"rerun"`, `"refused"`)
}

func TestAuditNamesTheClientsAddress(t *testing.T) {
	_, follower := newGroup(t, func(c *api.Config) {
		c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("10.0.0.0/8")}
	})
	follower.apply(job)
	for forwardedFor, want := range map[string]string{
		"":                                  "127.0.0.1",
		"not an address":                    "127.0.0.1",
		"192.0.2.7":                         "192.0.2.7",
		"198.51.100.1, 192.0.2.8, 10.1.1.1": "192.0.2.8", // the first is only what 192.0.2.8 claims
	} {
		follower.curl("POST /v1/workflows/default/job/runs", "", "X-Forwarded-For", forwardedFor, "Reprise-Address", "203.0.113.1").expect(t, 201)
		follower.curl("GET /v1/audit?limit=1", "").expect(t, 200, `"address":"`+want+`"`)
	}
	follower.curl("POST /v1/runs/abort", `{"runs":["1"]}`, "X-Forwarded-For", "192.0.2.9").expect(t, 200)
	follower.curl("GET /v1/audit?limit=1", "").expect(t, 200, `"address":"192.0.2.9"`)
}

func TestSessionCookieWorksOnAnyNode(t *testing.T) {
	g, e := newGroup(t)
	e.apply(job)
	text := strings.TrimPrefix(e.token(nil, "root", "admin", "")[1], "Bearer ")
	e.curl("POST /v1/session", `{"token":"wrong"}`).expect(t, 401)
	cookie := must(http.ParseSetCookie(e.curl("POST /v1/session", `{"token":"`+text+`"}`).expect(t, 200).header.Get("Set-Cookie")))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", cookie)
	}
	other, sent, start := g.members["n3"], cookie.Name+"="+cookie.Value, "POST /v1/workflows/default/job/runs"
	other.curl("GET /v1/me", "", "Cookie", sent).expect(t, 200, `"root"`)
	other.curl(start, "", "Cookie", sent).expect(t, 403, "Reprise-CSRF")
	other.curl(start, "", "Cookie", sent, "Reprise-CSRF", "1", "Origin", "http://elsewhere.test").expect(t, 403)
	other.curl(start, "", "Cookie", sent, "Reprise-CSRF", "1").expect(t, 201)
	if cleared := other.curl("DELETE /v1/session", "").expect(t, 204).header.Get("Set-Cookie"); !strings.Contains(cleared, "Max-Age=0") {
		t.Errorf("signing out sets %q", cleared)
	}
}
