package client

import (
	"context"
	"net/http"
)

// LoginProvider says where people sign in.
type LoginProvider struct {
	// Host is that of the OpenID provider, and empty if the node has none.
	Host string `json:"host"`
}

// LoginRequest begins a sign-in.
type LoginRequest struct {
	// RedirectURI is where the provider sends the browser back to. The provider must know it.
	RedirectURI string `json:"redirect_uri" maxLength:"2048"`
}

// Login is a sign-in that is under way.
type Login struct {
	// URL is the provider's page, to be opened in a browser.
	URL string `json:"url"`
	// State comes back with the browser.
	State string `json:"state"`
	// Verifier finishes the sign-in, and must be kept secret.
	Verifier string `json:"verifier"`
}

// LoginAnswer finishes a sign-in.
type LoginAnswer struct {
	RedirectURI string `json:"redirect_uri" maxLength:"2048"`
	Verifier    string `json:"verifier" minLength:"43" maxLength:"128"`
	// Code and State are in the query with which the browser came back.
	Code  string `json:"code" maxLength:"8192"`
	State string `json:"state" maxLength:"128"`
}

// Session is a person who has signed in.
type Session struct {
	Identity Identity `json:"identity"`
	// Token serves as [Config.Token] on every node.
	Token string `json:"token"`
}

// BeginLogin begins a sign-in through the cluster's OpenID provider. It needs no token.
func (c *Client) BeginLogin(ctx context.Context, request LoginRequest) (*Login, error) {
	return write[Login](ctx, c, http.MethodPost, "/v1/login", &request)
}

// FinishLogin exchanges the provider's answer for a session. Any node finishes what another began.
func (c *Client) FinishLogin(ctx context.Context, answer LoginAnswer) (*Session, error) {
	return write[Session](ctx, c, http.MethodPost, "/v1/login/finish", &answer)
}

// Logout ends the session whose token the client has, if there is a quorum. Any other token is left alone.
func (c *Client) Logout(ctx context.Context) error { return c.delete(ctx, "/v1/session") }
