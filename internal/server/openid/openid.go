// Package openid signs people in through an OpenID Connect provider, by the authorization code flow with PKCE.
//
// A node keeps nothing of a sign-in that is under way. The client holds the PKCE verifier, and the state and
// the nonce are hashes of that, so any node can finish what another began. The provider is first asked when
// someone signs in, so nothing else depends on it.
package openid

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/state/model"
)

// ErrUnavailable means that the provider did not answer as one.
var ErrUnavailable = errors.New("the OpenID provider is not available, though tokens still work")

// Provider is an OpenID provider, and what its groups may do here.
type Provider struct {
	config Config
	host   string
	grants map[string][]model.Grant
	client *http.Client
}

// Host returns the name by which people know the provider.
func (p *Provider) Host() string { return p.host }

// SessionLife returns how long a sign-in lasts.
func (p *Provider) SessionLife() time.Duration { return p.config.Session }

// Begin starts a sign-in after which the provider sends the browser to redirect.
func (p *Provider) Begin(ctx context.Context, redirect string) (client.Login, error) {
	_, flow, err := p.discover(oidc.ClientContext(ctx, p.client), redirect)
	if err != nil {
		return client.Login{}, err
	}
	verifier := oauth2.GenerateVerifier()
	state := derive("state", verifier)
	address := flow.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oidc.Nonce(derive("nonce", verifier)))
	return client.Login{URL: address, State: state, Verifier: verifier}, nil
}

// Finish exchanges the provider's code for the person who signed in.
func (p *Provider) Finish(ctx context.Context, answer client.LoginAnswer) (Person, error) {
	if answer.State != derive("state", answer.Verifier) {
		return Person{}, errors.New("the state is not that of this sign-in")
	}
	ctx = oidc.ClientContext(ctx, p.client)
	provider, flow, err := p.discover(ctx, answer.RedirectURI)
	if err != nil {
		return Person{}, err
	}
	tokens, err := flow.Exchange(ctx, answer.Code, oauth2.VerifierOption(answer.Verifier))
	if _, silent := errors.AsType[*url.Error](err); silent {
		return Person{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	} else if err != nil {
		return Person{}, fmt.Errorf("the provider did not take the code: %w", err)
	}
	signed, _ := tokens.Extra("id_token").(string)
	if signed == "" {
		return Person{}, errors.New("the provider gave no ID token")
	}
	// This checks the signature, the issuer, the audience and the expiry.
	id, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return Person{}, err
	}
	if id.Nonce != derive("nonce", answer.Verifier) {
		return Person{}, errors.New("the ID token's nonce is not that of this sign-in")
	}
	return p.personOf(id)
}

// discover asks anew for each sign-in, so that the provider may change its keys and addresses,
// and so that nobody is sent to one that is down.
func (p *Provider) discover(ctx context.Context, redirect string) (*oidc.Provider, *oauth2.Config, error) {
	var offers struct {
		Scopes []string `json:"scopes_supported"`
	}
	provider, err := oidc.NewProvider(ctx, p.config.Issuer)
	if err == nil {
		err = provider.Claims(&offers)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	flow := &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: redirect,
		Scopes: append([]string{oidc.ScopeOpenID, "email", "profile"}, p.config.Scopes...),
	}
	// Some providers name no groups without this scope, and others refuse it.
	if slices.Contains(offers.Scopes, "groups") && !slices.Contains(flow.Scopes, "groups") {
		flow.Scopes = append(flow.Scopes, "groups")
	}
	if flow.ClientSecret == "" {
		flow.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return provider, flow, nil
}

func derive(purpose, verifier string) string {
	sum := sha256.Sum256([]byte("reprise " + purpose + " " + verifier))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
