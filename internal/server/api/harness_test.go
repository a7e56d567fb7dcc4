package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/api"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/store/output"
)

// group is three servers on real sockets, each with a real replica, over a log that the test
// controls. It lets a leader be lost at an exact step. Nothing fires or executes in it.
type group struct {
	members map[string]*member

	mu      sync.Mutex
	leader  string
	changed chan struct{}
	index   uint64
	// afterCommit, if set, runs once after the next commit. Its error goes to the proposer.
	afterCommit func(ctx context.Context) error
}

type member struct {
	*group
	id      string
	machine *fsm.Machine
	server  *api.Server
	peer    *httptest.Server
	// lagging keeps entries in unapplied until the member syncs or proposes, as a node that has just started does.
	lagging   bool
	unapplied [][]byte
	endpoint
}

func newGroup(t *testing.T, options ...func(*api.Config)) (g *group, follower *member) {
	t.Parallel()
	return startGroup(t, options...)
}

func startGroup(t *testing.T, options ...func(*api.Config)) (g *group, follower *member) {
	g = &group{members: map[string]*member{}, leader: "n1", changed: make(chan struct{})}
	for _, id := range []string{"n1", "n2", "n3"} {
		m := &member{group: g, id: id, machine: fsm.New()}
		config := api.Config{
			History: history.New(history.Config{Machine: m.machine}),
			Machine: m.machine, Requests: requests.New(m.machine, m, time.Now), Cluster: m, Hosts: []string{"reprise.test"},
			Web: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "monitor") }),
		}
		config.Submit = func(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
			leader, _ := g.Leader()
			outcomes, err := g.members[leader].Propose(ctx, commands...)
			return 0, outcomes, err
		}
		for _, option := range options {
			option(&config)
		}
		m.server = api.New(config)
		public := httptest.NewServer(m.server.Public())
		m.peer, m.endpoint = httptest.NewServer(m.server.Peer()), newEndpoint(t, public.URL)
		t.Cleanup(func() { m.server.Close(); public.Close(); m.peer.Close() })
		g.members[id] = m
	}
	return g, g.members["n2"]
}

func (g *group) elect(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.changed)
	g.leader, g.changed = id, make(chan struct{})
}

func (g *group) onNextCommit(do func(ctx context.Context) error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.afterCommit = do
}

func (g *group) Leader() (string, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.leader, g.changed
}

func (g *group) Ready() error {
	if leader, _ := g.Leader(); leader == "" {
		return errors.New("no leader")
	}
	return nil
}

func (g *group) Transport() http.RoundTripper { return g }

func (g *group) RoundTrip(r *http.Request) (*http.Response, error) {
	peer := g.members[r.URL.Host].peer
	r = r.Clone(r.Context())
	r.URL.Host = peer.Listener.Addr().String()
	return peer.Client().Transport.RoundTrip(r)
}

func (g *group) Transfer(_ context.Context, to string) error {
	g.elect(to)
	return nil
}

func (g *group) CopyOutput(context.Context, io.Writer, string, model.FencingToken, int64, bool) error {
	return errors.New("the node is down")
}

func (g *group) FindOutput(context.Context, model.Attempt) (output.Place, error) {
	return output.Place{}, nil
}

func (g *group) ReadFile(context.Context, model.File, func(io.Reader) error) error {
	return output.ErrGone
}

func (m *member) ID() string { return m.id }

func (m *member) Sync(context.Context) error {
	if err := m.Ready(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.applyBacklog()
	return nil
}

func (m *member) lag() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lagging = true
}

func (m *member) applyBacklog() {
	for i, entry := range m.unapplied {
		must(m.machine.Apply(m.index-uint64(len(m.unapplied)-1-i), entry))
	}
	m.lagging, m.unapplied = false, nil
}

func (m *member) Members() []api.Member {
	leader, _ := m.Leader()
	leads := leader == m.id
	return []api.Member{{ID: "n1", Voter: true, Contact: leads}, {ID: "n2", Voter: true, Contact: leads}, {ID: "n3", Voter: true, Contact: leads, Lag: 3}}
}

func (m *member) Propose(ctx context.Context, commands ...command.Command) (outcomes []command.Outcome, err error) {
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		encoded[i] = must(commands[i].Encode())
	}
	entry := must(command.Join(command.Format, model.TimeOf(time.Now()), encoded))
	m.mu.Lock()
	if m.leader != m.id {
		m.mu.Unlock()
		return nil, requests.ErrNotLeader
	}
	m.applyBacklog()
	m.index++
	for _, replica := range m.members {
		if replica.lagging {
			replica.unapplied = append(replica.unapplied, entry)
		} else {
			outcomes = must(replica.machine.Apply(m.index, entry))
		}
	}
	after := m.afterCommit
	m.afterCommit = nil
	m.mu.Unlock()
	if after != nil {
		err = after(ctx)
	}
	return outcomes, err
}

// must is for steps that only a broken test can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// endpoint reaches one server both through the client and as curl would.
type endpoint struct {
	t   *testing.T
	url string
	api *client.Client
}

func newEndpoint(t *testing.T, url string) endpoint {
	c := must(client.New(client.Config{Servers: []string{url}, User: "tester", FailoverWait: time.Minute}))
	t.Cleanup(c.Close)
	return endpoint{t: t, url: url, api: c}
}

type response struct {
	status int
	header http.Header
	body   string
}

// curl sends "METHOD /path". The headers alternate names and values.
func (e endpoint) curl(route, body string, headers ...string) response {
	e.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req := must(http.NewRequestWithContext(e.t.Context(), method, e.url+path, strings.NewReader(body)))
	if body != "" {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		e.t.Fatalf("%s: %v", route, err)
	}
	defer resp.Body.Close()
	return response{status: resp.StatusCode, header: resp.Header, body: string(must(io.ReadAll(resp.Body)))}
}

func (r response) expect(t *testing.T, status int, parts ...string) response {
	t.Helper()
	if r.status != status {
		t.Errorf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	if contentType := r.header.Get("Content-Type"); status >= 400 && (contentType != "application/problem+json" || !json.Valid([]byte(r.body))) {
		t.Errorf("an error came as %s: %.500s", contentType, r.body)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			t.Errorf("%s is not in %.1000s", part, r.body)
		}
	}
	return r
}

func (e endpoint) apply(yaml string) *client.ApplyReport {
	e.t.Helper()
	report, err := e.api.Apply(e.t.Context(), []client.File{{Name: "test.yaml", Data: []byte(yaml)}}, nil)
	if err != nil {
		e.t.Fatal(err)
	}
	return report
}

func (e endpoint) runIDs(options *client.RunsOptions) string {
	e.t.Helper()
	var ids []string
	for run, err := range e.api.Runs(e.t.Context(), options) {
		if err != nil {
			e.t.Fatal(err)
		}
		ids = append(ids, string(run.ID))
	}
	return strings.Join(ids, " ")
}

const job = "{name: job, params: {n: 1}, schedule: {overlap: allow}, tasks: [{name: a, command: echo}]}"
