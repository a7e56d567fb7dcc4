package openid

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/state/model"
)

// Config is the settings whose flags begin with --oidc.
type Config struct {
	Issuer, ClientID, ClientSecret string
	CAFile                         string
	Scopes                         []string
	NameClaim, GroupsClaim         string
	// Groups gives each group its roles, as in "viewer admin:sales,hr".
	Groups  map[string]string
	Session time.Duration
}

// Defaults returns the settings with no flags.
func Defaults() Config {
	return Config{NameClaim: "email", GroupsClaim: "groups", Session: 12 * time.Hour}
}

// New checks the settings, and returns nil if they name no provider. It does not connect.
func New(c Config) (*Provider, error) {
	if c.Issuer == "" && c.ClientID == "" && len(c.Groups) == 0 {
		return nil, nil
	}
	issuer, err := url.Parse(c.Issuer)
	switch {
	case c.Issuer == "" || c.ClientID == "" || len(c.Groups) == 0:
		return nil, errors.New("--oidc-issuer, --oidc-client-id and --oidc-group go together")
	case err != nil || !isPrivateRoute(issuer):
		return nil, fmt.Errorf("--oidc-issuer %q must be an https URL, or an http one on loopback", c.Issuer)
	case c.Session < time.Second || c.Session > limits.SessionLife:
		return nil, fmt.Errorf("--oidc-session must be from 1s to %.0fh", limits.SessionLife.Hours())
	}
	p := &Provider{config: c, host: issuer.Hostname(), grants: map[string][]model.Grant{}}
	for group, text := range c.Groups {
		p.grants[group], err = parseGrants(text)
		if err != nil {
			return nil, fmt.Errorf("--oidc-group %s: %w", group, err)
		}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if c.CAFile != "" {
		authority, err := peertls.ReadText(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--oidc-ca-file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("--oidc-ca-file: %s holds no PEM certificate", c.CAFile)
		}
	}
	p.client = &http.Client{Transport: transport, Timeout: limits.ProviderWait}
	return p, nil
}

// isPrivateRoute reports whether nobody on the way to u could put their own keys in place of the provider's.
func isPrivateRoute(u *url.URL) bool {
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && loopback
}
