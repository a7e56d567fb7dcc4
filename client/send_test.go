package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
)

// script starts a server that answers its nth request with the nth handler, and all later
// ones with the last.
func script(t *testing.T, handlers ...http.HandlerFunc) string {
	t.Helper()
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// With no connection reused, the transport repeats nothing by itself.
		w.Header().Set("Connection", "close")
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func crash(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func crashAfter(header map[string]string, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range header {
			w.Header().Set(name, value)
		}
		fmt.Fprint(w, body)
		_ = http.NewResponseController(w).Flush()
		crash(w, r)
	}
}

var noQuorum = reply(http.StatusServiceUnavailable, `{"title": "Service Unavailable", "detail": "no quorum; nothing was stored"}`)

func closedPort() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.URL
}

func connect(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	c, err := client.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestEveryTryOfAWriteHasTheSameKey(t *testing.T) {
	keys := make(chan string, 4)
	noting := func(then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			keys <- r.Header.Get("Idempotency-Key")
			then(w, r)
		}
	}
	c := connect(t, client.Config{Servers: []string{
		closedPort(), script(t, noting(crash)), script(t, noting(noQuorum)), script(t, noting(reply(201, `{"id": "7"}`))),
	}})
	if run, err := c.Start(t.Context(), "a", nil); err != nil || run.ID != "7" {
		t.Fatalf("got %v, %v", run, err)
	}
	first := <-keys
	if first == "" || <-keys != first || <-keys != first {
		t.Error("the tries did not share one key")
	}
	if _, err := c.Start(t.Context(), "a", nil); err != nil || len(keys) != 1 || <-keys == first {
		t.Errorf("the next write should go straight to the last server with a new key: %v", err)
	}
}

func TestAFailedWriteSaysWhetherItMayHaveBeenStored(t *testing.T) {
	for name, test := range map[string]struct {
		servers              []string
		status               int
		unreachable, unknown bool
	}{
		"nothing listens":        {servers: []string{closedPort()}, unreachable: true},
		"no quorum":              {servers: []string{script(t, noQuorum), closedPort()}, status: 503},
		"crash":                  {servers: []string{script(t, crash)}, unreachable: true, unknown: true},
		"crash, then no quorum":  {servers: []string{script(t, crash), script(t, noQuorum)}, status: 503, unknown: true},
		"a proxy's timeout":      {servers: []string{script(t, reply(504, "<html>"))}, status: 504, unknown: true},
		"a refusal is not moved": {servers: []string{script(t, reply(409, `{"title": "Conflict"}`)), script(t, crash)}, status: 409},
	} {
		_, err := connect(t, client.Config{Servers: test.servers, FailoverWait: -1}).Start(t.Context(), "a", nil)
		if client.StatusOf(err) != test.status || errors.Is(err, client.ErrUnreachable) != test.unreachable ||
			errors.Is(err, client.ErrOutcomeUnknown) != test.unknown {
			t.Errorf("%s: got %v", name, err)
		}
		if test.unknown && strings.Contains(err.Error(), "nothing was stored") {
			t.Errorf("%s: the message misleads: %v", name, err)
		}
	}
}

func TestAFrozenServerIsLeft(t *testing.T) {
	frozen := script(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	c := connect(t, client.Config{
		Servers: []string{frozen, script(t, reply(200, `{"leader": "n2"}`))}, AnswerTimeout: 200 * time.Millisecond, FailoverWait: time.Minute,
	})
	if cluster, err := c.Cluster(t.Context()); err != nil || cluster.Leader != "n2" {
		t.Fatalf("got %v, %v", cluster, err)
	}
}

func TestWaitRunOutlastsAnOutage(t *testing.T) {
	server := script(t, reply(200, `{"state": "running", "version": "a"}`), crash, noQuorum,
		reply(200, `{"state": "running", "version": "a"}`), reply(200, `{"state": "failed", "version": "b"}`))
	var seen []client.RunState
	run, err := connect(t, client.Config{Servers: []string{server}, FailoverWait: -1}).WaitRun(t.Context(), "1",
		&client.WaitOptions{Progress: func(run *client.Run) { seen = append(seen, run.State) }})
	if err != nil || run.State != client.RunFailed || !slices.Equal(seen, []client.RunState{client.RunRunning, client.RunFailed}) {
		t.Fatalf("got %v, %v after %v", run, err, seen)
	}
}

func TestLogsGoOnFromTheSameByteOfTheSameAttempt(t *testing.T) {
	server := script(t,
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			w.Header().Set("Reprise-Log-Source", "pending")
		},
		crashAfter(map[string]string{"Reprise-Attempt": "2"}, "one\n"),
		func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "attempt %s from %s", r.FormValue("attempt"), r.FormValue("offset"))
		})
	var out strings.Builder
	result, err := connect(t, client.Config{Servers: []string{server}}).Logs(t.Context(), &out, "1", "a", &client.LogsOptions{Follow: true})
	if want := "one\nattempt 2 from 4"; err != nil || out.String() != want || result.Offset != int64(len(want)) {
		t.Fatalf("got %q, %+v, %v", out.String(), result, err)
	}
}

func TestEventsResumeAfterTheLastWholeMessage(t *testing.T) {
	server := script(t,
		crashAfter(map[string]string{"Content-Type": "text/event-stream"}, "id: 4\ndata: {\"id\": \"4\"}\n\nid: 5\n\n: keep-alive\n\nid: 6\ndata: {\"id\": \"6\"}\n"),
		func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "id: 6\ndata: {\"id\": \"after %s\"}\n\n", r.FormValue("after"))
		})
	var ids []string
	for event, err := range connect(t, client.Config{Servers: []string{server}}).Events(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, event.ID)
		if len(ids) == 2 {
			break
		}
	}
	if !slices.Equal(ids, []string{"4", "after 5"}) {
		t.Fatalf("got %q", ids)
	}
}

func TestCancelingEndsTheTries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := script(t, func(w http.ResponseWriter, r *http.Request) { cancel(); noQuorum(w, r) })
	if _, err := connect(t, client.Config{Servers: []string{server}, FailoverWait: time.Hour}).Cluster(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestNewRefusesWhatIsNotAServerURL(t *testing.T) {
	for _, server := range []string{"ftp://localhost", "http://", "local host:1", "localhost:port"} {
		if _, err := client.New(client.Config{Servers: []string{server}}); err == nil || !strings.Contains(err.Error(), server) {
			t.Errorf("%s: got %v", server, err)
		}
	}
}

func TestRedirectIsAnErrorThatNamesItsTarget(t *testing.T) {
	target := script(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was followed", r.Method, r.URL) }) + "/moved"
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for _, status := range []int{301, 302, 303, 307, 308} {
		for _, own := range []*http.Client{nil, {}} {
			c := connect(t, client.Config{HTTPClient: own, Servers: []string{script(t, http.RedirectHandler(target, status).ServeHTTP)}})
			errs := map[string]error{}
			errs["delete"], errs["backup"] = c.DeletePool(ctx, "p"), c.Backup(ctx, io.Discard)
			_, errs["read"] = c.Cluster(ctx)
			_, errs["post"] = c.Drain(ctx, "n1")
			_, errs["put"] = c.SetSafeMode(ctx, true)
			_, errs["logs"] = c.Logs(ctx, io.Discard, "7", "t", nil)
			for _, errs["events"] = range c.Events(ctx, nil) {
				break
			}
			for name, err := range errs {
				if client.StatusOf(err) != status || !strings.Contains(err.Error(), target) || errors.Is(err, client.ErrOutcomeUnknown) {
					t.Errorf("%s answered with %d: %v", name, status, err)
				}
			}
			if own != nil && own.CheckRedirect != nil {
				t.Error("the caller's client was changed")
			}
		}
	}
}

func TestPageOfAProxyPassesForNoAnswer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	c := connect(t, client.Config{Servers: []string{script(t, reply(200, "<h1>Sign in</h1>"))}})
	var out strings.Builder
	errs := map[string]error{"delete": c.DeletePool(ctx, "p"), "backup": c.Backup(ctx, &out), "ready": c.Ready(ctx)}
	_, errs["read"] = c.Cluster(ctx)
	_, errs["export"] = c.Export(ctx, nil)
	_, errs["logs"] = c.Logs(ctx, &out, "7", "t", nil)
	for _, errs["events"] = range c.Events(ctx, nil) {
		break
	}
	for name, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "not from a Reprise server") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if out.Len() > 0 {
		t.Errorf("the page was passed on: %q", out.String())
	}
}
