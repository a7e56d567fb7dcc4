//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/openid/openidtest"
)

const providerButton = "Sign in with 127.0.0.1"

// useProvider starts the node again, with a provider whose group "staff" has those roles.
func (m *monitor) useProvider(roles string) *openidtest.Provider {
	m.t.Helper()
	provider, node := openidtest.Start(m.t), m.Nodes[0]
	m.must(node.Stop(m.soon()))
	node.Flags = append(node.Flags, "--oidc-issuer", provider.Issuer, "--oidc-client-id", openidtest.ClientID, "--oidc-group", "staff="+roles)
	m.must(node.Start())
	m.must(node.WaitReady(m.soon()))
	return provider
}

// signInThrough goes to the provider as a member of the group, and waits until the browser is back on its page.
func (m *monitor) signInThrough(provider *openidtest.Provider, group string) {
	m.t.Helper()
	provider.Vouch(openidtest.Claims{"email": "staff@example.com", "groups": []string{group}})
	page := evaluate[string](m, `() => window.before = location.pathname`)
	m.press(providerButton)
	// A script fails while the page is being replaced.
	m.until("the browser is back", func() bool {
		back, err := chromedp.Run(m.soon(), chromedp.Evaluate[bool](`!window.before && location.pathname === '`+page+`'`))
		return err == nil && back
	})
}

func TestSignInThroughTheProvider(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(asks)
	m.token(client.Admin)
	asking := m.start("prices")
	provider := m.useProvider("admin")

	m.open("/sign-in?code=planted&state=planted")
	m.see("[role=alert]", "not begun in this tab")
	m.open(asking)
	provider.SetDown(true)
	m.press(providerButton)
	m.see("[role=alert]", "tokens still work")
	provider.SetDown(false)
	m.signInThrough(provider, "guests")
	m.see("[role=alert]", "no group that has a role")
	m.signInThrough(provider, "staff")
	m.see(".who", "staff@example.com")
	m.see(".button", "Approve")
	if stored := evaluate[string](m, `() => location.search.match(/code=.*/) ?? document.cookie + (sessionStorage.getItem('reprise-login') ?? '')`); stored != "" {
		t.Errorf("a script can read %q", stored)
	}
	m.open(asking)
	m.press("Sign out")
	m.see("h1", "Sign in")
	for token, err := range m.api.Tokens(m.soon(), nil) {
		if m.must(err); token.Person != "" {
			t.Errorf("%s outlives signing out", token.Name)
		}
	}

	m.open("/tokens")
	m.signInThrough(provider, "staff")
	m.see("tr", "staff@example.comSigned inAdminAll")
	m.inspect("/tokens with a session")
	m.press("staff@example.com")
	m.see("td", "sign-out")
	m.press("Tokens")
	m.press("End session")
	m.see("dialog", "this signs you out")
	m.press("End session")
	m.see("h1", "Sign in")
}

func TestActionsAreOfferedOnlyInTheFoldersOfARole(t *testing.T) {
	m := newMonitor(t, 1)
	m.apply(`[{kind: pool, name: shared, limit: 1}, {kind: pool, name: hr/db, limit: 1}, {kind: pool, name: sales/db, limit: 1}, {kind: pool, name: sales/*, limit: 9},
{folder: sales, name: job, tasks: [{name: a, human: Go}]}, {folder: hr, name: job, tasks: [{name: a, human: Go}]}]`)
	m.token(client.Admin)
	own, other := m.start("sales/job"), m.start("hr/job")
	provider := m.useProvider("viewer admin:sales")
	m.open("/pools")
	m.signInThrough(provider, "staff")
	m.see("td", "hr/db")
	m.lacks("tr:has(button)", "shared", "hr/db", "sales/*")
	m.press("Change limit")
	m.fill("[name=limit]", "3")
	m.press("Set limit")
	m.see("tr", "sales/db0 of 3")

	m.open(own)
	m.see(".button", "Approve")
	m.open(other)
	m.see("main", "waits for an answer")
	m.lacks(".button", "Approve", "Cancel", "Skip")
	m.open("/workflows/hr/job")
	m.see(".button", "Definition")
	m.lacks(".button", "Start", "Rerun")
	m.open("/runs")
	m.typeInto("thead .pick", " ")
	m.press("Cancel selected")
	m.see(".preview", "1 of 2 runs would be canceled")
}
