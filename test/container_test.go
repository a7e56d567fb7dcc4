//go:build drills

package test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

var engine = flag.String("engine", "docker", "the program with which the tests run containers")

// makeImage packs a few of this host's programs, with the libraries that they and reprise need.
const makeImage = `set -e; programs="/bin/sh /bin/cat /bin/sleep /usr/bin/id /usr/bin/env /bin/mv"
libraries=$(ldd $programs "$2" 2>/dev/null | grep -o '/[^ ]*\.so[^ ]*' | sort -u)
tar -chf - $programs $libraries 2>/dev/null | "$0" import --change 'ENV FROM_IMAGE=yes' --change 'ENV PATH=/bin:/usr/bin' \
  --change 'WORKDIR /usr' --change "LABEL image=$1" - "$1"`

// containerHost is one node that allows containers, with an image of its own and a folder to mount.
type containerHost struct {
	*reloadable
	node          *localcluster.Node
	image, shared string
	flags         []string
}

// newContainerHost starts no node.
func newContainerHost(t *testing.T) *containerHost {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 || exec.Command(*engine, "info").Run() != nil {
		t.Skipf("this needs Linux, root and %s", *engine)
	}
	t.Parallel()
	h := &containerHost{image: fmt.Sprintf("reprise-test-%d:%s", os.Getpid(), t.Name()), shared: t.TempDir()}
	if output, err := exec.Command("sh", "-c", makeImage, *engine, h.image, binary).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Cleanup(func() { h.ask("rmi", "--force", h.image) })
	if err := errors.Join(os.Chmod(h.shared, 0o777), os.Chmod(filepath.Dir(h.shared), 0o755)); err != nil {
		t.Fatal(err)
	}
	h.flags = []string{"--container-engine", *engine, "--allow-containers", "default=" + h.shared, "--kill-grace", "1s"}
	return h
}

func startContainerHost(t *testing.T, flags ...string) *containerHost {
	t.Helper()
	h := newContainerHost(t)
	h.reloadable = startReloadable(t, 1, append(flags, h.flags...)...)
	h.node = h.Nodes[0]
	return h
}

// ask returns what the engine prints.
func (h *containerHost) ask(args ...string) string {
	h.t.Helper()
	output, err := exec.Command(*engine, args...).Output()
	h.must(err)
	return strings.TrimSpace(string(output))
}

func (h *containerHost) containers() string {
	return h.ask("ps", "--all", "--quiet", "--filter", "label=image="+h.image)
}

// hold starts a task that notes a TERM and goes on until there is a file named go. It returns once that runs.
func (h *containerHost) hold(keys string) client.RunID {
	h.t.Helper()
	h.apply(`
name: held
recovery: off
schedule: {overlap: allow}
tasks:
  - {name: t, secrets: [KEY], container: {image: %q, mounts: ["%s:/shared"], memory: 64MiB, cpus: 0.5}, %s
     command: 'trap "echo got TERM" TERM; echo key $KEY; until [ -e /shared/go ]; do sleep 0.05; done; echo n=1 >> $REPRISE_OUTPUT'}`, h.image, h.shared, keys)
	id := h.start("held")
	h.untilTask(id, "t", client.TaskRunning)
	h.until("the container prints", func() bool { return strings.Contains(h.printed(id, "t"), "key ***") })
	if h.containers() == "" {
		h.t.Fatal("the engine shows no container")
	}
	return id
}

func (h *containerHost) untilNoContainer() {
	h.t.Helper()
	h.until("the engine has no container", func() bool { return h.containers() == "" })
}

// supervisor returns the process id of the node's only child.
func (h *containerHost) supervisor() int {
	h.t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", h.node.PID()))
	var children []byte
	for _, list := range lists {
		some, _ := os.ReadFile(list)
		children = append(children, some...)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(children)))
	h.must(err)
	return pid
}

func TestAContainerWorksAsAnyCommand(t *testing.T) {
	h := startContainerHost(t, "--allow-user", "default=54321", "--work-dir", "/")
	h.write(h.secret, "two\nlines of it")
	h.apply(`
name: w
tasks:
  - {name: make, command: 'echo kept > $REPRISE_RUN_DIR/a; echo rows=3 >> $REPRISE_OUTPUT', keep: a}
  - name: load
    needs: make
    container: {image: %[1]q, mounts: ["%[2]s:/in:ro", "%[2]s:/out"]}
    secrets: [KEY]
    env: {DOCKER_HOST: "not for the client", PATH: /bin:/usr/bin}
    keep: b
    command: |
      set -e
      echo $(id -u) $PWD $FROM_IMAGE ${WITNESS:-none} $REPRISE_TASK $make_rows $(cat $REPRISE_RUN_DIR/a $REPRISE_INPUTS/make.json) ${#KEY} "$KEY" >&2
      if (: > /in/x) 2> /dev/null; then exit 9; fi
      echo written > /out/x; echo more > $REPRISE_RUN_DIR/b
      echo n=5 > $REPRISE_OUTPUT.new; mv $REPRISE_OUTPUT.new $REPRISE_OUTPUT
      (sleep 0.1; echo lingered) &
  - {name: use, needs: load, command: 'cat $REPRISE_RUN_DIR/b %[2]s/x; echo $load_n'}
  - {name: own, container: %[1]q, command: exit 125, allow_failure: true}
  - {name: list, container: %[1]q, dir: bin, command: [./missing], allow_failure: true}
  - {name: unstarted, container: {image: %[1]q, mounts: "%[2]s:/bin/sh"}, command: "true", allow_failure: true}`, h.image, h.shared)
	id := h.settles(h.start("w"), client.RunSucceeded).ID
	for task, want := range map[string]string{
		"load": `54321 /usr yes none load 3 kept {"rows":"3"} 15 ***` + "\nlingered\n",
		"use":  "more\nwritten\n5\n",
		"list": `reprise: cannot run "./missing" in the container: no such file or directory` + "\n",
	} {
		if got := h.printed(id, task); got != want {
			t.Errorf("%s printed %q, want %q", task, got, want)
		}
	}
	for _, want := range []string{"  exit status 125", "  exit status 127", "did not start the container"} {
		h.says(0, want, "status", string(id))
	}
	if left := h.containers(); left != "" {
		t.Errorf("the engine still has %s", left)
	}
}

func TestAContainerIsGoneAfterAnAbortOrATimeoutAndOutlastsAReload(t *testing.T) {
	h := startContainerHost(t)
	id := h.hold("")
	described := h.ask("inspect", h.containers())
	if strings.Contains(described, "open-sesame") || !strings.Contains(described, `"Memory": 67108864`) || !strings.Contains(described, `"NanoCpus": 500000000`) {
		t.Errorf("the engine must know the limits, and not the secret:\n%s", described)
	}
	h.says(0, "", "abort", string(id))
	h.settles(id, client.RunAborted)
	if left, printed := h.containers(), h.printed(id, "t"); left != "" || !strings.Contains(printed, "got TERM") {
		t.Errorf("after an abort the engine has %q, and the task printed %q", left, printed)
	}

	h.apply("{name: slow, recovery: off, tasks: [{name: t, container: %q, command: sleep 600, timeout: 2s}]}", h.image)
	id = h.settles(h.start("slow"), client.RunFailed).ID
	h.says(0, "timed out after 2s", "status", string(id))
	h.untilNoContainer()

	id = h.hold("")
	before := h.containers()
	h.reload(h.node)
	if after := h.containers(); after != before {
		t.Errorf("a reload changed the containers from %q to %q", before, after)
	}
	h.write(filepath.Join(h.shared, "go"), "")
	h.settles(id, client.RunSucceeded)
	if task := h.task(id, "t"); task.Outputs["n"] != "1" || len(task.Attempts) != 1 || h.containers() != "" {
		t.Errorf("after a reload: %+v", task)
	}
}

func TestAContainerIsGoneWithItsServer(t *testing.T) {
	h := startContainerHost(t)
	h.hold("")
	h.node.Kill()
	h.untilNoContainer()

	h.startAll()
	h.hold("")
	// Both are stopped first, so that neither can act on the other's death.
	supervisor := h.supervisor()
	h.must(h.node.Freeze())
	h.must(syscall.Kill(supervisor, syscall.SIGSTOP))
	h.must(syscall.Kill(supervisor, syscall.SIGKILL))
	h.node.Kill()
	h.untilNoContainer()
}

func TestAContainerIsGoneWithTheLeaseOfAFrozenServer(t *testing.T) {
	h := startContainerHost(t, "--lease", "10s")
	h.hold("on_isolation: continue,")
	onlySpared := h.containers()
	h.hold("")
	h.must(h.node.Freeze())
	h.until("only the container that may continue is left", func() bool { return h.containers() == onlySpared })
	h.write(filepath.Join(h.shared, "go"), "")
	h.untilNoContainer()
	h.must(h.node.Thaw())
}

func TestAContainerIsGoneWithItsAgent(t *testing.T) {
	h, secrets := newContainerHost(t), t.TempDir()
	h.reloadable = &reloadable{cluster: newCluster(t, localcluster.Config{Nodes: 1, Client: client.Config{Token: "rpt_admin"}})}
	h.write(filepath.Join(secrets, "KEY"), "open-sesame")
	h.startAll()
	h.must(h.Guard(t.Context()))
	agent, err := h.AddAgent(t.Context(), "db1", "default")
	h.must(err)
	agent.Flags = append([]string{"--allow-user", "default=54321", "--secrets-dir", secrets, "--work-dir", "/"}, h.flags...)
	h.must(agent.Start())
	h.must(agent.WaitReady(t.Context()))
	id := h.hold("user: '54321',")
	if user := h.ask("inspect", "--format", "{{.Config.User}}", h.containers()); user != "54321:54321" || h.task(id, "t").Attempts[0].Node != "db1" {
		t.Errorf("the container's user is %s, in %+v", user, h.task(id, "t"))
	}
	agent.Kill()
	h.untilNoContainer()
}
