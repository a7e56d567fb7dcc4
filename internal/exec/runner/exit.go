package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

const (
	// exitTemporaryFailure is EX_TEMPFAIL in sysexits.h.
	exitTemporaryFailure = 75
	// exitBySignal is what a shell adds to the number of the signal that killed its program.
	exitBySignal = 128
)

var errSupervisorDied = errors.New("the node's task supervisor died")

// reportedSignals are those for which an exit status is taken at its word: what memory, an operator or a crash
// ends a program with. The statuses of the rest are more often chosen, as git chooses 129 for bad usage,
// and a recovery must not repeat a program that gave up on purpose.
var reportedSignals = []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGABRT}

// endedByItself also holds for a command whose timeout only shortened the linger.
func endedByItself(exit supervisor.Exit, cause error) bool {
	return exit.Ending == supervisor.Exited || exit.Ending == supervisor.Stopped && exit.CutShort && errors.Is(cause, errTimeout)
}

// judge turns an exit into a result. The cause is why the attempt was told to stop, if it was.
func (e *execution) judge(exit supervisor.Exit, cause error) Result {
	code := exit.Status.ExitStatus()
	if exit.Status.Signaled() {
		code = exitBySignal + int(exit.Status.Signal())
	}
	var result Result
	switch {
	case exit.Ending == supervisor.CannotStart:
		return e.program.cannotStart(exit.Errno)
	case endedByItself(exit, cause):
		result = e.judgeStatus(exit.Status)
		if exit.CutShort {
			result.Message = strings.TrimPrefix(result.Message+"; "+e.describeLeftovers(exit), "; ")
		}
	default:
		if cause == nil && exit.Ending == supervisor.LeaseOver {
			cause = errLeaseOver
		}
		cause = cmp.Or(cause, errSupervisorDied)
		if exit.NeverRan {
			return e.stoppedBeforeStart(cause)
		}
		result = e.stopped(cause)
	}
	result.ExitCode = code
	return result
}

func (e *execution) describeLeftovers(exit supervisor.Exit) string {
	when := fmt.Sprintf("%s after the command had ended (--linger)", workflow.Duration(e.program.Linger))
	if exit.Ending != supervisor.Exited {
		when = "at the timeout, after the command had ended"
	}
	return fmt.Sprintf("ended %s, still running %s", cmp.Or(exit.Leftovers, "its other processes"), when)
}

// judgeStatus takes a shell's word for a signal, so that it does not matter whether one stands in between.
func (e *execution) judgeStatus(status syscall.WaitStatus) Result {
	code := status.ExitStatus()
	reported := syscall.Signal(code - exitBySignal)
	switch {
	case status.Signaled():
		return failed(RecoverableError, "killed by signal %s", cmp.Or(signalName(status.Signal()), fmt.Sprint(int(status.Signal()))))
	case slices.Contains(reportedSignals, reported):
		return failed(RecoverableError, "killed by signal %s (exit status %d)", signalName(reported), code)
	case signalName(reported) != "":
		return failed(e.errorOutcome(code, false), "exit status %d, which a shell also gives for signal %s", code, signalName(reported))
	case code != 0:
		return failed(e.errorOutcome(code, code == exitTemporaryFailure), "exit status %d", code)
	}
	return Result{Outcome: Succeeded}
}

func signalName(signal syscall.Signal) string {
	return strings.TrimPrefix(unix.SignalName(signal), "SIG")
}

func (p *program) cannotStart(errno syscall.Errno) Result {
	outcome, hint := OtherError, ""
	switch errno {
	case syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY:
		outcome = RecoverableError
	case syscall.ETIMEDOUT:
		outcome, hint = RecoverableError, fmt.Sprintf(" (it did not start within %s; a file system may be hanging)", limits.CommandStart)
	case syscall.ENOENT:
		hint = " (check its #! line, and that its lines do not end in CRLF)"
	case syscall.ENOEXEC:
		hint = " (a script needs a #! line)"
	case syscall.EINVAL:
		hint = " (an argument holds a NUL byte)"
	}
	return failed(outcome, "cannot run %q in %s: %v%s", p.Path, p.Dir, errno, hint)
}
