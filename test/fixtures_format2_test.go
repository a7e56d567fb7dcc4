package test

// What the fixtures hold from format 2 on: how it is written, and what must be found.

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/openid/openidtest"
)

const (
	fixtureDate       = "2025-03-01"
	fixtureHookSecret = "fixture"
	fixturePerson     = "staff@example.com"
	// oddZone is a TZif file of a zone that is 5h17m ahead of UTC, as none is on any host.
	oddZone = "TZif\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01\x00\x00\x00\x04" + "\x00\x00\x4a\x4c\x00\x00" + "ODD\x00"
)

// giveHookSecret must come before the node's start.
func (c *cluster) giveHookSecret() {
	node := c.Nodes[0]
	secret := c.writeFile(filepath.Join(node.Dir, "secrets", "HOOK"), fixtureHookSecret)
	node.Flags = append(node.Flags, "--secrets-dir", filepath.Dir(secret))
}

// deliver signs as GitHub does, with no time, and returns the status.
func (c *cluster) deliver(body string) int {
	mac := hmac.New(sha256.New, []byte(fixtureHookSecret))
	mac.Write([]byte(body))
	request, err := http.NewRequestWithContext(c.ctx, http.MethodPost, c.Nodes[0].URL+"/v1/hooks/default/hooked", strings.NewReader(body))
	c.must(err)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	c.must(err)
	c.must(response.Body.Close())
	return response.StatusCode
}

func (c *cluster) dropFile(name string, modified time.Time) {
	partial := c.writeFile(filepath.Join(c.Nodes[0].Dir, "partial"), "1,2\n")
	c.must(errors.Join(os.Chtimes(partial, modified, modified), os.Rename(partial, filepath.Join(c.Nodes[0].Dir, name))))
}

// runOnAgent starts the fixture's agent for one run.
func (c *cluster) runOnAgent(token string) {
	agent, printed := c.command("agent", "--node-id", "a1", "--data-dir", c.t.TempDir(), "--token", token, "--label", "role=db", "--reserved")
	c.must(agent.Start())
	defer func() {
		if err := errors.Join(agent.Process.Signal(syscall.SIGTERM), agent.Wait()); err != nil {
			c.t.Errorf("the agent ended with %v:\n%s", err, printed)
		}
	}()
	c.settles(c.start("shop/remote"), "succeeded")
}

func (c *cluster) startOn(workflow, date string) client.RunID {
	run, err := c.api.Start(c.ctx, workflow, &client.StartOptions{Date: date})
	c.must(err)
	return run.ID
}

// prepareFormat2 gives the writing node, which has yet to start, what storeFormat2 needs.
func (c *cluster) prepareFormat2() {
	node, provider := c.Nodes[0], openidtest.Start(c.t)
	provider.Vouch(openidtest.Claims{"email": fixturePerson, "groups": []string{"shop"}})
	node.Flags = append(node.Flags, "--oidc-issuer", provider.Issuer, "--oidc-client-id", openidtest.ClientID, "--oidc-group", "shop=operator:shop")
	c.writeFile(filepath.Join(node.Dir, "zones", "Asia", "Tokyo"), oddZone)
	node.Env = append(node.Env, "ZONEINFO="+filepath.Join(node.Dir, "zones"))
	c.giveHookSecret()
}

// storeFormat2 returns the token of its agent.
func (c *cluster) storeFormat2() (agentToken string) {
	c.apply(`{folder: shop, name: revised, tags: [first], tasks: [{name: a, command: "true"}]}`)
	c.applyFile("fixture-2.yaml")

	const redirect = "http://127.0.0.1/sign-in"
	login, err := c.api.BeginLogin(c.ctx, client.LoginRequest{RedirectURI: redirect})
	c.must(err)
	back := openidtest.Visit(c.t, login.URL)
	_, err = c.api.FinishLogin(c.ctx, client.LoginAnswer{RedirectURI: redirect, Verifier: login.Verifier, Code: back.Get("code"), State: back.Get("state")})
	c.must(err)
	token, err := c.api.CreateToken(c.ctx, client.TokenRequest{Name: "a1", Role: client.Agent, Folders: []string{"shop"}, ExpiresIn: "never"})
	c.must(err)
	c.runOnAgent(token.Text)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a short answer") }))
	defer server.Close()
	answered, err := c.api.Start(c.ctx, "answered", &client.StartOptions{Params: client.Values{"url": server.URL}})
	c.must(err)
	c.settles(answered.ID, "succeeded")

	c.settles(c.startOn("orders", fixtureDate), "succeeded")
	c.settles(c.startOn("stock", fixtureDate), "failed")
	c.startOn("waiter", fixtureDate)
	_, raised := c.api.Raise(c.ctx, client.RaiseRequest{Event: "prices", Folder: "default", Date: fixtureDate, Data: client.Values{"euro": "1.08"}})
	mended := c.settles(c.start("mended"), "suspended").ID
	_, repaired := c.api.RepairTask(c.ctx, mended, "a", client.ActionSucceed, &client.RepairOptions{Comment: "done by hand"})
	c.must(errors.Join(raised, repaired))
	c.untilTask(c.start("keeper"), "make", "succeeded")
	c.start("poller")
	c.deliver(`{"order": 1}`)
	c.dropFile("first.csv", fixtureTime)
	c.reachesFixtureState("inbox", "hooked", "held", "mended")
	return token.Text
}

// beginFanOut leaves the first item done, the second at work and the third waiting.
func (c *cluster) beginFanOut() {
	id := c.start("fan")
	c.until("the second item is at work", func() bool {
		item, err := c.api.Task(c.ctx, id, "each[1]")
		return err == nil && item.State == "running"
	})
}

func (c *cluster) wantEqual(what string, got any, want string) {
	c.t.Helper()
	if fmt.Sprint(got) != want {
		c.t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func (c *cluster) wantFormat2Content() {
	revisions, badRevisions := c.api.Revisions(c.ctx, "shop/revised")
	earlier, badEarlier := c.api.RevisionDefinition(c.ctx, "shop/revised", 1)
	held, badHeld := c.api.Schedule(c.ctx, "held", nil)
	zoned, badZoned := c.api.Schedule(c.ctx, "zoned", nil)
	c.must(errors.Join(badRevisions, badEarlier, badHeld, badZoned))
	c.wantEqual("the revisions", []any{len(revisions.Items), earlier.Tags}, "[2 [first]]")
	c.wantEqual("the hold", held.HeldBy, string(c.firstRun("held")))
	c.wantEqual("noon by the stored zone rules", zoned.Next.UTC().Format(time.TimeOnly), "06:43:00")
	c.wantEqual("the repair", c.task(c.firstRun("mended"), "a").Repairs[0].Comment, "done by hand")
	for name, want := range map[string]string{"orders": "succeeded", "stock": "failed", "waiter": "waiting"} {
		dates, err := c.api.Dates(c.ctx, name, &client.DatesOptions{From: fixtureDate, To: fixtureDate})
		c.must(err)
		c.wantEqual("the date of "+name, dates.Items[0].Outcome, want)
	}

	var sessions, addresses []string
	for token, err := range c.api.Tokens(c.ctx, nil) {
		c.must(err)
		if token.Person != "" {
			sessions = append(sessions, fmt.Sprint([]any{token.Person, token.Role, token.Folders}))
		}
	}
	for record, err := range c.api.Audit(c.ctx, &client.AuditOptions{By: fixturePerson}) {
		c.must(err)
		addresses = append(addresses, record.Address)
	}
	c.wantEqual("the sessions", sessions, "[["+fixturePerson+" operator [shop]]]")
	c.wantEqual("the addresses of the sign-in", addresses, "[127.0.0.1]")
}

// wantFormat2Folder checks what a data folder has and a backup has not.
func (c *cluster) wantFormat2Folder() {
	known := slices.ContainsFunc(c.status().Nodes, func(n client.Node) bool { return n.ID == "a1" && n.Token == "a1" && n.Reserved })
	c.wantEqual("the agent is known", known, "true")
	var left strings.Builder
	_, printed := c.api.Logs(c.ctx, &left, c.firstRun("shop/remote"), "a", nil)
	kept := c.api.CopyFile(c.ctx, &left, c.firstRun("shop/remote"), "proof")
	_, packed := c.api.Logs(c.ctx, &left, c.firstRun("answered"), "a", nil)
	_, approved := c.api.Approve(c.ctx, c.firstRun("keeper"), "ask", nil)
	c.must(errors.Join(printed, kept, packed, approved))
	if text := left.String(); !strings.HasPrefix(text, "from the agent\nfrom the agent\n") || !strings.Contains(text, "a short answer") {
		c.t.Errorf("the output, the kept file and the HTTP answer read %q", text)
	}
	c.settles(c.firstRun("keeper"), "succeeded")
}

func (c *cluster) wantFormat2ToGoOn(agentToken string) {
	c.wantEqual("an old delivery and a new one", []int{c.deliver(`{"order": 1}`), c.deliver(`{"order": 2}`)}, "[200 201]")
	c.dropFile("first.csv", fixtureTime)
	c.dropFile("second.csv", fixtureTime.Add(time.Minute))

	c.runOnAgent(agentToken)

	_, err := c.api.Rerun(c.ctx, "stock", client.RerunRequest{Date: fixtureDate})
	c.must(err)
	c.settles(c.start("shop/revised"), "succeeded") // only with its folder's env and retries
	c.wantEqual("the dated event", c.settles(c.startOn("priced", fixtureDate), "succeeded").Tasks[0].Outputs["euro"], "1.08")
	for _, name := range []string{"waiter", "poller", "fan"} {
		c.until(name+" has succeeded", func() bool { return c.runs(name)[0].State == "succeeded" })
	}
	var attempts []int
	for item, err := range c.api.Items(c.ctx, c.firstRun("fan"), "each", nil) {
		c.must(err)
		attempts = append(attempts, len(item.Attempts))
	}
	c.wantEqual("the attempts of the items", attempts, "[1 2 1]")
	c.until("both upstreams have triggered the report", func() bool { return len(c.runs("report")) == 1 })
	c.until("the deadline is notified", func() bool {
		log, err := os.ReadFile(c.Nodes[0].LogFile)
		return err == nil && strings.Contains(string(log), "workflow=default/punctual occasion=deadline")
	})
	if runtime.GOOS == "linux" {
		// The older file would have its run first.
		c.until("a file has a new run", func() bool { return len(c.runs("inbox")) > 1 })
		c.wantEqual("the file of the new run", filepath.Base(c.runs("inbox")[1].File), "second.csv")
	}
}
