package api_test

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
)

const startJob = "POST /v1/workflows/default/job/runs"

func TestAWriteTakesEffectOnceWhenItsLeaderIsLostAfterTheCommit(t *testing.T) {
	for name, fate := range map[string]func(context.Context) error{
		"deposed": func(context.Context) error { return requests.ErrUnknownOutcome },
		"killed":  func(context.Context) error { panic(http.ErrAbortHandler) },
		"frozen":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		for _, successor := range []string{"n2", "n3"} {
			t.Run(name+" then "+successor, func(t *testing.T) {
				g, follower := newGroup(t)
				follower.apply(job)
				g.onNextCommit(func(ctx context.Context) error {
					g.elect(successor)
					return fate(ctx)
				})
				follower.curl(startJob, "", "Reprise-User", "night shift").expect(t, 201, `"id":"1"`, `"by":"night shift"`)
				if ids := follower.runIDs(nil); ids != "1" {
					t.Errorf("runs: %s", ids)
				}
			})
		}
	}
}

func TestAWriteThatLostItsQuorumCanBeRepeated(t *testing.T) {
	g, follower := newGroup(t)
	follower.apply(job)
	g.onNextCommit(func(context.Context) error { g.elect(""); return requests.ErrUnknownOutcome })
	failed := follower.curl(startJob, "").expect(t, 503, "no quorum", `"may_be_stored":true`)
	follower.curl("GET /v1/workflows?stale=true", "").expect(t, 200, "default/job")
	follower.curl("GET /v1/cluster?stale", "").expect(t, 200, `"leader":""`, `"lag":null`)
	follower.curl("GET /readyz", "").expect(t, 503, "no leader")
	follower.curl("GET /healthz", "").expect(t, 200)
	g.elect("n3")
	follower.curl(startJob, "", "Idempotency-Key", failed.header.Get("Idempotency-Key")).expect(t, 201, `"id":"1"`)
}

func TestARequestThatReachesNoLeaderSaysSo(t *testing.T) {
	g, follower := newGroup(t)
	g.members["n1"].peer.Close()
	var write sync.WaitGroup
	defer write.Wait()
	write.Go(func() { follower.curl(startJob, "").expect(t, 503, "no quorum", "nothing was stored") })
	_, cutOff := startGroup(t)
	cutOff.elect("")
	cutOff.curl("GET /v1/workflows", "").expect(t, 503, "no quorum", "stale=true")
}

func TestAKeyNamesOneRequestOnEveryNode(t *testing.T) {
	g, follower := newGroup(t)
	ctx := client.WithIdempotencyKey(t.Context(), "apply")
	for _, m := range g.members {
		if _, err := m.api.Apply(ctx, []client.File{{Data: []byte(job)}}, nil); err != nil {
			t.Error(err)
		}
		m.curl(startJob, `{"params": {"n": "2"}}`, "Idempotency-Key", "k").expect(t, 201, `"id":"1"`)
	}
	follower.curl(startJob, `{"params": {"n": "3"}}`, "Idempotency-Key", "k").expect(t, 422, "different request")
	follower.curl("POST /v1/runs/1/abort", "", "Idempotency-Key", "k").expect(t, 422, "different request")
}

func TestOnlyThePeerPortTrustsAForwardedCaller(t *testing.T) {
	g, follower := newGroup(t)
	follower.apply(job)
	follower.curl(startJob, "", "Reprise-Caller", "other").expect(t, 201, `"by":"127.0.0.1"`)
	newEndpoint(t, g.members["n1"].peer.URL).curl(startJob, "", "Reprise-Caller", "other").expect(t, 201, `"by":"other"`)
	newEndpoint(t, follower.peer.URL).curl(startJob, "").expect(t, 503, "not the leader")
}

func TestAFollowerShowsTheLeadersViewAndHandsOver(t *testing.T) {
	_, follower := newGroup(t)
	follower.curl("GET /v1/cluster", "").expect(t, 200, `"leader":"n1"`, `"node":"n2"`, `"lag":3`)
	follower.curl("POST /v1/cluster/transfer", `{"to": "n9"}`).expect(t, 404, "n9")
	follower.curl("POST /v1/cluster/transfer", `{"to": "n3"}`).expect(t, 200, `"leader":"n3"`)
}
