package raftnode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const patience = 60 * time.Second

// journal is a state machine that keeps the first word of every entry.
type journal struct {
	mu       sync.Mutex
	words    []string
	restores int
	unknown  string // an entry that it does not understand
}

func (j *journal) Apply(_ uint64, entry []byte) (any, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if string(entry) == j.unknown {
		return nil, errors.New("unknown command")
	}
	word, _, _ := strings.Cut(string(entry), " ")
	j.words = append(j.words, strings.Clone(word))
	return len(j.words), nil
}

func (j *journal) Snapshot() io.WriterTo {
	data, _ := json.Marshal(j.all())
	return strings.NewReader(string(data))
}

func (j *journal) Restore(r io.Reader) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.words = nil
	j.restores++
	return json.NewDecoder(r).Decode(&j.words)
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.words)
}

// proxy is one direction between two nodes. Its address outlasts their restarts, so no test has to reserve a port.
type proxy struct {
	listener net.Listener
	mu       sync.Mutex
	target   string
	mode     proxyMode
	conns    []net.Conn
	budget   int          // if set, the bytes after which it starts swallowing
	delay    atomic.Int64 // of each read, in nanoseconds
}

type proxyMode int

const (
	passing    proxyMode = iota
	refusing             // hangs up, as if the target had died
	swallowing           // stays silent, as if it had frozen
)

func newProxy(t testing.TB) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{listener: listener}
	t.Cleanup(func() { _ = listener.Close(); p.set(refusing) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(conn)
		}
	}()
	return p
}

func (p *proxy) serve(in net.Conn) {
	p.mu.Lock()
	target, mode := p.target, p.mode
	p.conns = append(p.conns, in)
	p.mu.Unlock()
	if mode == swallowing {
		return
	}
	if mode == refusing || target == "" {
		_ = in.Close()
		return
	}
	out, err := net.Dial("tcp", target)
	if err != nil {
		_ = in.Close()
		return
	}
	go p.pump(in, out)
	p.pump(out, in)
}

func (p *proxy) pump(to, from net.Conn) {
	for buf := make([]byte, 32<<10); ; {
		n, err := from.Read(buf)
		time.Sleep(time.Duration(p.delay.Load()))
		p.mu.Lock()
		if p.budget > 0 {
			p.budget -= n
			if p.budget <= 0 {
				p.mode = swallowing
			}
		}
		silent := p.mode == swallowing
		if silent {
			p.conns = append(p.conns, to, from)
		}
		p.mu.Unlock()
		if silent {
			return
		}
		if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
			_, _ = to.Close(), from.Close()
			return
		}
	}
}

func (p *proxy) set(mode proxyMode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if mode == refusing || (mode == passing && p.mode == swallowing) {
		for _, conn := range p.conns {
			_ = conn.Close()
		}
		p.conns = nil
	}
	p.mode = mode
}

func (p *proxy) swallowAfter(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget = bytes
}

func (p *proxy) swallows() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.mode == swallowing
}

func (p *proxy) address() string { return p.listener.Addr().String() }

func (p *proxy) point(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

type member struct {
	*Node
	state *journal
}

// cluster runs nodes that each dial the others through proxies of their own.
type cluster struct {
	t       testing.TB
	dir     string
	ids     []string
	tune    func(*Config)
	proxies map[[2]string]*proxy
	up      map[string]member
	written []string
	padding int // bytes added to each word that is written
}

func newCluster(t testing.TB, size int, tune func(*Config)) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), tune: tune, up: map[string]member{}}
	for i := range size {
		c.ids = append(c.ids, fmt.Sprintf("n%d", i+1))
	}
	c.rewire()
	return c
}

func startCluster(t testing.TB, size int, tune func(*Config)) *cluster {
	c := newCluster(t, size, tune)
	c.start(c.ids...)
	c.converge()
	return c
}

// rewire gives every node new addresses.
func (c *cluster) rewire() {
	c.proxies = map[[2]string]*proxy{}
	for _, from := range c.ids {
		for _, to := range c.ids {
			c.proxies[[2]string{from, to}] = newProxy(c.t)
		}
	}
}

func (c *cluster) config(id string) Config {
	cfg := Config{ID: id, Dir: filepath.Join(c.dir, id), Bind: "127.0.0.1:0", Peers: map[string]string{}}
	for pair, p := range c.proxies {
		if pair[0] == id {
			cfg.Peers[pair[1]] = p.address()
		}
	}
	if c.tune != nil {
		c.tune(&cfg)
	}
	return cfg
}

func (c *cluster) start(ids ...string) {
	for _, id := range ids {
		c.up[id] = open(c.t, c.config(id))
		c.pointAt(id, c.up[id].port.listener.Addr().String())
	}
}

func (c *cluster) pointAt(id, address string) {
	for _, from := range c.ids {
		c.proxies[[2]string{from, id}].point(address)
	}
}

func (c *cluster) stop(ids ...string) {
	for _, id := range ids {
		c.pointAt(id, "")
		must(c.t, c.up[id].Close())
		delete(c.up, id)
	}
}

func (c *cluster) isolate(id string, mode proxyMode) {
	for pair, p := range c.proxies {
		if pair[0] == id || pair[1] == id {
			p.set(mode)
		}
	}
}

func (c *cluster) except(ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(c.ids), func(id string) bool { return slices.Contains(ids, id) })
}

// leader waits for one of the given nodes, or any, to commit a barrier.
func (c *cluster) leader(among ...string) (found member) {
	c.t.Helper()
	eventually(c.t, "a leader", func() bool {
		for id, m := range c.up {
			if len(among) == 0 || slices.Contains(among, id) {
				ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
				_, _, err := m.propose(ctx, nil)
				cancel()
				found = m
				if err == nil {
					return true
				}
			}
		}
		return false
	})
	return found
}

// write commits new words, through any election that a loaded machine causes.
func (c *cluster) write(count int, among ...string) {
	c.t.Helper()
	leader := c.leader(among...)
	for range count {
		word := fmt.Sprintf("w%d", len(c.written))
		for {
			if _, _, err := leader.Apply(deadline(c.t), []byte(word+strings.Repeat(" ", c.padding))); err == nil {
				break
			}
			leader = c.leader(among...)
		}
		c.written = append(c.written, word)
	}
}

// converge checks that every running node votes and holds exactly what was acknowledged.
func (c *cluster) converge() {
	c.t.Helper()
	for id, m := range c.up {
		must(c.t, m.Sync(deadline(c.t)))
		if got := slices.Compact(m.state.all()); !slices.Equal(got, c.written) {
			c.t.Fatalf("node %s holds %v, want %v", id, got, c.written)
		}
		eventually(c.t, id+" to vote", func() bool { return !m.Stats().CatchingUp })
	}
}

func open(t testing.TB, cfg Config) member {
	t.Helper()
	if _, isTest := t.(*testing.T); isTest && cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(t.Output(), nil)).With("node", cfg.ID)
	}
	state := &journal{}
	n, err := Open(cfg, state)
	must(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return member{n, state}
}

func deadline(t testing.TB) context.Context { return within(t, patience) }

func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func fatalError(t testing.TB, m member) error {
	t.Helper()
	select {
	case err := <-m.Fatal():
		return err
	case <-time.After(patience):
		t.Fatalf("node %s did not halt", m.ID())
		return nil
	}
}

func smallLog(cfg *Config) { cfg.SnapshotThreshold, cfg.TrailingLogs = 20, 5 }
