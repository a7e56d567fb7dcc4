// Package node wires the parts of a server together.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/exec/secrets"
	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/leader/proposer"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/server/agents"
	"github.com/reprise/reprise/internal/server/api"
	"github.com/reprise/reprise/internal/server/digest"
	"github.com/reprise/reprise/internal/server/metrics"
	"github.com/reprise/reprise/internal/server/web"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/backup"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/store/output"
	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/raftnode"
	"github.com/reprise/reprise/scheduler"
)

// Node is a running server.
type Node struct {
	config  Config
	logger  *slog.Logger
	boot    model.Boot
	url     string
	keys    credentials
	machine *fsm.Machine
	digests digest.Recent
	history *history.History

	raft     *raftnode.Node
	runner   *runner.Runner
	proposer *proposer.Proposer
	executor *reconciler.Executor
	replicas *digest.Comparison
	backups  *backup.Periodic
	api      *api.Server
	http     *http.Server

	// wired is closed once the fields above are set; Raft calls back before that.
	wired chan struct{}
	fatal chan error
	// scheduler and agents are set while this node leads.
	scheduler atomic.Pointer[scheduler.Scheduler]
	agents    atomic.Pointer[agents.Service]
	// serving ends when a shutdown begins, and working when its tasks have been reported.
	serving, working         context.Context
	stopServing, stopWorking context.CancelFunc
	loops                    sync.WaitGroup
}

// Start opens the data folder and begins to serve. It does not wait for a leader.
func Start(config Config) (*Node, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	n := &Node{
		config: config, logger: cmp.Or(config.Logger, slog.Default()),
		machine: fsm.New(), wired: make(chan struct{}), fatal: make(chan error, 1),
	}
	left, inherited := config.inherit(n.logger)
	var err error
	if n.keys, err = config.readCredentials(n.logger); err != nil {
		return nil, err
	}
	if err := config.CreateParents(); err != nil {
		return nil, err
	}
	n.working, n.stopWorking = context.WithCancel(context.Background())
	n.serving, n.stopServing = context.WithCancel(n.working)

	n.history = history.New(history.Config{
		Node: config.ID, Dir: config.DataDir, Size: config.HistorySize, Machine: n.machine, Peers: cluster{n}, Logger: n.logger,
	})

	runs := &runLog{logger: n.logger, speaks: n.logsRunsOf, wake: make(chan struct{}, 1)}
	peerRoutes := http.NewServeMux()
	raftConfig := config.raftConfig(n.keys, n.logger)
	raftConfig.Handler, raftConfig.OnElected = n.onceWired(peerRoutes), n.lead
	// The folder's lock comes first: a second process must say so, and touch nothing.
	n.raft, err = raftnode.Open(raftConfig, replica{n.machine, &n.digests, n.history, runs, n.working})
	if err != nil {
		n.stopWorking()
		return nil, err
	}
	listener, err := n.wire(peerRoutes, left, inherited)
	if err != nil {
		n.stopWorking()
		return nil, errors.Join(err, n.raft.Close())
	}
	close(n.wired)
	n.loops.Go(func() { n.config.WatchSpace(n.working, n.logger, n.executor.ReportLowDisk) })
	n.loops.Go(func() { n.executor.Run(n.working) })
	n.loops.Go(func() { n.runner.Outputs().Run(n.working) })
	n.loops.Go(func() { watch.Serve(n.serving, n.runner.Watching(), n.watches, n.proposer) })
	n.loops.Go(func() { n.tidyRunFolders(n.working) })
	n.loops.Go(func() { n.history.Run(n.working) })
	n.loops.Go(func() { runs.run(n.working) })
	n.loops.Go(func() { n.watchForEnd(n.working) })
	n.loops.Go(func() { n.shutOutOlderBuilds(n.working) })
	n.loops.Go(func() { n.storeFirstToken(n.serving) })
	n.loops.Go(func() { n.markWhenClosed(n.working) })
	n.loops.Go(func() {
		if err := n.serveAPI(listener); !errors.Is(err, http.ErrServerClosed) {
			n.logger.Error("the API has stopped", "error", err)
		}
	})
	return n, nil
}

func (n *Node) wire(peerRoutes *http.ServeMux, left note, inherited *runner.Inheritance) (net.Listener, error) {
	c := &n.config
	boot, err := host.NewBoot(c.DataDir)
	if err != nil {
		return nil, err
	}
	n.boot = cmp.Or(left.Boot, boot)
	archive, err := c.Archive.Open(c.MinFree)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", c.HTTPAddr)
	if err != nil {
		return nil, fmt.Errorf("--http-addr: %w", err)
	}
	n.url = c.publicURL(listener.Addr(), n.keys.api != nil)
	runnerConfig := c.RunnerConfig(n.logger)
	runnerConfig.Inherited, runnerConfig.Cluster, runnerConfig.Archive = inherited, cluster{n}, archive
	n.runner, err = runner.New(runnerConfig)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	n.proposer = proposer.New(proposer.Config{
		Raft: n.raft, Machine: n.machine, Boot: n.boot, Clock: c.clock, Logger: n.logger, NewClusterFormat: c.reportedFormat(),
		Unreported: func() []command.Command { return n.executor.Unreported() },
	})
	var unseen uint64
	if end, known := n.raft.LogEndAtOpen(); known {
		unseen = end + 1
	}
	n.replicas = &digest.Comparison{Self: c.ID, Own: &n.digests, Members: n.memberIDs, Transport: n.raft.Transport(), Logger: n.logger}
	measures := metrics.New(n.machine, n.history, n.raft, n.replicas.Differs, n.now, func(view fsm.View) bool {
		self := view.Node(c.ID)
		return self != nil && self.Boot == n.boot
	})
	n.backups = n.newBackups(archive)
	measures.WatchBlobs(n.runner.Outputs().Health)
	measures.WatchBackups(n.backups.Overdue)
	profile := c.Profile(n.runner.Grants())
	profile.Format, profile.URL = c.reportedFormat(), n.url
	n.executor = reconciler.New(reconciler.Config{
		OnPunctual: func(path string, at time.Time) { measures.ObserveLateness(time.Since(n.dueAt(path, at))) },
		Inherited:  left.Attempts, MayReportLength: n.sharesBlobs,
		Node: c.ID, Boot: n.boot, Unseen: unseen, Replica: reconciler.ReplicaOf(n.machine), Log: n.reportLog(), Runner: n.runner, Logger: n.logger,
		Profile: profile,
	})
	service := requests.New(n.machine, n.proposer, n.now)
	service.Archive = n.history
	proxies, _ := c.proxyNetworks() // Check has passed them
	n.api = api.New(api.Config{
		Metrics: measures.Handler,
		Machine: n.machine, History: n.history, Requests: service, Cluster: cluster{n},
		Agents: n.agents.Load, ReceiveBlobs: n.runner.Outputs().ReceiveFromAgent,
		Submit: n.proposer.Submit, ReadSecret: secrets.Folder(runnerConfig.SecretsDir).ReadFor,
		Secret: n.keys.secret, Hosts: c.hosts(), TrustedProxies: proxies, Secure: strings.HasPrefix(n.url, "https:"),
		OpenID: n.keys.provider, Closed: c.markedClosed(), AccessLog: c.AccessLog,
		Web:     web.Handler(func() []string { return n.api.NodeURLs() }),
		Version: version.String(), Logger: n.logger,
	})
	n.http = &http.Server{
		Handler: n.api.Public(), TLSConfig: n.keys.api, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.logger.Handler(), slog.LevelDebug),
	}
	n.proposer.Mount(peerRoutes)
	n.history.Mount(peerRoutes)
	peerRoutes.Handle("/v1/", n.api.Peer())
	peerRoutes.Handle("GET "+digest.Path, &n.digests)
	peerRoutes.HandleFunc("GET "+output.Path, n.serveOutput)
	n.runner.Outputs().Mount(peerRoutes)
	peerRoutes.HandleFunc("GET "+membersPath+"{id}", n.serveMembership)
	return listener, nil
}

func (n *Node) watches() (all []model.Watch) {
	n.machine.Read(func(view fsm.View) { all = view.Watches(n.config.ID) })
	return all
}

func (n *Node) serveAPI(listener net.Listener) error {
	if n.keys.api != nil {
		return n.http.ServeTLS(listener, "", "")
	}
	return n.http.Serve(listener)
}

func (n *Node) onceWired(routes http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if n.awaitWiring(r.Context()) {
			routes.ServeHTTP(w, r)
		} else {
			http.Error(w, "this node did not start", http.StatusServiceUnavailable)
		}
	}
}

func (n *Node) awaitWiring(ctx context.Context) bool {
	select {
	case <-n.wired:
		return true
	case <-ctx.Done():
	case <-n.working.Done():
	}
	return false
}

func (c *Config) clock() time.Time { return time.Now().Add(c.ClockOffset) }

func (n *Node) now() time.Time { return n.proposer.Now() }

// URL returns the address of the node's API.
func (n *Node) URL() string { return n.url }

// Fatal delivers the error with which the node has halted. It must then be closed.
func (n *Node) Fatal() <-chan error { return n.fatal }

// awaitState returns once the replica meets a condition, or false if ctx ends before.
func (n *Node) awaitState(ctx context.Context, holds func(fsm.View) bool) bool {
	for {
		changed, met := n.machine.Changed(), false
		n.machine.Read(func(view fsm.View) { met = holds(view) })
		if met {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}
