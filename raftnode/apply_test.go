package raftnode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/server/peertls"
)

// noTimeouts leaves only the mechanisms that do not wait for a timer.
func noTimeouts(cfg *Config) { cfg.Timing.Heartbeat = time.Hour }

func TestFollowersLearnOfCommitsWithoutATimer(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	leader := c.leader()
	for i := range 20 {
		index, _, err := leader.Apply(deadline(t), fmt.Appendf(nil, "w%d", i))
		must(t, err)
		for _, m := range c.up {
			must(t, m.WaitApplied(deadline(t), index))
		}
	}
}

// startUntimed starts the founder last, as nothing would make it ask again.
func startUntimed(t *testing.T, size int) *cluster {
	c := newCluster(t, size, func(cfg *Config) { noTimeouts(cfg); cfg.Format = firstFormat + 1 })
	c.start(c.ids[1:]...)
	c.start(c.ids[0])
	eventually(t, "the cluster to form", func() bool {
		formed := true
		for _, m := range c.up {
			m.greeted.raise() // a node may have asked before the proxies knew the others' addresses
			formed = formed && len(m.Members()) == size
		}
		return formed
	})
	c.converge()
	return c
}

func TestConcurrentWritesAreReadableOnEveryNode(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	leader := c.leader()
	var writers sync.WaitGroup
	for i := range 2 * limits.ProposalsInFlight {
		writers.Go(func() {
			word, reader := fmt.Sprint("w", i), c.up[c.ids[i%3]]
			_, place, err := leader.Apply(deadline(t), []byte(word))
			err = errors.Join(err, reader.Sync(deadline(t)))
			if err != nil {
				t.Error(err)
			} else if words := reader.state.all(); slices.Index(words, word)+1 != place {
				t.Errorf("%s is not at place %v on %s", word, place, reader.ID())
			}
		})
	}
	writers.Wait()
}

func TestApplySaysWhetherAnythingWasWritten(t *testing.T) {
	t.Parallel()
	c := startUntimed(t, 3)
	leader := c.leader()
	if _, _, err := c.up[c.except(leader.ID())[0]].Apply(deadline(t), []byte("x")); !errors.Is(err, ErrNotLeader) {
		t.Errorf("on a follower: %v", err)
	}
	_, _, err := leader.Apply(deadline(t), nil)
	wantError(t, err, "must have 1 to")

	c.isolate(leader.ID(), swallowing)
	outcomes := make(chan error)
	for range limits.ProposalsInFlight {
		go func() {
			_, _, err := leader.Apply(t.Context(), []byte("x"))
			outcomes <- err
		}()
	}
	eventually(t, "the proposals to be logged", func() bool {
		return leader.Stats().LastIndex == leader.Applied()+limits.ProposalsInFlight
	})
	if _, _, err := leader.Apply(within(t, 20*time.Millisecond), []byte("x")); !errors.Is(err, ErrBusy) {
		t.Errorf("past the limit: %v", err)
	}
	if err := leader.Sync(within(t, 50*time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a read with no quorum: %v", err)
	}
	c.stop(leader.ID())
	for range limits.ProposalsInFlight {
		if err := <-outcomes; !errors.Is(err, ErrUnknownOutcome) {
			t.Errorf("in flight at Close: %v", err)
		}
	}
}

func TestEntryNotUnderstoodHaltsTheNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	old := c.up[c.except(c.leader().ID())[0]]
	old.state.mu.Lock()
	old.state.unknown = "w1"
	old.state.mu.Unlock()
	c.write(4)
	wantError(t, fatalError(t, old), "is not understood: unknown command")
	if got := slices.Compact(old.state.all()); !slices.Equal(got, []string{"w0"}) {
		t.Errorf("the halted node holds %v", got)
	}
	c.stop(old.ID())
	c.start(old.ID()) // upgraded
	c.converge()
}

func TestAppendsAreBoundedInSizeAndInWhatTheyCommit(t *testing.T) {
	big := make([]byte, limits.AppendBytes+1)
	req := raft.AppendEntriesRequest{PrevLogEntry: 4, PrevLogTerm: 1, LeaderCommitIndex: 9, Entries: []*raft.Log{
		{Index: 5, Term: 2, Data: big}, {Index: 6, Term: 2, Data: big},
	}}
	if end := boundAppend(&req); end != (Position{Index: 5, Term: 2}) || len(req.Entries) != 1 || req.LeaderCommitIndex != 5 {
		t.Errorf("sent %d entries up to %v with commit index %d", len(req.Entries), end, req.LeaderCommitIndex)
	}
}

func TestRequestsReachANodeByIDOverTLS(t *testing.T) {
	t.Parallel()
	secret := peertls.NewSecret()
	c := startCluster(t, 3, func(cfg *Config) {
		var err error
		cfg.TLS, err = peertls.FromSecret(secret)
		must(t, err)
		id := cfg.ID
		cfg.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, id, r.URL.Path, " ", r.RemoteAddr) })
	})
	get := func(url string) (string, error) {
		resp, err := (&http.Client{Transport: c.up["n1"].Transport()}).Get(url)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		return string(body), err
	}
	for _, id := range c.ids {
		first, err := get("http://" + id + "/hello")
		must(t, err)
		second, err := get("http://" + id + "/hello")
		if err != nil || !strings.HasPrefix(first, id+"/hello") || first != second {
			t.Errorf("got %q, then %q, %v: want the same answer from %s on one connection", first, second, err, id)
		}
	}
	if _, err := get("http://n9/"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("an unknown node: %v", err)
	}

	secret = peertls.NewSecret()
	c.stop("n3")
	c.start("n3")
	_, err := c.up["n3"].ask(deadline(t), "n1", "")
	wantError(t, err, "different cluster secret")
}

func TestStrayClientsDoNotDisturbThePort(t *testing.T) {
	t.Parallel()
	m := open(t, Config{ID: "solo", Dir: t.TempDir()})
	for _, sent := range []string{"", "GET / HTTP/1.1\r\n\r\n", "RPRS\xff\xff\xff\xff", "RPRS\x00\x00\x00\x02[]"} {
		conn, err := net.Dial("tcp", m.Address())
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, sent)
		if err == nil && sent != "" {
			if answer, _ := io.ReadAll(conn); len(answer) > 0 {
				t.Errorf("%q was answered with %q", sent, answer)
			}
		}
	}
	_, err := m.ask(deadline(t), "solo", "")
	must(t, err)
}

func TestRepeatedErrorsAreLoggedOnce(t *testing.T) {
	var out bytes.Buffer
	logger := newThrottledLog(slog.New(slog.NewTextHandler(&out, nil))).forRaft()
	for range 100 {
		logger.Error("failed to heartbeat to", "peer", "n2")
		logger.With("id", "7").Error("failed to open snapshot")
	}
	if got := out.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "failed to open snapshot") {
		t.Errorf("logged %q", got)
	}
}
