package api_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/api"
)

func TestANewLeaderAppliesItsLogBeforeItJudgesAWrite(t *testing.T) {
	t.Run("a repeat under a token", func(t *testing.T) {
		g, next := newGroup(t)
		first := g.members["n1"]
		first.apply(job)
		next.lag()
		keyed := slices.Concat(first.token(nil, "root", "admin", ""), []string{"Idempotency-Key", "k"})
		first.curl(startJob, "", keyed...).expect(t, 201, `"id":"1"`)
		g.elect(next.id)
		next.curl(startJob, "", keyed...).expect(t, 201, `"id":"1"`)
	})
	t.Run("no token", func(t *testing.T) {
		g, next := newGroup(t)
		first := g.members["n1"]
		first.apply(job)
		next.lag()
		first.token(nil, "root", "admin", "")
		g.elect(next.id)
		next.curl(startJob, "").expect(t, 401)
	})
	t.Run("a token that was revoked since its last term", func(t *testing.T) {
		g, between := newGroup(t)
		first := g.members["n1"]
		first.apply(job)
		root := first.token(nil, "root", "admin", "")
		g.elect(between.id)
		first.lag()
		between.curl("DELETE /v1/tokens/root", "", root...).expect(t, 204)
		g.elect(first.id)
		first.curl(startJob, "", root...).expect(t, 401)
	})
}

func TestANodeThatIsBehindDoesNotSendAnAgentAway(t *testing.T) {
	g, behind := newGroup(t)
	leader := g.members["n1"]
	behind.lag()
	agent := leader.token(leader.token(nil, "root", "admin", ""), "a1", string(client.Agent), "")
	const fetch = "GET /v1/agents/a1/blobs/1-1-0.file"
	g.elect("")
	behind.curl(fetch, "", agent...).expect(t, 503, "no quorum")
	g.elect(leader.id)
	if got, want := behind.curl(fetch, "", agent...), leader.curl(fetch, "", agent...); got.body != want.body {
		t.Errorf("it answered %s, and the leader %s", got.body, want.body)
	}
}

func TestANodeThatIsBehindPassesOnNoForgeableCookie(t *testing.T) {
	g, behind := newGroup(t)
	leader := g.members["n1"]
	leader.apply(job)
	behind.lag()
	text := strings.TrimPrefix(leader.token(nil, "root", "admin", "")[1], "Bearer ")
	cookie, _, _ := strings.Cut(leader.curl("POST /v1/session", `{"token":"`+text+`"}`).header.Get("Set-Cookie"), ";")
	behind.curl(startJob, "", "Cookie", cookie).expect(t, 401)
	behind.curl(startJob, "", "Cookie", cookie, "Reprise-CSRF", "1").expect(t, 201)
}

func TestANodeThatIsBehindEndsASession(t *testing.T) {
	l, behind := newLoginGroup(t)
	behind.lag()
	session := l.signIn("staff@example.com", "staff")
	behind.curl("DELETE /v1/session", "", session...).expect(t, 204)
	l.members["n1"].curl("GET /v1/me", "", session...).expect(t, 401)
}

func TestANodeThatIsBehindJudgesADeliveryByTheNewestRevision(t *testing.T) {
	g, behind := newGroup(t, func(c *api.Config) {
		c.ReadSecret = func(string, string) (string, error) { return hookSecret, nil }
	})
	leader := g.members["n1"]
	leader.apply(job) // a state is in the first format until its first entry
	deploy := func(choices string) {
		leader.apply(`{name: deploy, params: {to: {choices: [` + choices + `], default: test}},
			trigger: {webhook: {secret: HOOK, params: {to: body.to}}}, tasks: [{name: a, wait: 1s}]}`)
	}
	deploy("test")
	behind.lag()
	deploy("test, live")
	const body = `{"to":"live"}`
	behind.curl(deployHook, body, signedAt(time.Now(), hookSecret, "1", body)...).expect(t, 201)
}
