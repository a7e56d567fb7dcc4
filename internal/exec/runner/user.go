package runner

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/reprise/reprise/internal/exec/watch"
)

// taskUser is the account under which commands run.
type taskUser struct {
	name, home string
	ids        syscall.Credential
}

func (u *taskUser) credential() *syscall.Credential {
	if u == nil {
		return nil
	}
	return &u.ids
}

// firstClosed returns the outermost folder of a path whose mode keeps the user out, if any.
func (u *taskUser) firstClosed(dir string) (closed string) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if u.lacks(searchRight, dir) {
			closed = dir
		}
	}
	return closed
}

// The rights of a mode's last digit.
const searchRight, writeRight, readRight = 0o1, 0o2, 0o4

func (u *taskUser) lacks(right int, path string) bool {
	var stat syscall.Stat_t
	switch {
	case u.ids.Uid == 0 || syscall.Stat(path, &stat) != nil:
		return false
	case stat.Uid == u.ids.Uid:
		right <<= 6
	case stat.Gid == u.ids.Gid || slices.Contains(u.ids.Groups, stat.Gid):
		right <<= 3
	}
	return int(stat.Mode)&right == 0
}

func (u *taskUser) mayRead(path string) bool {
	return !u.lacks(readRight, path) && u.firstClosed(filepath.Dir(path)) == ""
}

// firstReplaceable returns the outermost step on the way to an absolute path in whose place the user could put a link, if any.
func (u *taskUser) firstReplaceable(path string) (string, error) {
	parent := filepath.Dir(path)
	if parent == path {
		return "", nil
	}
	if step, err := u.firstReplaceable(parent); step != "" || err != nil {
		return step, err
	}
	var folder, entry syscall.Stat_t
	if err := cmp.Or(syscall.Stat(parent, &folder), syscall.Lstat(path, &entry)); err != nil {
		return "", err
	}
	sticky := folder.Mode&syscall.S_ISVTX != 0
	if folder.Uid == u.ids.Uid || !u.lacks(writeRight, parent) && (!sticky || entry.Uid == u.ids.Uid) {
		return path, nil
	}
	if entry.Mode&syscall.S_IFMT != syscall.S_IFLNK {
		return "", nil
	}
	_, broken := os.Stat(path) // or a loop of links would be followed for ever
	target, linkErr := os.Readlink(path)
	parent, err := filepath.EvalSymlinks(parent)
	if err := cmp.Or(broken, linkErr, err); err != nil {
		return "", err
	}
	return u.firstReplaceable(filepath.Clean(resolve(parent, target)))
}

// disk is the file system as far as the user may look at it.
func (u *taskUser) disk() watch.Disk { return watch.OS{MayList: u.mayList} }

// mayList keeps a glob from showing a workflow the names that only the server can read.
func (u *taskUser) mayList(folder string) error {
	if u == nil {
		return nil
	}
	target, err := filepath.EvalSymlinks(folder)
	if err == nil && (u.lacks(readRight, target) || u.firstClosed(target) != "") {
		return fmt.Errorf("the task user %s may not list %s", u.name, folder)
	}
	return err
}

// lookUpTaskUser returns nil if commands run as the server does.
func lookUpTaskUser(spec string) (*taskUser, error) {
	if spec == "" {
		return nil, nil
	}
	u, err := parseUser(spec)
	switch {
	case err != nil:
		return nil, fmt.Errorf("task user %q: %w", spec, err)
	case os.Geteuid() == 0:
		return u, nil
	case int(u.ids.Uid) == os.Geteuid():
		return nil, fmt.Errorf("task user %q is the server's own user, so it would protect nothing", spec)
	default:
		return nil, fmt.Errorf("task user %q: only a server that runs as root can change user", spec)
	}
}

func parseUser(spec string) (*taskUser, error) {
	name, group, hasGroup := strings.Cut(spec, ":")
	account, err := user.Lookup(name)
	if _, notNumber := parseID(name); err != nil && notNumber == nil {
		account, err = user.LookupId(name)
		if err != nil {
			// Containers often use numbers that have no account.
			account, err = &user.User{Uid: name, Gid: name, Username: name, HomeDir: "/"}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	var groups []string
	if !hasGroup {
		group = account.Gid
		groups, _ = account.GroupIds() // without them the user has fewer rights, never more
	} else if _, notNumber := parseID(group); notNumber != nil {
		found, err := user.LookupGroup(group)
		if err != nil {
			return nil, err
		}
		group = found.Gid
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, group}, groups...) {
		id, err := parseID(text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return &taskUser{
		name: account.Username,
		home: account.HomeDir,
		ids:  syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]},
	}, nil
}

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err
}
