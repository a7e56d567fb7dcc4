package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/internal/server/node/nodetest"
	"github.com/reprise/reprise/internal/webhook"
)

const (
	hookSecret = "a secret for tests"
	deployHook = "POST /v1/hooks/default/deploy"
)

func hookedNode(t *testing.T) endpoint {
	t.Parallel()
	secrets := t.TempDir()
	must(0, os.WriteFile(filepath.Join(secrets, "HOOK"), []byte(hookSecret+"\r\n"), 0o600))
	e := newEndpoint(t, nodetest.Start(t, func(c *node.Config) { c.SecretsDir = secrets }).URL())
	e.apply(`
name: deploy
params: {ref: {required: true}, size: {type: int, default: 1}}
trigger: {webhook: {secret: HOOK, params: {ref: body.ref, size: body.size}}}
tasks: [{name: a, command: 'printf "ref=%s\n" "$ref" > "$REPRISE_OUTPUT"'}]
---
{name: plain, tasks: [{name: a, wait: 1s}]}
---
{name: unset, trigger: {webhook: {secret: MISSING}}, tasks: [{name: a, wait: 1s}]}`)
	return e
}

func signedAt(at time.Time, secret, id, body string) (pairs []string) {
	for name, values := range must(webhook.Sign(secret, id, at, []byte(body))) {
		pairs = append(pairs, name, values[0])
	}
	return pairs
}

func signedByGitHub(body string, more ...string) []string {
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(body))
	return append(more, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func TestASignedDeliveryStartsOneRunWithoutAToken(t *testing.T) {
	e := hookedNode(t)
	delivery := client.Webhook{Secret: hookSecret, ID: "first", Body: []byte(`{"ref": "$(main) 'x'"}`)}
	first := must(e.api.SendWebhook(t.Context(), "deploy", delivery))
	if run := e.wait(first.Run, client.RunSucceeded); run.Trigger != "webhook" || run.Tasks[0].Outputs["ref"] != "$(main) 'x'" {
		t.Errorf("got %+v", run)
	}
	root := e.token(nil, "root", "admin", "")
	if again := must(e.api.SendWebhook(t.Context(), "deploy", delivery)); !again.Repeated || again.Run != "" {
		t.Errorf("the repeat gave %+v", again)
	}

	const body = `{"ref": "v2"}`
	e.curl(deployHook, "{}", signedByGitHub("{}", "X-GitHub-Event", "ping")...).expect(t, 200)
	var senders sync.WaitGroup
	var created atomic.Int32
	for range 8 {
		senders.Go(func() {
			if answer := e.curl(deployHook, body, signedByGitHub(body)...); answer.status == http.StatusCreated {
				created.Add(1)
			} else {
				answer.expect(t, 200, `"repeated":true`)
			}
		})
	}
	if senders.Wait(); created.Load() != 1 {
		t.Errorf("%d of the same deliveries made a run", created.Load())
	}
	e.curl("GET /v1/runs/3", "", root...).expect(t, 404)
}

func TestAStrangerLearnsNothingOfTheWorkflows(t *testing.T) {
	e := hookedNode(t)
	want := e.curl("POST /v1/hooks/default/none", "{}").expect(t, 401).body
	for _, path := range []string{"default/deploy", "default/plain", "default/unset", "none/none"} {
		for _, headers := range [][]string{nil, signedAt(time.Unix(1, 0), "wrong", "a", "{}"), signedByGitHub("other", "X-GitHub-Event", "ping")} {
			if got := e.curl("POST /v1/hooks/"+path, "{}", headers...); got.status != 401 || got.body != want {
				t.Errorf("%s with %q: %d %s", path, headers, got.status, got.body)
			}
		}
	}
}

func TestABadDeliveryIsRefusedWithItsCause(t *testing.T) {
	e := hookedNode(t)
	send := func(at time.Time, body string) response {
		return e.curl(deployHook, body, signedAt(at, hookSecret, "same", body)...)
	}
	send(time.Now().Add(-time.Hour), `{"ref": "a"}`).expect(t, 401, "stale")
	send(time.Now(), `{}`).expect(t, 422, "ref")
	send(time.Now(), `{"ref": "a", "size": "large"}`).expect(t, 422, "size")
	send(time.Now(), `{"ref": "a\u0000"}`).expect(t, 422, "ref")
	send(time.Now(), `<ref/>`).expect(t, 422, "not JSON")
	padded := `{"ref": "a"}` + strings.Repeat(" ", limits.WebhookBytes)
	send(time.Now(), padded[:limits.WebhookBytes+1]).expect(t, 413)
	send(time.Now(), padded[:limits.WebhookBytes]).expect(t, 201) // a refusal does not use up the id
}

func TestStrangersCannotUseUpTheRateOfASender(t *testing.T) {
	e := hookedNode(t)
	var limited atomic.Bool
	var strangers sync.WaitGroup
	for range 40 {
		strangers.Go(func() {
			for range 200 {
				if limited.Load() || e.curl(deployHook, "{}").status == http.StatusTooManyRequests {
					limited.Store(true)
					return
				}
			}
		})
	}
	if strangers.Wait(); !limited.Load() {
		t.Error("no unsigned delivery was told to slow down")
	}
	e.curl(deployHook, `{"ref": "a"}`, signedByGitHub(`{"ref": "a"}`)...).expect(t, 201)
}

func TestTheNameOfAFileStaysText(t *testing.T) {
	e, dir := realNode(t), t.TempDir()
	e.apply(fmt.Sprintf(`
name: load
trigger: [{file: %q, stable: 1ms}, {file: /no/such/folder/*}]
tasks:
  - {name: a, when: 'run.file endsWith ".csv"', command: 'cat "$REPRISE_TRIGGER_FILE" > "$REPRISE_OUTPUT"'}
  - {name: b, wait: {file: "${REPRISE_TRIGGER_FILE}"}}`, dir+"/*.csv"))
	path := filepath.Join(dir, "-a 'b\" $(exit 1)\n[*].csv")
	must(0, os.WriteFile(filepath.Join(dir, ".partial"), []byte("rows=3\n"), 0o600))
	must(0, os.Rename(filepath.Join(dir, ".partial"), path))
	for began := time.Now(); e.status("GET /v1/runs/1", nil) == 404 && time.Since(began) < time.Minute; {
		time.Sleep(20 * time.Millisecond)
	}
	if run := e.wait("1", client.RunSucceeded); run.Trigger != "file" || run.File != path || run.Tasks[0].Outputs["rows"] != "3" {
		t.Errorf("got %+v", run)
	}
	e.curl("GET /v1/workflows/default/load/schedule", "").expect(t, 200, "there is no folder /no/such/folder")
}
