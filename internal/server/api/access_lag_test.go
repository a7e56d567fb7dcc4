package api_test

import (
	"slices"
	"testing"

	"github.com/reprise/reprise/client"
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
