package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/state/model"
	"github.com/reprise/reprise/internal/store/output"
)

// keep stores the files that the task names, here and on a second node, before its success is reported.
func (e *execution) keep(ctx context.Context, success Result) Result {
	root, err := e.folder.open()
	if err != nil {
		return failed(OtherError, "keep: %v", err)
	}
	defer root.Close()
	found := findings{ctx: ctx, root: root, user: e.folder.owner, infos: map[string]fs.FileInfo{}}
	outcome := OtherError
	err = found.addAll(e.Task.Keep)
	if err == nil {
		outcome = RecoverableError
		success.Files, err = e.store(ctx, &found)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return e.stopped(context.Cause(ctx))
	case err != nil:
		return failed(outcome, "keep: %v", err)
	}
	select {
	case e.folder.turn <- struct{}{}:
		for _, file := range success.Files {
			e.folder.note(file, found.infos[file.Name])
		}
		<-e.folder.turn
	case <-ctx.Done():
	}
	return success
}

func (e *execution) store(ctx context.Context, found *findings) (files []model.File, err error) {
	run, err := strconv.ParseUint(e.RunID, 10, 64)
	if err != nil {
		return nil, err
	}
	store := e.runner.outputs
	var blobs []string
	defer func() {
		if err != nil {
			store.Discard(blobs)
		}
	}()
	for number, name := range slices.Sorted(maps.Keys(found.infos)) {
		file, info, err := found.open(name)
		if err != nil {
			return nil, err
		}
		blob, err := store.Keep(output.KeptFile{Run: run, Token: e.Token, Number: number}, untilDone{ctx, file}, found.infos[name].Size())
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("cannot store %q: %w", name, err)
		}
		blobs = append(blobs, blob.Name)
		files = append(files, model.File{
			Name: name, Task: e.Task.Name, Blob: blob.Name, Size: blob.Length, Sum: blob.Sum, Executable: info.Mode()&0o100 != 0,
		})
	}
	if err := store.Secure(ctx, blobs); err != nil {
		return nil, fmt.Errorf("no second node has taken the files: %w", err)
	}
	return files, nil
}

// findings gathers the files that patterns name, within the limits.
type findings struct {
	ctx  context.Context
	root *os.Root
	user *syscall.Credential

	infos map[string]fs.FileInfo
	// matches counts a file again for each pattern that names it.
	matches, nameBytes int
	bytes              int64
}

func (f *findings) addAll(patterns []string) error {
	for _, pattern := range patterns {
		before := f.matches
		err := doublestar.GlobWalk(f.root.FS(), path.Clean(pattern), f.addMatch, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
		if err != nil {
			return err
		}
		if f.matches == before {
			return fmt.Errorf("$%s has no file %q", runDirVariable, pattern)
		}
	}
	return nil
}

// addMatch takes a folder to mean all that is in it.
func (f *findings) addMatch(name string, entry fs.DirEntry) error {
	if !entry.IsDir() {
		return f.add(name)
	}
	return fs.WalkDir(f.root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, f.ctx.Err())
		}
		return f.add(name)
	})
}

func (f *findings) add(name string) error {
	if strings.HasPrefix(name, ownPrefix) {
		return nil
	}
	f.matches++
	if _, known := f.infos[name]; known {
		return f.ctx.Err()
	}
	file, info, err := f.open(name)
	if err != nil {
		return err
	}
	file.Close()
	f.infos[name] = info
	f.nameBytes, f.bytes = f.nameBytes+len(name), f.bytes+info.Size()
	switch {
	case !utf8.ValidString(name):
		return fmt.Errorf("the name %q is not UTF-8", name)
	case len(f.infos) > limits.KeptFiles || f.nameBytes > limits.KeptNamesBytes:
		return fmt.Errorf("a task may keep %d files, with %d KiB of names; put more into one with tar", limits.KeptFiles, limits.KeptNamesBytes>>10)
	case f.bytes > limits.KeptBytes:
		return fmt.Errorf("with %q the files are larger than the limit of %d GiB", name, limits.KeptBytes>>30)
	}
	return nil
}

// open follows a link that stays in the folder. It does not wait on a pipe, and reads nothing with
// the server's rights that the task's user has only linked to.
func (f *findings) open(name string) (*os.File, fs.FileInfo, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open %q in the run's folder: %w", name, errors.Unwrap(err))
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%q is not a regular file", name)
	case f.user != nil && info.Sys().(*syscall.Stat_t).Uid != f.user.Uid:
		err = fmt.Errorf("%q does not belong to the task's user", name)
	default:
		return file, info, nil
	}
	return nil, nil, errors.Join(err, file.Close())
}
