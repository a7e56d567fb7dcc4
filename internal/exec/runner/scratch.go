package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const (
	sharedScratchPrefix = "reprise-attempts-"
	runsFolder          = "runs"
	// passageMode lets users reach their own folders inside one, and neither list nor change it.
	passageMode = 0o711
)

// The files in an attempt's folder.
const (
	outputFile     = "output"
	checkpointFile = "checkpoint"
	progressFile   = "progress"
)

// scratch holds the folders through which commands report, and read the outputs of earlier tasks.
// Each belongs to one user, who can change what is in it but cannot put another in its place.
type scratch struct {
	// home is in the data folder. If tasks run as other users, it is a link to dir.
	home, dir string
	held      *os.File
}

// newScratch first clears what an earlier server left. Parent is for other users, and empty if there are none.
func newScratch(home, parent string) (_ *scratch, err error) {
	s := &scratch{home: home, dir: home}
	if err := s.close(); err != nil {
		return nil, err
	}
	if parent == "" {
		return s, os.Mkdir(home, 0o700)
	}
	s.dir, err = os.MkdirTemp(parent, sharedScratchPrefix)
	if err != nil {
		return nil, err
	}
	return s, errors.Join(os.Symlink(s.dir, home), os.Chmod(s.dir, passageMode), s.hold())
}

// inheritScratch keeps the folder of the server before this one, whose commands still use it.
func inheritScratch(home, parent string) (_ *scratch, err error) {
	s := &scratch{home: home, dir: home}
	if parent == "" {
		return s, nil
	}
	s.dir, err = os.Readlink(home)
	if err != nil {
		return nil, err
	}
	return s, s.hold()
}

// hold keeps systemd-tmpfiles from the folder, however long it lies idle.
func (s *scratch) hold() (err error) {
	s.held, err = os.Open(s.dir)
	if err != nil {
		return err
	}
	return syscall.Flock(int(s.held.Fd()), syscall.LOCK_SH)
}

func (s *scratch) release() {
	if s.held != nil {
		s.held.Close()
	}
}

func (s *scratch) close() error {
	s.release()
	if target, err := os.Readlink(s.home); err == nil && strings.HasPrefix(filepath.Base(target), sharedScratchPrefix) {
		_ = os.RemoveAll(target) // it may be another user's by now, and is only litter
	}
	return os.RemoveAll(s.home)
}

// list leaves out the runs' folders, which outlast their attempts.
func (s *scratch) list() (paths []string) {
	entries, _ := os.ReadDir(s.dir) // they are only to be tidied away
	for _, entry := range entries {
		if entry.Name() != runsFolder {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	return paths
}

// makePassage makes a folder for users to pass through. It refuses one in which they could swap a folder for a link.
func makePassage(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.Join(os.MkdirAll(path, passageMode), os.Chmod(path, passageMode))
	case err != nil:
		return err
	case !info.IsDir() || info.Mode()&0o022 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s must be a folder that only the server's user can write", path)
	}
	return nil
}

// giveTo does nothing for the server's own user.
func giveTo(user *syscall.Credential, path string) error {
	if user == nil {
		return nil
	}
	return os.Lchown(path, int(user.Uid), int(user.Gid))
}

// createFiles makes the files that the command is to write. A folder for them costs more than
// the rest of a start, so a lone file that no other user can reach does without.
func (e *execution) createFiles() error {
	p, s := &e.program, e.runner.scratch
	path := filepath.Join(s.dir, strconv.FormatUint(e.Token, 10))
	if s.dir == s.home && e.Task.Container == nil && !p.Checkpoints {
		p.LoneFile = path
		return createEmpty(path)
	}
	p.Folder = path
	if err := os.Mkdir(p.Folder, 0o700); err != nil {
		return err
	}
	names := []string{outputFile}
	if p.Checkpoints {
		names = append(names, checkpointFile)
	}
	for _, name := range names {
		if err := errors.Join(createEmpty(p.file(name)), giveTo(p.User, p.file(name))); err != nil {
			return err
		}
	}
	return giveTo(p.User, p.Folder)
}

// createEmpty is os.WriteFile without its five system calls that offer the file to the poller.
func createEmpty(path string) error {
	for {
		fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC|syscall.O_CLOEXEC, 0o600)
		if err == nil {
			return syscall.Close(fd)
		} else if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (p *program) file(name string) string { return cmp.Or(p.LoneFile, filepath.Join(p.Folder, name)) }

func (p *program) removeFiles() {
	for _, path := range [...]string{p.LoneFile, p.Folder, p.Tether} {
		_ = os.RemoveAll(path) // what is left goes when the server next starts
	}
}

// readEnd returns up to limit bytes from the end of a file, and whether that is all of it.
// A command may replace its file, but not with a link to one that only the server can read.
func (p *program) readEnd(name string, limit int64) (content []byte, whole bool, err error) {
	path := p.file(name)
	if info, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, true, nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, true, nil
	} else if err != nil {
		return nil, false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	if !info.Mode().IsRegular() || p.User != nil && info.Sys().(*syscall.Stat_t).Uid != p.User.Uid {
		return nil, false, errors.New("not a regular file of the task's user")
	}
	start := max(0, info.Size()-limit)
	content, err = io.ReadAll(io.NewSectionReader(file, start, limit))
	return content, start == 0, err
}
