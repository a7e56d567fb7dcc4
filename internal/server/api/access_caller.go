package api

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	userHeader       = "Reprise-User"
	callerHeader     = "Reprise-Caller"
	credentialHeader = "Reprise-Credential"
	addressHeader    = "Reprise-Address"
	keyHeader        = "Idempotency-Key"
)

// role is the least that a caller must be for an operation. Each includes those before it.
type role string

const (
	roleAnyone   role = "anyone"
	roleMetrics  role = "metrics"
	roleViewer   role = "viewer"
	roleOperator role = "operator"
	roleAdmin    role = "admin"
	// roleAgent stands apart: it includes no other, and none includes it.
	roleAgent role = model.AgentRole
)

// caller is who a request comes from.
type caller struct {
	name string
	// credential is the hash of its token, or a signed token whole.
	credential string

	// The rest is set by identify.
	role    role
	folders scope
	// grants are lower roles that reach further.
	grants []model.Grant
	expiry time.Time
	// anonymous says that the cluster is open, and the name only a claim.
	anonymous bool
}

// call is what the server knows of the request that it is answering.
type call struct {
	caller caller
	// address is the client's IP address.
	address string
	// needs is the role of its operation, once it is authorized.
	needs role
	// forwarded says that another node admitted it.
	forwarded bool
	// secure says that the caller uses TLS, and forgeable that a browser may have sent it unasked.
	secure, forgeable bool
	// action and target describe a write for the audit trail. A handler may refine the target.
	action, target string
	// dry says that the write changes nothing. A handler sets it if the body, not the query, asks for that.
	dry bool

	// The rest is set for requests that may have a body.
	body          []byte
	contentType   string
	key           string
	fingerprint   string
	preconditions http.Header
}

type callKey struct{}

func withCall(r *http.Request, c *call) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callKey{}, c))
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// asker describes the call in ctx to the request service.
func asker(ctx context.Context) requests.Caller {
	c := callOf(ctx)
	who := requests.Caller{Key: c.key, Request: c.fingerprint, By: c.caller.name, Address: c.address, Action: c.action, Target: c.target}
	if !c.caller.anonymous {
		who.Key = c.caller.name + "\x00" + c.key // one token's keys are not another's
	}
	if len(who.Target) > limits.AuditTargetBytes {
		who.Target = strings.ToValidUTF8(who.Target[:limits.AuditTargetBytes], "") + "..."
	}
	return who
}

// admit refuses a request on the public port for where it comes from, or else returns its
// call. The caller has no rights until it is authenticated.
func (s *Server) admit(r *http.Request, fromOwnNode bool) (*call, *refusal) {
	// Rebinding gains a page nothing where it would need a token too. The host comes first, so that a probe needs no lock.
	if !s.ownHost(r) && !s.authRequired() {
		return nil, refuse(http.StatusForbidden, "the Host %.200q is not a name of this server; if it is, give it as --host-name", r.Host)
	}
	if !fromOwnNode && crossOrigin(r) {
		return nil, refuse(http.StatusForbidden, "requests from another web origin are refused")
	}
	name := r.Header.Get(userHeader)
	if len(name) > limits.NameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, refuse(http.StatusBadRequest, "%s must be text of at most %d bytes", userHeader, limits.NameBytes)
	}
	address := s.clientAddress(r)
	token, inCookie := tokenOf(r)
	return &call{
		caller:    caller{name: cmp.Or(name, address), credential: credentialOf(token)},
		address:   address,
		secure:    r.TLS != nil || s.config.Secure,
		forgeable: inCookie && r.Header.Get(csrfHeader) != "1",
	}, nil
}

// clientAddress believes X-Forwarded-For only as far back as trusted proxies have written it.
func (s *Server) clientAddress(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http wrote it
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		earlier, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(s.config.TrustedProxies, func(proxies netip.Prefix) bool { return proxies.Contains(address) }) {
			break
		}
		address = earlier.Unmap().WithZone("")
	}
	return address.String()
}

// pass names the caller in a request to another node, which looks up its rights afresh.
func (c *call) pass(header http.Header) {
	header.Set(callerHeader, c.caller.name)
	header.Set(credentialHeader, c.caller.credential)
	header.Set(addressHeader, c.address)
}

func forwardedCall(header http.Header) *call {
	who := caller{name: header.Get(callerHeader), credential: header.Get(credentialHeader)}
	return &call{caller: who, address: header.Get(addressHeader), forwarded: true}
}
