package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/sleep"
)

// Polling, unlike change notifications, also works on network file systems.
const (
	firstFilePoll   = 20 * time.Millisecond
	longestFilePoll = 500 * time.Millisecond
)

func (e *execution) awaitFile(ctx context.Context) Result {
	dir, err := e.dir()
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	name, err := e.expand("file", e.Task.Wait.File, nil)
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	if name == "" || checkText(name) != nil {
		return failed(WorkflowError, "file: %q does not give a file's name", e.Task.Wait.File)
	}
	path := resolve(dir, name)
	for pause := firstFilePoll; ctx.Err() == nil; pause = min(2*pause, longestFilePoll) {
		if result, seen := e.takeFile(ctx, path); seen {
			if result.Outcome == Succeeded {
				result.Outputs = map[string]string{"file": e.masker.Mask(path)}
			}
			return result
		}
		_ = sleep.For(ctx, pause)
	}
	result := e.stopped(context.Cause(ctx))
	if result.Outcome == RecoverableError {
		result.Message += " waiting for " + path
	}
	return result
}

// takeFile looks once. Of several tasks that wait to delete one file, only one sees it.
func (e *execution) takeFile(ctx context.Context, path string) (_ Result, seen bool) {
	var err error
	if !e.runner.lookups.do(ctx, func() { _, err = e.runner.lookups.stat(path) }) {
		return Result{}, false
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Result{}, false
	case err != nil:
		return failed(OtherError, "cannot look for %s: %v", path, errors.Unwrap(err)), true
	case !e.Task.Wait.Delete:
		return Result{Outcome: Succeeded}, true
	case e.runner.user != nil:
		return e.deleteAsTaskUser(ctx, path)
	}
	if err := os.Remove(path); err != nil {
		return failed(OtherError, "cannot delete %s: %v", path, errors.Unwrap(err)), !errors.Is(err, fs.ErrNotExist)
	}
	return Result{Outcome: Succeeded}, true
}

// deleteAsTaskUser keeps a workflow from deleting files with the server's rights.
func (e *execution) deleteAsTaskUser(ctx context.Context, path string) (_ Result, seen bool) {
	e.start(supervisor.Command{Path: "/bin/rm", Args: []string{"rm", "-d", "--", path}, Dir: "/"})
	result, exited := e.follow(ctx)
	if !exited || result.Outcome == Succeeded {
		return result, true
	}
	_, err := os.Stat(path)
	return failed(OtherError, "cannot delete %s as %s", path, e.runner.user.name), !errors.Is(err, fs.ErrNotExist)
}
