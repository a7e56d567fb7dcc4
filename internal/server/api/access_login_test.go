package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/api"
	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/server/openid/openidtest"
	"github.com/reprise/reprise/internal/state/command"
)

// loginGroup is a group whose nodes trust a provider, and share a log with an access log in it.
type loginGroup struct {
	*group
	*openidtest.Provider
	t   *testing.T
	log string
}

func newLoginGroup(t *testing.T) (*loginGroup, *member) {
	l := &loginGroup{t: t, Provider: openidtest.Start(t), log: filepath.Join(t.TempDir(), "log")}
	file := must(os.Create(l.log))
	t.Cleanup(func() { file.Close() })
	settings := openid.Defaults()
	settings.Issuer, settings.ClientID = l.Issuer, openidtest.ClientID
	settings.Groups = map[string]string{"ops": "admin", "staff": "viewer", "sales": "admin:sales"}
	g, follower := newGroup(t, func(c *api.Config) {
		c.OpenID, c.AccessLog, c.Logger = must(openid.New(settings)), true, slog.New(slog.NewTextHandler(file, nil))
	})
	l.group = g
	l.finish(l.visit(nil)).expect(t, 409, "needs format 2") // a state is in the first format until its first entry
	must(g.members["n1"].Propose(t.Context(), command.Command{Wake: &command.Wake{}}))
	return l, follower
}

// visit begins a sign-in on n1, and returns what the browser brings back.
func (l *loginGroup) visit(claims openidtest.Claims) client.LoginAnswer {
	const redirect = "http://127.0.0.1/sign-in"
	l.Vouch(claims)
	login := must(l.members["n1"].api.BeginLogin(l.t.Context(), client.LoginRequest{RedirectURI: redirect}))
	back := openidtest.Visit(l.t, login.URL)
	return client.LoginAnswer{RedirectURI: redirect, Verifier: login.Verifier, Code: back.Get("code"), State: back.Get("state")}
}

func (l *loginGroup) finish(answer client.LoginAnswer) response {
	return l.members["n3"].curl("POST /v1/login/finish", string(must(json.Marshal(answer))))
}

// signIn returns the header that presents a new session.
func (l *loginGroup) signIn(email string, groups ...string) []string {
	session := must(l.members["n3"].api.FinishLogin(l.t.Context(), l.visit(openidtest.Claims{"email": email, "groups": groups})))
	return []string{"Authorization", "Bearer " + session.Token}
}

func (l *loginGroup) logged(text string) int {
	return bytes.Count(must(os.ReadFile(l.log)), []byte(text))
}

func TestSignInRefusesWhatTheProviderDidNotVouchFor(t *testing.T) {
	l, _ := newLoginGroup(t)
	with := func(claim string, value any) client.LoginAnswer {
		claims := openidtest.Claims{"email": "admin@example.com", "groups": "ops"}
		claims[claim] = value
		return l.visit(claims)
	}
	spent, foreignState, foreignCode := with("email_verified", true), with("sub", "1"), with("sub", "2")
	l.finish(spent).expect(t, 200, `"name":"admin@example.com"`, `"role":"admin"`)
	foreignState.State, foreignCode.Code = spent.State, foreignState.Code
	refused := map[string]client.LoginAnswer{
		"different provider":    with("iss", "https://id.example.com"),
		"expected audience":     with("aud", "another"),
		"another client":        with("azp", "another"),
		"nonce is not":          with("nonce", "another"),
		"token is expired":      with("exp", time.Now().Add(-time.Second).Unix()),
		"not verified":          with("email_verified", false),
		"no claim email":        with("email", nil),
		"text of at most":       with("email", "a\nb"),
		"holds [guests, Ops]":   with("groups", []string{"guests", "Ops"}),
		"state is not":          foreignState,
		"Invalid code verifier": foreignCode,
		"did not take the code": spent,
	}
	for why, answer := range refused {
		if cookie := l.finish(answer).expect(t, 401, why).header.Get("Set-Cookie"); cookie != "" {
			t.Errorf("%s, and yet there is a cookie", why)
		}
	}
	if lines := l.logged(`msg="sign-in refused" address=127.0.0.1 reason=`); lines != len(refused) {
		t.Errorf("%d refusals are logged, of %d", lines, len(refused))
	}
	l.finish(with("email", "cluster-secret")).expect(t, 200, `"name":"cluster-secret@127.0.0.1"`)
}

func TestAPersonHasARoleForEachFolder(t *testing.T) {
	l, e := newLoginGroup(t)
	e.curl("GET /v1/workflows", "").expect(t, 401, "reprise login")
	root := l.signIn("root@example.com", "ops")
	e.curl("POST /v1/apply", twoFolders, root...).expect(t, 200)

	l.onNextCommit(func(context.Context) error { l.elect("n3"); return requests.ErrUnknownOutcome })
	both := l.signIn("both@example.com", "staff", "sales", "unmapped")
	e.curl("GET /v1/me", "", both...).expect(t, 200, `"role":"admin","folders":["sales"],"grants":[{"role":"viewer","folders":[]}]`)
	e.curl("GET /v1/workflows", "", both...).expect(t, 200, "hidden/job", "sales/job")
	e.curl("POST /v1/workflows/hidden/job/runs", "", both...).expect(t, 403)
	e.curl("POST /v1/apply", twoFolders, both...).expect(t, 403)
	e.curl("GET /v1/tokens", "", both...).expect(t, 403)
	e.curl("POST /v1/workflows/sales/job/runs", "", both...).expect(t, 201)
	e.curl("GET /v1/workflows/hidden/job", "", l.signIn("one@example.com", "sales")...).expect(t, 403)

	trail := e.curl("GET /v1/audit?by=both@example.com", "", root...).expect(t, 200, `"by":"both@example.com","address":"127.0.0.1","action":"start-run"`)
	if strings.Count(trail.body, `"action":"sign-in"`) != 1 {
		t.Errorf("a sign-in through an election must be recorded once: %s", trail.body)
	}
	if l.logged("method=POST path=/v1/workflows/sales/job/runs status=201") != 1 || l.logged("by=both@example.com address=127.0.0.1") == 0 || l.logged("rpt_") > 0 {
		t.Errorf("the access log is\n%s", must(os.ReadFile(l.log)))
	}
}

func TestSessionsEnd(t *testing.T) {
	l, e := newLoginGroup(t)
	root := l.signIn("root@example.com", "ops")
	machine := e.token(root, "ci", "viewer", "")
	var sessions [][]string
	for range limits.PersonSessions + 1 {
		sessions = append(sessions, l.signIn("staff@example.com", "staff"))
	}
	e.curl("GET /v1/me", "", sessions[0]...).expect(t, 401)
	e.curl("DELETE /v1/session", "", sessions[1]...).expect(t, 204)
	e.curl("GET /v1/me", "", sessions[1]...).expect(t, 401)
	e.curl("GET /v1/me", "", sessions[2]...).expect(t, 200)
	e.curl("DELETE /v1/tokens/staff@example.com", "", root...).expect(t, 204)
	for _, session := range sessions {
		e.curl("GET /v1/me", "", session...).expect(t, 401)
	}
	e.curl("DELETE /v1/session", "", machine...).expect(t, 204)

	underWay := l.visit(openidtest.Claims{"email": "late@example.com", "groups": "ops"})
	l.SetDown(true)
	l.finish(underWay).expect(t, 424, "tokens still work")
	e.curl("GET /v1/me", "", machine...).expect(t, 200)
	e.curl("GET /v1/me", "", root...).expect(t, 200)
}
