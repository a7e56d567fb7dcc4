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

	// abort stops the run, for a cause.
	abort context.CancelCauseFunc
	// views holds a *runView for each client.RunID, so that nothing is shown again after a recovery.
	views sync.Map
}

// toItsEnd returns the run once it has settled, and recovers it after each of the crashes, which may be nil.
// The end of ctx aborts the run.
func (w *runWatcher) toItsEnd(ctx context.Context, id client.RunID, crashes *node.Crashes) (*client.Run, error) {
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
	for recovered := 0; ; {
		run, err := w.follow(watching, id, "")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil || crashes == nil || crashes.Count() == recovered || !slices.Contains(run.Actions, client.ActionRecover) {
			return run, err
		}
		recovered = crashes.Count()
		if _, err := w.api.Recover(ctx, id); err != nil {
			return nil, err
		}
	}
}

// follow shows a run until it settles. The prefix goes before the names of its tasks.
func (w *runWatcher) follow(ctx context.Context, id client.RunID, prefix string) (*client.Run, error) {
	out := newPrinter(w.cmd)
	if out.json { // standard output is for the run
		out = out.notes
	}
	known, _ := w.views.LoadOrStore(id, &runView{
		runWatcher: w, prefix: prefix, begun: map[attemptID]chan struct{}{},
		progress: progress{out: newPrinter(w.cmd).notes, shown: map[string]taskMark{}},
		logs:     logReader{api: w.api, out: out, run: id, follow: true, items: itemFollower{api: w.api, from: map[string]int{}}},
	})
	view := known.(*runView)
	view.mu.Lock()
	defer view.mu.Unlock()
	return w.api.WaitRun(ctx, id, &client.WaitOptions{Progress: func(run *client.Run) { view.show(ctx, run) }})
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
}

// show puts an attempt's output between the lines that tell of its start and its end.
func (v *runView) show(ctx context.Context, run *client.Run) {
	tasks, err := v.logs.wantedTasks(ctx, run)
	v.abortOn(err)
	for _, task := range tasks {
		for _, attempt := range task.Attempts {
			if !attempt.EndedAt.IsZero() {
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
	if (task.Kind == workflow.KindWait || task.Kind == workflow.KindHuman) && attempt.EndedAt.IsZero() {
		// Nothing waits for this, since a question may never get its reply.
		go func() { v.abortOn(v.answers.give(ctx, run.ID, task)) }()
	}
	go func() {
		defer close(done)
		if task.Child != "" {
			_, err := v.follow(ctx, task.Child, v.prefix+task.Name+"/")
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
