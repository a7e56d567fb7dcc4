package cli

import (
	"context"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/node"
	"github.com/reprise/reprise/workflow"
)

// runWatcher shows the progress and output of a local run and its children, and has their waits answered.
type runWatcher struct {
	cmd     *cobra.Command
	api     *client.Client
	answers *answers
	// only is the one task to show, if --task names it.
	only string
	// crashes is nil without --crash.
	crashes *node.Crashes

	// abort stops the run, for a cause.
	abort context.CancelCauseFunc
	// views holds a *runView for each client.RunID, so that nothing is shown again after a recovery.
	views sync.Map
}

// toItsEnd returns the run once it has settled, and recovers it after each crash. The end of ctx aborts the run.
func (w *runWatcher) toItsEnd(ctx context.Context, id client.RunID) (*client.Run, error) {
	// What the tasks print as they are stopped is shown too.
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	ctx, w.abort = context.WithCancelCause(ctx)
	defer w.abort(nil)
	defer context.AfterFunc(ctx, func() {
		if _, err := w.api.Abort(watching, id); err != nil {
			stop()
		}
	})()
	for view := w.viewOf(id, ""); ; {
		run, err := view.follow(watching)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil || !slices.Contains(run.Actions, client.ActionRecover) || !view.crashedAgain() {
			return run, err
		}
		if _, err := w.api.Recover(ctx, id); err != nil {
			return nil, err
		}
	}
}

// viewOf returns the one view of a run. The prefix goes before the names of its tasks.
func (w *runWatcher) viewOf(id client.RunID, prefix string) *runView {
	out := newPrinter(w.cmd)
	if out.json { // standard output is for the run
		out = out.notes
	}
	known, _ := w.views.LoadOrStore(id, &runView{
		runWatcher: w, prefix: prefix, begun: map[attemptID]chan struct{}{},
		progress: progress{out: newPrinter(w.cmd).notes, shown: map[string]taskMark{}},
		logs:     logReader{api: w.api, out: out, run: id, follow: true, items: itemFollower{api: w.api, from: map[string]int{}}},
	})
	return known.(*runView)
}

type attemptID struct {
	task   string
	number int
	// token tells the tries of a poll apart.
	token uint64
}

// runView is what has been shown of one run.
type runView struct {
	*runWatcher
	mu       sync.Mutex
	prefix   string
	progress progress
	logs     logReader
	// begun holds, for each attempt that is attended to, a channel that is closed when all of it has been shown.
	begun map[attemptID]chan struct{}
	// recovered counts the crashes from which the run has been recovered.
	recovered int
}

// follow shows the run until it settles.
func (v *runView) follow(ctx context.Context) (*client.Run, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.api.WaitRun(ctx, v.logs.run, &client.WaitOptions{Progress: func(run *client.Run) {
		v.show(ctx, run)
		v.abortOn(v.recoverBesideWaits(ctx, run))
	}})
}

// crashedAgain reports whether there has been a crash since it was last asked.
func (v *runView) crashedAgain() bool {
	before := v.recovered
	v.recovered = v.crashes.Count()
	return v.recovered > before
}

// recoverBesideWaits does a recovery's work, task by task, in a run that only waits keep alive.
// Such a run cannot be recovered, and its waits may be for what follows a task that was cut off.
func (v *runView) recoverBesideWaits(ctx context.Context, run *client.Run) error {
	actions, waits := map[string]client.Action{}, false
	for _, task := range run.Tasks {
		switch {
		case task.State == client.TaskRunning || task.State == client.TaskWaiting:
			if waits = isWait(task); !waits {
				return nil
			}
		case task.State == client.TaskAborted:
			actions[task.Name] = client.ActionRetry
		case task.State == client.TaskFailed && lastAttempt(task).Message == node.CrashMessage: // by strategy: skip
			actions[task.Name] = client.ActionSkip
		}
	}
	if !waits || len(actions) == 0 || !v.crashedAgain() {
		return nil
	}
	for name, action := range actions {
		if _, err := v.api.RepairTask(ctx, run.ID, name, action, nil); err != nil {
			return err
		}
	}
	return nil
}

func isWait(task client.Task) bool {
	return task.Kind == workflow.KindWait || task.Kind == workflow.KindHuman
}

// show puts an attempt's output between the lines that tell of its start and its end.
func (v *runView) show(ctx context.Context, run *client.Run) {
	tasks, err := v.logs.wantedTasks(ctx, run)
	v.abortOn(err)
	for _, task := range tasks {
		// The attempt of a suspended child stays open, but nothing more will come of it.
		childSuspended := run.State.Settled() && task.Child != "" && task.State == client.TaskWaiting
		for _, attempt := range task.Attempts {
			if !attempt.EndedAt.IsZero() || childSuspended {
				<-v.attend(ctx, run, task, attempt)
			}
		}
	}
	v.progress.show(v.asShown(run))
	for _, task := range tasks {
		if last := lastAttempt(task); last.Number > 0 {
			v.attend(ctx, run, task, last)
		}
	}
}

// asShown leaves out what --task does, and the advice that needs a server.
func (v *runView) asShown(run *client.Run) *client.Run {
	shown := *run
	shown.Tasks = nil
	for _, task := range run.Tasks {
		if v.only == "" || v.prefix != "" || task.Name == v.only {
			task.Name, task.Actions = v.prefix+task.Name, nil
			shown.Tasks = append(shown.Tasks, task)
		}
	}
	return &shown
}

// attend begins, once, to show an attempt's output or child, or to have its wait answered.
func (v *runView) attend(ctx context.Context, run *client.Run, task client.Task, attempt client.Attempt) <-chan struct{} {
	id := attemptID{task.Name, attempt.Number, attempt.Token}
	if done, begun := v.begun[id]; begun {
		return done
	}
	done := make(chan struct{})
	v.begun[id] = done
	if isWait(task) && attempt.EndedAt.IsZero() {
		// Nothing waits for this, since a question may never get its reply.
		go func() { v.abortOn(v.answers.give(ctx, run.ID, task)) }()
	}
	go func() {
		defer close(done)
		if task.Child != "" {
			_, err := v.viewOf(task.Child, v.prefix+task.Name+"/").follow(ctx)
			v.abortOn(err)
		} else if attempt.Node != "" {
			v.abortOn(v.logs.copy(ctx, logSource{task.Name, attempt.Number}, v.prefix+task.Name+" | "))
		}
	}()
	return done
}

func (w *runWatcher) abortOn(err error) {
	if err != nil {
		w.abort(err)
	}
}
