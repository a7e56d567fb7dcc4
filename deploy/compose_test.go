//go:build docker

package deploy_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

var nodes = []string{"n1", "n2", "n3"}

// The task notes its occurrence in the node's volume, and leaves an orphan to be reaped.
const tick = `
name: tick
schedule: {every: 250ms, missed: all, overlap: allow}
history: {runs: 10000}
recovery: auto
tasks:
  - name: note
    command: echo "$REPRISE_SCHEDULED_AT $REPRISE_RUN_ID" >> ticks; (sleep 60 &)
`

const pry = `
name: pry
tasks:
  - name: read
    command: test "$(cat /etc/reprise/cluster.secret /var/lib/reprise/data/supervisor.lock /proc/1/environ 2>&1 | grep -c 'Permission denied')" = 3
`

// Names of stopped containers are not to be looked up outside.
const noOutsideDNS = `
services:
  n1: {dns: 127.0.0.1}
  n2: {dns: 127.0.0.1}
  n3: {dns: 127.0.0.1}
`

type project struct {
	*testing.T
	name    string
	compose []string
}

// buildImage builds the Dockerfile with no network, from local base images and vendored modules.
func buildImage(t *testing.T, image string) {
	goImage, source := baseImages(t), t.TempDir()
	run(t, "sh", "-c", `cd .. && tar --exclude=./.git --exclude=./bin --exclude=./dist -c . | tar -C "$0" -x && cd "$0" && go mod vendor`, source)
	fillBuildCache(t)
	run(t, "./copy-build-cache.sh", source+"/.gocache")
	run(t, "docker", "build", "--force-rm", "--network=none", "--file", source+"/deploy/Dockerfile", "--tag", image, "--build-arg", "BUILD_IMAGE="+goImage,
		"--build-arg", "RUNTIME_IMAGE=reprise-base", source)
	t.Cleanup(func() { run(t, "docker", "rmi", image) })
}

func newProject(t *testing.T) *project {
	p := &project{T: t, name: fmt.Sprint("reprisetest", os.Getpid()), compose: []string{"docker", "compose"}}
	if _, err := try("", "docker", "compose", "version"); err != nil {
		p.compose = []string{"docker-compose"}
	}
	p.compose = append(p.compose, "-p", p.name, "-f", "compose.yaml", "-f", write(t, "override.yaml", noOutsideDNS))
	buildImage(t, p.name)
	environment := []string{"env", "REPRISE_IMAGE=" + p.name, "REPRISE_LEASE=5s"}
	for i := range nodes {
		port, err := localcluster.ReservePort(0)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(port.Release)
		_, number, _ := net.SplitHostPort(port.Address())
		environment = append(environment, fmt.Sprintf("PORT%d=%s", i+1, number))
	}
	p.compose = slices.Concat(environment, p.compose)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.do("logs", "--no-color", "--tail=40"))
		}
		p.do("down", "--volumes", "--timeout=1")
	})
	return p
}

func (p *project) do(args ...string) string { return run(p.T, slices.Concat(p.compose, args)...) }

func (p *project) container(node string) string {
	return run(p.T, "docker", "ps", "-aq", "--filter=label=com.docker.compose.project="+p.name, "--filter=label=com.docker.compose.service="+node)
}

func (p *project) exec(node, stdin string, args ...string) (string, error) {
	return try(stdin, slices.Concat([]string{"docker", "exec", "-i", p.container(node)}, args)...)
}

func (p *project) await(what string, condition func() error) {
	p.Helper()
	await(p.T, what, condition)
}

// leader waits until every node is ready.
func (p *project) leader() string {
	var cluster client.Cluster
	p.await("every node", func() error {
		for _, node := range nodes {
			if _, err := p.exec(node, "", "reprise", "ready"); err != nil {
				return err
			}
		}
		status, err := p.exec("n1", "", "reprise", "cluster", "status", "-o", "json")
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(status), &cluster)
	})
	return cluster.Leader
}

// awaitFiring waits until a node has run an occurrence that is not due yet.
func (p *project) awaitFiring(on string) {
	p.Helper()
	now := time.Now()
	p.await("a firing on "+on, func() error {
		last, err := p.exec(on, "", "tail", "-n1", "ticks")
		if at, _ := time.Parse(time.RFC3339, strings.Split(last, " ")[0]); err == nil && !at.After(now) {
			return fmt.Errorf("the last was %q", last)
		}
		return err
	})
}

func (p *project) addresses() (addresses []string) {
	for _, node := range nodes {
		addresses = append(addresses, run(p.T, "docker", "inspect", "-f", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", p.container(node)))
	}
	return addresses
}

func other(node string) string { return nodes[(slices.Index(nodes, node)+1)%len(nodes)] }

func TestComposeClusterSurvivesAKillACutAndNewAddresses(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	network := p.name + "_default"
	p.do("up", "-d", "--no-build")
	leader := p.leader()
	if _, err := p.exec("n2", tick, "reprise", "apply", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	p.awaitFiring(leader)
	if _, err := p.exec("n1", pry, "sh", "-c", "reprise apply -f - && reprise start pry --wait"); err != nil {
		t.Errorf("a task can read the server's files: %v", err)
	}

	t.Log("killing the container of", leader)
	run(t, "docker", "kill", p.container(leader))
	p.awaitFiring(other(leader))
	run(t, "docker", "start", p.container(leader))

	leader = p.leader()
	t.Log("cutting off", leader)
	run(t, "docker", "network", "disconnect", network, p.container(leader))
	p.awaitFiring(other(leader))
	run(t, "docker", "network", "connect", "--alias", leader, network, p.container(leader))
	p.leader()
	p.awaitFiring(leader)

	t.Log("recreating all with new addresses")
	before := p.addresses()
	subnet := run(t, "docker", "network", "inspect", "-f", "{{(index .IPAM.Config 0).Subnet}}", network)
	p.do("down")
	run(t, "docker", "network", "create", "--internal", "--subnet", subnet, p.name+"_taken")
	t.Cleanup(func() { run(t, "docker", "network", "rm", p.name+"_taken") })
	p.do("up", "-d", "--no-build")
	p.awaitFiring(p.leader())
	if after := p.addresses(); slices.ContainsFunc(after, func(a string) bool { return slices.Contains(before, a) }) {
		t.Fatalf("the addresses went from %v to %v", before, after)
	}

	p.checkEveryOccurrenceRanOnce()
	// Each orphan lives for --linger, so there is always one while the schedule fires.
	if _, err := p.exec("n1", "", "reprise", "pause", "tick"); err != nil {
		t.Fatal(err)
	}
	p.await("no orphan and no zombie", func() error {
		left, _ := p.exec("n1", "", "sh", "-c", `grep -hE '^[0-9]+ \((sleep\)|.*\) Z)' /proc/[0-9]*/stat`)
		if left != "" {
			return fmt.Errorf("found %s", left)
		}
		return nil
	})
}

func (p *project) checkEveryOccurrenceRanOnce() {
	until := time.Now()
	p.await("every occurrence", func() error {
		runs := map[int64]string{}
		first := until.UnixMilli()
		for _, node := range nodes {
			ticks, err := p.exec(node, "", "cat", "ticks")
			if err != nil {
				return err
			}
			for line := range strings.Lines(ticks) {
				scheduled, id, _ := strings.Cut(strings.TrimSpace(line), " ")
				at, err := time.Parse(time.RFC3339, scheduled)
				if earlier := runs[at.UnixMilli()]; err != nil || earlier != "" && earlier != id {
					p.Fatalf("%s had runs %s and %s (%v)", scheduled, earlier, id, err)
				}
				runs[at.UnixMilli()], first = id, min(first, at.UnixMilli())
			}
		}
		for at := first; at < until.UnixMilli(); at += 250 {
			if runs[at] == "" {
				return fmt.Errorf("%s has not run", time.UnixMilli(at).UTC())
			}
		}
		return nil
	})
}
