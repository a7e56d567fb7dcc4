package raftnode

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

const (
	barrierPath = "/.raftnode/barrier"
	// idleTimeout is the client's. The server waits longer, so that it never closes a connection as a request sets out.
	idleTimeout = time.Minute
	// pingAfter is the silence after which the server tests a shared connection, and then how long the answer may take.
	pingAfter = 3 * time.Second
	// sharedWindow is the most that net/http allows. A smaller one costs a large request more round trips.
	sharedWindow = 4<<20 - 1
)

// Transport carries HTTP requests to the Handler of the node whose id is the URL's host, as in http://n2/path.
// Connections are pooled. An error that wraps [ErrUnreachable] means that no connection could be made.
func (n *Node) Transport() http.RoundTripper { return n.client }

// SharedTransport is Transport over one connection that is kept open, for small requests that cannot wait for a
// handshake or that come by the hundred. It is HTTP/2 once the cluster has left the first format, whose builds lack that.
func (n *Node) SharedTransport() http.RoundTripper {
	if n.folder.identity().Format == firstFormat {
		return n.client
	}
	return n.sharedClient
}

// request makes one of this package's own requests, which are all safe to repeat.
// It is a GET, because HTTP/1's client repeats those when a pooled connection turns out to be dead.
func (n *Node) request(ctx context.Context, id, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+id+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := n.SharedTransport().RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, limits.HandshakeBytes))
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("node %s answered %.1024q", id, body)
	}
	return body, err
}

func (n *Node) newHTTPClient(via lane) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			id, _, err := net.SplitHostPort(hostPort)
			if err != nil {
				return nil, err
			}
			conn, _, err := n.dial(ctx, n.greeting(id, forHTTP), via)
			return conn, err
		},
		MaxIdleConnsPerHost: limits.ProposalsInFlight,
		IdleConnTimeout:     idleTimeout,
		DisableCompression:  true,
	}
}

func (n *Node) newSharedClient() *http.Transport {
	client := n.newHTTPClient(sharedLane)
	client.Protocols = new(http.Protocols)
	client.Protocols.SetUnencryptedHTTP2(true)
	// After a cut, every try would wait on the same stalled connection, so it is given up as soon as one of Raft's is.
	client.HTTP2 = &http.HTTP2Config{SendPingTimeout: n.cfg.Timing.Heartbeat, PingTimeout: n.cfg.Timing.quickRPC()}
	client.MaxConnsPerHost = 2 // or each request that waits for the first connection would dial
	client.IdleConnTimeout = 0 // without TLS of its own, net/http counts from the dial, however busy the connection is
	return client
}

// hiddenTLS keeps net/http from seeing that the port has secured a connection. It would expect HTTP/2 to have been agreed in that handshake.
type hiddenTLS struct{ net.Conn }

// CloseWrite lets an early answer arrive before the connection is reset.
func (c hiddenTLS) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}

func (n *Node) newHTTPServer() *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Protocols: protocols,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 4 * limits.Agents, SendPingTimeout: pingAfter, PingTimeout: pingAfter,
			MaxReceiveBufferPerConnection: sharedWindow, MaxReceiveBufferPerStream: sharedWindow,
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case barrierPath:
				n.serveBarrier(w, r)
			case movedPath:
				n.serveMove(w, r)
			case statusPath:
				n.serveStatus(w, r)
			default:
				n.cfg.Handler.ServeHTTP(w, r)
			}
		}),
		BaseContext: func(net.Listener) context.Context { return n.ctx },
		IdleTimeout: 2 * idleTimeout,
		ErrorLog:    slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
}

func (n *Node) serveHTTP() {
	_ = n.server.Serve(n.port.httpConns) // its listener fails only by being closed
}
