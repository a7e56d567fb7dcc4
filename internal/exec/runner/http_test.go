package runner

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func call(spec workflow.HTTP) Attempt {
	return attemptOf(workflow.Task{HTTP: &spec, Secrets: []string{"PASSWORD"}})
}

// answerWithStatus gives the status that the path names.
func answerWithStatus(w http.ResponseWriter, r *http.Request) {
	status, _ := strconv.Atoi(r.URL.Path[1:])
	w.Header().Set("Location", "/200")
	w.WriteHeader(status)
	fmt.Fprint(w, "because")
}

func TestRequestIsBuiltAndEscaped(t *testing.T) {
	w := newRunner(t, Config{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s\n", r.Method, r.RequestURI, user, body)
		_ = r.Header.Write(w)
	})
	for contentType, body := range map[string]string{
		"Application/JSON; charset=utf-8":   `<e u/\"&>`,
		"application/x-www-form-urlencoded": "<e+u%2F%22%26>",
		"text/plain":                        `<e u/"&>`,
	} {
		a := call(workflow.HTTP{
			URL: "${base}/${region}?p=${PASSWORD}", Body: "<${region}>",
			Headers: map[string]string{"content-type": contentType, "X-Key": "${PASSWORD}"},
		})
		a.Env["base"] = strings.Replace(url, "//", "//ops:pw@", 1)
		expect(t, w.Run(t.Context(), a), Succeeded, "")
		got := printed(t, w, a)
		for _, want := range []string{
			"POST /e%20u%2F%22%26?p=*** ops " + body + "\n", "X-Key: ***", "\nIdempotency-Key: key", "Reprise-Workflow: sales/load",
			"Reprise-Run-Id: r7", "Reprise-Scheduled-At: 2027-03-01T09:00:00Z", fmt.Sprint("Reprise-Fencing-Token: ", a.Token),
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in %s", want, got)
			}
		}
	}
}

func TestRequestOutcomes(t *testing.T) {
	r, url := newRunner(t, Config{}), serve(t, answerWithStatus)
	down := httptest.NewServer(nil)
	down.Close()
	for _, c := range []struct {
		spec    workflow.HTTP
		outcome Outcome
		message string
	}{
		{workflow.HTTP{URL: url + "/201"}, Succeeded, ""},
		{workflow.HTTP{URL: url + "/404", Expect: []int{404}}, Succeeded, ""},
		{workflow.HTTP{URL: url + "/200", Expect: []int{404}}, OtherError, "200 OK"},
		{workflow.HTTP{URL: url + "/302"}, OtherError, "leads to /200"},
		{workflow.HTTP{URL: url + "/408"}, RecoverableError, "408"},
		{workflow.HTTP{URL: url + "/429"}, RecoverableError, "429"},
		{workflow.HTTP{URL: down.URL}, RecoverableError, "refused"},
		{workflow.HTTP{URL: "${region}"}, WorkflowError, "valid http://"},
		{workflow.HTTP{URL: url, Body: "${unknown}"}, WorkflowError, "body: ${unknown}"},
		{workflow.HTTP{URL: url, Headers: map[string]string{"A": "b\r\nC: d"}}, WorkflowError, "line break"},
	} {
		expect(t, r.Run(t.Context(), call(c.spec)), c.outcome, c.message)
	}
	got := r.Run(t.Context(), call(workflow.HTTP{URL: url + "/503"}))
	if got.Outcome != RecoverableError || got.ExitCode != 503 || got.Tail != "because" || got.Outputs["status"] != "503" {
		t.Errorf("got %+v", got)
	}
}

func TestResponseOutputs(t *testing.T) {
	w := newRunner(t, Config{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	long := strings.Repeat("x", limits.OutputValuesBytes)
	for _, c := range []struct {
		body, note string
		want       map[string]string
	}{
		{
			body: `{"id": 12345678901234567890, "ok": true, "none": null, "big": "` + long + `", "p": "s3cret \"\u0026\" value"}`,
			want: map[string]string{"id": "12345678901234567890", "ok": "true", "p": "***"}, note: `lack 1 of the answer's fields, such as "big"`,
		},
		{
			body: `{"status": "queued", "job-id": 7, "2fa": true, "a-b": 1, "a_b": 2}`,
			want: map[string]string{"body_status": "queued", "job_id": "7", "body_2fa": "true", "body_a_b": "1", "a_b": "2"},
		},
		{
			body: `{"data": {"ids": [12345678901234567890], "p": "<s3cret \"\u0026\" value>"}}`,
			want: map[string]string{"data": `{"ids":[12345678901234567890],"p":"<***>"}`},
		},
		{body: "\ufeff[1, 2]\r\n", want: map[string]string{"body": "[1,2]"}},
		{body: `{"a": ["` + long[:60_000] + `"], "z": "` + long[:60_000] + `"}`, want: map[string]string{"z": long[:60_000]}, note: `such as "a"`},
		{body: `{"broken`, want: map[string]string{}},
		{body: `{"a": 1}` + strings.Repeat(" ", 2*limits.ResponseJSONBytes), want: map[string]string{}, note: "longer than"},
	} {
		a := call(workflow.HTTP{URL: url, Body: c.body})
		got := w.Run(t.Context(), a)
		c.want["status"] = "200"
		if !maps.Equal(got.Outputs, c.want) || printed(t, w, a) != c.body || (got.Message == "") != (c.note == "") {
			t.Errorf("%.30s: got %.200v", c.body, got)
		}
		expect(t, got, Succeeded, c.note)
	}
}

func TestARequestIsNeverSentTwice(t *testing.T) {
	for _, spec := range []workflow.HTTP{{}, {Method: "post"}, {Body: "x"}} {
		for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
			var arrivals atomic.Int32
			server := start(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if arrivals.Add(1) == 2 {
					panic(http.ErrAbortHandler)
				}
			}))
			r := newRunner(t, Config{})
			r.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
			spec.URL = server.URL
			expect(t, r.Run(t.Context(), call(spec)), Succeeded, "")
			expect(t, r.Run(t.Context(), call(spec)), RecoverableError, "")
			server.Close()
			if arrivals.Load() != 2 {
				t.Errorf("%+v: two attempts arrived %d times", spec, arrivals.Load())
			}
		}
	}
}

func TestAStalledResponseCanBeEnded(t *testing.T) {
	w := newRunner(t, Config{})
	ctx, cancel := context.WithCancelCause(t.Context())
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		if r.URL.Path == "/abort" {
			cancel(ErrAbort)
		}
		<-r.Context().Done()
	})
	a := call(workflow.HTTP{URL: url})
	a.Timeout = 50 * time.Millisecond
	expect(t, w.Run(ctx, a), RecoverableError, "timed out after 50ms")
	expect(t, w.Run(ctx, call(workflow.HTTP{URL: url + "/abort"})), Aborted, "")
}

func TestNotifyTask(t *testing.T) {
	w, bodies := newRunner(t, Config{}), make(chan []byte, 10)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		answerWithStatus(w, r)
	})
	send := func(to workflow.Destination) Result {
		return w.Run(t.Context(), attemptOf(workflow.Task{Notify: &workflow.Notify{Destination: to, Message: "run ${REPRISE_RUN_ID}"}}))
	}
	expect(t, send(workflow.Destination{Slack: url + "/200?k=${PASSWORD}", Secrets: []string{"PASSWORD"}}), Succeeded, "")
	if got := string(<-bodies); got != `{"text":"*sales/load: step*\nrun r7"}` {
		t.Errorf("got %s", got)
	}
	expect(t, send(workflow.Destination{Webhook: url + "/503"}), RecoverableError, "503")
	expect(t, send(workflow.Destination{Webhook: url + "/403"}), OtherError, "403")
	expect(t, send(workflow.Destination{Webhook: "${unknown}"}), WorkflowError, "${unknown}")
	expect(t, send(workflow.Destination{Email: []string{"team@example.test"}}), OtherError, "--smtp-addr")
}

func BenchmarkHTTP(b *testing.B) {
	url := serve(b, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	benchmarkTask(b, workflow.Task{HTTP: &workflow.HTTP{URL: url}}, 100)
}
