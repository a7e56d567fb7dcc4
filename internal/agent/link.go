package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/agent/protocol"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
)

const (
	// pollWait allows for the leader's hold on a poll, and then for large inputs.
	pollWait     = protocol.LongestPoll + 2*time.Minute
	longestPause = 500 * time.Millisecond
)

// Connection says how an agent reaches the cluster.
type Connection struct {
	// Servers holds whole URLs, with no slash at the end.
	Servers []string
	Token   string
	TLS     *tls.Config
}

// Link is one boot's way to the cluster, and a reconciler.Log. It stays with a server until that fails it.
type Link struct {
	Connection
	id        string
	lease     time.Duration
	replica   *protocol.Replica
	transport *http.Transport
	logger    *slog.Logger
	fatal     chan error

	mu   sync.Mutex
	stay *stay
	// left is the stay before this one.
	left *stay
	// failures counts the servers that have failed in a row, and refusal is the word of one of them that will not change.
	failures int
	refusal  error
}

// stay is the time with one server. Its context ends the poll when another request has failed.
type stay struct {
	server  int
	ctx     context.Context
	end     context.CancelFunc
	endedAt time.Time
	// leaderlessSince is when the server began to say that it has no leader, or zero.
	leaderlessSince time.Time
}

func stayWith(server int) *stay {
	ctx, end := context.WithCancel(context.Background())
	return &stay{server: server, ctx: ctx, end: end}
}

// NewLink returns a Link that begins with any of the servers, so that agents spread over them.
func NewLink(to Connection, id string, boot model.Boot, lease time.Duration, logger *slog.Logger) *Link {
	return &Link{
		Connection: to, id: id, lease: lease, replica: protocol.NewReplica(boot), logger: logger,
		fatal: make(chan error, 1), stay: stayWith(rand.IntN(len(to.Servers))),
		// With HTTP/1.1, giving up on a request closes its connection, which may be dead.
		transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: to.TLS, MaxIdleConnsPerHost: 4, IdleConnTimeout: time.Minute,
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
		},
	}
}

// Replica returns what the cluster has told the agent.
func (l *Link) Replica() *protocol.Replica { return l.replica }

// Fatal delivers a refusal that trying again will not change.
func (l *Link) Fatal() <-chan error { return l.fatal }

func (l *Link) giveUp(err error) {
	select {
	case l.fatal <- err:
	default:
	}
}

// Run keeps a poll open until ctx ends.
func (l *Link) Run(ctx context.Context) {
	defer l.transport.CloseIdleConnections()
	for ctx.Err() == nil {
		_, _ = l.exchange(ctx, protocol.PollPath, pollWait, l.replica.Poll()) // it has logged the failure, and paused
	}
}

// Submit implements reconciler.Log.
func (l *Link) Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	renews, wait := commands[0].Renew != nil, pollWait
	if renews {
		wait = max(l.lease/4, time.Second) // a frozen server must leave time for the others
	}
	known := l.replica.Index()
	answer, err := l.exchange(ctx, protocol.ReportPath, wait, protocol.ReportOf(commands))
	switch {
	case err != nil:
		return 0, nil, err
	case answer.Status.Index < known || len(answer.Outcomes) != len(commands):
		err = errors.New("the cluster is not the one that this agent knew; it may have been restored from a backup")
		l.giveUp(err)
		return 0, nil, err
	case renews && answer.Outcomes[0].Code == command.Stale:
		l.pause(ctx)
	case renews && answer.Outcomes[0].Code != command.OK:
		l.giveUp(answer.Outcomes[0].Err())
	}
	return answer.Status.Index, answer.Outcomes, nil
}

// WaitApplied implements reconciler.Log. The answer to Submit has brought the replica that far.
func (l *Link) WaitApplied(context.Context, uint64) error { return nil }

// Sync implements reconciler.Log.
func (l *Link) Sync(ctx context.Context) error {
	_, err := l.endedAmong(ctx, nil)
	return err
}

func (l *Link) endedAmong(ctx context.Context, runs []model.RunID) ([]model.RunID, error) {
	answer, err := l.exchange(ctx, protocol.ReportPath, l.lease, protocol.Report{Runs: runs})
	if err != nil {
		return nil, err
	}
	return answer.Ended, nil
}

// exchange tries once, and gives the answer to the replica. After a failure it turns to the next server.
func (l *Link) exchange(ctx context.Context, path string, wait time.Duration, request any) (*protocol.Answer, error) {
	l.mu.Lock()
	with := l.stay
	l.mu.Unlock()
	try, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	defer context.AfterFunc(with.ctx, cancel)()

	answer, err := l.post(try, with.server, path, request)
	if err == nil {
		err = l.replica.Take(answer)
	}
	switch {
	case err == nil:
		l.succeeded(with)
	case !errors.Is(ctx.Err(), context.Canceled):
		l.failed(with, err)
		l.pause(ctx)
	}
	return answer, err
}

// pause is of a random length, so that the agents of a lost server do not all come at once.
func (l *Link) pause(ctx context.Context) {
	_ = sleep.For(ctx, rand.N(min(l.lease/30, longestPause)))
}

func (l *Link) post(ctx context.Context, server int, path string, request any) (*protocol.Answer, error) {
	body, err := protocol.Marshal(request)
	if err != nil {
		return nil, err
	}
	r, err := l.request(ctx, http.MethodPost, server, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", protocol.ContentType)
	response, err := l.transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		if refusal := new(client.Error); json.Unmarshal(body, refusal) == nil && refusal.Detail != "" {
			return nil, refusal
		}
		return nil, fmt.Errorf("it answered %s: %.200s", response.Status, bytes.TrimSpace(body))
	}
	answer := &protocol.Answer{}
	return answer, protocol.Unmarshal(body, answer)
}

func (l *Link) request(ctx context.Context, method string, server int, path string, body io.Reader) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, method, l.Servers[server]+protocol.Prefix+url.PathEscape(l.id)+path, body)
	if err == nil {
		r.Header.Set("Authorization", "Bearer "+l.Token)
	}
	return r, err
}

func (l *Link) succeeded(with *stay) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failures >= len(l.Servers) {
		l.logger.Info("the cluster answers again", "server", l.Servers[with.server])
	}
	l.failures, l.refusal, with.leaderlessSince = 0, nil, time.Time{}
}

// failed gives up only once every server has had its turn, as one of the addresses may be wrong.
func (l *Link) failed(with *stay, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if with != l.stay {
		return
	}
	if client.StatusOf(err) == http.StatusServiceUnavailable {
		// An election is the worst time for every agent to make new connections.
		with.leaderlessSince = cmp.Or(with.leaderlessSince, time.Now())
		if time.Since(with.leaderlessSince) < l.lease/8 {
			return
		}
	}
	with.end()
	with.endedAt = time.Now()
	l.left, l.stay = with, stayWith((with.server+1)%len(l.Servers))
	l.logger.Debug("a server has failed the agent", "server", l.Servers[with.server], "error", err)
	if status := client.StatusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusConflict {
		l.refusal = fmt.Errorf("%s refuses this agent: %w", l.Servers[with.server], err)
	}
	l.failures++
	switch {
	case l.refusal != nil && l.failures%len(l.Servers) == 0:
		l.giveUp(l.refusal)
	case l.failures == len(l.Servers):
		l.logger.Warn("no server answers; the agent keeps trying, and its tasks run until its lease ends", "last", l.Servers[with.server], "error", err)
	}
}
