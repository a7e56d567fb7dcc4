package runner

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const sharedScratchPrefix = "reprise-attempts-"

// scratch is the folder for the files through which commands report outputs and checkpoints.
type scratch struct {
	// home is in the data folder. With a task user, it is a link to dir.
	home, dir string
	user      *syscall.Credential
	held      *os.File
}

// newScratch first clears what an earlier server left.
func newScratch(home string, user *syscall.Credential) (_ *scratch, err error) {
	s := &scratch{home: home, dir: home, user: user}
	if err := s.close(); err != nil {
		return nil, err
	}
	if user == nil {
		return s, os.Mkdir(home, 0o700)
	}
	s.dir, err = os.MkdirTemp("", sharedScratchPrefix)
	if err != nil {
		return nil, err
	}
	s.held, err = os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	return s, errors.Join(
		os.Symlink(s.dir, home),
		// The user may create and replace files, but neither list nor move the folder.
		s.held.Chown(-1, int(user.Gid)),
		s.held.Chmod(0o730|fs.ModeSticky),
		s.lock(),
	)
}

// inheritScratch keeps the folder of the server before this one, whose commands still use it.
func inheritScratch(home string, user *syscall.Credential) (_ *scratch, err error) {
	s := &scratch{home: home, dir: home, user: user}
	if user == nil {
		return s, nil
	}
	s.dir, err = os.Readlink(home)
	if err != nil {
		return nil, err
	}
	s.held, err = os.Open(s.dir)
	if err != nil {
		return nil, err
	}
	return s, s.lock()
}

// lock keeps systemd-tmpfiles from the folder, however long it lies idle.
func (s *scratch) lock() error { return syscall.Flock(int(s.held.Fd()), syscall.LOCK_SH) }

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

func (s *scratch) list() (paths []string) {
	entries, _ := os.ReadDir(s.dir) // they are only to be tidied away
	for _, entry := range entries {
		paths = append(paths, filepath.Join(s.dir, entry.Name()))
	}
	return paths
}

// create makes an empty file that the command can write.
func (s *scratch) create(token uint64, suffix string) (string, error) {
	path := filepath.Join(s.dir, strconv.FormatUint(token, 10)+suffix)
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return "", &fs.PathError{Op: "create", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	if s.user != nil {
		err = syscall.Fchown(fd, int(s.user.Uid), int(s.user.Gid))
	}
	return path, err
}

// readEnd returns up to limit bytes from the end of a file, and whether that is all of it.
// A command may replace its file, but not with a link to one that only the server can read.
func (s *scratch) readEnd(path string, limit int64) (content []byte, whole bool, err error) {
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
	if !info.Mode().IsRegular() || s.user != nil && info.Sys().(*syscall.Stat_t).Uid != s.user.Uid {
		return nil, false, errors.New("not a regular file of the task's user")
	}
	start := max(0, info.Size()-limit)
	content, err = io.ReadAll(io.NewSectionReader(file, start, limit))
	return content, start == 0, err
}
