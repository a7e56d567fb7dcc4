// Package container runs a command in a container of Docker or Podman.
//
// A container is no descendant of the node's supervisor, and killing the engine's client would
// leave it running. So its first process is this very program, mounted from the node. That reads
// what to run from a supervisor.Tether, and exits when the tether ends. Ending a container
// therefore needs neither the server nor the engine.
package container

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/reprise/reprise/internal/exec/supervisor"
	"github.com/reprise/reprise/internal/lang/hosting"
	"github.com/reprise/reprise/internal/limits"
	"github.com/reprise/reprise/internal/sleep"
	"github.com/reprise/reprise/workflow"
)

const removalPoll = 50 * time.Millisecond

// Engine is a node's means of running containers.
type Engine struct {
	// Program is the path of the client, and Env its environment.
	Program string
	Env     []string
	// Dir holds the tethers and the copy of this program. With Node, it marks the node's containers.
	Dir, Node string
}

// Find returns the path of the named client or, with no name, of docker or else podman.
func Find(name string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("containers need a node that runs Linux")
	}
	if name != "" {
		return exec.LookPath(name)
	}
	for _, name := range [...]string{"docker", "podman"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither docker nor podman is in the PATH; install one, or give --container-engine")
}

// NeedsLibraries reports whether this program can start only in an image that has the host's C library.
func NeedsLibraries() bool {
	build, known := debug.ReadBuildInfo()
	return known && slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"})
}

// Install copies this program to where the engine can mount it. Its own file will not do, as
// an upgrade replaces that. Running containers keep the copy that they have.
func (e *Engine) Install() error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return err
	}
	next, err := os.Create(e.initFile() + ".new")
	if err != nil {
		return err
	}
	_, err = next.ReadFrom(self)
	if err := errors.Join(err, next.Chmod(0o755), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), e.initFile())
}

func (e *Engine) initFile() string { return filepath.Join(e.Dir, "init") }

// Attempt is what one container is made for.
type Attempt struct {
	*workflow.Container
	Token                 uint64
	Workflow, RunID, Task string
	// User is nil for the server's own.
	User *syscall.Credential
	// Shared holds the node's own folders that the task uses. They keep their paths in the container.
	Shared []hosting.Source
	Program
}

// Command returns the client's command, and makes the pipe of its tether, which the caller must remove.
func (e *Engine) Command(a Attempt) (command supervisor.Command, err error) {
	var message bytes.Buffer
	if err := gob.NewEncoder(&message).Encode(a.Program); err != nil {
		return command, err
	}
	tether := filepath.Join(e.Dir, strconv.FormatUint(a.Token, 10))
	if err := errors.Join(syscall.Mkfifo(tether, 0o644), os.Chmod(tether, 0o644)); err != nil {
		return command, fmt.Errorf("make the pipe %s: %w", tether, err)
	}
	args := slices.Concat([]string{
		e.Program, "run", "--rm", "--init=false", "--no-healthcheck", "--entrypoint=" + initPath,
		// The engine's log would hold the output with its secrets unmasked.
		"--log-driver=none",
		"--label=" + e.nodeLabel(), "--label=" + attemptLabel(a.Token),
		"--label=reprise.workflow=" + a.Workflow, "--label=reprise.run=" + a.RunID, "--label=reprise.task=" + a.Task,
		mountOption(hosting.Source{Path: e.initFile(), ReadOnly: true}, initPath),
		mountOption(hosting.Source{Path: tether, ReadOnly: true}, tetherPath),
	}, e.userOptions(a.User), a.resourceOptions(), []string{a.Image, initArgument})
	return supervisor.Command{
		Path: e.Program, Args: args, Env: e.Env, Dir: "/",
		// Podman has no daemon, so only its client can remove the container.
		Tether: &supervisor.Tether{Path: tether, Message: message.Bytes(), Cleanup: limits.ContainerRemoval},
	}, nil
}

func (e *Engine) nodeLabel() string { return "reprise.node=" + e.Node + ":" + e.Dir }

func attemptLabel(token uint64) string { return fmt.Sprint("reprise.attempt=", token) }

// userOptions gives a container the rights that the task would have outside it, and no more.
func (e *Engine) userOptions(user *syscall.Credential) []string {
	if user == nil {
		user = &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}
	}
	options := []string{fmt.Sprintf("--user=%d:%d", user.Uid, user.Gid), "--cap-drop=ALL", "--security-opt=no-new-privileges"}
	for _, group := range user.Groups {
		options = append(options, fmt.Sprint("--group-add=", group))
	}
	if filepath.Base(e.Program) == "podman" && os.Geteuid() != 0 {
		options = append(options, "--userns=keep-id") // or the number would mean another user inside
	}
	return options
}

// resourceOptions reads values that were validated with their workflow.
func (a *Attempt) resourceOptions() (options []string) {
	if a.Memory != "" {
		bytes, _ := hosting.ParseMemory(a.Memory)
		options = append(options, fmt.Sprint("--memory=", bytes), fmt.Sprint("--memory-swap=", bytes))
	}
	if a.CPUs != 0 {
		options = append(options, fmt.Sprintf("--cpus=%.3f", a.CPUs))
	}
	for _, source := range a.Shared {
		options = append(options, mountOption(source, source.Path))
	}
	for _, text := range a.Mounts {
		mount, _ := hosting.ParseMount(text)
		options = append(options, mountOption(mount.Source, mount.Target))
	}
	return options
}

// mountOption uses --mount, which is a line of CSV, because --volume would create a missing path as root.
func mountOption(source hosting.Source, target string) string {
	fields := []string{"type=bind", "source=" + source.Path, "target=" + target}
	if source.ReadOnly {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a Builder takes anything
	return "--mount=" + strings.TrimSuffix(line.String(), "\n")
}

// Remove returns once the engine no longer has the attempt's container.
func (e *Engine) Remove(token uint64) error { return e.remove("--filter=label=" + attemptLabel(token)) }

// RemoveAll does so for every container of the node.
func (e *Engine) RemoveAll() error { return e.remove() }

func (e *Engine) remove(filters ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), limits.ContainerRemoval)
	defer cancel()
	list := append([]string{"ps", "--all", "--quiet", "--filter=label=" + e.nodeLabel()}, filters...)
	for {
		found, err := e.ask(ctx, list...)
		if err != nil || len(found) == 0 {
			return err
		}
		_, _ = e.ask(ctx, append([]string{"rm", "--force", "--volumes"}, found...)...) // it refuses one that is being removed
		_ = sleep.For(ctx, removalPoll)
	}
}

// ask returns the words that the client prints.
func (e *Engine) ask(ctx context.Context, args ...string) ([]string, error) {
	var complaint strings.Builder
	client := exec.CommandContext(ctx, e.Program, args...)
	client.Env, client.Stderr, client.WaitDelay = e.Env, &complaint, time.Second
	answer, err := client.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", e.Program, args[0], err, strings.TrimSpace(complaint.String()))
	}
	return strings.Fields(string(answer)), nil
}
