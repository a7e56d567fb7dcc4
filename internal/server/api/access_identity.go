package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/state/model"
)

// secretHolder is the name of a caller whose token was signed with the cluster secret.
const secretHolder = "cluster-secret"

func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// credentialOf turns a token's text into what may be kept, and sent to another node.
func credentialOf(token string) string {
	if token == "" || strings.HasPrefix(token, peertls.SignedPrefix) {
		return token
	}
	return hashOf(token)
}

// authRequired reports whether a request needs a token.
func (s *Server) authRequired() (required bool) {
	s.machine.Read(func(v fsm.View) { required = v.Guarded() })
	return required || s.config.Closed || s.config.Secret != nil || s.config.OpenID != nil
}

var errUnknownToken = errors.New("the token is not known here; it may have been revoked")

// identify returns the caller with the rights that this node's state gives it now.
func (s *Server) identify(c caller) (caller, error) {
	now := time.Now()
	switch {
	case !s.authRequired():
		c.role, c.anonymous = roleAdmin, true
		return c, nil
	case c.credential == "" && s.config.OpenID != nil:
		return c, errors.New("this cluster needs a token: run 'reprise login', or give --token or REPRISE_TOKEN")
	case c.credential == "":
		return c, errors.New("this cluster needs a token: give --token or REPRISE_TOKEN, or send 'Authorization: Bearer TOKEN'")
	case strings.HasPrefix(c.credential, peertls.SignedPrefix):
		return s.identifySigned(c, now)
	}
	var token *model.APIToken
	s.machine.Read(func(v fsm.View) { token = v.APIToken(c.credential) })
	if token == nil {
		return c, errUnknownToken
	}
	if token.Expired(model.TimeOf(now)) {
		return c, expired(token.Name, token.ExpiresAt.Std())
	}
	return holderOf(token), nil
}

func holderOf(token *model.APIToken) caller {
	return caller{
		name: cmp.Or(token.Person, token.Name), credential: token.Hash,
		role: role(token.Role), folders: token.Folders, grants: token.Grants, expiry: timeOf(token.ExpiresAt),
	}
}

func (s *Server) identifySigned(c caller, now time.Time) (caller, error) {
	if s.config.Secret == nil {
		return c, errors.New("the token is signed with a cluster secret, and node " + s.cluster.ID() + " has none")
	}
	expiry, err := s.config.Secret.VerifyToken(c.credential)
	if err != nil {
		return c, err
	}
	if !expiry.After(now) {
		return c, expired(secretHolder, expiry)
	}
	return caller{name: secretHolder, credential: c.credential, role: roleAdmin, expiry: expiry}, nil
}

func expired(name string, at time.Time) error {
	return errors.New("the token " + name + " expired at " + at.UTC().Format(time.RFC3339))
}

// authenticate identifies the caller of a call, or refuses it.
func (s *Server) authenticate(ctx context.Context, c *call) *refusal {
	who, err := s.identify(c.caller)
	if errors.Is(err, errUnknownToken) {
		// It may have been created a moment ago through another node.
		if s.catchUp(ctx) != nil {
			return s.noQuorum("its own copy does not have this token")
		}
		who, err = s.identify(c.caller)
	}
	if err != nil && c.caller.credential == "" {
		return refuse(http.StatusUnauthorized, "%v", err)
	} else if err != nil {
		return s.refuseSignIn(c, err)
	}
	c.caller = who
	return nil
}

// whileAllowed returns a context that ends when the caller's token does, so that a stream
// cannot outlast it.
func (s *Server) whileAllowed(ctx context.Context, who caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	var recheck func()
	recheck = func() {
		if now, err := s.identify(who); err != nil || now.anonymous != who.anonymous {
			cancel()
		} else if ctx.Err() == nil {
			time.AfterFunc(limits.TokenRecheck, recheck)
		}
	}
	first := time.AfterFunc(limits.TokenRecheck, recheck)
	return ctx, func() { first.Stop(); cancel() }
}
