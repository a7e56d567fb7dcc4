package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reprise/reprise/client"
)

const (
	sessionCookie = "reprise_session"
	csrfHeader    = "Reprise-CSRF"
)

func (s *Server) addSession() {
	s.api.OpenAPI().Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token":   {Type: "http", Scheme: "bearer"},
		"session": {Type: "apiKey", In: "cookie", Name: sessionCookie},
	}
	add(s, operation{id: "get-me", route: "GET /v1/me", role: roleViewer, local: true, summary: "Get the caller's name and rights"},
		func(ctx context.Context, _ *struct{}) (*body[client.Identity], error) {
			return answer(callOf(ctx).caller.identity(), nil)
		})
	add(s, operation{
		id: "sign-in", route: "POST /v1/session", role: roleAnyone, local: true, readOnly: true,
		summary: "Keep a token in a cookie that scripts cannot read",
	}, s.signIn)
	add(s, operation{id: "sign-out", route: "DELETE /v1/session", role: roleAnyone, local: true, readOnly: true, summary: "Clear the cookie, and end a person's session"},
		func(ctx context.Context, _ *struct{}) (*signedOut, error) {
			s.endSession(ctx)
			cookie := newSessionCookie(ctx, "")
			cookie.MaxAge = -1
			return &signedOut{cookie}, nil
		})
}

func (c caller) identity() client.Identity {
	return client.Identity{
		Name: c.name, Role: client.Role(c.role), Folders: append([]string{}, c.folders...), Grants: wireGrants(c.grants),
		AuthRequired: !c.anonymous, ExpiresAt: c.expiry.UTC(),
	}
}

type signInRequest struct {
	Token string `json:"token" maxLength:"512"`
}

type signedIn struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   client.Identity
}

type signedOut struct {
	Cookie http.Cookie `header:"Set-Cookie"`
}

// signIn puts the token itself in the cookie, so that every node accepts it with no session
// to replicate, and revoking the token ends it.
func (s *Server) signIn(ctx context.Context, in *body[signInRequest]) (*signedIn, error) {
	token, c := strings.TrimSpace(in.Body.Token), callOf(ctx)
	c.caller.credential = credentialOf(token)
	if refused := s.authenticate(ctx, c); refused != nil {
		return nil, refused
	}
	return &signedIn{Cookie: newSessionCookie(ctx, token), Body: c.caller.identity()}, nil
}

func newSessionCookie(ctx context.Context, token string) http.Cookie {
	return http.Cookie{
		Name: sessionCookie, Value: token, Path: "/v1/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: callOf(ctx).secure,
	}
}

// tokenOf returns the token that a request presents, if any.
func tokenOf(r *http.Request) (token string, inCookie bool) {
	if scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(text), false
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		return cookie.Value, true
	}
	return "", false
}
