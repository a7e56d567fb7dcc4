package supervisor

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Config holds what all commands share.
type Config struct {
	// Dir holds the lock that keeps two supervisors apart.
	Dir string
}

// Command is a program to run. Its standard input is empty.
type Command struct {
	Path string
	Args []string // including the program's name
	Env  []string
	Dir  string
	// User runs the command. Nil means the server's own user.
	User *syscall.Credential
	// Tether, if set, takes the command's TERM and its KILL. It also ends with the command's first process.
	Tether *Tether
	// Nice is given to the command's group as soon as it has started.
	Nice int
	// StartWithin, if set, bounds an exec that blocks. Past it the Errno is ETIMEDOUT.
	StartWithin time.Duration
	// Linger is how long the other processes may go on once the first has ended.
	Linger time.Duration
	// OutlivesLease lets the command run on, though not start, once the lease is over.
	OutlivesLease bool
}

// Ending says why a command ended.
type Ending int

// The endings.
const (
	// Exited means that the command ended by itself.
	Exited Ending = iota
	// Stopped means that Process.Stop reached it first.
	Stopped
	// LeaseOver means that the lease ran out.
	LeaseOver
	// Lost means that the supervisor died or was closed.
	Lost
	// CannotStart means that the system refused to run it.
	CannotStart
	// Detached means that the command has not ended, and is left to the next server.
	Detached
)

// Exit is the end of a command and of everything that it started.
type Exit struct {
	Ending Ending
	// NeverRan is set when it is certain that the program did not start.
	NeverRan bool
	// Status is that of the first process, unless NeverRan is set or Ending is Lost.
	Status syscall.WaitStatus
	// Errno is the reason for CannotStart.
	Errno syscall.Errno
	// CutShort says that the first process ended by itself and others were then ended, at
	// the end of the Linger or for the Ending. Leftovers names those that could be seen.
	CutShort  bool
	Leftovers string
	// Backlog counts the other commands that were waiting for their turn to start.
	Backlog int
}

// Deadline is a reading of a clock that all processes share, that nobody can set,
// and that goes on while the machine sleeps. The zero Deadline has passed.
type Deadline time.Duration

// DeadlineAt converts a time. A pause during the call can only make the result earlier.
func DeadlineAt(t time.Time) Deadline {
	now := sinceBoot()
	return Deadline(now + time.Until(t))
}

// Remaining is zero or less once d has passed.
func (d Deadline) Remaining() time.Duration { return time.Duration(d) - sinceBoot() }

func sinceBoot() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(bootClock, &now); err != nil {
		panic("read the boot clock: " + err.Error())
	}
	return time.Duration(now.Nano())
}

// The two processes exchange gob values over two pipes. The server sends a Config and
// then requests; the supervisor sends a greeting and then events. After a reload they are
// different binaries, so all that they exchange is part of the handover's format.
const (
	requestsFD = 3
	eventsFD   = 4
)

type greeting struct {
	Error    string
	Identity identity
	// The rest is for a server that follows another.
	Note   []byte
	Lease  Deadline
	LastID uint64
}

// request starts or stops the command ID or, without an ID, extends the lease.
// Detach ends its batch, and only the note for the next server follows it.
type request struct {
	Detach bool
	ID     uint64
	Start  *Command
	Grace  time.Duration
	Lease  Deadline
}

func endsInDetach(batch []request) bool { return len(batch) > 0 && batch[len(batch)-1].Detach }

// event carries some of a command's output, or its Exit, which comes last.
// Detached answers Detach, and ends the stream.
type event struct {
	Detached bool
	ID       uint64
	Output   []byte
	Exit     *Exit
}
