package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// How long a peer may move no data. A reader or a stream has other nodes to turn to;
// bulk work waits for a disk.
const (
	shortSilence = 3 * time.Second
	longSilence  = time.Minute
	silencePoll  = time.Second
)

// Cluster is what a Store needs of its node.
type Cluster interface {
	// Group is asked several times a second.
	Group() Group
	// Transport reaches the routes of the node whose id is the host of an http URL.
	Transport() http.RoundTripper
	// Needs says how much each kept file is still needed, as of no earlier than the call.
	Needs(ctx context.Context, files []KeptFile) ([]Need, error)
}

// Group is a node's place among those that hold copies.
type Group struct {
	// ID is the cluster's, and Self the node's.
	ID, Self string
	// Shares is false while a node may be of a build that knows no copies. Nothing is then sealed or sent.
	Shares bool
	// Peers is the other nodes that hold copies, in the order in which this one turns to them.
	Peers []Peer
}

// Peer is a node that holds copies.
type Peer struct {
	ID string
	// Boot changes when the node starts again, perhaps with an empty folder.
	Boot uint64
	Up   bool
}

func (s *Store) wholeGroup() Group {
	if s.cluster == nil {
		return Group{}
	}
	return s.cluster.Group()
}

// group has only the peers that are known to take copies.
func (s *Store) group() Group {
	group := s.wholeGroup()
	if !group.Shares {
		group.Peers = nil
	}
	return group
}

func (g Group) up() (ids []string) {
	for _, peer := range g.Peers {
		if peer.Up {
			ids = append(ids, peer.ID)
		}
	}
	return ids
}

// seals reports whether a blob's sum would serve any purpose.
func (s *Store) seals(g Group) bool { return len(g.Peers) > 0 || g.Shares && s.archive != nil }

// Run makes and repairs copies until ctx ends. The store must have a Cluster.
func (s *Store) Run(ctx context.Context) {
	if s.forwards {
		s.stream(ctx)
		return
	}
	var loops sync.WaitGroup
	loops.Go(func() { s.stream(ctx) })
	loops.Go(func() { s.keepRepairing(ctx) })
	loops.Go(func() { s.checkDaily(ctx) })
	if s.archive != nil {
		loops.Go(func() { s.keepArchiving(ctx) })
	}
	loops.Wait()
}

// call makes a request of a peer. As a frozen node keeps its connections open, it gives up when no data has moved
// for the given time, of which zero is for ever, or sooner if the cluster counts the peer as down.
// A 404 is fs.ErrNotExist, and a 410 ErrDamaged.
func (s *Store) call(ctx context.Context, silence time.Duration, method, node, path string, body io.Reader) (*http.Response, error) {
	ctx, watch := watchSilence(ctx, silence, func() bool {
		return slices.ContainsFunc(s.group().Peers, func(peer Peer) bool { return peer.ID == node && !peer.Up })
	})
	if body != nil {
		body = watched{body, watch}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+node+path, body)
	if err != nil {
		watch.end()
		return nil, err
	}
	watch.start()
	response, err := s.cluster.Transport().RoundTrip(request)
	if err != nil {
		watch.end()
		return nil, fmt.Errorf("node %s: %w", node, err)
	}
	response.Body = answer{response.Body, watch}
	if response.StatusCode == http.StatusOK {
		watch.hold()
		return response, nil
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusNotFound:
		return nil, fs.ErrNotExist
	case http.StatusGone:
		return nil, ErrDamaged
	}
	cause, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // the status says enough without it
	return nil, fmt.Errorf("node %s answered %s: %s", node, response.Status, strings.TrimSpace(string(cause)))
}

var errSilent = errors.New("it has stopped answering")

// silenceWatch cancels a context that has waited too long at one stretch.
type silenceWatch struct {
	limit  time.Duration
	isDown func() bool
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	timer *time.Timer
	since time.Time // zero while nothing waits
}

func watchSilence(ctx context.Context, limit time.Duration, isDown func() bool) (context.Context, *silenceWatch) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &silenceWatch{limit: limit, isDown: isDown, cancel: cancel}
	w.timer = time.AfterFunc(time.Hour, w.check)
	w.hold()
	return ctx, w
}

func (w *silenceWatch) check() {
	down := w.isDown()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.since.IsZero():
	case down || w.limit > 0 && time.Since(w.since) >= w.limit:
		w.cancel(errSilent)
	default:
		w.timer.Reset(silencePoll)
	}
}

func (w *silenceWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.since = time.Now()
	w.timer.Reset(silencePoll)
}

func (w *silenceWatch) hold() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.since = time.Time{}
	w.timer.Stop()
}

func (w *silenceWatch) end() {
	w.hold()
	w.cancel(nil)
}

// watched is the body of a request. Each read shows that the peer has taken the last.
type watched struct {
	io.Reader
	watch *silenceWatch
}

func (b watched) Read(p []byte) (int, error) {
	b.watch.hold() // this node's own disk is not the peer's fault
	defer b.watch.start()
	return b.Reader.Read(p)
}

// answer is the body of a response. Only the time spent waiting for it counts.
type answer struct {
	io.ReadCloser
	watch *silenceWatch
}

func (b answer) Read(p []byte) (int, error) {
	b.watch.start()
	defer b.watch.hold()
	return b.ReadCloser.Read(p)
}

func (b answer) Close() error {
	defer b.watch.end()
	return b.ReadCloser.Close()
}
