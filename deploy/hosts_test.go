//go:build docker

package deploy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// hosts is a set of containers that have booted systemd, on a network with no way out.
type hosts struct {
	*testing.T
	network string
	names   []string
}

// bootHosts starts containers that see a folder as /packages.
func bootHosts(t *testing.T, packages string, names ...string) *hosts {
	baseImages(t)
	h := &hosts{T: t, network: fmt.Sprint("reprisehosts", os.Getpid()), names: names}
	// Outside Docker's own pools, whose order the Compose test relies on.
	run(t, "docker", "network", "create", "--internal", "--subnet", fmt.Sprintf("198.18.%d.0/24", os.Getpid()%256), h.network)
	t.Cleanup(func() { run(t, "docker", "network", "rm", h.network) })
	boot, err := filepath.Abs("boot-systemd.sh")
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range names {
		// The default filter refuses to make a user namespace, unless the container is given CAP_SYS_ADMIN over the host.
		run(t, "docker", "run", "--detach", "--name", h.network+host, "--hostname", host, "--security-opt", "seccomp=unconfined",
			"--network", h.network, "--network-alias", host, "--dns", "127.0.0.1", "--tmpfs", "/run", "--workdir", "/root",
			"--volume", boot+":/boot-systemd.sh:ro", "--volume", packages+":/packages:ro", "reprise-base", "/boot-systemd.sh")
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(h.try(host, "", "journalctl --lines=30 --unit=reprise --unit=reprise-agent"))
			}
			run(t, "docker", "rm", "--force", h.network+host)
		})
	}
	for _, host := range names {
		h.await(host, "systemctl is-active multi-user.target")
	}
	return h
}

func (h *hosts) try(host, stdin, script string) (string, error) {
	return try(stdin, "docker", "exec", "-i", h.network+host, "timeout", "120", "sh", "-ec", script)
}

func (h *hosts) do(host, script string) string { h.Helper(); return h.feed(host, "", script) }

func (h *hosts) feed(host, stdin, script string) string {
	h.Helper()
	printed, err := h.try(host, stdin, script)
	if err != nil {
		h.Fatal(err)
	}
	return printed
}

func (h *hosts) await(host, condition string) {
	h.Helper()
	h.do(host, "until ("+condition+") >/dev/null 2>&1; do sleep 0.2; done")
}

var (
	hostName   = regexp.MustCompile(`host\d`)
	sshCommand = regexp.MustCompile(`ssh (host\d) (.*) ([|>])`)
)

// follow runs the first block of commands under a heading of the manual, on the hosts that its
// comments name, and counts each host's commands. Docker stands in for ssh.
func (h *hosts) follow(page, heading string) (commands map[string]int) {
	h.Helper()
	_, section, _ := strings.Cut(read(h.T, "../docs/"+page), "# "+heading+"\n")
	_, block, _ := strings.Cut(section, "```sh\n# On ")
	block, _, found := strings.Cut(block, "```")
	if !found {
		h.Fatalf("%s has no steps under %q", page, heading)
	}
	commands = map[string]int{}
	for step := range strings.SplitSeq(block, "\n# On ") {
		where, script, _ := strings.Cut(strings.TrimSpace(step), "\n")
		count := 1 + strings.Count(script, "\n")
		for _, remote := range sshCommand.FindAllStringSubmatch(script, -1) {
			script = strings.Replace(script, remote[0], fmt.Sprintf("echo '%s' %s", h.do(remote[1], remote[2]), remote[3]), 1)
		}
		for _, host := range hostName.FindAllString(where, -1) {
			h.do(host, script)
			commands[host] += count
		}
	}
	return commands
}
