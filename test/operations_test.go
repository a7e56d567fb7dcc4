package test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/server/peertls"
	"github.com/reprise/reprise/internal/verify/localcluster"
)

// member returns a node as the cluster lists it, or the zero Node.
func (c *cluster) member(id string) client.Node {
	c.t.Helper()
	for _, node := range c.status().Nodes {
		if node.ID == id {
			return node
		}
	}
	return client.Node{}
}

// newcomer starts a node that waits to be added.
func (c *cluster) newcomer() *localcluster.Node {
	c.t.Helper()
	node, err := c.AddNode()
	c.must(err)
	node.Flags = append(node.Flags, "--join", "--label", "node="+node.ID)
	c.must(node.Start())
	c.until(node.ID+" listens", func() bool { return strings.Contains(node.LogTail(), "serving") })
	return node
}

func (c *cluster) untilToldOfRemoval(node *localcluster.Node) {
	c.t.Helper()
	c.until(node.ID+" exits", func() bool { return !node.Running() })
	if log := node.LogTail(); !strings.Contains(log, "has been removed from the cluster") {
		c.t.Fatalf("%s did not say why it ended:\n%s", node.ID, log)
	}
}

func (c *cluster) peers() string {
	flags := c.Nodes[0].Flags
	return flags[slices.Index(flags, "--peers")+1]
}

func (c *cluster) scrape(node *localcluster.Node) string {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, node.URL+"/metrics", nil)
	c.must(err)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	c.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.must(err)
	return string(text)
}

// metric returns one sample of a node, given by its name and labels.
func (c *cluster) metric(node *localcluster.Node, sample string) float64 {
	c.t.Helper()
	text := c.scrape(node)
	_, rest, _ := strings.Cut(text, "\n"+sample+" ")
	number, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		c.t.Fatalf("%s has no %s:\n%s", node.ID, sample, text)
	}
	return value
}

func TestOperatorAddsDrainsAndRemovesAWorkerOnASecuredCluster(t *testing.T) {
	t.Parallel()
	dir, text := t.TempDir(), peertls.NewSecret()
	secretFile, file := filepath.Join(dir, "cluster.secret"), filepath.Join(dir, "backup")
	secret, err := peertls.ParseSecret(text)
	if err != nil {
		t.Fatal(err)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	c := newCluster(t, localcluster.Config{
		Nodes: 1, Flags: []string{"--cluster-secret-file", secretFile},
		Client: client.Config{TLS: trust, Token: secret.SignToken(time.Now().Add(time.Hour))},
	})
	c.must(os.WriteFile(secretFile, []byte(text), 0o600))
	authority, _ := c.reprise("secret", "ca", secretFile)
	trust.RootCAs.AppendCertsFromPEM([]byte(authority))
	admin := "--cluster-secret-file=" + secretFile
	c.startAll()

	worker := c.newcomer()
	c.says(0, "n2 is a worker. The cluster has 1 voter", "cluster", "join", "n2", worker.RaftAddr, "--worker", admin)
	c.apply(`{name: job, run_on: {node: n2}, schedule: {overlap: allow}, tasks: [{name: a, command: hold job}]}`)
	first := c.start("job")
	c.untilNotes("job a began", 1)
	c.says(1, "has no vote", "cluster", "transfer", "n2", admin)
	c.says(1, "tasks are executing", "cluster", "remove", "n2", admin)
	if c.member("n2").Drained {
		t.Fatal("a refused removal left the node drained")
	}

	drain, printed := c.command("cluster", "drain", "n2", "--wait", admin)
	c.must(drain.Start())
	c.until("n2 is drained", func() bool { return c.member("n2").Drained })
	second := c.start("job")
	c.open("job")
	if err := drain.Wait(); err != nil || c.run(first).State != "succeeded" || len(c.task(second, "a").Attempts) > 0 {
		t.Fatalf("drain --wait: %v, %s; the runs are %+v and %+v", err, printed, c.run(first), c.run(second))
	}
	c.says(0, "again", "cluster", "undrain", "n2", admin)
	c.settles(second, "succeeded")

	c.says(0, "1 workflow and 2 runs", "backup", file, "--server", worker.URL, admin)
	for _, request := range []client.TokenRequest{{Name: "operator", Role: "operator"}, {Name: "sales", Role: "admin", Folders: []string{"sales"}}} {
		token, err := c.api.CreateToken(c.ctx, request)
		c.must(err)
		limited, err := client.New(client.Config{Servers: c.URLs(), TLS: trust, Token: token.Text})
		c.must(err)
		_, removal := limited.Remove(c.ctx, "n2", nil)
		_, safeMode := limited.SetSafeMode(c.ctx, true)
		for _, err := range []error{limited.Backup(c.ctx, io.Discard), removal, safeMode} {
			if client.StatusOf(err) != http.StatusForbidden {
				t.Errorf("the token %s got %v, want 403", request.Name, err)
			}
		}
	}
	c.says(1, "only voter", "cluster", "remove", "n1", admin)
	c.says(0, "n2 is removed", "cluster", "remove", "n2", admin)
	c.untilToldOfRemoval(worker)
	if node := c.member("n2"); node.Role != "removed" || !node.Leased {
		t.Errorf("while its lease lasts, n2 is listed as %+v", node)
	}
}

func TestOperatorReplacesADeadNodeAndRemovesTheLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--lease", "3s")
	others := c.others(c.leader())
	dead, alive := others[0], others[1]
	dead.Kill()
	c.says(1, "no quorum", "cluster", "remove", alive.ID)
	c.says(1, "no node", "cluster", "remove", "n9")
	c.says(0, "2 voters and can lose 0", "cluster", "remove", dead.ID)
	c.says(1, "--join", "cluster", "join", "n9", dead.RaftAddr)

	fresh := c.newcomer()
	c.says(0, "3 voters and can lose 1", "cluster", "join", fresh.ID, strings.Replace(fresh.RaftAddr, "127.0.0.1", "localhost", 1))
	c.must(dead.Start())
	c.untilToldOfRemoval(dead)
	c.until(dead.ID+" is forgotten", func() bool { return c.member(dead.ID).ID == "" })

	leader := c.leader()
	c.says(0, "2 voters", "cluster", "remove", leader.ID)
	c.untilToldOfRemoval(leader)
	c.apply(`{name: job, run_on: {node: n4}, tasks: [{name: a, command: note}]}`)
	c.settles(c.start("job"), "succeeded")
}

func TestOperatorMovesEveryNodeToANewNamedAddress(t *testing.T) {
	t.Parallel()
	old := startCluster(t)
	old.apply(`{name: job, tasks: [{name: a, command: note}]}`)
	id := old.status().ID
	old.must(old.StopAll(old.ctx))

	moved := newCluster(t, localcluster.Config{Route: func(_, to *localcluster.Node) (string, error) {
		return strings.Replace(to.RaftAddr, "127.0.0.1", "localhost", 1), nil
	}})
	for i, node := range moved.Nodes {
		moved.must(os.Rename(old.Nodes[i].DataDir, node.DataDir))
	}
	moved.startAll()
	moved.settles(moved.start("job"), "succeeded")
	if got := moved.status().ID; got != id {
		t.Errorf("the cluster is %s, want %s", got, id)
	}
}

func TestOperatorRestartsNodesOneByOneUnderLoad(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.apply(`{name: tick, schedule: {every: 200ms, overlap: allow, missed: all, on_start: true}, tasks: [{name: a, command: "sleep 0.3; note"}]}`)
	for _, node := range c.Nodes {
		c.untilNotes("tick", len(c.notes("tick"))+3)
		c.must(node.Stop(c.ctx))
		c.startAll()
	}
	c.untilNotes("tick", len(c.notes("tick"))+3)
	runs := c.finishTicks()
	for i, run := range runs {
		c.settles(run.ID, "succeeded")
		if want := runs[0].ScheduledAt.Add(time.Duration(i) * 200 * time.Millisecond); !run.ScheduledAt.Equal(want) {
			t.Fatalf("run %s (%s) is for %s, want %s", run.ID, run.Trigger, run.ScheduledAt, want)
		}
	}
	if ran := len(c.notes("tick")); ran != len(runs) {
		t.Errorf("%d runs executed %d times", len(runs), ran)
	}
	if status := c.status(); status.Format == 0 || status.Nodes[0].Format != status.Format || status.Nodes[0].Version == "" {
		t.Errorf("the status lacks formats or versions: %+v", status)
	}
}

// restorable has what a restore could set off by mistake. The address is a node's own.
const restorable = `{name: job, recovery: manual, notifications: [{on: failure, webhook: "%s/healthz"}], tasks: [{name: a, command: hold job}]}
---
{name: alarm, trigger: {workflow: job, on: failure}, tasks: [{name: a, command: note}]}
---
{name: boot, schedule: {on_start: true}, tasks: [{name: a, command: note}]}
---
{name: quick, tasks: [{name: a, command: note}]}`

// wantFreshStart checks a restored or rebuilt cluster, in which the run held was executing,
// against the last thing that the old cluster did.
func (c *cluster) wantFreshStart(held client.RunID, last note) {
	c.t.Helper()
	c.says(0, "Safe mode", "cluster", "status")
	if run := c.run(held); run.State != "aborted" || !run.Recoverable || !strings.Contains(run.Cause, "restored") {
		c.t.Errorf("the run that was executing is %+v", run)
	}
	if n, pending := len(c.runs("boot"))+len(c.runs("alarm")), c.metric(c.Nodes[0], "reprise_notifications_pending"); n > 0 || pending > 0 {
		c.t.Errorf("the new cluster set off %d runs and %v notifications", n, pending)
	}
	id := c.start("quick")
	if task := c.task(id, "a"); !strings.Contains(task.Reason, "safe mode") {
		c.t.Errorf("in safe mode a task is %+v", task)
	}
	c.says(0, "is off", "cluster", "safe-mode", "off")
	token := c.settles(id, "succeeded").Tasks[0].Attempts[0].Token
	number := func(id client.RunID) uint64 {
		n, err := strconv.ParseUint(fmt.Sprint(id), 10, 47)
		c.must(err)
		return n
	}
	if token <= last.token || number(id) <= number(last.run) {
		c.t.Errorf("run %s and token %d follow run %s and token %d", id, token, last.run, last.token)
	}
	c.open("job")
	c.says(0, "", "recover", fmt.Sprint(held))
	c.settles(held, "succeeded")
}

func TestOperatorRestoresABackup(t *testing.T) {
	t.Parallel()
	old, file := newCluster(t, localcluster.Config{Nodes: 1}), filepath.Join(t.TempDir(), "backup")
	old.startAll()
	old.apply(restorable, old.Nodes[0].URL)
	held := old.start("job")
	old.untilNotes("job a began", 1)
	old.says(0, "4 workflows and 1 run", "backup", file)
	for range 3 {
		old.settles(old.start("quick"), "succeeded")
	}
	old.KillAll()
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}

	c := newCluster(t, localcluster.Config{})
	restore := func(file string) []string {
		return []string{"restore", file, "--node-id", "n2", "--data-dir", c.Nodes[1].DataDir, "--peers", c.peers()}
	}
	data, err := os.ReadFile(file)
	c.must(err)
	flipped := slices.Clone(data)
	flipped[len(data)/2]++
	for _, bad := range []struct {
		data  []byte
		words string
	}{{flipped, "damaged"}, {data[:len(data)-1], "incomplete"}, {data[:20], "incomplete"}, {nil, "not a backup"}, {[]byte("reprise-backup\n\x63"), "newer build"}} {
		c.must(os.WriteFile(file+".bad", bad.data, 0o600))
		c.says(1, bad.words, restore(file+".bad")...)
	}
	c.says(0, "is sound", "restore", file, "--check")
	c.says(0, "1 task marked as interrupted", restore(file)...)
	c.says(1, "not empty", restore(file)...)
	c.startAll()
	c.wantFreshStart(held, old.notes("quick")[2])
}

func TestOperatorRebuildsFromOneSurvivor(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	survivor := c.Nodes[0]
	c.apply(restorable, survivor.URL)
	held := c.start("job")
	c.untilNotes("job a began", 1)
	c.says(0, "Saved", "backup", filepath.Join(t.TempDir(), "backup"), "--server", survivor.URL)
	rebuild := []string{"cluster", "rebuild", "--node-id", survivor.ID, "--data-dir", survivor.DataDir, "--peers", c.peers(), "--yes"}
	c.says(1, "in use", rebuild...)
	// The survivor misses what follows. Its drain keeps that from being placed on it.
	c.says(0, "drained", "cluster", "drain", survivor.ID)
	survivor.Kill()
	c.settles(c.start("quick"), "succeeded")
	c.KillAll()

	c.must(survivor.Start())
	c.until("the survivor answers", func() bool { _, err := survivor.Client().Stale().Cluster(c.ctx); return err == nil })
	if c.metric(survivor, "reprise_raft_last_index") == 0 || c.metric(survivor, "reprise_raft_has_leader") != 0 {
		t.Error("without a quorum, the metrics do not describe the survivor")
	}
	if strings.Contains(c.scrape(survivor), "reprise_runs_created_total") {
		t.Error("without a quorum, the survivor gives a count that it cannot know")
	}
	survivor.Kill()
	c.says(0, "The log of n1 ends in term", "cluster", "rebuild", "--check", "--node-id", survivor.ID, "--data-dir", survivor.DataDir)
	c.says(2, "--yes", rebuild[:len(rebuild)-1]...)
	c.says(0, "4 workflows and 1 run", rebuild...)
	for _, node := range c.others(survivor) {
		c.must(os.RemoveAll(node.DataDir))
	}
	c.startAll()
	c.wantFreshStart(held, c.notes("quick")[0])
}

func TestOperatorUsesSafeModeAndWatchesTheMetrics(t *testing.T) {
	t.Parallel()
	c := newCluster(t, localcluster.Config{Nodes: 1})
	c.startAll()
	node := c.Nodes[0]
	c.says(2, "on or off", "cluster", "safe-mode", "maybe")
	c.says(0, "is on", "cluster", "safe-mode", "on")
	for name, missed := range map[string]string{"skips": "skip", "owes": "all", "excused": "all"} {
		c.apply(`{name: %s, schedule: {every: 300ms, times: 2, missed: %s}, tasks: [{name: a, command: note}]}`, name, missed)
	}
	c.until("the schedules are overdue", func() bool { return c.metric(node, "reprise_schedule_overdue_seconds") > 1.5 })
	if c.metric(node, "reprise_safe_mode") != 1 || c.metric(node, "reprise_runs_created_total") != 0 {
		t.Fatal("safe mode did not hold the schedules")
	}
	c.says(0, "", "pause", "excused")
	pausedUntil := time.Now().Truncate(time.Millisecond)
	c.says(0, "", "resume", "excused")
	c.says(0, "is off", "cluster", "safe-mode", "off")
	c.until("every run has ended", func() bool { return c.metric(node, `reprise_runs_ended_total{state="succeeded"}`) == 6 })
	for name, want := range map[string]string{"skips": "schedule", "owes": "catch_up"} {
		if run := c.runs(name)[0]; run.Trigger != want {
			t.Errorf("the first run of %s came from %s, want %s", name, run.Trigger, want)
		}
	}
	if run := c.runs("excused")[0]; run.ScheduledAt.Before(pausedUntil) {
		t.Errorf("a workflow that was resumed after %s ran for %s", pausedUntil, run.ScheduledAt)
	}
	for _, sample := range []string{
		`reprise_occurrences_skipped_total{reason="missed"}`, `reprise_occurrences_skipped_total{reason="paused"}`,
		"reprise_lateness_seconds_count", `reprise_leases{state="valid"}`, "reprise_raft_leader", "reprise_slots",
	} {
		if c.metric(node, sample) <= 0 {
			t.Errorf("%s is not above zero", sample)
		}
	}
}
