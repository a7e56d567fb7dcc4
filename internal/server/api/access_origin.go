package api

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/reprise/reprise/fsm"
)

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

// fromOwnNode reports whether the request comes from a page that a node of this cluster served.
func (s *Server) fromOwnNode(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && slices.Contains(s.NodeURLs(), origin)
}

// NodeURLs returns the URLs that the cluster's nodes advertise.
func (s *Server) NodeURLs() (urls []string) {
	members := s.cluster.Members()
	s.machine.Read(func(v fsm.View) {
		for _, member := range members {
			if node := v.Node(member.ID); node != nil {
				urls = append(urls, node.Profile.URL)
			}
		}
	})
	return urls
}

// allowOrigin lets the page read the answer, and reports whether that was all that it asked.
func allowOrigin(w http.ResponseWriter, r *http.Request) (preflight bool) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	h.Set("Access-Control-Allow-Credentials", "true")
	h.Set("Access-Control-Expose-Headers", "ETag, Idempotency-Key, Retry-After, Reprise-Attempt, Reprise-Log-Found, Reprise-Log-Missing, Reprise-Log-Source, Reprise-Node")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, Cache-Control, Content-Type, Idempotency-Key, If-Match, If-None-Match, Last-Event-ID, Reprise-CSRF, Reprise-User")
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
