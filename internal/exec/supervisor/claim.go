package supervisor

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// takeoverWait bounds the wait for an earlier supervisor's processes to die.
	takeoverWait = 30 * time.Second
	takeoverPoll = 5 * time.Millisecond
	// markPrefix begins the variable that says whose descendant a process is.
	markPrefix = "REPRISE_SUPERVISION="
)

// identity is enough to find a dead supervisor's processes, and no others.
type identity struct {
	// Realm names the boot and the namespace in which process IDs have their meaning.
	Realm [64]byte
	// LockFile is the device and inode. A copy of a live folder must not kill the original's tasks.
	LockFile [2]uint64
	Nonce    [26]byte
	// Session is the supervisor's process ID, and the session of its commands.
	Session int64
	// LastAlive is a processClock reading at which Session was still the supervisor's.
	LastAlive int64
}

// mark returns the variable for a command's environment.
func (id *identity) mark(command uint64) string {
	return markPrefix + string(id.Nonce[:]) + strconv.FormatUint(command, 10)
}

// commandOf returns the ID in a process's mark, or 0 if it has none of this supervisor's.
func (id *identity) commandOf(pid int) uint64 {
	for variable := range strings.SplitSeq(environmentOf(pid), "\x00") {
		if number, ours := strings.CutPrefix(variable, markPrefix+string(id.Nonce[:])); ours {
			command, _ := strconv.ParseUint(number, 10, 64)
			return command
		}
	}
	return 0
}

// process is a row of the system's process table.
type process struct {
	pid, group, session int
	name                string
	started             int64 // by processClock
	zombie              bool
}

// killLeftovers kills what the supervisor started, and waits until it is dead.
//
// A session's number is reused only after its last member has gone. So a session is
// the supervisor's if any member bears its mark, or was there while it lived.
func (id *identity) killLeftovers() error {
	sessions := map[int]bool{}
	for deadline := time.Now().Add(takeoverWait); ; time.Sleep(takeoverPoll) {
		table, err := processTable()
		if err != nil {
			return fmt.Errorf("list processes: %w", err)
		}
		for _, p := range table {
			if p.session == int(id.Session) && p.started <= id.LastAlive || id.commandOf(p.pid) != 0 {
				sessions[p.session] = true
			}
		}
		table = slices.DeleteFunc(table, func(p process) bool { return !sessions[p.session] })
		clear(sessions)
		var alive []int
		for _, p := range table {
			switch {
			case !p.zombie && syscall.Kill(p.pid, syscall.SIGKILL) == nil:
				alive = append(alive, p.pid)
				// It may have begun a session of its own since the table was read.
				sessions[p.session], sessions[p.pid] = true, true
			case p.zombie && p.pid != int(id.Session):
				// A server that is process 1 inherits these. Any other gets ECHILD.
				_, _ = syscall.Wait4(p.pid, nil, syscall.WNOHANG, nil)
			}
		}
		if len(alive) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v of earlier tasks are still alive %s after SIGKILL", alive, takeoverWait)
		}
	}
}

// claim is a supervisor's hold on its folder: a locked file that holds its identity.
type claim struct {
	lock     *flock.Flock
	file     *os.File
	identity identity
}

// takeOver waits for the folder's last supervisor, and finishes its work if it was killed.
func takeOver(dir string) (*claim, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "supervisor.lock")
	c := &claim{lock: flock.New(path)}
	ctx, cancel := context.WithTimeout(context.Background(), takeoverWait)
	defer cancel()
	_, err := c.lock.TryLockContext(ctx, takeoverPoll)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s is still locked after %s: another server uses this folder, or its tasks cannot be killed", path, takeoverWait)
	} else if err != nil {
		return nil, err
	}
	c.file, err = os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(c.file.Fd()), &stat); err != nil {
		return nil, err
	}
	c.identity = identity{Realm: processRealm(), LockFile: [2]uint64{deviceOf(&stat), stat.Ino}, Session: int64(os.Getpid())}
	copy(c.identity.Nonce[:], rand.Text())
	var earlier identity
	// A supervisor that ends in good order leaves the file empty.
	if binary.Read(c.file, binary.BigEndian, &earlier) == nil && earlier.Realm == c.identity.Realm && earlier.LockFile == c.identity.LockFile {
		if err := earlier.killLeftovers(); err != nil {
			return nil, err
		}
	}
	return c, c.noteAlive()
}

// noteAlive needs no sync: no process outlives a loss of the page cache.
func (c *claim) noteAlive() error {
	now := c.identity
	now.LastAlive = processClock()
	record, err := binary.Append(nil, binary.BigEndian, now)
	if err == nil {
		_, err = c.file.WriteAt(record, 0)
	}
	return err
}

func (c *claim) release() error { return c.file.Truncate(0) }
