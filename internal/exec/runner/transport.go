package runner

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
)

var errNotResent = errors.New("the connection was lost before the answer came; the request may have been processed")

func newTransport() *http.Transport {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return &http.Transport{
		Proxy: proxyUnlessResending,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &meteredConn{Conn: conn}, nil
		},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 4096,
		// A request that crosses the target's closing of an idle connection fails, as it is
		// not sent again. So close first: common servers wait 2 seconds or more.
		IdleConnTimeout:    1500 * time.Millisecond,
		DisableCompression: true,
	}
}

// meteredConn counts what is sent, and sends nothing once the other end has closed.
type meteredConn struct {
	net.Conn
	sent   atomic.Int64
	broken atomic.Bool
}

func (c *meteredConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *meteredConn) Write(p []byte) (int, error) {
	if c.broken.Load() {
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Write(p)
	c.sent.Add(int64(n))
	return n, err
}

// sendOnce keeps net/http from repeating a request.
//
// When a reused connection dies, net/http sends any GET, and anything with an
// Idempotency-Key, again, though the target may have acted on it. It has no switch
// for that, but it asks for the proxy before each try, and an error there ends it.
// A try that put no byte on the wire may still be repeated.
type sendOnce struct {
	trace      httptrace.ClientTrace
	conn       *meteredConn
	sentBefore int64
}

type sendOnceKey struct{}

func withSendOnce(ctx context.Context) context.Context {
	once := &sendOnce{}
	once.trace.GotConn = once.noteConn
	return httptrace.WithClientTrace(context.WithValue(ctx, sendOnceKey{}, once), &once.trace)
}

func (o *sendOnce) noteConn(info httptrace.GotConnInfo) {
	conn := info.Conn
	for secured, ok := conn.(*tls.Conn); ok; secured, ok = conn.(*tls.Conn) {
		conn = secured.NetConn()
	}
	o.conn, _ = conn.(*meteredConn)
	if o.conn != nil {
		o.sentBefore = o.conn.sent.Load()
	}
}

func proxyUnlessResending(request *http.Request) (*url.URL, error) {
	once, _ := request.Context().Value(sendOnceKey{}).(*sendOnce)
	if once != nil && once.conn != nil && once.conn.sent.Load() != once.sentBefore {
		return nil, errNotResent
	}
	return http.ProxyFromEnvironment(request)
}
