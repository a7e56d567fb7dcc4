// Package agent runs tasks on a host that is not trusted with the cluster. It is a server's
// executor, runner and supervisor, with a Link to the servers in place of Raft and the state.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/reprise/reprise/internal/exec/host"
	"github.com/reprise/reprise/internal/exec/reconciler"
	"github.com/reprise/reprise/internal/exec/runner"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
)

const (
	tidyEvery = 10 * time.Second
	// outputWait is how long a result waits for its attempt's output to go first.
	outputWait = time.Second
)

// Config is an agent's settings.
type Config struct {
	host.Settings
	Connection
	Logger *slog.Logger
}

// Run is an agent's whole life. When ctx ends, its tasks have the shutdown timeout to finish.
// If the cluster refuses the agent, they are killed, and the refusal is returned.
func Run(ctx context.Context, config Config) (err error) {
	if err := config.CreateParents(); err != nil {
		return err
	}
	lock, err := lockFolder(config.DataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	boot, err := host.NewBoot(config.DataDir)
	if err != nil {
		return err
	}
	link := NewLink(config.Connection, config.ID, boot, config.Lease, config.Logger)
	runnerConfig := config.RunnerConfig(config.Logger)
	runnerConfig.Cluster, runnerConfig.Forwards = servers{link}, true
	tasks, err := runner.New(runnerConfig)
	if err != nil {
		return err
	}
	executor := reconciler.New(reconciler.Config{
		Node: config.ID, Boot: boot, Profile: config.Profile(tasks.Grants()), Replica: link.Replica(), Log: outputFirst{link, tasks.Outputs()},
		Runner: tasks, Logger: config.Logger, MayReportLength: func() bool { return true },
	})

	working, stop := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	defer func() {
		stop()
		err = errors.Join(err, tasks.Close())
		loops.Wait()
	}()
	loops.Go(func() { link.Run(working) })
	loops.Go(func() { executor.Run(working) })
	loops.Go(func() { tasks.Outputs().Run(working) })
	loops.Go(func() { config.WatchSpace(working, config.Logger, executor.ReportLowDisk) })
	loops.Go(func() { tidyRunFolders(working, tasks, link) })

	select {
	case err := <-link.Fatal():
		return err
	case <-ctx.Done():
	}
	config.Logger.Info("stopping; a second signal kills the tasks at once")
	draining, cancel := context.WithTimeout(working, config.ShutdownTimeout)
	defer cancel()
	executor.Drain(draining)
	return nil
}

func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if taken, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !taken {
		return nil, fmt.Errorf("another process uses the data folder %s; give each its own --data-dir", dir)
	}
	return lock, nil
}

// outputFirst sends an attempt's output before its result, since a server cannot fetch it for one who asks.
type outputFirst struct {
	*Link
	outputs *output.Store
}

func (o outputFirst) Submit(ctx context.Context, commands ...command.Command) (uint64, []command.Outcome, error) {
	if slices.ContainsFunc(commands, func(c command.Command) bool { return c.Finish != nil && c.Finish.Printed.Bytes() > 0 }) {
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			o.outputs.Flush(ctx)
		}()
		sleep.AtMost(ctx, outputWait, sent)
	}
	return o.Link.Submit(ctx, commands...)
}

// tidyRunFolders removes a run's folder once the run has ended.
func tidyRunFolders(ctx context.Context, tasks *runner.Runner, link *Link) {
	endedAmong := func(names []string) (ended []string) {
		var runs []model.RunID
		for _, name := range names[:min(len(names), limits.AgentRunsAsked)] {
			if id, err := strconv.ParseUint(name, 10, 64); err == nil {
				runs = append(runs, model.RunID(id))
			}
		}
		if len(runs) > 0 {
			runs, _ = link.endedAmong(ctx, runs) // the next round asks again
		}
		for _, run := range runs {
			ended = append(ended, run.String())
		}
		return ended
	}
	for sleep.For(ctx, tidyEvery) == nil {
		if err := tasks.TidyRunFolders(endedAmong); err != nil {
			link.logger.Warn("the folder of an ended run could not be removed", "error", err)
		}
	}
}
