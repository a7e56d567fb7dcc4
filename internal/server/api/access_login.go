package api

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/openid"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

// addLogin adds signing in through an OpenID provider. A person's session is a stored token,
// so it works on every node, outlives the provider, and can be listed and revoked.
func (s *Server) addLogin() {
	add(s, operation{id: "get-login", route: "GET /v1/login", role: roleAnyone, local: true, summary: "Name the OpenID provider, if there is one"},
		func(context.Context, *struct{}) (*body[client.LoginProvider], error) {
			if s.config.OpenID == nil {
				return answer(client.LoginProvider{}, nil)
			}
			return answer(client.LoginProvider{Host: s.config.OpenID.Host()}, nil)
		})
	add(s, operation{
		id: "begin-login", route: "POST /v1/login", role: roleAnyone, local: true, readOnly: true,
		summary: "Get the provider's page at which a person signs in",
	}, s.beginLogin)
	// The provider takes its code once, so this is not passed on and tried again as a write is.
	// The read barrier keeps the code unspent while there is no leader.
	add(s, operation{
		id: "finish-login", route: "POST /v1/login/finish", role: roleAnyone, readOnly: true,
		summary: "Exchange the provider's code for a session, as a token and a cookie",
	}, s.finishLogin)
}

func (s *Server) beginLogin(ctx context.Context, in *body[client.LoginRequest]) (*body[client.Login], error) {
	if err := s.admitLogin(); err != nil {
		return nil, err
	}
	login, err := s.config.OpenID.Begin(ctx, in.Body.RedirectURI)
	if err != nil {
		return nil, s.refuseSignIn(callOf(ctx), err)
	}
	return answer(login, nil)
}

type loggedIn struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   client.Session
}

func (s *Server) finishLogin(ctx context.Context, in *body[client.LoginAnswer]) (*loggedIn, error) {
	if err := s.admitLogin(); err != nil {
		return nil, err
	}
	var format uint32
	s.machine.Read(func(v fsm.View) { format = v.Format() })
	if format == command.FirstFormat { // a session would halt the older nodes
		return nil, refuse(http.StatusConflict, "signing in needs format 2, which the cluster has not reached")
	}
	asking, cancel := context.WithTimeout(ctx, limits.ProviderWait)
	defer cancel()
	person, err := s.config.OpenID.Finish(asking, in.Body)
	if err != nil {
		return nil, s.refuseSignIn(callOf(ctx), err)
	}
	text, highest := "rpt_"+rand.Text(), person.Grants[0]
	token := model.APIToken{
		Name: model.SessionName(person.Name, rand.Text()[:8]), Hash: hashOf(text), Person: person.Name,
		Role: highest.Role, Folders: highest.Folders, Grants: person.Grants[1:],
		ExpiresAt: model.TimeOf(time.Now().Add(s.config.OpenID.SessionLife())),
	}
	err = s.changeSession(ctx, "sign-in", &token, command.Command{CreateAPIToken: &command.CreateAPIToken{Token: token}})
	if err != nil {
		return nil, err
	}
	return &loggedIn{Cookie: newSessionCookie(ctx, text), Body: client.Session{Identity: holderOf(&token).identity(), Token: text}}, nil
}

func (s *Server) admitLogin() error {
	switch {
	case s.config.OpenID == nil:
		return refuse(http.StatusNotFound, "node %s has no --oidc-issuer, so it takes only tokens", s.cluster.ID())
	case !s.logins.Allow():
		return refuse(http.StatusTooManyRequests, "node %s takes %d requests to sign in a second", s.cluster.ID(), limits.SignInRate)
	}
	return nil
}

// refuseSignIn logs why a token or a person was turned away. Anyone can cause that, so the lines are bounded.
func (s *Server) refuseSignIn(c *call, why error) *refusal {
	refused := refuse(http.StatusUnauthorized, "%.500s", why)
	if errors.Is(why, openid.ErrUnavailable) {
		// Not 502 or 503, which clients take for the loss of this node.
		refused = refuse(http.StatusFailedDependency, "%.500s", why)
	}
	if s.refusalLines.Allow() {
		s.config.Logger.Warn("sign-in refused", "address", c.address, "reason", refused.Detail)
	}
	return refused
}

// endSession revokes the caller's token if that is a person's session.
func (s *Server) endSession(ctx context.Context) {
	var token *model.APIToken
	credential := callOf(ctx).caller.credential
	find := func(v fsm.View) { token = v.APIToken(credential) }
	s.machine.Read(find)
	if token == nil && credential != "" && s.config.OpenID != nil {
		if err := s.catchUp(ctx); err != nil {
			s.config.Logger.Warn("a session may outlive its sign-out", "error", err)
		}
		s.machine.Read(find)
	}
	if token == nil || token.Person == "" {
		return
	}
	err := s.changeSession(ctx, "sign-out", token, command.Command{RevokeAPIToken: &command.RevokeAPIToken{Name: token.Name}})
	// The monitor signs out on every node at once, and all but one find nothing to revoke.
	if _, gone := errors.AsType[*command.Refusal](err); err != nil && !gone {
		s.config.Logger.Warn("a session outlives its sign-out", "token", token.Name, "error", err)
	}
}

// changeSession has the leader commit c, trying again through an election.
func (s *Server) changeSession(ctx context.Context, action string, token *model.APIToken, c command.Command) error {
	ctx, cancel := context.WithTimeout(ctx, limits.QuorumWait)
	defer cancel()
	c.Key, c.By, c.Address, c.Action, c.Target = rand.Text(), token.Person, callOf(ctx).address, action, token.Name
	for {
		_, changed := s.cluster.Leader()
		_, outcomes, err := s.config.Submit(ctx, c)
		if err == nil {
			return outcomes[0].Err()
		}
		if !awaitRetry(ctx, changed) {
			return s.noQuorum("try again when there is one")
		}
	}
}
