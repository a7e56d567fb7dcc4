package history

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/codec"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/sim"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// group is some nodes that follow the log of a scenario, each with a real file and port.
type group struct {
	*sim.Scenario
	t      testing.TB
	voters []string
	urls   sync.Map
	// refuse, if it is set, picks the questions that do not arrive.
	refuse func(*question) bool
}

func newGroup(t testing.TB, voters ...string) *group {
	return &group{Scenario: sim.Unchecked(t), t: t, voters: voters}
}

func (g *group) Voters() []string             { return g.voters }
func (g *group) Transport() http.RoundTripper { return g }

func (g *group) RoundTrip(r *http.Request) (*http.Response, error) {
	host, up := g.urls.Load(r.URL.Host)
	if !up {
		return nil, errors.New("it is down")
	}
	var q question
	if body, _ := r.GetBody(); g.refuse != nil && codec.NewDecoder(body).Decode(&q) == nil && g.refuse(&q) {
		return nil, errors.New("it did not arrive")
	}
	r = r.Clone(r.Context())
	r.URL.Host = host.(string)
	return http.DefaultTransport.RoundTrip(r)
}

type node struct {
	*History
	group   *group
	applied int
	stop    func()
}

// start returns a node with an empty state, and whatever archive dir holds.
func (g *group) start(id, dir string, size int64) *node {
	h := New(Config{Node: id, Dir: dir, Size: size, Machine: fsm.New(), Peers: g, Logger: slog.New(slog.DiscardHandler)})
	routes := http.NewServeMux()
	h.Mount(routes)
	server := httptest.NewServer(routes)
	g.urls.Store(id, server.Listener.Addr().String())
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { h.Run(ctx) })
	n := &node{History: h, group: g, stop: sync.OnceFunc(func() {
		g.urls.Delete(id)
		cancel()
		running.Wait()
		server.Close()
	})}
	g.t.Cleanup(n.stop)
	return n
}

func (g *group) follower(id string) *node { return g.start(id, g.t.TempDir(), 0).catchUp() }

func (n *node) applyThrough(index int) *node {
	for ; n.applied < index; n.applied++ {
		_, err := n.config.Machine.Apply(uint64(n.applied)+1, n.group.Log()[n.applied])
		must(n.group.t, err)
		n.config.Machine.Read(n.Follow)
	}
	return n
}

func (n *node) catchUp() *node { return n.applyThrough(len(n.group.Log())) }

// snapshot is what a node may restart from.
type snapshot struct {
	state []byte
	index int
}

func (n *node) snapshot() snapshot {
	var state bytes.Buffer
	_, err := n.Snapshot(n.group.t.Context()).WriteTo(&state)
	must(n.group.t, err)
	return snapshot{state.Bytes(), n.applied}
}

func (n *node) restore(s snapshot) *node {
	must(n.group.t, n.config.Machine.Restore(bytes.NewReader(s.state)))
	n.config.Machine.Read(n.Follow)
	n.applied = s.index
	return n
}

// find returns the ids of all that match, read in small pages.
func (n *node) find(f Filter) (ids []model.RunID, _ error) {
	for before := model.RunID(0); ; {
		runs, next, err := n.Find(n.group.t.Context(), f, before, 7, Outline)
		for _, r := range runs {
			ids = append(ids, r.ID)
		}
		before = next
		if err != nil || next == 0 {
			return ids, err
		}
	}
}

// holds waits until the node's own archive is whole, with so many runs by its pages and by its tallies.
func (n *node) holds(runs int) {
	n.group.t.Helper()
	n.until(func() bool {
		a, err := n.askNode(n.group.t.Context(), n.config.Node, &question{
			Through: n.lastBatch(), Counts: true, Queries: []query{{Limit: runs + 1, Detail: Whole}},
		})
		if err != nil {
			return false
		}
		found, counted := len(a.Pages[0].Records), 0
		for _, sum := range a.Counts {
			counted += sum.total()
		}
		return found == runs && counted == runs
	}, "the archive does not come to hold exactly "+strconv.Itoa(runs)+" runs")
}

func (n *node) until(condition func() bool, failure string) {
	n.group.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ids, err := n.find(Filter{})
			n.group.t.Fatalf("%s: %s; it has %v, %v and says %+v", n.config.Node, failure, ids, err, n.Status())
		}
		n.wakeWriter()
	}
}

// runMany archives so many runs of a workflow, ten to a batch.
func (g *group) runMany(name string, runs int) {
	for i := range runs {
		if g.Start(name); i%10 == 9 {
			g.Archive()
		}
	}
	g.Archive()
}
