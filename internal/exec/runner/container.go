package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/reprise/reprise/internal/exec/container"
	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/lang/hosting"
)

// openEngine first removes what an earlier server left, unless its commands are inherited.
func (r *Runner) openEngine(inherits bool) error {
	c := &r.config
	if len(c.AllowContainers) == 0 {
		return nil
	}
	r.engine = &container.Engine{Program: c.ContainerEngine, Dir: filepath.Join(c.DataDir, "containers"), Node: c.NodeID}
	for name, value := range r.environment {
		r.engine.Env = append(r.engine.Env, name+"="+value)
	}
	if container.NeedsLibraries() {
		c.Logger.Warn("this build runs containers only from images that have this host's C library; build it with CGO_ENABLED=0")
	}
	if !inherits {
		// Only a warning, as the engine may start later, and they ended with their tethers.
		if err := r.engine.RemoveAll(); err != nil {
			c.Logger.Warn("cannot look for containers of an earlier server", "error", err)
		}
		if err := os.RemoveAll(r.engine.Dir); err != nil {
			return err
		}
	}
	if err := r.engine.Install(); err != nil {
		return fmt.Errorf("prepare the folder for containers: %w", err)
	}
	return nil
}

// runInContainer is runProgram for a task that has a container. The engine's client is the supervisor's command.
func (e *execution) runInContainer(ctx context.Context, args []string) Result {
	dir, err := e.expand("dir", e.Task.Dir, nil)
	if err != nil {
		return failed(WorkflowError, "%v", err)
	}
	if !e.runner.lookups.do(ctx, func() { err = e.runner.checkMounts(e.Task.Container.Mounts) }) {
		return e.stoppedBeforeStart(context.Cause(ctx))
	}
	if err != nil {
		return failed(RecoverableError, "%v", err)
	}
	if err := e.createFiles(); err != nil {
		return failed(RecoverableError, "%v", err)
	}
	variables := map[string]string{}
	environment, err := e.environment(ctx, variables)
	if err != nil {
		return failed(OtherError, "%v", err)
	}
	shared := []hosting.Source{{Path: e.folder.path}, {Path: e.program.Folder}}
	if inputs := variables[inputsVariable]; inputs != "" {
		shared = append(shared, hosting.Source{Path: inputs, ReadOnly: true})
	}
	config := &e.runner.config
	command, err := e.runner.engine.Command(container.Attempt{
		Container: e.Task.Container, Token: e.Token, Workflow: e.Workflow, RunID: e.RunID, Task: e.Task.Name, User: e.program.User, Shared: shared,
		Program: container.Program{Args: args, Env: environment, Dir: dir, Nice: config.Nice, Linger: config.Linger, ProgressFile: e.program.file(progressFile)},
	})
	if err != nil {
		return failed(RecoverableError, "%v", err)
	}
	e.program.Tether = command.Tether.Path
	if ctx.Err() != nil {
		return e.stoppedBeforeStart(context.Cause(ctx))
	}
	e.start(command)
	return e.followProgram(ctx)
}

// checkMounts refuses a path that a task could turn into a link, which the engine would follow as root.
// To look only for a link that is there would not do, as one could come before the engine looks.
func (r *Runner) checkMounts(mounts []string) error {
	users := slices.DeleteFunc(r.taskUsers(), func(u *taskUser) bool { return u.ids.Uid == 0 })
	for _, text := range mounts {
		mount, _ := hosting.ParseMount(text) // it was validated
		for _, user := range users {
			if step, err := user.firstReplaceable(mount.Path); err != nil {
				return fmt.Errorf("cannot mount %s: %w", mount.Path, err)
			} else if step != "" {
				return fmt.Errorf("cannot mount %s, as the task user %s could put a link in place of %s; no task user may own or write the folders above a mount",
					mount.Path, user.name, step)
			}
		}
	}
	return nil
}

// judgeContainer keeps the exit status of the engine's client from passing for the command's.
func (e *execution) judgeContainer(exit supervisor.Exit, cause error) (_ Result, exited bool) {
	content, _, _ := e.program.readEnd(progressFile, int64(len(container.Started))) // only its own task can have spoilt it
	progress := string(content)
	result, exited := e.judge(exit, cause), endedByItself(exit, cause)
	if exited && progress == container.Ended {
		return result, true
	}
	// A reload may have taken the engine away.
	if engine := e.runner.engine; engine != nil && !exit.NeverRan {
		if err := engine.Remove(e.Token); err != nil {
			e.runner.config.Logger.Warn("cannot remove the container of an ended attempt", "run", e.RunID, "task", e.Task.Name, "error", err)
		}
	}
	switch client := filepath.Base(e.program.Path); {
	case !exited || result.ExitCode == exitBySignal+int(syscall.SIGKILL):
		return result, false
	case progress == "":
		return failed(RecoverableError, "%s did not start the container (exit status %d); the task's log says why", client, result.ExitCode), false
	default:
		return failed(RecoverableError, "%s lost the container before its command had ended (exit status %d)", client, result.ExitCode), false
	}
}
