// Package openidtest runs an OpenID provider on loopback, for tests.
package openidtest

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
)

// ClientID is that of the provider's one client, which is public and must use PKCE.
const ClientID = "reprise"

// Claims go into an ID token, over those that the provider would write.
type Claims = jwt.MapClaims

// Provider signs in whoever comes, with no question.
type Provider struct {
	Issuer string

	mu     sync.Mutex
	claims Claims
	down   bool
}

// Start runs a provider until the test ends.
func Start(t *testing.T) *Provider {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	mock, err := mockoidc.NewServer(nil)
	check(err)
	p := &Provider{}
	mock.ClientID, mock.CodeChallengeMethodsSupported = ClientID, []string{"S256"}
	check(mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p.mu.Lock()
			defer p.mu.Unlock()
			authorizes := r.URL.Path == mockoidc.AuthorizationEndpoint
			if challenge := r.FormValue("code_challenge"); p.down || authorizes && challenge == "" {
				panic(http.ErrAbortHandler)
			}
			if authorizes {
				mock.QueueUser(user{mockoidc.DefaultUser(), p.claims})
			}
			r.Form.Set("client_secret", mock.ClientSecret) // the mock knows no public clients
			next.ServeHTTP(w, r)
		})
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(mock.Start(listener, nil))
	t.Cleanup(func() { check(mock.Server.Close()) })
	p.Issuer = mock.Issuer()
	return p
}

// Vouch sets the claims of those who sign in from now on.
func (p *Provider) Vouch(claims Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = claims
}

// SetDown makes the provider drop every connection, or answer again.
func (p *Provider) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

// Visit goes to the provider's page as a browser would, and returns the query with which it is sent back.
func Visit(t *testing.T, address string) url.Values {
	t.Helper()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		t.Fatalf("the provider answered %s", response.Status)
	}
	return back.Query()
}

type user struct {
	mockoidc.User
	claims Claims
}

func (u user) Claims(_ []string, own *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	var all Claims
	text, err := json.Marshal(own)
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	maps.Copy(all, u.claims)
	return all, err
}
