package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/reprise/reprise/internal/limits"
)

// write has the leader carry out a request, trying again through an election. Every try
// has the same key, so at most one takes effect.
func (s *Server) write(op operation, r *http.Request, here func(context.Context) *reply) *reply {
	c := callOf(r.Context())
	c.key = cmp.Or(r.Header.Get(keyHeader), rand.Text())
	if len(c.key) > limits.IdempotencyKeyBytes || !utf8.ValidString(c.key) {
		return replyOf(refuse(http.StatusBadRequest, "%s must be text of at most %d bytes", keyHeader, limits.IdempotencyKeyBytes))
	}
	c.fingerprint = fingerprint(r, c.body)
	c.preconditions = http.Header{}
	for _, name := range preconditionHeaders {
		c.preconditions[name] = r.Header.Values(name)
	}
	if c.forwarded {
		if leader, _ := s.cluster.Leader(); leader != s.cluster.ID() {
			return replyOf(refuse(http.StatusServiceUnavailable, "node %s is not the leader", s.cluster.ID()))
		}
		return here(r.Context())
	}

	patience, cancel := context.WithTimeout(r.Context(), limits.QuorumWait)
	defer cancel()
	work := patience
	if op.bulk || op.movesLeader {
		work, cancel = context.WithTimeout(r.Context(), limits.ApplyWait)
		defer cancel()
	}
	var mayBeStored bool
	for {
		leader, changed := s.cluster.Leader()
		if leader != "" {
			var result *reply
			switch {
			case leader == s.cluster.ID():
				result = here(work)
			case op.movesLeader:
				result = s.forward(work, r, leader, nil)
			default:
				result = s.forward(work, r, leader, changed)
			}
			if result.status != http.StatusServiceUnavailable {
				return result
			}
			var said refusal
			mayBeStored = mayBeStored || json.Unmarshal(result.body.Bytes(), &said) != nil || said.MayBeStored
			if mayBeStored && op.movesLeader {
				return result
			}
		}
		if !awaitRetry(patience, changed) {
			return s.giveUp(c.key, mayBeStored)
		}
	}
}

func (s *Server) giveUp(key string, mayBeStored bool) *reply {
	if !mayBeStored {
		return replyOf(s.noQuorum("nothing was stored"))
	}
	refused := s.noQuorum("the change may or may not have been stored, and is safe to repeat with the same " + keyHeader)
	refused.MayBeStored = true
	result := replyOf(refused)
	result.header.Set(keyHeader, key)
	return result
}

// forward sends a request to the leader. It stops waiting when deposed is closed, because
// a frozen leader keeps its connections open.
func (s *Server) forward(ctx context.Context, r *http.Request, leader string, deposed <-chan struct{}) *reply {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-deposed:
			cancel()
		case <-ctx.Done():
		}
	}()
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	result, err := s.relay(traced, leader, r.Method, *r.URL)
	if err == nil {
		return result
	}
	refused := refuse(http.StatusServiceUnavailable, "the leader, %s, did not answer: %v", leader, err)
	refused.MayBeStored = connected.Load()
	return replyOf(refused)
}

// relay repeats the call in ctx on another node's Peer handler.
func (s *Server) relay(ctx context.Context, node, method string, target url.URL) (*reply, error) {
	c := callOf(ctx)
	target.Scheme, target.Host = "http", node
	out, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(c.body))
	if err != nil {
		return nil, err
	}
	// Without this the transport would repeat the request by itself, and a refused dial on
	// that second try would hide that the first may have arrived.
	out.GetBody, out.Body = nil, io.NopCloser(bytes.NewReader(c.body))
	out.Header.Set("Content-Type", c.contentType)
	out.Header.Set(keyHeader, c.key)
	maps.Copy(out.Header, c.preconditions)
	c.pass(out.Header)
	resp, err := s.cluster.Transport().RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	result := &reply{status: resp.StatusCode, header: resp.Header}
	_, err = result.body.ReadFrom(resp.Body)
	return result, err
}

// fingerprint tells one request from another that reuses its key.
func fingerprint(r *http.Request, body []byte) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %q\n", r.Method, r.URL.Path, r.URL.RawQuery)
	hash.Write(body)
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:15])
}

// reply is a response that is held back, so that the request can still be tried again.
type reply struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func newReply() *reply { return &reply{status: http.StatusOK, header: http.Header{}} }

func replyOf(refused *refusal) *reply {
	result := newReply()
	refused.write(result)
	return result
}

func (r *reply) Header() http.Header             { return r.header }
func (r *reply) WriteHeader(status int)          { r.status = status }
func (r *reply) Write(p []byte) (int, error)     { return r.body.Write(p) }
func (r *reply) SetReadDeadline(time.Time) error { return nil }

func (r *reply) copyTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = r.body.WriteTo(w) // it fails only if the client has gone
}
