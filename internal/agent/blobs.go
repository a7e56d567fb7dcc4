package agent

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/store/output"
)

// shunned is how long no blob goes to a server that the agent has left.
const shunned = time.Minute

// servers is the cluster as the agent's store sees it. A peer's id is its place in Servers.
type servers struct{ *Link }

// Group begins with the server that the agent is using.
func (s servers) Group() output.Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := output.Group{Shares: true}
	for i := range s.Servers {
		server := (s.stay.server + i) % len(s.Servers)
		failed := i > 0 && s.left != nil && s.left.server == server && time.Since(s.left.endedAt) < shunned
		group.Peers = append(group.Peers, output.Peer{ID: strconv.Itoa(server), Up: !failed})
	}
	return group
}

func (s servers) Transport() http.RoundTripper { return s }

// RoundTrip sends a request for a peer to that server's API.
func (s servers) RoundTrip(r *http.Request) (*http.Response, error) {
	server, _ := strconv.Atoi(r.URL.Host) // Group wrote it
	out, err := s.request(r.Context(), r.Method, server, strings.TrimSuffix(r.URL.Path, "/"), r.Body)
	if err != nil {
		return nil, err
	}
	return s.transport.RoundTrip(out)
}

// Needs is never asked of a store that keeps nothing.
func (servers) Needs(context.Context, []output.KeptFile) ([]output.Need, error) {
	return nil, errors.ErrUnsupported
}
