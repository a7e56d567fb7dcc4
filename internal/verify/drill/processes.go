package drill

// The scenarios that part a server from the processes under it.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/verify/drill/judge"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

func killWithSupervisor(ctx context.Context, r *Rig) error {
	victim := r.Cluster.Nodes[r.random.IntN(3)]
	if err := r.beginAtWork(ctx, victim); err != nil {
		return err
	}
	supervisor, err := supervisorOf(victim)
	if err != nil {
		return err
	}
	// A frozen server cannot react to the end of its supervisor.
	if err := errors.Join(victim.Freeze(), syscall.Kill(supervisor, syscall.SIGKILL)); err != nil {
		return err
	}
	victim.Kill()
	return r.endure(ctx)
}

func supervisorOf(n *localcluster.Node) (pid int, err error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	for _, p := range processes {
		// A process that cannot be read has ended.
		if stat, err := p.Stat(); err == nil && n.Running() && stat.PPID == n.PID() {
			if arguments, _ := p.CmdLine(); slices.Contains(arguments, "__supervisor") {
				return p.PID, nil
			}
		}
	}
	return 0, fmt.Errorf("%s has no supervisor", n.ID)
}

func reloadEach(ctx context.Context, r *Rig) error {
	order := append([]*localcluster.Node{r.Leader}, r.others(r.Leader)...)
	if err := r.beginAtWork(ctx, order...); err != nil {
		return err
	}
	began := time.Now()
	defer func() { r.trial.unbroken = append(r.trial.unbroken, judge.Period{From: began, To: time.Now()}) }()
	for _, n := range order {
		if err := r.reload(ctx, n); err != nil {
			return fmt.Errorf("reload %s: %w", n.ID, err)
		}
	}
	// A command that no new server has taken on lives until the old one's lease is over.
	return sleep.For(ctx, roomyLease+overlapWatch)
}

// reloadOne allows commands to be interrupted, since a busy machine may not start a server within the shortest lease.
func reloadOne(ctx context.Context, r *Rig) error {
	victim := r.Cluster.Nodes[r.random.IntN(3)]
	r.Begin(ctx, victim)
	return r.reload(ctx, victim)
}

// reload sends SIGHUP and waits until a new server is ready. The process id stays, so it is
// the end of a stream that shows the old server's end.
func (r *Rig) reload(ctx context.Context, n *localcluster.Node) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL+"/v1/events", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	stream, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	if stream.StatusCode != http.StatusOK {
		return fmt.Errorf("follow its events: %s", stream.Status)
	}
	if err := n.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, stream.Body) // it may end in any way
	if ctx.Err() != nil {
		return fmt.Errorf("the old server goes on: %w; its log ends:\n%s", ctx.Err(), n.LogTail())
	}
	return n.WaitReady(ctx)
}
