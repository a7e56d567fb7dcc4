package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/reprise/reprise/fsm"
	"github.com/reprise/reprise/internal/leader/requests"
	"github.com/reprise/reprise/internal/state/command"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/history"
	"github.com/reprise/reprise/internal/verify/localcluster"
	"github.com/reprise/reprise/raftnode"
	"github.com/reprise/reprise/workflow"
)

// seedHistory gives the first node a state and an archive of so many nights. The runs are made up,
// since 22 million real tasks would take a day, but they go through the archive's own writer.
func seedHistory(ctx context.Context, nodes []*localcluster.Node, nights int) error {
	first, log := nodes[0], &soleLog{machine: fsm.New()}
	archive := history.New(history.Config{Node: first.ID, Dir: first.DataDir, Machine: log.machine})
	bundle := &workflow.Bundle{}
	for i := range nightlies {
		bundle.Workflows = append(bundle.Workflows, nightly(i))
	}
	if _, err := log.Propose(ctx, command.Command{BeginTerm: &command.BeginTerm{Leader: first.ID, ClusterID: "bench"}}); err != nil {
		return err
	}
	if _, err := requests.New(log.machine, log, time.Now).Apply(ctx, requests.Caller{}, bundle, requests.ApplyOptions{}); err != nil {
		return err
	}
	_, err := log.machine.Reseed(time.Now()) // which leaves over a million run ids unused
	if err := errors.Join(err, os.MkdirAll(first.DataDir, 0o700)); err != nil {
		return err
	}
	runs := make([]*model.Run, nightlies)
	log.machine.Read(func(view fsm.View) {
		for i := range runs {
			runs[i] = madeUpRun(view.Workflow(nightlyPath(i)))
		}
	})
	for night := range nights {
		at := model.TimeOf(time.Now().Add(-time.Duration(nights-night) * day))
		for i, r := range runs {
			rerun(r, model.RunID(1+night*nightlies+i), at)
		}
		// The state only has to count the batches, and to learn of each workflow that it has archived runs.
		passing := runs[:1]
		if night == nights-1 {
			passing = runs
		}
		c := command.Command{Archived: &command.Archived{Batch: uint64(night)}, Archive: &command.Archive{}}
		for _, r := range passing {
			c.Archived.Runs, c.Archive.Runs = append(c.Archived.Runs, command.ArchivedRun{Run: r}), append(c.Archive.Runs, r.ID)
		}
		_, err := log.Propose(ctx, c)
		archive.Add(uint64(night)+1, runs)
		if err := errors.Join(err, archive.Write(), ctx.Err()); err != nil {
			return err
		}
	}
	var state bytes.Buffer
	_, err = log.machine.Snapshot().WriteTo(&state)
	peers := map[string]string{}
	for _, node := range nodes {
		peers[node.ID] = node.RaftAddr
	}
	return errors.Join(err, archive.Close(), raftnode.Seed(first.DataDir, first.ID, peers, raftnode.Position{}, &state))
}

// soleLog applies commands to one replica, with no Raft.
type soleLog struct {
	machine *fsm.Machine
	index   uint64
}

func (*soleLog) Sync(context.Context) error { return nil }

func (l *soleLog) Propose(_ context.Context, commands ...command.Command) ([]command.Outcome, error) {
	encoded := make([]command.Encoded, len(commands))
	for i := range commands {
		var err error
		if encoded[i], err = commands[i].Encode(); err != nil {
			return nil, err
		}
	}
	entry, err := command.Join(command.Format, model.TimeOf(time.Now()), encoded)
	if err != nil {
		return nil, err
	}
	l.index++
	return l.machine.Apply(l.index, entry)
}

func nightlyPath(i int) string { return fmt.Sprintf("team-%d/load-%03d", i%10, i) }

func nightly(i int) *workflow.Workflow {
	w := &workflow.Workflow{
		Schedule: &workflow.Schedule{Cron: "0 2 * * *"}, History: &workflow.History{Age: workflow.Duration(400 * day)},
		Tags: []string{"nightly"}, Params: map[string]workflow.Param{"region": {Default: "r0"}},
	}
	w.Folder, w.Name = workflow.SplitPath(nightlyPath(i))
	for t := range nightlyTasks {
		task := workflow.Task{Name: fmt.Sprint("step-", t), Command: &workflow.Command{Shell: fmt.Sprintf("./load.sh --table t%d_%d", i, t)}}
		if t > 0 {
			task.Needs = []string{w.Tasks[t-1].Name}
		}
		w.Tasks = append(w.Tasks, task)
	}
	return w
}

// madeUpRun returns a run whose tasks gave one output each. It is used again for each night.
func madeUpRun(w *model.Workflow) *model.Run {
	r := &model.Run{Workflow: w.ID, Path: w.Path, Revision: w.Revision, RevisionNumber: w.Revision.Number, Home: "n1"}
	for t := range nightlyTasks {
		r.Producers = append(r.Producers, t)
		r.Tasks = append(r.Tasks, model.Task{
			Flow: model.FlowPass, Step: 4, Links: model.Links{Passed: int32(min(t, 1))}, Tried: 1,
			Attempts: make([]model.Attempt, 1), Outputs: map[string]string{"rows": fmt.Sprint(rand.IntN(1e6))},
		})
	}
	return r
}

// rerun makes r the run of another night, whose tasks took random times. One in fifty fails at its last task.
func rerun(r *model.Run, id model.RunID, at model.Time) {
	r.ID, r.State, r.Cause, r.Params = id, model.RunSucceeded, "", map[string]string{"region": fmt.Sprint("r", rand.IntN(regions))}
	r.ScheduledAt, r.CreatedAt, r.StartedAt, r.EndedAt = at, at, at, at
	for t := range r.Tasks {
		serial, began := uint64(id)*nightlyTasks+rand.Uint64N(nightlies*nightlyTasks), r.EndedAt
		r.EndedAt += model.Time(rand.IntN(60_000))
		r.Tasks[t].State, r.Tasks[t].Attempts[0] = model.TaskSucceeded, model.Attempt{
			Number: 1, State: model.TaskSucceeded, StartedAt: began, EndedAt: r.EndedAt, Token: model.FencingToken(serial), Node: r.Home, Index: serial / 2,
		}
	}
	if last := &r.Tasks[nightlyTasks-1]; rand.IntN(50) == 0 {
		r.State, r.Cause = model.RunFailed, "task step-59 failed: exit status 1"
		last.State, last.Attempts[0].State, last.Attempts[0].Message = model.TaskFailed, model.TaskFailed, "exit status 1"
	}
}
