package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/internal/sleep"
)

const (
	retryPause = 100 * time.Millisecond
	// slowestApply is the bytes of definitions that a busy server still checks and stores in a second.
	slowestApply = 128 << 10
)

var errSilent = errors.New("the server did not answer in time")

type request struct {
	method, path string
	query        url.Values
	body         []byte
	contentType  string
	header       http.Header
	// hold is how long the server may rightly take, beyond the usual.
	hold time.Duration
	// readOnly marks a POST that stores nothing.
	readOnly bool
	// stream leaves the body of the response unread.
	stream bool
}

type response struct {
	header http.Header
	data   []byte
	stream io.ReadCloser
}

// get reads JSON.
func get[T any](ctx context.Context, c *Client, path string, query url.Values) (*T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

// write sends body as JSON, unless it is nil, and reads JSON.
func write[T, B any](ctx context.Context, c *Client, method, path string, body *B) (*T, error) {
	r := request{method: method, path: path}
	if body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		r.body, r.contentType = data, "application/json"
	}
	return call[T](ctx, c, r)
}

func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	result := new(T)
	if err := json.Unmarshal(resp.data, result); err != nil {
		return nil, r.foreign(err)
	}
	return result, nil
}

func (c *Client) delete(ctx context.Context, path string) error {
	r := request{method: http.MethodDelete, path: path}
	resp, err := c.send(ctx, r)
	if err == nil && len(resp.data) > 0 {
		return r.foreign(errors.New("it has a body"))
	}
	return err
}

// sendFor is send for an answer that is passed on unparsed, so that only its media type can tell whose it is.
func (c *Client) sendFor(ctx context.Context, mediaType string, r request) (*response, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	if got, _, _ := mime.ParseMediaType(resp.header.Get("Content-Type")); got != mediaType {
		if resp.stream != nil {
			resp.stream.Close()
		}
		return nil, r.foreign(fmt.Errorf("its type is %q, not %s", got, mediaType))
	}
	return resp, nil
}

// foreign is the error for a success that something else reported, such as a proxy with its page for signing in.
func (r request) foreign(evidence error) error {
	return fmt.Errorf("the answer to %s %s is not from a Reprise server: %w", r.method, r.path, evidence)
}

// send goes round the servers until one gives an answer that another would not change.
func (c *Client) send(ctx context.Context, r request) (*response, error) {
	header := c.header(ctx, r)
	began, first := time.Now(), int(c.current.Load())
	patience := min(c.config.ConnectWait, c.config.FailoverWait)
	var failure error
	var mayBeStored bool
	for try := 0; ; try++ {
		server := (first + try) % len(c.servers)
		resp, connected, err := c.try(ctx, c.servers[server], r, header)
		refusal, answered := errors.AsType[*Error](err)
		if err == nil || answered && !temporary(refusal) {
			c.current.Store(int64(server))
			return resp, err
		}
		if connected {
			patience = c.config.FailoverWait
		}
		if answered {
			failure, mayBeStored = err, mayBeStored || refusal.MayBeStored
		} else {
			mayBeStored = mayBeStored || connected && r.method != http.MethodGet && !r.readOnly
			if StatusOf(failure) == 0 { // what a node said tells more than another's silence
				failure = fmt.Errorf("%w at %s: %w", ErrUnreachable, c.servers[server], err)
			}
		}
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if (try+1)%len(c.servers) == 0 {
			if untrusted || time.Since(began) >= patience {
				return nil, noteUnknown(failure, mayBeStored)
			}
			sleep.AtMost(ctx, retryPause, nil)
		}
		if ctx.Err() != nil {
			return nil, noteUnknown(ctx.Err(), mayBeStored)
		}
	}
}

func noteUnknown(err error, mayBeStored bool) error {
	if !mayBeStored || errors.Is(err, ErrOutcomeUnknown) {
		return err
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.MayBeStored = true
		refusal.Detail = "the cluster stopped answering; " + ErrOutcomeUnknown.Error()
		return refusal
	}
	return fmt.Errorf("%w; %w", err, ErrOutcomeUnknown)
}

// temporary reports whether another node, or the same one later, might do better.
func temporary(err error) bool {
	status := StatusOf(err)
	return status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout || errors.Is(err, ErrUnreachable)
}

func (c *Client) header(ctx context.Context, r request) http.Header {
	header := http.Header{}
	maps.Copy(header, r.header)
	if r.method != http.MethodGet {
		key, _ := ctx.Value(idempotencyKey{}).(string)
		header.Set("Idempotency-Key", cmp.Or(key, rand.Text()))
	}
	if r.contentType != "" {
		header.Set("Content-Type", r.contentType)
	}
	if c.config.Token != "" {
		header.Set("Authorization", "Bearer "+c.config.Token)
	}
	if c.config.User != "" {
		header.Set("Reprise-User", c.config.User)
	}
	return header
}

// try asks one server once. If connected is false, the request cannot have arrived.
func (c *Client) try(ctx context.Context, server string, r request, header http.Header) (_ *response, connected bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	// A frozen server accepts connections and then says nothing.
	limit := c.config.AnswerTimeout + r.hold + time.Duration(len(r.body)/slowestApply)*time.Second
	watchdog := time.AfterFunc(limit, func() { cancel(errSilent) })
	var gotConn atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) }})

	req, err := http.NewRequestWithContext(ctx, r.method, server+r.path+c.queryOf(r), bytes.NewReader(r.body))
	if err != nil {
		watchdog.Stop()
		cancel(nil)
		return nil, false, err
	}
	req.Header = header.Clone()
	resp, err := c.config.HTTPClient.Do(req) //nolint:bodyclose // closed through watchedBody
	watchdog.Stop()
	if err != nil {
		cancel(nil)
		return nil, gotConn.Load(), cmp.Or(errors.Unwrap(err), err)
	}
	body := &watchedBody{ReadCloser: resp.Body, watchdog: watchdog, limit: limit, cancel: cancel}
	if r.stream && resp.StatusCode == http.StatusOK {
		return &response{header: resp.Header, stream: body}, true, nil
	}
	defer body.Close()
	resp.Body = body
	if resp.StatusCode >= http.StatusMultipleChoices {
		return nil, true, readError(resp)
	}
	data, err := io.ReadAll(body)
	return &response{header: resp.Header, data: data}, true, err
}

func (c *Client) queryOf(r request) string {
	query := url.Values{}
	maps.Copy(query, r.query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 0 || values[0] == "" })
	if c.stale && r.method == http.MethodGet {
		query.Set("stale", "true")
	}
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}

// watchedBody fails a read during which the server stays silent for longer than limit.
type watchedBody struct {
	io.ReadCloser
	watchdog *time.Timer
	limit    time.Duration
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.limit)
	defer b.watchdog.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// outage carries a long operation through a time when the cluster is down.
type outage struct {
	limit time.Duration
	// underWay is set once a request has succeeded; since is when they began to fail.
	underWay bool
	since    time.Time
}

func (o *outage) over() { o.underWay, o.since = true, time.Time{} }

// outlast reports whether the request that failed with err should be made again.
func (o *outage) outlast(ctx context.Context, err error) bool {
	if o.since.IsZero() {
		o.since = time.Now()
	}
	if !o.underWay || !temporary(err) || time.Since(o.since) > o.limit {
		return false
	}
	sleep.AtMost(ctx, retryPause, nil)
	return true
}
