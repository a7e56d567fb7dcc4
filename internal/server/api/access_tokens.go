package api

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/workflow"
)

func (s *Server) addTokens() {
	add(s, operation{id: "list-tokens", route: "GET /v1/tokens", role: roleAdmin, summary: "List API tokens"}, s.listTokens)
	add(s, operation{
		id: "create-token", route: "POST /v1/tokens", role: roleAdmin, status: http.StatusCreated,
		summary: "Create an API token; from the first one on, every request needs a token",
	}, s.createToken)
	add(s, operation{id: "revoke-token", route: "DELETE /v1/tokens/{name}", role: roleAdmin, summary: "Revoke an API token, or every session of a person"},
		func(ctx context.Context, in *NamePath) (*struct{}, error) {
			_, err := s.requests.Do(ctx, asker(ctx), command.Command{RevokeAPIToken: &command.RevokeAPIToken{Name: in.Name}})
			return &struct{}{}, err
		})
}

func wireToken(t *model.APIToken) client.Token {
	return client.Token{
		Name: t.Name, Role: client.Role(t.Role), Folders: append([]string{}, t.Folders...),
		CreatedAt: t.CreatedAt.Std(), CreatedBy: t.CreatedBy, ExpiresAt: timeOf(t.ExpiresAt),
		Person: t.Person, Grants: wireGrants(t.Grants),
	}
}

func wireGrants(grants []model.Grant) (wired []client.Grant) {
	for _, grant := range grants {
		wired = append(wired, client.Grant{Role: client.Role(grant.Role), Folders: append([]string{}, grant.Folders...)})
	}
	return wired
}

func (s *Server) listTokens(_ context.Context, in *Paging) (*body[client.Page[client.Token]], error) {
	return list(s, *in, func(v fsm.View, p *pager[client.Token]) error {
		for token := range v.APITokensAfter(p.after) {
			if !p.visit(token.Name) {
				break
			}
			p.add(wireToken(token), len(token.Folders))
		}
		return nil
	})
}

type createTokenRequest struct {
	client.TokenRequest
	Hash string `json:"sha256,omitempty" pattern:"^[0-9a-f]{64}$" doc:"The hash of a random text that the caller has chosen, which makes the request safe to repeat."`
}

func (s *Server) createToken(ctx context.Context, in *body[createTokenRequest]) (*body[client.Token], error) {
	c := callOf(ctx)
	c.target = in.Body.Name
	token, err := newToken(in.Body.TokenRequest, time.Now())
	if err != nil {
		return nil, err
	}
	c.target = strings.Join(append([]string{token.Name, token.Role}, token.Folders...), " ")
	if c.caller.anonymous && (token.Role != string(roleAdmin) || len(token.Folders) > 0) {
		return nil, refuse(http.StatusUnprocessableEntity,
			"the first token closes the cluster to requests without one, so it must have the role admin and no folders")
	}
	var text string
	token.Hash = in.Body.Hash
	if token.Hash == "" {
		text = "rpt_" + rand.Text()
		token.Hash = hashOf(text)
	}
	create := &command.CreateAPIToken{Token: token, Anonymous: c.caller.anonymous}
	if _, err := s.requests.Do(ctx, asker(ctx), command.Command{CreateAPIToken: create}); err != nil {
		return nil, err
	}
	var stored *model.APIToken
	s.machine.Read(func(v fsm.View) { stored = v.APIToken(token.Hash) })
	if stored == nil {
		return nil, refuse(http.StatusConflict,
			"an earlier try of this request created token %s, whose text is not kept; revoke it and create another", token.Name)
	}
	created := wireToken(stored)
	created.Text = text
	return answer(created, nil)
}

func newToken(request client.TokenRequest, now time.Time) (model.APIToken, error) {
	token := model.APIToken{
		Name: request.Name, Role: strings.ToLower(string(request.Role)), Folders: slices.Compact(slices.Sorted(slices.Values(request.Folders))),
	}
	invalid := func(format string, args ...any) (model.APIToken, error) {
		return token, refuse(http.StatusUnprocessableEntity, format, args...)
	}
	for _, name := range append([]string{token.Name}, token.Folders...) {
		if err := workflow.CheckName(name); err != nil {
			return invalid("%v", err)
		}
	}
	life := workflow.Duration(limits.DefaultTokenLife)
	switch {
	case token.Name == secretHolder:
		return invalid("the name %s is kept for holders of the cluster secret", secretHolder)
	case !role(token.Role).includes(roleMetrics) && role(token.Role) != roleAgent:
		return invalid("role %.40q is not one of metrics, viewer, operator, admin, agent", request.Role)
	case role(token.Role) == roleMetrics && len(token.Folders) > 0:
		return invalid("metrics describe the whole cluster, so a token for them has no folders")
	case strings.EqualFold(request.ExpiresIn, "never"):
		return token, nil
	case request.ExpiresIn != "":
		if err := life.UnmarshalText([]byte(request.ExpiresIn)); err != nil {
			return invalid("the expiry: %v", err)
		}
		if life == 0 {
			return invalid("the expiry must be longer than zero, or never")
		}
	}
	token.ExpiresAt = model.TimeOf(now).After(life)
	return token, nil
}
