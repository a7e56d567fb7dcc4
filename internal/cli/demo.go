package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

const (
	demoStartWait = time.Minute
	demoStopWait  = 10 * time.Second
)

// The examples that the demo starts, so that there is something to look at.
const (
	demoLoad     = "sales/nightly-load"
	demoSuspends = "finance/month-end"
	demoAsks     = "sales/price-change"
	demoRetries  = "flaky"
	demoHello    = "hello"
)

var demoNightLoads = []string{"night/orders", "night/stock", "night/prices"}

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a three-node cluster with example workflows, until Ctrl-C",
		Long: `Run a three-node cluster with example workflows, until Ctrl-C.

The nodes are real processes on 127.0.0.1, ports 7421 to 7423 if those are free. Their
data is in a temporary folder, which is removed at the end. A node that you kill is
started again.`,
		Example: "  reprise demo\n  reprise demo --restart-after 1m",
		Args:    positional(),
	}
	restartAfter := cmd.Flags().Duration("restart-after", 15*time.Second, "how long a killed node stays down")
	port := cmd.Flags().Uint16("port", 7421, "the first of three ports for the API, or 0 for any")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *restartAfter < time.Second {
			return usagef("--restart-after must be at least 1s")
		}
		config := localcluster.Config{
			// Short, so that Ctrl-C does not wait for the example tasks.
			Flags:  []string{"--shutdown-timeout", "1s"},
			Client: client.Config{User: loginName()},
		}
		if first := int(*port); first != 0 {
			config.HTTPPorts = []int{first, first + 1, first + 2}
		}
		d := &demo{out: newPrinter(cmd), restartAfter: *restartAfter}
		return d.run(cmd.Context(), config)
	}
	return cmd
}

type demo struct {
	cluster      *localcluster.Cluster
	restartAfter time.Duration

	mu  sync.Mutex // guards out while the nodes are watched
	out *printer
}

func (d *demo) run(ctx context.Context, config localcluster.Config) (err error) {
	// A closed terminal or pipe must not leave the folder behind.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	d.out.linef("Starting three nodes...")
	starting, cancel := context.WithTimeout(ctx, demoStartWait)
	defer cancel()
	d.cluster, err = localcluster.Start(starting, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Close()) }()
	runs, err := startExamples(starting, d.cluster.Client())
	if err != nil {
		return err
	}
	leader, err := d.cluster.Leader(starting)
	if err != nil {
		return err
	}
	d.printGuide(leader, runs)

	var watchers sync.WaitGroup
	for _, node := range d.cluster.Nodes {
		watchers.Go(func() { d.keepAlive(ctx, node) })
	}
	watchers.Go(func() { d.announceLeaders(ctx, leader) })
	watchers.Wait()

	d.out.line()
	d.out.linef("Stopping...")
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), demoStopWait)
	defer cancel()
	if err := d.cluster.StopAll(stopping); err != nil {
		d.out.notes.linef("A node did not stop in good order: %v", err)
	}
	d.out.linef("Stopped.")
	return nil
}

// startExamples applies the examples and returns the runs that it started, by workflow.
func startExamples(ctx context.Context, api *client.Client) (map[string]client.RunID, error) {
	names, err := fs.Glob(examples.Files, "*.yaml")
	if err != nil {
		return nil, err
	}
	files := make([]client.File, len(names))
	for i, name := range names {
		files[i].Name = name
		files[i].Data, err = examples.Files.ReadFile(name)
		if err != nil {
			return nil, err
		}
	}
	if _, err := api.Apply(ctx, files, nil); err != nil {
		return nil, fmt.Errorf("apply the examples: %w", err)
	}
	runs := map[string]client.RunID{}
	for _, name := range []string{demoLoad, demoSuspends, demoAsks, demoRetries, demoHello} {
		run, err := api.Start(ctx, name, nil)
		if err != nil {
			return nil, fmt.Errorf("start %s: %w", name, err)
		}
		runs[name] = run.ID
	}
	for _, name := range demoNightLoads {
		if _, err := api.Start(ctx, name, &client.StartOptions{Date: "yesterday"}); err != nil {
			return nil, fmt.Errorf("start %s: %w", name, err)
		}
	}
	return runs, nil
}

func (d *demo) printGuide(leader *localcluster.Node, runs map[string]client.RunID) {
	out := d.out
	nodes := newTable("NODE", "PID", "URL", "LOG")
	var pids []string
	for _, node := range d.cluster.Nodes {
		pid := strconv.Itoa(node.PID())
		pids = append(pids, pid)
		nodes.addText(node.ID, pid, node.URL, node.LogFile)
	}
	out.line()
	out.table(nodes)

	// A browser on a follower stays connected when the reader kills the leader.
	monitor := d.cluster.Nodes[slices.IndexFunc(d.cluster.Nodes, func(n *localcluster.Node) bool { return n != leader })]
	out.heading("Web monitor: " + monitor.URL)

	out.heading("In another terminal")
	out.linef("  export REPRISE_SERVER=%s", strings.Join(d.cluster.URLs(), ","))
	if onPath, err := exec.LookPath("reprise"); err != nil || !sameFile(onPath, leader.Binary) {
		out.linef("  alias reprise=%s", shellWord(shellWord(leader.Binary)))
	}
	out.line()
	look := newTable()
	look.suggest("reprise list", "the workflows and their schedules")
	look.suggest("reprise status "+string(runs[demoLoad]), "a nightly load, under way")
	look.suggest("reprise status "+string(runs[demoRetries]), "a task that failed and then succeeded")
	look.suggest("reprise status "+string(runs[demoSuspends]), "a run that an error suspended")
	look.suggest("reprise recover "+string(runs[demoSuspends])+" --wait", "finish it from where it stopped")
	look.suggest("reprise approve "+string(runs[demoAsks])+" review", "answer a run that waits for a person")
	look.suggest("reprise why night/report --date yesterday", "a report that waits for three loads")
	look.suggest("reprise rerun night/stock --date yesterday --downstream --wait", "do one load and the report again")
	out.table(look)

	out.heading(fmt.Sprintf("Then break it (a killed node is started again after %s)", roughly(d.restartAfter)))
	harm := newTable()
	harm.suggest(fmt.Sprintf("kill -9 %d", leader.PID()), "the leader, "+leader.ID)
	harm.suggest("reprise runs heartbeat", "no tick is lost or doubled")
	harm.suggest("kill -9 "+strings.Join(pids, " "), "every node")
	harm.suggest("reprise show five-times", "it keeps its count, and records what it missed")
	out.table(harm)
	out.line()
	out.linef("Ctrl-C stops the cluster and removes its data.")
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (d *demo) announce(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.out.line(clockCell(time.Now()), plain(fmt.Sprintf(format, args...)))
}

// keepAlive starts a node again whenever it ends, until ctx does.
func (d *demo) keepAlive(ctx context.Context, node *localcluster.Node) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-node.Exited():
		}
		d.announce("%s is down; starting it again in %s", node.ID, roughly(d.restartAfter))
		if sleep.For(ctx, d.restartAfter) != nil {
			return
		}
		if err := node.Start(); err != nil {
			d.announce("%v", err)
			continue
		}
		var pids []string
		for _, other := range d.cluster.Nodes {
			if pid := other.PID(); pid != 0 {
				pids = append(pids, fmt.Sprintf("%s %d", other.ID, pid))
			}
		}
		d.announce("%s is started again; the pids are now %s", node.ID, strings.Join(pids, ", "))
	}
}

// announceLeaders names each new leader, and each new process of the same one.
func (d *demo) announceLeaders(ctx context.Context, known *localcluster.Node) {
	knownPID := known.PID()
	for sleep.For(ctx, 250*time.Millisecond) == nil {
		leader, err := d.cluster.Leader(ctx)
		if err != nil {
			return
		}
		if pid := leader.PID(); pid != 0 && pid != knownPID {
			knownPID = pid
			d.announce("%s (pid %d) is the leader", leader.ID, pid)
		}
	}
}
