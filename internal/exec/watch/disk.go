// Package watch looks for files: for a task that waits for one, and for the file triggers
// that this node serves. It polls, which unlike change notifications also works on network
// file systems. It needs no replica.
package watch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/limits"
)

// Disk is a file system. Unlike an fs.FS, it takes names that are not UTF-8.
type Disk interface {
	// Stat follows symbolic links.
	Stat(path string) (Info, error)
	// Names returns what it has read, also with an error.
	Names(folder string) ([]string, error)
}

// Info is what a look at a file gives. Times are in nanoseconds since the Unix epoch.
type Info struct {
	Version
	// Changed also moves when a file is renamed or its owner changes, and no program can set it.
	Changed           int64
	Regular, IsFolder bool
}

// Version tells one content of a file from another.
type Version struct{ Size, Modified int64 }

// OS is this machine's file system.
type OS struct {
	// MayList, if set, can keep the names in a folder from a workflow.
	MayList func(folder string) error
}

// Stat implements Disk.
func (OS) Stat(path string) (Info, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		return Info{}, fmt.Errorf("cannot look for %s: %w", path, err)
	}
	kind := stat.Mode & unix.S_IFMT
	return Info{Version{stat.Size, stat.Mtim.Nano()}, stat.Ctim.Nano(), kind == unix.S_IFREG, kind == unix.S_IFDIR}, nil
}

// Names implements Disk.
func (o OS) Names(folder string) ([]string, error) {
	if o.MayList != nil {
		if err := o.MayList(folder); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(limits.FolderNames + 1)
	if len(names) > limits.FolderNames {
		return names, fmt.Errorf("%s holds more than the limit of %d names", folder, limits.FolderNames)
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
