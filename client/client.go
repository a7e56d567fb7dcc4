package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// DefaultServer is where a server that was started with no flags listens.
const DefaultServer = "http://127.0.0.1:7420"

// Config configures a [Client]. Its zero value reaches [DefaultServer].
type Config struct {
	// Servers holds the URLs of nodes of one cluster. A bare host:port means http, or https
	// if TLS is set. Name them all: the client does not look for others.
	Servers []string
	// Token is sent as a bearer token.
	Token string
	// User is recorded as the author of changes made without a token. The default is the
	// client's network address.
	User string

	// TLS holds the certificates for https servers. It is not used if HTTPClient is set.
	TLS *tls.Config
	// HTTPClient makes the requests. Leave its Timeout zero, or it will cut streams short.
	// Its CheckRedirect is not used: a redirect is an error.
	HTTPClient *http.Client

	// FailoverWait is how long a request is tried again while nodes answer that they have
	// no leader, or drop the connection. The default is 5s. Every server is tried at least
	// once, and a node itself waits 5s for a leader, so a failure can take longer. A
	// negative value means one try for each server.
	FailoverWait time.Duration
	// ConnectWait takes the place of FailoverWait while no server has accepted a
	// connection. The default is 2s.
	ConnectWait time.Duration
	// AnswerTimeout is how long a node may stay silent before the client moves to the next.
	// The default is 10s; a request with a large body gets more. Below 5s, the client gives
	// up on a node before that node can say that it has no quorum.
	AnswerTimeout time.Duration
	// OutageWait is how long WaitRun, Logs and Events, once under way, outlast a cluster
	// that is down. The default is 2m.
	OutageWait time.Duration
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	config  Config
	servers []string
	// current is the server that answered last.
	current *atomic.Int64
	stale   bool
}

// New checks the configuration and returns a client. It does not connect.
func New(config Config) (*Client, error) {
	c := &Client{current: new(atomic.Int64)}
	for _, server := range config.Servers {
		server = strings.TrimSpace(server)
		if server == "" {
			continue
		}
		base, err := baseURL(server, config.TLS != nil)
		if err != nil {
			return nil, err
		}
		c.servers = append(c.servers, base)
	}
	if len(c.servers) == 0 {
		c.servers = []string{DefaultServer}
	}
	config.FailoverWait = cmp.Or(config.FailoverWait, 5*time.Second)
	config.ConnectWait = cmp.Or(config.ConnectWait, 2*time.Second)
	config.AnswerTimeout = cmp.Or(config.AnswerTimeout, 10*time.Second)
	config.OutageWait = cmp.Or(config.OutageWait, 2*time.Minute)
	if config.HTTPClient == nil {
		config.HTTPClient = &http.Client{Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 2 * time.Second, KeepAlive: 5 * time.Second}).DialContext,
			TLSClientConfig:     config.TLS,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     time.Minute,
		}}
	}
	// Followed, a redirect would turn a write into a GET, whose success would pass for the write's.
	direct := *config.HTTPClient
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	config.HTTPClient = &direct
	c.config = config
	return c, nil
}

func baseURL(server string, secure bool) (string, error) {
	full := server
	if !strings.Contains(server, "://") {
		full = "http://" + server
		if secure {
			full = "https://" + server
		}
	}
	u, err := url.Parse(full)
	if err != nil || u.Host == "" || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("server %q is not a URL such as %s", server, DefaultServer)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// Servers returns the URLs that the client uses, each with its scheme and no slash at the end.
func (c *Client) Servers() []string { return slices.Clone(c.servers) }

// Stale returns a client whose reads are answered from one node's copy of the state,
// which may be behind. They need no quorum.
func (c *Client) Stale() *Client {
	stale := *c
	stale.stale = true
	return &stale
}

// Close closes the idle connections.
func (c *Client) Close() { c.config.HTTPClient.CloseIdleConnections() }

type idempotencyKey struct{}

// WithIdempotencyKey gives a write made with the returned context this key in place of a
// random one. A repeat within 24 hours changes nothing more; another write under the same
// key is refused.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, key)
}
