//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/openid/openidtest"
)

func TestSignInThroughTheProvider(t *testing.T) {
	const button = "Sign in with 127.0.0.1"
	provider := openidtest.Start(t)
	m := newMonitor(t, 1)
	m.apply(asks)
	m.token(client.Admin)
	asking := m.start("prices")
	node := m.Nodes[0]
	m.must(node.Stop(m.soon()))
	node.Flags = append(node.Flags, "--oidc-issuer", provider.Issuer, "--oidc-client-id", openidtest.ClientID, "--oidc-group", "staff=operator")
	m.must(node.Start())
	m.must(node.WaitReady(m.soon()))
	signIn := func(group string) {
		t.Helper()
		provider.Vouch(openidtest.Claims{"email": "staff@example.com", "groups": []string{group}})
		evaluate[bool](m, `() => window.before = true`)
		m.press(button)
		// A script fails while the page is being replaced.
		m.until("the browser is back", func() bool {
			back, err := chromedp.Run(m.soon(), chromedp.Evaluate[bool](`!window.before && location.pathname === '`+asking+`'`))
			return err == nil && back
		})
	}

	m.open("/sign-in?code=planted&state=planted")
	m.see("[role=alert]", "not begun in this tab")
	m.open(asking)
	provider.SetDown(true)
	m.press(button)
	m.see("[role=alert]", "tokens still work")
	provider.SetDown(false)
	signIn("guests")
	m.see("[role=alert]", "no group that has a role")
	signIn("staff")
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
}
