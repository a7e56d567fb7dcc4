//go:build docker

package deploy_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	asFirstAdmin = "export REPRISE_TOKEN_FILE=/etc/reprise/admin.token REPRISE_CA_FILE=/etc/reprise/ca.pem\n"
	asRoot       = "export REPRISE_CLUSTER_SECRET_FILE=/etc/reprise/cluster.secret\n"
)

// pry fails if a task can do more than it should. hold notes its start, and runs until it is released.
const workflows = `
name: pry
tasks:
  - name: a
    command: |
      set -ex
      test "$(id -un)" = reprise-tasks
      touch mine "$REPRISE_RUN_DIR/mine"
      for closed in /etc/reprise/cluster.secret /etc/reprise/admin.token /var/lib/reprise/data; do
        if test -r $closed; then exit 1; fi
      done
      grep -E 'CapEff:\s+0+$' /proc/self/status
      grep -E 'NoNewPrivs:\s+1' /proc/self/status
      findmnt --noheadings --options ro /etc
---
name: hold
tasks:
  - name: a
    command: echo started | tee -a held; until test -e released; do sleep 0.1; done; echo released
`

func TestPackages(t *testing.T) {
	t.Parallel()
	fillBuildCache(t)
	packages := t.TempDir()
	dist := func(version, folder string) {
		run(t, "env", "PLATFORMS=linux/"+runtime.GOARCH, "VERSION="+version, "DIST="+filepath.Join(packages, folder), "make", "-C", "..", "dist")
	}
	// Package managers must take these in this order.
	dist("v1.2.0-rc1", "old")
	dist("v1.2.0", "new")

	t.Run("Deb", func(t *testing.T) {
		t.Parallel()
		h := bootHosts(t, packages, "host1", "host2", "host3", "host4", "host5")
		for _, host := range h.names {
			h.do(host, "cp /packages/old/*.deb .")
		}
		h.install()
		h.upgradeUnderATask()
		h.addANode()
		h.restore()
		h.addAnAgent()
		h.remove()
	})
	t.Run("RPM", func(t *testing.T) {
		t.Parallel()
		listing := run(t, "sh", "-c", `cd "$0" && sha256sum --check SHA256SUMS && rpm --query --list --verbose --scripts --package *.rpm`, packages+"/new")
		for _, part := range []string{
			"/usr/bin/reprise", "/systemd/system/reprise.service", "/sysusers.d/reprise.conf", "/zsh/site-functions/_reprise", "drwx------", "systemd-sysusers",
		} {
			if !strings.Contains(listing, part) {
				t.Errorf("the package lacks %s:\n%s", part, listing)
			}
		}
	})
	t.Run("CertificateRenewal", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		run(t, "sh", "-c", `tar -C "$0" --strip-components=1 -xf "$1"/new/*.tar.gz`, dir, packages)
		checkRenewal(t, filepath.Join(dir, "reprise"))
	})
}

func (h *hosts) install() {
	for host, commands := range h.follow("deployment.md", "Three hosts with systemd") {
		if commands > 4 {
			h.Errorf("%s takes %d commands", host, commands)
		}
	}
	h.await("host1", asFirstAdmin+"reprise token list")
	h.feed("host1", workflows, asFirstAdmin+"reprise apply -f -")
	h.do("host1", asFirstAdmin+"reprise start pry --wait || { reprise logs 1; exit 1; }")
	h.do("host1", "grep -q __start_reprise /usr/share/bash-completion/completions/reprise")
	// It reports an unknown key without failing.
	if said := h.do("host1", "systemd-analyze verify /usr/lib/systemd/system/reprise*.service 2>&1"); said != "" {
		h.Error(said)
	}
}

func (h *hosts) upgradeUnderATask() {
	servers := h.names[:3]
	h.do("host1", asFirstAdmin+"reprise start hold")
	h.await("host1", asFirstAdmin+"reprise logs 2 a | grep ^started")
	for _, host := range h.names {
		h.do(host, "rm *.deb; cp /packages/new/*.deb .")
	}
	const process = "systemctl show --property=MainPID reprise"
	before := h.do("host1", process)
	h.follow("upgrades.md", "Upgrade a cluster")
	h.await("host1", asFirstAdmin+`test $(reprise cluster status -o json | grep -o '"v1.2.0"' | wc -l) -ge 3`)
	if after := h.do("host1", process); after != before {
		h.Errorf("the server went from %s to %s", before, after)
	}
	var starts string
	for _, host := range servers {
		starts += h.do(host, "cd /var/lib/reprise/work; touch held released; cat held")
	}
	if output := h.do("host1", asFirstAdmin+"reprise wait 2 >&2; reprise logs 2 a"); starts != "started" || !strings.Contains(output, "released") {
		h.Errorf("the task noted %q and printed %q", starts, output)
	}

	h.do("host1", "cp /etc/reprise/reprise.yaml sound.yaml; echo 'slots: many' >> /etc/reprise/reprise.yaml")
	if _, err := h.try("host1", "", "systemctl reload reprise"); err == nil {
		h.Error("a reload with bad settings seems to succeed")
	}
	h.do("host1", "cp sound.yaml /etc/reprise/reprise.yaml\n"+asFirstAdmin+"reprise ready")
}

func (h *hosts) awaitFollowers(count int) {
	h.Helper()
	h.await("host4", asRoot+fmt.Sprintf("test $(reprise cluster status | grep -cE '^n[0-9] +follower') = %d", count))
}

func (h *hosts) addANode() {
	h.follow("operations.md", "Add a node")
	h.awaitFollowers(3)
}

func (h *hosts) restore() {
	h.follow("operations.md", "Back up")
	h.do("host1", asFirstAdmin+"reprise delete pry")
	h.follow("operations.md", "Restore")
	h.awaitFollowers(3)
	h.do("host1", asFirstAdmin+"reprise status 2; reprise start pry --wait")
}

func (h *hosts) addAnAgent() {
	h.follow("deployment.md", "Agents")
	onAgent := strings.NewReplacer("- name: a", "- name: a\n    run_on: {role: db}", "admin.token", "agent.token", "reprise/data", "reprise/agent")
	h.feed("host1", onAgent.Replace(workflows), asFirstAdmin+"reprise apply -f -")
	h.do("host1", asFirstAdmin+"reprise start pry --wait")
	h.do("host5", "test -e /var/lib/reprise/work/mine")
}

func (h *hosts) remove() {
	for _, host := range []string{"host1", "host5"} {
		h.do(host, "apt purge --yes reprise")
		if left := h.do(host, "pgrep -a reprise || true; find /usr /etc/systemd -name '*reprise*'"); left != "" {
			h.Errorf("the package leaves on %s: %s", host, left)
		}
	}
	h.do("host1", "test -s /etc/reprise/cluster.secret; test -s /var/lib/reprise/data/raft.db")
}
