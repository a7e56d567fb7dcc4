package offsite

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/reprise/reprise/internal/store/disk"
)

// callsAtOnce bounds the threads that a mount which hangs can hold.
const callsAtOnce = 32

// folder is usually a network mount, on which any call may never return.
type folder struct {
	dir     string
	minFree int64
	calls   chan struct{}
}

func newFolder(dir string, minFree int64) *folder {
	return &folder{dir, minFree, make(chan struct{}, callsAtOnce)}
}

// await leaves a call behind when ctx ends.
func (f *folder) await(ctx context.Context, call func() error) error {
	select {
	case f.calls <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		done <- call()
		<-f.calls
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *folder) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	target := filepath.Join(f.dir, name)
	dir := filepath.Dir(target)
	return f.await(ctx, func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := disk.CheckRoom(dir, max(size, 0), f.minFree); err != nil {
			return err
		}
		file, err := renameio.NewPendingFile(target, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
		if err != nil {
			return err
		}
		defer func() { _ = file.Cleanup() }() // it leaves at worst a temporary file
		if err := disk.Write(file.File, content, f.minFree); err != nil {
			return err
		}
		return errors.Join(file.CloseAtomicallyReplace(), disk.SyncNames(dir))
	})
}

func (f *folder) Has(ctx context.Context, name string) (bool, error) {
	err := f.await(ctx, func() error {
		_, err := os.Stat(filepath.Join(f.dir, name))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (f *folder) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	content, pipe := io.Pipe()
	go func() {
		pipe.CloseWithError(f.await(ctx, func() error {
			file, err := os.Open(filepath.Join(f.dir, name))
			if err != nil {
				return err
			}
			defer file.Close()
			return disk.Copy(pipe, file)
		}))
	}()
	return content, nil
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	dir, start := path.Split(prefix)
	var names []string
	err := f.await(ctx, func() error {
		entries, err := os.ReadDir(filepath.Join(f.dir, dir))
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, start) && !strings.HasPrefix(name, ".") {
				names = append(names, dir+name)
			}
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return names, nil
}

func (f *folder) Delete(ctx context.Context, name string) error {
	return f.await(ctx, func() error { return os.Remove(filepath.Join(f.dir, name)) })
}
