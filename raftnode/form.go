package raftnode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/reprise/reprise/internal/sleep"
)

// A cluster is founded by one node, once every first voter has shown it an empty folder, or a majority if its own
// folder is seeded. It records those folders' random ids.
// A node that finds its own folder among them has forgotten nothing and votes at once. Any other node,
// new or wiped, takes the cluster's id and neither votes nor stands until it has caught up.

// firstVoters returns the ids with which this node would found a cluster.
func (n *Node) firstVoters() []string {
	if len(n.cfg.Peers) == 0 {
		return []string{n.cfg.ID}
	}
	return slices.Sorted(maps.Keys(n.cfg.Peers))
}

// prepareFolder does, before Raft starts, the part of forming that needs no other node.
func (n *Node) prepareFolder() error {
	self := *n.folder.identity()
	if self.Cluster == "" && self.Seeded && n.folder.endAtOpen == 0 {
		return fmt.Errorf("restoring into data folder %s did not finish: restore again", n.cfg.Dir)
	}
	if self.Cluster == "" && !self.Seeded && !n.cfg.Join {
		voters := n.firstVoters()
		if !slices.Contains(voters, n.cfg.ID) {
			return fmt.Errorf("node %s is not among its peers %v: list it, or have it join a running cluster", n.cfg.ID, voters)
		}
		if len(voters) == 1 {
			self.Cluster, self.Founders = rand.Text(), []founder{{n.cfg.ID, n.cfg.Advertise, self.Folder}}
			if err := n.folder.save(self); err != nil {
				return err
			}
		}
	}
	if n.folder.endAtOpen > 0 || !self.writesFirstEntry() {
		return nil
	}
	// Raft's own bootstrap refuses to finish after a crash between its two writes.
	term := n.folder.logs.currentTerm()
	if err := n.folder.logs.SetUint64(currentTermKey, max(term, 1)); err != nil {
		return err
	}
	return n.folder.logs.StoreLog(&raft.Log{
		Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(self.firstConfiguration()),
	})
}

func (i identity) isFounder(founders []founder) bool {
	return slices.ContainsFunc(founders, func(f founder) bool { return f.ID == i.Node && f.Folder == i.Folder })
}

func (i identity) writesFirstEntry() bool { return !i.Seeded && i.isFounder(i.Founders) }

func (i identity) firstConfiguration() raft.Configuration {
	addresses := map[string]string{}
	for _, f := range i.Founders {
		addresses[f.ID] = f.Address
	}
	return configurationOf(addresses)
}

func configurationOf(voters map[string]string) raft.Configuration {
	var c raft.Configuration
	for _, id := range slices.Sorted(maps.Keys(voters)) {
		c.Servers = append(c.Servers, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(voters[id])})
	}
	return c
}

// settleIn takes the node from whatever its folder holds to full membership.
func (n *Node) settleIn() {
	if n.folder.identity().Cluster == "" {
		if err := n.form(); err != nil {
			n.fail(err)
			return
		}
	}
	self := *n.folder.identity()
	if !self.CatchingUp {
		if slices.Equal(votersOf(n.servers()), []string{n.cfg.ID}) {
			n.transport.standAfter(n.termAtOpen)
		}
		return
	}
	// A barrier committed from now on follows everything that this node ever acknowledged.
	if n.Sync(n.ctx) != nil {
		return
	}
	self.CatchingUp = false
	if err := n.become(self); err != nil {
		n.fail(err)
		return
	}
	n.log.Info("caught up with the cluster", "index", n.Applied())
}

// become stores an identity, having first told Raft whether it may stand: the identity is what lets entries in.
func (n *Node) become(next identity) error {
	timeout := n.cfg.Timing.electionTimeout(next.CatchingUp)
	if err := n.tuneRaft(func(c *raft.ReloadableConfig) { c.HeartbeatTimeout, c.ElectionTimeout = timeout, timeout }); err != nil {
		return err
	}
	return n.folder.save(next)
}

func (n *Node) form() error {
	start := time.Now()
	next, obstacle := n.findCluster()
	for ; obstacle != nil; next, obstacle = n.findCluster() {
		if time.Since(start) > n.cfg.Timing.diskSlow() {
			n.throttled.warn("this node is not in a cluster yet", "reason", obstacle)
		}
		if !sleep.AtMost(n.ctx, n.cfg.Timing.tick(), n.greeted) {
			return ErrClosed
		}
	}
	founding := next.Cluster == ""
	if founding {
		next.Cluster = rand.Text()
	}
	if err := n.become(next); err != nil {
		return err
	}
	if next.writesFirstEntry() {
		err := n.await(n.ctx, func() raft.Future { return n.raft.BootstrapCluster(next.firstConfiguration()) })
		if err != nil && !errors.Is(err, raft.ErrCantBootstrap) { // a leader may have been quicker
			return err
		}
	}
	if founding {
		n.callFirstElection()
	}
	return nil
}

// callFirstElection spares a new cluster the wait for a timeout.
func (n *Node) callFirstElection() {
	term := n.raft.CurrentTerm()
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.Timing.Heartbeat)
	defer cancel()
	for {
		answers, err := n.askAll(ctx, n.others(votersOf(n.servers())), "") // being asked wakes them
		ready := err == nil
		for _, other := range answers {
			ready = ready && other.Cluster != "" && (other.Seeded || len(other.Servers) > 0)
		}
		if ready {
			n.transport.standAfter(term)
			return
		}
		if !sleep.AtMost(ctx, retryPause, nil) {
			return
		}
	}
}

func (n *Node) others(ids []string) []string {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == n.cfg.ID })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// findCluster returns the identity to take on, with no cluster id if this node is to found one, or what is in the way.
func (n *Node) findCluster() (identity, error) {
	self := *n.folder.identity()
	if self.Seeded {
		voters := votersOf(n.servers())
		answers, absent := n.askAll(n.ctx, n.others(voters), "")
		return n.found(voters, answers, absent)
	}
	answers, absent := n.askAll(n.ctx, n.others(append(n.firstVoters(), votersOf(n.invitedBy())...)), "")
	for _, id := range slices.Sorted(maps.Keys(answers)) {
		other := answers[id]
		if other.Cluster != "" && self.isFounder(other.Founders) {
			self.Cluster, self.Founders, self.Seeded = other.Cluster, other.Founders, other.Seeded
			return self, nil
		}
	}
	for _, id := range slices.Sorted(maps.Keys(answers)) {
		if other := answers[id]; other.Cluster != "" && slices.ContainsFunc(other.Servers, func(s server) bool { return s.ID == n.cfg.ID }) {
			return n.enter(other)
		}
	}
	if n.cfg.Join {
		return self, errors.New("it is waiting to be added")
	}
	return n.found(n.firstVoters(), answers, absent)
}

// invitedBy returns the members of the cluster that has called on a node that waits to join.
func (n *Node) invitedBy() []server {
	if servers := n.invitation.Load(); servers != nil && n.cfg.Join {
		return *servers
	}
	return nil
}

func (n *Node) found(voters []string, answers map[string]*status, absent error) (identity, error) {
	self := *n.folder.identity()
	self.Founders = []founder{{n.cfg.ID, n.cfg.Advertise, self.Folder}}
	addresses := map[string]string{n.cfg.ID: n.cfg.Advertise}
	for id, other := range answers {
		switch {
		case other.Cluster != "":
			return self, fmt.Errorf("node %s is in a cluster that this node is not part of", id)
		case other.Seeded && self.Seeded:
			return self, fmt.Errorf("node %s has a restored folder too: restore one node, and start the others with empty folders", id)
		case other.Seeded:
			return self, fmt.Errorf("node %s is to found the cluster from its restored folder", id)
		case !self.Seeded && (other.Join || !slices.Equal(other.Peers, voters)):
			return self, fmt.Errorf("node %s was not given the peers %v to form a cluster with", id, voters)
		}
		self.Founders = append(self.Founders, founder{id, other.Address, other.Folder})
		addresses[id] = other.Address
	}
	switch majority := len(voters)/2 + 1; {
	case self.Seeded && len(self.Founders) < majority:
		return self, fmt.Errorf("a restored cluster needs %d of its %d voters to start: %w", majority, len(voters), absent)
	case self.Seeded: // those that are absent enter later, as wiped nodes do
		for i, f := range self.Founders {
			s, _ := n.serverOf(f.ID)
			self.Founders[i].Address = s.Address
		}
	case absent != nil: // with a majority, two wiped nodes would found a second cluster while the third is down
		return self, fmt.Errorf("a new cluster needs all of its first nodes, or else the one that was restored: %w", absent)
	case voters[0] != n.cfg.ID:
		return self, fmt.Errorf("node %s is to found the cluster", voters[0])
	}
	return self, checkPeers(addresses)
}

// enter prepares a new or wiped node to follow the cluster that guide belongs to. A voter first hears from enough
// others to meet every majority it may have been part of, or it could help a deposed leader to commit.
func (n *Node) enter(guide *status) (identity, error) {
	self := *n.folder.identity()
	self.Cluster, self.Founders, self.Seeded = guide.Cluster, guide.Founders, guide.Seeded
	self.CatchingUp = true
	voters := votersOf(guide.Servers)
	if !slices.Contains(voters, n.cfg.ID) {
		return self, nil
	}
	n.invitation.Store(&guide.Servers)
	for _, s := range guide.Servers {
		n.addresses.note(s, guide.Founders)
	}
	answers, absent := n.askAll(n.ctx, n.others(voters), "")
	witnesses := 0
	for _, other := range answers {
		if other.Cluster == guide.Cluster {
			witnesses++
			self.LeastTerm = max(self.LeastTerm, other.Term, other.LeastTerm)
		}
	}
	if needed := len(voters) - len(voters)/2; witnesses < needed {
		return self, errors.Join(fmt.Errorf("its folder is empty, so it must hear from %d voters that kept their data, not %d; "+
			"if they are lost for good, force new members on a survivor", needed, witnesses), absent)
	}
	return self, nil
}
