package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/workflow"
)

const (
	shell = "/bin/sh"
	// defaultPath is what shells search when PATH is unset.
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

var (
	usesArguments = regexp.MustCompile(`\$\{?[@*1-9]`)
	ownPath       = regexp.MustCompile(`\$PATH\b|\$\{PATH\}`)
)

// program is what is known of an attempt's command beside the Attempt. It is part of the handover's format.
type program struct {
	Process   uint64
	Path, Dir string
	Linger    time.Duration
	// User is the task's, or nil for the server's own.
	User *syscall.Credential
	// Folder holds the attempt's files, unless it has only the LoneFile of its outputs.
	// Tether is a container's pipe. They all go when the attempt ends.
	LoneFile, Folder, Tether string
	// Checkpoints says that it is a mapping.
	Checkpoints bool
	// Fault is what was wrong with a checkpoint. It fails the attempt.
	Fault string
}

func (e *execution) runCommand(ctx context.Context) Result {
	args := e.Task.Command.Args
	if len(args) == 0 {
		args = []string{shell, "-c", e.Task.Command.Shell}
	}
	if e.Task.Container != nil {
		return e.runInContainer(ctx, args)
	}
	return e.runProgram(ctx, args, map[string]string{})
}

func (e *execution) runMapping(ctx context.Context) Result {
	mapping := e.Task.Mapping
	script, ok := e.runner.config.Runners[mapping.Runner]
	if !ok {
		return failed(OtherError, "node %s has no runner named %q", e.runner.config.NodeID, mapping.Runner)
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
	e.program.Checkpoints = true
	return e.runProgram(ctx, args, map[string]string{"REPRISE_MAPPING": cmp.Or(mapping.Name, e.Task.Name), "REPRISE_CHECKPOINT": e.Checkpoint})
}

// runProgram runs args with extra variables, and collects its outputs.
func (e *execution) runProgram(ctx context.Context, args []string, variables map[string]string) Result {
	dir, err := e.dir()
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	var path string
	if !e.runner.lookups.do(ctx, func() { path, err = e.findProgram(dir, args[0]) }) {
		result := e.stoppedBeforeStart(context.Cause(ctx))
		if result.Outcome == RecoverableError {
			result.Message += " looking for " + args[0] + " from " + dir
		}
		return result
	}
	if err != nil {
		return failed(OtherError, "%v", err)
	}
	if err := e.createFiles(); err != nil {
		return failed(RecoverableError, "%v", err)
	}
	variables["PWD"] = dir
	if e.program.Checkpoints {
		variables["REPRISE_CHECKPOINT_FILE"] = e.program.file(checkpointFile)
	}
	environment, err := e.environment(ctx, variables)
	if err != nil {
		return failed(OtherError, "%v", err)
	}
	if ctx.Err() != nil {
		return e.stoppedBeforeStart(context.Cause(ctx))
	}
	e.start(supervisor.Command{Path: path, Args: args, Env: environment, Dir: dir, User: e.program.User})
	return e.followProgram(ctx)
}

func (e *execution) followProgram(ctx context.Context) Result {
	result, exited := e.follow(ctx)
	if !exited {
		return result
	}
	outputs, err := e.readOutputs()
	// A command's own failure says more than a half-written output file.
	if err != nil && result.Outcome == Succeeded {
		return failed(OtherError, "REPRISE_OUTPUT: %v", err)
	}
	result.Outputs = outputs
	if result.Outcome == Succeeded && len(e.Task.Keep) > 0 {
		return e.keep(ctx, result)
	}
	return result
}

// findProgram searches as the task's shell would. It looks at the paths here, where a hung
// file system holds up one attempt and not the supervisor's starts.
func (e *execution) findProgram(dir, name string) (string, error) {
	if info, err := e.runner.lookups.stat(dir); err != nil {
		return "", fmt.Errorf("cannot use the folder %s: %w", dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return "", fmt.Errorf("cannot use the folder %s: it is a file", dir)
	}
	if name == shell {
		return shell, nil
	}
	if strings.Contains(name, "/") {
		path, err := exec.LookPath(resolve(dir, name))
		if err != nil {
			return "", fmt.Errorf("cannot run %q: %w", resolve(dir, name), errors.Unwrap(err))
		}
		return path, nil
	}
	folders, set := e.lookup("PATH")
	if !set {
		folders = defaultPath
	}
	// env is not expanded, but a list with such a PATH has always found the server's programs, as its author meant.
	searched := ownPath.ReplaceAllLiteralString(folders, cmp.Or(e.runner.environment["PATH"], defaultPath))
	for folder := range strings.SplitSeq(searched, ":") {
		if path, err := exec.LookPath(filepath.Join(resolve(dir, folder), name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot run %q: it is not in the task's PATH, %s", name, folders)
}

func (e *execution) start(command supervisor.Command) {
	command.Nice, command.OutlivesLease = e.runner.config.Nice, e.Task.OnIsolation == workflow.IsolationContinue
	command.StartWithin, command.Linger = limits.CommandStart, e.runner.config.Linger
	e.program.Linger = command.Linger
	e.process = e.runner.supervisor.Start(command, e.printed.add)
	e.program.Process, e.program.Path, e.program.Dir = e.process.ID(), command.Path, command.Dir
}

// follow waits until the command's group is gone, and reports whether it exited by itself.
func (e *execution) follow(ctx context.Context) (_ Result, exited bool) {
	var ticks <-chan time.Time
	if e.program.Checkpoints {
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
				e.process.Stop(e.runner.config.KillGrace)
			}
		case exit := <-e.process.Exit():
			e.backlog = exit.Backlog
			cause := cmp.Or(context.Cause(ctx), context.Cause(e.caller))
			if exit.Ending == supervisor.Detached {
				return Result{Suspended: e.suspend(cause)}, false
			}
			if !e.pollCheckpoint() && cause == nil {
				return failed(OtherError, "%s", e.program.Fault), false
			}
			if e.program.Tether != "" {
				return e.judgeContainer(exit, cause)
			}
			return e.judge(exit, cause), endedByItself(exit, cause)
		}
	}
}

// pollCheckpoint reports whether every checkpoint so far was sound.
func (e *execution) pollCheckpoint() bool {
	if p := &e.program; p.Checkpoints && p.Fault == "" {
		if err := e.collectCheckpoint(); err != nil {
			p.Fault = err.Error()
		}
	}
	return e.program.Fault == ""
}

func (e *execution) grace(cause error) time.Duration {
	if errors.Is(cause, ErrRevoked) || errors.Is(cause, errLeaseOver) {
		return 0
	}
	return e.runner.config.KillGrace
}
