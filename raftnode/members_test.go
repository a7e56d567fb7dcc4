package raftnode

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func joiner(t *testing.T, id string) (Config, member) {
	cfg := Config{ID: id, Dir: t.TempDir(), Join: true}
	return cfg, open(t, cfg)
}

// onLeader repeats a change, as callers do, until it reaches the leader.
func onLeader(c *cluster, change func(member) error) error {
	for {
		if err := change(c.leader()); !errors.Is(err, ErrNotLeader) && !errors.Is(err, ErrUnknownOutcome) {
			return err
		}
	}
}

func add(c *cluster, m member, voter bool) {
	c.t.Helper()
	must(c.t, onLeader(c, func(leader member) error { return leader.AddMember(deadline(c.t), m.ID(), m.Address(), voter) }))
	c.up[m.ID()] = m
}

func TestAVoterThatWasAwayElectsOneThatJoinedMeanwhile(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	c.stop("n1")
	_, newcomer := joiner(t, "n4")
	add(c, newcomer, true)
	must(t, onLeader(c, func(leader member) error { return leader.RemoveMember(deadline(t), "n2") }))
	c.stop("n2")
	c.write(1)
	c.stop("n3")
	eventually(t, "no leader", func() bool { leader, _ := newcomer.Leader(); return leader == "" })
	c.start("n1")
	c.write(1)
	c.converge()
}

func TestAStrangerGetsAVoteOnlyWithALongerLog(t *testing.T) {
	t.Parallel()
	node := startCluster(t, 1, nil).leader()
	end := node.logEnd()
	for logEnd, want := range map[Position]string{
		end: "x", {end.Index + 9, end.Term - 1}: "x", {end.Index + 9, end.Term}: "n1", {1, end.Term + 1}: "n1",
	} {
		candidate := from("x")
		if node.transport.acceptCandidate(&candidate, logEnd); string(candidate.ID) != want || string(candidate.Addr) != "x" {
			t.Errorf("with a log that ends at %v, against %v, it is looked up as %s", logEnd, end, candidate.ID)
		}
	}
}

func wantMembers(t *testing.T, c *cluster, want string) {
	t.Helper()
	var got []string
	for _, m := range c.leader().Members() {
		got = append(got, m.ID+map[bool]string{false: "(worker)"}[m.Voter])
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Errorf("members = %v, want %s", got, want)
	}
}

func TestSingleNodeGrowsAndShrinks(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0, nil)
	first := Config{ID: "a", Dir: t.TempDir()}
	smallLog(&first)
	c.up["a"] = open(t, first)
	c.write(50)
	c.stop("a")
	c.up["a"] = open(t, first) // at an address other than the stored one

	second, b := joiner(t, "b")
	_, third := joiner(t, "c")
	worker, w := joiner(t, "w")
	if stats := b.Stats(); stats.State != "forming" || len(b.Members()) > 0 {
		t.Errorf("before being added: %+v", stats)
	}
	add(c, b, true)
	add(c, b, true)
	add(c, third, true)
	add(c, w, false)
	wantMembers(t, c, "a b c w(worker)")
	c.converge()
	eventually(t, "no lag", func() bool {
		return !slices.ContainsFunc(c.leader().Members(), func(m Member) bool { return !m.Contact || m.Lag > 1 || m.MatchIndex == 0 })
	})

	// Neither needs Join or Peers from now on, and only AddMember can tell the others where they went.
	c.stop("b")
	second.Join = false
	add(c, open(t, second), true)
	c.stop("w")
	must(t, os.RemoveAll(worker.Dir))
	add(c, open(t, worker), false)
	c.write(2)
	c.converge()

	old := c.leader().ID()
	for range 2 {
		must(t, onLeader(c, func(leader member) error { return leader.RemoveMember(deadline(t), old) }))
	}
	wantMembers(t, c, strings.Replace("a b c ", old, "", 1)+"w(worker)")
	c.stop(old)
	c.write(2)
	c.converge()
}

func TestChangesThatWouldHarmTheClusterAreRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { cfg.Timing.Heartbeat = 2 * time.Second })
	leader := c.leader()
	stranger := open(t, Config{ID: "x", Dir: t.TempDir()})
	_, waiting := joiner(t, "y")
	wantError(t, leader.AddMember(deadline(t), "x", stranger.Address(), true), "another cluster")
	wantError(t, leader.AddMember(deadline(t), "z", waiting.Address(), true), "belongs to node y")
	wantError(t, leader.AddMember(deadline(t), leader.ID(), waiting.Address(), true), "id of its own")
	wantError(t, leader.AddMember(deadline(t), "y", "nowhere", true), "host:port")

	followers := c.except(leader.ID())
	c.stop(followers[0])
	wantError(t, leader.RemoveMember(deadline(t), followers[1]), "no quorum")
	wantMembers(t, c, "n1 n2 n3")
	must(t, leader.RemoveMember(deadline(t), followers[0]))
	must(t, leader.RemoveMember(deadline(t), followers[1]))
	wantError(t, leader.RemoveMember(deadline(t), leader.ID()), "only voter")
}
