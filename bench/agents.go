package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/agent"
	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// fleet is many agents in this process. Each has the real link and lease, and no runner, which would be a process of its own.
type fleet struct {
	mu sync.Mutex
	// until is when each agent's lease ends, and least the least time that any had left at a renewal.
	until []time.Time
	least time.Duration
}

func (f *fleet) extend(i int, until time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.until[i].IsZero() {
		f.least = min(f.least, time.Until(f.until[i]))
	}
	f.until[i] = until
}

// takeLeast returns the least time that any lease has had left since the last call. It is negative if one was lost.
func (f *fleet) takeLeast() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	least := min(f.least, time.Until(slices.MinFunc(f.until, time.Time.Compare)))
	f.least = time.Hour
	return least
}

func (b *bench) manyAgents(ctx context.Context) error {
	config, err := securedConfig(b.witness.dir)
	if err != nil {
		return err
	}
	config.Client.AnswerTimeout = time.Second // or the wait for a frozen leader would count as the agents' time
	return b.withConfig(ctx, config, func(s *repriseSystem) error {
		token, err := s.Client().CreateToken(ctx, client.TokenRequest{Name: "fleet", Role: client.Agent})
		if err != nil {
			return err
		}
		if err := b.reportLeaderCPU(ctx, s, "no agents"); err != nil {
			return err
		}
		var loops sync.WaitGroup
		defer loops.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		f := &fleet{until: make([]time.Time, b.agents)}
		for i := range b.agents {
			settings := host.Defaults(fmt.Sprint("a", i), "")
			boot, logger := model.NewBoot(1, 1), slog.New(slog.DiscardHandler)
			link := agent.NewLink(agent.Connection{Servers: s.URLs(), Token: token.Text, TLS: config.Client.TLS}, settings.ID, boot, settings.Lease, logger)
			holder := &reconciler.Config{Node: settings.ID, Boot: boot, Profile: settings.Profile(nil), Replica: link.Replica(), Log: link, Logger: logger}
			loops.Go(func() { link.Run(ctx) })
			loops.Go(func() { reconciler.HoldLease(ctx, holder, func(until time.Time) { f.extend(i, until) }) })
		}
		if !await(ctx, 2*time.Minute, func() bool { return b.agentsAreBack(ctx, s, time.Time{}) }) {
			return errors.New("not every agent got a lease")
		}
		if err := b.reportLeaderCPU(ctx, s, fmt.Sprint(b.agents, " agents")); err != nil {
			return err
		}
		kill := func(n *localcluster.Node) error { n.Kill(); return nil }
		return errors.Join(b.failOverAgents(ctx, s, f, "killed", kill), b.failOverAgents(ctx, s, f, "frozen", (*localcluster.Node).Freeze))
	})
}

func securedConfig(dir string) (config localcluster.Config, err error) {
	text, file := peertls.NewSecret(), filepath.Join(dir, "cluster.secret")
	secret, err := peertls.ParseSecret(text)
	if err != nil {
		return config, err
	}
	authority, err := secret.APIAuthority()
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(authority)
	config.Flags = []string{"--cluster-secret-file", file}
	config.Client = client.Config{TLS: trust, Token: secret.SignToken(time.Now().Add(24 * time.Hour))}
	return config, errors.Join(err, os.WriteFile(file, []byte(text), 0o600))
}

// agentsAreBack reports whether every agent can be given work, and has renewed its lease since the given time.
func (b *bench) agentsAreBack(ctx context.Context, s *repriseSystem, since time.Time) bool {
	_ = sleep.For(ctx, 250*time.Millisecond) // the answer is long, and its cost must not count for much
	cluster, err := s.Client().Cluster(ctx)
	return err == nil && b.agents == len(slices.DeleteFunc(cluster.Nodes, func(n client.Node) bool {
		return n.Token == "" || !n.Reachable || n.RenewedAt.Before(since)
	}))
}

func (b *bench) reportLeaderCPU(ctx context.Context, s *repriseSystem, with string) error {
	leader, err := s.Leader(ctx)
	if err != nil {
		return err
	}
	process, err := procfs.NewProc(leader.PID())
	if err != nil {
		return err
	}
	before, err := process.Stat()
	if err := errors.Join(err, sleep.For(ctx, b.hold)); err != nil {
		return err
	}
	after, err := process.Stat()
	b.report(reprise, "idle leader with "+with, "%.1f%% of a core; %d MiB", 100*(after.CPUTime()-before.CPUTime())/b.hold.Seconds(), after.ResidentMemory()>>20)
	return err
}

func (b *bench) failOverAgents(ctx context.Context, s *repriseSystem, f *fleet, how string, strike func(*localcluster.Node) error) error {
	f.takeLeast()
	var took []time.Duration
	for range b.faults {
		leader, err := s.Leader(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := strike(leader); err != nil {
			return err
		}
		if !await(ctx, 2*time.Minute, func() bool { return b.agentsAreBack(ctx, s, began) }) {
			return errors.New("not every agent came back")
		}
		took = append(took, time.Since(began))
		leader.Kill()
		if err := errors.Join(leader.Start(), leader.WaitReady(ctx)); err != nil {
			return err
		}
	}
	least := f.takeLeast()
	b.report(reprise, "leader "+how+": until every agent can be given work (median, worst); least lease left", "%s, %s; %s",
		middle(took), slices.Max(took).Round(time.Millisecond), least.Round(100*time.Millisecond))
	if least <= 0 {
		return errors.New("an agent lost its lease")
	}
	return nil
}
