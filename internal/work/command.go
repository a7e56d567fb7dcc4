package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reprise/reprise/internal/supervisor"
	"github.com/reprise/reprise/workflow"
)

const (
	shell = "/bin/sh"
	// exitTemporaryFailure is EX_TEMPFAIL in sysexits.h.
	exitTemporaryFailure = 75
)

var (
	usesArguments     = regexp.MustCompile(`\$\{?[@*1-9]`)
	errSupervisorDied = errors.New("the node's task supervisor died")
)

// program is what is known of an attempt's command beside the Attempt. It is part of the handover's format.
type program struct {
	Process   uint64
	Path, Dir string
	// Files are removed when the attempt ends. They include the next two, of which only a mapping has the second.
	Files                      []string
	OutputFile, CheckpointFile string
	// Fault is what was wrong with a checkpoint. It fails the attempt.
	Fault string
}

// createFile makes an empty file for the command, which lasts as long as the attempt.
func (e *execution) createFile(suffix string) (string, error) {
	path, err := e.worker.scratch.create(e.Token, suffix)
	if err == nil {
		e.program.Files = append(e.program.Files, path)
	}
	return path, err
}

func (e *execution) runCommand(ctx context.Context) Result {
	args := e.Task.Command.Args
	if len(args) == 0 {
		args = []string{shell, "-c", e.Task.Command.Shell}
	}
	return e.runProgram(ctx, args, map[string]string{})
}

func (e *execution) runMapping(ctx context.Context) Result {
	mapping := e.Task.Mapping
	script, ok := e.worker.config.Runners[mapping.Runner]
	if !ok {
		return failed(OtherError, "node %s has no runner named %q", e.worker.config.NodeID, mapping.Runner)
	}
	if len(mapping.Args) > 0 && !usesArguments.MatchString(script) {
		script = strings.TrimSpace(script) + ` "$@"`
	}
	args := []string{shell, "-c", script, mapping.Runner}
	for _, arg := range mapping.Args {
		expanded, err := e.expand("args", arg, nil)
		if err != nil {
			return failed(WorkflowError, "%v", err)
		}
		args = append(args, expanded)
	}
	path, err := e.createFile(".checkpoint")
	if err != nil {
		return failed(RecoverableError, "%v", err)
	}
	e.program.CheckpointFile = path
	return e.runProgram(ctx, args, map[string]string{
		"REPRISE_MAPPING":         cmp.Or(mapping.Name, e.Task.Name),
		"REPRISE_CHECKPOINT":      e.Checkpoint,
		"REPRISE_CHECKPOINT_FILE": path,
	})
}

// runProgram runs args with extra variables, and collects its outputs.
func (e *execution) runProgram(ctx context.Context, args []string, variables map[string]string) Result {
	dir, err := e.dir()
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	path, err := findProgram(dir, args[0])
	if err != nil {
		return failed(OtherError, "%v", err)
	}
	outputFile, err := e.createFile(".output")
	if err != nil {
		return failed(RecoverableError, "%v", err)
	}
	e.program.OutputFile = outputFile
	variables["REPRISE_OUTPUT"], variables["PWD"] = outputFile, dir
	environment, err := e.environment(ctx, variables)
	if err != nil {
		return failed(OtherError, "%v", err)
	}
	if ctx.Err() != nil {
		return e.stoppedBeforeStart(context.Cause(ctx))
	}
	e.start(supervisor.Command{Path: path, Args: args, Env: environment, Dir: dir})
	return e.followProgram(ctx)
}

func (e *execution) followProgram(ctx context.Context) Result {
	result, exited := e.follow(ctx)
	if !exited {
		return result
	}
	outputs, err := e.readOutputs(e.program.OutputFile)
	// A command's own failure says more than a half-written output file.
	if err != nil && result.Outcome == Succeeded {
		return failed(OtherError, "REPRISE_OUTPUT: %v", err)
	}
	result.Outputs = outputs
	return result
}

// findProgram looks at both paths here, where a hung file system holds up one attempt and not the supervisor.
func findProgram(dir, name string) (string, error) {
	if info, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("cannot use the folder %s: %w", dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return "", fmt.Errorf("cannot use the folder %s: it is a file", dir)
	}
	if name == shell {
		return shell, nil
	}
	if strings.Contains(name, "/") {
		name = resolve(dir, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %q: %w", name, errors.Unwrap(err))
	}
	return path, nil
}

func (e *execution) start(command supervisor.Command) {
	command.Nice, command.OutlivesLease = e.worker.config.Nice, e.Task.OnIsolation == workflow.IsolationContinue
	e.process = e.worker.supervisor.Start(command, e.printed.add)
	e.program.Process, e.program.Path, e.program.Dir = e.process.ID(), command.Path, command.Dir
}

// follow waits until the command's group is gone, and reports whether it exited by itself.
func (e *execution) follow(ctx context.Context) (_ Result, exited bool) {
	var ticks <-chan time.Time
	if e.program.CheckpointFile != "" {
		ticks = time.Tick(checkpointEvery)
	}
	// The caller is watched too, as it may revoke an attempt that is in the grace of its timeout.
	stop, callerStop := ctx.Done(), e.caller.Done()
	for {
		select {
		case <-stop:
			stop = nil
			e.process.Stop(e.grace(context.Cause(ctx)))
		case <-callerStop:
			callerStop = nil
			e.process.Stop(e.grace(context.Cause(e.caller)))
		case <-ticks:
			if !e.pollCheckpoint() {
				ticks = nil
				e.process.Stop(e.worker.config.KillGrace)
			}
		case exit := <-e.process.Exit():
			cause := cmp.Or(context.Cause(ctx), context.Cause(e.caller))
			if exit.Ending == supervisor.Detached {
				return Result{Suspended: e.suspend(cause)}, false
			}
			if !e.pollCheckpoint() && cause == nil {
				return failed(OtherError, "%s", e.program.Fault), false
			}
			return e.judge(exit, cause), exit.Ending == supervisor.Exited
		}
	}
}

// pollCheckpoint reports whether every checkpoint so far was sound.
func (e *execution) pollCheckpoint() bool {
	if p := &e.program; p.CheckpointFile != "" && p.Fault == "" {
		if err := e.collectCheckpoint(p.CheckpointFile); err != nil {
			p.Fault = err.Error()
		}
	}
	return e.program.Fault == ""
}

func (e *execution) grace(cause error) time.Duration {
	if errors.Is(cause, ErrRevoked) || errors.Is(cause, errLeaseOver) {
		return 0
	}
	return e.worker.config.KillGrace
}

// judge turns an exit into a result. The cause is why the attempt was told to stop, if it was.
func (e *execution) judge(exit supervisor.Exit, cause error) Result {
	code := exit.Status.ExitStatus()
	if exit.Status.Signaled() {
		code = 128 + int(exit.Status.Signal())
	}
	var result Result
	switch exit.Ending {
	case supervisor.CannotStart:
		return e.program.cannotStart(exit.Errno)
	case supervisor.Exited:
		result = e.judgeStatus(exit.Status)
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

func (e *execution) judgeStatus(status syscall.WaitStatus) Result {
	if status.Signaled() {
		name := strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")
		return failed(RecoverableError, "killed by signal %s", cmp.Or(name, fmt.Sprint(int(status.Signal()))))
	}
	if code := status.ExitStatus(); code != 0 {
		return failed(e.errorOutcome(code, code == exitTemporaryFailure), "exit status %d", code)
	}
	return Result{Outcome: Succeeded}
}

func (p *program) cannotStart(errno syscall.Errno) Result {
	outcome, hint := OtherError, ""
	switch errno {
	case syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY:
		outcome = RecoverableError
	case syscall.ENOENT:
		hint = " (check its #! line, and that its lines do not end in CRLF)"
	case syscall.ENOEXEC:
		hint = " (a script needs a #! line)"
	case syscall.EINVAL:
		hint = " (an argument holds a NUL byte)"
	}
	return failed(outcome, "cannot run %q in %s: %v%s", p.Path, p.Dir, errno, hint)
}
