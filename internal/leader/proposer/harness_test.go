package proposer

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/raftnode"
)

const year = 365 * 24 * time.Hour

// member is an Proposer on a real Raft node. The test opens its terms, with serveTerm.
type member struct {
	*Proposer
	t *testing.T
	// offset is how far its clock is wrong.
	offset atomic.Int64
	// greeted, if set, is called when it answers a greeting, and gives its unreported results.
	greeted atomic.Pointer[func() []command.Command]
}

type replica struct{ *fsm.Machine }

func (r replica) Apply(index uint64, entry []byte) (any, error) { return r.Machine.Apply(index, entry) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// form starts a cluster, and returns its members with Raft's leader first.
func form(t *testing.T, size int) (members []*member) {
	peers := map[string]string{}
	for i := range size {
		port, err := localcluster.ReservePort(0)
		must(t, err)
		t.Cleanup(port.Release)
		peers[fmt.Sprint("n", i+1)] = port.Address()
	}
	for id := range peers {
		m, routes, machine := &member{t: t}, http.NewServeMux(), fsm.New()
		raft, err := raftnode.Open(raftnode.Config{ID: id, Dir: t.TempDir(), Peers: peers, Handler: routes}, replica{machine})
		must(t, err)
		t.Cleanup(func() { must(t, raft.Close()) })
		m.Proposer = New(Config{
			Raft: raft, Machine: machine, Boot: model.NewBoot(1, uint32(len(members)+1)), NewClusterFormat: command.Format,
			Clock:  func() time.Time { return time.Now().Add(time.Duration(m.offset.Load())) },
			Logger: slog.New(slog.DiscardHandler), Unreported: m.unreported,
		})
		m.Mount(routes)
		members = append(members, m)
	}
	for _, m := range members {
		await(t, "every node has caught up", func() bool { return m.Sync(t.Context()) == nil && !m.Raft.Stats().CatchingUp })
	}
	for i, m := range members {
		if m.leads() {
			members[0], members[i] = m, members[0]
		}
	}
	return members
}

func (m *member) unreported() []command.Command {
	if greeted := m.greeted.Load(); greeted != nil {
		return (*greeted)()
	}
	return nil
}

func (m *member) whenGreeted(do func() []command.Command) { m.greeted.Store(&do) }

func (m *member) leads() bool {
	leader, _ := m.Raft.Leader()
	return leader == m.Raft.ID()
}

func (m *member) setClock(offset time.Duration) { m.offset.Store(int64(offset)) }

// serveTerm serves a term until the test ends. The channel is closed once the term is open.
func (m *member) serveTerm() <-chan struct{} {
	open, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		awaitTerm := func() (raftnode.Term, error) { return raftnode.Term{}, m.Raft.Sync(m.t.Context()) }
		m.ServeTerm(m.t.Context(), awaitTerm, func(raftnode.Term) { close(open) })
	}()
	m.t.Cleanup(func() { <-ended })
	return open
}

// marker is a command whose effect safeMode shows.
var marker = command.Command{SafeMode: &command.SafeMode{On: true}}

func (m *member) safeMode() (on bool) {
	m.Machine.Read(func(view fsm.View) { on = view.SafeMode() })
	return on
}

func (m *member) lastEntryAt() (at time.Time) {
	m.Machine.Read(func(view fsm.View) { at = view.LastEntryAt() })
	return at
}

func (m *member) propose(commands ...command.Command) ([]command.Outcome, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), 20*time.Second)
	defer cancel()
	return m.Propose(ctx, commands...)
}

func renewal(node string) command.Command {
	return command.Command{Renew: &command.Renew{Node: node, Boot: model.NewBoot(1, 1)}}
}
