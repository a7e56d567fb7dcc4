package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/exec/watch"
	"github.com/reprise/reprise/internal/lang/template"
	"github.com/reprise/reprise/internal/sleep"
)

const (
	firstFilePoll   = 20 * time.Millisecond
	longestFilePoll = 500 * time.Millisecond
)

func (e *execution) awaitFile(ctx context.Context) Result {
	pattern, err := e.filePattern()
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	wait := fileWait{stable: time.Duration(e.Task.Wait.Stable)}
	wait.glob = watch.NewGlob(e.runner.diskOf(e.user), time.Now, pattern, wait.stable)
	for pause := firstFilePoll; ctx.Err() == nil; pause = min(2*pause, longestFilePoll) {
		var paths []string
		var err error
		if !e.runner.lookups.do(ctx, func() { paths, err = wait.look() }) {
			break
		}
		if err == nil && e.Task.Wait.Delete {
			paths, err = e.deleteFiles(ctx, paths)
		}
		switch cut, wasCut := errors.AsType[cutShort](err); {
		case wasCut:
			return cut.Result
		case err != nil:
			return failed(OtherError, "%v", err)
		case len(paths) > 0:
			return Result{Outcome: Succeeded, Outputs: e.fileOutputs(paths)}
		}
		_ = sleep.For(ctx, pause)
	}
	result := e.stopped(context.Cause(ctx))
	if result.Outcome == RecoverableError {
		result.Message += " waiting for " + pattern.String()
	}
	return result
}

// filePattern takes wildcards from the workflow's author alone, and not from values.
func (e *execution) filePattern() (watch.Pattern, error) {
	dir, dirErr := e.dir()
	name, nameErr := e.expand("file", e.Task.Wait.File, nil)
	glob, globErr := e.expand("file", e.Task.Wait.File, watch.Escape)
	if err := cmp.Or(dirErr, nameErr, globErr); err != nil {
		return watch.Pattern{}, err
	}
	if name == "" || strings.Contains(name, "\x00") {
		return watch.Pattern{}, fmt.Errorf("file: %q does not give a file's name", e.Task.Wait.File)
	}
	return watch.NewPattern(dir, name, glob), nil
}

type fileWait struct {
	glob   *watch.Glob
	stable time.Duration
	// firstStable is since when there has been a stable file.
	firstStable time.Time
}

// look returns the stable files, if it is time to take them. Files that arrive together are taken
// together: the first waits up to one more period for those that are still changing.
func (w *fileWait) look() (paths []string, err error) {
	if _, err := w.glob.Look(); err != nil {
		return nil, err
	}
	files := w.glob.Stable()
	if len(files) == 0 {
		w.firstStable = time.Time{}
		return nil, nil
	}
	w.firstStable = cmp.Or(w.firstStable, time.Now())
	if w.glob.Changing() && time.Since(w.firstStable) < w.stable {
		return nil, nil
	}
	for _, f := range files {
		if w.stable == 0 || w.glob.Confirm(f) {
			paths = append(paths, f.Path)
		}
	}
	return paths, nil
}

// fileOutputs gives all of the list or none, as a part would pass for the whole.
func (e *execution) fileOutputs(paths []string) map[string]string {
	outputs := map[string]string{"file": e.masker.Mask(paths[0])}
	if len(e.listable(paths)) < len(paths) {
		e.printed.add(fmt.Appendf(nil, "reprise: there is no output files, as the %d paths take more than %d bytes\n", len(paths), e.OutputBytes()))
		return outputs
	}
	lines := make([]string, len(paths))
	for i, path := range paths {
		lines[i] = e.lineOf(path)
	}
	outputs["files"] = strings.Join(lines, "\n")
	return outputs
}

// lineOf keeps a path with a line break from passing for two.
func (e *execution) lineOf(path string) string {
	path = e.masker.Mask(path)
	if strings.ContainsAny(path, "\r\n") {
		return `"` + template.EscapeJSON(path) + `"`
	}
	return path
}

// listable returns the first of the paths, as many as the outputs have room for.
func (e *execution) listable(paths []string) []string {
	bytes := len("file") + len("files")
	for i, path := range paths {
		bytes += len(e.lineOf(path)) + len("\n")
		if bytes+longestPath > e.OutputBytes() {
			return paths[:i]
		}
	}
	return paths
}

// longestPath is the room that the output file may need.
const longestPath = 4096

// deleteFiles returns those that it deleted. Of several tasks that wait to delete one file, only one sees it.
func (e *execution) deleteFiles(ctx context.Context, paths []string) (deleted []string, _ error) {
	for _, path := range e.listable(paths) {
		switch err := e.deleteFile(ctx, path); {
		case err == nil:
			deleted = append(deleted, path)
		case errors.Is(err, fs.ErrNotExist):
		case len(deleted) > 0:
			return deleted, nil // or nobody would learn of them; the next wait meets the error
		default:
			return nil, err
		}
	}
	return deleted, nil
}

// cutShort is the end of an attempt that was stopped while it deleted a file.
type cutShort struct{ Result }

func (c cutShort) Error() string { return c.Message }

// deleteFile keeps a workflow from deleting files with the server's rights.
func (e *execution) deleteFile(ctx context.Context, path string) error {
	if e.user == nil {
		if err := os.Remove(path); err != nil {
			return fmt.Errorf("cannot delete %s: %w", path, errors.Unwrap(err))
		}
		return nil
	}
	e.start(supervisor.Command{Path: "/bin/rm", Args: []string{"rm", "-d", "--", path}, Dir: "/", User: e.program.User})
	if result, exited := e.follow(ctx); result.Outcome == Succeeded {
		return nil
	} else if !exited {
		return cutShort{result}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("cannot delete %s as %s", path, e.user.name)
}

// Watching returns how this node looks for the files of triggers.
func (r *Runner) Watching() watch.Config {
	diskOf := func(workflow string) watch.Disk { return r.diskOf(r.userOf(workflow, "")) }
	return watch.Config{Node: r.config.NodeID, Dir: r.config.WorkDir, DiskOf: diskOf, Clock: time.Now}
}
