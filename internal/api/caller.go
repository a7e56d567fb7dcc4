package api

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/admin"
	"github.com/reprise/reprise/internal/limits"
)

const (
	userHeader   = "Reprise-User"
	callerHeader = "Reprise-Caller"
	keyHeader    = "Idempotency-Key"
)

// role is the least that a caller must be for an operation. Each includes those before it.
type role string

const (
	roleAnyone   role = "anyone"
	roleViewer   role = "viewer"
	roleOperator role = "operator"
	roleAdmin    role = "admin"
)

// caller is who a request comes from.
type caller struct {
	name string
}

// call is what the server knows of the request that it is answering.
type call struct {
	caller caller
	// forwarded says that another node admitted it.
	forwarded bool

	// The rest is set for requests that may have a body.
	body        []byte
	contentType string
	key         string
	fingerprint string
}

type callKey struct{}

func withCall(r *http.Request, c *call) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callKey{}, c))
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// asker describes the call in ctx to the admin service.
func asker(ctx context.Context) admin.Caller {
	c := callOf(ctx)
	return admin.Caller{Key: c.key, Request: c.fingerprint, By: c.caller.name}
}

// admit establishes the caller of a request on the public port, or refuses it.
func (s *Server) admit(r *http.Request) (caller, *refusal) {
	if !s.ownHost(r) {
		return caller{}, refuse(http.StatusForbidden, "the Host %.200q is not a name of this server", r.Host)
	}
	if crossOrigin(r) {
		return caller{}, refuse(http.StatusForbidden, "requests from another web origin are refused")
	}
	name := r.Header.Get(userHeader)
	if len(name) > limits.NameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return caller{}, refuse(http.StatusBadRequest, "%s must be text of at most %d bytes", userHeader, limits.NameBytes)
	}
	if name == "" {
		name, _, _ = net.SplitHostPort(r.RemoteAddr)
	}
	return caller{name: name}, nil
}

// pass names the caller in a request to another node.
func (c caller) pass(header http.Header) { header.Set(callerHeader, c.name) }

func forwardedCaller(header http.Header) caller { return caller{name: header.Get(callerHeader)} }

// ownHost defeats DNS rebinding, where a page's own name is made to resolve to this server.
func (s *Server) ownHost(r *http.Request) bool {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	same := func(name string) bool { return strings.EqualFold(name, host) }
	if same("localhost") || slices.ContainsFunc(s.config.Hosts, same) {
		return true
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		return false
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return address.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == address
}

var sameOrigin http.CrossOriginProtection

// crossOrigin reports whether a page of another origin made the request. A link from
// elsewhere may still be followed.
func crossOrigin(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	// The check passes every read, so each request is shown to it as a write.
	return sameOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) != nil
}
