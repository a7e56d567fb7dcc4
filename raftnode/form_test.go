package raftnode

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reprise/reprise/internal/limits"
)

func TestSingleNodeKeepsItsStateOnANewAddress(t *testing.T) {
	t.Parallel()
	// With this heartbeat, waiting for a timeout would outlast the test.
	cfg := Config{ID: "solo", Dir: t.TempDir(), Timing: Timing{Heartbeat: time.Hour}}
	first := open(t, cfg)
	if _, known := first.LogEndAtOpen(); known {
		t.Error("a new folder claims to know its past")
	}
	must(t, first.Sync(deadline(t)))
	index, result, err := first.Apply(deadline(t), []byte("kept"))
	if err != nil || result != 1 || first.Applied() < index {
		t.Fatalf("Apply = %d, %v, %v with %d applied", index, result, err, first.Applied())
	}
	must(t, first.Close())

	second := open(t, cfg)
	must(t, second.Sync(deadline(t)))
	if got := second.state.all(); !slices.Equal(got, []string{"kept"}) {
		t.Errorf("state = %v", got)
	}
	if end, known := second.LogEndAtOpen(); !known || end < index {
		t.Errorf("LogEndAtOpen = %d, %v, want at least %d", end, known, index)
	}
}

func TestClusterFormsInAnyOrderAndAgainOnNewAddresses(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"n1 n2 n3", "n3 n2 n1", "n2 n1 n3"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, smallLog)
			c.start(strings.Fields(order)...)
			c.write(30)
			c.converge()
			c.stop(c.ids...)
			c.rewire()
			c.start(strings.Fields(order)[:2]...)
			c.write(3)
			c.start(strings.Fields(order)[2])
			c.converge()
		})
	}
}

func TestWipedNodeCatchesUpAndVotesAgain(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallLog)
	c.write(50)
	c.stop("n1") // the founder
	must(t, os.RemoveAll(c.config("n1").Dir))
	c.start("n1")
	if _, known := c.up["n1"].LogEndAtOpen(); known {
		t.Error("a wiped folder claims to know its past")
	}
	c.converge()
	c.stop("n2")
	c.write(3)
	c.converge()
}

func TestWipedNodeDoesNotElectANodeThatLacksEntries(t *testing.T) {
	t.Parallel()
	for _, holderSeen := range []bool{false, true} {
		c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = 100 * time.Millisecond })
		c.stop("n3")
		c.write(5) // on n1 and n2 alone
		c.stop("n1", "n2")
		must(t, os.RemoveAll(c.config("n1").Dir))
		c.start("n1", "n3")
		if holderSeen { // n1 learns of the cluster, but n2 can send it nothing
			c.proxies[[2]string{"n2", "n1"}].set(refusing)
			c.proxies[[2]string{"n2", "n3"}].set(refusing)
			c.start("n2")
			eventually(t, "n1 to find the cluster", func() bool { return c.up["n1"].Stats().CatchingUp })
			c.stop("n2")
			c.isolate("n2", passing)
		}
		if err := c.up["n3"].Sync(within(t, time.Second)); err == nil {
			t.Fatal("a leader was elected without the acknowledged entries")
		}
		c.start("n2")
		c.converge()
	}
}

// grownCluster returns a cluster that n1 began alone and has left, and how n1 was started. Others reach n1 through the proxy.
func grownCluster(t *testing.T, entriesAlone int) (*cluster, Config, *proxy) {
	c, inbound := newCluster(t, 0, nil), newProxy(t)
	c.padding = 1 << 10
	founder := Config{ID: "n1", Dir: t.TempDir(), Advertise: inbound.address()}
	c.up["n1"] = open(t, founder)
	inbound.point(c.up["n1"].port.listener.Addr().String())
	c.write(entriesAlone)
	for _, id := range []string{"n2", "n3"} {
		_, m := joiner(t, id)
		add(c, m, true)
	}
	inbound.point("")
	c.stop("n1")
	c.write(1)
	return c, founder, inbound
}

func TestNodeThatIsCatchingUpNeverStands(t *testing.T) {
	t.Parallel()
	c, founder, inbound := grownCluster(t, 2*limits.ProposalsInFlight)
	founder.Dir, founder.Join = t.TempDir(), true
	inbound.swallowAfter(3 * limits.ProposalsInFlight * c.padding / 2) // the first append arrives, and the second does not
	wiped := open(t, founder)
	inbound.point(wiped.port.listener.Addr().String())
	eventually(t, "the link to be cut", inbound.swallows)
	eventually(t, "n1 to be the only voter that it knows", func() bool { return len(wiped.Members()) == 1 })
	eventually(t, "n1 to give up on its leader", func() bool {
		leader, _ := wiped.Leader()
		return leader == "" || leader == "n1"
	})
	staysAFollower := func() {
		t.Helper()
		err := wiped.Sync(within(t, 3*wiped.cfg.Timing.electionTimeout(false)))
		if stats := wiped.Stats(); err == nil || stats.State != "follower" || !stats.CatchingUp {
			t.Fatalf("Sync = %v with %+v", err, stats)
		}
	}
	staysAFollower()
	must(t, wiped.Close())
	wiped = open(t, founder)
	staysAFollower()

	inbound.point(wiped.port.listener.Addr().String())
	inbound.set(passing)
	c.up["n1"] = wiped
	c.converge()
	if got := wiped.raft.ReloadableConfig().HeartbeatTimeout; got != wiped.cfg.Timing.electionTimeout(false) {
		t.Errorf("having caught up, it would stand after %s", got)
	}
}

func TestAdviceOnADamagedFolderIsSafeForAFounder(t *testing.T) {
	t.Parallel()
	c, founder, inbound := grownCluster(t, 1)
	must(t, os.Truncate(filepath.Join(founder.Dir, logFile), 0))
	_, err := Open(founder, &journal{})
	wantError(t, err, "move the folder aside")
	founder.Dir, founder.Join = t.TempDir(), strings.Contains(err.Error(), "--join")
	c.up["n1"] = open(t, founder)
	inbound.point(c.up["n1"].port.listener.Addr().String())
	c.converge()
}

func TestNodeOfAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	ours, theirs := startCluster(t, 2, nil), startCluster(t, 2, nil) // the same ids
	ours.pointAt("n2", theirs.up["n2"].port.listener.Addr().String())
	_, err := ours.up["n1"].ask(deadline(t), "n2", "")
	wantError(t, err, "belongs to another cluster")
	if !errors.Is(err, ErrUnreachable) {
		t.Errorf("%v is not ErrUnreachable", err)
	}
	ours.pointAt("n2", theirs.up["n1"].port.listener.Addr().String())
	_, err = ours.up["n1"].ask(deadline(t), "n2", "")
	wantError(t, err, "belongs to node n1")
}

func TestSeededNodeFoundsANewCluster(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		c := newCluster(t, size, nil)
		cfg := c.config(c.ids[size-1])
		must(t, Seed(cfg.Dir, cfg.ID, cfg.Peers, Position{Index: 900, Term: 7}, strings.NewReader(`["saved"]`)))
		wantError(t, Seed(cfg.Dir, cfg.ID, cfg.Peers, Position{}, strings.NewReader(`[]`)), "not empty")
		c.written = []string{"saved"}
		c.start(c.ids...)
		c.write(2)
		c.converge()
		if stats := c.up["n1"].Stats(); stats.AppliedIndex <= 900 || stats.Term <= 7 {
			t.Errorf("the log went back: %+v", stats)
		}
		c.stop(c.ids...)
		c.start(c.ids...)
		c.converge()
	}
}

func TestForceMembersEndsALossOfQuorum(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallLog)
	c.write(30)
	c.converge()
	cfg := c.config("n2")
	wantError(t, ForceMembers(cfg.Dir, "n2", nil, &journal{}), "in use")
	c.stop(c.ids...)
	wantError(t, ForceMembers(cfg.Dir, "n2", nil, &journal{unknown: "w29"}), "not understood")

	must(t, ForceMembers(cfg.Dir, "n2", nil, &journal{}))
	c.start("n2")
	c.write(1)
	c.converge()
	c.start("n1")
	_, err := c.up["n1"].ask(deadline(t), "n2", "")
	wantError(t, err, "another cluster")

	c.stop("n1", "n2")
	must(t, ForceMembers(cfg.Dir, "n2", cfg.Peers, &journal{}))
	must(t, errors.Join(os.RemoveAll(c.config("n1").Dir), os.RemoveAll(c.config("n3").Dir)))
	c.start(c.ids...)
	c.write(1)
	c.converge()
}

func TestSeededClusterFormsWithAMajorityAndSaysWhatItAwaits(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	cfg := c.config("n2")
	must(t, Seed(cfg.Dir, cfg.ID, cfg.Peers, Position{}, strings.NewReader(`["saved"]`)))
	c.written = []string{"saved"}
	c.start("n1", "n3")
	_, obstacle := c.up["n1"].findCluster()
	wantError(t, obstacle, "or else the one that was restored: node n2 at")
	c.stop("n1", "n3")
	c.start("n2")
	_, obstacle = c.up["n2"].findCluster()
	wantError(t, obstacle, "needs 2 of its 3 voters to start: node n1 at")

	c.start("n3")
	c.write(2)
	c.start("n1")
	c.converge()
	c.stop("n2")
	c.write(1)
	c.converge()
}

func TestLogEndTellsTheSurvivorThatLacksTheLeast(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	c.stop("n3")
	c.write(3)
	c.stop("n1", "n2")
	c.start("n3")
	askForVote(t, c.up["n3"], "n1", 50, Position{}) // the highest term is no sign of the best log
	c.stop("n3")
	behind, err := c.config("n3").LogEnd()
	must(t, err)
	ahead, err := c.config("n2").LogEnd()
	must(t, err)
	if behind.Index == 0 || behind.Term > ahead.Term || behind.Index+3 > ahead.Index {
		t.Errorf("n3 ends at %+v, and n2 at %+v", behind, ahead)
	}
	must(t, c.config("n2").ForceMembers(&journal{}))
	if end, err := c.config("n2").LogEnd(); err != nil || end != ahead {
		t.Errorf("with only a snapshot, it ends at %+v: %v", end, err)
	}
}
